//! What changed in the files between the run's beginning and its end.

use std::cmp::Reverse;

use nightkit_core::model::ids::{self, TreeId};
use nightkit_core::model::run::Run;
use nightkit_core::store::renames::{self, FileChange};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

pub struct Diff {
    /// The largest first. `None` if git no longer has the trees.
    pub changes: Option<Vec<FileChange>>,
    /// The command that shows them.
    pub command: String,
}

impl Diff {
    /// A run that has not stopped is compared with `current_tree`. `None` if either tree is
    /// unknown.
    pub fn read(project: &Project, run: &Run, current_tree: Option<&TreeId>) -> Option<Self> {
        let from = &run.life.first_tree()?.tree;
        let to = run.life.last_tree().or(current_tree)?;
        Some(Self {
            changes: changes_by_size(project, from, to),
            command: format!("git diff {} {}", ids::short(from), ids::short(to)),
        })
    }
}

fn changes_by_size(project: &Project, from: &TreeId, to: &TreeId) -> Option<Vec<FileChange>> {
    let Ok(Some(repo)) = Repo::of(project) else {
        return None;
    };
    let mut changes = renames::changes(&repo, from, to).ok()?;
    changes.sort_by_key(|file| Reverse(file.change.added + file.change.removed));
    Some(changes)
}
