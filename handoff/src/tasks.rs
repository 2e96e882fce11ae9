//! `handoff init`, `tasks` and `next`.

use std::collections::HashMap;
use std::path::Path;

use nightkit_core::base::{cli, text};
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::tasks::{Layout, NO_LIST, Task, TaskList, TaskState};
use nightkit_core::store::open;
use nightkit_core::store::workers;
use nightkit_core::store::{inspection, missions};
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};
use serde_json::Value;

use crate::task_list;

pub fn init(project: &Project, file: &Path, layout: Layout) -> Result<Exit> {
    let mut night = open::outside_episode(project, "`handoff init`")?;
    workers::require_only_one(night.run(), "`handoff init`")?;
    inspection::take_claims(&mut night)?;
    let mission = missions::read_named(&night, file, layout)?;
    missions::freeze(&mut night, mission)?;
    night.save()?;
    // Any finding against the old list is gone now.
    inspection::inspect(&mut night)?;
    night.save()?;

    if let Some(list) = &night.run().tasks.list {
        let total = text::count(list.tasks.len(), "task");
        cli::say(format!(
            "froze {total} from {}: {}",
            file.display(),
            list.counts_in_words()
        ));
    }
    Ok(Exit::Yes)
}

pub fn list_as_json(project: &Project) -> Result<Exit> {
    let run = task_list::current_run(project)?;

    let tasks = run.tasks.all().iter();
    let items: Vec<Value> = tasks.map(|task| task.to_json(run.max_tries())).collect();
    cli::print_json(&items)?;
    Ok(Exit::Yes)
}

pub fn list(project: &Project) -> Result<Exit> {
    let Some(list) = task_list::current_run(project)?.tasks.list else {
        cli::say(NO_LIST);
        return Ok(Exit::Yes);
    };
    let headings = list.needed_headings();
    let mut lines = String::new();
    for task in &list.tasks {
        let words = columns_of_words(task, &headings);
        lines += &format!("{}\t{:8}\t{words}\n", task.id, task.state);
    }
    cli::print(text::printable(&lines).as_bytes())?;
    Ok(Exit::Yes)
}

pub fn next(project: &Project) -> Result<Exit> {
    let run = task_list::current_run(project)?;
    let Some(list) = &run.tasks.list else {
        cli::say(NO_LIST);
        return Ok(Exit::No);
    };
    let Some(task) = run.next_task() else {
        cli::say(why_none_is_next(list));
        return Ok(Exit::No);
    };
    let words = columns_of_words(task, &list.needed_headings());
    let line = format!("{}\t{words}\n", task.id);
    cli::print(text::printable(&line).as_bytes())?;
    Ok(Exit::Yes)
}

/// The description, and after a tab the heading if the description says too little alone.
fn columns_of_words(task: &Task, headings: &HashMap<&TaskId, &str>) -> String {
    match headings.get(&task.id) {
        Some(heading) => format!("{}\t{heading}", task.description),
        None => task.description.clone(),
    }
}

fn why_none_is_next(list: &TaskList) -> String {
    if list.count(TaskState::Verified) == list.tasks.len() {
        return "every task is verified".to_owned();
    }
    format!("no task is ready: {}", list.counts_in_words())
}
