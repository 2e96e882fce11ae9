//! Moving a worker's files from one tree to another, as other workers' commits land.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::command::{as_path, fields};
use super::index::Index;
use super::merge::MarkedTree;
use super::repo::Repo;
use crate::Result;
use crate::base::file_image;
use crate::model::ids::{CommitId, TreeId};

/// The first and the last marker of a conflict, as [`Repo::merge_onto`] leaves them. No project has
/// such lines of its own.
const MARKER: &str = "^(<{7,}|>{7,}) [0-9a-f]{40}";

impl Repo {
    /// Makes the change of `commit` on top of the tree `onto`.
    pub fn merge_onto(&self, commit: &CommitId, onto: &TreeId) -> Result<MarkedTree> {
        // A stand-in with the same parent makes that the base of the merge.
        let stand_in = self.commit_tree(onto, &[self.parent_of(commit)?], "Stand-in")?;
        self.merge_with_markers(&stand_in, commit)
    }

    /// The files that have gained the markers of a conflict between two trees.
    pub fn files_with_markers(&self, from: &TreeId, to: &TreeId) -> Result<Vec<PathBuf>> {
        if from == to {
            return Ok(Vec::new());
        }
        let diff = self.git("diff-tree -r -z --no-renames --name-only --diff-filter=AM -G");
        let listed = diff.arg(MARKER).arg(from).arg(to).bytes()?;
        // The record is JSON, which holds only names that are text.
        let names = fields(&listed).map(|name| as_path(name).to_string_lossy());
        Ok(names.map(|name| PathBuf::from(&*name)).collect())
    }

    /// Makes the files those of `tree`, and touches only those that differ. The kit's own files,
    /// those of `left_out` and what git ignores stay. After a kill it can be done again.
    pub fn move_files_to(&self, tree: &TreeId, left_out: &[PathBuf]) -> Result<()> {
        let mut present = self.tree(left_out)?.whole;
        if self.is_nested() {
            let index = Index::of_tree(self, &present)?;
            self.add_what_lies_beside_the_project(&index)?;
            present = index.write()?.whole;
        }
        let diff = self.git("diff-tree -r -z --no-renames --name-status");
        let listed = diff.arg(&present).arg(tree).bytes()?;
        let listed: Vec<&[u8]> = fields(&listed).collect();
        let mut to_remove = Vec::new();
        let mut to_write = Vec::new();
        for &[status, path] in listed.as_chunks().0 {
            let path = as_path(path);
            match status {
                _ if self.is_own(path, left_out) => {}
                b"D" => to_remove.push(path),
                _ => to_write.push(path),
            }
        }

        if to_write
            .iter()
            .any(|path| is_of_this_second(&self.top.join(path)))
        {
            file_image::wait_for_the_next_second();
        }
        for path in to_remove {
            file_image::remove(&self.top, path)?;
        }
        if to_write.is_empty() {
            return Ok(());
        }
        let index = Index::of_tree(self, tree)?;
        let write = index.git("checkout-index --force -z --stdin");
        write.slow().paths(&to_write)?.run()
    }

    /// Keeps the change of `commit` under `name`, as work that is set aside.
    pub fn set_commit_aside(&self, name: &str, commit: &CommitId) -> Result<()> {
        let parent = self.parent_of(commit)?;
        self.set_aside(name, &parent, &self.changed_paths(&parent, commit)?, commit)
    }
}

fn is_of_this_second(file: &Path) -> bool {
    let second = |time: SystemTime| {
        let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
        since_1970.unwrap_or(Duration::ZERO).as_secs()
    };
    let written = file.symlink_metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| second(written) == second(SystemTime::now()))
}
