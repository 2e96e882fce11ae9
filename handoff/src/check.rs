//! `handoff check`.

use nightkit_core::base::cli;
use nightkit_core::model::paths::HANDOFF;
use nightkit_core::store::view::View;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::handoff;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

pub fn check(project: &Project) -> Result<Exit> {
    if handoff::read(project)?.is_none() {
        cli::say(format!("there is no {HANDOFF}; `handoff write` makes one"));
        return Ok(Exit::No);
    }
    if Repo::of(project)?.is_none() {
        cli::say("there is no git here to compare the handoff with");
    }
    let run = View::as_recorded(project)?.run;
    let disagreements = handoff::disagreements(project, &run)?;
    for disagreement in &disagreements {
        cli::say(format!("git disagrees with {HANDOFF}: {disagreement}"));
    }
    Ok(if disagreements.is_empty() {
        Exit::Yes
    } else {
        Exit::No
    })
}
