//! `handoff reopen`, `skip` and `approve`, which are the person's.

use nightkit_core::base::{cli, text};
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::{Task, TaskDecision, TaskList, TaskState};
use nightkit_core::store::inspection;
use nightkit_core::store::night::Night;
use nightkit_core::store::open;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::task_list::{self, NO_LIST};

const NOTE_LIMIT: usize = 10_000;
const DEPENDENTS_SHOWN: usize = 20;

pub fn reopen(project: &Project, id: &str, why: &str) -> Result<Exit> {
    let why = checked_note(why)?;
    let mut night = open::outside_episode(project, "`handoff reopen`")?;
    let list = current_list(&mut night)?;
    let id = &task_list::find(&list, id)?.id;
    record(&mut night, id, TaskDecision::Reopen { why })?;

    let dependents = list
        .tasks
        .iter()
        .filter(|other| other.history.skipped_with.as_ref() == Some(id));
    let clause = dependents_clause(dependents);
    cli::say(format!("task {id} is open, with fresh tries{clause}"));
    Ok(Exit::Yes)
}

pub fn skip(project: &Project, id: &str) -> Result<Exit> {
    let mut night = open::outside_episode(project, "`handoff skip`")?;
    let list = current_list(&mut night)?;
    let task = task_list::find(&list, id)?;
    let id = &task.id;
    if task.state.is_finished() {
        return Err(Error::refused(format!(
            "task {id} is finished, and its work is in the files. To be rid of it, undo that \
             work and `handoff reopen` the task first."
        )));
    }
    record(&mut night, id, TaskDecision::Skip)?;

    let waiting = list.waiting_for(id);
    let dependents = list
        .tasks
        .iter()
        .filter(|other| waiting.contains(&other.id));
    let clause = dependents_clause(dependents);
    cli::say(format!("task {id} is skipped{clause}"));
    Ok(Exit::Yes)
}

pub fn approve(project: &Project, id: &str) -> Result<Exit> {
    let mut night = open::outside_episode(project, "`handoff approve`")?;
    let list = current_list(&mut night)?;
    let task = task_list::find(&list, id)?;
    let id = &task.id;
    match task.state {
        TaskState::Review => record(&mut night, id, TaskDecision::Approve)?,
        TaskState::Verified => {}
        state => {
            return Err(Error::refused(format!(
                "task {id} is {state}, and only one in review can be approved"
            )));
        }
    }
    cli::say(format!("task {id} is verified"));
    Ok(Exit::Yes)
}

fn record(night: &mut Night, task: &TaskId, decision: TaskDecision) -> Result<()> {
    night.record(Event::TaskDecided {
        task: task.clone(),
        decision,
    })
}

/// The person's note as one line, or `None` if it has no words.
fn checked_note(why: &str) -> Result<Option<String>> {
    let note = text::one_line(why.trim());
    if note.len() > NOTE_LIMIT {
        return Err(Error::refused(format!(
            "a reason may have at most {NOTE_LIMIT} bytes"
        )));
    }
    Ok(if note.is_empty() { None } else { Some(note) })
}

/// Records the claims made so far, and gives the list as it then stands.
fn current_list(night: &mut Night) -> Result<TaskList> {
    inspection::take_claims(night)?;
    let list = night.run().tasks.list.clone();
    list.ok_or_else(|| Error::refused(NO_LIST))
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
