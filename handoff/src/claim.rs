//! `handoff claim`. A claim goes into `tasks.json` and its reason into the log, which the agent can always write.

use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{self, Claims, Task, TaskList, TaskState};
use nightkit_core::store::night::View;
use nightkit_core::sys::log::{self, Entry, Extra, Level};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};
use serde_json::Value;

use crate::tasks::{NO_LIST, find, with_unheard_claims};

const REASON_LIMIT: usize = 10_000;

pub fn claim(project: &Project, ids: &[String], why: Option<&str>) -> Result<Exit> {
    let why = why.map(str::trim);
    if why.is_some_and(|why| why.is_empty() || why.len() > REASON_LIMIT) {
        return Err(Error::refused(format!(
            "a reason must have some words, and at most {REASON_LIMIT} bytes"
        )));
    }
    let run = with_unheard_claims(project, &View::fresh(project)?);
    let named = named_tasks(&run, ids)?;
    if named.is_empty() {
        log::append(project, &[logged_claim(None, why)])?;
        cli::say("the reason is noted; the next gate decides");
        return Ok(Exit::Yes);
    }
    let mut claimed = Vec::new();
    let mut refusals = Vec::new();
    for task in named {
        match refusal(&run, task) {
            Some(refusal) => refusals.push(refusal),
            None => claimed.push(task),
        }
    }
    // `tasks.json` can show neither a reason, nor that a claim which stands is made again.
    let logged = claimed
        .iter()
        .filter(|task| why.is_some() || task.state == TaskState::Claimed);
    let entries = Vec::from_iter(logged.map(|task| logged_claim(Some(task), why)));
    if !entries.is_empty() {
        log::append(project, &entries)?;
    }
    if let Some(list) = &run.tasks {
        mark_as_passing(project, list, &claimed)?;
    }
    View::fresh(project)?;
    for task in claimed {
        cli::say(match task.state {
            TaskState::Verified => format!("task {} is verified already", task.id),
            TaskState::Review => format!(
                "task {} is finished already, and waits for a person's review",
                task.id
            ),
            _ => format!("task {} is claimed; the next gate decides", task.id),
        });
    }
    if refusals.is_empty() {
        Ok(Exit::Yes)
    } else {
        Err(Error::refused(refusals.join("\n")))
    }
}

/// With no ids, a reason is for the task that is held, or for no task if none is left to do.
fn named_tasks<'a>(run: &'a Run, ids: &[String]) -> Result<Vec<&'a Task>> {
    if !ids.is_empty() {
        let list = run.tasks.as_ref().ok_or_else(|| Error::refused(NO_LIST))?;
        return ids.iter().map(|id| find(list, id)).collect();
    }
    if let Some(held) = run.assigned_task() {
        return Ok(vec![held]);
    }
    if run.has_tasks_to_do() {
        return Err(Error::refused(
            "say which task the reason is for: `handoff claim ID --why TEXT`",
        ));
    }
    Ok(Vec::new())
}

fn refusal(run: &Run, task: &Task) -> Option<String> {
    let id = &task.id;
    if matches!(task.state, TaskState::Parked | TaskState::Skipped) {
        return Some(format!(
            "task {id} is {}, and only a person's `handoff reopen` opens it",
            task.state
        ));
    }
    if task.state.is_finished() || run.may_claim(task) {
        return None;
    }
    let held = &run.assigned_task()?.id;
    Some(format!(
        "task {id} is not claimed: this iteration is for task {held} alone, and task {id} has no `verify:` of its \
         own. It will have its turn."
    ))
}

fn logged_claim(task: Option<&Task>, why: Option<&str>) -> Entry<'static> {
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

fn mark_as_passing(project: &Project, list: &TaskList, claimed: &[&Task]) -> Result<()> {
    let _lock = project.lock_state()?;
    let path = tasks::published(project);
    let text = files::read_text(&path, 2 * tasks::SIZE_LIMIT)?.unwrap_or_default();
    if text.trim().is_empty() {
        let mut list = list.clone();
        let claims = Claims {
            claimed: claimed.iter().map(|task| task.id.clone()).collect(),
            ..Claims::default()
        };
        list.apply(&claims, None, None);
        return list.publish(project);
    }
    // Edited in place, so that neither the agent's proposals nor its tampering is written over.
    let edited = with_passes(&text, claimed)
        .ok_or_else(|| Error::input(&path, "it has been rewritten; remove it"))?;
    files::replace(&path, edited, Durability::Synced)
}

fn with_passes(text: &str, claimed: &[&Task]) -> Option<String> {
    let mut items: Vec<Value> = serde_json::from_str(text).ok()?;
    for task in claimed {
        let is_it = |item: &&mut Value| {
            item["id"] == *task.id || task.id.parse().is_ok_and(|id: u64| item["id"] == id)
        };
        items.iter_mut().find(is_it)?["passes"] = true.into();
    }
    Some(serde_json::to_string_pretty(&items).ok()? + "\n")
}
