//! `handoff add`, from the person and from the agent.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::run::{Draft, Run};
use nightkit_core::model::tasks::NewTask;
use nightkit_core::store::view::View;
use nightkit_core::store::{caller, log_summary, open, steering};
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

pub fn add(project: &Project, new: NewTask) -> Result<Exit> {
    let run = View::as_recorded(project)?.run;
    if caller::is_the_agent(project, &run)? {
        return add_for_the_agent(project, &run, steering::checked_task(new)?);
    }
    let mut night = open::for_the_person(project, "`handoff add`")?;
    let added = steering::add(&mut night, new)?;
    night.save()?;
    cli::say(added.confirmation);
    cli::print(format!("{}\n", added.id))?;
    Ok(Exit::Yes)
}

/// The agent's task goes into the log, which it can always write.
fn add_for_the_agent(project: &Project, run: &Run, new: NewTask) -> Result<Exit> {
    // Two calls side by side must not be told the same id.
    let _lock = project.lock_state()?;
    let mut draft = draft_so_far(project, run)?;
    let place_in_the_plan = draft.as_mut().map(|draft| draft.add(&new));

    let message = format!("proposed: {}", text::clip(&new.description, 200));
    let extra = Extra {
        proposal: Some(new),
        ..Extra::default()
    };
    let entry = Entry::new(clock::now(), Level::Note, &message, &extra);
    log::append(project, &[entry])?;
    match place_in_the_plan {
        None => cli::say("that is a proposal, which the person will see in the morning"),
        Some(Ok(id)) => cli::print(format!("{id}\n"))?,
        Some(Err(why)) => return Err(Error::refused(why)),
    }
    Ok(Exit::Yes)
}

/// The plan that the agent has been asked for, with the tasks that the record has yet to hear of.
fn draft_so_far(project: &Project, run: &Run) -> Result<Option<Draft>> {
    let Some(mut draft) = run.own_draft().cloned() else {
        return Ok(None);
    };
    for task in log_summary::proposals_since(project, run)? {
        // One that was refused is refused again.
        let _ = draft.add(&task);
    }
    Ok(Some(draft))
}
