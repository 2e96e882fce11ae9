//! Giving out a task, and ending a try at it. The gate and the guard share these.

use super::night::Night;
use crate::Result;
use crate::base::{cli, secrets, text};
use crate::model::ids::TaskId;
use crate::model::run::{Assignment, Event, OpenTry};
use crate::model::tasks::{FailedTry, ParkCause, Task};
use crate::model::tree::Change;
use crate::sys::git::{BroughtBack, Repo};

/// How many changed files the account of a try names.
const FILES_NAMED: usize = 8;

/// Gives the worker the next task that is ready, unless it holds one, with any work that was kept
/// for it.
pub fn give_task(night: &mut Night) -> Result<()> {
    let held = night
        .run()
        .worker()
        .assignment
        .as_ref()
        .map(|held| held.task.clone());
    if night.run().max_tries().is_none() {
        if held.is_some() {
            night.note(Event::TaskReleased)?;
        }
        return Ok(());
    }
    if night.run().own_draft().is_some() {
        return Ok(());
    }
    let Some(task) = night.run().next_task().cloned() else {
        return Ok(());
    };
    if held.as_ref() != Some(&task.id) {
        let saved = night.keep_tree("task")?;
        let work = night.work_id()?;
        night.note(Event::TaskGiven {
            task: task.id.clone(),
            work,
            saved,
        })?;
        if night.run().has_several_workers() {
            // Its copy may still have the task as done, which would read as a claim.
            night.publish_tasks()?;
        }
    }
    match task.history.kept {
        Some(kept) if kept.comes_back => bring_back(night, task.id, &kept.name),
        _ => Ok(()),
    }
}

fn bring_back(night: &mut Night, task: TaskId, kept: &str) -> Result<()> {
    // The task must be on record as begun without this work, or a crash would leave it looking like
    // no work at all.
    night.save()?;
    let outcome = match Repo::of(&night.project)? {
        Some(repo) if repo.commit(kept)?.is_some() => Some(repo.bring_back(kept)?),
        _ => None,
    };
    night.forget_tree();
    cli::say(match &outcome {
        Some(BroughtBack::Applied) => format!("task {task} has its earlier work back"),
        Some(BroughtBack::Conflict(path)) => format!(
            "task {task} begins afresh, since its earlier work no longer applies to {}. It stays \
             at {kept}",
            path.display()
        ),
        None => format!("task {task} begins afresh, since {kept} is gone"),
    });
    let applied = outcome == Some(BroughtBack::Applied);
    night.note(Event::BroughtBack { task, applied })
}

/// Ends the try under way, if there is one, and parks its task if that is due.
pub fn end_try(night: &mut Night) -> Result<()> {
    let Some(task) = night.run().assigned_task().cloned() else {
        return Ok(());
    };
    let ending = night.run().worker().open_try().cloned();
    let park_cause = night.run().reason_to_park(ending.as_ref());
    if ending.is_none() && park_cause.is_none() {
        return Ok(());
    }
    if let Some(ending) = &ending {
        let failed = account_of(night, &task, ending)?;
        night.note(Event::TryEnded {
            task: task.id.clone(),
            failed,
        })?;
    }
    let Some(cause) = park_cause else {
        return night.save();
    };
    let tries = night
        .run()
        .tasks
        .get(&task.id)
        .map_or(0, |task| task.history.tries);
    let how = match cause {
        ParkCause::Questions(_) => "until its question is answered".to_owned(),
        _ => format!("after {}", text::tries(tries)),
    };
    night.record(Event::Parked {
        task: task.id.clone(),
        cause,
    })?;
    cli::say(format!("task {} is parked {how}", task.id));
    Ok(())
}

/// What the try did and why that was not enough, if it counts as a try.
fn account_of(night: &mut Night, task: &Task, ending: &OpenTry) -> Result<Option<FailedTry>> {
    if !ending.counts() {
        return Ok(None);
    }
    let mut deeds = Vec::new();
    let changes = changes_for_the_task(night)?;
    if !changes.is_empty() {
        let first = changes.iter().take(FILES_NAMED);
        let paths: Vec<String> = first
            .map(|change| change.path.display().to_string())
            .collect();
        let paths = text::some_of(
            paths.iter().map(String::as_str),
            FILES_NAMED,
            changes.len() as u64,
        );
        deeds.push(format!("changed {paths}"));
    }
    if let Some(checkpoint) = &ending.checkpoint {
        deeds.push(format!(
            "said \"{}\"",
            text::clip(&secrets::mask(checkpoint), 300)
        ));
    }
    let why = night.run().why_unfinished(task, ending);
    Ok(Some(FailedTry {
        did: (!deeds.is_empty()).then(|| deeds.join(", and ")),
        why: text::clip(&why, 1000).into(),
    }))
}

/// What the held task's tries have changed so far.
pub(super) fn changes_for_the_task(night: &mut Night) -> Result<Vec<Change>> {
    let Some(Assignment {
        saved: Some(began_on),
        ..
    }) = night.run().worker().assignment.clone()
    else {
        return Ok(Vec::new());
    };
    match night.tree_id()? {
        Some(tree) => night.changes(&began_on.tree, &tree),
        None => Ok(Vec::new()),
    }
}
