//! The checks, tried on the project as it stands: what would tonight's baseline show?

use std::time::{Duration, SystemTime};

use nightkit_core::Result;
use nightkit_core::base::{secrets, text};
use nightkit_core::model::config::Check;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::model::run::{CheckResult, TestCounts, Verdict};
use nightkit_core::sys::agents;
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::seal::{Scope, Seal};

use super::rehearsal::rehearse;
use super::report::Report;

/// How many failing tests a finding names.
const TESTS_NAMED: usize = 5;

/// What trying the checks showed.
#[derive(Default)]
pub struct Tried {
    pub checks: Vec<TriedCheck>,
    /// The time that they took together, if every one gave a verdict.
    pub took: Option<Duration>,
}

pub struct TriedCheck {
    pub check: Check,
    pub result: CheckResult,
}

/// Runs each check once.
pub fn checks(report: &mut Report, project: &Project, settings: &Settings) -> Result<Tried> {
    let config = &settings.config;
    let checks = [&config.checks[..], &settings.hidden_checks].concat();
    if checks.is_empty() {
        report.fail(format!(
            "there is no check, so nothing could be verified; add a [[check]] with `name` and \
             `run` to {CONFIG}"
        ))?;
        return Ok(Tried::default());
    }

    let scope = Scope {
        project,
        gate: &config.gate,
        mission: None,
    };
    let seal = Seal::take(&scope)?;
    let sealed_at = SystemTime::now();
    let mut took = Duration::ZERO;
    let mut is_timed = true;
    let mut tried = Vec::new();
    for check in &checks {
        if agents::is_called_in(&check.run) {
            report.note(format!(
                "check `{}` calls an agent, which costs money, so it was not run; try it yourself",
                text::one_line(&check.name)
            ))?;
            is_timed = false;
            continue;
        }
        let rehearsal = rehearse(check, project)?;
        describe(report, check, &rehearsal.result)?;
        took += rehearsal.took;
        is_timed &= rehearsal.result.obstacle().is_none();
        tried.push(TriedCheck {
            check: check.clone(),
            result: rehearsal.result,
        });
    }
    protected_files_written(report, &scope, &seal, sealed_at)?;
    Ok(Tried {
        checks: tried,
        took: is_timed.then_some(took),
    })
}

fn describe(report: &mut Report, check: &Check, result: &CheckResult) -> Result<()> {
    let name = text::one_line(&check.name);
    let command = secrets::mask(&text::one_line(&check.run));
    let why = &result.why;
    if let Some(obstacle) = result.obstacle() {
        let reading = match &check.results {
            Some(format) => format!(" with results = \"{format}\""),
            None => String::new(),
        };
        return report.fail(format!(
            "check `{name}` gives no verdict{reading}: {obstacle}; run `{command}` yourself, then \
             mend that or its [[check]]{}",
            last_line(result, &obstacle)
        ));
    }
    match (result.status, result.counts) {
        (Verdict::Pass, None) => report.ok(format!("check `{name}` passes")),
        (Verdict::Pass, Some(counts)) => {
            report.ok(format!("check `{name}` passes: {}", passing(counts)))
        }
        (_, Some(counts)) if result.excused => {
            let names = result.failures.iter().map(|test| test.name.as_str());
            report.note(format!(
                "check `{name}`: {}, and {} before any work, which the gate will excuse: {}",
                passing(counts),
                text::count(counts.failed, "failure"),
                text::some_of(names, TESTS_NAMED, counts.failed)
            ))
        }
        _ if result.has_results => report.note(format!(
            "check `{name}` fails before any work ({why}), and not by single tests that could be \
             excused, so no task can be finished until it is mended; that is fine if the first \
             task is to mend it, else see `{command}`"
        )),
        _ => report.note(format!(
            "check `{name}` is red before any work ({why}). It has no `results`, so every test in \
             it is excused until it passes, and until then only a task with a `verify:` can be \
             finished; that is fine if the mission is to mend it, else see `{command}`"
        )),
    }
}

/// `12 tests passed (2 skipped)`.
fn passing(counts: TestCounts) -> String {
    let passed = text::count(counts.passed, "test");
    match counts.skipped {
        0 => format!("{passed} passed"),
        skipped => format!("{passed} passed ({skipped} skipped)"),
    }
}

/// What the check printed last, on a line of its own, unless the `obstacle` is that already.
fn last_line(result: &CheckResult, obstacle: &str) -> String {
    let line = result.output.lines().next_back().unwrap_or_default();
    let line = text::clip(line.trim(), 200);
    if obstacle.contains(&*line) {
        return String::new();
    }
    format!("\nit ended with: {line}")
}

/// A check that writes a protected file would have the agent blamed for it.
fn protected_files_written(
    report: &mut Report,
    scope: &Scope,
    before: &Seal,
    sealed_at: SystemTime,
) -> Result<()> {
    const ADVICE: &str =
        "which is protected, so the agent may be blamed for tampering; add it to .gitignore";
    // A new file that `may_add` welcomes now would be sealed tonight.
    if let Some(path) = Seal::take(scope)?.paths().find(|path| !before.has(path)) {
        return report.fail(format!("the checks write {path}, {ADVICE}"));
    }
    if let Some((path, _)) = before.breaks(scope)?.pop() {
        return report.fail(format!("the checks write {path}, {ADVICE}"));
    }
    for path in before.paths() {
        if let Ok(metadata) = scope.project.root.join(path).metadata()
            && let Ok(modified) = metadata.modified()
            && modified > sealed_at
        {
            return report.note(format!("the checks rewrite {path}, {ADVICE}"));
        }
    }
    Ok(())
}
