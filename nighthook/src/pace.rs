//! The checkpoint rule: when to nudge, and when to send a leaving agent back.

use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::config::EpisodeConfig;
use nightkit_core::log::Lines;
use nightkit_core::project::Project;
use nightkit_core::{Result, handoff};
use serde::{Deserialize, Serialize};

use crate::shift::Shift;

/// How much of `checkpoint_every` goes by before the first nudge, so that the checkpoint can still be on time.
const DUE_PERCENT: u32 = 96;
const HOW: &str = "`nightlog checkpoint 'what is done, what is next'`";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    began: Time,
    /// How far the log has been read, so that its length costs nothing.
    cursor: u64,
    checkpoint: Option<Time>,
    nudged: Option<Time>,
    sent_back: bool,
}

impl Pace {
    /// Sets the clock and the cursor to the episode's beginning or, where that is not known, to the first call.
    pub fn begin(&mut self, shift: &Shift, now: Time) {
        match &shift.episode {
            Some(episode) if episode.began != self.began => {
                (self.began, self.cursor) = (episode.began, episode.log_length)
            }
            None if self.began == Time::default() => {
                (self.began, self.cursor) = (now, shift.project.log().metadata().map_or(0, |log| log.len()));
            }
            _ => {}
        }
    }

    /// Takes in the checkpoints made since the last look.
    pub fn look(&mut self, project: &Project, now: Time) -> Result<()> {
        let mut newest = handoff::rewritten_at(project).filter(|&at| at <= now);
        self.cursor = Lines::visit(&project.log(), self.cursor, |_, entry| {
            if entry.is_checkpoint() {
                // The log has whole seconds, and the agent gets the benefit of the doubt.
                newest = newest.max(Some(clock::after(entry.at, Duration::from_millis(999)).min(now)));
            }
        })?;
        self.checkpoint = self.checkpoint.max(newest.filter(|&at| at > self.began));
        Ok(())
    }

    /// The nudge, if one is due.
    pub fn nudge(&mut self, config: &EpisodeConfig, cut_at: Option<Time>, now: Time) -> Option<String> {
        let (every, since) = (config.checkpoint_every(), self.checkpoint.unwrap_or(self.began));
        let silence = clock::between(since, now);
        let just_nudged = self.nudged.is_some_and(|at| at > since && clock::between(at, now) < config.nudge_every());
        if every.is_zero() || silence < every / 100 * DUE_PERCENT || just_nudged {
            return None;
        }
        self.nudged = Some(now);
        let [silence, every, used] = [silence, every, clock::between(self.began, now)].map(clock::length);
        let left =
            cut_at.map(|cut| format!(", and {} is left before the cut", clock::length(clock::between(now, cut))));
        Some(format!(
            "no checkpoint for {silence}, and one is due every {every}. You have used {used}{}. Run {HOW} now, then \
             carry on. What is not written down is lost to the next shift.",
            left.unwrap_or_default()
        ))
    }

    /// Why the agent may not stop yet, the first time that it would leave no notes.
    pub fn send_back(&mut self) -> Option<String> {
        if self.checkpoint.is_some() || std::mem::replace(&mut self.sent_back, true) {
            return None;
        }
        Some(format!(
            "you are leaving with no checkpoint, so the next shift would start blind. Run {HOW} or \
             `handoff write --status '…' --next '…'`, then stop."
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_nudge_is_at_24_minutes_and_the_next_5_later() {
        let at = |seconds| Time::from_timestamp(seconds, 0).unwrap();
        let mut pace = Pace::default();
        let mut nudge = |seconds| pace.nudge(&EpisodeConfig::default(), Some(at(3600)), at(seconds));
        assert_eq!(nudge(1439), None);
        assert!(nudge(1440).unwrap().contains("You have used 24m, and 36m is left"));
        assert_eq!([1739, 1740].map(|seconds| nudge(seconds).is_some()), [false, true]);
    }
}
