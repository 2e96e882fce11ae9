//! What the gate prints. None of it names a hidden check, since a loop may hand it to the agent.

use std::time::Duration;

use nightkit_core::run::{CheckResult, Gate, Verdict};
use nightkit_core::{Result, cli, clock, text};
use serde_json::json;

pub fn check(result: &CheckResult, took: Duration) {
    let result = result.masked();
    let word = match result.status {
        Verdict::Pass => "pass",
        Verdict::Fail => "FAIL",
        Verdict::Unknown => "UNKNOWN",
    };
    let notes = [Some(result.why).filter(|why| !why.is_empty()), (took.as_secs() > 0).then(|| clock::length(took))];
    let notes = notes.into_iter().flatten().collect::<Vec<String>>().join(", ");
    let notes = if notes.is_empty() { notes } else { format!(" ({notes})") };
    cli::say(format!("{word}: {}{notes}", text::clip(&text::one_line(&result.name), 200)));
}

pub fn tasks(gate: &Gate) {
    let refuted: Vec<String> = gate.refuted.iter().map(|check| format!("{} ({})", check.name, check.why)).collect();
    for (words, ids) in [
        ("verified", &gate.verified),
        ("claimed, whose own check does not pass", &refuted),
        ("claimed, with no work behind them", &gate.baseless),
    ] {
        if !ids.is_empty() {
            cli::say(format!("tasks {words}: {}", text::clip(&ids.join(", "), 300)));
        }
    }
}

pub fn json(gate: &Gate) -> Result<()> {
    let checks = gate.checks.iter().map(CheckResult::masked).map(|it| json!({"name": it.name, "status": it.status}));
    cli::print_json(&json!({"verdict": gate.verdict, "tree": gate.trees.first(), "checks": Vec::from_iter(checks)}))
}
