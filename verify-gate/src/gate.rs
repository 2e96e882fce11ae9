//! One gate, from beginning to end. The vault is locked to look and to record, and never while a
//! check runs.

use std::fs::File;

use nightkit_core::base::{cli, clock};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::metric::Demand;
use nightkit_core::model::run::{Event, Gate, Run, Verdict};
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::FileStore;
use nightkit_core::store::{checkout, lifecycle, open, plans, set_aside, tampering, tries};
use nightkit_core::store::{work_trees, workers};
use nightkit_core::sys::log;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::sys::work_tree;
use nightkit_core::{Error, Result};

use crate::before::Before;
use crate::request::{AfterFailure, GateRequest, Reply};
use crate::{aside, conclusion, findings, put_right, rehearsal, report, rollback};

pub fn gate(project: &Project, request: &GateRequest) -> Result<Reply> {
    let answer = gate_or_rehearsal(project, request);
    // A loop seldom looks at the gate's exit code, so one that cannot run tells the morning, if it
    // can.
    if let Err(error) = &answer {
        let _ = record_that_it_could_not_run(project, error);
    }
    answer
}

fn gate_or_rehearsal(project: &Project, request: &GateRequest) -> Result<Reply> {
    if project::inside_episode() {
        return rehearsal::rehearse(project, request);
    }
    let _alive = workers::show_life(project)?;
    let night = open::night(project)?;
    let (mut night, _baseline_lock) = await_the_baseline(project, night)?;
    if aside::is_aside(project, night.run()) {
        let run = night.run().clone();
        night.save()?;
        drop(night);
        return aside::gate(project, &run, request);
    }
    if night.run().episode().is_some() {
        drop(night);
        return rehearsal::rehearse(project, request);
    }

    if project.is_work_tree() {
        work_trees::require_the_place_of_work(project, night.run(), "the gate")?;
    }
    work_trees::require_the_place_of_work(&night.project, night.run(), "the gate")?;
    require_own_files(night.run())?;
    if night.run().own_draft().is_some() && request.after_failure == AfterFailure::MoveOn {
        // A plan's checks are tried on the files as they were before any work.
        set_aside::discard(&mut night, "what the agent changed while it planned")?;
    }
    let (night, setup_failure) = set_up_if_due(night)?;

    // Look for tampering and claims, and take the tree. This lets go of the lock.
    let before = Before::look(night, project, request)?;

    // Run the checks, and then the old tests.
    let store = FileStore::of(&before.vault);
    let mut findings = findings::gather(&before, &store)?;
    findings.gate.setup_failure = setup_failure;

    // Judge what they showed, and record it. The fold of this event is what verifies a task.
    let mut night = lock_again(project, &before.run)?;
    let own_checks = findings.own_checks.clone();
    let gate = conclusion::conclude(&mut night, &before, findings)?;
    night.record(Event::Gated(gate.clone().into()))?;

    tell(&night, &gate)?;
    if before.speaks_for_tasks() && !gate.tampered {
        let failing = own_checks
            .iter()
            .filter(|(_, result)| result.status != Verdict::Pass);
        plans::conclude(
            &mut night,
            &failing.map(|(command, _)| command.as_str()).collect(),
        )?;
    }
    let verdict = roll_back_or_move_on(&mut night, &gate, request.after_failure)?;
    checkout::note_wiped_work(&mut night)?;
    night.save()?;
    let exit = report::answer(request.question, &gate, verdict, night.run())?;
    if night.run().worker().set_aside.is_some() {
        // The next episode should find the dependencies of the files that it finds.
        set_up_if_due(night)?;
    }
    Ok(Reply { gate, exit })
}

/// What fails at the baseline is excused all night, so it must not fail by another worker's checks
/// running beside it. The first gate runs alone, for as long as it keeps the lock that this gives.
fn await_the_baseline(project: &Project, mut night: Night) -> Result<(Night, Option<File>)> {
    if !project.is_work_tree() || !night.run().is_before_work() {
        return Ok((night, None));
    }
    let vault = night.vault.clone();
    night.save()?;
    drop(night);
    let lock = vault.lock_baseline()?;
    let night = open::night(project)?;
    let is_the_baseline = night.run().is_before_work();
    Ok((night, is_the_baseline.then_some(lock)))
}

/// While finished work is in the queue, the files may be those of a merge.
fn require_own_files(run: &Run) -> Result<()> {
    let work = run.worker().unlanded.as_ref();
    if work.is_some_and(|work| work.own_commit.is_some()) {
        return Err(Error::refused(
            "this worker's finished work is still on its way to the branch; `nightbranch land` \
             takes it there",
        ));
    }
    Ok(())
}

/// In a work tree, runs `setup` if a file of `setup_when` has changed, and says how it failed if it
/// did. The lock is let go meanwhile.
pub fn set_up_if_due(mut night: Night) -> Result<(Night, Option<String>)> {
    let project = night.project.clone();
    if !project.is_work_tree() {
        return Ok((night, None));
    }
    let config = night.branch_config()?;
    if !work_tree::is_setup_due(&project, &config)? {
        return Ok((night, None));
    }
    night.save()?;
    drop(night);
    let failure = work_tree::run_setup(&project, &config)?.map(|failure| {
        format!(
            "The work tree's `setup` fails on this work ({}): {}",
            failure.why, failure.output
        )
    });
    Ok((open::night(&project)?, failure))
}

fn lock_again(project: &Project, before: &Run) -> Result<Night> {
    let night = open::for_the_loop(project, "recording evidence")?;
    if before.own_branch().is_some() && night.run().has_stopped() {
        return Err(Error::refused(
            "the run stopped while the checks ran, so they are not recorded",
        ));
    }
    if night.run().id != before.id && before.has_begun() {
        return Err(Error::refused(
            "another run began while the checks ran, so they are not recorded; run the gate again",
        ));
    }
    Ok(night)
}

fn tell(night: &Night, gate: &Gate) -> Result<()> {
    for breach in gate.breaches.iter().chain(&gate.setup_failure) {
        cli::say(breach);
    }
    if let Some(markers) = gate.markers_in_words() {
        cli::say(markers);
    }
    report::losses(gate, "`handoff claim ID --why TEXT`");
    report::measurement(gate);
    report::tasks(gate);
    if !gate.tampered {
        return Ok(());
    }
    let words = "the gate is closed by tampering";
    let details = tampering::explain(night.run().tampering());
    cli::say(format!("{words}:\n{details}"));
    let note = Entry::new(clock::now(), Level::Note, words, &Extra::default());
    log::append(&night.project, &[note])
}

/// Does what `--rollback` or `--move-on` asks, and gives the verdict that then stands.
fn roll_back_or_move_on(
    night: &mut Night,
    gate: &Gate,
    after_failure: AfterFailure,
) -> Result<Verdict> {
    match after_failure {
        AfterFailure::RollBack if !night.run().is_good(gate) => rollback::roll_back(night)?,
        AfterFailure::MoveOn if night.run().is_going() => return move_on(night, gate),
        _ => {}
    }
    Ok(gate.verdict)
}

fn move_on(night: &mut Night, gate: &Gate) -> Result<Verdict> {
    if gate.tampered {
        put_right::put_right(night)?;
    }
    tries::end_try(night)?;
    set_aside::if_parked_or_skipped(night)?;
    let is_kept = night.run().finishes_work(gate);
    if gate
        .measurement
        .as_ref()
        .is_some_and(|it| it.demand == Demand::Gain)
        && !is_kept
    {
        set_aside::discard(night, "that change")?;
    }
    if gate.tampered && !night.run().is_tampered_with() {
        cli::say("the tampering is put right, and the night goes on");
        return Ok(Verdict::Fail);
    }
    Ok(gate.verdict)
}

fn record_that_it_could_not_run(project: &Project, error: &Error) -> Result<()> {
    let mut night = open::for_the_loop(project, "recording an error")?;
    let run = night.run();
    if aside::is_aside(project, run) {
        return Ok(());
    }
    if run.is_before_work() && run.max_tries().is_some() {
        // A baseline with no check in it, on which the guard lets no night begin.
        night.record(Event::Gated(Gate::default().into()))?;
    } else if run.worker().open_iterations.is_empty() {
        return Ok(());
    }
    lifecycle::record_tool_error(&mut night, &format!("The gate could not run: {error}"))
}
