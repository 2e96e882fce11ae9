//! Reading, making and replaying the commits of a night's branch. None of it touches a
//! file, an index or a branch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::{Git, as_path, fields};
use super::entries::Entry;
use super::index::Index;
use super::merge::Merge;
use super::repo::Repo;
use crate::Result;
use crate::base::text;
use crate::model::commit_message;
use crate::model::ids::{CommitId, TaskName, TreeId};
use crate::model::paths;
use crate::model::run::Unlanded;

/// One commit of a branch.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Commit {
    pub id: CommitId,
    pub message: String,
    /// The tasks that its trailers name.
    pub tasks: Vec<TaskName>,
    pub files: u64,
    /// In lines.
    pub added: u64,
    pub removed: u64,
}

/// What came of making a commit again on another.
pub enum Replay {
    /// This commit.
    Made(CommitId),
    /// The other has its change already.
    NotNeeded,
    /// It does not apply.
    Conflict,
}

impl Commit {
    /// The first line of its message.
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// `2 files, +10 -3`.
    pub fn size_in_words(&self) -> String {
        format!(
            "{}, +{} -{}",
            text::count(self.files, "file"),
            self.added,
            self.removed
        )
    }
}

impl Repo {
    /// The commits after `base` up to `tip`, the oldest first, without any that were merged in.
    pub fn commits(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<Commit>> {
        let log = self.git(
            "log --reverse --first-parent --no-merges --no-show-signature --no-notes \
             --find-renames --numstat --format=%x00%H%x00%B%x00",
        );
        let log = log.arg(format!("{base}..{tip}")).arg("--").text()?;
        let parts: Vec<&str> = log.split('\0').skip(1).collect();
        let mut commits = Vec::new();
        for &[id, message, counts] in parts.as_chunks().0 {
            let mut commit = Commit {
                id: id.into(),
                message: message.into(),
                tasks: commit_message::tasks_in(message),
                ..Commit::default()
            };
            for line in counts.lines().filter(|line| !line.is_empty()) {
                // A binary file has dashes.
                let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
                commit.files += 1;
                commit.added += numbers.next().unwrap_or(0);
                commit.removed += numbers.next().unwrap_or(0);
            }
            commits.push(commit);
        }
        Ok(commits)
    }

    /// Whether there is a merge after `base`, up to the revision `tip`.
    pub fn has_merges(&self, base: &CommitId, tip: &str) -> Result<bool> {
        let list = self.git("rev-list --merges -1");
        let first = list.arg(format!("{base}..{tip}")).arg("--").text()?;
        Ok(!first.is_empty())
    }

    /// The tree of `tip` with `work` in it. The kit's own files, those of `left_out` and the
    /// checks' litter stay as `tip` has them.
    pub fn tree_with(
        &self,
        tip: &CommitId,
        work: &Unlanded,
        left_out: &[PathBuf],
    ) -> Result<TreeId> {
        let litter: HashSet<&Path> = work.litter.iter().map(PathBuf::as_path).collect();
        let diff = self.git("diff-tree -r -z --no-renames --raw");
        let diff = diff
            .arg(self.project_tree_of(&self.whole_tree_of(tip)?)?)
            .arg(&work.tree)
            .bytes()?;

        let mut entries = Vec::new();
        let mut diff = fields(&diff);
        while let (Some(about), Some(path)) = (diff.next(), diff.next()) {
            let about = String::from_utf8_lossy(about);
            let columns: Vec<&str> = about.split(' ').collect();
            let [_, mode, _, blob, _] = columns[..] else {
                continue;
            };
            let path = as_path(path);
            let from_top = self.prefix.join(path);
            if !litter.contains(path) && !paths::is_cache(path) && !self.is_own(&from_top, left_out)
            {
                // A file that is gone has the mode 0, which removes it.
                entries.push(Entry::new(&from_top, mode, blob));
            }
        }

        let index = Index::of_tree(self, tip)?;
        index.insert(&entries)?;
        if self.is_nested() && self.project.is_work_tree() {
            // The checks ran with whatever the agent changed beside the project's folder.
            self.add_what_lies_beside_the_project(&index)?;
        }
        Ok(index.write()?.whole)
    }

    pub(super) fn add_what_lies_beside_the_project(&self, index: &Index) -> Result<()> {
        let mut outside = OsString::from(":(exclude,literal)");
        outside.push(&self.prefix);
        let add = index.git("add --all --ignore-errors -- .");
        add.arg(outside).answer()?;
        Ok(())
    }

    /// A commit of `tree` under the person's name, or under the kit's if git knows none.
    pub fn make_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        Ok(self.commit_command(tree, parents, message)?.text()?.into())
    }

    fn commit_command(&self, tree: &TreeId, parents: &[CommitId], message: &str) -> Result<Git> {
        let mut command = self
            .git("-c i18n.commitEncoding=UTF-8 commit-tree --no-gpg-sign")
            .arg(tree);
        for parent in parents {
            command = command.arg("-p").arg(parent);
        }
        let has_name = self
            .git("-c user.useConfigOnly=true var GIT_COMMITTER_IDENT")
            .run()
            .is_ok();
        if !has_name {
            command = command.by_nightkit();
        }
        command.input(message.as_bytes())
    }

    /// Makes the changes from `from` to `to` on top of `onto`.
    pub(super) fn apply_range(
        &self,
        from: &CommitId,
        to: &CommitId,
        onto: &CommitId,
    ) -> Result<Merge> {
        // A stand-in that descends from `from` makes that the base of the merge.
        let stand_in = self.commit_tree(
            &self.whole_tree_of(onto)?,
            std::slice::from_ref(from),
            "Stand-in",
        )?;
        self.merge(&stand_in, to)
    }

    /// The first parent of `commit`.
    pub fn parent_of(&self, commit: &CommitId) -> Result<CommitId> {
        Ok(self
            .git("rev-parse --verify")
            .arg(format!("{commit}^"))
            .text()?
            .into())
    }

    /// Makes `commit` again on top of `onto`, with its message, its author and its date.
    pub fn replay(&self, commit: &Commit, onto: &CommitId) -> Result<Replay> {
        let parent = self.parent_of(&commit.id)?;
        if parent == *onto {
            return Ok(Replay::Made(commit.id.clone()));
        }
        let Merge::Clean(tree) = self.apply_range(&parent, &commit.id, onto)? else {
            return Ok(Replay::Conflict);
        };
        if commit.files > 0 && tree == self.whole_tree_of(onto)? {
            return Ok(Replay::NotNeeded);
        }
        let mut command =
            self.commit_command(&tree, std::slice::from_ref(onto), &commit.message)?;
        let author = self
            .git("log -1 --no-show-signature --format=%an%n%ae%n%aI")
            .arg(&commit.id)
            .arg("--")
            .text()?;
        for (variable, value) in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"]
            .into_iter()
            .zip(author.lines())
        {
            command = command.env(variable, value);
        }
        Ok(Replay::Made(command.text()?.into()))
    }
}
