//! Waiting out a cooldown, a back-off or a usage limit, with an ear for whatever should end the wait.

use std::time::Duration;

use nightkit_core::base::{cli, clock};
use nightkit_core::model::run::{Event, Wait};
use nightkit_core::store::night::Night;
use nightkit_core::sys::process::{self, Signal, Signals};
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

const GLANCE: Duration = Duration::from_millis(400);

/// Declares the wait and sits it out. Gives the exit code if the call is over, and `None` if it is time to look again.
pub fn wait(mut night: Night, wait: Wait) -> Result<Option<Exit>> {
    let (is_new, no_wait) = (
        night.run().declared != Some(wait),
        night.run().limits.no_wait,
    );
    if is_new {
        night.add(Event::Waiting(wait))?;
    }
    night.commit()?;
    let mut now = clock::now();
    let (until, left) = (
        clock::local(wait.until, now),
        clock::length(clock::between(now, wait.until) + GLANCE),
    );
    if no_wait {
        cli::say(format!(
            "not yet: ask again after {until} (in {left}), for {}",
            wait.cause.words()
        ));
        return Ok(Some(Exit::Later));
    }
    let signals = Signals::watch()?;
    if is_new {
        cli::say(format!(
            "waiting for {}, until {until} ({left})",
            wait.cause.words()
        ));
    }
    let end = night
        .run()
        .deadline()
        .map_or(wait.until, |deadline| deadline.min(wait.until));
    let (project, folder) = (night.project.clone(), night.folder().clone());
    let log_length = |project: &Project| project.log().metadata().ok().map(|log| log.len());
    let (log, mut stamp) = (log_length(&project), folder.stamp());
    drop(night);
    while now < end && !project.has_stop_file() && log_length(&project) == log {
        signals.sleep(GLANCE.min(clock::between(now, end)))?;
        match signals.take() {
            Some(Signal::SIGINT) => {
                Night::open(&project)?.interrupt("Ctrl-C during a wait")?;
                process::die_by(Signal::SIGINT);
            }
            Some(other) => process::die_by(other),
            None => {}
        }
        // Another loop's events are no reason to look again, or two that wait would keep each other awake.
        let written = std::mem::replace(&mut stamp, folder.stamp()) != stamp;
        let set_back = std::mem::replace(&mut now, clock::now()) > now;
        if set_back
            || (written
                && folder
                    .state()
                    .map(|run| run.request.is_some() || run.stop.is_some())?)
        {
            break;
        }
    }
    Ok(None)
}
