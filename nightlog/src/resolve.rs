//! `nightlog resolve`. The answer goes into the record, where no line in the log can forge one.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::decisions::{Audience, Decision, Decisions};
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::run::{Event, Run, Subject};
use nightkit_core::model::tasks::{TaskDecision, TaskState};
use nightkit_core::store::night::Night;
use nightkit_core::store::{inspection, open};
use nightkit_core::sys::log;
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
    let mut night = open::outside_episode(project, "`nightlog resolve`")?;
    night.save()?;
    let decision = open_decision(&night, id)?;
    refuse_if_words_are_not_enough(&decision)?;

    // The tasks come first, so that a crash leaves none waiting for a question that is closed.
    let parked = tasks_parked_for(night.run(), &decision);
    reopen(&mut night, &parked, &answer)?;
    if decision.task().is_none() {
        night.record(Event::Answered {
            question: decision.text.clone(),
            answer: answer.clone(),
            subject: Some(decision.subject),
        })?;
    }

    let note = format!("resolved {}: {answer}", decision.id);
    let entry = Entry::new(clock::now(), Level::Note, &note, &Extra::default());
    log::append(project, &[entry])?;
    cli::say(format!("closed: {}", text::clip(&decision.text, 200)));
    Ok(())
}

fn open_decision(night: &Night, id: &str) -> Result<Decision> {
    let mut decisions = Decisions::default();
    let run = night.folder().replay_into(&mut decisions)?;
    for decision in decisions.open(&run, Audience::Person) {
        if decision.has_id(id.trim()) {
            return Ok(decision);
        }
    }
    Err(Error::refused(format!(
        "no open decision has the id `{id}`; `morning-brief` lists them"
    )))
}

fn refuse_if_words_are_not_enough(decision: &Decision) -> Result<()> {
    match &decision.subject {
        Subject::Tampering { .. } => Err(Error::refused(
            "words do not close tampering: undo the change, or run `runaway-guard accept`",
        )),
        Subject::TaskInReview { task } => {
            let task = text::shell_word(task);
            Err(Error::refused(format!(
                "words do not close a review: accept the work with `handoff approve {task}`, or \
                 have it done again with `handoff reopen {task} WHY`"
            )))
        }
        _ => Ok(()),
    }
}

fn tasks_parked_for(run: &Run, decision: &Decision) -> Vec<TaskId> {
    let mut ids = Vec::new();
    for task in run.tasks.in_state(TaskState::Parked) {
        if task.history.waits_for(&decision.text) || decision.task() == Some(&task.id) {
            ids.push(task.id.clone());
        }
    }
    ids
}

fn reopen(night: &mut Night, tasks: &[TaskId], answer: &str) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    inspection::take_claims(night)?;
    for task in tasks {
        let decision = TaskDecision::Reopen {
            why: Some(answer.into()),
        };
        night.record(Event::TaskDecided {
            task: task.clone(),
            decision,
        })?;
    }
    cli::say(format!(
        "open again, with fresh tries: task {}",
        tasks.join(", ")
    ));
    Ok(())
}
