//! Waiting out a cooldown, a back-off or a usage limit, with an ear for whatever should end the
//! wait.

use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::run::{Event, Wait};
use nightkit_core::model::stop_rules;
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::{RunFolder, Stamp};
use nightkit_core::store::{lifecycle, open};
use nightkit_core::sys::process::{self, Signal, Signals};
use nightkit_core::sys::project::Project;

/// How often a wait looks for news.
const GLANCE: Duration = Duration::from_millis(400);

pub enum Waited {
    LookAgain,
    /// With `--no-wait`.
    LeftToTheCaller,
}

/// Declares the wait, lets go of the night, and sleeps until there is a reason to look again.
pub fn sit_out(mut night: Night, wait: Wait) -> Result<Waited> {
    let is_new = night.run().schedule.declared_wait != Some(wait);
    if is_new {
        night.record(Event::Waiting(wait))?;
    } else {
        night.save()?;
    }
    let now = clock::now();
    let until = clock::local(wait.until, now);
    let left = clock::length(clock::between(now, wait.until) + GLANCE);
    let cause = wait.cause.words();
    if night.run().limits.no_wait {
        cli::say(format!(
            "not yet: ask again after {until} (in {left}), for {cause}"
        ));
        return Ok(Waited::LeftToTheCaller);
    }
    let signals = Signals::watch()?;
    if is_new {
        cli::say(format!("waiting for {cause}, until {until} ({left})"));
    }
    let end = night
        .run()
        .deadline()
        .map_or(wait.until, |deadline| deadline.min(wait.until));
    let mut lookout = Lookout::of(&night, now);
    drop(night);

    while lookout.now < end && !lookout.project.has_stop_file() {
        signals.sleep(GLANCE.min(clock::between(lookout.now, end)))?;
        if let Some(signal) = signals.take() {
            if signal == Signal::SIGINT {
                lifecycle::interrupt(&mut open::night(&lookout.project)?, "Ctrl-C during a wait")?;
            }
            process::die_by(signal);
        }
        if lookout.has_news()? {
            break;
        }
    }
    Ok(Waited::LookAgain)
}

/// What was last seen of the things that end a wait early.
struct Lookout {
    project: Project,
    folder: RunFolder,
    log_length: Option<u64>,
    record: Option<Stamp>,
    now: Time,
}

impl Lookout {
    fn of(night: &Night, now: Time) -> Self {
        Self {
            project: night.project.clone(),
            folder: night.folder().clone(),
            log_length: log_length(&night.project),
            record: night.folder().stamp(),
            now,
        }
    }

    fn has_news(&mut self) -> Result<bool> {
        let before = self.now;
        self.now = clock::now();
        let clock_was_set_back = self.now < before;
        if clock_was_set_back || log_length(&self.project) != self.log_length {
            return Ok(true);
        }
        let record = self.folder.stamp();
        if record == self.record {
            return Ok(false);
        }
        self.record = record;
        // Another loop's events are no reason to look again, or two that wait would keep each other
        // awake.
        Ok(stop_rules::settled(&self.folder.state()?, None).is_some())
    }
}

fn log_length(project: &Project) -> Option<u64> {
    Some(project.log().metadata().ok()?.len())
}
