//! `handoff claim`. A claim goes into `tasks.json` and its reason into the log, which the agent can
//! always write.

use std::collections::HashSet;

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{self, NO_LIST, Task, TaskList, TaskState};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{log, task_files};
use nightkit_core::{Error, Exit, Result};

use crate::task_list;

const REASON_LIMIT: usize = 10_000;

pub fn claim(project: &Project, ids: &[String], why: Option<&str>) -> Result<Exit> {
    let why = why.map(checked_reason).transpose()?;
    let run = task_list::current_run(project)?;
    let named = named_tasks(&run, ids)?;
    let (Some(list), false) = (&run.tasks.list, named.is_empty()) else {
        log::append(project, &[claim_entry(None, why)])?;
        cli::say("the reason is noted; the next gate decides");
        return Ok(Exit::Yes);
    };

    let claimable = run.claimable();
    let mut claimed = Vec::new();
    let mut refusals = Vec::new();
    for task in named {
        match refusal(&run, task, &claimable) {
            Some(refusal) => refusals.push(refusal),
            None => claimed.push(task),
        }
    }
    log_claims(project, &claimed, why)?;
    task_files::claim(project, list, &claimed)?;
    // Outside an episode, this takes the claims into the record at once.
    View::fresh(project)?;

    for task in &claimed {
        cli::say(confirmation(task));
    }
    if let Some(reminder) = reminder_of_subtasks(list, &claimed) {
        cli::say(reminder);
    }
    if !refusals.is_empty() {
        return Err(Error::refused(refusals.join("\n")));
    }
    Ok(Exit::Yes)
}

fn checked_reason(why: &str) -> Result<&str> {
    let why = why.trim();
    if why.is_empty() || why.len() > REASON_LIMIT {
        return Err(Error::refused(format!(
            "a reason must have some words, and at most {REASON_LIMIT} bytes"
        )));
    }
    Ok(why)
}

/// With no ids, a reason is for the task that is assigned, or for no task if none is left to do.
fn named_tasks<'a>(run: &'a Run, ids: &[String]) -> Result<Vec<&'a Task>> {
    if !ids.is_empty() {
        let list = run
            .tasks
            .list
            .as_ref()
            .ok_or_else(|| Error::refused(NO_LIST))?;
        let tasks = ids.iter().map(|id| list.find_or_explain(id));
        return tasks.map(|task| task.map_err(Error::refused)).collect();
    }
    if let Some(assigned) = run.assigned_task() {
        return Ok(vec![assigned]);
    }
    if !run.works_without_a_task() {
        return Err(Error::refused(
            "say which task the reason is for: `handoff claim ID --why TEXT`",
        ));
    }
    Ok(Vec::new())
}

fn refusal(run: &Run, task: &Task, claimable: &HashSet<TaskId>) -> Option<String> {
    let id = &task.id;
    if matches!(task.state, TaskState::Parked | TaskState::Skipped) {
        return Some(format!(
            "task {id} is {}, and only a person's `handoff reopen` opens it",
            task.state
        ));
    }
    if task.state.is_finished() || claimable.contains(id) {
        return None;
    }
    if run.held_by_others().contains(id) {
        return Some(format!("task {id} is not claimed: another worker has it"));
    }
    let assigned = run.assigned_id().or(run.skipped_task_in_hand())?;
    Some(format!(
        "task {id} is not claimed: this iteration is for task {assigned} alone, and task {id} \
         has no `verify:` of its own. It will have its turn."
    ))
}

fn claim_entry(task: Option<&Task>, why: Option<&str>) -> Entry<'static> {
    let subject = task.map_or("the work".into(), |task| format!("task {}", task.id));
    let message = match why {
        Some(why) => format!("{subject} is claimed, with a reason: {why}"),
        None => format!("{subject} is claimed again"),
    };
    let extra = Extra {
        claim: task.map(|task| task.id.clone()),
        why: why.map(text::one_line),
        ..Extra::default()
    };
    Entry::new(clock::now(), Level::Note, &message, &extra)
}

/// Logs what `tasks.json` cannot show: a reason, or that a claim which stands is made again.
fn log_claims(project: &Project, claimed: &[&Task], why: Option<&str>) -> Result<()> {
    let mut entries = Vec::new();
    for task in claimed {
        if why.is_some() || task.state == TaskState::Claimed {
            entries.push(claim_entry(Some(task), why));
        }
    }
    if entries.is_empty() {
        return Ok(());
    }
    log::append(project, &entries)
}

/// A subtask that was done with its task and is not claimed would be given out with no work left.
fn reminder_of_subtasks(list: &TaskList, claimed: &[&Task]) -> Option<String> {
    let mut mentioned: HashSet<&TaskId> = claimed.iter().map(|task| &task.id).collect();
    let mut open: Vec<&str> = Vec::new();
    for task in claimed.iter().filter(|task| task.subtasks > 0) {
        for subtask in list.subtasks_of(&task.id) {
            if subtask.state == TaskState::Open && mentioned.insert(&subtask.id) {
                open.push(&subtask.id);
            }
        }
    }
    if open.is_empty() {
        return None;
    }
    Some(format!(
        "still open under it: {}. Claim now each that is done",
        tasks::some_tasks(&open)
    ))
}

fn confirmation(task: &Task) -> String {
    let id = &task.id;
    match task.state {
        TaskState::Verified => format!("task {id} is verified already"),
        TaskState::Review => {
            format!("task {id} is finished already, and waits for a person's review")
        }
        _ => format!("task {id} is claimed; the next gate decides"),
    }
}
