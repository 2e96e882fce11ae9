//! Opening a night: locking the vault, reading the record, and bringing it up to date.

use super::night::{Night, refused_in_episode};
use super::vault::{Pointer, Record, Vault, swap};
use super::{caller, recovery, rotation, work_trees, workers};
use crate::base::cli;
use crate::model::run::Opening;
use crate::sys::project::{self, Project};
use crate::{Error, Result};

/// What to do with a record that cannot be read.
#[derive(Clone, Copy, PartialEq)]
pub enum IfCorrupt {
    /// It is an error, since the run's counts are unknown.
    Refuse,
    /// It is left behind for a new one.
    Replace,
}

/// Opens the project's record, making one if there is none. It is brought up to date with the log,
/// the handoff, a state folder that was deleted and an episode that crashed.
pub fn night(project: &Project) -> Result<Night> {
    lock_and_open(project, IfCorrupt::Refuse)
}

/// As [`night`], for a tool that only looks: it makes no record, and no state folder that may stay
/// deleted.
pub fn night_if_any(place: &Project) -> Result<Option<Night>> {
    let project = place.home();
    let vault = Vault::of(project)?;
    swap::recover(&project.root, &vault)?;
    let pointer = vault.pointer_of(project)?;
    let has_a_night = match vault.current()? {
        None => pointer == Pointer::ThisVault,
        Some(_) if pointer != Pointer::Missing || project.log().exists() => true,
        Some(current) => !recovery::may_begin_afresh(project, &current.state()?),
    };
    if has_a_night {
        night(place).map(Some)
    } else {
        Ok(None)
    }
}

/// As [`night`], for a `call` of one worker's loop, which the agent may not make. Other workers'
/// episodes may be running.
pub fn for_the_loop(project: &Project, call: &str) -> Result<Night> {
    if project::inside_episode() {
        return Err(refused_in_episode(call));
    }
    let night = night(project)?;
    if night.run().worker_by_id(project.worker()).episode.is_some() {
        return Err(refused_in_episode(call));
    }
    Ok(night)
}

/// As [`night`], for a `call` that only the person may make, at any time.
pub fn for_the_person(project: &Project, call: &str) -> Result<Night> {
    if project::inside_episode() {
        return Err(refused_for_the_agent(call));
    }
    let night = night(project.home())?;
    if caller::is_the_agent(project, night.run())? {
        return Err(refused_for_the_agent(call));
    }
    Ok(night)
}

fn refused_for_the_agent(call: &str) -> Error {
    Error::refused(format!(
        "{call} is the person's, and is refused from an episode or a check. An agent that needs \
         it should say so with `nightlog blocked`."
    ))
}

/// As [`night`], for a `call` that only a person may make, while no episode runs.
pub fn outside_episode(project: &Project, call: &str) -> Result<Night> {
    outside_episode_or(project, call, IfCorrupt::Refuse)
}

/// As [`outside_episode`], with a choice of what to do with a corrupt record.
pub fn outside_episode_or(project: &Project, call: &str, if_corrupt: IfCorrupt) -> Result<Night> {
    if project::inside_episode() {
        return Err(refused_in_episode(call));
    }
    let night = lock_and_open(project, if_corrupt)?;
    if night.run().has_an_episode() {
        return Err(refused_in_episode(call));
    }
    if caller::is_the_agent(project, night.run())? {
        return Err(refused_for_the_agent(call));
    }
    Ok(night)
}

fn lock_and_open(place: &Project, if_corrupt: IfCorrupt) -> Result<Night> {
    let project = place.home();
    let vault = Vault::of(project)?;
    let lock = vault.lock()?;
    swap::recover(&project.root, &vault)?;
    let pointer = vault.pointer_of(project)?;
    let existing = match existing_record(&vault, pointer) {
        Err(Error::Record { .. }) if if_corrupt == IfCorrupt::Replace => {
            Some(rotation::replace_corrupt(project, &vault)?)
        }
        read => read?,
    };
    let was_deleted = existing.is_some() && pointer == Pointer::Missing;
    let record = match existing {
        Some(record) => record,
        None => Record::create(&vault, Opening::default())?,
    };

    let mut night = Night::new(project, vault, record, lock);
    if was_deleted {
        recovery::answer_deletion(&mut night)?;
    }
    if pointer != Pointer::ThisVault {
        night.vault.bind(project)?;
    }
    let worker = night.run().worker_or_first(place.worker());
    night.select_worker(worker);
    if place.is_work_tree() && night.run().has_several_workers() && !project::inside_episode() {
        cli::speak_for_worker(place.worker().0);
    }
    work_trees::follow_the_run(&mut night)?;
    recovery::catch_up(&mut night)?;
    workers::record_others_crashes(&mut night)?;
    Ok(night)
}

fn existing_record(vault: &Vault, pointer: Pointer) -> Result<Option<Record>> {
    match vault.current()? {
        Some(folder) => Record::open(folder).map(Some),
        None if pointer == Pointer::ThisVault => Err(Error::Record {
            path: vault.dir.clone(),
            problem: "the vault has been deleted".into(),
        }),
        None => Ok(None),
    }
}
