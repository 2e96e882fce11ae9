//! `handoff write`.

use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::{clock, text};
use nightkit_core::model::run::{Run, Verdict};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::night::View;
use nightkit_core::sys::git;
use nightkit_core::sys::handoff::{self, Part};
use nightkit_core::sys::log::{self, Entry, Extra, Level};
use nightkit_core::sys::project::{HANDOFF, Project};
use nightkit_core::{Error, Exit, Result};

use crate::document;

const TASKS_LISTED: usize = 50;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(
    after_help = "Example:\n  handoff write --status 'half way' --next 'batch 9' --trap 'do not re-run batch 3'"
)]
pub struct Sections {
    /// What the work is for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    /// Where it stands right now
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    status: Option<String>,
    /// The one thing to do next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next: Option<String>,
    /// Something not to touch, or a known trap; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    trap: Vec<String>,
    /// A question for a person, which is also logged as blocked; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    decision: Vec<String>,
    /// A file that has changed; may be repeated
    #[arg(long, value_name = "PATH")]
    changed: Vec<String>,
}

pub fn write(project: &Project, given: &Sections) -> Result<Exit> {
    // The agent's notes must be kept even on a night when the vault cannot be read.
    let run = View::as_recorded(project).ok().map(|view| view.run);
    let verified = run
        .as_ref()
        .map_or("Unknown: the record cannot be read.".into(), verified);
    let (_lock, path) = (project.lock_state()?, project.root.join(HANDOFF));
    let old = files::read(&path, handoff::SIZE_LIMIT)?;
    let before = old
        .as_deref()
        .map(files::decode)
        .filter(|text| !text.trim().is_empty())
        .unwrap_or_else(blank);

    let prose = |text: &Option<String>| text.as_deref().map(document::as_prose);
    let list = |items: &[String]| (!items.is_empty()).then(|| document::as_list(items));
    let changed: Vec<String> = given
        .changed
        .iter()
        .filter(|path| !path.is_empty())
        .map(|path| format!("`{path}`"))
        .collect();
    let bodies = [
        (Part::Goal, prose(&given.goal)),
        (Part::Status, prose(&given.status)),
        (Part::Next, prose(&given.next)),
        (Part::Traps, list(&given.trap)),
        (Part::Decisions, list(&given.decision)),
        (
            Part::Changed,
            (!given.changed.is_empty()).then(|| document::as_list(changed)),
        ),
        (Part::Verified, Some(verified)),
    ];
    let mut bodies = bodies
        .into_iter()
        .filter_map(|(part, body)| Some((part, body?)));
    let after = bodies.try_fold(before.clone(), |text, (part, body)| {
        document::with(&text, part, &body)
    });
    let after = after.ok_or_else(|| {
        Error::input(
            &path,
            "a code fence or a comment in it is never closed; close it",
        )
    })?;
    if after.len() as u64 > handoff::SIZE_LIMIT {
        return Err(Error::input(
            &path,
            "it would be larger than a handoff may be; shorten it",
        ));
    }

    // A question that is merely repeated must not reopen a decision that has been answered. The log is asked too,
    // since an agent that edits the file logs nothing.
    let asked = asked_before(
        project,
        document::body(&before, Part::Decisions).unwrap_or_default(),
        &given.decision,
    )?;
    let new = given
        .decision
        .iter()
        .map(|it| it.trim())
        .filter(|it| !it.is_empty() && !asked.contains(&text::one_line(it)));
    let extra = Extra {
        can_wait: run.is_some_and(|run| run.assignment.is_some()),
        ..Extra::default()
    };
    let entries: Vec<Entry> = new
        .map(|it| Entry::new(clock::now(), Level::Blocked, it, &extra))
        .collect();
    if !entries.is_empty() {
        log::append(project, &entries)?;
    }
    old.iter().try_for_each(|old| handoff::keep(project, old))?;
    handoff::keep(project, after.as_bytes())?;
    files::replace(&path, after, Durability::Synced).map(|()| Exit::Yes)
}

/// Those of `questions` that the section lists already and that have been logged or answered.
fn asked_before(project: &Project, section: &str, questions: &[String]) -> Result<Vec<String>> {
    let is_listed = |question: &&String| {
        section
            .lines()
            .any(|line| line == document::as_list([question]).trim_end())
    };
    let listed: Vec<String> = questions
        .iter()
        .filter(is_listed)
        .map(|it| text::one_line(it.trim()))
        .collect();
    if listed.is_empty() {
        return Ok(listed);
    }
    let memory = crate::prompt::memory(project, &View::as_recorded(project).unwrap_or_default())?;
    let known = memory
        .questions
        .into_iter()
        .map(|it| it.text)
        .chain(memory.answers.into_iter().map(|it| it.question));
    Ok(known.filter(|question| listed.contains(question)).collect())
}

fn blank() -> String {
    let parts = Part::ALL.into_iter().filter(|&part| part != Part::Changed);
    parts.fold("# Handoff\n".into(), |text, part| {
        format!("{text}\n## {}\n", part.title())
    })
}

/// What the evidence shows, and nothing that anyone merely says.
fn verified(run: &Run) -> String {
    let gate = run.last_gate.iter().flat_map(|gate| {
        let on = gate
            .trees
            .first()
            .map(|tree| format!(" on tree {}", git::short(tree)))
            .unwrap_or_default();
        let passed = gate
            .checks
            .iter()
            .filter(|check| check.status == Verdict::Pass && !check.hidden);
        let passed = passed
            .map(move |check| format!("Check \"{}\" passed{on}", text::clip(&check.name, 200)));
        (gate.verdict != Verdict::Pass)
            .then(|| "The last gate did not pass as a whole".to_owned())
            .into_iter()
            .chain(passed)
    });
    let tasks = run
        .tasks
        .iter()
        .flat_map(|list| &list.tasks)
        .filter(|task| task.state == TaskState::Verified);
    let more = tasks
        .clone()
        .count()
        .checked_sub(TASKS_LISTED)
        .filter(|&more| more > 0)
        .map(|more| text::count(more, "more task"));
    let tasks = tasks
        .take(TASKS_LISTED)
        .map(|task| format!("Task {}: {}", task.id, text::clip(&task.description, 200)));
    let list = document::as_list(gate.chain(tasks).chain(more));
    if list.is_empty() {
        "Nothing yet. `handoff write` fills this section from the gate's evidence.".into()
    } else {
        list
    }
}
