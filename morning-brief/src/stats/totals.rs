//! Adding runs up.

use std::collections::BTreeMap;
use std::time::Duration;

use nightkit_core::base::units::Money;
use nightkit_core::model::config::Authority;
use nightkit_core::model::run::{EpisodeEnd, Run, StopReason};
use nightkit_core::model::tasks::TaskState;

use crate::night::{Certainty, IncidentKind, RunHistory};

#[derive(Default)]
pub struct Stats {
    pub overall: Totals,
    /// A run without a charter has no tier.
    pub by_tier: BTreeMap<Option<Authority>, Totals>,
    pub unreadable_runs: u64,
}

#[derive(Default)]
pub struct Totals {
    pub runs: u64,
    pub episodes: Durations,
    /// The episodes that left no checkpoint.
    pub lost_episodes: Durations,
    pub nudges: u64,
    pub alarms: u64,
    /// A run that has not stopped has no reason.
    pub stop_reasons: BTreeMap<Option<StopReason>, u64>,
    pub spent: Money,
    pub runs_with_unknown_cost: u64,
    pub verified_tasks: u64,
}

impl Totals {
    pub fn add(&mut self, run: &Run, history: &RunHistory) {
        self.runs += 1;
        for episode in &history.episodes {
            self.episodes.0.push(episode.length());
            if is_lost(&episode.ending) {
                self.lost_episodes.0.push(episode.length());
            }
            self.nudges = self.nudges.saturating_add(episode.ending.hook.nudges);
        }
        for incident in &history.incidents {
            if let IncidentKind::Alarm(_) = incident.kind {
                self.alarms += 1;
            }
        }
        let reason = run.life.stopped.as_ref().map(|stop| stop.reason);
        *self.stop_reasons.entry(reason).or_default() += 1;

        self.spent = self.spent + run.spend().usd;
        let known = history.episodes_whose_cost_is(Certainty::Known);
        if known < history.episodes.len() || run.ledger.cost_unknown.is_some() {
            self.runs_with_unknown_cost += 1;
        }
        for task in run.tasks.all().iter() {
            if task.state == TaskState::Verified && task.verified_in.is_some() {
                self.verified_tasks += 1;
            }
        }
    }

    /// With no dollar figure at all, tasks were not free: their price is unknown.
    pub fn cost_per_task(&self) -> Option<Money> {
        let has_no_figure = self.spent == Money::ZERO && self.runs_with_unknown_cost > 0;
        if self.verified_tasks == 0 || has_no_figure {
            return None;
        }
        Some(self.spent.times(1, self.verified_tasks))
    }
}

fn is_lost(ending: &EpisodeEnd) -> bool {
    // An episode that the provider turned away at the door had nothing to record.
    let never_worked = ending.was_turned_away() && ending.spend.tokens == 0;
    ending.checkpoints == 0 && !never_worked
}

/// The lengths of some episodes.
#[derive(Default)]
pub struct Durations(Vec<Duration>);

impl Durations {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn total(&self) -> Duration {
        self.0.iter().sum()
    }

    /// The shortest length that `percent` of them are within.
    pub fn percentile(&self, percent: usize) -> Option<Duration> {
        let mut sorted = self.0.clone();
        sorted.sort_unstable();
        let rank = (sorted.len() * percent).div_ceil(100);
        sorted.get(rank.checked_sub(1)?).copied()
    }
}

pub fn tier_name(tier: Option<Authority>) -> String {
    match tier {
        Some(tier) => tier.to_string(),
        None => "none".to_owned(),
    }
}

pub fn stop_name(reason: Option<StopReason>) -> String {
    match reason {
        Some(reason) => reason.to_string(),
        None => "unfinished".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_one_of_the_lengths() {
        let lengths = Durations([40, 10, 30, 20].map(Duration::from_secs).into());
        assert_eq!(lengths.percentile(50), Some(Duration::from_secs(20)));
        assert_eq!(lengths.percentile(90), Some(Duration::from_secs(40)));
        assert_eq!(Durations::default().percentile(50), None);
    }
}
