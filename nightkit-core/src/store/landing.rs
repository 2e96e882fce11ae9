//! Making finished work one commit on the night's branch. After a kill at any point it can be done
//! again, and gives the same one commit.

use std::path::PathBuf;

use chrono::Local;

use super::night::Night;
use super::places;
use crate::base::{cli, clock};
use crate::model::commit_message;
use crate::model::ids::{self, CommitId, TreeId};
use crate::model::run::{Branch, Event};
use crate::sys::git::{self, Repo};
use crate::sys::{task_files, work_tree};
use crate::{Error, Result};

/// The name for a branch that begins now.
pub fn new_branch_name(repo: &Repo) -> Result<String> {
    let day = clock::now().with_timezone(&Local).format("%Y-%m-%d");
    repo.free_branch_name(&format!("night/{day}"))
}

/// Lands what the gates have finished, if it has passed on the tip and nobody is ahead of it.
/// Anything else has to go through [`super::queue`].
pub fn land(night: &mut Night) -> Result<()> {
    if night.run().worker().unlanded.is_none() {
        return Ok(());
    }
    complete_cut_landings(night)?;
    if night.run().may_land() {
        commit(night)?;
    }
    Ok(())
}

/// For a worker that will not get to the queue: keeps the work that cannot land at once, and opens
/// its task again.
pub fn land_or_give_up(night: &mut Night) -> Result<()> {
    land(night)?;
    if night.run().worker().unlanded.is_none() {
        return Ok(());
    }
    let Some(commit) = own_commit(night)? else {
        return night.record(Event::Landed { commit: None });
    };
    let kept = night.kept_ref(&format!("set-aside-{}", clock::now().timestamp_millis()));
    work_tree::repo_of(&night.project)?.set_commit_aside(&kept, &commit)?;
    cli::say(format!(
        "finished work of worker {} has not landed, and is kept at {kept}",
        night.run().worker_id()
    ));
    night.record(Event::LandingGivenUp { kept })
}

/// The worker's finished work as a commit on its own base, unless there is nothing to commit.
pub(super) fn own_commit(night: &Night) -> Result<Option<CommitId>> {
    let worker = night.run().worker();
    let Some(work) = &worker.unlanded else {
        return Ok(None);
    };
    if let Some(commit) = &work.own_commit {
        return Ok(Some(commit.clone()));
    }
    let Some(base) = &work.passed_on else {
        return Err(Error::refused(
            "the record does not say which commit this work began from; `runaway-guard start \
             --fresh` begins another run",
        ));
    };
    let repo = work_tree::repo_of(&night.project)?;
    let tree = repo.tree_with(base, work, &kept_as_on_the_tip(night))?;
    if work.tasks.is_empty() && tree == repo.whole_tree_of(base)? {
        return Ok(None);
    }
    let commit = repo.make_commit(&tree, std::slice::from_ref(base), "Finished work")?;
    repo.keep_commit(&night.kept_ref("queued"), &commit)?;
    Ok(Some(commit))
}

/// A worker that was killed may have moved the branch, and not lived to record it. That must not
/// pass for a person's doing.
fn complete_cut_landings(night: &mut Night) -> Result<()> {
    let run = night.run();
    let Some(branch) = run
        .own_branch()
        .filter(|_| run.has_several_workers())
        .cloned()
    else {
        return Ok(());
    };
    let repo = work_tree::repo_of(&night.project)?;
    if repo.branch_tip(&branch.name)?.as_ref() == Some(&branch.tip) {
        return Ok(());
    }
    let mut suspects = places::ids_of_others(run, |worker| worker.unlanded.is_some());
    suspects.push(run.worker_id());
    for worker in suspects {
        places::visit(night, worker, |night| {
            if was_cut_while_landing(night)? {
                commit(night)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn was_cut_while_landing(night: &Night) -> Result<bool> {
    let run = night.run();
    let (Some(branch), Some(work)) = (run.own_branch(), &run.worker().unlanded) else {
        return Ok(false);
    };
    if work.passed_on.as_ref() != Some(&branch.tip) {
        return Ok(false);
    }
    let repo = work_tree::repo_of(&night.project)?;
    let tree = repo.tree_with(&branch.tip, work, &kept_as_on_the_tip(night))?;
    let message = commit_message::compose(run, work);
    Ok(made_before_a_kill(&repo, branch, &tree, &message)?.is_some())
}

fn commit(night: &mut Night) -> Result<()> {
    let run = night.run();
    let (Some(branch), Some(work)) = (run.own_branch().cloned(), &run.worker().unlanded) else {
        return Ok(());
    };
    let repo = work_tree::repo_of(&night.project)?;
    let tree = repo.tree_with(&branch.tip, work, &kept_as_on_the_tip(night))?;
    // A task that needed no change gets its commit too, since only a commit can be merged.
    if work.tasks.is_empty() && tree == repo.whole_tree_of(&branch.tip)? {
        return record_landing(night, None);
    }

    let message = commit_message::compose(run, work);
    let commit = match made_before_a_kill(&repo, &branch, &tree, &message)? {
        Some(commit) => commit,
        None => repo.make_commit(&tree, std::slice::from_ref(&branch.tip), &message)?,
    };
    if let Some(history) = &work.agents_history {
        let name = git::kept_ref(&run.id, &format!("landed-{}", ids::short(&commit)));
        repo.keep_commit(&name, history)?;
    }
    // This comes first, since the agent may have checked the branch out there.
    if night.project.is_work_tree() {
        work_tree::stand_on(&night.project, &commit)?;
    }
    let name = move_branch(night, &repo, &commit)?;
    record_landing(night, Some(commit.clone()))?;

    let subject = message.lines().next().unwrap_or_default();
    cli::say(format!(
        "landed {} on {name}: {subject}",
        ids::short(&commit)
    ));
    Ok(())
}

fn record_landing(night: &mut Night, commit: Option<CommitId>) -> Result<()> {
    night.note(Event::Landed { commit })?;
    // Work that went through the queue leaves its merge in the files, which is the tip now.
    if !night.run().is_on_the_tip() && night.project.is_work_tree() {
        places::note_that_it_is_on_the_tip(night)?;
    }
    night.save()
}

/// The files that no commit changes. A task file that was filed away leaves its old place.
fn kept_as_on_the_tip(night: &Night) -> Vec<PathBuf> {
    let mut paths = night.run().left_out();
    if let Some(list) = &night.run().tasks.list
        && night.project.is_work_tree()
        && task_files::present_path(&night.project, list).is_some_and(|path| path != list.source)
    {
        paths.retain(|path| *path != list.source);
    }
    paths
}

/// The commit that an earlier call put on the branch, and did not live to record.
fn made_before_a_kill(
    repo: &Repo,
    branch: &Branch,
    tree: &TreeId,
    message: &str,
) -> Result<Option<CommitId>> {
    let Some(present) = repo.branch_tip(&branch.name)? else {
        return Ok(None);
    };
    if present == branch.tip || repo.whole_tree_of(&present)? != *tree {
        return Ok(None);
    }
    let is_ours = match repo.commits(&branch.tip, &present)?.as_slice() {
        [only] => {
            only.tasks == commit_message::tasks_in(message)
                && repo.parent_of(&present)? == branch.tip
        }
        _ => false,
    };
    Ok(is_ours.then_some(present))
}

/// Points the run's branch at `to`, and gives its name. A branch that somebody has checked out or
/// moved is left to them, and the night goes on under another name.
pub fn move_branch(night: &mut Night, repo: &Repo, to: &CommitId) -> Result<String> {
    let Branch { name, tip, .. } = night.run().branch.clone().unwrap_or_default();
    let present = repo.branch_tip(&name)?;
    if present.as_ref() == Some(to) {
        return Ok(name);
    }
    let (new_name, why) = match &present {
        None => (
            name.clone(),
            format!("The branch {name} had been deleted, and was made again"),
        ),
        Some(present) if *present == tip && !repo.is_checked_out(&name)? => {
            repo.move_branch(&name, Some(&tip), to)?;
            return Ok(name);
        }
        Some(present) => {
            let how = if *present == tip {
                "is checked out"
            } else {
                "was moved by somebody else"
            };
            let new_name = new_branch_name(repo)?;
            let why = format!("The branch {name} {how}, so the work is now on {new_name}");
            (new_name, why)
        }
    };
    repo.move_branch(&new_name, None, to)?;
    cli::say(&why);
    night.record(Event::BranchMoved {
        name: new_name.clone(),
        tip,
        why: Some(why),
    })?;
    Ok(new_name)
}
