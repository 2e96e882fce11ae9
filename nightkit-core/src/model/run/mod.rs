//! A run's state: the fold over its record.

mod episode;
mod event;
mod fold;
mod gate;
mod old_tests;
mod stop;
mod task_events;
mod tries;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::model::config::Limits;
use crate::model::tasks::{ReviewCase, Task, TaskList, TaskState};
use crate::sys::git::Point;
use crate::sys::process::ProcessId;

pub use episode::{
    CacheUse, Conversation, Ending, HookUse, Outcome, RefusedCall, Spend, Tokens, Window,
};
pub use event::{
    Beginning, Checkpoint, Event, Finding, GoingBack, Heard, LoggedClaim, Opener, Opening,
    PersonsWord, Request, Stop, Terms, WatchedFile, Yes,
};
pub use gate::{CheckResult, FailedTest, Gate, Proof, TestCounts, Verdict};
pub use old_tests::{Losses, OldTests, TestVersion};
pub use stop::{StopReason, Wait, WaitCause};
pub use tries::{Assignment, Attempt};

/// All that decisions are made from. Its size does not grow with the night, but for one short digest per new state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The run's id.
    pub id: String,
    /// The time of the newest event.
    pub last_at: Time,
    /// How it began, if it has. Until then the record serves the tools that are used alone.
    pub begun: Option<Begun>,
    /// The beginning, moved back by as much as the clock has been set back since.
    timed_from: Option<Time>,
    /// The shell that last called `start`, and whether the last yes since then went to it.
    pub starter: Option<(ProcessId, Option<bool>)>,
    /// The shell of the loop that got the last yes.
    pub loop_shell: Option<ProcessId>,
    /// What binds it, once it is sealed.
    pub terms: Option<Terms>,
    /// The limits of the guard's last call.
    pub limits: Limits,
    until: Option<Time>,

    /// How many times the guard has said yes.
    pub iterations: u64,
    /// How many of those count toward no limit, because the provider turned their episode away.
    pub excused: u64,
    /// The iterations that have begun and not ended: one for each loop.
    pub open: Vec<Turn>,
    /// The tree and the handoff when the newest iteration began.
    pub iteration_began_on: (Option<String>, Option<String>),
    /// The last time that the loop was seen working.
    pub worked_at: Time,
    /// Failures in a row.
    pub streaks: Streaks,
    /// The states that it has been in.
    pub seen: BTreeSet<String>,
    rest_from: Option<Time>,
    /// When the last episode ended, until an iteration follows it.
    unrested: Option<Time>,
    /// The last wait that the guard declared, until an iteration follows it.
    pub declared: Option<Wait>,
    /// When the last wait ended.
    pub woke_at: Option<Time>,
    /// When the last long one did.
    pub woke_from_long_wait_at: Option<Time>,
    /// How long the provider has held the run up.
    pub held_up: Duration,

    /// The ledger, without the running episode.
    pub spent: Spend,
    /// Why the ledger may be too low.
    pub cost_unknown: Option<String>,
    /// How much of the vault's copy of the log has been read.
    pub log_read: u64,
    /// The run whose entries `night.log` still begins with, and their length.
    pub stale_log: Option<(String, u64)>,
    /// How many checkpoints the log has.
    pub checkpoints: u64,
    /// The newest of them.
    pub checkpoint: Option<Checkpoint>,
    /// The digest of the handoff.
    pub handoff: Option<String>,
    /// How many versions of the handoff have been seen.
    handoffs: u64,

    /// How many episodes have begun.
    pub episodes: u64,
    /// The episode that has begun and not ended.
    pub episode: Option<Running>,
    /// The last that has ended.
    pub last_episode: Option<Ending>,
    /// The totals of the latest conversations.
    pub conversations: Vec<Conversation>,

    /// The last gate, with its hidden checks masked.
    pub last_gate: Option<Gate>,
    /// What the suite last passed on, unless it has failed since.
    pub proof: Option<Proof>,
    /// The keys of the checks that are red from the start.
    pub red: BTreeSet<String>,
    /// The good tree.
    pub good: Option<Point>,
    /// The tasks that were open on the good tree.
    pub open_when_good: Vec<String>,
    /// The ref of what a rollback set aside after the last gate.
    pub set_aside: Option<String>,
    /// What is tampered with, and not yet put right or accepted.
    pub tampering: Vec<Finding>,
    /// The watched files that have changed.
    pub watched: Vec<WatchedFile>,
    /// The task list.
    pub tasks: Option<TaskList>,
    /// The tasks that the agent has added.
    pub proposals: Vec<String>,
    /// The task that the worker holds.
    pub assignment: Option<Assignment>,
    /// Where the work stood when a task was last finished.
    pub last_finished: LastFinished,
    /// What the next gate holds the work to.
    pub old_tests: OldTests,
    /// The reasons that the agent has given since then, the newest first.
    pub reasons: Vec<Reason>,
    /// Work that belongs to no task, and that only a person can accept.
    pub reviews: Vec<ReviewCase>,
    /// Work that has been set aside and may still be in the files.
    pub going_back: Option<GoingBack>,
    /// Whether the loop's gate is called with `--move-on`.
    pub moves_on: bool,
    /// The project's files that the night's own output goes to.
    pub outputs: Vec<PathBuf>,
    /// The files that the checks wrote at the baseline.
    pub written_by_checks: Vec<PathBuf>,

    /// The request to stop, if there has been one.
    pub request: Option<Request>,
    /// When and why it stopped.
    pub stop: Option<(Time, Stop)>,
}

/// Where the work stood when a task was last finished, or else when the run began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastFinished {
    /// The tree, or without git what stands in for it.
    pub place: String,
    /// What the suite had passed on.
    evidence: Option<Proof>,
    /// The keys of the checks that were red from the start, and still so.
    pub red: BTreeSet<String>,
    /// The finished tasks that the work since then has broken, and the state that each had.
    undone: Vec<(String, TaskState)>,
}

/// Why old tests no longer pass, or why a task needed no work, as the agent has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Reason {
    pub task: Option<String>,
    pub why: String,
}

/// The beginning of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Begun {
    /// When.
    pub at: Time,
    /// By which call.
    pub by: Opener,
    /// Where the work stood.
    pub place: String,
    /// The run's first tree.
    pub point: Option<Point>,
}

/// An iteration under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turn {
    /// The guard's caller.
    pub shell: Option<ProcessId>,
    number: u64,
    has_figure: bool,
    has_unpriced_tokens: bool,
    /// Whether the provider turned away all its episodes, once it has had one.
    limited: Option<bool>,
    /// Whether its last gate was closed by more than checks red from the start.
    gate_closed: Option<bool>,
    /// Whether its last gate found that it had changed nothing.
    idle: bool,
    /// Whether it finished or parked its task, so that the next task begins with no streak against it.
    ends_streaks: bool,
}

/// Failures in a row.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Streaks {
    /// Episodes that went wrong and changed nothing.
    pub errors: u64,
    /// Iterations that ended with the gate closed.
    pub gate_failures: u64,
    /// Iterations that ended in a state already seen.
    pub stuck: u64,
    /// Whether the errors were all one task's, which has been parked for them.
    pub errors_are_answered: bool,
    not_ok: u64,
}

/// An episode under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    /// When it began.
    pub at: Time,
    /// What was known then.
    pub beginning: Beginning,
    /// What it has spent so far.
    pub spend: Spend,
    pub(crate) checkpoints_before: u64,
    pub(crate) handoffs_before: u64,
}

impl Run {
    /// The ledger, with what the running episode has spent so far.
    pub fn spend(&self) -> Spend {
        self.episode
            .as_ref()
            .map_or(self.spent, |episode| self.spent.and(episode.spend))
    }

    /// The iterations that count toward the limits.
    pub fn counted_iterations(&self) -> u64 {
        self.iterations.saturating_sub(self.excused)
    }

    /// Whether it has begun and not stopped.
    pub fn is_going(&self) -> bool {
        self.begun.is_some() && self.stop.is_none()
    }

    /// Why it is over at `now` although the guard has not stopped it, if it is.
    pub fn unrecorded_end(&self, now: Time) -> Option<(StopReason, String)> {
        if let Some(request) = &self.request {
            return Some((StopReason::Requested, request.text.clone()));
        }
        if self.deadline().is_some_and(|deadline| now >= deadline) {
            return Some((
                StopReason::Deadline,
                "its time ran out with no loop to see it".into(),
            ));
        }
        let had_no_loop = self.iterations == 0
            && self
                .begun
                .as_ref()
                .is_some_and(|begun| begun.by == Opener::Episode);
        had_no_loop.then(|| (StopReason::Requested, "another run was begun".into()))
    }

    /// The terms, while they bind: until the run stops, and after that for as long as tampering stands.
    pub fn binding_terms(&self) -> Option<&Terms> {
        self.terms
            .as_ref()
            .filter(|_| self.stop.is_none() || !self.tampering.is_empty())
    }

    /// Whether a gate now would be the baseline.
    pub fn is_before_work(&self) -> bool {
        let by_start = self
            .begun
            .as_ref()
            .is_some_and(|begun| begun.by == Opener::Start);
        by_start && self.stop.is_none() && self.iterations + self.episodes == 0
    }

    /// Whether nothing closed `gate` but excused tests, and checks that are red from the start.
    pub fn tolerates(&self, gate: &Gate) -> bool {
        let all_tolerated = gate.checks.iter().all(|check| self.tolerates_check(check));
        !gate.is_closed_by_a_rule() && (self.is_before_work() || all_tolerated)
    }

    /// Whether a check passed, or failed only as it has since the baseline.
    pub fn tolerates_check(&self, check: &CheckResult) -> bool {
        check.status == Verdict::Pass || check.excused || self.red.contains(&check.key())
    }

    /// Whether `gate` finishes work, so that the next task's is measured from its tree. Where no task is left to
    /// do, every good tree does.
    pub fn finishes_work(&self, gate: &Gate) -> bool {
        if gate.suite.is_none() || !self.tolerates(gate) {
            return false;
        }
        let was_undone = |id: &String| {
            self.last_finished
                .undone
                .iter()
                .any(|(undone, _)| undone == id)
        };
        self.is_before_work()
            || !self.has_tasks_to_do()
            || gate.finished().any(|id| !was_undone(id))
    }

    /// Whether any task is neither finished nor skipped.
    pub fn has_tasks_to_do(&self) -> bool {
        self.tasks.as_ref().is_some_and(|list| !list.is_done())
    }

    /// Whether it began in a git work tree, so that its places are trees.
    pub fn has_git(&self) -> bool {
        self.begun
            .as_ref()
            .is_some_and(|begun| begun.point.is_some())
    }

    /// The task with this id.
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.as_ref()?.tasks.iter().find(|task| task.id == id)
    }

    /// The files that are no part of the tree, beside the kit's own: the task file, and the night's output.
    pub fn left_out(&self) -> Vec<PathBuf> {
        self.mission()
            .map(Path::to_owned)
            .into_iter()
            .chain(self.outputs.iter().cloned())
            .collect()
    }

    /// The tree as the loop last had it. A stop that was recorded long after may be of a person's work since.
    pub fn tree_the_loop_left(&self) -> Option<&String> {
        match &self.stop {
            Some((at, stop))
                if crate::base::clock::between(self.worked_at, *at) < Duration::from_secs(5) =>
            {
                stop.tree.as_ref()
            }
            _ => self.assignment.as_ref()?.last_gated.as_ref(),
        }
    }

    /// The task file, from the project's folder.
    pub fn mission(&self) -> Option<&Path> {
        self.tasks.as_ref().map(|list| list.source.as_path())
    }

    /// The tasks, for a new list to take its states from. A claim with no work behind it is not handed on, or any edit
    /// by day would pass for that work.
    pub fn tasks_to_inherit(&self) -> Option<TaskList> {
        let baseless: BTreeSet<&String> = self
            .last_gate
            .iter()
            .flat_map(|gate| &gate.baseless)
            .collect();
        let ended_on = self.stop.as_ref().and_then(|(_, stop)| stop.tree.as_ref());
        let mut ended = self.clone();
        ended.withdraw_unmet_claims();
        let mut list = ended.tasks?;
        for task in list
            .tasks
            .iter_mut()
            .filter(|task| task.state == TaskState::Claimed && task.verify.is_none())
        {
            if baseless.contains(&task.id)
                || ended_on.is_some_and(|tree| task.claimed_from.as_ref() == Some(tree))
            {
                task.state = TaskState::Open;
            }
        }
        Some(list)
    }

    /// Where the work stands: the `tree`, or without git something that each checkpoint changes.
    pub fn place(&self, tree: Option<&str>) -> String {
        tree.map_or_else(
            || {
                format!(
                    "{} after {} checkpoints",
                    self.id,
                    self.checkpoints + self.handoffs
                )
            },
            String::from,
        )
    }

    /// How many checkpoints the running episode has left. However often it rewrote the handoff, that is one.
    pub(crate) fn checkpoints_in_episode(&self) -> u64 {
        self.episode.as_ref().map_or(0, |episode| {
            self.checkpoints - episode.checkpoints_before
                + u64::from(self.handoffs > episode.handoffs_before)
        })
    }
}
