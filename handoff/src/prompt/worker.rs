//! The worker's prompt: the whole picture.

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{files, text};
use nightkit_core::model::config::{Authority, Config, Globs};
use nightkit_core::model::run::{CheckResult, FailedTest, Outcome, Run, Verdict};
use nightkit_core::model::tasks::{self, Task, TaskList};
use nightkit_core::store::night::View;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::handoff::{self, Part};
use nightkit_core::sys::project::{MISSION, Project};

use super::task;
use super::template::{self, Keep, bullets, quoted, slot};
use crate::document;

const TEMPLATE: &str = include_str!("../../templates/worker.md");
const ONE_TASK: &str = "\
- This shift is for one task, which is given below. Do that task alone.
- If you cannot do it without a decision, a key or more authority: `nightlog blocked \"the question\"`, and stop. That
  parks the task until the person answers. A question that need not hold it up goes in `handoff write --decision \"...\"`.";
const ANY_TASK: &str = "\
- Take one task at a time, and finish it before you begin another.
- If a test seems wrong, or you need a decision, a key or more authority: `nightlog blocked \"the question\"`, then turn to
  other work.
- If nothing useful is left to do: `nightlog stop \"why\"`.";

const OLD_TEST_IS_WRONG: &str = "\
If the task itself makes an old test wrong, change or remove that test, and claim with \
`handoff claim ID --why \"the reason\"`. A person then reviews it. Your own `verify-gate` does not run the old tests.";

pub fn prompt(project: &Project, view: &View, now: Time) -> Result<String> {
    let run = &crate::tasks::with_unheard_claims(project, view);
    let config = view.config(project)?;
    let memory = super::memory(project, view)?;
    let notes = handoff::read(project)?.unwrap_or_default();
    let file = mission_file(project, view)?;
    let held = run.assigned_task();
    let excerpt = match (held, &run.tasks, &file) {
        (Some(task), Some(list), Some(file)) => list.excerpt(&task.id, file),
        _ => None,
    };
    let mission = match (&excerpt, &file) {
        (Some(excerpt), _) => quoted(&excerpt.mission),
        (None, Some(file)) => quoted(file),
        (None, None) => {
            "There is no mission file. The goal in the handoff below is all there is to go on."
                .into()
        }
    };
    let other_tasks = match (&run.tasks, held) {
        (Some(list), Some(_)) => format!(
            "Of {}: {}.",
            text::count(list.tasks.len(), "task"),
            list.counts_in_words()
        ),
        (Some(list), None) => task_lines(list),
        (None, _) => String::new(),
    };
    let answers = memory
        .answers
        .iter()
        .map(|it| format!("Asked: {} Answered: {}", it.question, it.answer));
    let slots = vec![
        slot(
            "checkpoint_every",
            Keep::Always,
            clock::length(config.episode.checkpoint_every()),
        ),
        slot(
            "max_sleep",
            Keep::Always,
            clock::length(config.episode.max_sleep()),
        ),
        slot("charter", Keep::Start, charter(&config)),
        slot(
            "pace",
            Keep::Always,
            if held.is_some() { ONE_TASK } else { ANY_TASK },
        ),
        slot("mission", Keep::Mission, mission),
        slot(
            "task",
            Keep::Task,
            held.map(|it| task::in_full(run, it, excerpt.as_ref()))
                .unwrap_or_default(),
        ),
        slot(
            "tries",
            Keep::End,
            held.map(|it| task::earlier_tries(run, it))
                .unwrap_or_default(),
        ),
        slot("answers", Keep::End, bullets(answers)),
        slot(
            "lessons",
            Keep::End,
            quoted(&bullets(memory.lessons.into_iter().map(|it| it.text))),
        ),
        slot(
            "questions",
            Keep::End,
            quoted(&bullets(memory.questions.into_iter().map(|it| it.text))),
        ),
        slot("tasks", Keep::Start, other_tasks),
        slot("handoff", Keep::Start, quoted(&notes)),
        slot(
            "disagreements",
            Keep::Start,
            bullets(handoff::disagreements(project, run)?),
        ),
        slot(
            "git",
            Keep::Start,
            Repo::of(project)?
                .map(|repo| git(&repo, run))
                .transpose()?
                .unwrap_or_default(),
        ),
        slot("gate", Keep::Start, gate(run)),
        slot(
            "next",
            Keep::Always,
            next(run, document::body(&notes, Part::Next)),
        ),
        slot("clock", Keep::Always, super::clock_lines(run, &config, now)),
    ];
    Ok(template::fill(TEMPLATE, slots))
}

/// The vault's copy while the run goes on, since the agent can edit the file.
fn mission_file(project: &Project, view: &View) -> Result<Option<String>> {
    if let Some(folder) = &view.folder
        && view.run.is_going()
        && view.run.tasks.is_some()
        && folder.mission().exists()
    {
        return files::read_text(&folder.mission(), tasks::SIZE_LIMIT);
    }
    files::read_text(
        &project
            .root
            .join(view.run.mission().unwrap_or(MISSION.as_ref())),
        tasks::SIZE_LIMIT,
    )
}

fn charter(config: &Config) -> String {
    let (charter, gate) = (&config.charter, &config.gate);
    let list = |words: &str, items: &[String]| {
        (!items.is_empty()).then(|| format!("{words}: `{}`", items.join("`, `")))
    };
    let checks: Vec<String> = config
        .checks
        .iter()
        .map(|check| check.run.clone())
        .collect();
    let tier = charter.tier().map(|tier| match tier {
        Authority::Restart => {
            "Your authority is `restart`: watch and restart things, but change no project file."
        }
        Authority::Fix => "Your authority is `fix`: make small, contained changes.",
        Authority::Rewrite => "Your authority is `rewrite`: change as much as the mission needs.",
    });
    let lines = [
        tier.map(String::from),
        list("Change only", charter.may_edit.as_ref().map_or(&[], Globs::sources)),
        charter.line_limit().map(|most| format!("Change at most {most} lines between two gates that pass.")),
        list("Never run", &charter.deny_commands),
        list("Never change, remove or add to", gate.protect.sources()),
        list("But new files are welcome at", gate.may_add.sources()),
        list(
            "You may add, change and delete tests, but the old ones must still pass on your code",
            gate.tests.sources(),
        ),
        (!gate.tests.is_empty()).then(|| OLD_TEST_IS_WRONG.into()),
        gate.prove
            .then(|| "Add a test that fails without your change, where you can. That is what proves a task.".into()),
        list("The person is shown every change to", gate.watch.sources()),
        list("The gate runs", &checks),
    ];
    bullets(lines.into_iter().flatten())
}

/// What is left to do comes first, since the end of the list is what a cut takes.
fn task_lines(list: &TaskList) -> String {
    let line = |task: &Task| {
        let verify = task
            .verify
            .as_ref()
            .map(|command| format!(" (its check: `{command}`)"))
            .unwrap_or_default();
        let after = if task.after.is_empty() {
            String::new()
        } else {
            format!(" (after {})", task.after.join(", "))
        };
        let note = task.history.note.as_ref().filter(|_| task.state.is_to_do());
        let note = note
            .map(|note| format!(" (the person says: {note})"))
            .unwrap_or_default();
        format!(
            "{} [{}] {}{verify}{after}{note}",
            task.id, task.state, task.description
        )
    };
    let (done, left): (Vec<&Task>, Vec<&Task>) =
        list.tasks.iter().partition(|task| !task.state.is_to_do());
    bullets(left.into_iter().chain(done).map(line))
}

fn git(repo: &Repo, run: &Run) -> Result<String> {
    let log = repo.commit("HEAD")?.map(|head| {
        repo.git("log -15 --no-show-signature --format=%h%x20%<(100,trunc)%s")
            .arg(head)
            .arg("--")
            .text()
    });
    let mut text = log
        .transpose()?
        .map(|log| {
            format!(
                "The latest commits; their subjects are claims:\n{}",
                quoted(&log)
            )
        })
        .unwrap_or_default();
    if let Some(first) = run.begun.as_ref().and_then(|begun| begun.point.as_ref()) {
        let changes = repo.changes(&first.tree, &repo.tree(&run.left_out())?.id)?;
        text += &format!(
            "\nSince the night began, committed or not, {} changed.\n",
            text::count(changes.len(), "file")
        );
        text += &bullets(changes.iter().take(100).map(|it| {
            format!(
                "{} {} (+{} -{})",
                it.kind.word(),
                it.path.display(),
                it.added,
                it.removed
            )
        }));
    }
    Ok(text)
}

fn gate(run: &Run) -> String {
    let Some(gate) = &run.last_gate else {
        return String::new();
    };
    if run.max_tries().is_some()
        && run
            .assignment
            .as_ref()
            .is_some_and(|it| it.last_gated.is_none())
        && run.set_aside.is_some()
    {
        return "It judged another task's work, which has been set aside since.".into();
    }
    let failure = |what: String, check: &CheckResult| {
        format!(
            "\n{what} did not pass ({}).\n{}",
            check.why,
            quoted(&check.output)
        )
    };
    let mut text = format!("Its verdict: {}.\n", gate.verdict);
    text += &bullets(gate.breaches.iter().cloned());
    text += &bullets(run.tampering.iter().map(|it| {
        format!(
            "{} {}. Put it back: {}",
            it.path,
            it.what,
            it.undo.as_deref().unwrap_or("by hand")
        )
    }));
    let failed = || {
        gate.checks
            .iter()
            .filter(|check| check.status != Verdict::Pass)
    };
    if failed().any(|check| check.hidden) {
        text += "\nA hidden check did not pass. You cannot see it: make the work right in general, not for the tests you can see.\n";
    }
    for check in failed().filter(|check| !check.hidden) {
        let since = if check.excused || run.red.contains(&check.key()) {
            ", red since before the night began,"
        } else {
            ""
        };
        text += &failure(
            format!("The check `{}`{since}", text::one_line(&check.name)),
            check,
        );
    }
    if let Some(losses) = gate.unexplained_losses() {
        let id = run
            .assigned_task()
            .map_or("ID".into(), |task| text::shell_word(&task.id));
        let claim = if run.has_tasks_to_do() {
            format!("handoff claim {id}")
        } else {
            "handoff claim".into()
        };
        text += &format!(
            "\nThe checks pass, but not with the tests as they were: {}.\n{}\n\
             If the code is at fault, mend it and put the tests back. If the task really asks for this change, say so \
             with `{claim} --why \"the reason\"`, and a person will review it.\n",
            losses.in_words(),
            quoted(&FailedTest::lines(&losses.tests))
        );
    }
    text.extend(gate.refuted.iter().map(|check| {
        failure(
            format!("Task {} is claimed, but its own check", check.name),
            check,
        )
    }));
    if !gate.baseless.is_empty() {
        let ids = text::one_line(&gate.baseless.join(", "));
        text += &format!(
            "\nThese tasks are claimed, but nothing has changed for them: {}. If one needs no work, say so with `handoff claim ID --why \"the reason\"`, and a person will review it.\n",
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

fn next(run: &Run, noted: Option<&str>) -> String {
    let last = run
        .last_episode
        .as_ref()
        .filter(|last| last.outcome != Outcome::Ok)
        .map(|last| {
            let notes = if last.checkpoints == 0 {
                " It left no checkpoint, so the files may be ahead of the handoff."
            } else {
                ""
            };
            format!("The last shift ended early ({}).{notes}\n", last.outcome)
        });
    let task = match (run.assigned_task(), run.next_task()) {
        (Some(held), _) => Some(task::orders(run, held)),
        (None, Some(next)) => Some(format!("The next task is {}: {}\n", next.id, text::clip(&next.description, 500))),
        (None, None) if run.tasks.is_some() && !run.has_tasks_to_do() => {
            Some("No task is left. What remains is to make the checks pass on the files as they stand.\n".into())
        }
        (None, None) => None,
    };
    // A note from before this task was given is about another one.
    let is_new_task = run
        .assigned_task()
        .is_some_and(|task| task.history.failed.is_empty());
    let noted = if is_new_task { None } else { noted };
    let doubt = if run.assigned_task().is_some() {
        ", and perhaps about an earlier task"
    } else {
        ""
    };
    let noted = noted.filter(|noted| !noted.is_empty()).map(|noted| {
        format!(
            "The next action, as the last operator saw it (a claim{doubt}):\n{}",
            quoted(noted)
        )
    });
    [last, task, noted]
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join("\n")
}
