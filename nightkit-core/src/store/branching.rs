//! Beginning a run on a branch: from the person's `HEAD`, with what the last branch has and that
//! lacks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::night::Night;
use super::tracing::Survey;
use super::{handoff_versions, landing, work_trees};
use crate::base::files;
use crate::model::config::BranchConfig;
use crate::model::ids::{self, CommitId, TaskId};
use crate::model::paths::HANDOFF;
use crate::model::run::{Branch, Event, Run, StrandedCommit};
use crate::model::tasks::{Fate, Landing, TaskFate, TaskList};
use crate::sys::git::{Commit, Replay, Repo};
use crate::sys::project::Project;
use crate::sys::{handoff, work_tree};
use crate::{Error, Result};

/// Refuses a project in which no night can work on a branch, and gives the commit to begin on.
pub fn first_commit(home: &Project, config: &BranchConfig) -> Result<CommitId> {
    let repo = work_tree::repo_of(home)?;
    repo.require_recent_git()?;
    let Some(head) = repo.commit("HEAD")? else {
        return Err(Error::refused(
            "a night on a branch begins from a commit, and there is none yet; commit the project \
             first",
        ));
    };
    if repo.top.join(".gitmodules").exists() && has_submodule_checked_out(&repo)? {
        return Err(Error::refused(
            "this project has submodules, and work inside one could not go on the night's \
             branch. Take [branch] out of the config, and the night works in place",
        ));
    }
    work_tree::check_supplies(home, config)?;
    Ok(head)
}

fn has_submodule_checked_out(repo: &Repo) -> Result<bool> {
    let status = repo.git("submodule status").text()?;
    Ok(status.lines().any(|line| !line.starts_with('-')))
}

/// The files that differ from `HEAD` in the person's checkout, and that a work tree will not have.
pub fn uncommitted_files(home: &Project, supplied: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(work_tree::repo_of(home)?.uncommitted(supplied)?.files)
}

/// Makes the run's branch on `head`, with its work tree, and has `night` look there. The tasks of
/// `list` follow what has become of their commits. Gives how many commits were carried over.
pub fn begin(
    night: &mut Night,
    config: &BranchConfig,
    head: CommitId,
    list: Option<&mut TaskList>,
) -> Result<usize> {
    let home = night.project.home().clone();
    let repo = work_tree::repo_of(&home)?;
    let mut branch = Branch::new(String::new(), head.clone(), head);
    let mut carried = 0;
    if let Some(old) = &night.run().branch {
        carried = carry_over(&repo, old, &mut branch, list)?;
    }
    branch.supplied = work_tree::supplied_paths(&home, config);

    work_trees::switch_to(night, &branch.tip)?;
    work_tree::supply(&night.project, config)?;
    hand_over(night)?;
    branch.name = landing::new_branch_name(&repo)?;
    repo.move_branch(&branch.name, None, &branch.tip)?;
    night.note(Event::Branched(branch.into()))?;
    Ok(carried)
}

/// For a run in place: has the tasks of `list` follow what has become of an earlier branch.
pub fn trace_last_branch(home: &Project, run: &Run, list: &mut TaskList) -> Result<()> {
    if let Some(branch) = &run.branch
        && let Some(repo) = Repo::of(home)?
        && let Some(head) = repo.commit("HEAD")?
    {
        let fates = Survey::take(&repo, branch, &head)?.fates(&repo, list)?;
        list.follow(&fates);
    }
    Ok(())
}

fn carry_over(
    repo: &Repo,
    old: &Branch,
    new: &mut Branch,
    list: Option<&mut TaskList>,
) -> Result<usize> {
    let survey = Survey::take(repo, old, &new.base)?;
    let mut fates = match &list {
        Some(list) => survey.fates(repo, list)?,
        None => Vec::new(),
    };
    let mut left_behind = commits_that_wait_for_lost_work(list.as_deref(), &fates);
    let mut carried = 0;
    for commit in survey.unmerged() {
        let replay = if left_behind.contains(&commit.id) {
            Replay::Conflict
        } else {
            repo.replay(commit, &new.tip)?
        };
        let fate = match replay {
            Replay::Made(copy) => {
                carried += 1;
                new.tip = copy.clone();
                Fate::OnBranch(Landing {
                    commit: copy,
                    base: new.base.clone(),
                    is_merged: false,
                })
            }
            Replay::NotNeeded => Fate::Merged(commit.id.clone()),
            Replay::Conflict => strand(commit, old, new),
        };
        follow_commit(&mut fates, &commit.id, &fate);
        if matches!(fate, Fate::Gone(_)) {
            left_behind = commits_that_wait_for_lost_work(list.as_deref(), &fates);
        }
    }
    if let Some(list) = list {
        list.follow(&fates);
    }
    Ok(carried)
}

fn strand(commit: &Commit, old: &Branch, new: &mut Branch) -> Fate {
    new.stranded.push(StrandedCommit {
        branch: old.name.clone(),
        commit: commit.id.clone(),
        subject: commit.subject().into(),
    });
    Fate::Gone(format!(
        "its commit {} no longer applies to the person's branch",
        ids::short(&commit.id)
    ))
}

/// Gives the tasks of the old branch's `commit` its `new` fate.
fn follow_commit(fates: &mut [TaskFate], commit: &CommitId, new: &Fate) {
    for TaskFate { fate, .. } in fates {
        if let Fate::OnBranch(landing) = fate
            && landing.commit == *commit
        {
            *fate = new.clone();
        }
    }
}

/// The commits of the tasks that come `after:` one whose work is gone.
fn commits_that_wait_for_lost_work(
    list: Option<&TaskList>,
    fates: &[TaskFate],
) -> HashSet<CommitId> {
    let lost: HashSet<&TaskId> = fates
        .iter()
        .filter(|one| matches!(one.fate, Fate::Gone(_)))
        .map(|one| &one.task)
        .collect();
    let mut waiting = HashSet::new();
    for task in list.iter().flat_map(|list| &list.tasks) {
        if task.after.iter().any(|id| lost.contains(id)) {
            waiting.insert(&task.id);
        }
    }
    let mut commits = HashSet::new();
    for TaskFate { task, fate } in fates {
        if let Fate::OnBranch(landing) = fate
            && waiting.contains(task)
        {
            commits.insert(landing.commit.clone());
        }
    }
    commits
}

/// Gives the work tree the newest handoff: the last night's, or the person's own if that is newer.
fn hand_over(night: &Night) -> Result<()> {
    let home = night.project.home();
    let mut path = home.root.join(HANDOFF);
    if let Some(kept) = handoff_versions::versions(home, Some(&night.vault))?.pop()
        && handoff::rewritten_at(home) < Some(kept.at)
    {
        path = kept.path;
    }
    match files::read(&path, handoff::SIZE_LIMIT)? {
        Some(text) => work_tree::write_file(&night.project, Path::new(HANDOFF), &text),
        None => Ok(()),
    }
}
