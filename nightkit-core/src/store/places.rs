//! Where a step looks: at a worker's tree, at each worker's in turn, or at the branch's tip.

use super::night::Night;
use crate::Result;
use crate::model::ids::{TreeId, WorkerId};
use crate::model::run::{Event, Run, Worker};
use crate::sys::work_tree;

/// Has `night` look at its work tree, and says whether there is one.
pub fn enter(night: &mut Night) -> Result<bool> {
    let work_tree = night.work_tree();
    if !work_tree::exists(&work_tree) {
        return Ok(false);
    }
    night.move_to(work_tree)?;
    Ok(true)
}

/// Has `night` act for `worker`, and look at its tree if it has one.
pub fn act_for(night: &mut Night, worker: WorkerId) -> Result<()> {
    night.save()?;
    night.select_worker(worker);
    if !enter(night)? {
        night.go_home()?;
    }
    Ok(())
}

/// Takes `step` for `worker`, and then has `night` act and look as it did before.
pub(super) fn visit<T>(
    night: &mut Night,
    worker: WorkerId,
    step: impl FnOnce(&mut Night) -> Result<T>,
) -> Result<T> {
    let own_id = night.run().worker_id();
    if worker == own_id {
        return step(night);
    }
    let own_place = night.project.clone();
    let result = act_for(night, worker).and_then(|()| step(night));
    let saved = night.save();
    night.select_worker(own_id);
    night.move_to(own_place)?;
    saved.and(result)
}

/// Takes `step` for every worker.
pub fn with_each(night: &mut Night, step: impl Fn(&mut Night) -> Result<()>) -> Result<()> {
    step(night)?;
    for worker in ids_of_others(night.run(), |_| true) {
        visit(night, worker, &step)?;
    }
    Ok(())
}

pub(super) fn ids_of_others(run: &Run, is_wanted: impl Fn(&Worker) -> bool) -> Vec<WorkerId> {
    let wanted = run.other_workers().filter(|(_, worker)| is_wanted(worker));
    wanted.map(|(id, _)| id).collect()
}

pub(super) fn note_that_it_is_on_the_tip(night: &mut Night) -> Result<()> {
    night.forget_tree();
    match night.keep_tree("good")? {
        Some(saved) => night.note(Event::MovedToTip {
            saved: saved.into(),
        }),
        None => Ok(()),
    }
}

/// No one worker's files speak for a run that has several.
pub(super) fn tree_of_the_tip(night: &Night) -> Result<TreeId> {
    let run = night.run();
    let tip = run.tip();
    let repo = work_tree::repo_of(&night.project)?;
    Ok(repo.tree_of(&tip, &run.left_out())?.id)
}
