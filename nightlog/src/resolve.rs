//! `nightlog resolve`. The answer goes into the record, where no line in the log can forge one.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::decisions::{Desk, Kind};
use nightkit_core::model::run::{Event, PersonsWord};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::night::Night;
use nightkit_core::sys::log::{self, Entry, Extra, Level};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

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
    if let (Kind::Review, Some(task)) = (decision.kind, &decision.task) {
        let task = text::shell_word(task);
        return Err(Error::refused(format!(
            "words do not close a review: accept the work with `handoff approve {task}`, or have it done again with \
             `handoff reopen {task} WHY`"
        )));
    }
    let mut events = Vec::new();
    let mut opened = Vec::new();
    for task in run
        .tasks
        .iter()
        .flat_map(|list| &list.tasks)
        .filter(|task| task.state == TaskState::Parked)
    {
        if task.history.waits_for(&decision.text) || decision.task.as_ref() == Some(&task.id) {
            let word = PersonsWord::Reopen {
                why: Some(answer.clone()),
            };
            events.push(Event::TaskDecided {
                task: task.id.clone(),
                word,
            });
            opened.push(task.id.as_str());
        }
    }
    if decision.task.is_none() {
        events.push(Event::Answered {
            question: decision.text.clone(),
            answer: answer.clone(),
        });
    }
    if opened.is_empty() {
        events.into_iter().try_for_each(|event| night.add(event))?;
        night.commit()?;
    } else {
        night.hear_claims()?;
        night.record_with_tasks(events)?;
        cli::say(format!(
            "open again, with fresh tries: task {}",
            opened.join(", ")
        ));
    }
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
