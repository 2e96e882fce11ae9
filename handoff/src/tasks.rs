//! `handoff init`, `claim`, `tasks` and `next`.

use std::path::Path;

use nightkit_core::files::{self, Durability};
use nightkit_core::night::{Night, View};
use nightkit_core::project::Project;
use nightkit_core::tasks::{self, Claims, Task, TaskList, TaskState};
use nightkit_core::{Error, Exit, Result, cli, text};
use serde_json::{Value, json};

const NO_LIST: &str = "there is no task list; write MISSION.md and run `runaway-guard start`, or `handoff init FILE`";

pub fn init(project: &Project, file: &Path, section: Option<String>) -> Result<Exit> {
    let mut night = Night::open_outside_episode(project, "`handoff init`")?;
    night.hear_claims()?;
    night.freeze(night.read_tasks(file, section, true)?)?;
    night.commit()?;
    night.inspect()?;
    night.commit()?;
    if let Some(list) = &night.run().tasks {
        let states =
            [TaskState::Open, TaskState::Claimed, TaskState::Verified].map(|it| format!("{} {it}", list.count(it)));
        cli::say(format!(
            "froze {} from {}: {}",
            text::count(list.tasks.len(), "task"),
            file.display(),
            states.join(", ")
        ));
    }
    Ok(Exit::Yes)
}

/// The list, with the claims that a running agent has made and that are not in the record yet.
pub fn current(project: &Project, view: &View) -> Option<TaskList> {
    let mut list = view.run.tasks.clone()?;
    if view.run.episode.is_some() {
        list.apply(&list.review(project).claims, None);
    }
    Some(list)
}

/// A claim goes into `tasks.json`, which the agent can always write.
pub fn claim(project: &Project, ids: &[String]) -> Result<Exit> {
    let mut list = current(project, &View::fresh(project)?).ok_or_else(|| Error::refused(NO_LIST))?;
    let find = |id: &String| {
        let named = |task: &&Task| task.id.eq_ignore_ascii_case(id.trim_start_matches('#'));
        let found = list.tasks.iter().find(|task| task.id == *id).or_else(|| list.tasks.iter().find(named));
        found.cloned().ok_or_else(|| Error::refused(format!("no task has the id `{id}`; `handoff tasks` lists them")))
    };
    let claimed = ids.iter().map(find).collect::<Result<Vec<Task>>>()?;
    let (lock, path) = (project.lock_state()?, tasks::published(project));
    match files::read_text(&path, 2 * tasks::SIZE_LIMIT)?.filter(|text| !text.trim().is_empty()) {
        // Edited in place, so that neither the agent's proposals nor its tampering is written over.
        Some(text) => {
            let edited =
                with_passes(&text, &claimed).ok_or_else(|| Error::input(&path, "it has been rewritten; remove it"))?;
            files::replace(&path, edited, Durability::Synced)?;
        }
        None => {
            list.apply(
                &Claims { claimed: claimed.iter().map(|task| task.id.clone()).collect(), ..Claims::default() },
                None,
            );
            list.publish(project)?;
        }
    }
    drop(lock);
    View::fresh(project)?;
    for task in claimed {
        let state =
            if task.state == TaskState::Verified { "is verified already" } else { "is claimed; the next gate decides" };
        cli::say(format!("task {} {state}", task.id));
    }
    Ok(Exit::Yes)
}

fn with_passes(text: &str, claimed: &[Task]) -> Option<String> {
    let mut items: Vec<Value> = serde_json::from_str(text).ok()?;
    for task in claimed {
        let is_it = |item: &&mut Value| item["id"] == *task.id || task.id.parse().is_ok_and(|id: u64| item["id"] == id);
        items.iter_mut().find(is_it)?["passes"] = true.into();
    }
    Some(serde_json::to_string_pretty(&items).ok()? + "\n")
}

pub fn list(project: &Project, as_json: bool) -> Result<Exit> {
    let tasks = current(project, &View::fresh(project)?).map(|list| list.tasks).unwrap_or_default();
    if as_json {
        let items =
            tasks.iter().map(|task| json!({"id": task.id, "description": task.description, "state": task.state}));
        return cli::print_json(&Vec::from_iter(items)).map(|()| Exit::Yes);
    }
    if tasks.is_empty() {
        cli::say(NO_LIST);
    }
    let lines: String =
        tasks.iter().map(|task| format!("{}\t{:8}\t{}\n", task.id, task.state, task.description)).collect();
    cli::print(text::printable(&lines).as_bytes()).map(|()| Exit::Yes)
}

pub fn next(project: &Project) -> Result<Exit> {
    let list = current(project, &View::fresh(project)?);
    let Some(task) = list.as_ref().and_then(TaskList::next) else {
        cli::say(if list.is_some() { "every task is verified" } else { NO_LIST });
        return Ok(Exit::No);
    };
    cli::print(text::printable(&format!("{}\t{}\n", task.id, task.description)).as_bytes()).map(|()| Exit::Yes)
}
