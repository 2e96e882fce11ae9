//! Why a run must stop. Each rule is a plain function of the state, of what was observed, and of
//! the time. A new reason is one variant of `StopReason`, one function here, and a line in `RULES`.

use std::path::PathBuf;

use super::config::on;
use super::ids::{Digest, TreeId};
use super::metric;
use super::run::{Freshness, Outcome, Run, StopReason, WaitObjection, Worker, has_reached};
use super::tasks::TaskState;
use crate::base::clock::{self, Time};
use crate::base::text::{self, count};
use crate::base::units::Size;

#[cfg(test)]
mod tests;

/// What was observed that the record does not hold.
#[derive(Default)]
pub struct Facts {
    /// The time.
    pub now: Time,
    /// That `STOP` exists, in words, if it does.
    pub stop_file: Option<String>,
    /// The tree, if there is git.
    pub tree: Option<TreeId>,
    /// The checks that bind the run, once every task is finished.
    pub suite: Option<Digest>,
    /// The fullest disk, if there is a limit for it.
    pub disk: Option<Disk>,
}

/// The room on the disk that holds `path`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Disk {
    pub free: Size,
    pub path: PathBuf,
}

/// A reason to stop that holds.
#[derive(Clone, Debug, PartialEq)]
pub struct StopCause {
    /// Which reason.
    pub reason: StopReason,
    /// The facts, in a line.
    pub detail: String,
}

/// Gives the detail if its reason holds.
type Rule = fn(&Run, &Facts) -> Option<String>;

const RULES: [(StopReason, Rule); 17] = [
    (StopReason::StopFile, stop_file),
    (StopReason::Tampered, tampered),
    (StopReason::Fatal, fatal),
    (StopReason::Complete, complete),
    (StopReason::Requested, requested),
    (StopReason::NoBaseline, no_baseline),
    (StopReason::Blocked, blocked),
    (StopReason::MaxIters, max_iters),
    (StopReason::Deadline, deadline),
    (StopReason::UsageLimit, usage_limit),
    (StopReason::Budget, budget),
    (StopReason::CostUnknown, cost_unknown),
    (StopReason::Errors, errors),
    (StopReason::GateFailures, gate_failures),
    (StopReason::Stuck, stuck),
    (StopReason::DiminishingReturns, diminishing_returns),
    (StopReason::Disk, disk),
];

impl StopCause {
    /// A cause with this detail.
    pub fn new(reason: StopReason, detail: impl Into<String>) -> Self {
        Self {
            reason,
            detail: detail.into(),
        }
    }
}

/// The first reason that holds, which is the guard's answer.
pub fn first(run: &Run, facts: &Facts) -> Option<StopCause> {
    for (reason, rule) in RULES {
        if let Some(detail) = rule(run, facts) {
            return Some(StopCause { reason, detail });
        }
    }
    None
}

/// Until when a run that is `blocked` can wait for an answer: its deadline, if it has one and
/// nothing else would stop it.
pub fn last_moment_for_an_answer(run: &Run, facts: &Facts) -> Option<Time> {
    for (reason, rule) in RULES {
        if reason != StopReason::Blocked && rule(run, facts).is_some() {
            return None;
        }
    }
    run.deadline().filter(|_| run.is_going())
}

/// Whether `reason` is the selected worker's own trouble, which says nothing of the others.
pub fn is_one_workers(run: &Run, reason: StopReason) -> bool {
    match reason {
        StopReason::Tampered
        | StopReason::NoBaseline
        | StopReason::Errors
        | StopReason::GateFailures
        | StopReason::Stuck => true,
        StopReason::Fatal => run.roster_in_use().is_none(),
        _ => false,
    }
}

/// Whether the selected worker must wait for the others before it can be told yes or no. A run
/// stops only once all work under way has been gated and has landed, and that work may yet lift the
/// `cause`, or make another task ready.
pub fn must_await_others(run: &Run, cause: Option<&StopCause>) -> bool {
    let mut others = run.other_workers().map(|(_, worker)| worker);
    match cause {
        Some(cause) if is_one_workers(run, cause.reason) => false,
        Some(_) => others.any(Worker::is_at_work),
        None if run.planning.draft.is_some() => run.own_draft().is_none(),
        None if run.tasks.is_open_ended() || run.next_task().is_some() => false,
        None => others.any(Worker::is_busy),
    }
}

/// The stop that is on record, or that someone has ordered and the guard's next call is sure to
/// record.
pub fn settled(run: &Run, stop_file: Option<String>) -> Option<StopCause> {
    if let Some(notice) = stop_file {
        return Some(StopCause::new(StopReason::StopFile, notice));
    }
    if let Some(stopped) = &run.life.stopped {
        return Some(StopCause::new(stopped.reason, &stopped.detail));
    }
    if run.has_begun()
        && let Some(request) = &run.life.stop_request
    {
        return Some(StopCause::new(StopReason::Requested, &request.text));
    }
    None
}

/// Why a run that no guard stopped is over, now that another begins.
pub fn on_replacement(run: &Run, now: Time) -> StopCause {
    if let Some(request) = &run.life.stop_request {
        return StopCause::new(StopReason::Requested, &request.text);
    }
    if run.caps().is_past_deadline(now) {
        return StopCause::new(
            StopReason::Deadline,
            "its time ran out with no loop to see it",
        );
    }
    StopCause::new(StopReason::Requested, "another run was begun")
}

fn stop_file(_: &Run, facts: &Facts) -> Option<String> {
    facts.stop_file.clone()
}

fn tampered(run: &Run, _: &Facts) -> Option<String> {
    match run.tampering() {
        [] => None,
        [only] => Some(only.in_words()),
        [first, others @ ..] => Some(format!("{}, and {} more", first.in_words(), others.len())),
    }
}

fn fatal(run: &Run, _: &Facts) -> Option<String> {
    if let Some(roster) = run.roster_in_use() {
        return roster.why_all_are_out();
    }
    let last = run.worker().last_episode.as_ref()?;
    (last.outcome == Outcome::Fatal).then(|| last.detail.clone())
}

fn complete(run: &Run, facts: &Facts) -> Option<String> {
    if run.tasks.is_open_ended() {
        return target_reached(run);
    }
    let list = run.tasks.list.as_ref()?;
    let pass = run.evidence().suite_pass.as_ref()?;
    let holds = match pass.freshness(Some(facts.suite.as_ref()?), facts.tree.as_ref()) {
        Freshness::Current => true,
        Freshness::Untied => pass.trees.is_empty(),
        Freshness::ChecksChanged | Freshness::TreeChanged => false,
    };
    if !holds || !list.is_done() {
        return None;
    }
    let verified = list.count(TaskState::Verified);
    Some(format!(
        "{verified} of {} tasks verified, and the checks pass",
        list.tasks.len()
    ))
}

fn target_reached(run: &Run) -> Option<String> {
    let (target, best) = (run.curve.target?, run.curve.best()?);
    let is_reached = run.curve.better.gain(best.figure, target) >= 0.0;
    if !is_reached || run.next_task().is_some() {
        return None;
    }
    Some(format!(
        "the number is {}, which meets the target of {}",
        best.in_words(),
        metric::show(target)
    ))
}

fn requested(run: &Run, _: &Facts) -> Option<String> {
    Some(run.life.stop_request.as_ref()?.text.clone())
}

/// Checks that cannot run would turn down every task, after its tries had been paid for.
fn no_baseline(run: &Run, _: &Facts) -> Option<String> {
    let is_first_call = if run.has_several_workers() {
        !run.worker().has_begun
    } else {
        run.ledger.is_untouched()
    };
    let baseline = run
        .evidence()
        .last_gate
        .as_ref()
        .filter(|_| is_first_call)?;
    if let Some(measurement) = baseline.failed_measurement() {
        return Some(format!("before any work, {}", measurement.in_words()));
    }
    run.max_tries()?;
    if baseline.checks.is_empty() {
        return Some("before any work, the gate could not run".into());
    }
    for check in &baseline.checks {
        let Some(obstacle) = check.obstacle() else {
            continue;
        };
        let name = if check.hidden {
            check.name.clone()
        } else {
            format!("the check \"{}\"", check.name)
        };
        let why = text::in_brackets(&obstacle);
        return Some(format!("before any work, {name} could not tell{why}"));
    }
    None
}

fn blocked(run: &Run, facts: &Facts) -> Option<String> {
    let list = run.tasks.list.as_ref()?;
    let has_work = list.is_open_ended() || list.next().is_some();
    if list.is_done() || has_work || errors(run, facts).is_some() {
        return None;
    }
    let mut parts = Vec::new();
    for (state, words) in [
        (TaskState::Parked, "parked"),
        (TaskState::Open, "waiting for another"),
    ] {
        if list.count(state) > 0 {
            parts.push(format!("{} {words}", count(list.count(state), "task")));
        }
    }
    Some(format!("no task is ready, with {}", parts.join(" and ")))
}

fn max_iters(run: &Run, _: &Facts) -> Option<String> {
    let cap = on(run.limits.max_iters)?;
    let done = run.ledger.counted_iterations();
    (done >= cap).then(|| format!("{done} of {cap} iterations done"))
}

fn deadline(run: &Run, facts: &Facts) -> Option<String> {
    if !run.caps().is_past_deadline(facts.now) {
        return None;
    }
    Some(format!(
        "its time was up at {}",
        clock::local(run.deadline()?, facts.now)
    ))
}

fn usage_limit(run: &Run, facts: &Facts) -> Option<String> {
    let wait = run.provider_wait()?;
    let why = match run.objection_to(wait, facts.now)? {
        WaitObjection::PastDeadline => "after the deadline".to_owned(),
        WaitObjection::OverMaxWait => {
            let most = clock::length(run.limits.wait_cap());
            format!("more than the {most} that the run may wait in all")
        }
    };
    let until = clock::local(wait.until, facts.now);
    Some(format!(
        "waiting for {} would take until {until}, {why}",
        wait.cause.words()
    ))
}

fn budget(run: &Run, _: &Facts) -> Option<String> {
    run.caps().exhausted_by(run.spend())
}

fn cost_unknown(run: &Run, _: &Facts) -> Option<String> {
    if let (Some(cap), Some(why)) = (run.caps().dollars, &run.ledger.cost_unknown) {
        return Some(format!("{why}, so the cap of {cap} cannot be held"));
    }
    let cap = run.caps().tokens?;
    let why = run.ledger.tokens_unknown.as_ref()?;
    Some(format!("{why}, so the cap of {cap} tokens cannot be held"))
}

fn errors(run: &Run, _: &Facts) -> Option<String> {
    let streaks = run.worker().streaks;
    if streaks.errors_are_answered || !has_reached(streaks.errors, run.limits.max_errors) {
        return None;
    }
    let episodes = count(streaks.errors, "episode");
    let mut detail = format!("{episodes} in a row went wrong and changed nothing");
    if let Some(last) = &run.worker().last_episode {
        detail += &format!("; the last: {}", last.detail);
    }
    Some(detail)
}

fn gate_failures(run: &Run, _: &Facts) -> Option<String> {
    let streak = run.worker().streaks.gate_failures;
    // A search sets its failures aside, and `stuck_after` ends it.
    let is_a_search = run.seeks_a_gain() && on(run.limits.stuck_after).is_some();
    if is_a_search || !has_reached(streak, run.limits.max_gate_failures) {
        return None;
    }
    Some(format!(
        "{} in a row ended with the gate closed",
        count(streak, "iteration")
    ))
}

fn stuck(run: &Run, _: &Facts) -> Option<String> {
    let streak = run.worker().streaks.stuck;
    if run.seeks_a_gain() || !has_reached(streak, run.limits.stuck_after) {
        return None;
    }
    Some(format!(
        "{} in a row ended in a state already seen",
        count(streak, "iteration")
    ))
}

fn diminishing_returns(run: &Run, _: &Facts) -> Option<String> {
    if run.seeks_a_gain() {
        let streak = run.curve.without_a_gain;
        let detail = format!("{} in a row brought no gain", count(streak, "iteration"));
        return has_reached(streak, run.limits.stuck_after).then_some(detail);
    }
    let window = on(run.limits.pace_window)?;
    let others = run.other_workers();
    let under_way = others.filter(|(_, worker)| worker.is_at_work()).count() as u64;
    let iterations = run.ledger.counted_iterations();
    let before_window = iterations.checked_sub(window.saturating_add(under_way))?;
    let mut finished = 0;
    for task in run.tasks.all() {
        if task.state.is_finished() && task.verified_in > Some(before_window) {
            finished += 1;
        }
    }
    if 2 * finished >= window {
        return None;
    }
    let mut detail = format!(
        "{} verified in the last {}",
        count(finished, "task"),
        count(window, "iteration")
    );
    if run.tasks.list.is_none() {
        detail += "; there is no task list";
    }
    Some(detail)
}

fn disk(run: &Run, facts: &Facts) -> Option<String> {
    let least = run.limits.min_free_disk?;
    let Disk { free, path } = facts.disk.as_ref()?;
    if *free >= least {
        return None;
    }
    Some(format!(
        "the disk of {} has {} free, less than {least}",
        path.display(),
        free.rounded()
    ))
}
