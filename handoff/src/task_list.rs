//! The task list as it stands right now.

use nightkit_core::Result;
use nightkit_core::model::run::Run;
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files;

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
