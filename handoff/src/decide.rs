//! `handoff reopen`, `skip` and `approve`, which are the person's.

use nightkit_core::base::{cli, text};
use nightkit_core::model::run::PersonsWord;
use nightkit_core::model::tasks::{Task, TaskList, TaskState};
use nightkit_core::store::night::Night;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::tasks::{NO_LIST, find};

const NOTE_LIMIT: usize = 10_000;

pub fn reopen(project: &Project, id: &str, why: &str) -> Result<Exit> {
    let why = text::one_line(why.trim());
    if why.len() > NOTE_LIMIT {
        return Err(Error::refused(format!(
            "a reason may have at most {NOTE_LIMIT} bytes"
        )));
    }
    let (mut night, list) = open(project, "`handoff reopen`")?;
    let task = find(&list, id)?;
    night.decide_task(
        &task.id,
        PersonsWord::Reopen {
            why: (!why.is_empty()).then_some(why),
        },
    )?;
    let with_it = list
        .tasks
        .iter()
        .filter(|other| other.history.skipped_with.as_ref() == Some(&task.id));
    cli::say(format!(
        "task {} is open, with fresh tries{}",
        task.id,
        and_so_are(with_it)
    ));
    Ok(Exit::Yes)
}

pub fn skip(project: &Project, id: &str) -> Result<Exit> {
    let (mut night, list) = open(project, "`handoff skip`")?;
    let task = find(&list, id)?;
    if task.state.is_finished() {
        return Err(Error::refused(format!(
            "task {} is finished, and its work is in the files. To be rid of it, undo that work and `handoff reopen` \
             the task first.",
            task.id
        )));
    }
    night.decide_task(&task.id, PersonsWord::Skip)?;
    let waiting = list.waiting_for(&task.id);
    let with_it = list
        .tasks
        .iter()
        .filter(|other| waiting.contains(&other.id));
    cli::say(format!(
        "task {} is skipped{}",
        task.id,
        and_so_are(with_it)
    ));
    Ok(Exit::Yes)
}

pub fn approve(project: &Project, id: &str) -> Result<Exit> {
    let (mut night, list) = open(project, "`handoff approve`")?;
    let task = find(&list, id)?;
    match task.state {
        TaskState::Review => night.decide_task(&task.id, PersonsWord::Approve)?,
        TaskState::Verified => {}
        other => {
            return Err(Error::refused(format!(
                "task {} is {other}, and only one in review can be approved",
                task.id
            )));
        }
    }
    cli::say(format!("task {} is verified", task.id));
    Ok(Exit::Yes)
}

fn open(project: &Project, call: &str) -> Result<(Night, TaskList)> {
    let mut night = Night::open_outside_episode(project, call)?;
    night.hear_claims()?;
    let list = night
        .run()
        .tasks
        .clone()
        .ok_or_else(|| Error::refused(NO_LIST))?;
    Ok((night, list))
}

/// `, and so is what waits for it: 2 ("Ship it")`.
fn and_so_are<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    let named = Vec::from_iter(
        tasks.map(|task| format!("{} (\"{}\")", task.id, text::clip(&task.description, 60))),
    );
    if named.is_empty() {
        return String::new();
    }
    format!(
        ", and so is what waits for it: {}",
        text::some_of(named.iter().map(String::as_str), 20, named.len() as u64)
    )
}
