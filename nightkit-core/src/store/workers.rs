//! A worker among others: joining the run, moving to the tip, leaving, and taking over from one that
//! is gone.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::night::Night;
use super::places::{ids_of_others, note_that_it_is_on_the_tip, visit};
use super::vault::Vault;
use super::{episodes, landing, lifecycle, set_aside, tries, work_trees};
use crate::base::clock::{self, Time};
use crate::base::{cli, file_image, files, text};
use crate::model::ids::{ProcessId, WorkerId};
use crate::model::paths::HANDOFF;
use crate::model::run::{Departure, Event, Run, StopReason, Worker};
use crate::model::stop_rules::StopCause;
use crate::sys::project::Project;
use crate::sys::{handoff, work_tree};
use crate::{Error, Result};

/// A loop whose shell is not known to be alive may be between two commands for this long.
const BETWEEN_COMMANDS: Duration = Duration::from_secs(2);
/// While other tasks are ready, there is no hurry to take such a worker for dead.
const WHILE_THERE_IS_OTHER_WORK: Duration = Duration::from_mins(1);
/// A shell that lives, and has run none of the kit's commands for this long, has left its loop.
const LONGEST_SILENCE: Duration = Duration::from_hours(1);

/// Shows the other workers that this one is alive, for as long as the result is kept.
pub fn show_life(project: &Project) -> Result<Option<File>> {
    if !project.is_work_tree() {
        return Ok(None);
    }
    Vault::of(project)?.show_life(project.worker()).map(Some)
}

/// Refuses a second loop for the selected worker.
pub fn require_no_other_loop(run: &Run) -> Result<()> {
    let worker = run.worker();
    let waiting = worker
        .shell
        .filter(|_| worker.awaits_others || worker.declared_wait.is_some());
    let mut shells = worker.shells().chain(waiting);
    if !shells.any(|shell| shell.is_alive() && !shell.is_ancestor()) {
        return Ok(());
    }
    Err(Error::refused(format!(
        "another loop is at work in the work tree of worker {}. Give each loop its own number in \
         `nightbranch open N`; `runaway-guard stop` ends them all",
        run.worker_id()
    )))
}

/// Refuses a `call` that would change what binds one work tree, while the run has several.
pub fn require_only_one(run: &Run, call: &str) -> Result<()> {
    if !run.is_going() || !run.has_several_workers() {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{call} is refused while a run has several workers. `runaway-guard stop` ends it, and the \
         next run begins with your change and with all that has landed"
    )))
}

/// Makes the selected worker one of the run's, in a tree that is new or that git has just reset.
pub fn join(night: &mut Night) -> Result<()> {
    if !night.project.is_work_tree() {
        let tip = night.run().tip();
        work_trees::create(night, &tip)?;
    }
    work_trees::supply_afresh(night)?;
    // The first worker's handoff is the one that `start` chose for tonight.
    let first = night.vault.tree_of(&night.project, WorkerId::FIRST);
    match files::read(&first.root.join(HANDOFF), handoff::SIZE_LIMIT)? {
        Some(text) => work_tree::write_file(&night.project, Path::new(HANDOFF), &text)?,
        None => file_image::remove(&night.project.root, Path::new(HANDOFF))?,
    }
    night.note(Event::WorkerJoined)?;
    cli::speak_for_worker(night.run().worker_id().0);
    put_the_tip_in_place(night)
}

/// Has a worker with no work in its files begin from the tip, and says whether it had to move.
pub fn follow_the_tip(night: &mut Night) -> Result<bool> {
    let run = night.run();
    let is_free = run.assigned_task().is_none() && !run.worker().is_at_work();
    if run.is_on_the_tip() || !is_free || run.is_tampered_with() {
        return Ok(false);
    }
    let last_finished = run.evidence().last_finished.work.tree().cloned();
    if let (Some(finished), Some(present)) = (last_finished, night.tree_id()?)
        && finished != present
    {
        // With no tasks, whatever is in the files is the work under way.
        if night.run().tasks.is_open_ended() && night.run().worker().base.is_some() {
            return Ok(false);
        }
        night.keep_tree(&format!("leftover-{}", clock::now().timestamp_millis()))?;
    }
    put_the_tip_in_place(night)?;
    Ok(true)
}

pub(super) fn put_the_tip_in_place(night: &mut Night) -> Result<()> {
    let tip = night.run().tip();
    let repo = work_tree::repo_of(&night.project)?;
    repo.move_files_to(&repo.whole_tree_of(&tip)?, &night.run().left_out())?;
    work_tree::stand_on(&night.project, &tip)?;
    note_that_it_is_on_the_tip(night)?;
    night.save()
}

/// Has the selected worker stop alone. Its task is free for another, with its work.
pub fn leave(night: &mut Night, cause: &StopCause) -> Result<()> {
    // What is tampered with stays, as the finding's evidence.
    if cause.reason != StopReason::Tampered {
        set_aside::unfinished_work(night)?;
    }
    night.record(Event::WorkerLeft(Departure {
        reason: Some(cause.reason),
        detail: text::clip(&cause.detail, lifecycle::TEXT_LIMIT).into(),
    }))
}

/// Whether the run would go on without the selected worker.
pub fn is_another_alive(night: &Night, now: Time) -> Result<bool> {
    for (id, worker) in night.run().other_workers() {
        if worker.left.is_none() && is_alive(&night.vault, id, worker, BETWEEN_COMMANDS, now)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The other workers that hold up a task or an iteration, and whose loops are gone.
pub fn gone(vault: &Vault, run: &Run, now: Time) -> Result<Vec<WorkerId>> {
    let mut gone = Vec::new();
    if !run.has_several_workers() {
        return Ok(gone);
    }
    let has_other_work = run.next_task().is_some() && !run.worker().awaits_others;
    let patience = if has_other_work {
        WHILE_THERE_IS_OTHER_WORK
    } else {
        BETWEEN_COMMANDS
    };
    for (id, worker) in run.other_workers() {
        if worker.is_busy() && !is_alive(vault, id, worker, patience, now)? {
            gone.push(id);
        }
    }
    Ok(gone)
}

fn is_alive(
    vault: &Vault,
    id: WorkerId,
    worker: &Worker,
    patience: Duration,
    now: Time,
) -> Result<bool> {
    let silence = clock::between(worker.last_sign_of_life(), now);
    if silence < patience || vault.shows_life(id)? || vault.has_episode(id)? {
        return Ok(true);
    }
    // A shell that is asking for this worker is not running the other's loop.
    let has_shell =
        worker.shell.is_some_and(ProcessId::is_alive) && worker.shell != ProcessId::caller();
    Ok(has_shell && silence < LONGEST_SILENCE)
}

/// Frees the tasks of the workers that are gone, and keeps their work for whoever gets them.
pub fn take_over_from_the_gone(night: &mut Night) -> Result<()> {
    for worker in gone(&night.vault, night.run(), clock::now())? {
        cli::say(format!(
            "worker {worker} is gone, so its task goes to another"
        ));
        let mut detail = "its loop died".to_owned();
        // Trouble in a dead worker's tree must not stop a living one.
        if let Err(error) = visit(night, worker, wind_up) {
            detail += &format!(", and its files could not be set aside: {error}");
            cli::say(&detail);
        }
        record_death(night, worker, &detail)?;
    }
    Ok(())
}

fn wind_up(night: &mut Night) -> Result<()> {
    lifecycle::note_a_death_before_the_episode(night)?;
    landing::land_or_give_up(night)?;
    if !night.project.is_work_tree() {
        return Ok(());
    }
    tries::end_try(night)?;
    set_aside::unfinished_work(night)
}

/// This needs nothing of the worker's files.
fn record_death(night: &mut Night, id: WorkerId, detail: &str) -> Result<()> {
    for iteration in night.run().worker_by_id(id).open_iterations.clone() {
        let ended = Event::IterationEnded {
            shell: iteration.shell,
            tree: None,
            state: None,
            cooldown_from: clock::now(),
        };
        night.note_for(id, &ended)?;
    }
    let departure = Departure {
        reason: None,
        detail: text::clip(detail, lifecycle::TEXT_LIMIT).into(),
    };
    night.note_for(id, &Event::WorkerLeft(departure))?;
    night.save()
}

/// Ends the agents of other workers' episodes that have crashed, since nothing counts their cost.
pub(super) fn record_others_crashes(night: &mut Night) -> Result<()> {
    for worker in ids_of_others(night.run(), |worker| worker.episode.is_some()) {
        if !night.vault.has_episode(worker)?
            && let Err(error) = visit(night, worker, episodes::record_any_crash)
        {
            cli::say(format!(
                "warning: worker {worker}'s episode has crashed, and {error}"
            ));
        }
    }
    Ok(())
}
