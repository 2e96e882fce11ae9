//! The tests of one check, counted by name. Two tests may share a name, so a name has a count and
//! not a state.

use std::collections::{BTreeMap, BTreeSet};

use nightkit_core::base::{secrets, text};
use nightkit_core::model::run::{FailedTest, TestCounts};
use nightkit_core::sys::results::{TestReport, TestStatus};
use serde::{Deserialize, Serialize};

/// How many tests of each name there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Names(BTreeMap<String, u64>);

impl Names {
    pub fn count(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn set(&mut self, name: &str, count: u64) {
        if count == 0 {
            self.0.remove(name);
        } else {
            self.0.insert(name.into(), count);
        }
    }

    fn add(&mut self, name: &str, count: u64) {
        self.set(name, self.count(name) + count);
    }

    /// The names of which this has more than `other`.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.names()
            .filter(|name| self.count(name) > other.count(name))
    }
}

/// What one run of one check showed of its tests.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub passed: Names,
    /// With the files that could not be loaded.
    pub failed: Names,
    pub skipped: Names,
    /// Whether a file could not be loaded.
    pub has_unloaded_files: bool,
    /// Why tests may be missing from it, such as a crash.
    pub errors: Vec<String>,
    messages: BTreeMap<String, String>,
}

impl Tally {
    pub fn of(report: TestReport) -> Self {
        let mut tally = Self {
            errors: report.errors,
            ..Self::default()
        };
        for test in report.tests {
            match test.status {
                TestStatus::Passed => tally.passed.add(&test.name, 1),
                TestStatus::Skipped => tally.skipped.add(&test.name, 1),
                TestStatus::Failed | TestStatus::NotLoaded => {
                    tally.has_unloaded_files |= test.status == TestStatus::NotLoaded;
                    tally.failed.add(&test.name, 1);
                    tally.messages.entry(test.name).or_insert(test.message);
                }
            }
        }
        tally
    }

    pub fn counts(&self) -> TestCounts {
        TestCounts {
            passed: self.passed.total(),
            failed: self.failed.total(),
            skipped: self.skipped.total(),
        }
    }

    /// Whether it tells of every test, so that what it names as failing is all that fails.
    pub fn is_whole(&self) -> bool {
        self.errors.is_empty() && !(self.has_unloaded_files && self.passed.is_empty())
    }

    /// The failing test of this name, with its error, fit to be recorded.
    pub fn failure(&self, name: &str) -> FailedTest {
        failed_test(name, self.messages.get(name).map_or("", String::as_str))
    }

    /// Takes in an `earlier` run on the same tree, and gives the tests that failed in one and
    /// passed in the other. A test that has passed in either run has passed.
    pub fn join(&mut self, earlier: &Self) -> Vec<String> {
        let mut flaky = Vec::new();
        for name in earlier.failed.beyond(&self.failed) {
            if self.passed.count(name) > earlier.passed.count(name) {
                flaky.push(name.clone());
            }
        }
        let newly_failing: Vec<String> = self.failed.beyond(&earlier.failed).cloned().collect();
        for name in newly_failing {
            let passed_before = earlier
                .passed
                .count(&name)
                .saturating_sub(self.passed.count(&name));
            let mended = passed_before.min(self.failed.count(&name));
            if mended > 0 {
                self.passed.add(&name, mended);
                self.failed.set(&name, self.failed.count(&name) - mended);
                flaky.push(name);
            }
        }
        flaky
    }
}

/// A test's name and error, short and without secrets.
pub fn failed_test(name: &str, message: &str) -> FailedTest {
    FailedTest {
        name: text::clip(&secrets::mask(name), 300).into(),
        message: text::clip(&secrets::mask(message), 600).into(),
        excused: false,
    }
}

/// What a check's tests showed on a tree that was accepted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownTests {
    pub passed: Names,
    pub failed: Names,
    /// The tests that a review has let go.
    pub let_go: BTreeSet<String>,
}

impl KnownTests {
    pub fn of(tally: &Tally) -> Self {
        Self {
            passed: tally.passed.clone(),
            failed: tally.failed.clone(),
            let_go: BTreeSet::new(),
        }
    }
}

/// The same for every check that has `results`, by the check's key. The vault's store keeps these.
pub type KnownResults = BTreeMap<String, KnownTests>;

#[cfg(test)]
pub mod tests {
    use nightkit_core::sys::results::TestResult;

    use super::*;

    /// `+a` passed, `-a` failed, `~a` was skipped and `!a` did not load.
    pub fn tally(tests: &str) -> Tally {
        let test = |word: &str| {
            let status = match &word[..1] {
                "+" => TestStatus::Passed,
                "-" => TestStatus::Failed,
                "~" => TestStatus::Skipped,
                _ => TestStatus::NotLoaded,
            };
            TestResult {
                name: word[1..].into(),
                status,
                message: "oops".into(),
            }
        };
        Tally::of(TestReport {
            tests: tests.split_whitespace().map(test).collect(),
            errors: Vec::new(),
        })
    }

    #[test]
    fn a_test_that_passes_in_either_run_has_passed() {
        let mut second = tally("+a -b -c");
        assert_eq!(second.join(&tally("-a +b -c")), ["a", "b"]);
        assert_eq!(
            (second.passed, second.failed),
            (tally("+a +b").passed, tally("-c").failed)
        );
    }

    #[test]
    fn a_namesake_that_passes_does_not_mend_a_test() {
        let mut second = tally("+a -a");
        assert!(second.join(&tally("+a -a")).is_empty());
        assert_eq!(
            second.counts(),
            TestCounts {
                passed: 1,
                failed: 1,
                skipped: 0
            }
        );
    }

    #[test]
    fn a_run_in_which_nothing_loaded_is_not_whole() {
        assert!(
            !tally("!file").is_whole() && tally("!file +a").is_whole() && tally("-a").is_whole()
        );
    }
}
