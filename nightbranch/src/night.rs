//! `open` and `land`, which the loop calls.

use std::os::unix::ffi::OsStrExt;

use nightkit_core::base::cli;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::Event;
use nightkit_core::store::night::Night;
use nightkit_core::store::queue::{self, Landing};
use nightkit_core::store::vault::Vault;
use nightkit_core::store::{
    caller, landing, lifecycle, open, places, set_aside, work_trees, workers,
};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Error, Exit, Result};

pub fn open(home: &Project, worker: WorkerId) -> Result<Exit> {
    let vault = Vault::of(home)?;
    let place = vault.tree_of(home, worker);
    let mut night = open_for(&place)?;
    workers::require_no_other_loop(night.run())?;
    let _lock = vault.lock_work_tree(worker)?;
    let _alive = vault.show_life(worker)?;
    let _runner = caller::run_agents_code(home)?;

    if !night.run().has_worker(worker) && night.project.is_work_tree() {
        // The tree is last night's. Git may take a while over it, and other workers need the lock.
        let tip = night.run().tip();
        drop(night);
        work_tree::switch_to(&place, &tip)?;
        night = open_for(&place)?;
    }
    let prepared = if night.run().has_worker(worker) {
        repair(&mut night)
    } else {
        workers::join(&mut night)
    };
    let repaired = prepared.and_then(|()| night.save());
    let work_tree = night.project.clone();
    let config = night.branch_config()?;
    drop(night);
    let wrote = tell_the_morning(
        &place,
        repaired.and_then(|()| work_trees::set_up(&work_tree, &config)),
    )?;
    if !wrote.is_empty() {
        open::night(home)?.record(Event::SetUp { wrote })?;
    }
    // A kill may have left finished work in the queue.
    tell_the_morning(&place, queue::land(open::night(&work_tree)?))?;
    cli::print([work_tree.root.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(Exit::Yes)
}

/// Opens the night for the worker whose tree is `place`, whether or not it has joined.
fn open_for(place: &Project) -> Result<Night> {
    let mut night = open::for_the_loop(place, "`nightbranch open`")?;
    if !night.run().is_going_on_a_branch() {
        return Err(Error::refused(
            "no run is going on a branch. Put [branch] in the config, as `nightkit init \
             --branch` does, and call `runaway-guard start` first",
        ));
    }
    places::act_for(&mut night, place.worker())?;
    Ok(night)
}

/// Finishes what a kill left half done, and makes again what somebody has deleted.
fn repair(night: &mut Night) -> Result<()> {
    if night.project.is_work_tree() {
        landing::land(night)?;
    } else {
        landing::land_or_give_up(night)?;
    }
    let repo = work_tree::repo_of(night.project.home())?;
    let branch = night.run().branch.clone().unwrap_or_default();
    if repo.branch_tip(&branch.name)?.is_none() {
        landing::move_branch(night, &repo, &branch.tip)?;
    }
    if !night.project.is_work_tree() {
        cli::say("the work tree had been deleted, and is made again");
        work_trees::remake(night, &branch.tip)?;
    }
    set_aside::finish_going_back(night)?;
    if night.run().has_several_workers() {
        night.record(Event::WorkerJoined)?;
        workers::follow_the_tip(night)?;
    }
    work_tree::supply(&night.project, &night.branch_config()?)
}

pub fn land(project: &Project) -> Result<Exit> {
    let night = open::for_the_loop(project, "`nightbranch land`")?;
    if night.run().own_branch().is_none() {
        return Err(Error::refused(
            "this run works in place, so it has no branch to land on; put [branch] in the config \
             for the next",
        ));
    }
    let landing = tell_the_morning(project, queue::land(night))?;
    Ok(Exit::from(landing == Landing::Done))
}

/// Nobody sees what the loop prints, so a failure also becomes a decision, if it can.
fn tell_the_morning<T>(project: &Project, result: Result<T>) -> Result<T> {
    if let Err(error) = &result
        && let Ok(mut night) = open::night(project)
    {
        let _ = lifecycle::record_tool_error(
            &mut night,
            &format!("The night could not go on: {error}"),
        );
    }
    result
}
