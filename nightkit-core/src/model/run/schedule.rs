//! The moments that a run's deadline and waits are measured from.

use std::time::Duration;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::event::Event;
use super::stop::Wait;
use crate::base::clock::{self, Time};
use crate::model::config::Limits;

/// A run's clocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    /// The beginning, moved back by as much as the clock has been set back since.
    timed_from: Option<Time>,
    /// The moment that `limits.until` means.
    until: Option<Time>,
    /// The last time that a loop was seen working.
    pub worked_at: Time,
    /// The last wait that the guard declared, until an iteration follows it.
    pub declared_wait: Option<Wait>,
    /// When the last wait ended.
    pub woke_at: Option<Time>,
    /// When the last long one did.
    pub woke_from_long_wait_at: Option<Time>,
    /// How long the run has waited for its provider, in all.
    pub provider_wait: Duration,
    /// The end of the last wait in that sum.
    counted_until: Option<Time>,
}

impl Schedule {
    pub(super) fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::Begun { .. } => {
                self.timed_from = Some(at);
                self.worked_at = at;
            }
            Event::Limited { until, .. } => self.until = *until,
            Event::Waiting(wait) => self.declared_wait = Some(*wait),
            Event::Stopped(_) => self.declared_wait = None,
            Event::IterationBegan(_) => {
                self.worked_at = at;
                if let Some(wait) = self.declared_wait.take() {
                    self.woke_at = Some(at);
                    if wait.is_long() {
                        self.woke_from_long_wait_at = Some(at);
                    }
                }
            }
            Event::EpisodeEnded(end) => self.worked_at = end.last_seen.unwrap_or(at),
            _ => {}
        }
    }

    /// Adds a wait that a worker has sat out. What several sat out together counts once.
    pub(super) fn count_provider_wait(&mut self, wait: Wait) {
        if self.counted_until >= Some(wait.until) && wait.until > wait.from {
            return;
        }
        let from = wait.from.max(self.counted_until.unwrap_or(wait.from));
        // A second at least, so that even with no back-off a provider that is down for good ends
        // the run.
        let waited = clock::between(from, wait.until).max(Duration::from_secs(1));
        self.provider_wait = self.provider_wait.saturating_add(waited);
        self.counted_until = self.counted_until.max(Some(wait.until));
    }

    pub(super) fn follow(&mut self, jump: ClockJump) {
        jump.shift(&mut self.timed_from);
        jump.shift(&mut self.counted_until);
        // A time of day is left alone, unless it had come already.
        if self.until.is_some_and(|until| until <= jump.from) {
            jump.shift(&mut self.until);
        }
    }

    pub(super) fn deadline(&self, limits: &Limits) -> Option<Time> {
        let (Some(from), Some(cap)) = (self.timed_from, limits.time_cap()) else {
            return self.until;
        };
        let timed = clock::after(from, cap);
        Some(self.until.map_or(timed, |until| until.min(timed)))
    }
}

/// The wall clock was set back. What had been measured keeps its length, so that no cap or wait is
/// stretched.
#[derive(Clone, Copy)]
pub(super) struct ClockJump {
    pub from: Time,
    pub to: Time,
}

impl ClockJump {
    pub fn shifted(self, moment: Time) -> Time {
        let back: TimeDelta = self.from - self.to;
        moment.checked_sub_signed(back).unwrap_or(self.to)
    }

    pub fn shift(self, moment: &mut Option<Time>) {
        *moment = moment.map(|moment| self.shifted(moment));
    }
}
