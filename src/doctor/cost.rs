//! What the tasks will cost in runs of the checks and in iterations, against the night's caps.

use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::{clock, text};
use nightkit_core::model::config::{GateConfig, Limits, on};

use super::report::Report;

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
    let cost = if runs == 1 {
        format!(
            "each task costs one run of the checks ({})",
            in_words(one_run)
        )
    } else {
        format!(
            "each task costs one run of the checks ({}), or up to {runs} runs ({}) once tests \
             have changed",
            in_words(one_run),
            in_words(each_task)
        )
    };
    let all_tasks = each_task.saturating_mul(u32::try_from(tasks).unwrap_or(u32::MAX));
    match limits.time_cap() {
        Some(night) if one_run >= night => report.fail(format!(
            "one run of the checks takes {}, and the night has {} in all; raise `max_time`",
            in_words(one_run),
            clock::length(night)
        )),
        Some(night) if all_tasks > night / 2 => report.note(format!(
            "{cost}. For {} that is up to {}, of a night of {}; make them quicker, or the night \
             longer",
            text::count(tasks, "task"),
            in_words(all_tasks),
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

pub fn in_words(time: Duration) -> String {
    if time < Duration::from_mins(1) {
        format!("{:.1}s", time.as_secs_f64().max(0.1))
    } else {
        clock::length(time)
    }
}
