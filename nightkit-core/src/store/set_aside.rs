//! Setting a task's unfinished work aside, and going back to the tree on which the task began.

use super::night::Night;
use super::tries::changes_for_the_task;
use super::{going_back, persons_edits};
use crate::Result;
use crate::base::{cli, clock};
use crate::model::ids::{TaskId, TreeId};
use crate::model::run::{Assignment, Event, GoingBack};
use crate::model::tasks::{KeptWork, TaskState};
use crate::model::tree::{self, Change, SavedTree};
use crate::sys::git::{self, Repo};
use crate::sys::work_tree;

/// If the held task has been parked or skipped, keeps its work and goes back to where it began.
pub fn if_parked_or_skipped(night: &mut Night) -> Result<()> {
    let Some(assignment) = night.run().worker().assignment.clone() else {
        return Ok(());
    };
    let Some(task) = night.run().tasks.get(&assignment.task).cloned() else {
        return Ok(());
    };
    let is_given_up = matches!(task.state, TaskState::Parked | TaskState::Skipped);
    if !is_given_up || persons_edits::have_the_checkout(night.run()) {
        return Ok(());
    }
    let (Some(repo), Some(began_on)) = (Repo::of(&night.project)?, &assignment.saved) else {
        cli::say(format!(
            "there is no git here, so the work of task {} stays in the files",
            task.id
        ));
        return night.record(Event::TaskReleased);
    };
    let work = changes_for_the_task(night)?;
    if work.is_empty() {
        return night.record(Event::TaskReleased);
    }
    if let Some(operation) = began_on.midway_through()
        && repo.unfinished()?.is_none()
    {
        return leave_in_place(night, &task.id, operation);
    }
    let mut going_back = keep_work(night, &repo, began_on, &work)?;
    if free_the_branch(&repo, began_on)? {
        going_back.branch = Some(began_on.clone());
    }
    let kept = KeptWork {
        name: going_back.kept.clone(),
        comes_back: task.history.waits_for_an_answer(),
    };
    go_back(night, task.id, kept, going_back)?;
    going_back::report_leftovers(night, began_on, "Setting work aside")
}

/// Keeps the changes that belong to no task, and goes back to the good tree. `what` they are begins
/// the sentence that says so.
pub fn discard(night: &mut Night, what: &str) -> Result<()> {
    let good = night.run().evidence().good.clone();
    let (Some(repo), Some(good), Some(tree)) = (Repo::of(&night.project)?, good, night.tree_id()?)
    else {
        return Ok(());
    };
    let work = night.changes(&good.tree, &tree)?;
    if work.is_empty() || persons_edits::have_the_checkout(night.run()) {
        return Ok(());
    }
    let mut going_back = keep_work(night, &repo, &good, &work)?;
    if free_the_branch(&repo, &good)? {
        going_back.branch = Some(good.clone());
    }
    let command = tree::bring_back_command(&going_back.kept);
    night.record(Event::Discarded(going_back))?;
    cli::say(format!(
        "{what} is set aside. This brings it back:\n    {command}"
    ));
    finish_going_back(night)?;
    going_back::report_leftovers(night, &good, "Setting work aside")
}

/// Going back would bring the markers of the person's conflicts back, and not their `operation`.
fn leave_in_place(night: &mut Night, task: &TaskId, operation: &str) -> Result<()> {
    let words = format!(
        "The unfinished work of task {task} stays in the files, since it ended a {operation} that \
         git cannot go back into"
    );
    night.note(Event::TaskReleased)?;
    going_back::report(night, words)
}

/// Says whether the branch may move. A merge that the agent left half done is forgotten, and goes
/// with its work. One from before the task is the person's.
fn free_the_branch(repo: &Repo, began_on: &SavedTree) -> Result<bool> {
    if began_on.midway_through().is_some() {
        return Ok(false);
    }
    if let Some(operation) = repo.unfinished()? {
        repo.forget(operation)?;
    }
    Ok(true)
}

/// Before another run begins: sets aside what the last one left of its task, so that the new
/// baseline is of finished work. Says whether it did. Work that the person has touched or committed
/// since is theirs, and stays.
pub fn leftovers_of_last_run(night: &mut Night) -> Result<bool> {
    let run = night.run();
    let Some(Assignment {
        task,
        saved: Some(began_on),
        ..
    }) = run.worker().assignment.clone()
    else {
        return Ok(false);
    };
    let (Some(repo), Some(ended_on)) =
        (Repo::of(&night.project)?, run.tree_the_loop_left().cloned())
    else {
        return Ok(false);
    };
    let is_finished = run
        .tasks
        .get(&task)
        .is_none_or(|task| task.state.is_finished());
    if is_finished || !run.worker().moves_on || run.own_branch().is_some() {
        return Ok(false);
    }
    let work = night.changes(&began_on.tree, &ended_on)?;
    if work.is_empty()
        || is_touched_since(night, &work, &ended_on)?
        || repo.commit("HEAD")? != began_on.head
        || began_on.midway_through() != repo.unfinished()?
    {
        return Ok(false);
    }
    let going_back = keep_work(night, &repo, &began_on, &work)?;
    let kept = KeptWork {
        name: going_back.kept.clone(),
        comes_back: true,
    };
    go_back(night, task, kept, going_back)?;
    Ok(true)
}

/// In a work tree that the night is done with: sets aside the work on the task that is held. It
/// comes back when that task is next given.
pub fn unfinished_work(night: &mut Night) -> Result<()> {
    finish_going_back(night)?;
    if_parked_or_skipped(night)?;
    let Some(Assignment {
        task,
        saved: Some(began_on),
        ..
    }) = night.run().worker().assignment.clone()
    else {
        return Ok(());
    };
    let work = changes_for_the_task(night)?;
    if work.is_empty() {
        return night.record(Event::TaskReleased);
    }
    let going_back = keep_work(
        night,
        &work_tree::repo_of(&night.project)?,
        &began_on,
        &work,
    )?;
    let kept = KeptWork {
        name: going_back.kept.clone(),
        comes_back: true,
    };
    go_back(night, task, kept, going_back)
}

fn is_touched_since(night: &mut Night, work: &[Change], then: &TreeId) -> Result<bool> {
    let Some(now) = night.tree_id()? else {
        return Ok(true);
    };
    let edits = night.changes(then, &now)?;
    Ok(edits
        .iter()
        .any(|edit| work.iter().any(|change| change.path == edit.path)))
}

/// Keeps `work` under a new ref, and gives the way back that leaves the branch alone.
fn keep_work(
    night: &Night,
    repo: &Repo,
    began_on: &SavedTree,
    work: &[Change],
) -> Result<GoingBack> {
    let moment = clock::now().timestamp_millis();
    let kept = git::kept_ref(&night.run().id, &format!("set-aside-{moment}"));
    let present = going_back::keep_work(night, repo, &kept, began_on, work)?;
    Ok(GoingBack {
        kept,
        branch: None,
        head: present.head,
    })
}

/// The record says so before any file moves, so that a crash leaves no claim without its work.
fn go_back(night: &mut Night, task: TaskId, kept: KeptWork, going_back: GoingBack) -> Result<()> {
    let when = if kept.comes_back {
        "It comes back when the task is next given, or with"
    } else {
        "This brings it back"
    };
    let command = tree::bring_back_command(&kept.name);
    let message =
        format!("the unfinished work of task {task} is set aside. {when}:\n    {command}");
    night.record(Event::SetAside {
        task,
        kept,
        going_back,
    })?;
    cli::say(message);
    finish_going_back(night)
}

/// Takes work that was set aside out of the files, if that has not been done to the end.
pub fn finish_going_back(night: &mut Night) -> Result<()> {
    if !night.is_at_the_work() {
        return Ok(());
    }
    let Some(going_back) = night.run().worker().going_back.clone() else {
        return Ok(());
    };
    let repo = Repo::needed_for(&night.project, "setting work aside")?;
    if let Some(saved) = &going_back.branch
        && repo.commit("HEAD")? == going_back.head
        && let Err(error) = going_back::restore_branch(night, &repo, saved)
    {
        // The files are what the next task works on, so the night can go on.
        let words =
            format!("A parked task's commits and staged files could not be undone: {error}");
        going_back::report(night, words)?;
    }
    repo.take_out(&going_back.kept)?;
    night.forget_tree();
    night.record(Event::WentBack)
}
