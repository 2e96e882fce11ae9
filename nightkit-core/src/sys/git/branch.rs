//! Putting the branch and the index back as they were at a kept saved.

use std::time::SystemTime;

use super::repo::Repo;
use crate::Result;
use crate::model::tree::SavedTree;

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
            self.git("update-ref")
                .arg(format!("{kept}-branch"))
                .arg(tip)
                .bytes()?;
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
