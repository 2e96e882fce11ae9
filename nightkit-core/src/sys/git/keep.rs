//! Kept work: commits under `refs/nightshift/`, which belong to no branch and which `git gc` leaves alone.

use serde::{Deserialize, Serialize};

use super::{Index, Repo, Tree};
use crate::Result;
use crate::base::clock::Time;

/// Kept work is pruned once it is this old, unless it is among the newest [`ALWAYS_KEPT`].
const KEPT_DAYS: i64 = 30;
const ALWAYS_KEPT: usize = 100;

/// All that it takes to come back to a moment of the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The project's tree.
    pub tree: String,
    /// The kept commit that holds it.
    pub commit: String,
    /// The commit that was checked out, unless there was none yet.
    pub head: Option<String>,
    /// The full name of the branch, unless `HEAD` was detached.
    pub branch: Option<String>,
    /// What was staged, unless the index held conflicts.
    pub index: Option<String>,
}

/// The ref under which `run` keeps `name`.
pub fn kept_ref(run: &str, name: &str) -> String {
    format!("refs/nightshift/{run}/{name}")
}

/// The command that applies again what a rollback from `kept` to the commit `to` undid.
pub fn bring_back(to: &str, kept: &str) -> String {
    format!(
        "git diff-tree -p --binary {} {kept} | git apply",
        super::short(to)
    )
}

impl Repo {
    /// Keeps `tree` under `name`, with the commits and the index that go with it.
    pub fn keep(&self, name: &str, tree: &Tree) -> Result<Point> {
        self.keep_after(name, tree, None)
    }

    /// As [`Self::keep`], with `before` as the first parent's tree, so that `git show` shows what happened between.
    pub(crate) fn keep_after(
        &self,
        name: &str,
        tree: &Tree,
        before: Option<&str>,
    ) -> Result<Point> {
        let head = self.commit("HEAD")?;
        let branch = self.git("symbolic-ref -q HEAD").answer()?;
        let index = Index::of_user(self)?
            .write()
            .ok()
            .map(|staged| staged.whole);
        let mut parents = Vec::new();
        parents.extend(
            before
                .map(|before| self.commit_tree(before, &[], "Before"))
                .transpose()?,
        );
        parents.extend(head.clone());
        if let Some(staged) = index.as_ref().filter(|&staged| *staged != tree.whole) {
            parents.push(self.commit_tree(staged, &[], "What was staged")?);
        }
        let commit = self.commit_tree(
            &tree.whole,
            &parents,
            &format!("Work kept by nightkit as {name}"),
        )?;
        self.git("update-ref").arg(name).arg(&commit).bytes()?;
        Ok(Point {
            tree: tree.id.clone(),
            commit,
            head,
            branch,
            index,
        })
    }

    /// Makes `tree` what `name` keeps. What it kept before stays, as the parent.
    pub fn keep_on_top(&self, name: &str, tree: &Tree, why: &str) -> Result<()> {
        let commit = self.commit_tree(&tree.whole, &[name.into()], why)?;
        self.git("update-ref")
            .arg(name)
            .arg(commit)
            .bytes()
            .map(drop)
    }

    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[String],
        message: &str,
    ) -> Result<String> {
        let mut command = self.git("commit-tree --no-gpg-sign").arg(tree);
        // A message that lists many files is too long for an argument.
        command = if message.contains('\n') {
            command.input(message.as_bytes())?
        } else {
            command.arg("-m").arg(message)
        };
        for role in ["AUTHOR", "COMMITTER"] {
            command = command.env(&format!("GIT_{role}_NAME"), "nightkit");
            command = command.env(&format!("GIT_{role}_EMAIL"), "nightkit@localhost");
        }
        parents
            .iter()
            .fold(command, |command, parent| command.arg("-p").arg(parent))
            .text()
    }

    /// Lets go of the old kept work of the work tree that `run` belongs to. What a rollback set aside stays, and so
    /// do the points that `run` may still go back to.
    pub fn prune(&self, run: &str, now: Time) -> Result<()> {
        let work_tree = run.rsplit('-').next().unwrap_or(run);
        let list = self
            .git("for-each-ref --sort=-committerdate --format=%(committerdate:unix):%(refname)");
        let list = list.arg(kept_ref(&format!("*-{work_tree}"), "*")).text()?;
        let needed = |name: &str| {
            name.contains("/rollback-")
                || name.contains("/set-aside-")
                || (name.starts_with(&kept_ref(run, "")) && !name.contains("/episode-"))
        };
        let old = |made: &str| {
            made.parse()
                .is_ok_and(|made: i64| now.timestamp() - made > KEPT_DAYS * 86400)
        };
        let refs = list
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(|(_, name)| !needed(name));
        let orders: String = refs
            .skip(ALWAYS_KEPT)
            .filter(|(made, _)| old(made))
            .map(|(_, name)| format!("delete {name}\n"))
            .collect();
        if orders.is_empty() {
            Ok(())
        } else {
            self.git("update-ref --stdin")
                .input(orders.as_bytes())?
                .bytes()
                .map(drop)
        }
    }
}
