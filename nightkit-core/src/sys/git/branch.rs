//! Moving a branch that is checked out: back to a saved tree, or forward to a merge.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::command::status_paths;
use super::repo::Repo;
use crate::Result;
use crate::base::file_image;
use crate::model::ids::CommitId;
use crate::model::tree::{Change, ChangeKind, SavedTree};

/// A merge, rebase, cherry-pick or revert that has been begun and not finished.
pub struct Unfinished {
    /// Git's command for it.
    pub operation: &'static str,
    /// When it was begun.
    pub since: SystemTime,
}

impl Repo {
    /// What git is in the middle of, if anything.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        const MARKS: [(&str, &str); 5] = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        for (mark, operation) in MARKS {
            if let Ok(since) = self
                .git_path(mark)?
                .metadata()
                .and_then(|mark| mark.modified())
            {
                return Ok(Some(Unfinished { operation, since }));
            }
        }
        Ok(None)
    }

    /// Has git forget an operation, and leaves the files as they are.
    pub fn forget(&self, unfinished: &Unfinished) -> Result<()> {
        self.git("--no-pager")
            .arg(unfinished.operation)
            .arg("--quit")
            .run()
    }

    /// A file with uncommitted work that `changes` would overwrite, if there is one.
    pub fn uncommitted_in_the_way(&self, changes: &[Change]) -> Result<Option<PathBuf>> {
        let listed = self
            .git("status --porcelain -z --no-renames --untracked-files=no")
            .bytes()?;
        let edited: HashSet<&Path> = status_paths(&listed).collect();
        for Change { path, kind, .. } in changes {
            let is_taken = *kind == ChangeKind::Added
                && self
                    .top
                    .join(path)
                    .symlink_metadata()
                    .is_ok_and(|entry| !entry.is_dir());
            if is_taken || edited.contains(path.as_path()) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// Moves the checked-out branch, its index and its files from `head` on to `to`, or leaves them
    /// as they were. `changes` lie between the two, and no uncommitted work is in their way.
    pub fn fast_forward(&self, head: &CommitId, to: &CommitId, changes: &[Change]) -> Result<()> {
        let merge = self.git(
            "-c maintenance.auto=false merge --quiet --ff-only --no-squash --no-autostash \
             --no-overwrite-ignore --no-verify-signatures",
        );
        let Err(error) = merge.arg(to).run() else {
            return Ok(());
        };
        if self.commit("HEAD")?.as_ref() == Some(to) {
            return Ok(());
        }
        // A full disk stops git half way through the files. If this fails too, the first error says
        // more.
        let _ = self.undo_changes(head, changes);
        Err(error)
    }

    fn undo_changes(&self, head: &CommitId, changes: &[Change]) -> Result<()> {
        let mut added = Vec::new();
        let mut others = Vec::new();
        for change in changes {
            if change.kind == ChangeKind::Added {
                file_image::remove(&self.top, &change.path)?;
                added.push(&change.path);
            } else {
                others.push(&change.path);
            }
        }
        self.git("update-index --force-remove -z --stdin")
            .paths(&added)?
            .run()?;
        if others.is_empty() {
            return Ok(());
        }
        let restore = self.git(
            "--literal-pathspecs restore --staged --worktree --pathspec-from-file=- \
             --pathspec-file-nul --source",
        );
        restore.arg(head).paths(&others)?.run()
    }

    /// Moves the index, the branch and `HEAD` back to `saved`, and touches no file. Commits that
    /// would be left on no branch and that `HEAD` does not have are kept beside the ref `kept`.
    pub fn restore_branch(&self, saved: &SavedTree, kept: &str) -> Result<()> {
        let Some(staged) = saved.index.as_deref().or(saved.head.as_deref()) else {
            return Ok(());
        };
        // The index goes first, since a lock on it is the likeliest thing to fail.
        self.git("read-tree --reset").arg(staged).bytes()?;
        let Some(branch) = &saved.branch else {
            if let Some(head) = &saved.head {
                self.git("update-ref --no-deref HEAD").arg(head).bytes()?;
            }
            return Ok(());
        };
        // The agent may have committed here and then left for another branch.
        let tip = self.commit(branch)?;
        if tip != saved.head
            && tip != self.commit("HEAD")?
            && let Some(tip) = tip
        {
            self.keep_commit(&format!("{kept}-branch"), &tip)?;
        }
        match &saved.head {
            Some(head) => self
                .git("update-ref -m")
                .arg("verify-gate: set work aside")
                .arg(branch)
                .arg(head)
                .bytes()?,
            None => self.git("update-ref -d").arg(branch).bytes()?,
        };
        self.git("symbolic-ref HEAD").arg(branch).run()
    }
}
