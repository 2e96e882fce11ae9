//! What changed in the files between the run's beginning and its end.

use std::cmp::Reverse;

use nightkit_core::model::run::Run;
use nightkit_core::sys::git::{self, Change, Repo};
use nightkit_core::sys::project::Project;

pub struct Diff {
    /// The largest first. `None` if git no longer has the trees.
    pub changes: Option<Vec<Change>>,
    /// The command that shows them.
    pub command: String,
}

impl Diff {
    /// A run that has not stopped is compared with `current_tree`. `None` if either tree is unknown.
    pub fn read(project: &Project, run: &Run, current_tree: Option<&str>) -> Option<Self> {
        let from = &run.begun.as_ref()?.point.as_ref()?.tree;
        let stopped_on = run.stop.as_ref().and_then(|(_, stop)| stop.tree.as_deref());
        let to = stopped_on.or(current_tree)?;
        Some(Self {
            changes: changes_by_size(project, from, to),
            command: format!("git diff {} {}", git::short(from), git::short(to)),
        })
    }
}

fn changes_by_size(project: &Project, from: &str, to: &str) -> Option<Vec<Change>> {
    let Ok(Some(repo)) = Repo::of(project) else {
        return None;
    };
    let mut changes = repo.changes(from, to).ok()?;
    changes.sort_by_key(|change| Reverse(change.added + change.removed));
    Some(changes)
}
