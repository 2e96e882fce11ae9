//! The mission: can its tasks be read, and which of them would tonight's run take up?

use std::collections::HashSet;
use std::path::Path;

use nightkit_core::base::{clock, secrets, text};
use nightkit_core::model::config::{Channel, Config, on};
use nightkit_core::model::paths::MISSION;
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{self, Task, TaskList, TaskState};
use nightkit_core::store::missions;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files::{self, TaskFile};
use nightkit_core::{Error, Result};

use super::report::Report;
use crate::init::BLANK;

/// So many tasks are listed, for the person to see that they were read as meant.
const TASKS_SHOWN: usize = 10;

/// Reports on the mission, and gives the tasks that tonight's run could work on.
pub fn mission(
    report: &mut Report,
    project: &Project,
    last: &Run,
    config: Option<&Config>,
) -> Result<Vec<Task>> {
    let TaskFile {
        list,
        choices,
        doubts,
        text,
    } = read(project, last)?;
    let name = list.source.display();
    if list.tasks.is_empty() {
        let problem = format!(
            "{name} has no tasks, so the night cannot end as complete; write each as \
             `- [ ] Do this`"
        );
        // Only MISSION.md may be all prose.
        if list.source != Path::new(MISSION) {
            return Err(Error::refused(problem));
        }
        match config {
            Some(config) if config.tasks.plan > 0 => about_a_plan(report, config)?,
            Some(config) if config.metric.is_some() => {
                report.ok(format!(
                    "{name} has no tasks, so only a change that improves the number is kept"
                ))?;
            }
            Some(config) if on(config.limits.max_tries).is_some() && lists_tasks(&text) => {
                report.fail(format!(
                    "{name} has a list but no boxes, so the night would have no tasks; begin each \
                     with `- [ ] `"
                ))?;
            }
            _ => report.note(problem)?,
        }
        return Ok(Vec::new());
    }
    let to_do = within_reach(&list);
    let takes_replies = config.is_some_and(|it| it.notify.iter().any(Channel::takes_replies));
    count_tasks(report, &list, &to_do, takes_replies)?;
    for choice in choices {
        report.ok(format!("{name}: {choice}"))?;
    }
    for doubt in doubts {
        report.note(format!("{name}: {doubt}"))?;
    }
    waiting_for_the_person(report, &list)?;
    if !to_do.is_empty() && boxes_look_like_steps(&list) {
        report.note(format!(
            "the boxes in {name} look like steps, and each would be a task that has to pass the \
             checks by itself; `{}` makes each heading one task",
            by_heading_command(&list)
        ))?;
    }
    Ok(to_do)
}

/// Whether a mission with no boxes was still meant as a list of tasks.
fn lists_tasks(mission: &str) -> bool {
    let numbered = text::pattern(r"(?m)^ {0,3}\d+[.)] ");
    let under_tasks = text::pattern(r"(?ims)^#+ *(tasks|to ?do)\b.*^[-*+] ");
    numbered.find_iter(mission).nth(1).is_some() || under_tasks.is_match(mission)
}

fn about_a_plan(report: &mut Report, config: &Config) -> Result<()> {
    let most = text::count(config.tasks.plan, "task");
    report.ok(format!(
        "{MISSION} has no tasks, so the agent first plans up to {most}"
    ))?;
    if config.metric.is_some() {
        return Ok(());
    }
    report.note(
        "no number and no check of yours says whether the goal is met. The agent writes each \
         task's check itself, so read the commits in the morning",
    )
}

/// The list as `runaway-guard start` would have it.
fn read(project: &Project, last: &Run) -> Result<TaskFile> {
    let source = match &last.tasks.list {
        Some(list) => task_files::next_source(project, list),
        None => MISSION.into(),
    };
    let name = source.display();
    let file = project.root.join(&source);
    if !file.exists() {
        return Err(Error::refused(format!(
            "there is no {name}; write it, or name another with `handoff init FILE`"
        )));
    }
    let old = last.tasks_to_inherit();
    let layout = old.as_ref().map(|old| old.layout.clone());
    let mut read = task_files::read(project, &file, layout.unwrap_or_default(), old.as_ref())?;
    let text = &read.text;
    if let Some(index) = text.lines().position(|line| line.contains(BLANK)) {
        return Err(Error::refused(format!(
            "{name} is still the template at line {}; write over each {BLANK}",
            index + 1
        )));
    }
    if text.trim().is_empty() {
        return Err(Error::refused(format!(
            "{name} is empty; write what should be done"
        )));
    }
    if old.is_some()
        && let Some(folder) = Vault::of(project)?.current()?
    {
        let carried = missions::tasks_to_carry_over(last, &folder, Some(text))?;
        read.list.keep_added_tasks(&carried);
    }
    if !last.is_unfinished(clock::now()) {
        tasks::refresh_tries(&mut read.list.tasks);
        read.list.forget_added_tasks_that_are_done();
    }
    Ok(read)
}

/// The tasks to do, less those that wait for one which is parked or skipped.
fn within_reach(list: &TaskList) -> Vec<Task> {
    let mut out_of_reach = HashSet::new();
    for task in &list.tasks {
        if matches!(task.state, TaskState::Parked | TaskState::Skipped) {
            out_of_reach.extend(list.waiting_for(&task.id));
        }
    }
    list.tasks
        .iter()
        .filter(|task| task.state.is_to_do() && !out_of_reach.contains(&task.id))
        .cloned()
        .collect()
}

fn count_tasks(
    report: &mut Report,
    list: &TaskList,
    tasks_to_do: &[Task],
    takes_replies: bool,
) -> Result<()> {
    let to_do = tasks_to_do.len();
    let name = list.source.display();
    let verified = list.count(TaskState::Verified);
    if verified == list.tasks.len() {
        return report.nothing_to_do(format!(
            "every task in {name} is verified, so the night would end at once; add some"
        ));
    }
    let mut others = Vec::new();
    if verified > 0 {
        others.push(format!("{verified} verified"));
    }
    others.extend(list.rarer_counts());
    let out_of_reach = list.count(TaskState::Open) + list.count(TaskState::Claimed) - to_do;
    if out_of_reach > 0 {
        others.push(format!("{out_of_reach} waiting for one of those"));
    }
    let others = text::in_brackets(&others.join(", "));
    if to_do == 0 && takes_replies && list.count(TaskState::Parked) > 0 {
        return report.note(format!(
            "{name} has no task to do{others}, so the night would only wait for your answer"
        ));
    }
    if to_do == 0 {
        return report.nothing_to_do(format!(
            "{name} has no task to do{others}, so the night would end at once; add some"
        ));
    }
    let mut finding = format!("{name} has {} to do{others}", text::count(to_do, "task"));
    for task in tasks_to_do.iter().take(TASKS_SHOWN) {
        let description = secrets::mask(&text::one_line(&task.description));
        finding += &format!("\n{}  {}", task.id, text::clip(&description, 100));
    }
    if to_do > TASKS_SHOWN {
        finding += &format!("\nand {} more", to_do - TASKS_SHOWN);
    }
    report.ok(finding)
}

fn waiting_for_the_person(report: &mut Report, list: &TaskList) -> Result<()> {
    let in_state = |state: TaskState| -> Vec<&Task> {
        let tasks = list.tasks.iter();
        tasks.filter(|task| task.state == state).collect()
    };
    report.note_on_tasks(
        &in_state(TaskState::Review),
        "in review, and tonight's work would build on it; `morning-brief` shows what to approve",
    )?;
    report.note_on_tasks(
        &in_state(TaskState::Parked),
        "parked until you answer or reopen it; `morning-brief` shows what it needs",
    )
}

/// Whether several headings have several boxes each, and are worded as tasks or over steps.
/// Headings such as "Backend" and "Docs" only sort tasks.
fn boxes_look_like_steps(list: &TaskList) -> bool {
    if list.layout.by_heading {
        return false;
    }
    let groups: Vec<&[Task]> = list
        .tasks
        .chunk_by(|one, next| one.heading == next.heading)
        .filter(|group| group.len() > 1 && group[0].heading.is_some())
        .collect();
    if groups.len() < 2 {
        return false;
    }
    let task_heading = text::pattern(r"(?i)^\W*(task|story|ticket|issue|feature)\W*\d");
    let headings = list.needed_headings();
    let is_step = |task: &Task| {
        task_heading.is_match(task.heading.as_deref().unwrap_or_default())
            || headings.contains_key(&task.id)
    };
    let with_steps = groups.iter().filter(|group| group.iter().any(is_step));
    with_steps.count() >= 2
}

fn by_heading_command(list: &TaskList) -> String {
    let file = list.source.to_string_lossy();
    let mut command = format!("handoff init {} --by-heading", text::shell_word(&file));
    if let Some(section) = &list.layout.section {
        command += &format!(" --section {}", text::shell_word(section));
    }
    command
}
