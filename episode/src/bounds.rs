//! When the agent must be cut. A plain function of the config, the run, the report and the clocks.

use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::{Money, Percent};
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::{Caps, Checkpoint, Outcome, Spend};

use crate::report::EpisodeReport;

const DEFAULT_STALL: Duration = Duration::from_mins(20);
const DEFAULT_LINGER: Duration = Duration::from_secs(30);
/// An agent that would wait this long for its provider is ended, so that the guard does the waiting
/// or another agent takes over.
const LONG_WAIT: Duration = Duration::from_secs(100);
/// How long it may be quiet after its provider has turned it away, if it does not say how long it
/// will wait.
const LONG_SILENT_WAIT: Duration = Duration::from_mins(3);

/// An outcome, and the words that explain it.
#[derive(Clone, Debug, PartialEq)]
pub struct EndReason {
    pub outcome: Outcome,
    pub detail: String,
}

impl EndReason {
    pub fn new(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self {
            outcome,
            detail: detail.into(),
        }
    }
}

/// Why the agent is ended from outside.
#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    /// It has given its result, which stands.
    Lingered,
    /// It is waiting to make a failed call again, and that failure stands.
    Waiting,
    For(EndReason),
}

impl Cut {
    pub fn because(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self::For(EndReason::new(outcome, detail))
    }
}

/// One reading of all the clocks. But for `now`, they stand still while the machine sleeps.
pub struct Clocks {
    pub now: Time,
    pub elapsed: Duration,
    pub quiet: Duration,
    pub since_result: Option<Duration>,
}

/// What an episode needs to know of its run.
#[derive(Default)]
pub struct RunStatus {
    pub caps: Caps,
    pub quota_cap: Option<Percent>,
    /// All that the run has spent outside this episode.
    pub spent_elsewhere: Spend,
    /// The reason given with a request to stop at once.
    pub stop_now: Option<String>,
    pub episode_number: u64,
    pub checkpoint: Option<Checkpoint>,
    /// What the episode is for: `task 3: Parse dates`.
    pub subject: Option<String>,
    /// What the last gate said: `passed`.
    pub last_verdict: Option<String>,
}

impl RunStatus {
    /// Why the run has no room for an episode, or for more of one, when it has spent `total`.
    pub fn exhausted(&self, total: Spend, now: Time) -> Option<EndReason> {
        if self.caps.is_past_deadline(now) {
            return Some(EndReason::new(Outcome::Timeout, "the run's time is up"));
        }
        let spent = self.caps.exhausted_by(total)?;
        Some(EndReason::new(
            Outcome::Budget,
            format!("the run has {spent}"),
        ))
    }
}

/// The episode's own dollar cap, unless a zero has turned it off.
pub fn own_dollar_cap(config: &EpisodeConfig) -> Option<Money> {
    config.max_usd.filter(|&cap| cap > Money::ZERO)
}

/// How long the agent may be quiet, if that is bounded.
pub fn stall_limit(config: &EpisodeConfig, report: &EpisodeReport) -> Option<Duration> {
    let limit = match config.stall {
        Some(span) if span.0.is_zero() => return None,
        Some(span) => span.0,
        None if report.is_streamed() => DEFAULT_STALL,
        None => return None,
    };
    if may_be_waiting_silently(report) {
        return Some(limit.min(LONG_SILENT_WAIT));
    }
    Some(limit)
}

fn may_be_waiting_silently(report: &EpisodeReport) -> bool {
    report.setback().is_some_and(|setback| {
        setback.retry_at.is_none() && matches!(setback.failure.status, Some(429 | 500..=599))
    })
}

fn is_waiting_long(config: &EpisodeConfig, report: &EpisodeReport, clocks: &Clocks) -> bool {
    if let Some(retry_at) = report.setback().and_then(|setback| setback.retry_at) {
        return clock::between(clocks.now, retry_at) >= LONG_WAIT;
    }
    may_be_waiting_silently(report) && stalled(config, report, clocks).is_some()
}

/// Paid overage is a limit, unless the config allows it.
pub fn forbidden_overage(config: &EpisodeConfig, report: &EpisodeReport) -> Option<EndReason> {
    if config.allow_overage || !report.subscription().is_on_overage() {
        return None;
    }
    let detail =
        "the subscription is used up, and paid overage has begun; --allow-overage allows that";
    Some(EndReason::new(Outcome::RateLimited, detail))
}

pub fn cut(
    config: &EpisodeConfig,
    run: &RunStatus,
    report: &EpisodeReport,
    clocks: &Clocks,
) -> Option<Cut> {
    if let Some(why) = &run.stop_now {
        return Some(Cut::because(Outcome::Stopped, why));
    }
    let Some(since_result) = clocks.since_result else {
        if is_waiting_long(config, report, clocks) {
            return Some(Cut::Waiting);
        }
        return bound_reached(config, run, report, clocks).map(Cut::For);
    };
    // It has given its result and spends nothing more, so only time ends it.
    let linger = config.linger.map_or(DEFAULT_LINGER, |span| span.0);
    let is_late = timed_out(config, clocks).is_some() || run.caps.is_past_deadline(clocks.now);
    (is_late || since_result >= linger).then_some(Cut::Lingered)
}

/// The first bound that an agent at work has reached.
fn bound_reached(
    config: &EpisodeConfig,
    run: &RunStatus,
    report: &EpisodeReport,
    clocks: &Clocks,
) -> Option<EndReason> {
    let spend = report.spend();
    timed_out(config, clocks)
        .or_else(|| run.exhausted(run.spent_elsewhere.and(spend), clocks.now))
        .or_else(|| over_own_cap(config, spend))
        .or_else(|| forbidden_overage(config, report))
        .or_else(|| full_window(run, report, clocks.now))
        .or_else(|| stalled(config, report, clocks))
}

fn timed_out(config: &EpisodeConfig, clocks: &Clocks) -> Option<EndReason> {
    let timeout = config.timeout()?;
    if clocks.elapsed < timeout {
        return None;
    }
    Some(EndReason::new(
        Outcome::Timeout,
        format!("it ran for its whole {}", clock::length(timeout)),
    ))
}

fn over_own_cap(config: &EpisodeConfig, spend: Spend) -> Option<EndReason> {
    let spent = spend.exhausts(own_dollar_cap(config), None, 1)?;
    Some(EndReason::new(
        Outcome::Budget,
        format!("the episode has {spent}"),
    ))
}

fn full_window(run: &RunStatus, report: &EpisodeReport, now: Time) -> Option<EndReason> {
    let cap = run.quota_cap?;
    let windows = report.subscription().windows();
    let full = windows
        .iter()
        .find(|window| window.resets_at > now && window.used >= cap)?;
    let detail = format!(
        "the {} window is {} used, which --max-quota counts as full",
        full.name, full.used
    );
    Some(EndReason::new(Outcome::RateLimited, detail))
}

fn stalled(config: &EpisodeConfig, report: &EpisodeReport, clocks: &Clocks) -> Option<EndReason> {
    let limit = stall_limit(config, report)?;
    if clocks.quiet < limit {
        return None;
    }
    Some(EndReason::new(
        Outcome::Stalled,
        format!(
            "no output, log entry or file change for {}",
            clock::length(limit)
        ),
    ))
}

#[cfg(test)]
mod tests {
    use nightkit_core::model::run::{Tokens, Window};
    use nightkit_core::sys::agents::{AgentEvent, ModelCall};
    use serde_json::{Value, json};

    use super::*;

    fn minute(number: u64) -> Time {
        clock::after(Time::default(), Duration::from_mins(number))
    }

    /// The clocks of an agent that has been busy up to this minute.
    fn busy_at(number: u64) -> Clocks {
        Clocks {
            now: minute(number),
            elapsed: Duration::from_mins(number),
            quiet: Duration::ZERO,
            since_result: None,
        }
    }

    fn config(keys: Value) -> EpisodeConfig {
        serde_json::from_value(keys).unwrap()
    }

    fn dollars(number: u64) -> Money {
        Money::CENT.times(number * 100, 1)
    }

    /// A report of calls that cost $4 each.
    fn after_calls(number: u64) -> EpisodeReport {
        let tokens = Tokens {
            input: 1_000_000,
            ..Tokens::default()
        };
        let call = |id: u64| ModelCall::new(id.to_string(), Some("claude-opus-5-6".into()), tokens);
        EpisodeReport::of_events(
            (0..number)
                .map(|id| AgentEvent::ModelCalled(call(id)))
                .collect(),
        )
    }

    fn outcome(
        config: &EpisodeConfig,
        run: &RunStatus,
        report: &EpisodeReport,
        clocks: &Clocks,
    ) -> Option<Outcome> {
        match cut(config, run, report, clocks)? {
            Cut::For(reason) => Some(reason.outcome),
            other => panic!("it was cut as {other:?}"),
        }
    }

    #[test]
    fn time_runs_out_at_the_timeout_or_the_deadline() {
        let report = after_calls(0);
        let at =
            |keys, run: &RunStatus, number| outcome(&config(keys), run, &report, &busy_at(number));
        let endless = RunStatus::default();
        assert_eq!(at(json!({}), &endless, 59), None);
        assert_eq!(at(json!({}), &endless, 60), Some(Outcome::Timeout));
        assert_eq!(at(json!({"timeout": "0s"}), &endless, 600), None);
        let short = RunStatus {
            caps: Caps {
                deadline: Some(minute(10)),
                ..Caps::default()
            },
            ..RunStatus::default()
        };
        assert_eq!(at(json!({}), &short, 9), None);
        assert_eq!(at(json!({}), &short, 10), Some(Outcome::Timeout));
    }

    #[test]
    fn the_runs_caps_leave_room_for_one_more_call() {
        let after = |run: &RunStatus, calls| {
            outcome(&config(json!({})), run, &after_calls(calls), &busy_at(1))
        };
        let spent_elsewhere = Spend {
            usd: dollars(2),
            tokens: 5,
            ..Spend::default()
        };
        let in_dollars = RunStatus {
            caps: Caps {
                dollars: Some(dollars(13)),
                ..Caps::default()
            },
            spent_elsewhere,
            ..RunStatus::default()
        };
        let in_tokens = RunStatus {
            caps: Caps {
                tokens: Some(3_000_000),
                ..Caps::default()
            },
            spent_elsewhere,
            ..RunStatus::default()
        };
        for run in [in_dollars, in_tokens] {
            assert_eq!(after(&run, 1), None);
            assert_eq!(after(&run, 2), Some(Outcome::Budget));
        }
    }

    #[test]
    fn the_episodes_own_cap_counts_only_its_own_spend() {
        let run = RunStatus {
            spent_elsewhere: Spend {
                usd: dollars(99),
                ..Spend::default()
            },
            ..RunStatus::default()
        };
        let under = |cap: u64| {
            outcome(
                &config(json!({"max_usd": cap})),
                &run,
                &after_calls(1),
                &busy_at(1),
            )
        };
        assert_eq!(under(8), None);
        assert_eq!(under(7), Some(Outcome::Budget));
        assert_eq!(under(0), None);
    }

    #[test]
    fn silence_is_a_stall_only_in_a_stream_or_when_a_limit_is_set() {
        let quiet_for = |keys, report: &EpisodeReport, minutes| {
            let clocks = Clocks {
                quiet: Duration::from_mins(minutes),
                ..busy_at(minutes)
            };
            outcome(&config(keys), &RunStatus::default(), report, &clocks)
        };
        let stream = after_calls(0);
        assert_eq!(quiet_for(json!({}), &stream, 19), None);
        assert_eq!(quiet_for(json!({}), &stream, 20), Some(Outcome::Stalled));
        assert_eq!(quiet_for(json!({"stall": "0s"}), &stream, 30), None);
        let plain = EpisodeReport::of_lines(&[]);
        assert_eq!(quiet_for(json!({}), &plain, 30), None);
        assert_eq!(
            quiet_for(json!({"stall": "5m"}), &plain, 5),
            Some(Outcome::Stalled)
        );
    }

    #[test]
    fn overage_is_a_limit_unless_it_is_allowed() {
        let report = EpisodeReport::of_events(vec![AgentEvent::Overage]);
        let with = |keys| outcome(&config(keys), &RunStatus::default(), &report, &busy_at(1));
        assert_eq!(with(json!({})), Some(Outcome::RateLimited));
        assert_eq!(with(json!({"allow_overage": true})), None);
    }

    #[test]
    fn a_window_is_full_from_the_cap_until_its_reset() {
        let window = Window {
            name: "five_hour".into(),
            used: Percent(80),
            resets_at: minute(10),
        };
        let report = EpisodeReport::of_events(vec![AgentEvent::Window(window)]);
        let at = |cap, number| {
            let run = RunStatus {
                quota_cap: Some(Percent(cap)),
                ..RunStatus::default()
            };
            outcome(&config(json!({})), &run, &report, &busy_at(number))
        };
        assert_eq!(at(80, 9), Some(Outcome::RateLimited));
        assert_eq!(at(81, 9), None);
        assert_eq!(at(80, 10), None);
    }

    #[test]
    fn after_its_result_only_time_or_a_stop_ends_it() {
        let after_result = |run: &RunStatus, number, seconds| {
            let clocks = Clocks {
                since_result: Some(Duration::from_secs(seconds)),
                ..busy_at(number)
            };
            cut(
                &config(json!({"max_usd": 1})),
                run,
                &after_calls(1),
                &clocks,
            )
        };
        let run = RunStatus::default();
        assert_eq!(after_result(&run, 1, 29), None);
        assert_eq!(after_result(&run, 1, 30), Some(Cut::Lingered));
        assert_eq!(after_result(&run, 60, 0), Some(Cut::Lingered));
        let late = RunStatus {
            caps: Caps {
                deadline: Some(minute(1)),
                ..Caps::default()
            },
            ..RunStatus::default()
        };
        assert_eq!(after_result(&late, 1, 0), Some(Cut::Lingered));
        let stopped = RunStatus {
            stop_now: Some("bedtime".into()),
            ..RunStatus::default()
        };
        assert_eq!(
            after_result(&stopped, 1, 0),
            Some(Cut::because(Outcome::Stopped, "bedtime"))
        );
    }
}
