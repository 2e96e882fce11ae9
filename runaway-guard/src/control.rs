//! `stop` and `accept`: what a person does to a run from outside its loop.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::config::ConfigText;
use nightkit_core::model::run::{Event, Request};
use nightkit_core::store::night::Night;
use nightkit_core::sys::log::{self, Entry, Extra, Level};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Exit, Result};

pub fn stop(project: &Project, reason: &str, now: bool) -> Result<Exit> {
    let reason = if reason.trim().is_empty() {
        "by `runaway-guard stop`"
    } else {
        &text::clip(reason.trim(), 500)
    };
    if project::inside_episode() {
        // The agent may have no access to the vault, and its supervisor reads the log.
        log::append(
            project,
            &[Entry::new(
                clock::now(),
                Level::Stop,
                reason,
                &Extra {
                    now,
                    ..Extra::default()
                },
            )],
        )?;
        return Ok(Exit::Yes);
    }
    let Some(mut night) = Night::open_if_any(project)?.filter(|night| night.run().begun.is_some())
    else {
        cli::say("there is no run to stop");
        return Ok(Exit::Yes);
    };
    let run = night.run();
    // While a loop is in an iteration the seal must go on binding, so that loop's next call records the stop.
    let is_busy = run.episode.is_some()
        || run
            .open
            .iter()
            .filter_map(|turn| turn.shell)
            .any(|shell| shell.is_alive());
    let when = if run.episode.is_some() && now {
        "with its episode, now"
    } else {
        "when this iteration ends"
    };
    if is_busy && run.stop.is_none() {
        night.add(Event::StopRequested(Request {
            text: text::one_line(reason),
            now,
        }))?;
        night.commit()?;
        cli::say(format!("run {} will stop {when}", night.run().id));
    } else {
        night.interrupt(&text::one_line(reason))?;
        cli::say(format!("run {} has stopped", night.run().id));
    }
    Ok(Exit::Yes)
}

pub fn accept(project: &Project) -> Result<Exit> {
    let mut night = Night::open_outside_episode(project, "`runaway-guard accept`")?;
    let texts = ConfigText::read(project)?;
    night.inspect()?;
    let changes: Vec<String> = night
        .run()
        .tampering
        .iter()
        .map(|it| format!("\n{} {}", it.path, it.what))
        .collect();
    if night.run().tasks.is_some() || night.run().starter.is_some() {
        night.freeze(night.read_mission()?)?;
    }
    if night.run().begun.is_some() {
        night.seal(texts)
    } else {
        night.add(Event::Tampering {
            findings: Vec::new(),
        })
    }?;
    night.commit()?;
    night.publish_tasks()?;
    let accepted = if changes.is_empty() {
        "; nothing stood against the seal".into()
    } else {
        format!(":{}", changes.concat())
    };
    cli::say(format!("sealed as it now stands{accepted}"));
    Ok(Exit::Yes)
}
