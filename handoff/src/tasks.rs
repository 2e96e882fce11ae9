//! `handoff init`, `tasks` and `next`.

use std::path::Path;

use nightkit_core::base::{cli, text};
use nightkit_core::model::tasks::{Layout, TaskList, TaskState};
use nightkit_core::store::night::Night;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};
use serde_json::Value;

use crate::task_list::{self, NO_LIST};

pub fn init(project: &Project, file: &Path, layout: Layout) -> Result<Exit> {
    let mut night = Night::open_outside_episode(project, "`handoff init`")?;
    night.hear_claims()?;
    let tasks = night.read_tasks(file, layout, true)?;
    night.freeze(tasks)?;
    night.commit()?;
    night.inspect()?;
    night.commit()?;
    if let Some(list) = &night.run().tasks {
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
    let counts_tries = run.max_tries().is_some();
    let tasks = run.tasks.iter().flat_map(|list| &list.tasks);
    let items: Vec<Value> = tasks.map(|task| task.to_json(counts_tries)).collect();
    cli::print_json(&items)?;
    Ok(Exit::Yes)
}

pub fn list(project: &Project) -> Result<Exit> {
    let Some(list) = task_list::current_run(project)?.tasks else {
        cli::say(NO_LIST);
        return Ok(Exit::Yes);
    };
    let mut lines = String::new();
    for task in &list.tasks {
        lines += &format!("{}\t{:8}\t{}\n", task.id, task.state, task.description);
    }
    cli::print(text::printable(&lines).as_bytes())?;
    Ok(Exit::Yes)
}

pub fn next(project: &Project) -> Result<Exit> {
    let run = task_list::current_run(project)?;
    let Some(list) = &run.tasks else {
        cli::say(NO_LIST);
        return Ok(Exit::No);
    };
    let Some(task) = run.next_task() else {
        cli::say(why_none_is_next(list));
        return Ok(Exit::No);
    };
    let mut line = format!("{}\t{}", task.id, task.description);
    if let Some(heading) = &task.heading
        && list
            .repeated_descriptions()
            .contains(task.description.as_str())
    {
        line += &format!("\t{heading}");
    }
    line.push('\n');
    cli::print(text::printable(&line).as_bytes())?;
    Ok(Exit::Yes)
}

fn why_none_is_next(list: &TaskList) -> String {
    if list.count(TaskState::Verified) == list.tasks.len() {
        return "every task is verified".to_owned();
    }
    format!("no task is ready: {}", list.counts_in_words())
}
