//! Finding out what has become of a night's commits, and so of their tasks.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::Result;
use crate::model::ids::{CommitId, TaskName};
use crate::model::run::Branch;
use crate::model::tasks::{Fate, Landing, TaskFate, TaskList};
use crate::sys::git::{Commit, History, Presence, Repo};

/// A branch's commits, as the person's `HEAD` has them.
pub struct Survey {
    /// The oldest first.
    pub commits: Vec<SurveyedCommit>,
    /// The commit of the branch's name, unless that has been deleted.
    pub tip: Option<CommitId>,
    base: CommitId,
    head: CommitId,
}

/// One of them.
#[allow(missing_docs)]
pub struct SurveyedCommit {
    pub commit: Commit,
    pub presence: Presence,
}

impl Survey {
    /// Compares `branch` with `head`. A branch that was deleted may have been merged first, so its
    /// commits are looked for too, for as long as git has them.
    pub fn take(repo: &Repo, branch: &Branch, head: &CommitId) -> Result<Self> {
        let tip = repo.branch_tip(&branch.name)?;
        let mut survey = Self {
            commits: Vec::new(),
            tip,
            base: branch.base.clone(),
            head: head.clone(),
        };
        let last = survey.tip.as_ref().unwrap_or(&branch.tip);
        if repo.commit(last)?.is_none() || repo.commit(&branch.base)?.is_none() {
            return Ok(survey);
        }
        let commits = repo.commits(&branch.base, last)?;
        let presences = History::read(repo, &branch.base, head)?.presence_of_each(&commits)?;
        for (commit, presence) in commits.into_iter().zip(presences) {
            survey.commits.push(SurveyedCommit { commit, presence });
        }
        Ok(survey)
    }

    /// The commits that the branch has and `HEAD` has never had.
    pub fn unmerged(&self) -> Vec<&Commit> {
        if self.tip.is_none() {
            return Vec::new();
        }
        let absent = self
            .commits
            .iter()
            .filter(|one| one.presence == Presence::Absent);
        absent.map(|one| &one.commit).collect()
    }

    /// What has become of each task that has landed, on this branch or on an earlier one.
    pub fn fates(&self, repo: &Repo, list: &TaskList) -> Result<Vec<TaskFate>> {
        let mut histories = HashMap::new();
        let mut fates = Vec::new();
        for (task, name) in list.tasks.iter().zip(list.names()) {
            let Some(landing) = &task.history.landing else {
                continue;
            };
            let fate = match self.commit_of(landing, &name) {
                Some(found) => Some(self.fate_of(&found.commit.id, &found.presence)),
                None => {
                    let history = match histories.entry(&landing.base) {
                        Entry::Occupied(read) => read.into_mut(),
                        Entry::Vacant(place) => {
                            place.insert(History::read(repo, &landing.base, &self.head)?)
                        }
                    };
                    fate_off_the_branch(landing, history.presence(&landing.commit, &[name]))
                }
            };
            fates.extend(fate.map(|fate| TaskFate {
                task: task.id.clone(),
                fate,
            }));
        }
        Ok(fates)
    }

    fn commit_of(&self, landing: &Landing, name: &TaskName) -> Option<&SurveyedCommit> {
        if landing.is_merged {
            return None;
        }
        self.commits
            .iter()
            .rev()
            .find(|one| one.commit.id == landing.commit || one.commit.tasks.contains(name))
    }

    fn fate_of(&self, commit: &CommitId, presence: &Presence) -> Fate {
        match presence {
            Presence::Merged(by) => Fate::Merged(by.clone()),
            Presence::Reverted => reverted(),
            Presence::Absent if self.tip.is_none() => Fate::Gone("its branch was deleted".into()),
            Presence::Absent => Fate::OnBranch(Landing {
                commit: commit.clone(),
                base: self.base.clone(),
                is_merged: false,
            }),
        }
    }
}

/// Work that has been seen merged stays so until it is reverted, since the person may only have
/// another of their branches checked out.
fn fate_off_the_branch(landing: &Landing, presence: Presence) -> Option<Fate> {
    match presence {
        Presence::Reverted => Some(reverted()),
        _ if landing.is_merged => None,
        Presence::Merged(by) => Some(Fate::Merged(by)),
        Presence::Absent => Some(Fate::Gone("its commit was taken off the branch".into())),
    }
}

fn reverted() -> Fate {
    Fate::Gone("the person reverted its commit".into())
}
