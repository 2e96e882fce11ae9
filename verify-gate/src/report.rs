//! What the gate prints. None of it names a hidden check, since a loop may hand it to the agent.

use std::path::PathBuf;
use std::time::Duration;

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::ids::{self, TreeId};
use nightkit_core::model::metric::Reading;
use nightkit_core::model::run::{CheckResult, FailedTest, Gate, Run, Verdict};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};
use serde_json::json;

use crate::check::Echo;
use crate::request::Question;

/// How much of a failure is shown, if the check's own output was not.
const LINES_SHOWN: usize = 10;

pub fn check(result: &CheckResult, took: Duration, echo: Echo) {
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
    let name = text::one_line(&result.name);
    let mut message = format!("{word}: {}{notes}", text::clip(&name, 200));
    if echo == Echo::Nowhere && !result.is_accepted() {
        let lines: Vec<&str> = result.output.lines().collect();
        for line in &lines[lines.len().saturating_sub(LINES_SHOWN)..] {
            message += &format!("\n{}", text::clip(line, 200));
        }
    }
    cli::say(message);
}

/// Tells of the old tests that were lost. `how` is the way to give a reason.
pub fn losses(gate: &Gate, how: &str) {
    let Some(losses) = &gate.losses else { return };
    let tests = FailedTest::lines(&losses.tests);
    let see = match &losses.show {
        Some(command) => format!("\nSee the change: {command}"),
        None => String::new(),
    };
    cli::say(match &losses.why {
        Some(why) => format!(
            "for a person to review: {}. The reason given: {why}{see}",
            losses.in_words()
        ),
        None => format!(
            "FAIL: {}:\n{tests}\nMend the code, or if the change is meant, say why with \
             {how}.{see}",
            losses.in_words()
        ),
    });
}

/// The command that shows how `paths`, or else all files, differ between two of the project's
/// trees.
pub fn diff_command(project: &Project, from: &TreeId, to: &TreeId, paths: &[PathBuf]) -> String {
    let mut command = format!("git diff {} {}", ids::short(from), ids::short(to));
    if !paths.is_empty() {
        command += " --";
    }
    // The trees begin at the project's folder, which git must not put before the paths a second
    // time.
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

pub fn measurement(gate: &Gate) {
    let Some(measurement) = &gate.measurement else {
        return;
    };
    let word = match measurement.reading {
        Reading::NotMeasured => return,
        Reading::Worse(_) => "FAIL: ",
        Reading::Unknown(_) => "UNKNOWN: ",
        _ => "",
    };
    cli::say(format!("{word}{}", measurement.in_words()));
}

pub fn tasks(gate: &Gate) {
    let own_failure = |check: &CheckResult| format!("{} ({})", check.name, check.why);
    let in_review = gate.in_review.iter().map(|review| &review.task);
    let refuted = gate.refuted.iter().map(own_failure);
    say_tasks("verified", gate.verified.iter());
    say_tasks("in review", in_review);
    say_tasks("claimed, but its own check does not pass", refuted);
    say_tasks(
        "claimed, but with no work behind it",
        gate.without_work.iter(),
    );
}

fn say_tasks(state: &str, tasks: impl Iterator<Item = impl ToString>) {
    let tasks: Vec<String> = tasks
        .map(|task| format!("task {}", task.to_string()))
        .collect();
    if !tasks.is_empty() {
        cli::say(format!("{state}: {}", text::clip(&tasks.join(", "), 300)));
    }
}

/// The exit code that answers `question`. For `--done` it also says how many tasks are verified.
pub fn answer(question: Question, gate: &Gate, verdict: Verdict, run: &Run) -> Result<Exit> {
    if question == Question::DoesItPass {
        return Ok(verdict.into());
    }
    let Some(list) = &run.tasks.list else {
        return Err(Error::refused(
            "there are no tasks, so nothing says when the work is done; see `handoff init --help`",
        ));
    };
    let tasks = text::count(list.tasks.len(), "task");
    cli::say(format!(
        "{} of {tasks} verified",
        list.count(TaskState::Verified)
    ));
    if gate.is_accepted() {
        Ok(list.is_done().into())
    } else {
        Ok(verdict.into())
    }
}

pub fn json(gate: &Gate) -> Result<()> {
    let mut checks = Vec::new();
    for check in gate.checks.iter().map(CheckResult::masked) {
        checks.push(json!({"name": check.name, "status": check.status}));
    }
    cli::print_json(&json!({"verdict": gate.verdict, "tree": gate.trees.first(), "checks": checks}))
}
