//! What the gates have shown in one work tree.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::gate::{CheckResult, Gate, SuitePass, Verdict};
use super::old_tests::OldTests;
use crate::model::ids::{CheckKey, Digest, TaskId, TreeId, WorkId};
use crate::model::metric::Best;
use crate::model::tasks::TaskState;
use crate::model::tree::SavedTree;

/// One worker's evidence.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The last gate, with its hidden checks masked.
    pub last_gate: Option<Gate>,
    /// What the suite last passed on, unless it has failed since.
    pub suite_pass: Option<SuitePass>,
    /// The checks without `results` that failed at the baseline, and have not passed since.
    pub baseline_failures: BTreeSet<CheckKey>,
    /// The last tree on which nothing else failed.
    pub good: Option<SavedTree>,
    /// The tasks that were open on the good tree.
    pub open_when_good: Vec<TaskId>,
    /// How things stood when a task was last finished.
    pub last_finished: LastFinished,
    /// What the next gate holds the work to.
    pub old_tests: OldTests,
    /// The metric's best figure for finished work.
    pub best: Option<Best>,
}

/// What the gates have shown of a branch's tip. Each new task's evidence begins from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TipEvidence {
    /// The digest of the checks, if they were accepted.
    pub suite: Option<Digest>,
    /// As [`Evidence::baseline_failures`].
    pub baseline_failures: BTreeSet<CheckKey>,
    /// What the next task is held to.
    pub old_tests: OldTests,
    /// As [`Evidence::best`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Best>,
}

impl TipEvidence {
    /// What `evidence` has of the tree on which a task was last finished.
    pub(super) fn of(evidence: &Evidence) -> Self {
        let last = &evidence.last_finished;
        Self {
            suite: last.suite_pass.as_ref().map(|pass| pass.suite.clone()),
            best: evidence.best.clone(),
            baseline_failures: last.baseline_failures.clone(),
            old_tests: OldTests {
                good_results: evidence.old_tests.last_finished.results.clone(),
                ..evidence.old_tests.clone()
            },
        }
    }
}

/// How things stood when a task was last finished, or else when the run began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastFinished {
    /// Where the work stood.
    pub work: WorkId,
    suite_pass: Option<SuitePass>,
    /// As [`Evidence::baseline_failures`] were then.
    pub baseline_failures: BTreeSet<CheckKey>,
    /// The finished tasks that the work since then has broken.
    pub(super) broken: Vec<BrokenTask>,
}

/// A finished task that later work has broken.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct BrokenTask {
    pub id: TaskId,
    pub state_before: TaskState,
}

impl LastFinished {
    /// Whether the work since has broken this finished task.
    pub fn has_broken(&self, id: &TaskId) -> bool {
        self.state_before_breaking(id).is_some()
    }

    pub(super) fn state_before_breaking(&self, id: &TaskId) -> Option<TaskState> {
        let broken = self.broken.iter().find(|task| task.id == *id)?;
        Some(broken.state_before)
    }
}

impl Evidence {
    /// Whether a check passed, or failed only as it has since the baseline.
    pub fn is_no_worse_than_baseline(&self, check: &CheckResult) -> bool {
        check.is_accepted() || self.baseline_failures.contains(&check.key())
    }

    /// Notes which checks of the baseline `gate` fail as a whole.
    pub(super) fn note_baseline(&mut self, gate: &Gate) {
        for check in &gate.checks {
            if check.status != Verdict::Pass && !check.has_results && !gate.tampered {
                self.baseline_failures.insert(check.key());
            }
        }
    }

    pub(super) fn note_gate(&mut self, gate: &Gate) {
        for check in gate
            .checks
            .iter()
            .filter(|check| check.status == Verdict::Pass)
        {
            self.baseline_failures.remove(&check.key());
        }
        if let Some(old_tests) = &gate.old_tests {
            self.old_tests.clone_from(old_tests);
        }
        if let Some(suite) = &gate.suite {
            self.suite_pass = gate.is_accepted().then(|| SuitePass {
                suite: suite.clone(),
                trees: gate.trees.clone(),
            });
        }
        let checks = gate.checks.iter().map(|check| self.masked(check)).collect();
        self.last_gate = Some(Gate {
            checks,
            ..gate.clone()
        });
    }

    /// A masked result loses the name by which it is known to have failed since the baseline.
    fn masked(&self, check: &CheckResult) -> CheckResult {
        let mut masked = check.masked();
        if check.hidden && self.baseline_failures.contains(&check.key()) {
            masked.excused = true;
        }
        masked
    }

    /// Makes the tree that `gate` judged the one from which the next task's work is measured.
    pub(super) fn finish_work(&mut self, gate: &Gate) {
        self.last_finished = LastFinished {
            work: gate.work_left().unwrap_or(self.last_finished.work.clone()),
            suite_pass: self.suite_pass.clone(),
            baseline_failures: self.baseline_failures.clone(),
            broken: Vec::new(),
        };
    }

    /// Takes over what is known of the tip, whose files are `tree` here.
    pub(super) fn begin_from(&mut self, tip: &TipEvidence, tree: TreeId) {
        self.suite_pass = tip.suite.clone().map(|suite| SuitePass {
            suite,
            trees: vec![tree.clone()],
        });
        self.baseline_failures.clone_from(&tip.baseline_failures);
        self.old_tests.clone_from(&tip.old_tests);
        self.best.clone_from(&tip.best);
        self.last_finished = LastFinished {
            work: WorkId::Tree(tree),
            suite_pass: self.suite_pass.clone(),
            baseline_failures: self.baseline_failures.clone(),
            broken: Vec::new(),
        };
    }

    /// The work since a task was last finished is gone, so what was known then holds again.
    pub(super) fn return_to_last_finished(&mut self) {
        self.suite_pass.clone_from(&self.last_finished.suite_pass);
        self.baseline_failures
            .clone_from(&self.last_finished.baseline_failures);
        self.old_tests
            .good_results
            .clone_from(&self.old_tests.last_finished.results);
    }

    /// Without git nothing ties a pass to the files, so it ends when they may change.
    pub(super) fn forget_untied_pass(&mut self) {
        self.suite_pass.take_if(|pass| pass.trees.is_empty());
    }
}
