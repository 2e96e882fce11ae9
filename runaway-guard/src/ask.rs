//! The bare call: end the iteration, observe, decide, and record the answer before giving it.

use std::collections::HashSet;
use std::io::IsTerminal;

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::config::{Channel, Limits};
use nightkit_core::model::ids::ProcessId;
use nightkit_core::model::run::{BegunBy, Event, IterationStart, Run, StopReason, Wait, WaitCause};
use nightkit_core::model::stop_rules::{self, Facts, StopCause};
use nightkit_core::store::night::Night;
use nightkit_core::store::{
    caller, landing, persons_edits, places, plans, queue, work_trees, workers,
};
use nightkit_core::store::{
    inspection, lifecycle, missions, open, outputs, sealing, set_aside, tampering, tries,
};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Error, Exit, Result};

use crate::observe::{self, Probe};
use crate::status;
use crate::wait::{self, Pause, Waited};

const CALL: &str = "the guard's question";

pub fn ask(project: &Project, flags: &Limits) -> Result<Exit> {
    let _alive = workers::show_life(project)?;
    loop {
        let mut night = open::for_the_loop(project, CALL)?;
        if let Some(exit) = answer_for_a_branch(project, &night)? {
            return Ok(exit);
        }
        // The next task must not begin before the last has landed, even in a loop that forgot to ask.
        landing::land(&mut night)?;
        if night.run().worker().unlanded.is_some() {
            queue::land(night)?;
            continue;
        }
        let config = night.config()?;
        let limits = flags.clone().over(config.limits);
        let mut probe = Probe::NotUsed;
        if let Some(command) = Probe::command(&limits) {
            // The probe may itself call the kit's tools, so the lock is let go.
            drop(night);
            let _runner = caller::run_agents_code(project)?;
            probe = Probe::run(command, flags, project)?;
            night = open::for_the_loop(project, CALL)?;
        }

        let is_bounded = limits.has_cap() || limits.no_caps;
        // `STOP` is an answer even where no run could begin, and then nothing is recorded.
        if let Some(notice) = project.stop_file_notice()
            && !(night.run().has_begun() && is_bounded)
        {
            return Ok(refuse(
                night.run(),
                &StopCause::new(StopReason::StopFile, notice),
            ));
        }
        if !is_bounded {
            return refuse_without_a_cap(&mut night);
        }
        join_run(&mut night, limits)?;
        lifecycle::set_agents(&mut night, &config.agents)?;
        let state = observe::state_of_work(&mut night, probe)?;
        end_iteration(&mut night, state.as_deref())?;

        workers::take_over_from_the_gone(&mut night)?;

        let pause = match decide(&mut night, &config.notify)? {
            Decision::GoOn => return allow(&mut night, state, config.tasks.plan),
            Decision::Stop(cause) => return stop(&mut night, &cause),
            Decision::Wait(pause) => pause,
            Decision::LookAgain => {
                set_up_if_due(night)?;
                continue;
            }
        };
        match wait::sit_out(night, pause)? {
            Waited::LookAgain => {}
            Waited::LeftToTheCaller => return Ok(Exit::Later),
        }
    }
}

enum Decision {
    GoOn,
    Stop(StopCause),
    Wait(Pause),
    /// The worker has moved to the tip, so all is to be observed anew.
    LookAgain,
}

fn decide(night: &mut Night, channels: &[Channel]) -> Result<Decision> {
    let facts = observe::facts(night)?;
    let cause = stop_rules::first(night.run(), &facts);
    if stop_rules::must_await_others(night.run(), cause.as_ref()) {
        return Ok(Decision::Wait(Pause::ForOthers));
    }
    if workers::follow_the_tip(night)? {
        return Ok(Decision::LookAgain);
    }
    if let Some(cause) = cause {
        if cause.reason == StopReason::Blocked
            && channels.iter().any(Channel::takes_replies)
            && let Some(wait) = wait_for_an_answer(night.run(), &facts)
        {
            return Ok(Decision::Wait(Pause::Timed(wait)));
        }
        return Ok(Decision::Stop(cause));
    }
    if let Some(wait) = night.run().wait(facts.now) {
        return Ok(Decision::Wait(Pause::Timed(wait)));
    }
    if night.run().own_branch().is_some() && night.vault.is_branch_locked()? {
        return Ok(Decision::Wait(Pause::ForAMerge));
    }
    Ok(Decision::GoOn)
}

/// The wait of a run that is blocked, unless it has to stop. One that is under way goes on.
fn wait_for_an_answer(run: &Run, facts: &Facts) -> Option<Wait> {
    let until = stop_rules::last_moment_for_an_answer(run, facts)?;
    let from = match run.worker().declared_wait {
        Some(wait) if wait.cause == WaitCause::Answer && wait.until == until => wait.from,
        _ => facts.now,
    };
    Some(Wait {
        cause: WaitCause::Answer,
        from,
        until,
    })
}

/// The next episode should find the dependencies of the files that it finds. If that fails, its
/// gate says so.
fn set_up_if_due(night: Night) -> Result<()> {
    let (work_tree, config) = (night.project.clone(), night.branch_config()?);
    drop(night);
    if work_tree::is_setup_due(&work_tree, &config)? {
        let _runner = caller::run_agents_code(&work_tree)?;
        work_tree::run_setup(&work_tree, &config)?;
    }
    Ok(())
}

/// Without `max_tries` no task is given out, and all workers would take the same one.
fn require_one_task_each(run: &Run) -> Result<()> {
    if run.worker_id().is_first() || run.tasks.is_open_ended() || run.max_tries().is_some() {
        return Ok(());
    }
    Err(Error::refused(
        "several workers need a task each, which the guard gives out only with --max-tries; put \
         `max_tries = 3` under [limits] in nightshift.toml",
    ))
}

/// A night on a branch begins only with `start`, asks only in its work tree, and never goes on
/// after its stop.
fn answer_for_a_branch(project: &Project, night: &Night) -> Result<Option<Exit>> {
    let run = night.run();
    if run.own_branch().is_some()
        && let Some(stopped) = &run.life.stopped
    {
        return Ok(Some(refuse(
            run,
            &StopCause::new(stopped.reason, &stopped.detail),
        )));
    }
    work_trees::require_the_place_of_work(project, run, CALL)?;
    work_trees::require_the_place_of_work(&night.project, run, CALL)?;
    if project.is_work_tree() {
        workers::require_no_other_loop(run)?;
    }
    if !run.has_begun() && night.config()?.branch.is_some() {
        return Err(Error::refused(
            "the config has [branch], and only `runaway-guard start` makes that branch. Call it \
             before the loop, and then `cd \"$(nightbranch open)\"`",
        ));
    }
    Ok(None)
}

fn stop(night: &mut Night, cause: &StopCause) -> Result<Exit> {
    if stop_rules::is_one_workers(night.run(), cause.reason)
        && workers::is_another_alive(night, clock::now())?
    {
        workers::leave(night, cause)?;
        let detail = text::one_line(&cause.detail);
        cli::say(format!(
            "stop ({}): {detail}\nThe other workers go on.",
            cause.reason
        ));
        return Ok(Exit::No);
    }
    if night.run().own_branch().is_some() {
        places::with_each(night, |night| {
            // What is tampered with stays, as the finding's evidence.
            if night.is_at_the_work() && !night.run().is_tampered_with() {
                set_aside::unfinished_work(night)?;
            }
            Ok(())
        })?;
    }
    lifecycle::stop(night, cause)?;
    Ok(refuse(night.run(), cause))
}

fn refuse_without_a_cap(night: &mut Night) -> Result<Exit> {
    if night.run().ledger.iterations == 0 {
        lifecycle::record_tool_error(night, "The guard refused the loop, which has no cap")?;
    }
    Err(Error::refused(
        "this loop has no cap. Give --max-iters, --max-time, --max-minutes, --until, --max-usd or \
         --max-tokens, here or under [limits] in nightshift.toml; or --no-caps if you mean it.",
    ))
}

/// Begins the run if nothing has, and notes all that has happened to the project since the last
/// look.
fn join_run(night: &mut Night, limits: Limits) -> Result<()> {
    if !night.run().has_begun() {
        refresh_tasks(night)?;
        lifecycle::begin(night, BegunBy::Guard)?;
    }
    lifecycle::set_limits(night, limits)?;
    require_one_task_each(night.run())?;
    set_aside::finish_going_back(night)?;
    outputs::note_redirections(night)?;
    persons_edits::note_between_iterations(night)?;
    inspection::inspect(night)
}

/// Ends the iteration, and with it the try that no gate has ended.
fn end_iteration(night: &mut Night, state: Option<&str>) -> Result<()> {
    lifecycle::end_iterations(night, ProcessId::caller(), state)?;
    if !night.run().worker().open_iterations.is_empty() {
        return Ok(());
    }
    tries::end_try(night)?;
    // With no gate after it, none of the plan's checks has been seen to fail.
    plans::conclude(night, &HashSet::new())?;
    if night.run().worker().moves_on && night.run().is_going() {
        set_aside::if_parked_or_skipped(night)?;
    }
    Ok(())
}

/// The task file was the person's to edit until now, so it is read again.
fn refresh_tasks(night: &mut Night) -> Result<()> {
    if night.run().tasks.list.is_none() {
        return Ok(());
    }
    inspection::take_claims(night)?;
    let mission = missions::read_again(night)?;
    missions::freeze(night, mission)?;
    night.save()
}

fn allow(night: &mut Night, state: Option<String>, plan_size: u64) -> Result<Exit> {
    if night.run().binding_config().is_none() {
        let settings = Settings::read(&night.project)?;
        if night.run().has_stopped() {
            refresh_tasks(night)?;
        }
        sealing::seal(night, settings)?;
    }
    plans::ask_if_due(night, plan_size)?;
    tries::give_task(night)?;

    let shell = ProcessId::caller();
    let by_starter = match night.run().life.starter {
        Some(starter) => Some(starter.shell) == shell || starter.shell.is_ancestor(),
        None => false,
    };
    let start = IterationStart {
        shell,
        outer_shell: ProcessId::outer_shell(),
        by_starter,
        tree: night.tree_id()?,
        state,
    };
    night.record(Event::IterationBegan(start))?;
    if std::io::stderr().is_terminal() {
        announce(night.run());
    }
    Ok(Exit::Yes)
}

fn announce(run: &Run) {
    let mut line = status::progress(run, clock::now());
    if let Some(subject) = run.subject_in_words() {
        line += &format!("; {subject}");
    }
    cli::say(line);
}

fn refuse(run: &Run, cause: &StopCause) -> Exit {
    let detail = text::one_line(&cause.detail);
    cli::say(format!(
        "stop ({}): {detail}\n{}",
        cause.reason,
        way_on(run, cause.reason)
    ));
    Exit::No
}

fn way_on(run: &Run, reason: StopReason) -> String {
    const ANOTHER: &str = "For another run, start night.sh or your own loop again.";
    match reason {
        StopReason::StopFile if run.own_branch().is_none() => {
            "Remove it to go on; `runaway-guard start --fresh` removes it and begins another \
             run."
                .into()
        }
        StopReason::NoBaseline => format!(
            "No episode was paid for. `nightkit doctor` shows what is wrong. \
             {ANOTHER}"
        ),
        StopReason::Tampered if run.own_branch().is_none() => tampering::explain(run.tampering()),
        StopReason::CostUnknown => format!(
            "Run the agent through `episode` with JSON output and a model that has a price, or log \
             what each turn cost with `nightlog cost --usd N WORDS`. {ANOTHER}"
        ),
        _ => format!("`morning-brief` shows what was done. {ANOTHER}"),
    }
}
