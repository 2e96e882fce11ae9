//! The prompt's section on the time now, the hard caps, and what is left under them.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::config::{Config, on};
use nightkit_core::model::run::Run;

use crate::markdown::bullets;

pub fn section(run: &Run, config: &Config, now: Time) -> String {
    let mut lines = time_lines(run, config, now);
    lines.extend(cap_lines(run, config));
    bullets(lines)
}

fn time_lines(run: &Run, config: &Config, now: Time) -> Vec<String> {
    let local_time = clock::local(now, now);
    let mut lines = vec![format!(
        "It is {} ({local_time} local time).",
        clock::stamp(now)
    )];

    let until_deadline = run.deadline().map(|deadline| clock::between(now, deadline));
    let bounds = [config.episode.timeout(), until_deadline];
    if let Some(shortest) = bounds.into_iter().flatten().min() {
        let length = clock::length(shortest);
        lines.push(format!(
            "Hard cap: this shift is cut after {length} at the latest, without warning."
        ));
    }
    if let Some(deadline) = run.deadline() {
        let left = clock::length(clock::between(now, deadline));
        lines.push(format!(
            "The night ends at {}, in {left}.",
            clock::stamp(deadline)
        ));
    }
    lines
}

fn cap_lines(run: &Run, config: &Config) -> Vec<String> {
    let limits = if run.has_begun() {
        &run.limits
    } else {
        &config.limits
    };
    let spend = run.spend();
    let mut lines = Vec::new();
    if let Some(cap) = on(limits.max_iters) {
        let number = run.ledger.counted_iterations().max(1);
        lines.push(format!("This is shift {number} of at most {cap}."));
    }
    if let Some(cap) = limits.dollar_cap() {
        lines.push(format!("Money left: {} of {cap}.", cap - spend.usd));
    }
    if let Some(cap) = on(limits.max_tokens) {
        let left = cap.saturating_sub(spend.tokens);
        lines.push(format!("Tokens left: {left} of {cap}."));
    }
    lines
}
