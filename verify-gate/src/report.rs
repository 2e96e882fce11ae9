//! What the gate prints. None of it names a hidden check, since a loop may hand it to the agent.

use std::path::PathBuf;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::run::{CheckResult, FailedTest, Gate, Verdict};
use nightkit_core::sys::git;
use nightkit_core::sys::project::Project;
use serde_json::json;

pub fn check(result: &CheckResult, took: Duration) {
    let result = result.masked();
    let word = match result.status {
        Verdict::Pass => "pass",
        Verdict::Fail => "FAIL",
        Verdict::Unknown => "UNKNOWN",
    };
    let mut notes = Vec::new();
    if let Some(counts) = result.counts.filter(|counts| counts.passed > 0) {
        notes.push(format!("{} passed", text::count(counts.passed, "test")));
    }
    if !result.why.is_empty() {
        notes.push(result.why.clone());
    }
    if result.excused {
        notes.push("excused, since that was so before the work began".into());
    }
    if !result.flaky.is_empty() {
        notes.push("flaky".into());
    }
    if took.as_secs() > 0 {
        notes.push(clock::length(took));
    }
    let notes = text::in_brackets(&notes.join(", "));
    cli::say(format!(
        "{word}: {}{notes}",
        text::clip(&text::one_line(&result.name), 200)
    ));
}

/// Tells of the old tests that were lost. `how` is the way to give a reason.
pub fn losses(gate: &Gate, how: &str) {
    let Some(losses) = &gate.losses else { return };
    let tests = FailedTest::lines(&losses.tests);
    let see = losses
        .show
        .as_ref()
        .map(|command| format!("\nSee the change: {command}"))
        .unwrap_or_default();
    cli::say(match &losses.why {
        Some(why) => format!(
            "for a person to review: {}. The reason given: {why}{see}",
            losses.in_words()
        ),
        None => format!(
            "FAIL: {}:\n{tests}\nMend the code, or if the change is meant, say why with {how}.{see}",
            losses.in_words()
        ),
    });
}

/// The command that shows how `paths`, or else all files, differ between two of the project's trees.
pub fn diff_command(project: &Project, from: &str, to: &str, paths: &[PathBuf]) -> String {
    let mut command = format!("git diff {} {}", git::short(from), git::short(to));
    if !paths.is_empty() {
        command += " --";
    }
    // The trees begin at the project's folder, which git must not put before the paths a second time.
    let from_the_top = if project.git_top.as_ref() == Some(&project.root) {
        ""
    } else {
        ":/"
    };
    for path in paths {
        command += &format!(
            " {}",
            text::shell_word(&format!("{from_the_top}{}", path.display()))
        );
    }
    command
}

pub fn tasks(gate: &Gate) {
    let in_review: Vec<String> = gate.in_review.iter().map(|(id, _)| id.clone()).collect();
    let refuted: Vec<String> = gate
        .refuted
        .iter()
        .map(|check| format!("{} ({})", check.name, check.why))
        .collect();
    for (words, ids) in [
        ("verified", &gate.verified),
        ("for a person to review", &in_review),
        ("claimed, whose own check does not pass", &refuted),
        ("claimed, with no work behind them", &gate.baseless),
    ] {
        if !ids.is_empty() {
            cli::say(format!(
                "tasks {words}: {}",
                text::clip(&ids.join(", "), 300)
            ));
        }
    }
}

pub fn json(gate: &Gate) -> Result<()> {
    let checks = gate
        .checks
        .iter()
        .map(CheckResult::masked)
        .map(|it| json!({"name": it.name, "status": it.status}));
    cli::print_json(
        &json!({"verdict": gate.verdict, "tree": gate.trees.first(), "checks": Vec::from_iter(checks)}),
    )
}
