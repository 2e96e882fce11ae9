//! What the person may do to a run at any time, from a shell or from a phone.
//!
//! Each step only *notes* its events, and gives the sentence that confirms it. So the caller can
//! record them together with the message that asked for them. Taking a step twice changes no more
//! than taking it once.

mod answers;
mod tasks;
mod words;

pub use answers::{open_decisions, resolve};
pub use tasks::{Added, add, approve, checked_task, reopen, skip};

use super::night::Night;
use super::{lifecycle, open};
use crate::base::cli;
use crate::model::ids::ProcessId;
use crate::model::run::{Event, StopRequest};
use crate::sys::project::Project;
use crate::{Error, Exit, Result};

/// Takes a `step` for the person at a shell, records it, and confirms it.
pub fn take(
    project: &Project,
    call: &str,
    step: impl FnOnce(&mut Night) -> Result<String>,
) -> Result<Exit> {
    let mut night = open::for_the_person(project, call)?;
    let confirmation = step(&mut night)?;
    night.save()?;
    cli::say(confirmation);
    Ok(Exit::Yes)
}

/// Has every later prompt of this run carry `text`.
pub fn tell(night: &mut Night, text: &str) -> Result<String> {
    let text = words::required(text, "what you tell the agent")?;
    night.note(Event::Told { text })?;
    Ok("the agent will read that in its next prompt".into())
}

/// Has the guard wait, once the work under way is finished.
pub fn pause(night: &mut Night) -> Result<String> {
    if !night.run().is_going() {
        return Err(Error::refused("no run is going, so there is none to pause"));
    }
    if night.run().steering.paused_at.is_none() {
        night.note(Event::Paused)?;
    }
    Ok("the run is paused: work under way finishes, and no more begins until you resume it".into())
}

/// Ends a pause.
pub fn resume(night: &mut Night) -> Result<String> {
    if !night.run().is_going() {
        return Err(Error::refused(
            "no run is going; `runaway-guard start` begins one",
        ));
    }
    if night.run().steering.paused_at.is_none() {
        return Ok("the run was not paused".into());
    }
    night.note(Event::Resumed)?;
    Ok("the run goes on".into())
}

/// Stops the run, or has its loop do so.
pub fn stop(night: &mut Night, request: &StopRequest) -> Result<String> {
    let run = night.run();
    if !run.has_begun() {
        return Ok("there is no run to stop".into());
    }
    let id = run.id.clone();
    let has_episode = run.has_an_episode();
    let is_busy = has_episode || run.shells().any(ProcessId::is_alive);
    if !is_busy || run.has_stopped() {
        lifecycle::interrupt(night, &request.text)?;
        return Ok(format!("run {id} has stopped"));
    }
    // While a loop is in an iteration the seal must go on binding, so that loop's next call records
    // the stop.
    night.note(Event::StopRequested(request.clone()))?;
    let when = if has_episode && request.now {
        "with its episode, now"
    } else {
        "when this iteration ends"
    };
    Ok(format!("run {id} will stop {when}"))
}
