//! The night's branch, and finished work on its way there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::assignment::Assignment;
use super::evidence::{BrokenTask, TipEvidence};
use super::gate::{CheckResult, Gate};
use crate::base::text;
use crate::model::ids::{CommitId, TaskId, TreeId};
use crate::model::metric::Measurement;
use crate::model::tasks::ReviewCase;

/// A night's branch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branch {
    /// Such as `night/2026-12-25`.
    pub name: String,
    /// The person's commit on which it began.
    pub base: CommitId,
    /// Its newest commit, wherever somebody may have moved its name.
    pub tip: CommitId,
    /// The files and folders that were put into the work tree, and that no commit may have.
    pub supplied: Vec<PathBuf>,
    /// The commits of the branch before that could not be carried over.
    pub stranded: Vec<StrandedCommit>,
    /// Whether it is an earlier run's, which this run has not carried over.
    pub is_inherited: bool,
    /// The tasks that are ticked in the person's own file. A tick in the work tree ends with the
    /// run.
    pub(super) ticked_at_home: BTreeSet<TaskId>,
}

/// Work that no longer applies, and stays on its old branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct StrandedCommit {
    pub branch: String,
    pub commit: CommitId,
    pub subject: String,
}

/// Work that a gate has finished, and that is not yet a commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unlanded {
    /// The tree that the gate accepted.
    pub tree: TreeId,
    /// The files in it that are the checks' own.
    pub litter: Vec<PathBuf>,
    /// The kept commit that holds whatever the agent committed or staged.
    pub agents_history: Option<CommitId>,
    /// The tasks that it finishes, if there are tasks.
    pub tasks: Vec<TaskId>,
    /// The finished tasks that it breaks. For the other workers they hold until it has landed.
    pub breaks: Vec<BrokenTask>,
    /// Why a person has to review it, if so.
    pub review: Option<ReviewCase>,
    /// The agent's last words on it.
    pub said: Option<String>,
    /// The results of the visible checks.
    pub checks: Vec<CheckResult>,
    /// What the metric said of it.
    pub measurement: Option<Measurement>,
    /// The task as the worker held it, for the case that the work is sent back.
    pub assignment: Option<Assignment>,
    /// The commit on top of which `tree` has passed.
    pub passed_on: Option<CommitId>,
    /// The work as a commit on its worker's base, once it has joined the queue. From then on the
    /// files may be those of a merge.
    pub own_commit: Option<CommitId>,
    /// What the gate made of that merge.
    pub merged: Option<MergeVerdict>,
}

/// The commit of the branch that a worker's files began from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    /// Its id.
    pub commit: CommitId,
    /// How many tasks had landed by then.
    pub(super) landed: usize,
}

/// What the gate made of finished work, merged onto the tip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeVerdict {
    /// The checks, and the tree that they ran on.
    pub gate: Gate,
    /// Why it may not land, as part of a sentence, if it may not.
    pub objection: Option<String>,
    /// What will be known of the tip once it has landed.
    pub evidence: TipEvidence,
}

/// Why finished work did not land.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SentBack {
    /// It conflicts with the tip in these files.
    Conflict(Vec<PathBuf>),
    /// The gate is closed on the two together.
    Red {
        /// Why, as part of a sentence.
        objection: String,
        /// The visible checks that did not pass.
        failed: Vec<CheckResult>,
    },
}

impl SentBack {
    /// The reason, as part of a sentence.
    pub fn in_words(&self) -> String {
        match self {
            Self::Conflict(paths) => format!(
                "it conflicts with work that landed meanwhile, in {}",
                text::some_paths(paths)
            ),
            Self::Red { objection, .. } => {
                format!("together with work that landed meanwhile, {objection}")
            }
        }
    }
}

impl Unlanded {
    /// Takes what the commit needs from the `gate` that passed its tree.
    pub(super) fn take_results_of(&mut self, gate: &Gate) {
        self.litter.clone_from(&gate.litter);
        if gate.measurement.is_some() {
            self.measurement.clone_from(&gate.measurement);
        }
        let visible = gate.checks.iter().filter(|check| !check.hidden);
        self.checks = visible.cloned().collect();
    }
}

impl Branch {
    /// A branch that begins on `base` and has come as far as `tip`.
    pub fn new(name: String, base: CommitId, tip: CommitId) -> Self {
        Self {
            name,
            base,
            tip,
            ..Self::default()
        }
    }
}
