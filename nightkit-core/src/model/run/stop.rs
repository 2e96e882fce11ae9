//! The words for why a run ends or pauses.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::clock::{self, Time};
use crate::model::ids::TreeId;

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
        match self {
            Self::Tampered
            | Self::Fatal
            | Self::NoBaseline
            | Self::CostUnknown
            | Self::Errors
            | Self::GateFailures
            | Self::Stuck
            | Self::Disk => true,
            Self::StopFile
            | Self::Complete
            | Self::Requested
            | Self::Blocked
            | Self::MaxIters
            | Self::Deadline
            | Self::UsageLimit
            | Self::Budget
            | Self::DiminishingReturns => false,
        }
    }
}

impl std::fmt::Display for StopReason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// A run's end, as it is recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    /// Why it stopped.
    pub reason: StopReason,
    /// The same, in a line.
    pub detail: String,
    /// The tree that it ended on, if there is git.
    pub tree: Option<TreeId>,
}

/// Someone asked for the run to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StopRequest {
    /// The reason that they gave.
    pub text: String,
    /// Whether a running episode ends too.
    pub now: bool,
}

/// What a run waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum WaitCause {
    Pause,
    Answer,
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

    /// Whether it is the person who ends it.
    pub fn is_for_the_person(self) -> bool {
        matches!(self, Self::Pause | Self::Answer)
    }

    /// Whether it is a limit of the account, which holds for every worker.
    pub fn is_a_limit(self) -> bool {
        matches!(self, Self::UsageLimit | Self::Quota)
    }

    /// It completes "waiting for …".
    pub fn words(self) -> &'static str {
        match self {
            Self::Pause => "you to resume it",
            Self::Answer => "your answer",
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
    /// The length of a pause in a run that has no deadline.
    pub(super) const ENDLESS: Duration = Duration::from_hours(24 * 3650);

    /// When it ends at the latest, unless only the person can end it.
    pub fn end(self) -> Option<Time> {
        (self.length() < Self::ENDLESS || self.cause != WaitCause::Pause).then_some(self.until)
    }

    /// It completes "waiting for …", as in `the cooldown, until Fri 03:04`.
    pub fn in_words(self, now: Time) -> String {
        match self.end() {
            Some(end) => format!("{}, until {}", self.cause.words(), clock::local(end, now)),
            None => self.cause.words().to_owned(),
        }
    }

    /// Whether it is long enough to explain a lack of progress.
    pub fn is_long(self) -> bool {
        self.length() >= Duration::from_mins(10)
    }

    /// How long it is in all.
    pub fn length(self) -> Duration {
        clock::between(self.from, self.until)
    }
}

/// Why a worker left a run that goes on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Departure {
    /// What its guard stopped it for. With none, its loop died.
    pub reason: Option<StopReason>,
    /// The facts, in a line.
    pub detail: String,
}
