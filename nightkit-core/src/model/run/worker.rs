//! The state of one loop in its own work tree: its iteration, its episode and its streaks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, OpenTry};
use super::branch::{Base, SentBack, Unlanded};
use super::episode::{EpisodeEnd, EpisodeStart, Outcome, Spend};
use super::event::{GoingBack, TamperedFile};
use super::evidence::Evidence;
use super::log_cursor::Notes;
use super::stop::{Departure, Wait};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::ids::{Digest, ProcessId, TaskId, TreeId};
use crate::model::tasks::TaskState;

/// One worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Worker {
    /// The shell that last asked the guard for it.
    pub shell: Option<ProcessId>,
    /// When its loop last took a step.
    pub seen_at: Time,
    /// Why it left the run before its end, if it has.
    pub left: Option<Departure>,
    /// Whether the guard has ever said yes to it.
    pub has_begun: bool,
    /// The wait that its guard has declared, until an iteration follows it.
    pub declared_wait: Option<Wait>,
    /// Whether its guard waits for the other workers.
    pub awaits_others: bool,
    /// What it has logged, and its handoff.
    pub notes: Notes,
    /// What its ended episodes and its entries in the log have cost.
    pub spent: Money,

    /// The iterations that have begun and not ended: one for each shell that asks the guard here.
    pub open_iterations: Vec<OpenIteration>,
    /// The tree when the newest iteration began.
    pub tree_before_iteration: Option<TreeId>,
    /// The handoff at that moment.
    pub handoff_before_iteration: Option<Digest>,
    /// The states that the work has been in, each as a short digest.
    pub seen_states: BTreeSet<String>,
    /// Failures in a row.
    pub streaks: Streaks,
    /// When the last iteration ended, until another begins.
    pub(super) cooldown_from: Option<Time>,
    /// When the last episode ended, until an iteration follows it.
    pub(super) backoff_from: Option<Time>,

    /// The episode that has begun and not ended.
    pub episode: Option<RunningEpisode>,
    /// The last that has ended.
    pub last_episode: Option<EpisodeEnd>,
    /// Whether its last call of `episode` had a command, and so passed the config's agents by.
    pub(super) names_its_agent: bool,
    /// What the gates have shown.
    pub evidence: Evidence,
    /// What is tampered with in its files.
    pub(super) tampering: Vec<TamperedFile>,

    /// The task that it holds.
    pub assignment: Option<Assignment>,
    /// The reasons that the agent has given since a task was last finished, the newest first.
    pub reasons: Vec<Reason>,
    /// Whether its gate is called with `--move-on`.
    pub moves_on: bool,
    /// The ref of the work that was set aside after the last gate.
    pub set_aside: Option<String>,
    /// Work that has been set aside and may still be in the files.
    pub going_back: Option<GoingBack>,
    /// Its finished work that has yet to land on the branch.
    pub unlanded: Option<Unlanded>,
    /// The commit of the branch that its files began from, if that is known.
    pub base: Option<Base>,
    /// Why its work did not land, until a gate has judged the next try.
    pub sent_back: Option<SentBack>,
    /// The tasks that it sees otherwise than the rest, while another worker is selected.
    pub(super) own_tasks: Vec<OwnTask>,
}

/// A task that one worker sees otherwise than the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OwnTask {
    pub id: TaskId,
    pub state: TaskState,
    /// What the others saw when it was put away. Once that has changed, `state` is out of date.
    pub shared_state: TaskState,
    pub ticked: bool,
}

/// Why old tests no longer pass, or why a task needed no work, as the agent has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Reason {
    pub task: Option<TaskId>,
    pub why: String,
}

/// An iteration under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenIteration {
    /// The guard's caller.
    pub shell: Option<ProcessId>,
    pub(super) number: u64,
    pub(super) has_dollar_figure: bool,
    pub(super) has_unpriced_tokens: bool,
    pub(super) has_token_figure: bool,
    pub(super) has_uncounted_calls: bool,
    pub(super) episodes: EpisodesSoFar,
    pub(super) last_gate: GateSoFar,
    /// Whether its last gate found that it had changed nothing.
    pub(super) is_idle: bool,
    /// Whether its work has no purpose but a better figure, and whether it has given one.
    pub(super) seeks_a_gain: bool,
    pub(super) has_a_gain: bool,
    /// Whether it finished or parked its task, so that the next task begins with no streak.
    pub(super) ends_streaks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum EpisodesSoFar {
    #[default]
    None,
    AllTurnedAway,
    SomeRan,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum GateSoFar {
    #[default]
    NotRun,
    /// Nothing failed but what has since the baseline.
    Open,
    Closed,
}

/// Whether an iteration left the work in a state that it had never been in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    NewState,
    SeenBefore,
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
    /// Episodes that ended in any way but `ok`. Each doubles the back-off.
    pub(super) not_ok: u64,
}

/// An episode under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningEpisode {
    /// When it began.
    pub at: Time,
    /// What was known then.
    pub start: EpisodeStart,
    /// What it has spent so far.
    pub spend: Spend,
    pub(super) checkpoints_before: u64,
    pub(super) handoffs_before: u64,
}

impl Streaks {
    fn count_episode(&mut self, end: &EpisodeEnd) {
        // The roster counts that against the agent, and another takes the work up.
        if end.listed_as.is_some() && end.was_turned_away() {
            if end.moved {
                self.errors = 0;
            }
            return;
        }
        self.not_ok = if end.outcome == Outcome::Ok {
            0
        } else {
            self.not_ok + 1
        };
        let errors = match end.outcome {
            _ if end.moved => 0,
            Outcome::Ok => 0,
            Outcome::RateLimited | Outcome::Overloaded | Outcome::Stopped => self.errors,
            _ => self.errors + 1,
        };
        if errors != self.errors {
            self.errors = errors;
            self.errors_are_answered = false;
        }
    }

    pub(super) fn count_iteration(&mut self, iteration: &OpenIteration, progress: Progress) {
        if iteration.ends_streaks {
            self.end_with_task();
            return;
        }
        if progress == Progress::NewState {
            self.stuck = 0;
        }
        if iteration.episodes == EpisodesSoFar::AllTurnedAway {
            return;
        }
        if progress == Progress::SeenBefore {
            self.stuck += 1;
        }
        match iteration.last_gate {
            GateSoFar::NotRun => {}
            GateSoFar::Open => self.gate_failures = 0,
            GateSoFar::Closed => self.gate_failures += 1,
        }
    }

    /// Ends the streaks that say something of one task, and nothing of the next.
    pub(super) fn end_with_task(&mut self) {
        self.stuck = 0;
        self.gate_failures = 0;
    }
}

impl Worker {
    /// Whether it has an iteration under way, or finished work to land.
    pub fn is_at_work(&self) -> bool {
        !self.open_iterations.is_empty() || self.unlanded.is_some()
    }

    /// Whether it is at work, or holds a task between two tries.
    pub fn is_busy(&self) -> bool {
        self.is_at_work() || self.assignment.is_some()
    }

    /// When it last took a step, or wrote in the log or its handoff.
    pub fn last_sign_of_life(&self) -> Time {
        self.seen_at
            .max(self.notes.written_at.unwrap_or(self.seen_at))
    }

    /// Whether its iteration has had no episode so far.
    pub fn is_before_its_episode(&self) -> bool {
        let last = self.open_iterations.last();
        last.is_some_and(|iteration| iteration.episodes == EpisodesSoFar::None)
    }

    /// What is tampered with in its files.
    pub fn tampering(&self) -> &[TamperedFile] {
        &self.tampering
    }

    /// The tasks that it has finished, and that have not landed.
    pub fn unlanded_tasks(&self) -> &[TaskId] {
        self.unlanded.as_ref().map_or(&[], |work| &work.tasks)
    }

    /// The agent's newest checkpoint, if that is about the work in its files.
    pub fn last_words(&self) -> Option<&str> {
        if let Some(open_try) = self.open_try() {
            return open_try.checkpoint.as_deref();
        }
        let is_new = self.notes.checkpoints > self.notes.checkpoints_used_up;
        let newest = self.notes.checkpoint.as_ref().filter(|_| is_new)?;
        Some(&newest.text)
    }

    /// The try under way.
    pub fn open_try(&self) -> Option<&OpenTry> {
        self.assignment.as_ref()?.open_try.as_ref()
    }

    pub(super) fn open_try_mut(&mut self) -> Option<&mut OpenTry> {
        self.assignment.as_mut()?.open_try.as_mut()
    }

    /// The shells whose iterations are under way.
    pub fn shells(&self) -> impl DoubleEndedIterator<Item = ProcessId> {
        self.open_iterations
            .iter()
            .filter_map(|iteration| iteration.shell)
    }

    pub(super) fn end_episode(&mut self, at: Time, end: &EpisodeEnd) {
        let shell = self.episode.take().and_then(|episode| episode.start.shell);
        if let Some(iteration) = self.iteration_of(shell) {
            iteration.count_episode(end);
        }
        let errors_before = self.streaks.errors;
        self.streaks.count_episode(end);
        if let Some(assignment) = &mut self.assignment {
            let added = self.streaks.errors.saturating_sub(errors_before);
            assignment.errors = (assignment.errors + added).min(self.streaks.errors);
        }
        self.backoff_from = Some(at);
        self.names_its_agent = end.listed_as.is_none();
        self.last_episode = Some(end.clone());
    }

    /// With no agent started, the iteration is as one that was turned away at no cost.
    pub(super) fn start_no_agent(&mut self) {
        if let Some(iteration) = self.open_iterations.last_mut() {
            iteration.has_dollar_figure = true;
            iteration.has_token_figure = true;
            iteration.count_refusal();
        }
        if let Some(open_try) = self.open_try_mut() {
            open_try.had_episode = true;
        }
    }

    /// The iteration of `shell`, or else the newest.
    fn iteration_of(&mut self, shell: Option<ProcessId>) -> Option<&mut OpenIteration> {
        match self
            .open_iterations
            .iter()
            .position(|iteration| iteration.shell == shell)
        {
            Some(index) => self.open_iterations.get_mut(index),
            None => self.open_iterations.last_mut(),
        }
    }

    /// The task is finished or parked, so no iteration under way adds to a streak.
    pub(super) fn end_streaks_with_iteration(&mut self) {
        for iteration in &mut self.open_iterations {
            iteration.ends_streaks = true;
        }
    }
}

impl OpenIteration {
    fn count_episode(&mut self, end: &EpisodeEnd) {
        if end.spend.priced || end.is_estimated() || end.never_got_through() {
            self.has_dollar_figure = true;
        } else if end.spend.tokens > 0 {
            self.has_unpriced_tokens = true;
        }
        if end.spend.is_counted() || end.never_got_through() {
            self.has_token_figure = true;
        } else if end.spend.tokens > 0 {
            self.has_uncounted_calls = true;
        }
        if end.was_turned_away() {
            self.count_refusal();
        } else {
            self.episodes = EpisodesSoFar::SomeRan;
        }
    }

    fn count_refusal(&mut self) {
        if self.episodes == EpisodesSoFar::None {
            self.episodes = EpisodesSoFar::AllTurnedAway;
        }
    }
}
