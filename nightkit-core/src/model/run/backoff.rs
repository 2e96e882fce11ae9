//! How long the end of an episode holds up the next one.

use std::time::Duration;

use super::episode::{EpisodeEnd, Outcome};
use super::stop::{Wait, WaitCause};
use crate::base::clock::{self, Time};
use crate::model::config::Limits;

const DEFAULT_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

fn first_backoff(limits: &Limits) -> Duration {
    limits.backoff.map_or(DEFAULT_BACKOFF, |span| span.0)
}

/// The wait after `episode`, unless it went well. It is the last of `failures` in a row.
pub(super) fn after_failure(
    limits: &Limits,
    episode: &EpisodeEnd,
    ended: Time,
    failures: u64,
) -> Option<Wait> {
    let cause = match episode.outcome {
        Outcome::Ok => return None,
        Outcome::RateLimited => WaitCause::UsageLimit,
        Outcome::Overloaded => WaitCause::Outage,
        _ => WaitCause::Backoff,
    };
    let first = first_backoff(limits);
    let until = match episode.resets_at {
        Some(reset) if reset > ended => clock::after(reset, first),
        // A reset that has passed already explains nothing, so the back-off goes on doubling.
        _ => clock::after(ended, backoff(first, failures, ended)),
    };
    Some(Wait {
        cause,
        from: ended,
        until,
    })
}

/// A wait for each window that `episode` left fuller than the limits allow.
pub(super) fn for_quota(limits: &Limits, episode: &EpisodeEnd, ended: Time) -> Vec<Wait> {
    let Some(cap) = limits.quota_cap() else {
        return Vec::new();
    };
    let mut waits = Vec::new();
    for window in &episode.windows {
        if window.used >= cap && window.resets_at > ended {
            waits.push(Wait {
                cause: WaitCause::Quota,
                from: ended,
                until: clock::after(window.resets_at, first_backoff(limits)),
            });
        }
    }
    waits
}

/// Up to a tenth is added, taken from the time of the failure, so that every look at the record
/// finds the same wait.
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
