//! What the model knows of git: a tree that was saved, and what differs between two trees.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, TreeId};
use crate::base::text;

/// All that it takes to come back to a moment of the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedTree {
    /// The project's tree.
    pub tree: TreeId,
    /// The kept commit that holds it.
    pub commit: CommitId,
    /// The commit that was checked out, unless there was none yet.
    pub head: Option<CommitId>,
    /// The full name of the branch, unless `HEAD` was detached.
    pub branch: Option<String>,
    /// What was staged, unless the index held conflicts.
    pub index: Option<TreeId>,
    /// Git's command for the merge, rebase or the like that it was in the middle of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

impl SavedTree {
    /// What git was in the middle of, if anything. No tool can bring that back once it is over.
    pub fn midway_through(&self) -> Option<&str> {
        let had_conflicts = self.index.is_none();
        self.unfinished
            .as_deref()
            .or(had_conflicts.then_some("merge"))
    }
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

impl ChangeKind {
    /// The word for it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Removed => "removed",
        }
    }
}

/// One file that differs. A renamed file is one removed and one added.
#[derive(Clone, Debug)]
pub struct Change {
    /// From the top of the trees.
    pub path: PathBuf,
    /// What happened to it.
    pub kind: ChangeKind,
    /// The lines added. A binary file has none.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
}

/// The command that puts the work that is set aside under the ref `name` into the files again.
pub fn bring_back_command(name: &str) -> String {
    format!("verify-gate --bring-back {}", text::shell_word(name))
}
