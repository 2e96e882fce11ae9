//! The old tests that still count, and what it is to lose one.

use serde::{Deserialize, Serialize};

use super::failed_test::FailedTest;
use crate::base::text;
use crate::model::ids::Digest;

/// How many tests a sentence names.
const TESTS_NAMED: usize = 5;

/// The tests at one moment, as digests of lists in the vault's store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestVersion {
    /// The files of `[gate] tests`, if the config names any.
    pub files: Option<Digest>,
    /// Which tests passed and which failed, if a check has `results` and a gate has run.
    pub results: Option<Digest>,
}

/// What the next gate holds the work to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OldTests {
    /// As the run found them, less what a review has let go.
    pub at_start: TestVersion,
    /// As the last finished task left them.
    pub last_finished: TestVersion,
    /// The results on the good tree. What failed there has failed since the baseline, and is
    /// excused.
    pub good_results: Option<Digest>,
}

impl OldTests {
    /// The tests of a run that has had no gate.
    pub fn beginning_with(files: Option<Digest>) -> Self {
        let version = TestVersion {
            files,
            results: None,
        };
        Self {
            at_start: version.clone(),
            last_finished: version,
            good_results: None,
        }
    }

    /// Whether the work is held to anything.
    pub fn bind(&self) -> bool {
        self.at_start != TestVersion::default() || self.last_finished != TestVersion::default()
    }
}

/// What the work has lost of the old tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    /// The first of the tests that fail as they were, or are skipped or gone. A check that has no
    /// `results` stands for its tests.
    pub tests: Vec<FailedTest>,
    /// How many there are in all.
    pub count: u64,
    /// How many of those are whole checks, which failed with the old tests in a way that names no
    /// test.
    pub whole_checks: u64,
    /// How many fewer tests pass than before.
    pub fewer: u64,
    /// The command that shows how the tests changed.
    pub show: Option<String>,
    /// The reason that was given, which opens the gate.
    pub why: Option<String>,
}

impl Losses {
    /// The losses as part of a sentence.
    pub fn in_words(&self) -> String {
        let names = text::some_of(
            self.tests.iter().map(|test| test.name.as_str()),
            TESTS_NAMED,
            self.count,
        );
        match self.count {
            0 if self.fewer == 1 => format!(
                "1 test fewer passes than before{}",
                text::in_brackets(&names)
            ),
            0 => format!(
                "{} tests fewer pass than before{}",
                self.fewer,
                text::in_brackets(&names)
            ),
            count if count == self.whole_checks => {
                format!("the old tests no longer pass ({names})")
            }
            1 => format!("1 old test no longer passes ({names})"),
            many => format!("{many} old tests no longer pass ({names})"),
        }
    }
}
