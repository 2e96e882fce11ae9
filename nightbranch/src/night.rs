//! `open` and `land`, which the loop calls.

use std::os::unix::ffi::OsStrExt;

use nightkit_core::base::cli;
use nightkit_core::model::ids::ProcessId;
use nightkit_core::model::run::Event;
use nightkit_core::store::night::Night;
use nightkit_core::store::{landing, lifecycle, open, set_aside, work_trees};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Error, Exit, Result};

pub fn open(home: &Project, worker: u32) -> Result<Exit> {
    if worker != 1 {
        return Err(Error::refused(
            "a night has one worker; leave the number out",
        ));
    }
    let mut night = open::outside_episode(home, "`nightbranch open`")?;
    if !night.run().is_going_on_a_branch() {
        return Err(Error::refused(
            "no run is going on a branch. Put [branch] in the config, as `nightkit init \
             --branch` does, and call `runaway-guard start` first",
        ));
    }
    let is_another_loops = |shell: ProcessId| shell.is_alive() && !shell.is_ancestor();
    if night.run().worker().shells().any(is_another_loops) {
        return Err(Error::refused(
            "another loop is at work in the work tree; `runaway-guard stop` ends it",
        ));
    }
    let _lock = night.vault.lock_work_tree()?;

    let repaired = repair(&mut night).and_then(|()| night.save());
    let work_tree = night.project.clone();
    let config = night.branch_config()?;
    drop(night);
    let wrote = tell_the_morning(
        home,
        repaired.and_then(|()| work_trees::set_up(&work_tree, &config)),
    )?;
    if !wrote.is_empty() {
        open::night(home)?.record(Event::SetUp { wrote })?;
    }
    cli::print([work_tree.root.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(Exit::Yes)
}

/// Finishes what a kill left half done, and makes again what somebody has deleted.
fn repair(night: &mut Night) -> Result<()> {
    landing::land(night)?;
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
    work_tree::supply(&night.project, &night.branch_config()?)
}

pub fn land(home: &Project) -> Result<Exit> {
    let mut night = open::outside_episode(home, "`nightbranch land`")?;
    if night.run().own_branch().is_none() {
        return Err(Error::refused(
            "this run works in place, so it has no branch to land on; put [branch] in the config \
             for the next",
        ));
    }
    work_trees::enter(&mut night)?;
    let landed = landing::land(&mut night).and_then(|_| night.save());
    drop(night);
    tell_the_morning(home, landed)?;
    Ok(Exit::Yes)
}

/// Nobody sees what the loop prints, so a failure also becomes a decision, if it can.
fn tell_the_morning<T>(home: &Project, result: Result<T>) -> Result<T> {
    if let Err(error) = &result
        && let Ok(mut night) = open::night(home)
    {
        let _ = lifecycle::record_tool_error(
            &mut night,
            &format!("The night could not go on: {error}"),
        );
    }
    result
}
