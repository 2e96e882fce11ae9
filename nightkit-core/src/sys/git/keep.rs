//! Kept work: commits under `refs/nightshift/`, which belong to no branch and which `git gc` leaves
//! alone.

use std::path::PathBuf;

use super::copies::Copies;
use super::entries::Entry;
use super::head::Head;
use super::index::{Index, Tree};
use super::repo::Repo;
use super::supplement::Supplement;
use crate::base::clock::Time;
use crate::model::ids::{CommitId, RunId, TreeId};
use crate::model::tree::SavedTree;
use crate::{Error, Result};

/// Kept work is pruned once it is this old, unless it is among the newest [`ALWAYS_KEPT`].
const KEPT_SECONDS: i64 = 30 * 24 * 60 * 60;
const ALWAYS_KEPT: usize = 100;

/// The ref under which `run` keeps `name`.
pub fn kept_ref(run: &RunId, name: &str) -> String {
    format!("refs/nightshift/{run}/{name}")
}

impl Repo {
    /// Keeps `tree` under `name` so that its files can be put back exactly, with the commits and
    /// the index that go with it. What has not changed since `earlier` is not read again.
    pub fn keep(&self, name: &str, tree: &Tree, earlier: Option<&SavedTree>) -> Result<SavedTree> {
        let survey = self.survey(tree, name, earlier)?;
        if let Some(earlier) = earlier
            && survey.is_as_earlier
            && self.is_kept_already(name, tree, earlier)?
        {
            return Ok(earlier.clone());
        }
        self.keep_with(name, tree, None, Some(&survey.supplement))
    }

    /// Whether `name` keeps `earlier`, and neither the tree nor git has moved since.
    fn is_kept_already(&self, name: &str, tree: &Tree, earlier: &SavedTree) -> Result<bool> {
        if earlier.tree != tree.whole || self.ref_in_file(name).as_ref() != Some(&earlier.commit) {
            return Ok(false);
        }
        let head = self.head()?;
        Ok(head.commit == earlier.head
            && head.branch == earlier.branch
            && self.staged()? == earlier.index
            && self.unfinished()? == earlier.unfinished.as_deref())
    }

    /// The tree of the person's index. One that holds conflicts has none.
    fn staged(&self) -> Result<Option<TreeId>> {
        match Index::of_user(self)?.write_unless_known() {
            Ok(staged) => Ok(Some(staged.whole)),
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Keeps `tree` under `name`, only to be looked at. `before` is the first parent's tree, so
    /// that `git show` shows what happened between.
    pub(crate) fn keep_to_show(
        &self,
        name: &str,
        tree: &Tree,
        before: Option<&TreeId>,
    ) -> Result<SavedTree> {
        self.keep_with(name, tree, before, None)
    }

    /// Keeps under `name` the tree of `saved`, with what `present` has at `paths`, and with the
    /// commits and the index as they are now.
    pub(crate) fn keep_amended(
        &self,
        name: &str,
        saved: &SavedTree,
        paths: &[PathBuf],
        present: &SavedTree,
    ) -> Result<SavedTree> {
        let entries = self.entries_at(&present.commit, paths)?;
        let tree = self.tree_with_entries(&saved.commit, paths, &entries)?;
        let mut supplement = self.supplement_of(&saved.commit)?;
        if let Some(supplement) = &mut supplement {
            supplement.take_from(self.supplement_of(&present.commit)?.as_ref(), &entries);
            Copies::of(self)?.hold(name, &supplement.copies())?;
        }
        self.keep_with(name, &tree, None, supplement.as_ref())
    }

    /// The tree of `base`, with `entries` in place of whatever it has at `paths`.
    pub(super) fn tree_with_entries(
        &self,
        base: &CommitId,
        paths: &[PathBuf],
        entries: &[Entry],
    ) -> Result<Tree> {
        let index = Index::of_tree(self, base)?;
        index.remove(paths)?;
        index.insert(entries)?;
        index.write()
    }

    fn keep_with(
        &self,
        name: &str,
        tree: &Tree,
        before: Option<&TreeId>,
        supplement: Option<&Supplement>,
    ) -> Result<SavedTree> {
        let Head {
            commit: head,
            branch,
        } = self.head()?;
        let index = self.staged()?;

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
        let mut message = format!("Work kept by nightkit as {name}");
        if let Some(supplement) = supplement {
            message += &format!("\n\n{supplement}");
        }
        let commit = self.commit_tree(&tree.whole, &parents, &message)?;
        self.keep_commit(name, &commit)?;
        Ok(SavedTree {
            tree: tree.id.clone(),
            commit,
            head,
            branch,
            index,
            unfinished: self.unfinished()?.map(String::from),
        })
    }

    /// Keeps `commit` under the ref `name`.
    pub fn keep_commit(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.git("update-ref").arg(name).arg(commit).run()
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
    let was_set_aside = ["/rollback-", "/set-aside-", "/dropped-", "/uncommitted"]
        .iter()
        .any(|kind| name.contains(kind));
    was_set_aside || (name.starts_with(&kept_ref(run, "")) && !name.contains("/episode-"))
}
