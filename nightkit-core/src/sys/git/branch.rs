//! Moving a branch that is checked out: back to a saved tree, or forward to a merge.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::command::status_paths;
use super::repo::Repo;
use crate::base::file_image::{self, FileKind};
use crate::model::ids::CommitId;
use crate::model::tree::{Change, ChangeKind, SavedTree};
use crate::{Context, Result};

/// What git leaves in its folder while it is in the middle of something, and its command for that.
const MARKS: [(&str, &str); 7] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
];

/// Permission bits, by path.
type Modes = BTreeMap<PathBuf, u32>;

/// What became of the branch on the way back to a saved tree.
#[derive(PartialEq)]
pub enum BranchRestored {
    /// It is where it was.
    Yes,
    /// Somebody else has this branch or has committed to it, so it was left alone, and `HEAD` is
    /// detached.
    LeftAlone(String),
}

impl Repo {
    /// Git's command for what it is in the middle of, if anything.
    pub fn unfinished(&self) -> Result<Option<&'static str>> {
        let folder = self.git_folder()?;
        // There, some of the marks are refs and no files.
        let has_reftable = folder.join("reftable").is_dir();
        for (mark, operation) in MARKS {
            let may_be_a_ref = has_reftable && mark.ends_with("_HEAD");
            if folder.join(mark).exists() || (may_be_a_ref && self.has_ref(mark)?) {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    fn has_ref(&self, name: &str) -> Result<bool> {
        let answer = self.git("rev-parse -q --verify").arg(name).answer()?;
        Ok(answer.is_some())
    }

    /// Has git forget an `operation`, and leaves the files as they are.
    pub fn forget(&self, operation: &str) -> Result<()> {
        self.git("--no-pager").arg(operation).arg("--quit").run()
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
        let modes = self.prepare_to_overwrite(head, changes)?;
        let merged = self.merge_or_undo(head, to, changes);
        self.restore_modes(&modes)?;
        merged
    }

    /// Copies the files that have more in them than git keeps, and gives the modes of all.
    fn prepare_to_overwrite(&self, head: &CommitId, changes: &[Change]) -> Result<Modes> {
        let mut modes = Modes::new();
        for change in changes {
            if let Some(FileKind::File(mode)) = FileKind::of(&self.top.join(&change.path)) {
                modes.insert(change.path.clone(), mode);
            }
        }
        let paths: Vec<PathBuf> = modes.keys().cloned().collect();
        for (path, committed) in self.checked_out(head, &paths)? {
            if let (Some(committed), Some(present)) = (committed, self.image_at(&path)?)
                && committed.bytes != present.bytes
            {
                self.keep_before_overwriting(&path)?;
            }
        }
        Ok(modes)
    }

    /// Git writes a file anew, and keeps of its mode only whether it may be run.
    fn restore_modes(&self, modes: &Modes) -> Result<()> {
        for (path, &old) in modes {
            let file = self.top.join(path);
            let Some(new @ FileKind::File(_)) = FileKind::of(&file) else {
                continue;
            };
            let mode = match (FileKind::File(old).is_executable(), new.is_executable()) {
                (false, true) => old | (old & 0o444) >> 2,
                (true, false) => old & !0o111,
                _ => old,
            };
            fs::set_permissions(&file, Permissions::from_mode(mode))
                .context("set the mode of", &file)?;
        }
        Ok(())
    }

    fn merge_or_undo(&self, head: &CommitId, to: &CommitId, changes: &[Change]) -> Result<()> {
        let merge = self.git(
            "-c maintenance.auto=false merge --quiet --ff-only --no-squash --no-autostash \
             --no-overwrite-ignore --no-verify-signatures",
        );
        let Err(error) = merge.slow().arg(to).run() else {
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

    /// Moves the index, the branch and `HEAD` back to `saved`, and touches no file. The caller has
    /// kept `HEAD`, so no commit that goes from the branch is lost.
    pub fn restore_branch(&self, saved: &SavedTree) -> Result<BranchRestored> {
        let Some(staged) = saved.index.as_deref().or(saved.head.as_deref()) else {
            return Ok(BranchRestored::Yes);
        };
        // The index goes first, since a lock on it is the likeliest thing to fail.
        self.git("read-tree --reset").arg(staged).run()?;
        // Only so that the next look is quick. It says 1 when files differ from the index.
        self.git("update-index -q --refresh").answer()?;
        let Some(branch) = &saved.branch else {
            self.detach_at(saved.head.as_ref())?;
            return Ok(BranchRestored::Yes);
        };
        if self.is_somebody_elses(branch, saved.head.as_ref())? {
            self.detach_at(saved.head.as_ref())?;
            let name = branch.trim_start_matches("refs/heads/");
            return Ok(BranchRestored::LeftAlone(name.into()));
        }
        match &saved.head {
            Some(head) => {
                let update = self.git("update-ref -m").arg("verify-gate: set work aside");
                update.arg(branch).arg(head).run()?;
            }
            None => self.git("update-ref -d").arg(branch).run()?,
        }
        self.git("symbolic-ref HEAD").arg(branch).run()?;
        Ok(BranchRestored::Yes)
    }

    fn detach_at(&self, commit: Option<&CommitId>) -> Result<()> {
        match commit {
            Some(commit) => self.git("update-ref --no-deref HEAD").arg(commit).run(),
            None => Ok(()),
        }
    }

    /// Whether another work tree has `branch` checked out, or it has commits since `was_at` that
    /// this one has not.
    fn is_somebody_elses(&self, branch: &str, was_at: Option<&CommitId>) -> Result<bool> {
        let is_here = self.git("symbolic-ref -q HEAD").answer()?.as_deref() == Some(branch);
        if self.count_checkouts(branch)? > usize::from(is_here) {
            return Ok(true);
        }
        let Some(tip) = self.commit(branch)? else {
            return Ok(false);
        };
        if Some(&tip) == was_at {
            return Ok(false);
        }
        match self.commit("HEAD")? {
            Some(head) => Ok(!self.contains(&head, &tip)?),
            None => Ok(true),
        }
    }
}
