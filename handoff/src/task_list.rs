//! The task list as it stands right now, and finding a task in it.

use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{Task, TaskList};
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
    let assigned = run.assigned_id().cloned();
    if run.episode().is_some()
        && let Some(list) = &mut run.tasks.list
    {
        let claims = task_files::changes(project, list).claims;
        claims.apply_to(list, None, assigned.as_ref());
    }
    run
}

/// The task that `id` names, in any letter case and with or without a `#`.
pub fn find<'a>(list: &'a TaskList, id: &str) -> Result<&'a Task> {
    if let Some(task) = list.tasks.iter().find(|task| *task.id == *id) {
        return Ok(task);
    }
    let bare_id = id.trim_start_matches('#');
    match list
        .tasks
        .iter()
        .find(|task| task.id.eq_ignore_ascii_case(bare_id))
    {
        Some(task) => Ok(task),
        None => Err(Error::refused(format!(
            "no task has the id `{id}`; `handoff tasks` lists them"
        ))),
    }
}
