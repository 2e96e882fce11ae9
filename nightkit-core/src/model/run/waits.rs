//! The waits that stand before a worker's next iteration, and whether the run can afford them.

use std::time::Duration;

use super::episode::{EpisodeEnd, Outcome};
use super::state::Run;
use super::stop::{Wait, WaitCause};
use crate::base::clock::{self, Time};

const DEFAULT_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

/// Why the run stops rather than sit out a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitObjection {
    /// It ends after the run's deadline.
    PastDeadline,
    /// With the earlier waits it is more than `max_wait`.
    OverMaxWait,
}

impl Run {
    /// The waits that stand before the next iteration, whether or not they are over by now.
    pub fn waits(&self) -> Vec<Wait> {
        let worker = self.worker();
        let mut waits = Vec::new();
        if let (Some(from), Some(cooldown)) = (worker.cooldown_from, self.limits.cooldown) {
            waits.push(Wait {
                cause: WaitCause::Cooldown,
                from,
                until: clock::after(from, cooldown.0),
            });
        }
        if let (Some(ended), Some(episode)) = (worker.backoff_from, &worker.last_episode) {
            waits.extend(self.wait_after_failure(episode, ended));
            waits.extend(self.waits_for_quota(episode, ended));
        }
        waits
    }

    /// The wait that ends last, if it has not ended by `now`.
    pub fn wait(&self, now: Time) -> Option<Wait> {
        let to_come = self.waits().into_iter().filter(|wait| wait.until > now);
        to_come.max_by_key(|wait| wait.until)
    }

    /// The wait for the provider that ends last, whether or not it is over.
    pub fn provider_wait(&self) -> Option<Wait> {
        let imposed = self
            .waits()
            .into_iter()
            .filter(|wait| wait.cause.is_imposed());
        imposed.max_by_key(|wait| wait.until)
    }

    /// Why the guard would stop the run rather than sit out `wait`, if it would.
    pub fn objection_to(&self, wait: Wait, now: Time) -> Option<WaitObjection> {
        if !wait.cause.is_imposed() {
            return None;
        }
        // An outage has no known end, so it may yet be over before the deadline.
        let has_known_end = wait.cause != WaitCause::Outage;
        if has_known_end
            && self
                .deadline()
                .is_some_and(|deadline| wait.until > deadline)
        {
            return Some(WaitObjection::PastDeadline);
        }
        // A wait that has passed by itself, as between two calls from cron, costs nothing more.
        let mut total = self.schedule.provider_wait;
        if wait.until > now {
            total = total.saturating_add(wait.length());
        }
        (total > self.limits.wait_cap()).then_some(WaitObjection::OverMaxWait)
    }

    fn first_backoff(&self) -> Duration {
        self.limits.backoff.map_or(DEFAULT_BACKOFF, |span| span.0)
    }

    fn wait_after_failure(&self, episode: &EpisodeEnd, ended: Time) -> Option<Wait> {
        let cause = match episode.outcome {
            Outcome::Ok => return None,
            Outcome::RateLimited => WaitCause::UsageLimit,
            Outcome::Overloaded => WaitCause::Outage,
            _ => WaitCause::Backoff,
        };
        let first = self.first_backoff();
        let until = match episode.resets_at {
            Some(reset) if reset > ended => clock::after(reset, first),
            // A reset that has passed already explains nothing, so the back-off goes on doubling.
            _ => clock::after(ended, backoff(first, self.worker().streaks.not_ok, ended)),
        };
        Some(Wait {
            cause,
            from: ended,
            until,
        })
    }

    fn waits_for_quota(&self, episode: &EpisodeEnd, ended: Time) -> Vec<Wait> {
        let Some(cap) = self.limits.quota_cap() else {
            return Vec::new();
        };
        let mut waits = Vec::new();
        for window in &episode.windows {
            if window.used >= cap && window.resets_at > ended {
                let until = clock::after(window.resets_at, self.first_backoff());
                waits.push(Wait {
                    cause: WaitCause::Quota,
                    from: ended,
                    until,
                });
            }
        }
        waits
    }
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
