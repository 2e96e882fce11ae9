//! Adding, reopening, skipping and approving a task.

use super::words;
use crate::base::text;
use crate::model::ids::TaskId;
use crate::model::run::Event;
use crate::model::tasks::{Author, NO_LIST, NewTask, Task, TaskDecision, TaskList, TaskState};
use crate::store::night::Night;
use crate::store::{inspection, missions};
use crate::sys::task_files::{self, DESCRIPTION_LIMIT, TASK_LIMIT};
use crate::{Error, Result};

const DEPENDENTS_SHOWN: usize = 20;

/// A task that is on the list now.
pub struct Added {
    /// Its id.
    pub id: TaskId,
    /// That, in a sentence.
    pub confirmation: String,
}

/// `new` with its words on one line, or why it cannot be a task.
pub fn checked_task(mut new: NewTask) -> Result<NewTask> {
    new.description = task_files::tidy(&new.description);
    if new.description.is_empty() || new.description.len() > DESCRIPTION_LIMIT {
        return Err(Error::refused(format!(
            "a task must have some words, and at most {DESCRIPTION_LIMIT} bytes"
        )));
    }
    if let Some(command) = &new.verify
        && (command.trim().is_empty() || command.len() > DESCRIPTION_LIMIT)
    {
        return Err(Error::refused(format!(
            "--verify needs a command, of at most {DESCRIPTION_LIMIT} bytes"
        )));
    }
    Ok(new)
}

/// Puts a task at the end of the list, unless the very same one is still to be done.
pub fn add(night: &mut Night, new: NewTask) -> Result<Added> {
    let new = checked_task(new)?;
    if night.run().tasks.list.is_none() && !night.run().is_going() {
        // `--after` may name a task of the mission, and the new id must not be one of theirs.
        let mission = missions::read_again(night)?;
        missions::freeze(night, mission)?;
    }
    let list = night.run().tasks.list.clone().unwrap_or_default();
    if list.tasks.len() >= TASK_LIMIT {
        return Err(Error::refused(format!(
            "the list is full, with {TASK_LIMIT} tasks"
        )));
    }
    let task = list
        .make_task(&new, Author::Person)
        .map_err(Error::refused)?;
    if let Some(twin) = list.tasks.iter().find(|other| is_twin(other, &task)) {
        return Ok(Added {
            id: twin.id.clone(),
            confirmation: format!("task {} says that already, and is {}", twin.id, twin.state),
        });
    }
    let id = task.id.clone();
    let mut confirmation = format!("added task {id}: {}", text::clip(&task.description, 200));
    if !night.run().is_going() {
        confirmation += "\nThe next run takes it up.";
    }
    night.note(Event::TaskAdded(task.into()))?;
    Ok(Added { id, confirmation })
}

fn is_twin(old: &Task, new: &Task) -> bool {
    old.is_unfinished()
        && old.description == new.description
        && old.verify == new.verify
        && old.after == new.after
}

/// Opens the task `name` with fresh tries, and has its prompt carry `why`.
pub fn reopen(night: &mut Night, name: &str, why: &str) -> Result<String> {
    let why = words::optional(why, "a reason")?;
    let (list, task) = find(night, name)?;
    let id = &task.id;
    decide(night, id, TaskDecision::Reopen { why })?;

    let all = list.tasks.iter();
    let dependents = all.filter(|other| other.history.skipped_with.as_ref() == Some(id));
    let clause = dependents_clause(dependents);
    Ok(format!("task {id} is open, with fresh tries{clause}"))
}

/// Takes the task `name` off the list, with whatever waits for it.
pub fn skip(night: &mut Night, name: &str) -> Result<String> {
    let (list, task) = find(night, name)?;
    let id = &task.id;
    if task.state.is_finished() {
        return Err(Error::refused(format!(
            "task {id} is finished, and its work is in the files. To be rid of it, undo that \
             work and `handoff reopen` the task first."
        )));
    }
    decide(night, id, TaskDecision::Skip)?;

    let waiting = list.waiting_for(id);
    let all = list.tasks.iter();
    let clause = dependents_clause(all.filter(|other| waiting.contains(&other.id)));
    Ok(format!("task {id} is skipped{clause}"))
}

/// Makes the task `name` verified, if it is in review.
pub fn approve(night: &mut Night, name: &str) -> Result<String> {
    let (_, task) = find(night, name)?;
    let id = &task.id;
    match task.state {
        TaskState::Review => decide(night, id, TaskDecision::Approve)?,
        TaskState::Verified => {}
        state => {
            return Err(Error::refused(format!(
                "task {id} is {state}, and only one in review can be approved"
            )));
        }
    }
    Ok(format!("task {id} is verified"))
}

/// The list as it stands, and the task in it that `name` means.
fn find(night: &mut Night, name: &str) -> Result<(TaskList, Task)> {
    take_claims_between_episodes(night)?;
    let run = night.run();
    let Some(list) = run.tasks.list.clone() else {
        return Err(Error::refused(NO_LIST));
    };
    let task = list.find_or_explain(name).map_err(Error::refused)?.clone();
    let mut workers = run.workers();
    if run.is_going() && workers.any(|(_, worker)| worker.unlanded_tasks().contains(&task.id)) {
        return Err(Error::refused(format!(
            "task {} is finished, and on its way to the branch; try again once it has landed",
            task.id
        )));
    }
    Ok((list, task))
}

/// A running agent may be half way through writing the list.
pub(super) fn take_claims_between_episodes(night: &mut Night) -> Result<()> {
    if night.run().episode().is_none() {
        inspection::take_claims(night)?;
    }
    Ok(())
}

/// The agents' copies of the list come first. One that still had the task as done would read as a
/// claim, and one that was written anew would lose the claims that no tool has taken yet.
pub(super) fn decide(night: &mut Night, id: &TaskId, decision: TaskDecision) -> Result<()> {
    if !matches!(decision, TaskDecision::Approve) {
        let mut places = vec![night.project.home().clone()];
        if night.run().is_going_on_a_branch() {
            let workers = night.run().workers();
            places.extend(workers.map(|(worker, _)| night.vault.tree_of(&night.project, worker)));
        }
        for place in &places {
            task_files::withdraw_claim(place, id)?;
        }
    }
    night.note(Event::TaskDecided {
        task: id.clone(),
        decision,
    })
}

/// `, and so is what waits for it: 2 ("Ship it")`.
fn dependents_clause<'a>(dependents: impl Iterator<Item = &'a Task>) -> String {
    let names: Vec<String> = dependents
        .map(|task| format!("{} (\"{}\")", task.id, text::clip(&task.description, 60)))
        .collect();
    if names.is_empty() {
        return String::new();
    }
    let total = names.len() as u64;
    let shown = text::some_of(names.iter().map(String::as_str), DEPENDENTS_SHOWN, total);
    format!(", and so is what waits for it: {shown}")
}
