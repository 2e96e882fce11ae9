//! What a look can find wrong.

use nightkit_core::base::text;
use serde::{Deserialize, Serialize};

/// One thing that is wrong.
pub struct Alarm {
    pub cause: AlarmCause,
    pub text: String,
}

/// What an alarm is about. A new cause is worth another page, and a second sign of the same cause
/// is not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlarmCause {
    /// The job is silent, or does not move.
    Stalled,
    /// The run with this id ended badly.
    Stopped(String),
    /// The look could not read something that it needs.
    #[serde(rename = "blind")]
    CannotTell,
}

impl Alarm {
    pub fn cannot_tell(problem: &str) -> Self {
        Self {
            cause: AlarmCause::CannotTell,
            text: format!("deadman cannot tell: {}", text::one_line(problem)),
        }
    }
}
