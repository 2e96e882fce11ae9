//! One task at a time: what a worker holds, how a try is judged, and when a task is parked.

use serde::{Deserialize, Serialize};

use super::{Ending, Gate, Outcome, Run};
use crate::base::clock::Time;
use crate::base::text;
use crate::model::config::on;
use crate::model::tasks::{ParkCause, Task, TaskState};
use crate::sys::git::Point;

/// The task that a worker has been given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// Its id.
    pub task: String,
    /// When it was given.
    pub given_at: Time,
    /// Where the work stood then, or when another task was finished since.
    pub place: String,
    /// The way back there, if there is git.
    pub point: Option<Point>,
    /// The tree as the last gate left it.
    pub last_gated: Option<String>,
    /// The try under way.
    pub attempt: Option<Attempt>,
    /// How many of the run's errors in a row were this task's.
    pub errors: u64,
}

/// What has happened in the try under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    /// Whether the agent has claimed the task in it.
    pub claimed: bool,
    /// What the agent has asked.
    pub questions: Vec<String>,
    /// What it tampered with, in words.
    pub tampering: Option<String>,
    /// The agent's newest checkpoint.
    pub checkpoint: Option<String>,
    /// Whether a gate has judged it.
    pub is_gated: bool,
    /// Whether it has had an episode.
    pub had_episode: bool,
    /// Whether one of its episodes had its chance: it was neither turned away nor cut by a person or the run's caps.
    pub had_its_chance: bool,
}

impl Attempt {
    /// Whether it uses up one of the task's tries.
    pub fn counts(&self) -> bool {
        self.tampering.is_some() || self.had_its_chance || !self.had_episode
    }

    /// Whether the agent has asked about the task instead of claiming it.
    pub fn only_asks(&self) -> bool {
        !self.claimed && !self.questions.is_empty()
    }
}

impl Run {
    /// The most tries for a task, if the guard gives out one task at a time.
    pub fn max_tries(&self) -> Option<u64> {
        on(self.limits.max_tries)
    }

    /// The task that the worker holds, while it is still to be done and the run goes on.
    pub fn assigned_task(&self) -> Option<&Task> {
        if !self.is_going() {
            return None;
        }
        let task = self.task(&self.assignment.as_ref()?.task)?;
        task.state.is_to_do().then_some(task)
    }

    /// The task to work on: the one that is held, or else the next that is ready.
    pub fn next_task(&self) -> Option<&Task> {
        self.assigned_task().or_else(|| self.tasks.as_ref()?.next())
    }

    /// Whether a claim of `task` counts. While one task is held, nothing tells another's work from it but a `verify:`.
    pub fn may_claim(&self, task: &Task) -> bool {
        match self.assigned_task() {
            Some(held) => held.id == task.id || task.verify.is_some(),
            None => true,
        }
    }

    /// The try under way.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.assignment.as_ref()?.attempt.as_ref()
    }

    /// Whether an episode that ended so, at `now`, had its chance at the task.
    pub(super) fn had_its_chance(&self, ending: &Ending, now: Time) -> bool {
        match ending.outcome {
            Outcome::RateLimited | Outcome::Overloaded | Outcome::Fatal | Outcome::Stopped => false,
            Outcome::Timeout => self.deadline().is_none_or(|deadline| now < deadline),
            Outcome::Budget => self
                .spend()
                .exhausts(self.limits.dollar_cap(), on(self.limits.max_tokens))
                .is_none(),
            Outcome::Ok | Outcome::Failed | Outcome::Stalled | Outcome::Crashed => true,
        }
    }

    /// Why `attempt` did not finish `task`, in words that a person and the next try can act on.
    pub fn why_unfinished(&self, task: &Task, attempt: &Attempt) -> String {
        if let Some(tampering) = &attempt.tampering {
            return format!("it tampered: {tampering}");
        }
        if attempt.only_asks() {
            return "it asked a question".into();
        }
        let gate = self.last_gate.as_ref().filter(|_| attempt.is_gated);
        if let Some(objection) = gate.and_then(|gate| self.objection(gate, task)) {
            return objection;
        }
        match &self.last_episode {
            Some(last) if attempt.had_episode && last.outcome != Outcome::Ok => {
                format!("its episode ended early ({}: {})", last.outcome, text::clip(&last.detail, 200))
            }
            _ if task.state != TaskState::Claimed => "the task was not claimed".into(),
            _ if gate.is_none() => "no gate ran after it".into(),
            _ => "a check that was red from the start still fails, and the task has no `verify:` of its own".into(),
        }
    }

    fn objection(&self, gate: &Gate, task: &Task) -> Option<String> {
        if let Some(breach) = gate.breaches.first() {
            return Some(breach.clone());
        }
        if let Some(check) = gate
            .checks
            .iter()
            .find(|check| !self.tolerates_check(check))
        {
            return Some(check.failure_in_words());
        }
        if let Some(losses) = gate.unexplained_losses() {
            return Some(format!("{}, and no reason was given", losses.in_words()));
        }
        if let Some(own) = gate.refuted.iter().find(|own| own.name == task.id) {
            return Some(format!("its `verify:` did not pass ({})", own.why));
        }
        gate.baseless
            .contains(&task.id)
            .then(|| "the task was claimed with no work behind it".into())
    }

    /// Why the held task must be parked, if it must. `ended` is the try that has just ended, if one has.
    pub fn reason_to_park(&self, ended: Option<&Attempt>) -> Option<ParkCause> {
        let task = self.assigned_task()?;
        let assignment = self.assignment.as_ref()?;
        let has_reached =
            |count: u64, limit: Option<u64>| limit.is_some_and(|limit| count >= limit);
        if let Some(attempt) = ended
            && attempt.only_asks()
        {
            return Some(ParkCause::Questions(attempt.questions.clone()));
        }
        if has_reached(task.history.tries, self.max_tries()) {
            return Some(ParkCause::Tries);
        }
        if has_reached(
            self.streaks.gate_failures,
            on(self.limits.max_gate_failures),
        ) {
            return Some(ParkCause::GateFailures);
        }
        if has_reached(self.streaks.stuck, on(self.limits.stuck_after)) {
            return Some(ParkCause::Stuck);
        }
        // Errors that began under another task are the agent's fault, and stop the run.
        let errors_are_its_own = assignment.errors == self.streaks.errors;
        (errors_are_its_own && has_reached(assignment.errors, on(self.limits.max_errors)))
            .then_some(ParkCause::Errors)
    }
}
