//! `handoff prompt`. The wording is in `templates/`; this gathers what goes into their slots.

mod task;
mod template;
mod watch;
mod worker;

use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::config::{Config, on};
use nightkit_core::model::decisions::{Desk, Memory};
use nightkit_core::model::run::Run;
use nightkit_core::store::night::View;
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

pub fn prompt(project: &Project, role: Role) -> Result<Exit> {
    let (view, now) = (View::fresh(project)?, clock::now());
    let prompt = match role {
        Role::Worker => worker::prompt(project, &view, now),
        Role::Checkin => watch::checkin(project, &view, now),
        Role::Review => watch::review(project, now),
    }?;
    cli::print(prompt).map(|()| Exit::Yes)
}

/// Lessons, answers and open questions: this run's, and those that it inherited.
pub fn memory(project: &Project, view: &View) -> Result<Memory> {
    let mut desk = Desk::default();
    view.folder.iter().try_for_each(|folder| {
        folder
            .replay(|at, event, before| desk.event(at, event, before))
            .map(drop)
    })?;
    desk.read(&project.log()).map(|()| desk.memory())
}

/// The time now, the hard caps, and what is left under them.
fn clock_lines(run: &Run, config: &Config, now: Time) -> String {
    let limits = if run.begun.is_some() {
        &run.limits
    } else {
        &config.limits
    };
    let to_deadline = run.deadline().map(|deadline| clock::between(now, deadline));
    let shift = config
        .episode
        .timeout()
        .into_iter()
        .chain(to_deadline)
        .min();
    let spend = run.spend();
    let lines = [
        Some(format!(
            "It is {} ({} local time).",
            clock::stamp(now),
            clock::local(now, now)
        )),
        shift.map(|shift| {
            format!(
                "Hard cap: this shift is cut after {} at the latest, without warning.",
                clock::length(shift)
            )
        }),
        run.deadline().zip(to_deadline).map(|(at, left)| {
            format!(
                "The night ends at {}, in {}.",
                clock::stamp(at),
                clock::length(left)
            )
        }),
        on(limits.max_iters).map(|cap| {
            format!(
                "This is shift {} of at most {cap}.",
                run.counted_iterations().max(1)
            )
        }),
        limits
            .dollar_cap()
            .map(|cap| format!("Money left: {} of {cap}.", cap - spend.usd)),
        on(limits.max_tokens).map(|cap| {
            format!(
                "Tokens left: {} of {cap}.",
                cap.saturating_sub(spend.tokens)
            )
        }),
    ];
    template::bullets(lines.into_iter().flatten())
}
