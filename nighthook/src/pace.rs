//! The checkpoint rule: when to nudge, and when to send a leaving agent back.

use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::config::EpisodeConfig;
use serde::{Deserialize, Serialize};

/// How much of `checkpoint_every` goes by before the first nudge, so that the checkpoint can still
/// be on time.
const DUE_PERCENT: u32 = 96;
const CHECKPOINT_COMMAND: &str = "`nightlog checkpoint 'what is done, what is next'`";

/// How a session has kept up with its checkpoints.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    pub began: Time,
    /// How far the log has been read, so that its length costs nothing.
    #[serde(rename = "cursor")]
    pub log_offset: u64,
    #[serde(rename = "checkpoint")]
    last_checkpoint: Option<Time>,
    #[serde(rename = "nudged")]
    last_nudge: Option<Time>,
    sent_back: bool,
}

impl Pace {
    /// The handoff was rewritten at `at`, which counts as a checkpoint.
    pub fn saw_handoff(&mut self, at: Time, now: Time) {
        if at <= now {
            self.saw_checkpoint(at);
        }
    }

    /// The log has a checkpoint at `at`. It has whole seconds, so the agent is given the end of
    /// that second.
    pub fn saw_log_checkpoint(&mut self, at: Time, now: Time) {
        let end_of_second = clock::after(at, Duration::from_millis(999));
        self.saw_checkpoint(end_of_second.min(now));
    }

    fn saw_checkpoint(&mut self, at: Time) {
        if at > self.began {
            self.last_checkpoint = self.last_checkpoint.max(Some(at));
        }
    }

    /// The nudge, if one is due.
    pub fn nudge(
        &mut self,
        config: &EpisodeConfig,
        cut_at: Option<Time>,
        now: Time,
    ) -> Option<String> {
        let interval = config.checkpoint_every();
        let silent_since = self.last_checkpoint.unwrap_or(self.began);
        let silence = clock::between(silent_since, now);
        if interval.is_zero() || silence < interval / 100 * DUE_PERCENT {
            return None;
        }
        if let Some(nudged) = self.last_nudge
            && nudged > silent_since
            && clock::between(nudged, now) < config.nudge_every()
        {
            return None;
        }
        self.last_nudge = Some(now);

        let silence = clock::length(silence);
        let interval = clock::length(interval);
        let mut used = clock::length(clock::between(self.began, now));
        if let Some(cut_at) = cut_at {
            let left = clock::length(clock::between(now, cut_at));
            used = format!("{used}, and {left} is left before the cut");
        }
        Some(format!(
            "no checkpoint for {silence}, and one is due every {interval}. You have used {used}. \
             Run {CHECKPOINT_COMMAND} now, then carry on. What is not written down is lost to the \
             next shift."
        ))
    }

    /// Why the agent may not stop yet, the first time that it would leave no notes.
    pub fn send_back(&mut self) -> Option<String> {
        if self.last_checkpoint.is_some() || self.sent_back {
            return None;
        }
        self.sent_back = true;
        Some(format!(
            "you are leaving with no checkpoint, so the next shift would start blind. Run \
             {CHECKPOINT_COMMAND} or `handoff write --status '…' --next '…'`, then stop."
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Time {
        Time::from_timestamp(seconds, 0).unwrap()
    }

    fn nudge(pace: &mut Pace, seconds: i64) -> Option<String> {
        pace.nudge(&EpisodeConfig::default(), Some(at(3600)), at(seconds))
    }

    #[test]
    fn the_first_nudge_is_at_24_minutes_and_the_next_5_later() {
        let mut pace = Pace::default();
        assert_eq!(nudge(&mut pace, 1439), None);
        let first = nudge(&mut pace, 1440).unwrap();
        assert!(first.contains("You have used 24m, and 36m is left"));
        assert_eq!(nudge(&mut pace, 1739), None);
        assert!(nudge(&mut pace, 1740).is_some());
    }

    #[test]
    fn a_checkpoint_starts_the_interval_again() {
        let mut pace = Pace::default();
        pace.saw_handoff(at(1000), at(1000));
        pace.saw_handoff(at(500), at(1000));
        assert_eq!(nudge(&mut pace, 2439), None);
        assert!(nudge(&mut pace, 2440).is_some());
    }

    #[test]
    fn a_log_entry_from_the_future_counts_as_made_now() {
        let mut pace = Pace::default();
        pace.saw_log_checkpoint(at(9000), at(100));
        assert_eq!(nudge(&mut pace, 1539), None);
        assert!(nudge(&mut pace, 1540).is_some());
    }

    #[test]
    fn an_interval_of_zero_turns_nudges_off() {
        let config = toml::from_str("checkpoint_every = '0s'").unwrap();
        assert_eq!(Pace::default().nudge(&config, None, at(9000)), None);
    }

    #[test]
    fn an_agent_with_no_checkpoint_of_its_own_is_sent_back_once() {
        let mut pace = Pace {
            began: at(100),
            ..Pace::default()
        };
        pace.saw_handoff(at(100), at(200));
        pace.saw_handoff(at(201), at(200));
        assert!(pace.send_back().is_some());
        assert_eq!(pace.send_back(), None);
    }

    #[test]
    fn an_agent_with_a_checkpoint_may_stop() {
        let mut pace = Pace {
            began: at(100),
            ..Pace::default()
        };
        pace.saw_log_checkpoint(at(100), at(200));
        assert_eq!(pace.send_back(), None);
    }
}
