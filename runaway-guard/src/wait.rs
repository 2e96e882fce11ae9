//! Waiting out a cooldown, a back-off, a usage limit, the person or the other workers, with an ear for whatever
//! should end the wait.

use std::time::{Duration, Instant};

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::ids::ProcessId;
use nightkit_core::model::run::{Event, Wait};
use nightkit_core::model::stop_rules::{self, Facts};
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::{RunFolder, Stamp};
use nightkit_core::store::{lifecycle, open, workers};
use nightkit_core::sys::process::{self, Signal, Signals};
use nightkit_core::sys::project::Project;

/// How often a wait looks for news.
const GLANCE: Duration = Duration::from_millis(400);
/// The same for a worker that waits for the others, whose news is its next task.
const GLANCE_AT_OTHERS: Duration = Duration::from_millis(100);
/// Such a worker looks at everything again this often, whatever it has seen.
const LONGEST_WAIT_FOR_OTHERS: Duration = Duration::from_mins(1);

/// What the guard waits for.
#[derive(Clone, Copy)]
pub enum Pause {
    Timed(Wait),
    ForOthers,
    /// The person is merging the branch.
    ForAMerge,
}

pub enum Waited {
    LookAgain,
    /// With `--no-wait`.
    LeftToTheCaller,
}

/// Declares the wait, lets go of the night, and sleeps until there is a reason to look again.
pub fn sit_out(night: Night, pause: Pause) -> Result<Waited> {
    match pause {
        Pause::Timed(wait) => sit_out_a_wait(night, wait),
        Pause::ForOthers => await_others(night),
        Pause::ForAMerge => await_a_merge(night),
    }
}

fn await_a_merge(mut night: Night) -> Result<Waited> {
    night.save()?;
    cli::say("waiting for `nightbranch merge` to finish");
    if night.run().limits.no_wait {
        return Ok(Waited::LeftToTheCaller);
    }
    let signals = Signals::watch()?;
    let (project, vault) = (night.project.clone(), night.vault.clone());
    drop(night);
    let began = Instant::now();
    while vault.is_branch_locked()? && began.elapsed() < LONGEST_WAIT_FOR_OTHERS {
        sleep(&signals, GLANCE, &project)?;
    }
    Ok(Waited::LookAgain)
}

fn await_others(mut night: Night) -> Result<Waited> {
    let shell = ProcessId::caller();
    let is_new = !night.run().worker().awaits_others;
    if is_new {
        night.record(Event::AwaitingOthers { shell })?;
    } else {
        night.save()?;
    }
    if night.run().limits.no_wait {
        cli::say("not yet: ask again when another worker has moved on");
        return Ok(Waited::LeftToTheCaller);
    }
    let signals = Signals::watch()?;
    if is_new {
        cli::say("waiting for the other workers, at no cost");
    }
    let (project, vault) = (night.project.clone(), night.vault.clone());
    let folder = night.folder().clone();
    let mut stamp = folder.stamp();
    let mut run = night.run().clone();
    drop(night);

    let began = Instant::now();
    while began.elapsed() < LONGEST_WAIT_FOR_OTHERS {
        sleep(&signals, GLANCE_AT_OTHERS, &project)?;
        let facts = Facts {
            now: clock::now(),
            stop_file: project.stop_file_notice(),
            ..Facts::default()
        };
        if folder.stamp() != stamp {
            stamp = folder.stamp();
            run = folder.state()?;
            run.select_worker(project.worker());
            let cause = stop_rules::first(&run, &facts);
            if run.has_stopped() || !stop_rules::must_await_others(&run, cause.as_ref()) {
                break;
            }
        }
        if !workers::gone(&vault, &run, facts.now)?.is_empty() {
            break;
        }
    }
    Ok(Waited::LookAgain)
}

/// A signal ends this process, and Ctrl-C the run too.
fn sleep(signals: &Signals, length: Duration, project: &Project) -> Result<()> {
    signals.sleep(length)?;
    let Some(signal) = signals.take() else {
        return Ok(());
    };
    if signal == Signal::SIGINT {
        lifecycle::interrupt(&mut open::night(project)?, "Ctrl-C during a wait")?;
    }
    process::die_by(signal)
}

fn sit_out_a_wait(mut night: Night, wait: Wait) -> Result<Waited> {
    let is_new = night.run().worker().declared_wait != Some(wait);
    if is_new {
        night.record(Event::Waiting(wait))?;
    } else {
        night.save()?;
    }
    let now = clock::now();
    let left = clock::length(clock::between(now, wait.until) + GLANCE);
    let mut waiting = format!("waiting for {}", wait.in_words(now));
    if wait.end().is_some() {
        waiting += &format!(" ({left})");
    }
    if night.run().limits.no_wait {
        let (until, cause) = (clock::local(wait.until, now), wait.cause.words());
        if wait.cause.is_for_the_person() {
            cli::say(format!("not yet: the run is {waiting}"));
        } else {
            cli::say(format!(
                "not yet: ask again after {until} (in {left}), for {cause}"
            ));
        }
        return Ok(Waited::LeftToTheCaller);
    }
    let signals = Signals::watch()?;
    if is_new {
        cli::say(waiting);
    }
    let end = night
        .run()
        .deadline()
        .map_or(wait.until, |deadline| deadline.min(wait.until));
    let mut lookout = Lookout::of(&night, wait, now);
    drop(night);

    while lookout.now < end && !lookout.project.has_stop_file() {
        let length = GLANCE.min(clock::between(lookout.now, end));
        sleep(&signals, length, &lookout.project)?;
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
    wait: Wait,
    log_length: Option<u64>,
    record: Option<Stamp>,
    now: Time,
}

impl Lookout {
    fn of(night: &Night, wait: Wait, now: Time) -> Self {
        Self {
            project: night.project.clone(),
            folder: night.folder().clone(),
            wait,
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
        let run = self.folder.state()?;
        let declared = run.worker_by_id(self.project.worker()).declared_wait;
        let was_ended = self.wait.cause.is_for_the_person() && declared != Some(self.wait);
        Ok(was_ended || stop_rules::settled(&run, None).is_some())
    }
}

fn log_length(project: &Project) -> Option<u64> {
    Some(project.log().metadata().ok()?.len())
}
