//! The checks and the mission, tried on the project as it stands.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::base::units::Span;
use nightkit_core::model::config::{Check, Config, ConfigText};
use nightkit_core::model::run::{CheckResult, Run, Verdict};
use nightkit_core::model::tasks::{Task, TaskList, TaskState};
use nightkit_core::sys::project::{CONFIG, MISSION, Project};
use nightkit_core::sys::seal::{Scope, Seal};
use nightkit_verify_gate::try_out;

use super::Report;
use crate::init::BLANK;

/// How many different `verify:` commands are tried, and for how long each.
const VERIFY_LIMIT: usize = 30;
const VERIFY_TIMEOUT: Span = Span(Duration::from_mins(5));
/// How launchers say that the runner itself is missing. They exit as a failed test would.
const NO_RUNNER: &str = "(?m)^.*(: No module named pytest$|Missing script: |No rule to make target .test'|\
                         could not find `Cargo.toml`|error: no such command: |rustup could not choose|\\] Error 127$).*";

pub fn checks(
    report: &mut Report,
    project: &Project,
    config: &Config,
    texts: &ConfigText,
) -> Result<()> {
    let hidden = config
        .hidden_path(project)
        .map(|path| texts.hidden_checks(&path))
        .transpose()?
        .unwrap_or_default();
    if config.checks.is_empty() && hidden.is_empty() {
        return report.fail(format!(
            "there is no check, so nothing could be verified; add a [[check]] with `name` and `run` to {CONFIG}"
        ));
    }
    let scope = Scope {
        project,
        gate: &config.gate,
        mission: None,
    };
    let (seal, since) = (Seal::take(&scope)?, SystemTime::now());
    for check in config.checks.iter().chain(&hidden) {
        let name = text::one_line(&check.name);
        if nightkit_core::sys::agents::is_called_in(&check.run) {
            report.note(format!(
                "check `{name}` calls an agent, which costs money, so it was not run; try it yourself"
            ))?;
            continue;
        }
        let result = rehearse(check, project)?;
        let command = text::without_secrets(&text::one_line(&check.run));
        match (result.status, obstacle(&result)) {
            (Verdict::Pass, _) => report.ok(format!("check `{name}` passes")),
            (_, Some(why)) => report.fail(format!(
                "check `{name}` gives no verdict: {why}; run `{command}` yourself, then mend that or its [[check]]"
            )),
            (_, None) => report.note(format!(
                "check `{name}` is red before any work ({}); that is fine if the mission is to mend it, \
                 else see `{command}`",
                result.why
            )),
        }?;
    }
    litter(report, &scope, &seal, since)
}

/// A check that writes a protected file would have the agent blamed for it.
fn litter(report: &mut Report, scope: &Scope, before: &Seal, since: SystemTime) -> Result<()> {
    const ADVICE: &str =
        "which is protected, so the night may end as tampered; add it to .gitignore";
    let is_rewritten = |path: &&str| {
        scope
            .project
            .root
            .join(path)
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|at| at > since)
    };
    // A new file that `may_add` welcomes now would be sealed tonight.
    let (after, known) = (
        Seal::take(scope)?,
        HashSet::<&str>::from_iter(before.paths()),
    );
    let added = after
        .paths()
        .find(|path| !known.contains(path))
        .map(String::from);
    match (
        added.or(before.breaks(scope)?.pop().map(|(path, _)| path)),
        before.paths().find(is_rewritten),
    ) {
        (Some(path), _) => report.fail(format!("the checks write {path}, {ADVICE}")),
        (_, Some(path)) => report.note(format!("the checks rewrite {path}, {ADVICE}")),
        _ => Ok(()),
    }
}

/// Runs a check, and tells it that nothing rests on the result, so that one which costs money can hold back.
fn rehearse(check: &Check, project: &Project) -> Result<CheckResult> {
    try_out(
        &Check {
            run: format!("export NIGHTSHIFT_DOCTOR=1; {}", check.run),
            ..check.clone()
        },
        &project.root,
    )
}

/// Why a check says nothing about the work, if that is so.
fn obstacle(result: &CheckResult) -> Option<String> {
    let missing = text::pattern(NO_RUNNER)
        .find(&result.output)
        .map(|line| text::clip(line.as_str().trim(), 200).into());
    missing.or_else(|| (result.status == Verdict::Unknown).then(|| result.why.clone()))
}

pub fn mission(report: &mut Report, project: &Project, last: &Run) -> Result<()> {
    let source = last.mission().unwrap_or(Path::new(MISSION));
    let (file, name) = (project.root.join(source), source.display());
    if !file.exists() {
        return report.fail(format!(
            "there is no {name}; write it, or name another with `handoff init FILE`"
        ));
    }
    let old = last.tasks_to_inherit();
    let (list, text) = TaskList::read(
        project,
        &file,
        old.as_ref()
            .map(|old| old.layout.clone())
            .unwrap_or_default(),
        old.as_ref(),
    )?;
    if let Some(index) = text.lines().position(|line| line.contains(BLANK)) {
        return report.fail(format!(
            "{name} is still the template at line {}; write over each {BLANK}",
            index + 1
        ));
    }
    if text.trim().is_empty() {
        return report.fail(format!("{name} is empty; write what should be done"));
    }
    if list.tasks.is_empty() {
        let problem = format!(
            "{name} has no tasks, so the night cannot end as complete; write each as `- [ ] Do this`"
        );
        return if source == Path::new(MISSION) {
            report.note(problem)
        } else {
            report.fail(problem)
        };
    }
    if list.is_done() {
        return report.note(format!(
            "every task in {name} is verified, so the night would end at once; add some"
        ));
    }
    let left = list.tasks.len() - list.count(TaskState::Verified);
    report.ok(format!("{name} has {} to do", text::count(left, "task")))?;
    own_checks(
        report,
        project,
        list.tasks
            .iter()
            .filter(|task| task.state == TaskState::Open),
    )
}

/// A task's `verify:` shows that it was done only if it fails until then.
fn own_checks<'a>(
    report: &mut Report,
    project: &Project,
    open: impl Iterator<Item = &'a Task>,
) -> Result<()> {
    let (mut bare, mut passing, mut unknown, mut untried) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut verdicts = HashMap::new();
    for task in open {
        let Some(run) = &task.verify else {
            bare.push(task);
            continue;
        };
        if !verdicts.contains_key(run)
            && verdicts.len() < VERIFY_LIMIT
            && !nightkit_core::sys::agents::is_called_in(run)
        {
            let check = Check {
                timeout: Some(VERIFY_TIMEOUT),
                ..Check::of_command(run)
            };
            verdicts.insert(run, rehearse(&check, project)?.status);
        }
        match verdicts.get(run) {
            Some(Verdict::Fail) => {}
            Some(Verdict::Pass) => passing.push(task),
            Some(Verdict::Unknown) => unknown.push(task),
            None => untried.push(task),
        }
    }
    let findings = [
        (
            bare,
            "no `verify:`, so only the general checks would speak for the work; add one, indented, on the next line",
        ),
        (
            passing,
            "`verify:` passes before any work, so it would prove nothing; make it fail until the task is done",
        ),
        (
            unknown,
            "`verify:` names a command that cannot be run; mend it, unless the task is to create that command",
        ),
        (
            untried,
            "`verify:` was not tried, as there are many or it calls an agent; see for yourself that it fails now",
        ),
    ];
    let mut findings = findings.iter().filter(|(tasks, _)| !tasks.is_empty());
    findings.try_for_each(|(tasks, finding)| report.note(format!("{}: {finding}", naming(tasks))))
}

fn naming(tasks: &[&Task]) -> String {
    const NAMED: usize = 10;
    let ids = Vec::from_iter(
        tasks
            .iter()
            .take(NAMED)
            .map(|task| text::one_line(&task.id)),
    )
    .join(", ");
    match tasks.len() {
        1 => format!("task {ids}"),
        ..=NAMED => format!("tasks {ids}"),
        all => format!("tasks {ids} and {} more", all - NAMED),
    }
}
