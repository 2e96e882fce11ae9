//! How a try is judged, and when a task is parked.

use std::time::Duration;

use super::assignment::OpenTry;
use super::episode::{Outcome, Spend};
use super::gate::Gate;
use super::state::{Caps, Run};
use crate::base::clock::{self, Time};
use crate::base::text;
use crate::base::units::Count;
use crate::model::config::on;
use crate::model::ids::TreeId;
use crate::model::tasks::{ParkCause, Task, TaskState};

/// A stop that is recorded this soon after the loop's last work is the loop's own.
const PROMPT_STOP: Duration = Duration::from_secs(5);

/// Whether an episode that ended so, at `now` and with the run's `spend`, had its chance at the
/// task.
pub fn had_its_chance(outcome: Outcome, caps: Caps, spend: Spend, now: Time) -> bool {
    match outcome {
        Outcome::RateLimited | Outcome::Overloaded | Outcome::Fatal | Outcome::Stopped => false,
        Outcome::Timeout => !caps.is_past_deadline(now),
        Outcome::Budget => caps.exhausted_by(spend).is_none(),
        Outcome::Ok | Outcome::Failed | Outcome::Stalled | Outcome::Crashed => true,
    }
}

impl Run {
    /// Why `ended` did not finish `task`, in words that a person and the next try can act on.
    pub fn why_unfinished(&self, task: &Task, ended: &OpenTry) -> String {
        if let Some(tampering) = &ended.tampering {
            return format!("it tampered: {tampering}");
        }
        if let Some(why) = &ended.sent_back {
            return why.clone();
        }
        if ended.only_asks() {
            return "it asked a question".into();
        }
        if ended.is_gated
            && let Some(gate) = &self.evidence().last_gate
            && let Some(objection) = self.objection(gate, task)
        {
            return objection;
        }
        if ended.had_episode
            && let Some(last) = &self.worker().last_episode
            && last.outcome != Outcome::Ok
        {
            let detail = text::clip(&last.detail, 200);
            return format!("its episode ended early ({}: {detail})", last.outcome);
        }
        if task.state != TaskState::Claimed {
            return "the agent did not say that it was done".into();
        }
        if !ended.is_gated {
            return "no gate ran after it".into();
        }
        "a check that was red from the start still fails, and the task has no `verify:` of its \
         own"
        .into()
    }

    fn objection(&self, gate: &Gate, task: &Task) -> Option<String> {
        if let Some(breach) = gate.breaches.first().or(gate.setup_failure.as_ref()) {
            return Some(breach.clone());
        }
        if let Some(markers) = gate.markers_in_words() {
            return Some(markers);
        }
        if let Some(check) = gate
            .checks
            .iter()
            .find(|check| !self.evidence().is_no_worse_than_baseline(check))
        {
            return Some(check.failure_in_words());
        }
        if let Some(losses) = gate.unexplained_losses() {
            return Some(format!("{}, and no reason was given", losses.in_words()));
        }
        if let Some(measurement) = gate.failed_measurement() {
            return Some(measurement.in_words());
        }
        if let Some(own) = gate.refuted.iter().find(|own| *own.name == *task.id) {
            return Some(format!("its `verify:` did not pass ({})", own.why));
        }
        if gate.without_work.contains(&task.id) {
            return Some("the task was claimed with no work behind it".into());
        }
        None
    }

    /// Why the held task must be parked, if it must. `ended` is the try that is ending, if one is.
    pub fn reason_to_park(&self, ended: Option<&OpenTry>) -> Option<ParkCause> {
        let task = self.assigned_task()?;
        let own_errors = self.worker().assignment.as_ref()?.errors;
        let (limits, streaks) = (&self.limits, self.worker().streaks);
        let mut tries = task.history.tries;
        if let Some(ended) = ended {
            if ended.only_asks() {
                return Some(ParkCause::Questions(ended.questions.clone()));
            }
            if ended.counts() {
                tries += 1;
            }
        }
        if has_reached(tries, limits.max_tries) {
            return Some(ParkCause::Tries);
        }
        if has_reached(streaks.gate_failures, limits.max_gate_failures) {
            return Some(ParkCause::GateFailures);
        }
        if has_reached(streaks.stuck, limits.stuck_after) {
            return Some(ParkCause::Stuck);
        }
        // Errors that began under another task are the agent's fault, and stop the run.
        if own_errors == streaks.errors && has_reached(own_errors, limits.max_errors) {
            return Some(ParkCause::Errors);
        }
        None
    }

    /// The tree as the loop last had it. A stop that was recorded long after may be of a person's
    /// work since.
    pub fn tree_the_loop_left(&self) -> Option<&TreeId> {
        if let Some(stopped) = &self.life.stopped
            && clock::between(self.schedule.worked_at, stopped.at) < PROMPT_STOP
        {
            return stopped.tree.as_ref();
        }
        self.worker().assignment.as_ref()?.last_gated.as_ref()
    }
}

/// Whether `count` has come to a limit that is set.
pub fn has_reached(count: u64, limit: Option<Count>) -> bool {
    on(limit).is_some_and(|limit| count >= limit)
}
