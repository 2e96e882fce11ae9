//! The words for why a run ends or pauses, and the two clocks that more than the guard must read.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Outcome, Run};
use crate::base::clock::{self, Time};

/// Why a run stopped, in the order in which reasons win. `docs/runaway-guard.md` has the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum StopReason {
    StopFile,
    Tampered,
    Fatal,
    Complete,
    Requested,
    NoBaseline,
    Blocked,
    MaxIters,
    Deadline,
    UsageLimit,
    Budget,
    CostUnknown,
    Errors,
    GateFailures,
    Stuck,
    DiminishingReturns,
    Disk,
}

impl StopReason {
    /// Whether the night went wrong, rather than came to an end.
    pub fn is_bad(self) -> bool {
        use StopReason::{
            CostUnknown, Disk, Errors, Fatal, GateFailures, NoBaseline, Stuck, Tampered,
        };
        matches!(
            self,
            Tampered | Fatal | NoBaseline | CostUnknown | Errors | GateFailures | Stuck | Disk
        )
    }
}

impl std::fmt::Display for StopReason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// What a run waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum WaitCause {
    Cooldown,
    Backoff,
    Outage,
    UsageLimit,
    Quota,
}

impl WaitCause {
    /// Whether the provider holds the run up, which is what `--max-wait` bounds.
    pub fn is_imposed(self) -> bool {
        self >= Self::Outage
    }

    /// It completes "waiting for …".
    pub fn words(self) -> &'static str {
        match self {
            Self::Cooldown => "the cooldown",
            Self::Backoff => "a back-off after an episode that went wrong",
            Self::Outage => "the provider to come back",
            Self::UsageLimit => "the usage limit to reset",
            Self::Quota => "the subscription window to reset",
        }
    }
}

/// A pause before the next iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Wait {
    pub cause: WaitCause,
    pub from: Time,
    pub until: Time,
}

impl Wait {
    /// Whether it is long enough to explain a lack of progress.
    pub fn is_long(self) -> bool {
        self.length() >= Duration::from_mins(10)
    }

    /// How long it is in all.
    pub fn length(self) -> Duration {
        clock::between(self.from, self.until)
    }
}

const DEFAULT_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

impl Run {
    /// When the run's time is up.
    pub fn deadline(&self) -> Option<Time> {
        let timed = self
            .timed_from
            .zip(self.limits.time_cap())
            .map(|(from, cap)| clock::after(from, cap));
        timed.into_iter().chain(self.until).min()
    }

    /// The waits that stand before the next iteration, whether or not they are over by now.
    pub fn waits(&self) -> Vec<Wait> {
        let cooldown = self.rest_from.zip(self.limits.cooldown);
        let cooldown = cooldown.map(|(from, span)| Wait {
            cause: WaitCause::Cooldown,
            from,
            until: clock::after(from, span.0),
        });
        let mut waits = Vec::from_iter(cooldown);
        let Some((ended, episode)) = self.unrested.zip(self.last_episode.as_ref()) else {
            return waits;
        };
        let first = self.limits.backoff.map_or(DEFAULT_BACKOFF, |span| span.0);
        if episode.outcome != Outcome::Ok {
            let cause = match episode.outcome {
                Outcome::RateLimited => WaitCause::UsageLimit,
                Outcome::Overloaded => WaitCause::Outage,
                _ => WaitCause::Backoff,
            };
            // A reset that has passed already explains nothing, so the back-off goes on doubling.
            let until = match episode.resets_at.filter(|&reset| reset > ended) {
                Some(reset) => clock::after(reset, first),
                None => clock::after(ended, backoff(first, self.streaks.not_ok, ended)),
            };
            waits.push(Wait {
                cause,
                from: ended,
                until,
            });
        }
        let full = episode.windows.iter().filter(|window| {
            self.limits
                .quota_cap()
                .is_some_and(|cap| window.used >= cap)
        });
        let resets = full
            .map(|window| window.resets_at)
            .filter(|&reset| reset > ended);
        waits.extend(resets.map(|reset| Wait {
            cause: WaitCause::Quota,
            from: ended,
            until: clock::after(reset, first),
        }));
        waits
    }

    /// The wait that ends last, if it has not ended by `now`.
    pub fn wait(&self, now: Time) -> Option<Wait> {
        self.waits()
            .into_iter()
            .filter(|wait| wait.until > now)
            .max_by_key(|wait| wait.until)
    }
}

/// Up to a tenth is added, taken from the time of the failure, so that every look at the record finds the same wait.
fn backoff(first: Duration, failures: u64, failed_at: Time) -> Duration {
    let doubled = first
        .saturating_mul(1 << failures.saturating_sub(1).min(20))
        .min(LONGEST_BACKOFF.max(first));
    (doubled + doubled / 10_000 * failed_at.timestamp_subsec_millis())
        .min(LONGEST_BACKOFF.max(first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_with_a_little_jitter_up_to_its_limit() {
        let at = Time::from_timestamp_millis(500).unwrap();
        let waits =
            [1, 2, 3, 6, 900].map(|failures| backoff(DEFAULT_BACKOFF, failures, at).as_secs_f64());
        assert_eq!(waits, [31.5, 63.0, 126.0, 900.0, 900.0]);
    }
}
