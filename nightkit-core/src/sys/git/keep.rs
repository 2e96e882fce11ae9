//! Kept work: commits under `refs/nightshift/`, which belong to no branch and which `git gc` leaves
//! alone.

use super::repo::Repo;
use super::tree::{Index, Tree};
use crate::Result;
use crate::base::clock::Time;
use crate::model::ids::{self, CommitId, RunId, TreeId};
use crate::model::tree::SavedTree;

/// Kept work is pruned once it is this old, unless it is among the newest [`ALWAYS_KEPT`].
const KEPT_SECONDS: i64 = 30 * 24 * 60 * 60;
const ALWAYS_KEPT: usize = 100;

/// The ref under which `run` keeps `name`.
pub fn kept_ref(run: &RunId, name: &str) -> String {
    format!("refs/nightshift/{run}/{name}")
}

/// The command that applies again what a rollback from `kept` to the commit `to` undid.
pub fn undo_rollback_command(to: &CommitId, kept: &str) -> String {
    format!(
        "git diff-tree -p --binary {} {kept} | git apply",
        ids::short(to)
    )
}

impl Repo {
    /// Keeps `tree` under `name`, with the commits and the index that go with it.
    pub fn keep(&self, name: &str, tree: &Tree) -> Result<SavedTree> {
        self.keep_after(name, tree, None)
    }

    /// As [`Self::keep`], with `before` as the first parent's tree, so that `git show` shows what
    /// happened between.
    pub(crate) fn keep_after(
        &self,
        name: &str,
        tree: &Tree,
        before: Option<&TreeId>,
    ) -> Result<SavedTree> {
        let head = self.commit("HEAD")?;
        let branch = self.git("symbolic-ref -q HEAD").answer()?;
        // An index that holds conflicts cannot be written.
        let index = Index::of_user(self)?
            .write()
            .ok()
            .map(|staged| staged.whole);

        let mut parents = Vec::new();
        if let Some(before) = before {
            parents.push(self.commit_tree(before, &[], "Before")?);
        }
        parents.extend(head.clone());
        if let Some(staged) = &index
            && *staged != tree.whole
        {
            parents.push(self.commit_tree(staged, &[], "What was staged")?);
        }
        let message = format!("Work kept by nightkit as {name}");
        let commit = self.commit_tree(&tree.whole, &parents, &message)?;
        self.keep_commit(name, &commit)?;
        Ok(SavedTree {
            tree: tree.id.clone(),
            commit,
            head,
            branch,
            index,
        })
    }

    /// Keeps `commit` under the ref `name`.
    pub fn keep_commit(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.git("update-ref").arg(name).arg(commit).run()
    }

    /// Makes `tree` what `name` keeps. What it kept `before` stays, as the parent.
    pub fn keep_on_top(&self, name: &str, before: &CommitId, tree: &Tree, why: &str) -> Result<()> {
        let commit = self.commit_tree(&tree.whole, std::slice::from_ref(before), why)?;
        self.keep_commit(name, &commit)
    }

    pub(super) fn commit_tree(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut command = self.git("commit-tree --no-gpg-sign").arg(tree);
        for parent in parents {
            command = command.arg("-p").arg(parent);
        }
        command = command.by_nightkit();
        // A message that lists many files is too long for an argument.
        if message.contains('\n') {
            command = command.input(message.as_bytes())?;
        } else {
            command = command.arg("-m").arg(message);
        }
        Ok(command.text()?.into())
    }

    /// Lets go of the old kept work of the work tree that `run` belongs to, but for the newest.
    pub fn prune(&self, run: &RunId, now: Time) -> Result<()> {
        self.prune_all_but(ALWAYS_KEPT, run, now)?;
        Ok(())
    }

    /// Lets go of all old kept work but the `spared` newest, and says how many refs went.
    pub fn prune_all_but(&self, spared: usize, run: &RunId, now: Time) -> Result<usize> {
        let work_tree = run.rsplit('-').next().unwrap_or(run);
        let every_run = RunId::from(format!("*-{work_tree}"));
        let list = self
            .git("for-each-ref --sort=-committerdate --format=%(committerdate:unix):%(refname)");
        let list = list.arg(kept_ref(&every_run, "*")).text()?;

        let refs = list.lines().filter_map(|line| line.split_once(':'));
        let mut orders = String::new();
        for (made, name) in refs.filter(|(_, name)| !is_needed(name, run)).skip(spared) {
            if made
                .parse()
                .is_ok_and(|made: i64| now.timestamp() - made > KEPT_SECONDS)
            {
                orders += &format!("delete {name}\n");
            }
        }
        if !orders.is_empty() {
            self.git("update-ref --stdin")
                .input(orders.as_bytes())?
                .run()?;
        }
        Ok(orders.lines().count())
    }
}

/// Work that was set aside stays, and so do the trees that `run` may still go back to.
fn is_needed(name: &str, run: &RunId) -> bool {
    let was_set_aside = ["/rollback-", "/set-aside-", "/dropped-"]
        .iter()
        .any(|kind| name.contains(kind));
    was_set_aside || (name.starts_with(&kept_ref(run, "")) && !name.contains("/episode-"))
}
