//! `handoff write`.

use std::path::Path;

use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::{clock, text};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::paths::HANDOFF;
use nightkit_core::model::run::Run;
use nightkit_core::store::handoff_versions;
use nightkit_core::store::view::View;
use nightkit_core::sys::handoff::{self, SectionKind};
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::{document, markdown, memory, verified_section};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(
    after_help = "Example:\n  handoff write --status 'half way' --next 'batch 9' --trap 'do not re-run \
         batch 3'"
)]
pub struct WriteArgs {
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

/// What one call changes in the handoff.
pub struct Update {
    sections: Vec<NewSection>,
    /// The questions for a person, as they were given.
    questions: Vec<String>,
}

struct NewSection {
    part: SectionKind,
    /// Markdown that is safe to put under the heading.
    body: String,
}

impl WriteArgs {
    pub fn into_update(self) -> Update {
        let mut sections = Vec::new();
        let mut replace = |part, body| sections.push(NewSection { part, body });
        if let Some(goal) = &self.goal {
            replace(SectionKind::Goal, markdown::as_prose(goal));
        }
        if let Some(status) = &self.status {
            replace(SectionKind::Status, markdown::as_prose(status));
        }
        if let Some(next) = &self.next {
            replace(SectionKind::Next, markdown::as_prose(next));
        }
        if !self.trap.is_empty() {
            replace(SectionKind::Traps, markdown::as_list(&self.trap));
        }
        if !self.decision.is_empty() {
            replace(SectionKind::Decisions, markdown::as_list(&self.decision));
        }
        if !self.changed.is_empty() {
            let paths = self.changed.iter().filter(|path| !path.is_empty());
            replace(
                SectionKind::Changed,
                markdown::as_list(paths.map(|path| format!("`{path}`"))),
            );
        }
        Update {
            sections,
            questions: self.decision,
        }
    }
}

pub fn write(project: &Project, update: &Update) -> Result<Exit> {
    // The agent's notes must be kept even on a night when the vault cannot be read.
    let run = View::as_recorded(project).ok().map(|view| view.run);
    let verified = NewSection {
        part: SectionKind::Verified,
        body: verified_section::body(run.as_ref()),
    };

    let _lock = project.lock_state()?;
    let path = project.root.join(HANDOFF);
    let old_bytes = files::read(&path, handoff::SIZE_LIMIT)?;
    let before = match old_bytes.as_deref().map(files::decode) {
        Some(text) if !text.trim().is_empty() => text,
        _ => document::blank(),
    };
    let after = replace_sections(&path, &before, update.sections.iter().chain([&verified]))?;

    let questions = new_questions(project, &before, &update.questions)?;
    log_questions(project, run.as_ref(), &questions)?;

    if let Some(old_bytes) = &old_bytes {
        handoff_versions::keep(project, old_bytes)?;
    }
    handoff_versions::keep(project, after.as_bytes())?;
    files::replace(&path, after, Durability::Synced)?;
    Ok(Exit::Yes)
}

fn replace_sections<'a>(
    path: &Path,
    before: &str,
    sections: impl Iterator<Item = &'a NewSection>,
) -> Result<String> {
    let mut text = before.to_owned();
    for section in sections {
        let Some(edited) = document::with_section(&text, section.part, &section.body) else {
            return Err(Error::input(
                path,
                "a code fence or a comment in it is never closed; close it",
            ));
        };
        text = edited;
    }
    if text.len() as u64 > handoff::SIZE_LIMIT {
        return Err(Error::input(
            path,
            "it would be larger than a handoff may be; shorten it",
        ));
    }
    Ok(text)
}

/// A question that is merely repeated must not reopen a decision that has been answered.
fn new_questions<'a>(
    project: &Project,
    before: &str,
    questions: &'a [String],
) -> Result<Vec<&'a str>> {
    let repeated = repeated_questions(project, before, questions)?;
    let mut new = Vec::new();
    for question in questions {
        let question = question.trim();
        if !question.is_empty() && !repeated.contains(&text::one_line(question)) {
            new.push(question);
        }
    }
    Ok(new)
}

/// Those of `questions` that the handoff lists already and that have been logged or answered. Being
/// listed is not enough, since an agent that edits the file logs nothing.
fn repeated_questions(
    project: &Project,
    before: &str,
    questions: &[String],
) -> Result<Vec<String>> {
    let section = document::section_body(before, SectionKind::Decisions).unwrap_or_default();
    let mut listed = Vec::new();
    for question in questions {
        let item = markdown::as_list([question]);
        if section.lines().any(|line| line == item.trim_end()) {
            listed.push(text::one_line(question.trim()));
        }
    }
    if listed.is_empty() {
        return Ok(listed);
    }

    let view = View::as_recorded(project).unwrap_or_default();
    let memory = memory::read(project, &view)?;
    listed.retain(|question| {
        let is_open = memory.questions.iter().any(|open| open.text == *question);
        is_open
            || memory
                .answers
                .iter()
                .any(|answer| answer.question == *question)
    });
    Ok(listed)
}

fn log_questions(project: &Project, run: Option<&Run>, questions: &[&str]) -> Result<()> {
    if questions.is_empty() {
        return Ok(());
    }
    let extra = Extra {
        can_wait: run.is_some_and(|run| run.worker().assignment.is_some()),
        ..Extra::default()
    };
    let entries: Vec<Entry> = questions
        .iter()
        .map(|question| Entry::new(clock::now(), Level::Blocked, question, &extra))
        .collect();
    log::append(project, &entries)
}
