//! What the record keeps of a gate: the evidence.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::failed_test::FailedTest;
use super::old_tests::{Losses, OldTests};
use crate::Exit;
use crate::base::text;
use crate::model::config::Authority;
use crate::model::ids::{CheckKey, Digest, TaskId, TreeId, WorkId};
use crate::model::metric::{Demand, Measurement};
use crate::model::tasks::ReviewCase;
use crate::model::tree::SavedTree;

/// What a check, or a whole gate, showed. The order is that of who wins.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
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
        match verdict {
            Verdict::Pass => Self::Yes,
            Verdict::Fail => Self::No,
            Verdict::Unknown => Self::Unknown,
        }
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
    /// The first of the tests that both failed and passed on this tree. Without `results`, the
    /// check's own name.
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

impl CheckResult {
    /// All that the agent is told of a hidden check's name.
    pub(crate) const HIDDEN: &str = "a hidden check";

    /// Tells it from the other checks without giving a hidden name away.
    pub fn key(&self) -> CheckKey {
        text::digest(format!("{} {}", self.hidden, self.name)).into()
    }

    /// Whether it passed, or failed only by tests that have failed since the baseline.
    pub fn is_accepted(&self) -> bool {
        self.status == Verdict::Pass || self.excused
    }

    /// The result of a check that did not hold the work up: `12 tests passed`.
    pub fn accepted_in_words(&self) -> String {
        match (self.counts, self.status) {
            (Some(counts), Verdict::Pass) => {
                format!("{} passed", text::count(counts.passed, "test"))
            }
            (Some(counts), _) => format!(
                "{} passed, and {} failed as before",
                text::count(counts.passed, "test"),
                counts.failed
            ),
            (None, Verdict::Pass) => "passed".into(),
            (None, _) => "fails, as it did before".into(),
        }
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
        let new_failures: Vec<&FailedTest> =
            self.failures.iter().filter(|test| !test.excused).collect();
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
    /// The digest of the config's checks, if it ran those or there are none: only such a gate
    /// speaks for tasks.
    pub suite: Option<Digest>,
    /// Whether its checks came from the config.
    pub configured: bool,
    /// The tree that the checks began on, and the one that they left if they only added files.
    pub trees: Vec<TreeId>,
    /// The tree that the checks left, whatever they did to it.
    pub left: Option<TreeId>,
    /// Whether the seal was broken or the task list rewritten.
    pub tampered: bool,
    /// The tier of the charter that bound it.
    pub tier: Option<Authority>,
    /// How the charter was breached.
    pub breaches: Vec<String>,
    /// How `setup` failed on this tree, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup_failure: Option<String>,
    /// On a branch, the files that still hold the markers of a conflict with other work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with_markers: Vec<PathBuf>,
    /// The tasks that it verified.
    pub verified: Vec<TaskId>,
    /// The tasks whose own check failed. Each is named by its id.
    pub refuted: Vec<CheckResult>,
    /// The tasks with no check of their own that are claimed on a tree with no work in it.
    #[serde(rename = "baseless")]
    pub without_work: Vec<TaskId>,
    /// Where the work stood, if this is a good tree.
    pub good: Option<SavedTree>,
    /// Where the work stood when the checks had run, if there is no git to give a tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_without_git: Option<WorkId>,
    /// Whether the iteration had changed nothing, the night's output and the checks' own files
    /// aside.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub idle: bool,
    /// At the baseline, the files that the checks wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_by_checks: Vec<PathBuf>,
    /// On a branch, the files of the tree that are the checks' own, and that no commit is to have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub litter: Vec<PathBuf>,
    /// The store's list of the test files that it judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_files: Option<Digest>,
    /// What the work has lost of the old tests, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub losses: Option<Losses>,
    /// What later gates hold the work to, if this one changed that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_tests: Option<OldTests>,
    /// The tasks that it finished, and that only a person can accept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub in_review: Vec<TaskInReview>,
    /// The same, for work that belongs to no task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewCase>,
    /// Whether the new tests failed without the rest of the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub new_tests_prove: bool,
    /// The source files in which the finished work edited tests, which no gate can run as they
    /// were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edited_inline_tests: Vec<String>,
    /// What the metric said of the work, if it had a say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measurement: Option<Measurement>,
    /// Whether it was called with `--move-on`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moves_on: bool,
}

impl Gate {
    /// The losses among the old tests for which no reason was given, which close the gate.
    pub fn unexplained_losses(&self) -> Option<&Losses> {
        self.losses.as_ref().filter(|losses| losses.why.is_none())
    }

    /// Which files still hold conflict markers, as part of a sentence, if any do.
    pub fn markers_in_words(&self) -> Option<String> {
        if self.with_markers.is_empty() {
            return None;
        }
        let files = text::some_paths(&self.with_markers);
        Some(format!("conflict markers are still in {files}"))
    }

    /// Whether anything but its checks closes it.
    pub fn is_closed_by_a_rule(&self) -> bool {
        self.tampered
            || self.setup_failure.is_some()
            || !self.breaches.is_empty()
            || !self.with_markers.is_empty()
            || self.unexplained_losses().is_some()
            || self.failed_measurement().is_some()
    }

    /// The measurement, if that closes it.
    pub fn failed_measurement(&self) -> Option<&Measurement> {
        self.measurement.as_ref().filter(|it| it.is_a_failure())
    }

    /// Whether the work had no purpose but a better figure, and has none to show.
    pub fn lacks_its_gain(&self) -> bool {
        let measurement = self.measurement.as_ref();
        measurement.is_some_and(|it| it.demand == Demand::Gain && it.falls_short())
    }

    /// What closes it beside the metric, as part of a sentence that the agent may see.
    pub(super) fn objection_in_words(&self) -> Option<String> {
        if self.tampered {
            return Some("it changed a protected file".into());
        }
        if let Some(breach) = self.breaches.first().or(self.setup_failure.as_ref()) {
            return Some(breach.clone());
        }
        if let Some(check) = self.checks.iter().find(|check| !check.is_accepted()) {
            return Some(check.failure_in_words());
        }
        let losses = self.unexplained_losses().map(Losses::in_words);
        self.markers_in_words().or(losses)
    }

    /// `passed`, or else what stood in the way, as the agent may see it.
    pub fn in_words(&self) -> String {
        match self.objection_in_words() {
            Some(objection) => objection,
            None if !self.is_accepted() => "failed".into(),
            None if !self.refuted.is_empty() => "the task's `verify:` did not pass".into(),
            None if !self.without_work.is_empty() => {
                "the checks passed, but no work was done".into()
            }
            None => "passed".into(),
        }
    }

    /// Whether the tree is accepted: nothing fails but excused tests.
    pub fn is_accepted(&self) -> bool {
        !self.checks.is_empty()
            && self.checks.iter().all(CheckResult::is_accepted)
            && !self.is_closed_by_a_rule()
    }

    /// The tasks that it verified or sent to review.
    pub fn finished(&self) -> impl Iterator<Item = &TaskId> {
        let in_review = self.in_review.iter().map(|review| &review.task);
        self.verified.iter().chain(in_review)
    }

    /// The tasks whose claim it turned down.
    pub fn rejected(&self) -> Vec<TaskId> {
        let refuted = self.refuted.iter().map(|check| check.name.as_str().into());
        refuted.chain(self.without_work.iter().cloned()).collect()
    }

    /// Where the work stood when the checks had run.
    pub fn work_left(&self) -> Option<WorkId> {
        match self.left.as_ref().or(self.trees.first()) {
            Some(tree) => Some(WorkId::Tree(tree.clone())),
            None => self.work_without_git.clone(),
        }
    }
}

/// A task that a gate finished, and that only a person can accept.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct TaskInReview {
    pub task: TaskId,
    pub case: ReviewCase,
}

/// That the suite passed, and on what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuitePass {
    /// As [`Gate::suite`].
    pub suite: Digest,
    /// As [`Gate::trees`]. Without git there are none, and it holds until the next iteration
    /// begins.
    pub trees: Vec<TreeId>,
}

/// What a pass says of the project as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It is of these checks on this tree.
    Current,
    /// The checks are others now.
    ChecksChanged,
    /// It is of another tree.
    TreeChanged,
    /// It is of these checks, and there is no tree to tie it to.
    Untied,
}

impl SuitePass {
    /// Compares it with the present `suite` and `tree`, as far as those are known.
    pub fn freshness(&self, suite: Option<&Digest>, tree: Option<&TreeId>) -> Freshness {
        if suite.is_some_and(|suite| *suite != self.suite) {
            return Freshness::ChecksChanged;
        }
        match tree {
            Some(tree) if self.trees.contains(tree) => Freshness::Current,
            Some(_) => Freshness::TreeChanged,
            None => Freshness::Untied,
        }
    }
}
