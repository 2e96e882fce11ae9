//! What a worker is doing, as a person would put it.

use serde::Serialize;

use super::worker::Worker;

/// A worker's present step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    /// Its agent has a task.
    Working,
    /// Its episode is over, and its work is with the gate.
    Checking,
    /// Its work is finished, and on its way to the branch.
    Landing,
    /// It is between two iterations.
    Waiting,
    /// Its guard has stopped it alone.
    Stopped,
    /// Its loop has died.
    Gone,
}

impl std::fmt::Display for Activity {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Worker {
    /// What it is doing.
    pub fn activity(&self) -> Activity {
        if let Some(departure) = &self.left {
            return match departure.reason {
                Some(_) => Activity::Stopped,
                None => Activity::Gone,
            };
        }
        if self.unlanded.is_some() {
            Activity::Landing
        } else if self.episode.is_some() || self.is_before_its_episode() {
            Activity::Working
        } else if self.is_at_work() {
            Activity::Checking
        } else {
            Activity::Waiting
        }
    }
}
