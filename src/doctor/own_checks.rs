//! The tasks' `verify:` commands. One shows that its task was done only if it fails until then.

use std::collections::HashMap;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::units::Span;
use nightkit_core::model::config::{Check, GateConfig};
use nightkit_core::model::run::Verdict;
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
    let verdicts = try_commands(project, &open)?;

    let mut without = Vec::new();
    let mut passing = Vec::new();
    let mut unknown = Vec::new();
    let mut untried = Vec::new();
    for task in open {
        let Some(command) = &task.verify else {
            without.push(task);
            continue;
        };
        match verdicts.get(command) {
            Some(Verdict::Fail) => {}
            Some(Verdict::Pass) => passing.push(task),
            Some(Verdict::Unknown) => unknown.push(task),
            None => untried.push(task),
        }
    }

    let without_one = if gate.prove && !gate.tests.is_empty() {
        "no `verify:`, so only new tests could prove the work; if there will be none, add one, \
         indented, on the next line"
    } else {
        "no `verify:`, so only the general checks would speak for the work; add one, indented, on \
         the next line"
    };
    report.note_on_tasks(&without, without_one)?;
    report.note_on_tasks(
        &passing,
        "`verify:` passes before any work, so it would prove nothing; make it fail until the task \
         is done",
    )?;
    report.note_on_tasks(
        &unknown,
        "`verify:` names a command that cannot be run; mend it, unless the task is to create that \
         command",
    )?;
    report.note_on_tasks(
        &untried,
        "`verify:` was not tried, as there are many or it calls an agent; see for yourself that \
         it fails now",
    )
}

fn try_commands(project: &Project, tasks: &[&Task]) -> Result<HashMap<String, Verdict>> {
    let mut verdicts = HashMap::new();
    for command in tasks.iter().filter_map(|task| task.verify.as_ref()) {
        if verdicts.len() == COMMAND_LIMIT {
            break;
        }
        if verdicts.contains_key(command) || agents::is_called_in(command) {
            continue;
        }
        let check = Check {
            timeout: Some(TIMEOUT),
            ..Check::of_command(command)
        };
        verdicts.insert(command.clone(), rehearse(&check, project)?.result.status);
    }
    Ok(verdicts)
}
