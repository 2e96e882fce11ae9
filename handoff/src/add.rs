//! `handoff add`, from the person and from the agent.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::tasks::NewTask;
use nightkit_core::store::view::View;
use nightkit_core::store::{caller, open, steering};
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

pub fn add(project: &Project, new: NewTask) -> Result<Exit> {
    if caller::is_the_agent(project, &View::as_recorded(project)?.run)? {
        return propose(project, steering::checked_task(new)?);
    }
    let mut night = open::for_the_person(project, "`handoff add`")?;
    let added = steering::add(&mut night, new)?;
    night.save()?;
    cli::say(added.confirmation);
    cli::print(format!("{}\n", added.id))?;
    Ok(Exit::Yes)
}

/// The agent's task goes into the log, which it can always write.
fn propose(project: &Project, new: NewTask) -> Result<Exit> {
    let message = format!("proposed: {}", text::clip(&new.description, 200));
    let extra = Extra {
        proposal: Some(new),
        ..Extra::default()
    };
    log::append(
        project,
        &[Entry::new(clock::now(), Level::Note, &message, &extra)],
    )?;
    cli::say("that is a proposal, which the person will see in the morning");
    Ok(Exit::Yes)
}
