//! What the record keeps of a gate: the evidence.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Losses, OldTests};
use crate::Exit;
use crate::base::text;
use crate::model::config::Authority;
use crate::model::tasks::ReviewCase;
use crate::sys::git::Point;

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
    /// How many of its tests passed, failed and were skipped, if it has `results`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<TestCounts>,
    /// The first of its tests that failed, the new failures before the excused ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailedTest>,
    /// Whether it failed only by tests that have failed since the baseline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
    /// Whether it is judged test by test, and so is never excused as a whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_results: bool,
    /// The first of the tests that both failed and passed on this tree. Without `results`, the check's own name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
}

/// The tests of one check, counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct TestCounts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

/// One test that did not pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedTest {
    /// Its name.
    pub name: String,
    /// Its error.
    pub message: String,
    /// Whether it has failed since the baseline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
}

impl FailedTest {
    /// One line for each test: its name, and then its error.
    pub fn lines(tests: &[Self]) -> String {
        let line = |test: &Self| {
            let since = if test.excused {
                " (failed before the night too)"
            } else {
                ""
            };
            let message = Vec::from_iter(test.message.split_whitespace()).join(" ");
            let colon = if message.is_empty() { "" } else { ": " };
            format!("{}{since}{colon}{message}", text::one_line(&test.name))
        };
        Vec::from_iter(tests.iter().map(line)).join("\n")
    }
}

impl CheckResult {
    /// All that the agent is told of a hidden check's name.
    pub(crate) const HIDDEN: &str = "a hidden check";

    /// Tells it from the other checks without giving a hidden name away.
    pub fn key(&self) -> String {
        text::digest(format!("{} {}", self.hidden, self.name))
    }

    /// Why it says nothing about the work, if that is so: it is unknown, or its runner is missing.
    pub fn obstacle(&self) -> Option<String> {
        // How launchers say that. They exit as they would for a failed test.
        const NO_RUNNER: &str = "(?m)^.*(: No module named pytest$|Missing script: |\
            No rule to make target .test'|could not find `Cargo.toml`|error: no such command: |\
            rustup could not choose|\\] Error 127$).*";
        let has_run_tests = self
            .counts
            .is_some_and(|counts| counts.passed + counts.failed > 0);
        if !has_run_tests && let Some(line) = text::pattern(NO_RUNNER).find(&self.output) {
            return Some(text::clip(line.as_str().trim(), 200).into());
        }
        (self.status == Verdict::Unknown).then(|| self.why.clone())
    }

    /// The result as the agent may see it.
    pub fn masked(&self) -> Self {
        if self.hidden {
            Self {
                name: Self::HIDDEN.into(),
                status: self.status,
                hidden: true,
                excused: self.excused,
                ..Self::default()
            }
        } else {
            self.clone()
        }
    }

    /// That it did not pass, as part of a sentence that the agent may see.
    pub fn failure_in_words(&self) -> String {
        if self.hidden {
            return "a hidden check did not pass".into();
        }
        let new_failures = Vec::from_iter(self.failures.iter().filter(|test| !test.excused));
        let cause = match new_failures.split_first() {
            Some((first, others)) => {
                let mut cause = text::one_line(&text::clip(&first.name, 200));
                if !first.message.is_empty() {
                    cause += &format!(": {}", text::one_line(&text::clip(&first.message, 200)));
                }
                if !others.is_empty() {
                    let names = others.iter().map(|test| test.name.as_str());
                    cause += &format!("; also {}", text::some_of(names, 4, others.len() as u64));
                }
                cause
            }
            None => self.why.clone(),
        };
        format!(
            "the check \"{}\" did not pass{}",
            text::clip(&self.name, 200),
            text::in_brackets(&cause)
        )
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
    /// Where the work stood when the checks had run, if there is no git to give a tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// Whether the iteration had changed nothing, the night's output and the checks' own files aside.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub idle: bool,
    /// At the baseline, the files that the checks wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_by_checks: Vec<PathBuf>,
    /// The store's list of the test files that it judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_files: Option<String>,
    /// What the work has lost of the old tests, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub losses: Option<Losses>,
    /// What later gates hold the work to, if this one changed that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_tests: Option<OldTests>,
    /// The tasks that it finished, and that only a person can accept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub in_review: Vec<(String, ReviewCase)>,
    /// The same, for work that belongs to no task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewCase>,
    /// Whether the new tests failed without the rest of the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub new_tests_prove: bool,
    /// The source files in which the finished work edited tests, which no gate can run as they were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edited_inline_tests: Vec<String>,
    /// Whether it was called with `--move-on`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moves_on: bool,
}

impl Gate {
    /// The losses among the old tests for which no reason was given, which close the gate.
    pub fn unexplained_losses(&self) -> Option<&Losses> {
        self.losses.as_ref().filter(|losses| losses.why.is_none())
    }

    /// Whether anything but its checks closes it.
    pub fn is_closed_by_a_rule(&self) -> bool {
        self.tampered || !self.breaches.is_empty() || self.unexplained_losses().is_some()
    }

    /// Whether the tree is accepted: nothing fails but excused tests.
    pub fn is_accepted(&self) -> bool {
        let all_pass = self
            .checks
            .iter()
            .all(|check| check.status == Verdict::Pass || check.excused);
        all_pass && !self.checks.is_empty() && !self.is_closed_by_a_rule()
    }

    /// The tasks that it verified or sent to review.
    pub fn finished(&self) -> impl Iterator<Item = &String> {
        self.verified
            .iter()
            .chain(self.in_review.iter().map(|(id, _)| id))
    }

    /// Whether there are any.
    pub fn finishes_a_task(&self) -> bool {
        self.finished().next().is_some()
    }
}

/// That the suite passed, and on what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// As [`Gate::suite`].
    pub suite: String,
    /// As [`Gate::trees`]. Without git there are none, and it holds until the next iteration begins.
    pub trees: Vec<String>,
}
