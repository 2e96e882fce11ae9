//! `status`.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Money;
use nightkit_core::base::{cli, text};
use nightkit_core::model::config::on;
use nightkit_core::model::run::{Run, StopReason};
use nightkit_core::store::night::View;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};
use serde_json::json;

pub fn status(project: &Project, as_json: bool) -> Result<Exit> {
    let (run, now) = (View::fresh(project)?.run, clock::now());
    let stop = stop_of(&run, project);
    let wait = run
        .wait(now)
        .filter(|_| stop.is_none() && run.episode.is_none());
    let state = match (&stop, wait) {
        (None, Some(_)) => "waiting",
        (None, None) if run.begun.is_some() => "running",
        _ => "stopped",
    };
    if as_json {
        let last_episode = run.last_episode.as_ref().map(|last| {
            let session = last
                .conversation
                .as_ref()
                .map(|conversation| &conversation.id);
            json!({"outcome": last.outcome, "cost_usd": last.spend.cost(), "session_id": session})
        });
        cli::print_json(&json!({
            "run": run.begun.as_ref().map(|_| &run.id),
            "state": state,
            "iterations": run.iterations,
            "spent_usd": run.spend().usd,
            "tokens": run.spend().tokens,
            "wait_until": wait.map(|wait| clock::stamp(wait.until)),
            "stop": stop.map(|(reason, detail)| json!({"reason": reason, "detail": detail})),
            "last_episode": last_episode,
        }))?;
        return Ok(Exit::Yes);
    }
    let head = run
        .begun
        .as_ref()
        .map(|_| format!("run {} is {state}: {}", run.id, progress(&run, now)));
    let lines = [
        head.or(Some("no run has begun".into())),
        stop.map(|(reason, detail)| format!("stop ({reason}): {detail}")),
        wait.map(|wait| {
            format!(
                "waiting for {}, until {}",
                wait.cause.words(),
                clock::local(wait.until, now)
            )
        }),
        run.episode.as_ref().map(|episode| {
            format!(
                "episode {} has run for {}",
                episode.beginning.number,
                clock::length(clock::between(episode.at, now))
            )
        }),
        run.last_episode.as_ref().map(|last| {
            format!(
                "episode {} ended {}: {}",
                last.number, last.outcome, last.detail
            )
        }),
        run.checkpoint.as_ref().map(|last| {
            format!(
                "last checkpoint, {}: {}",
                clock::local(last.at, now),
                last.text
            )
        }),
    ];
    let lines: String = lines
        .iter()
        .flatten()
        .map(|line| text::one_line(line) + "\n")
        .collect();
    cli::print(text::printable(&lines).as_bytes()).map(|()| Exit::Yes)
}

/// The recorded stop, or the one that the guard's next call is sure to record.
fn stop_of(run: &Run, project: &Project) -> Option<(StopReason, String)> {
    let stop_file = project
        .stop_file_notice()
        .map(|notice| (StopReason::StopFile, notice));
    let recorded = run
        .stop
        .as_ref()
        .map(|(_, stop)| (stop.reason, stop.detail.clone()));
    let request = run.request.as_ref().filter(|_| run.begun.is_some());
    stop_file
        .or(recorded)
        .or(request.map(|request| (StopReason::Requested, request.text.clone())))
}

/// `iteration 3 of 40, $1.20 of $50.00, 7h 2m left`.
pub fn progress(run: &Run, now: Time) -> String {
    let of = |cap: Option<String>| cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let (spend, limits) = (run.spend(), &run.limits);
    let parts = [
        Some(format!(
            "iteration {}{}",
            run.counted_iterations(),
            of(on(limits.max_iters).map(|cap| cap.to_string()))
        )),
        (spend.usd > Money::ZERO || limits.dollar_cap().is_some()).then(|| {
            format!(
                "{}{}",
                spend.usd,
                of(limits.dollar_cap().map(|cap| cap.to_string()))
            )
        }),
        on(limits.max_tokens).map(|cap| format!("{} of {cap} tokens", spend.tokens)),
        run.deadline()
            .filter(|_| run.is_going())
            .map(|end| format!("{} left", clock::length(clock::between(now, end)))),
    ];
    parts
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(", ")
}
