//! Acting on one message, exactly once.

use nightkit_core::base::clock::Time;
use nightkit_core::model::decisions::{Audience, DecisionKind};
use nightkit_core::model::ids::Digest;
use nightkit_core::model::run::{Event, HandledMessage, StopRequest};
use nightkit_core::model::tasks::NewTask;
use nightkit_core::store::night::Night;
use nightkit_core::store::{open, steering};
use nightkit_core::sys::process;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use super::order::{self, HELP, Order};
use crate::channel::Incoming;
use crate::wording;

/// The most bytes of a confirmation.
const CONFIRMATION_LIMIT: usize = 3500;
const CALL: &str = "acting on a message";

/// What the message does goes on the disk in one write with the note that it has been handled. An
/// error leaves it for the next look.
pub fn obey(project: &Project, channel: &Digest, message: &Incoming) -> Result<()> {
    let order = match &message.text {
        Some(text) => order::read(text, &message.replies_to),
        None => Order::NotUnderstood,
    };
    // The guard needs the lock to tell that.
    let mut status = String::new();
    if order == Order::Status {
        status = guards_status(project)?;
    }

    let mut night = open::for_the_person(project, CALL)?;
    let run = night.run();
    let Some(begun) = &run.life.begun else {
        return Ok(());
    };
    if run.steering.has_handled(channel, &message.id) {
        return Ok(());
    }
    let outcome = if message.sent_at >= begun.at {
        carry_out(&mut night, order, message.sent_at, &status)
    } else if matches!(order, Order::Help | Order::NotUnderstood) {
        return Ok(());
    } else {
        let words = wording::quote(message.text.as_deref().unwrap_or_default());
        Err(Error::refused(format!(
            "\"{words}\" was sent before this run began. Send it again if you still mean it."
        )))
    };
    let confirmation = match outcome {
        Ok(confirmation) => confirmation,
        Err(error @ (Error::Refused(_) | Error::Input { .. })) => format!("Not done: {error}"),
        Err(error) => return Err(error),
    };
    night.record(Event::MessageHandled(HandledMessage {
        channel: channel.clone(),
        id: message.id.clone(),
        sent_at: message.sent_at,
        confirmation: Some(wording::clean_with_a_note(
            &confirmation,
            CONFIRMATION_LIMIT,
        )),
    }))
}

fn carry_out(night: &mut Night, order: Order, sent_at: Time, status: &str) -> Result<String> {
    match order {
        Order::Answer { id, text } => answer(night, id, text),
        Order::AnswerTheOnlyQuestion(text) => answer_the_only_question(night, text, sent_at),
        Order::Add(text) => {
            let new = NewTask {
                description: text.into(),
                ..NewTask::default()
            };
            Ok(steering::add(night, new)?.confirmation)
        }
        Order::Tell(text) => steering::tell(night, text),
        Order::Skip(id) => steering::skip(night, id),
        Order::Pause => steering::pause(night),
        Order::Resume => steering::resume(night),
        Order::Stop => {
            let request = StopRequest {
                text: "by a message from the phone".into(),
                now: true,
            };
            steering::stop(night, &request)
        }
        Order::Status => {
            let open = steering::open_decisions(night, Audience::Others)?;
            Ok(format!("{status}{}", wording::list_decisions(&open)))
        }
        Order::Help => Ok(HELP.into()),
        Order::NotUnderstood => Ok(not_understood()),
    }
}

fn answer(night: &mut Night, id: &str, text: &str) -> Result<String> {
    let confirmation = steering::resolve(night, id, text, Audience::Others)?;
    Ok(format!(
        "{confirmation}\nyour answer: {}",
        wording::quote(text)
    ))
}

/// A question that came up after the message was sent cannot be what it meant.
fn answer_the_only_question(night: &mut Night, text: &str, sent_at: Time) -> Result<String> {
    let mut questions = steering::open_decisions(night, Audience::Others)?;
    questions.retain(|decision| {
        matches!(decision.kind, DecisionKind::Blocked | DecisionKind::Parked)
            && decision.at.timestamp() <= sent_at.timestamp()
    });
    if questions.iter().any(|it| it.kind == DecisionKind::Blocked) {
        questions.retain(|it| it.kind == DecisionKind::Blocked);
    }
    match questions.as_slice() {
        [] => Ok(not_understood()),
        [only] => answer(night, &only.id, text),
        several => Err(Error::refused(format!(
            "more than one question is open. Send: answer ID TEXT\n{}",
            wording::list_decisions(several)
        ))),
    }
}

fn not_understood() -> String {
    format!("That was not understood, so nothing was done.\n{HELP}")
}

fn guards_status(project: &Project) -> Result<String> {
    let mut guard = process::sibling("runaway-guard");
    guard.arg("status").current_dir(&project.root);
    let printed = process::try_out(guard)?;
    let both = [printed.stdout, printed.stderr].concat();
    Ok(String::from_utf8_lossy(&both).into_owned())
}
