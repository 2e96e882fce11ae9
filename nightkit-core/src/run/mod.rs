//! A run's state: the fold over its record.

mod episode;
mod event;
mod fold;
mod gate;
mod stop;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::config::Limits;
use crate::git::Point;
use crate::process::ProcessId;
use crate::tasks::{TaskList, TaskState};

pub use episode::{CacheUse, Conversation, Ending, HookUse, Outcome, RefusedCall, Spend, Tokens, Window};
pub use event::{
    Beginning, Checkpoint, Event, Finding, Heard, Opener, Opening, Request, Stop, Terms, WatchedFile, Yes,
};
pub use gate::{CheckResult, Gate, Proof, Verdict};
pub use stop::{StopReason, Wait, WaitCause};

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

    /// The request to stop, if there has been one.
    pub request: Option<Request>,
    /// When and why it stopped.
    pub stop: Option<(Time, Stop)>,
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
        self.episode.as_ref().map_or(self.spent, |episode| self.spent.and(episode.spend))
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
            return Some((StopReason::Deadline, "its time ran out with no loop to see it".into()));
        }
        let had_no_loop = self.iterations == 0 && self.begun.as_ref().is_some_and(|begun| begun.by == Opener::Episode);
        had_no_loop.then(|| (StopReason::Requested, "another run was begun".into()))
    }

    /// The terms, while they bind: until the run stops, and after that for as long as tampering stands.
    pub fn binding_terms(&self) -> Option<&Terms> {
        self.terms.as_ref().filter(|_| self.stop.is_none() || !self.tampering.is_empty())
    }

    /// Whether a gate now would be the baseline.
    pub fn is_before_work(&self) -> bool {
        let by_start = self.begun.as_ref().is_some_and(|begun| begun.by == Opener::Start);
        by_start && self.stop.is_none() && self.iterations + self.episodes == 0
    }

    /// Whether nothing closed `gate` but checks that are red from the start.
    pub fn tolerates(&self, gate: &Gate) -> bool {
        let tolerated = |check: &CheckResult| check.status == Verdict::Pass || self.red.contains(&check.key());
        !gate.tampered && gate.breaches.is_empty() && (self.is_before_work() || gate.checks.iter().all(tolerated))
    }

    /// The task file, from the project's folder.
    pub fn mission(&self) -> Option<&Path> {
        self.tasks.as_ref().map(|list| list.source.as_path())
    }

    /// The tasks, for a new list to take its states from. A claim with no work behind it is not handed on, or any edit
    /// by day would pass for that work.
    pub fn tasks_to_inherit(&self) -> Option<TaskList> {
        let baseless: BTreeSet<&String> = self.last_gate.iter().flat_map(|gate| &gate.baseless).collect();
        let ended_on = self.stop.as_ref().and_then(|(_, stop)| stop.tree.as_ref());
        let mut list = self.tasks.clone()?;
        for task in list.tasks.iter_mut().filter(|task| task.state == TaskState::Claimed && task.verify.is_none()) {
            if baseless.contains(&task.id) || ended_on.is_some_and(|tree| task.claimed_from.as_ref() == Some(tree)) {
                task.state = TaskState::Open;
            }
        }
        Some(list)
    }

    /// Where the work stands: the `tree`, or without git something that each checkpoint changes.
    pub fn place(&self, tree: Option<&str>) -> String {
        tree.map_or_else(|| format!("{} after {} checkpoints", self.id, self.checkpoints + self.handoffs), String::from)
    }

    /// How many checkpoints the running episode has left. However often it rewrote the handoff, that is one.
    pub(crate) fn checkpoints_in_episode(&self) -> u64 {
        self.episode.as_ref().map_or(0, |episode| {
            self.checkpoints - episode.checkpoints_before + u64::from(self.handoffs > episode.handoffs_before)
        })
    }
}
