//! The night's branch, and finished work on its way there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::gate::CheckResult;
use crate::model::ids::{CommitId, TaskId, TreeId};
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
    /// How many checkpoints the log had when work last landed.
    pub(super) checkpoints_landed: u64,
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
    /// Why a person has to review it, if so.
    pub review: Option<ReviewCase>,
    /// The agent's last words on it.
    pub said: Option<String>,
    /// The results of the visible checks.
    pub checks: Vec<CheckResult>,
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
