//! Whether the person's branch has a night's commits, however they were merged.

use std::collections::{HashMap, HashSet};

use super::commits::Commit;
use super::merge::Merge;
use super::repo::Repo;
use crate::Result;
use crate::model::commit_message;
use crate::model::ids::{CommitId, TaskName};

/// How many of the person's newest commits are searched for trailers and reverts.
const COMMIT_LIMIT: &str = "--max-count=20000";
/// Past this many files, changes are not compared with those of the person's commits.
const PATH_LIMIT: usize = 1000;

/// What the person's branch has of one commit.
#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    /// It has the work, by this commit.
    Merged(CommitId),
    /// It had, and has reverted it.
    Reverted,
    /// It has never had it.
    Absent,
}

/// The person's commits since a branch began.
pub struct History<'a> {
    repo: &'a Repo,
    base: CommitId,
    head: CommitId,
    commits: HashSet<CommitId>,
    /// The commits whose messages name each task.
    naming: HashMap<TaskName, Vec<CommitId>>,
    /// The commits that a revert has undone, which itself still stands.
    reverted: HashSet<CommitId>,
}

impl<'a> History<'a> {
    /// Reads the commits after `base` up to `head`.
    pub fn read(repo: &'a Repo, base: &CommitId, head: &CommitId) -> Result<Self> {
        let log = repo.git(
            "log --topo-order --ignore-missing --no-show-signature --no-notes \
             --format=%x00%H%x00%B",
        );
        let log = log
            .arg(COMMIT_LIMIT)
            .arg(head)
            .arg(format!("^{base}"))
            .arg("--")
            .text()?;
        let parts: Vec<&str> = log.split('\0').skip(1).collect();
        let mut history = Self {
            repo,
            base: base.clone(),
            head: head.clone(),
            commits: HashSet::new(),
            naming: HashMap::new(),
            reverted: HashSet::new(),
        };
        // The newest comes first, so a revert of a revert is met before that one.
        for &[id, message] in parts.as_chunks().0 {
            history.commits.insert(id.into());
            for task in commit_message::tasks_in(message) {
                history.naming.entry(task).or_default().push(id.into());
            }
            if !history.reverted.contains(id) {
                for undone in commit_message::reverts_in(message) {
                    history.note_revert(undone)?;
                }
            }
        }
        Ok(history)
    }

    /// To revert a merge is to revert all that it brought.
    fn note_revert(&mut self, revision: &str) -> Result<()> {
        let Some(commit) = self.repo.commit(revision)? else {
            return Ok(());
        };
        let list = self.repo.git("rev-list --ignore-missing").arg(&commit);
        let brought = list.arg(format!("^{commit}^")).text()?;
        self.reverted.extend(brought.lines().map(CommitId::from));
        Ok(())
    }

    /// What it has of a commit, by that commit's id and by the trailers of its `tasks`.
    pub fn presence(&self, id: &CommitId, tasks: &[TaskName]) -> Presence {
        self.judge(&self.carriers_by_name(id, tasks))
    }

    /// What it has of each of a branch's `commits`. This also finds a squash that lost the
    /// trailers.
    pub fn presence_of_each(&self, commits: &[Commit]) -> Result<Vec<Presence>> {
        let mut carriers = Vec::new();
        for commit in commits {
            carriers.push(self.carriers_by_name(&commit.id, &commit.tasks));
        }
        if !self.commits.is_empty() && carriers.iter().any(Vec::is_empty) {
            self.add_carriers_by_change(commits, &mut carriers)?;
        }
        Ok(carriers
            .iter()
            .map(|carriers| self.judge(carriers))
            .collect())
    }

    fn carriers_by_name(&self, id: &CommitId, tasks: &[TaskName]) -> Vec<CommitId> {
        let mut carriers: Vec<CommitId> = self.commits.get(id).into_iter().cloned().collect();
        for task in tasks {
            carriers.extend(self.naming.get(task).into_iter().flatten().cloned());
        }
        carriers
    }

    fn judge(&self, carriers: &[CommitId]) -> Presence {
        match carriers
            .iter()
            .find(|carrier| !self.reverted.contains(*carrier))
        {
            Some(carrier) => Presence::Merged(carrier.clone()),
            None if carriers.is_empty() => Presence::Absent,
            None => Presence::Reverted,
        }
    }

    /// A commit is carried by one with the same change, or with that of the branch up to it.
    fn add_carriers_by_change(
        &self,
        commits: &[Commit],
        carriers: &mut [Vec<CommitId>],
    ) -> Result<()> {
        let Some(last) = commits.last() else {
            return Ok(());
        };
        let by_patch = self.commits_by_patch(&last.id)?;
        let mut squash = None;
        for (commit, carriers) in commits.iter().zip(carriers).rev() {
            if !carriers.is_empty() {
                continue;
            }
            if squash.is_none() {
                squash = self.carrier_of_range(&self.base, &commit.id, &by_patch)?;
            }
            if squash.is_some() {
                carriers.extend(squash.clone());
            } else {
                let parent = self.repo.parent_of(&commit.id)?;
                carriers.extend(self.carrier_of_range(&parent, &commit.id, &by_patch)?);
            }
        }
        Ok(())
    }

    /// The person's commit that made the changes from `from` to `to`. If they were made in some
    /// other way and still stand, `to` speaks for itself.
    fn carrier_of_range(
        &self,
        from: &CommitId,
        to: &CommitId,
        by_patch: &HashMap<String, CommitId>,
    ) -> Result<Option<CommitId>> {
        let patch = self
            .repo
            .git("diff-tree -p --no-renames --full-index")
            .arg(from)
            .arg(to)
            .bytes()?;
        if patch.is_empty() {
            return Ok(None);
        }
        let printed = self.repo.git("patch-id --stable").input(&patch)?.text()?;
        if let Some(carrier) = by_patch.get(printed.split(' ').next().unwrap_or_default()) {
            return Ok(Some(carrier.clone()));
        }
        match self.repo.apply_range(from, to, &self.head)? {
            Merge::Clean(tree) if tree == self.repo.whole_tree_of(&self.head)? => {
                Ok(Some(to.clone()))
            }
            _ => Ok(None),
        }
    }

    /// The person's commits by the id of their changes to the files that the branch changes.
    fn commits_by_patch(&self, tip: &CommitId) -> Result<HashMap<String, CommitId>> {
        let changes = self.repo.changes(
            &self.repo.whole_tree_of(&self.base)?,
            &self.repo.whole_tree_of(tip)?,
        )?;
        let mut by_patch = HashMap::new();
        if changes.is_empty() || changes.len() > PATH_LIMIT {
            return Ok(by_patch);
        }
        let mut log = self.repo.git(
            "--literal-pathspecs log --max-count=500 --reverse --no-merges -p --no-renames \
             --full-index --no-color --no-ext-diff --no-textconv --no-show-signature -U3 \
             --src-prefix=a/ --dst-prefix=b/ --format=commit%x20%H",
        );
        log = log.arg(format!("{}..{}", self.base, self.head)).arg("--");
        for change in &changes {
            log = log.arg(&change.path);
        }
        let printed = self
            .repo
            .git("patch-id --stable")
            .input(&log.bytes()?)?
            .text()?;
        for (patch, commit) in printed.lines().filter_map(|line| line.split_once(' ')) {
            by_patch.insert(patch.to_owned(), commit.into());
        }
        Ok(by_patch)
    }
}
