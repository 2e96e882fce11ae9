//! `handoff init`, `tasks` and `next`.

use std::path::Path;

use nightkit_core::base::{cli, text};
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{Layout, Task, TaskList, TaskState};
use nightkit_core::store::night::{Night, View};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

pub const NO_LIST: &str =
    "there is no task list; write MISSION.md and run `runaway-guard start`, or `handoff init FILE`";

pub fn init(project: &Project, file: &Path, layout: Layout) -> Result<Exit> {
    let mut night = Night::open_outside_episode(project, "`handoff init`")?;
    night.hear_claims()?;
    night.freeze(night.read_tasks(file, layout, true)?)?;
    night.commit()?;
    night.inspect()?;
    night.commit()?;
    if let Some(list) = &night.run().tasks {
        let tasks = text::count(list.tasks.len(), "task");
        cli::say(format!(
            "froze {tasks} from {}: {}",
            file.display(),
            list.counts_in_words()
        ));
    }
    Ok(Exit::Yes)
}

/// The run, with the claims that a running agent has made and that are not in the record yet.
pub fn with_unheard_claims(project: &Project, view: &View) -> Run {
    let mut run = view.run.clone();
    let held = run.assigned_task().map(|task| task.id.clone());
    if run.episode.is_some()
        && let Some(list) = &mut run.tasks
    {
        list.apply(&list.review(project).claims, None, held.as_ref());
    }
    run
}

/// The task that `id` names, in any letter case and with or without a `#`.
pub fn find<'a>(list: &'a TaskList, id: &str) -> Result<&'a Task> {
    let exact = list.tasks.iter().find(|task| task.id == id);
    let loose = || {
        list.tasks
            .iter()
            .find(|task| task.id.eq_ignore_ascii_case(id.trim_start_matches('#')))
    };
    exact.or_else(loose).ok_or_else(|| {
        Error::refused(format!(
            "no task has the id `{id}`; `handoff tasks` lists them"
        ))
    })
}

pub fn list_as_json(project: &Project) -> Result<Exit> {
    let run = with_unheard_claims(project, &View::fresh(project)?);
    let tasks = run.tasks.iter().flat_map(|list| &list.tasks);
    cli::print_json(&Vec::from_iter(
        tasks.map(|task| task.to_json(run.max_tries().is_some())),
    ))?;
    Ok(Exit::Yes)
}

pub fn list(project: &Project) -> Result<Exit> {
    let Some(list) = with_unheard_claims(project, &View::fresh(project)?).tasks else {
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
    let run = with_unheard_claims(project, &View::fresh(project)?);
    let Some(list) = &run.tasks else {
        cli::say(NO_LIST);
        return Ok(Exit::No);
    };
    let Some(task) = run.next_task() else {
        let all_verified = list.count(TaskState::Verified) == list.tasks.len();
        let why = format!("no task is ready: {}", list.counts_in_words());
        cli::say(if all_verified {
            "every task is verified"
        } else {
            &why
        });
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
    cli::print(text::printable(&(line + "\n")).as_bytes())?;
    Ok(Exit::Yes)
}
