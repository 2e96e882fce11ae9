//! The worker's prompt: the whole picture.

use nightkit_core::clock::{self, Time};
use nightkit_core::config::{Authority, Config, Globs};
use nightkit_core::git::Repo;
use nightkit_core::handoff::{self, Part};
use nightkit_core::night::View;
use nightkit_core::project::{MISSION, Project};
use nightkit_core::run::{CheckResult, Outcome, Run, Verdict};
use nightkit_core::tasks::{self, Task, TaskList, TaskState};
use nightkit_core::{Result, files, text};

use super::template::{self, Keep, bullets, quoted, slot};
use crate::document;

const TEMPLATE: &str = include_str!("../../templates/worker.md");

pub fn prompt(project: &Project, view: &View, now: Time) -> Result<String> {
    let (run, config, memory) = (&view.run, view.config(project)?, super::memory(project, view)?);
    let (list, notes) = (crate::tasks::current(project, view), handoff::read(project)?.unwrap_or_default());
    let answers = memory.answers.iter().map(|it| format!("Asked: {} Answered: {}", it.question, it.answer));
    let slots = vec![
        slot("checkpoint_every", Keep::Always, clock::length(config.episode.checkpoint_every())),
        slot("max_sleep", Keep::Always, clock::length(config.episode.max_sleep())),
        slot("charter", Keep::Start, charter(&config)),
        slot("mission", Keep::Mission, mission(project, view)?),
        slot("answers", Keep::End, bullets(answers)),
        slot("lessons", Keep::End, quoted(&bullets(memory.lessons.into_iter().map(|it| it.text)))),
        slot("questions", Keep::End, quoted(&bullets(memory.questions.into_iter().map(|it| it.text)))),
        slot("tasks", Keep::Start, list.as_ref().map(task_lines).unwrap_or_default()),
        slot("handoff", Keep::Start, quoted(&notes)),
        slot("disagreements", Keep::Start, bullets(handoff::disagreements(project, run)?)),
        slot("git", Keep::Start, Repo::of(project)?.map(|repo| git(&repo, run)).transpose()?.unwrap_or_default()),
        slot("gate", Keep::Start, gate(run)),
        slot("next", Keep::Always, next(run, list.as_ref(), document::body(&notes, Part::Next))),
        slot("clock", Keep::Always, super::clock_lines(run, &config, now)),
    ];
    Ok(template::fill(TEMPLATE, slots))
}

/// The vault's copy while the run goes on, since the agent can edit the file.
fn mission(project: &Project, view: &View) -> Result<String> {
    let copy = view.folder.as_ref().filter(|_| view.run.is_going() && view.run.tasks.is_some()).map(|it| it.mission());
    let file = project.root.join(view.run.mission().unwrap_or(MISSION.as_ref()));
    let text = files::read_text(&copy.filter(|copy| copy.exists()).unwrap_or(file), tasks::SIZE_LIMIT)?;
    Ok(text.map_or("There is no mission file. The goal in the handoff below is all there is to go on.".into(), |it| {
        quoted(&it)
    }))
}

fn charter(config: &Config) -> String {
    let (charter, gate) = (&config.charter, &config.gate);
    let list =
        |words: &str, items: &[String]| (!items.is_empty()).then(|| format!("{words}: `{}`", items.join("`, `")));
    let checks: Vec<String> = config.checks.iter().map(|check| check.run.clone()).collect();
    let tier = charter.tier().map(|tier| match tier {
        Authority::Restart => "Your authority is `restart`: watch and restart things, but change no project file.",
        Authority::Fix => "Your authority is `fix`: make small, contained changes.",
        Authority::Rewrite => "Your authority is `rewrite`: change as much as the mission needs.",
    });
    let lines = [
        tier.map(String::from),
        list("Change only", charter.may_edit.as_ref().map_or(&[], Globs::sources)),
        charter.line_limit().map(|most| format!("Change at most {most} lines between two gates that pass.")),
        list("Never run", &charter.deny_commands),
        list("Never change, remove or add to (it ends the night)", gate.protect.sources()),
        list("But new files are welcome at", gate.may_add.sources()),
        list("The person is shown every change to", gate.watch.sources()),
        list("The gate runs", &checks),
    ];
    bullets(lines.into_iter().flatten())
}

/// What is left to do comes first, since the end of the list is what a cut takes.
fn task_lines(list: &TaskList) -> String {
    let line = |task: &Task| {
        let verify = task.verify.as_ref().map(|command| format!(" (its check: `{command}`)")).unwrap_or_default();
        let after = if task.after.is_empty() { String::new() } else { format!(" (after {})", task.after.join(", ")) };
        format!("{} [{}] {}{verify}{after}", task.id, task.state, task.description)
    };
    let (done, left): (Vec<&Task>, Vec<&Task>) = list.tasks.iter().partition(|task| task.state == TaskState::Verified);
    bullets(left.into_iter().chain(done).map(line))
}

fn git(repo: &Repo, run: &Run) -> Result<String> {
    let log = repo
        .commit("HEAD")?
        .map(|head| repo.git("log -15 --no-show-signature --format=%h%x20%<(100,trunc)%s").arg(head).arg("--").text());
    let mut text = log
        .transpose()?
        .map(|log| format!("The latest commits; their subjects are claims:\n{}", quoted(&log)))
        .unwrap_or_default();
    if let Some(first) = run.begun.as_ref().and_then(|begun| begun.point.as_ref()) {
        let changes = repo.changes(&first.tree, &repo.tree(run.mission())?.id)?;
        text +=
            &format!("\nSince the night began, committed or not, {} changed.\n", text::count(changes.len(), "file"));
        text += &bullets(
            changes
                .iter()
                .take(100)
                .map(|it| format!("{} {} (+{} -{})", it.kind.word(), it.path.display(), it.added, it.removed)),
        );
    }
    Ok(text)
}

fn gate(run: &Run) -> String {
    let Some(gate) = &run.last_gate else { return String::new() };
    let failure = |what: String, check: &CheckResult| {
        format!("\n{what} did not pass ({}).\n{}", check.why, quoted(&check.output))
    };
    let mut text = format!("Its verdict: {}.\n", gate.verdict);
    text += &bullets(gate.breaches.iter().cloned());
    text += &bullets(
        run.tampering
            .iter()
            .map(|it| format!("{} {}. Put it back: {}", it.path, it.what, it.undo.as_deref().unwrap_or("by hand"))),
    );
    let failed = || gate.checks.iter().filter(|check| check.status != Verdict::Pass);
    if failed().any(|check| check.hidden) {
        text += "\nA hidden check did not pass. You cannot see it: make the work right in general, not for the tests you can see.\n";
    }
    for check in failed().filter(|check| !check.hidden) {
        let since = if run.red.contains(&check.key()) { ", red since before the night began," } else { "" };
        text += &failure(format!("The check `{}`{since}", text::one_line(&check.name)), check);
    }
    text.extend(
        gate.refuted.iter().map(|check| failure(format!("Task {} is claimed, but its own check", check.name), check)),
    );
    if !gate.baseless.is_empty() {
        let ids = text::one_line(&gate.baseless.join(", "));
        text += &format!(
            "\nThese tasks are claimed, but nothing has changed for them: {}. If they need no work, say so with `nightlog blocked`.\n",
            text::clip(&ids, 300)
        );
    }
    if let Some(kept) = &run.set_aside {
        text += &format!(
            "\nThat work was then rolled back, so the files are as they were before it. It is kept at {kept}.\n"
        );
    }
    text
}

fn next(run: &Run, list: Option<&TaskList>, noted: Option<&str>) -> String {
    let last = run.last_episode.as_ref().filter(|last| last.outcome != Outcome::Ok).map(|last| {
        let notes = if last.checkpoints == 0 {
            " It left no checkpoint, so the files may be ahead of the handoff."
        } else {
            ""
        };
        format!("The last shift ended early ({}).{notes}\n", last.outcome)
    });
    let task = list
        .and_then(TaskList::next)
        .map(|task| format!("The next task is {}: {}\n", task.id, text::clip(&task.description, 500)));
    let noted = noted
        .filter(|noted| !noted.is_empty())
        .map(|noted| format!("The next action, as the last operator saw it (a claim):\n{}", quoted(noted)));
    [last, task, noted].into_iter().flatten().collect::<Vec<String>>().join("\n")
}
