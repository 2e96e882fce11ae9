//! What the end of an episode means. Our own cut decides first, then the agent's events, then its exit status.

use nightkit_core::config::EpisodeConfig;
use nightkit_core::process::{Death, Stream};
use nightkit_core::run::{Conversation, Ending, Outcome};
use nightkit_core::{Exit, text};

use crate::bounds::Cut;
use crate::report::{Failure, Report};
use crate::{agents, reset, words};

pub const OVERAGE: &str = "the subscription is used up, and paid overage has begun; --allow-overage allows that";
const INTERRUPTED: &str = "Execution error";

pub fn exit(outcome: Outcome) -> Exit {
    match outcome {
        Outcome::Ok => Exit::Yes,
        Outcome::Failed => Exit::No,
        Outcome::Fatal | Outcome::Crashed => Exit::Unknown,
        Outcome::RateLimited | Outcome::Overloaded => Exit::Later,
        Outcome::Timeout | Outcome::Stalled | Outcome::Budget | Outcome::Stopped => Exit::Cut,
    }
}

/// All of the ending that the agent's output shows.
pub fn ending(config: &EpisodeConfig, report: &Report, cut: Option<Cut>, death: Option<Death>) -> Ending {
    let (outcome, words) = match cut {
        Some(Cut::For(outcome, detail)) => (outcome, detail),
        _ => uncut(config, report, death),
    };
    let resets_at =
        (outcome == Outcome::RateLimited).then(|| report.resets_at.or_else(|| reset::reset_time(&words, report.now)));
    let session = report.main_session();
    Ending {
        outcome,
        detail: text::clip(&text::one_line(&text::without_secrets(&words)), 300).into(),
        agent: session.map(|session| session.agent.into()),
        spend: report.spend(),
        conversation: session
            .filter(|it| !it.id.is_empty())
            .map(|it| Conversation { id: it.id.clone(), ..it.totals.clone() }),
        resets_at: resets_at.flatten(),
        windows: report.windows.clone(),
        cache: report.cache(),
        refused: report.refusals.calls.clone(),
        ..Ending::default()
    }
}

fn uncut(config: &EpisodeConfig, report: &Report, death: Option<Death>) -> (Outcome, String) {
    let agent = report.main_session().and_then(|it| agents::ALL.into_iter().find(|agent| agent.name() == it.agent));
    let status = match death {
        Some(Death::Exit(code)) => agent.and_then(|agent| agent.status_of_exit(code)),
        _ => None,
    };
    let how = death.map_or("it could not be ended".into(), |death| death.to_string());
    match &report.result {
        Some(Err(failure)) => {
            let failure = Failure { status: failure.status.or(status), ..failure.clone() };
            (classify(config, &failure).unwrap_or(Outcome::Failed), failure.words)
        }
        _ if report.on_overage && !config.allow_overage => (Outcome::RateLimited, OVERAGE.into()),
        _ if report.torn => (Outcome::Failed, format!("its result cannot be read ({how})")),
        Some(Ok(())) if report.background_tasks > 0 && death != Some(Death::Exit(0)) => {
            (Outcome::Failed, format!("it ended with background work open ({how})"))
        }
        Some(Ok(())) => (Outcome::Ok, "finished".into()),
        None if report.has_named_session() => {
            let limited = report.resets_at.map(|_| Outcome::RateLimited);
            let words = report.last_error.clone().unwrap_or_default();
            let failure = Failure { outcome: report.error_kind.or(limited), status, words };
            let said = if failure.words.is_empty() { String::new() } else { format!(": {}", failure.words) };
            (classify(config, &failure).unwrap_or(Outcome::Failed), format!("it ended without a result ({how}){said}"))
        }
        // Claude Code, in text, says this and exits 0 when it is interrupted.
        None if report.last_lines.contains(&(Stream::Out, INTERRUPTED.into())) => (Outcome::Failed, INTERRUPTED.into()),
        None if death == Some(Death::Exit(0)) => (Outcome::Ok, "finished".into()),
        None => {
            let mut lines =
                report.last_lines.iter().rev().map(|(_, line)| Failure { outcome: None, status, words: line.clone() });
            let last = report.last_lines.last().map_or(how.clone(), |(_, line)| format!("{how}: {line}"));
            let unrunnable = matches!(death, Some(Death::Exit(126 | 127)));
            let known = lines.find_map(|failure| Some((classify(config, &failure)?, failure.words)));
            known.unwrap_or((if unrunnable { Outcome::Fatal } else { Outcome::Failed }, last))
        }
    }
}

fn classify(config: &EpisodeConfig, failure: &Failure) -> Option<Outcome> {
    let users = words::is_users_limit(&failure.words, &config.limit_patterns).then_some(Outcome::RateLimited);
    users
        .or_else(|| words::is_out_of_money(&failure.words).then_some(Outcome::Fatal))
        .or(failure.outcome)
        .or(failure.status.and_then(words::of_status))
        .or_else(|| words::of_words(&failure.words))
}

/// An agent whose tool calls were denied ends politely, and may have done nothing at all.
pub fn reconsider(ending: &mut Ending, denied_calls: usize) {
    let denied = ending.hook.denials.max(denied_calls as u64);
    if ending.outcome == Outcome::Ok && denied > 0 && !ending.moved && ending.checkpoints == 0 {
        ending.outcome = Outcome::Failed;
        ending.detail = format!(
            "it did nothing, and had {} denied; see what the agent is allowed to run",
            text::count(denied, "tool call")
        );
    }
}
