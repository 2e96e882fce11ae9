//! The waits that stand before a worker's next iteration, and whether the run can afford them.

use super::backoff::{after_failure, for_quota};
use super::roster::Roster;
use super::state::Run;
use super::stop::{Wait, WaitCause};
use super::worker::Worker;
use crate::base::clock::{self, Time};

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
        waits.extend(self.after_last_episode(worker));
        for (_, other) in self.other_workers() {
            // A limit is the account's, whichever worker ran into it.
            let mut theirs = self.after_last_episode(other);
            theirs.retain(|wait| wait.cause.is_a_limit() && wait.until > worker.seen_at);
            waits.extend(theirs);
        }
        waits.extend(self.roster_in_use().and_then(Roster::wait));
        waits.extend(self.pause());
        waits
    }

    fn pause(&self) -> Option<Wait> {
        let from = self.steering.paused_at?;
        Some(Wait {
            cause: WaitCause::Pause,
            from,
            until: self.deadline().unwrap_or(clock::after(from, Wait::ENDLESS)),
        })
    }

    /// The wait for the person that a guard is sitting out at `now`, if no worker is at work.
    pub fn wait_for_the_person(&self, now: Time) -> Option<Wait> {
        if !self.is_going() || self.workers().any(|(_, worker)| worker.is_at_work()) {
            return None;
        }
        let mut declared = self.workers().filter_map(|(_, it)| it.declared_wait);
        declared.find(|wait| wait.cause.is_for_the_person() && wait.until > now)
    }

    fn after_last_episode(&self, worker: &Worker) -> Vec<Wait> {
        let (Some(ended), Some(episode)) = (worker.backoff_from, &worker.last_episode) else {
            return Vec::new();
        };
        let failures = worker.streaks.not_ok;
        let mut waits = Vec::new();
        if episode.listed_as.is_none() {
            waits.extend(after_failure(&self.limits, episode, ended, failures));
            waits.extend(for_quota(&self.limits, episode, ended));
        } else if !episode.was_turned_away() {
            // What the provider imposes on an `[[agent]]` is that agent's rest alone.
            waits.extend(after_failure(&self.limits, episode, ended, failures));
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
}
