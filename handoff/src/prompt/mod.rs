//! `handoff prompt`. The wording is in `templates/`. `worker`, `checkin` and `review` each fill one
//! template, and the other modules write its sections.

mod charter;
mod checkin;
mod git;
mod last_gate;
mod limits;
mod log_tail;
mod metric;
mod next_step;
mod review;
mod task;
mod template;
mod worker;

use nightkit_core::base::{cli, clock};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    /// Does the work, with the whole picture
    Worker,
    /// A heartbeat into the same conversation: is it still moving?
    Checkin,
    /// Fresh eyes on the log, and nothing else
    Review,
}

pub fn print(project: &Project, role: Role) -> Result<Exit> {
    let view = View::fresh(project)?;
    let now = clock::now();
    let prompt = match role {
        Role::Worker => worker::prompt(project, &view, now)?,
        Role::Checkin => checkin::prompt(project, &view, now)?,
        Role::Review => review::prompt(project, now)?,
    };
    cli::print(prompt)?;
    Ok(Exit::Yes)
}
