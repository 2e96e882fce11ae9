//! `nightlog resolve`. The answer goes into the record, where no line in the log can forge one.

use nightkit_core::decisions::{Desk, Kind};
use nightkit_core::log::{self, Entry, Extra, Level};
use nightkit_core::night::Night;
use nightkit_core::project::Project;
use nightkit_core::run::Event;
use nightkit_core::{Error, Result, cli, clock, text};

const ANSWER_LIMIT: usize = 10_000;

pub fn resolve(project: &Project, id: &str, answer: &str) -> Result<()> {
    let answer = text::one_line(answer.trim());
    if answer.is_empty() || answer.len() > ANSWER_LIMIT {
        return Err(Error::refused(format!(
            "an answer must have some words, and at most {ANSWER_LIMIT} bytes"
        )));
    }
    let mut night = Night::open_outside_episode(project, "`nightlog resolve`")?;
    night.commit()?;
    let (desk, run) = Desk::of(night.folder())?;
    let decision = desk
        .decisions(&run, false)
        .into_iter()
        .find(|it| it.id.eq_ignore_ascii_case(id.trim()));
    let decision = decision.ok_or_else(|| {
        Error::refused(format!(
            "no open decision has the id `{id}`; `morning-brief` lists them"
        ))
    })?;
    if decision.kind == Kind::Tampering {
        return Err(Error::refused(
            "words do not close tampering: undo the change, or run `runaway-guard accept`",
        ));
    }
    night.add(Event::Answered {
        question: decision.text.clone(),
        answer: answer.clone(),
    })?;
    night.commit()?;
    let note = format!("resolved {}: {answer}", decision.id);
    log::append(
        project,
        &[Entry::new(
            clock::now(),
            Level::Note,
            &note,
            &Extra::default(),
        )],
    )?;
    cli::say(format!("closed: {}", text::clip(&decision.text, 200)));
    Ok(())
}
