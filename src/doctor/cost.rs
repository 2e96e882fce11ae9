//! What the tasks will cost in runs of the checks and in iterations, against the night's caps.

use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::{clock, text};
use nightkit_core::model::config::{GateConfig, Limits, on};

use super::Report;

/// The most runs of the checks that the gate makes for one finished task: with the tests as they
/// are, as the last task left them and as the run found them, and one for `prove`.
fn most_runs(gate: &GateConfig) -> u32 {
    if gate.tests.is_empty() {
        1
    } else if gate.prove {
        4
    } else {
        3
    }
}

/// Says what the checks cost each task, given the time of `one_run` of them.
pub fn of_checks(
    report: &mut Report,
    one_run: Duration,
    gate: &GateConfig,
    limits: &Limits,
    tasks: usize,
) -> Result<()> {
    let runs = most_runs(gate);
    let each_task = one_run * runs;
    let mut cost = format!("the checks cost each task {}", rounded_up(one_run));
    if runs > 1 {
        cost += &format!(
            " for one run, and up to {} for {runs} runs once tests have changed",
            rounded_up(each_task)
        );
    }
    let all_tasks = each_task.saturating_mul(u32::try_from(tasks).unwrap_or(u32::MAX));
    match limits.time_cap() {
        Some(night) if all_tasks > night / 2 => report.note(format!(
            "{cost}. For {} that is up to {}, of a night of {}; make them quicker, or the night \
             longer",
            text::count(tasks, "task"),
            rounded_up(all_tasks),
            clock::length(night)
        )),
        _ => report.ok(cost),
    }
}

/// With `max_tries`, an iteration is for one task.
pub fn in_iterations(report: &mut Report, limits: &Limits, tasks: usize) -> Result<()> {
    if on(limits.max_tries).is_some()
        && let Some(most) = on(limits.max_iters)
        && most < tasks as u64
    {
        return report.note(format!(
            "each task takes an iteration or more, so a night of {} will not reach all {tasks}; \
             raise `max_iters`, or leave the rest to another night",
            text::count(most, "iteration")
        ));
    }
    Ok(())
}

/// To the next whole second, so that nothing seems to be free.
fn rounded_up(time: Duration) -> String {
    let seconds = time.as_secs() + u64::from(time.subsec_nanos() > 0);
    clock::length(Duration::from_secs(seconds))
}
