//! The task list as it stands right now, and finding a task in it.

use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{NoSuchTask, Task, TaskList};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files;
use nightkit_core::{Error, Result};

pub const NO_LIST: &str =
    "there is no task list; write MISSION.md and run `runaway-guard start`, or `handoff init FILE`";

/// Reads the run afresh, with every claim that has been made so far.
pub fn current_run(project: &Project) -> Result<Run> {
    let view = View::fresh(project)?;
    Ok(run_with_pending_claims(project, &view))
}

/// The run, with the claims that a running agent has made and that are not in the record yet.
pub fn run_with_pending_claims(project: &Project, view: &View) -> Run {
    let mut run = view.run.clone();
    let claimable = run.claimable();
    if run.episode().is_some()
        && let Some(list) = &mut run.tasks.list
    {
        let claims = task_files::changes(project, list).claims;
        let from = run.life.begun.as_ref().map(|begun| &begun.work);
        claims.apply_to(list, from, &claimable);
    }
    run
}

/// The one task that `name` means.
pub fn find<'a>(list: &'a TaskList, name: &str) -> Result<&'a Task> {
    let problem = match list.find(name) {
        Ok(task) => return Ok(task),
        Err(problem) => problem,
    };
    // Task Master calls the first subtask of task 3 "3.1".
    if let NoSuchTask::Unknown(_) = problem
        && let Some((whole, _)) = name.split_once('.')
        && let Ok(task) = list.find(whole)
        && task.own_id.is_none()
        && list.source.extension().is_some_and(|it| it == "json")
    {
        let id = &task.id;
        return Err(Error::refused(format!(
            "no task has the id `{name}`. A subtask is a part of its task, which here is {id}: \
             name that for all of it"
        )));
    }
    Err(Error::refused(problem.to_string()))
}
