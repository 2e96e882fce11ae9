//! The names of branches. One that is checked out is never moved or deleted.

use super::repo::Repo;
use crate::model::ids::CommitId;
use crate::model::run::Branch;
use crate::{Error, Result};

const PREFIX: &str = "refs/heads/";

impl Repo {
    /// The commit of the branch `name`, if there is such a branch.
    pub fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        self.commit(&format!("{PREFIX}{name}"))
    }

    /// The branch that this work tree has checked out, unless `HEAD` is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let full_name = self.head()?.branch;
        Ok(full_name.map(|name| name.trim_start_matches(PREFIX).to_owned()))
    }

    /// Whether this work tree has the night's own branch checked out.
    pub fn is_on(&self, branch: &Branch) -> Result<bool> {
        Ok(self.current_branch()?.as_ref() == Some(&branch.name))
    }

    /// Whether any work tree has the branch `name` checked out.
    pub fn is_checked_out(&self, name: &str) -> Result<bool> {
        Ok(self.count_checkouts(&format!("{PREFIX}{name}"))? > 0)
    }

    /// How many work trees have the branch with this full name checked out.
    pub(super) fn count_checkouts(&self, full_name: &str) -> Result<usize> {
        let listed = self.git("worktree list --porcelain").text()?;
        let wanted = format!("branch {full_name}");
        Ok(listed.lines().filter(|line| *line == wanted).count())
    }

    /// `stem`, or else the first of `stem-2`, `stem-3` and so on that no branch has.
    pub fn free_branch_name(&self, stem: &str) -> Result<String> {
        if let Some((folder, _)) = stem.split_once('/')
            && self.branch_tip(folder)?.is_some()
        {
            return Err(Error::refused(format!(
                "git can have no branch {stem} beside your branch {folder}; rename that with \
                 `git branch -m {folder} NAME`"
            )));
        }
        let list = self.git("for-each-ref --format=%(refname:strip=2)");
        let taken = list.arg(format!("{PREFIX}{stem}*")).text()?;
        let mut name = stem.to_owned();
        let mut number = 1;
        while taken.lines().any(|line| line == name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        Ok(name)
    }

    /// Points the branch `name` at `to`, if it still stands at `from`, or with none does not exist.
    pub fn move_branch(&self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let update = self
            .git("update-ref -m nightkit")
            .arg(format!("{PREFIX}{name}"));
        update.arg(to).arg(from.map_or("", |from| from)).run()
    }

    /// Deletes the branch `name`, if it still stands at `tip`.
    pub fn delete_branch(&self, name: &str, tip: &CommitId) -> Result<()> {
        self.git("update-ref -d")
            .arg(format!("{PREFIX}{name}"))
            .arg(tip)
            .run()
    }

    /// Whether `later` is `earlier`, or comes after it.
    pub fn contains(&self, later: &CommitId, earlier: &CommitId) -> Result<bool> {
        let question = self.git("merge-base --is-ancestor").arg(earlier).arg(later);
        Ok(question.answer()?.is_some())
    }
}
