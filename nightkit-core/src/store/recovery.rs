//! Bringing the record up to date with what has happened since the last look.

use std::fs;
use std::path::Path;

use super::night::Night;
use super::vault::Mirror;
use super::{episodes, handoff_versions, inspection, log_summary, rotation};
use crate::base::clock;
use crate::base::files::{self, Durability};
use crate::model::ids::ProcessId;
use crate::model::paths::{CONFIG, HANDOFF, MISSION};
use crate::model::run::{BegunBy, Event, Run, StaleLog};
use crate::sys::git::{self, Repo};
use crate::sys::project::Project;
use crate::sys::{handoff, log, task_files};
use crate::{Context, Result};

/// How much of the log is compared with the vault's copy.
#[derive(Clone, Copy)]
pub enum Comparison {
    /// Its end, which shows any line that was taken out or put in.
    Quick,
    /// All of it.
    Thorough,
}

/// Notes a clock that was set back, the log's new entries, the handoff and a crashed episode.
pub(super) fn catch_up(night: &mut Night) -> Result<()> {
    if clock::now() < night.run().last_at {
        night.note(Event::ClockSetBack)?;
    }
    read_log(night, Comparison::Quick)?;
    let digest = handoff::digest(&night.project)?;
    if digest != night.run().worker().notes.handoff && night.is_at_the_work() {
        handoff_versions::collect(&night.project, &night.vault)?;
        night.note(Event::HandoffSeen { digest })?;
    }
    episodes::record_any_crash(night)
}

/// Copies the log into the vault, and notes what is new in it.
pub fn read_log(night: &mut Night, comparison: Comparison) -> Result<()> {
    log::collect(&night.project)?;
    let copy = night.folder().log();
    let mut mirror = Mirror::open(&night.project, &copy)?;
    if let Some(StaleLog(old_run, length)) = &night.run().log.stale {
        mirror.clear(&night.vault.run(old_run).log(), *length)?;
        night.record(Event::LogCleared)?;
    }
    let is_intact = match comparison {
        Comparison::Quick => mirror.end_is_intact()?,
        Comparison::Thorough => mirror.is_intact()?,
    };
    if !is_intact && !night.run().has_begun() {
        // With no run the log is the user's own, to empty or to edit.
        drop(mirror);
        rotation::rotate(night, night.run().tasks.list.clone(), 0)?;
        return read_log(night, Comparison::Quick);
    }
    if !is_intact {
        night.record(Event::LogRewritten)?;
        mirror.merge()?;
    }
    let read_before = night.run().log.read;
    if mirror.catch_up()? != read_before {
        for (worker, read) in log_summary::by_worker(&copy, read_before, night.run())? {
            night.note_for(worker, &Event::LogRead(read))?;
        }
    }
    Ok(())
}

/// Whether a missing state folder is a person's way to begin again, rather than an accident in the
/// night.
pub(super) fn may_begin_afresh(project: &Project, run: &Run) -> bool {
    if !run.has_begun() {
        return true;
    }
    let loop_is_over = run.has_stopped() || !run.life.loop_shell.is_some_and(ProcessId::is_alive);
    let is_loose = !run.life.was_begun_by(BegunBy::Start) && !run.is_tampered_with();
    (is_loose && loop_is_over && run.episode().is_none()) || is_of_another_project(project, run)
}

/// Whether `run` began in a repository that has since been replaced by another at the same path.
/// While its loop is at work that is the agent's doing, and must not refill the caps.
pub(super) fn is_of_another_project(project: &Project, run: &Run) -> bool {
    let Some(began_in) = run
        .life
        .begun
        .as_ref()
        .and_then(|begun| begun.project.as_ref())
    else {
        return false;
    };
    if run.has_an_episode() || run.shells().any(ProcessId::is_alive) {
        return false;
    }
    let Ok(Some(repo)) = Repo::of(project) else {
        return false;
    };
    git::identity(&repo).is_ok_and(|present| present.as_ref() != Some(began_in))
}

/// The state folder is gone: either a new record begins, or the folder comes back.
pub(super) fn answer_deletion(night: &mut Night) -> Result<()> {
    if is_of_another_project(&night.project, night.run()) {
        return rotation::begin_another_project(night);
    }
    if night.run().is_going() && may_begin_afresh(&night.project, night.run()) {
        // A loop that was broken off never had its seal looked at.
        inspection::inspect_after_cleaning(night)?;
    }
    if may_begin_afresh(&night.project, night.run()) {
        // A log that still holds the old entries was not deleted, and must not be read a second
        // time.
        let length = fs::metadata(night.folder().log()).map_or(0, |copy| copy.len());
        return rotation::rotate(night, None, length);
    }
    // On a branch the checkout is the person's, to clean as they like.
    let files = if night.is_at_the_work() {
        restore_own_files(night)?
    } else {
        Vec::new()
    };
    night.record(Event::FolderRestored { files })?;
    Mirror::open(&night.project, &night.folder().log())?.merge()?;
    if !task_files::published_path(&night.project).exists() {
        night.publish_tasks()?;
    }
    Ok(())
}

/// The `git clean` that took the state folder also took those of the kit's files that were never
/// committed. Gives the names of those that are back.
pub(super) fn restore_own_files(night: &Night) -> Result<Vec<String>> {
    let run = night.run();
    let Some(sealed) = &run.protection.sealed else {
        return Ok(Vec::new());
    };
    if !run.is_going() {
        return Ok(Vec::new());
    }
    let config = sealed.texts.config.clone().map(String::into_bytes);
    let mission = files::read(&night.folder().mission(), task_files::SIZE_LIMIT)?;
    let copies = [
        (Path::new(CONFIG), config),
        (run.mission().unwrap_or(Path::new(MISSION)), mission),
        (Path::new(HANDOFF), tonights_handoff(night)?),
    ];
    let mut restored = Vec::new();
    for (name, copy) in copies {
        let path = night.project.root.join(name);
        if night.project.is_work_tree()
            && !path.exists()
            && let Some(folder) = path.parent()
        {
            fs::create_dir_all(folder).context("create", folder)?;
        }
        let is_missing = !path.exists() && path.parent().is_some_and(Path::exists);
        if is_missing && let Some(bytes) = copy {
            files::replace(&path, bytes, Durability::Synced)?;
            restored.push(name.display().to_string());
        }
    }
    Ok(restored)
}

/// The newest version of the handoff, unless the person had removed it before the run.
fn tonights_handoff(night: &Night) -> Result<Option<Vec<u8>>> {
    let run = night.run();
    let Some(newest) = handoff_versions::versions(&night.project, Some(&night.vault))?.pop() else {
        return Ok(None);
    };
    let is_tonights = run
        .life
        .begun
        .as_ref()
        .is_some_and(|begun| newest.at >= begun.at);
    if run.worker().notes.handoff.is_none() && !is_tonights {
        return Ok(None);
    }
    files::read(&newest.path, handoff::SIZE_LIMIT)
}
