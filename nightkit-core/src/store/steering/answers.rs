//! Answering a decision. The answer goes into the record, where no line in the log can forge one.

use super::{tasks, words};
use crate::base::{clock, text};
use crate::model::decisions::{Audience, Decision, Decisions};
use crate::model::ids::TaskId;
use crate::model::log::{Entry, Extra, Level};
use crate::model::run::{Event, Run, Subject};
use crate::model::tasks::{TaskDecision, TaskState};
use crate::store::night::Night;
use crate::sys::log;
use crate::{Error, Result};

/// The open decisions, in words for `audience`.
pub fn open_decisions(night: &mut Night, audience: Audience) -> Result<Vec<Decision>> {
    night.save()?;
    let mut decisions = Decisions::default();
    let run = night.folder().replay_into(&mut decisions)?;
    Ok(decisions.open(&run, audience))
}

/// Closes the decision `id`, and opens the tasks that were parked for it. The confirmation is for
/// `audience`.
pub fn resolve(night: &mut Night, id: &str, answer: &str, audience: Audience) -> Result<String> {
    let answer = words::required(answer, "an answer")?;
    let shown = open_decision(night, id, audience)?;
    let decision = match audience {
        Audience::Person => shown.clone(),
        Audience::Others => open_decision(night, id, Audience::Person)?,
    };
    refuse_if_words_are_not_enough(&decision)?;

    // The tasks come first, so that a crash leaves none waiting for a question that is closed.
    let parked = tasks_parked_for(night.run(), &decision);
    tasks::take_claims_between_episodes(night)?;
    let note = format!("resolved {}: {answer}", decision.id);
    let entry = Entry::new(clock::now(), Level::Note, &note, &Extra::default());
    log::append(night.project.home(), &[entry])?;
    for task in &parked {
        let why = Some(answer.clone());
        tasks::decide(night, task, TaskDecision::Reopen { why })?;
    }
    if decision.task().is_none() {
        night.note(Event::Answered {
            question: decision.text,
            answer,
            subject: Some(decision.subject),
        })?;
    }

    let mut confirmation = format!("closed: {}", text::clip(&shown.text, 200));
    if !parked.is_empty() {
        confirmation += &format!("\nopen again, with fresh tries: task {}", parked.join(", "));
    }
    Ok(confirmation)
}

fn open_decision(night: &mut Night, id: &str, audience: Audience) -> Result<Decision> {
    for decision in open_decisions(night, audience)? {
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
