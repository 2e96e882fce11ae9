//! What the record keeps of a gate: the evidence.

use serde::{Deserialize, Serialize};

use crate::config::Authority;
use crate::git::Point;
use crate::{Exit, text};

/// What a check, or a whole gate, showed. The order is that of who wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Unknown,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        [Self::Yes, Self::No, Self::Unknown][verdict as usize]
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// One check's result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    /// Its name, or its command if it has none.
    pub name: String,
    /// What it showed.
    pub status: Verdict,
    /// Why it did not pass, such as "exit 1".
    pub why: String,
    /// The end of its output, if it did not pass and is not hidden.
    pub output: String,
    /// What the config says that it covers.
    pub scope: Option<String>,
    /// Whether the agent may not learn of it.
    pub hidden: bool,
}

impl CheckResult {
    /// All that the agent is told of a hidden check's name.
    pub(crate) const HIDDEN: &str = "a hidden check";

    /// Tells it from the other checks without giving a hidden name away.
    pub fn key(&self) -> String {
        text::digest(format!("{} {}", self.hidden, self.name))
    }

    /// The result as the agent may see it.
    pub fn masked(&self) -> Self {
        if self.hidden {
            Self { name: Self::HIDDEN.into(), status: self.status, hidden: true, ..Self::default() }
        } else {
            self.clone()
        }
    }
}

/// One call of the gate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// What it showed as a whole.
    pub verdict: Verdict,
    /// Each check.
    pub checks: Vec<CheckResult>,
    /// The digest of the config's checks, if it ran those or there are none: only such a gate speaks for tasks.
    pub suite: Option<String>,
    /// Whether its checks came from the config.
    pub configured: bool,
    /// The tree that the checks began on, and the one that they left if they only added files.
    pub trees: Vec<String>,
    /// The tree that the checks left, whatever they did to it.
    pub left: Option<String>,
    /// Whether the seal was broken or the task list rewritten.
    pub tampered: bool,
    /// The tier of the charter that bound it.
    pub tier: Option<Authority>,
    /// How the charter was breached.
    pub breaches: Vec<String>,
    /// The tasks that it verified.
    pub verified: Vec<String>,
    /// The tasks whose own check failed. Each is named by its id.
    pub refuted: Vec<CheckResult>,
    /// The tasks with no check of their own that are claimed on a tree with no work in it.
    pub baseless: Vec<String>,
    /// Where the work stood, if this is a good tree.
    pub good: Option<Point>,
}

/// That the suite passed, and on what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// As [`Gate::suite`].
    pub suite: String,
    /// As [`Gate::trees`]. Without git there are none, and it holds until the next iteration begins.
    pub trees: Vec<String>,
}
