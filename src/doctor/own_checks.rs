//! The tasks' `verify:` commands. One shows that its task was done only if it fails until then.

use std::collections::HashMap;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::base::units::Span;
use nightkit_core::model::config::{Check, GateConfig};
use nightkit_core::model::run::{CheckResult, Verdict};
use nightkit_core::model::tasks::{Task, TaskState};
use nightkit_core::sys::agents;
use nightkit_core::sys::project::Project;

use super::rehearsal::rehearse;
use super::report::Report;

/// How many different commands are tried, and for how long each.
const COMMAND_LIMIT: usize = 30;
const TIMEOUT: Span = Span(Duration::from_mins(5));

pub fn own_checks(
    report: &mut Report,
    project: &Project,
    gate: &GateConfig,
    tasks: &[Task],
) -> Result<()> {
    let open: Vec<&Task> = tasks
        .iter()
        .filter(|task| task.state == TaskState::Open)
        .collect();
    let results = try_commands(project, &open)?;

    let mut without = Vec::new();
    let mut passing = Vec::new();
    let mut untried = Vec::new();
    for task in open {
        let Some(command) = &task.verify else {
            without.push(task);
            continue;
        };
        let Some(result) = results.get(command) else {
            untried.push(task);
            continue;
        };
        match result.status {
            Verdict::Fail => {}
            Verdict::Pass => passing.push(task),
            Verdict::Unknown => report.note_on_tasks(&[task], &cannot_be_run(result))?,
        }
    }

    let without_one = if gate.prove && !gate.tests.is_empty() {
        "no `verify:`, so only new tests in test files could prove the work; if there will be none, \
         add one, indented, on the next line"
    } else {
        "no `verify:`, so nothing would prove the work; add one, indented, on the next line"
    };
    report.note_on_tasks(&without, without_one)?;
    report.note_on_tasks(
        &passing,
        "`verify:` passes before any work, so it would prove nothing; make it fail until the task \
         is done",
    )?;
    report.note_on_tasks(
        &untried,
        "`verify:` was not tried, as there are many or it calls an agent; see for yourself that \
         it fails now",
    )
}

fn cannot_be_run(result: &CheckResult) -> String {
    let last_words = result.output.lines().last().unwrap_or(&result.why);
    format!(
        "`verify:` names a command that cannot be run, so the task would use up its tries; mend it, \
         unless the task is to create that command\n{}",
        text::clip(last_words, 200)
    )
}

fn try_commands(project: &Project, tasks: &[&Task]) -> Result<HashMap<String, CheckResult>> {
    let mut results = HashMap::new();
    for command in tasks.iter().filter_map(|task| task.verify.as_ref()) {
        if results.len() == COMMAND_LIMIT {
            break;
        }
        if results.contains_key(command) || agents::is_called_in(command) {
            continue;
        }
        let check = Check {
            timeout: Some(TIMEOUT),
            ..nightkit_verify_gate::own_check(project, command)
        };
        results.insert(command.clone(), rehearse(&check, project)?.result);
    }
    Ok(results)
}
