//! When the agent must be cut. A plain function of the report, the run and the clocks.

use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::config::{EpisodeConfig, on};
use nightkit_core::run::{Outcome, Run, Spend};
use nightkit_core::units::Money;

use crate::report::Report;

const DEFAULT_STALL: Duration = Duration::from_mins(20);
const DEFAULT_LINGER: Duration = Duration::from_secs(30);

/// Why the agent is ended from outside.
#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    /// It has given its result, which stands.
    Lingered,
    For(Outcome, String),
}

/// One reading of all the clocks. But for `now`, they stand still while the machine sleeps.
pub struct Clocks {
    pub now: Time,
    pub elapsed: Duration,
    pub quiet: Duration,
    pub since_result: Option<Duration>,
}

/// Why the run has no room for an episode, or for more of one, when it has spent `spend`.
pub fn run_is_over(run: &Run, spend: Spend, now: Time) -> Option<(Outcome, String)> {
    let late =
        run.deadline().filter(|&deadline| now >= deadline).map(|_| (Outcome::Timeout, "the run's time is up".into()));
    late.or_else(|| {
        Some((
            Outcome::Budget,
            format!("the run has {}", spend.exhausts(run.limits.dollar_cap(), on(run.limits.max_tokens))?),
        ))
    })
}

/// How long it may be quiet, if that is bounded.
pub fn stall(config: &EpisodeConfig, report: &Report) -> Option<Duration> {
    config.stall.map(|span| span.0).or(report.streams.then_some(DEFAULT_STALL)).filter(|stall| !stall.is_zero())
}

/// `run` is the state with this episode's own spend in it.
pub fn cut(config: &EpisodeConfig, run: &Run, report: &Report, clocks: &Clocks) -> Option<Cut> {
    if let Some(request) = run.request.as_ref().filter(|request| request.now) {
        return Some(Cut::For(Outcome::Stopped, request.text.clone()));
    }
    let timeout = config.timeout().filter(|&timeout| clocks.elapsed >= timeout);
    if let Some(since) = clocks.since_result {
        // It spends nothing more, so only time ends it.
        let is_late = timeout.is_some() || run.deadline().is_some_and(|deadline| clocks.now >= deadline);
        return (is_late || since >= config.linger.map_or(DEFAULT_LINGER, |span| span.0)).then_some(Cut::Lingered);
    }
    let own_cap = config.max_usd.filter(|&cap| cap > Money::ZERO);
    let full = report
        .windows
        .iter()
        .find(|it| it.resets_at > clocks.now && run.limits.quota_cap().is_some_and(|cap| it.used >= cap));
    let reasons = [
        timeout.map(|timeout| (Outcome::Timeout, format!("it ran for its whole {}", clock::length(timeout)))),
        run_is_over(run, run.spend(), clocks.now),
        report.spend().exhausts(own_cap, None).map(|spent| (Outcome::Budget, format!("the episode has {spent}"))),
        (report.on_overage && !config.allow_overage).then(|| (Outcome::RateLimited, crate::outcome::OVERAGE.into())),
        full.map(|it| {
            (
                Outcome::RateLimited,
                format!("the {} window is {} used, which --max-quota counts as full", it.name, it.used),
            )
        }),
        stall(config, report).filter(|&stall| clocks.quiet >= stall).map(|stall| {
            (Outcome::Stalled, format!("no output, log entry or file change for {}", clock::length(stall)))
        }),
    ];
    reasons.into_iter().flatten().next().map(|(outcome, detail)| Cut::For(outcome, detail))
}
