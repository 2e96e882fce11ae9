//! `stop` and `accept`: what a person does to a run from outside its loop.

use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::waiting::Patience;
use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::model::run::{Event, StopRequest, TamperedFile};
use nightkit_core::store::{inspection, missions, open, sealing, steering, workers};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::log;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Exit, Result};

/// What a stop does to a running episode.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    Now,
    AfterEpisode,
}

pub fn stop(project: &Project, reason: &str, urgency: Urgency) -> Result<Exit> {
    let reason = match reason.trim() {
        "" => "by runaway-guard stop".to_owned(),
        given => text::one_line(&text::clip(given, 500)),
    };
    let request = StopRequest {
        text: reason,
        now: urgency == Urgency::Now,
    };
    if project::inside_episode() {
        // The agent may have no access to the vault, and its supervisor reads the log.
        log_the_request(project, &request)?;
        return Ok(Exit::Yes);
    }
    Patience::SHORT.apply(|| match record_the_request(project, &request) {
        Err(Error::Stuck(why)) => {
            cli::say(why);
            stop_without_the_vault(project, &request)
        }
        recorded => recorded,
    })?;
    Ok(Exit::Yes)
}

fn log_the_request(project: &Project, request: &StopRequest) -> Result<()> {
    let extra = Extra {
        now: request.now,
        ..Extra::default()
    };
    let entry = Entry::new(clock::now(), Level::Stop, &request.text, &extra);
    log::append(project, &[entry])
}

/// The log has a lock of its own, and `STOP` needs none.
fn stop_without_the_vault(project: &Project, request: &StopRequest) -> Result<()> {
    match log_the_request(project, request) {
        Ok(()) => cli::say("the request is in the log instead, and the run will stop all the same"),
        Err(Error::Stuck(_)) => {
            let file = project.stop_file();
            files::replace(&file, format!("{}\n", request.text), Durability::Synced)?;
            cli::say(format!(
                "wrote {} instead, which stops the run. Remove it before the next",
                file.display()
            ));
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn record_the_request(project: &Project, request: &StopRequest) -> Result<()> {
    let Some(mut night) = open::night_if_any(project)? else {
        cli::say("there is no run to stop");
        return Ok(());
    };
    let confirmation = steering::stop(&mut night, request)?;
    night.save()?;
    cli::say(confirmation);
    Ok(())
}

pub fn accept(project: &Project) -> Result<Exit> {
    let mut night = open::outside_episode(project, "`runaway-guard accept`")?;
    workers::require_only_one(night.run(), "`runaway-guard accept`")?;
    let settings = Settings::read(project.home())?;
    inspection::inspect(&mut night)?;
    let tampering = night.run().tampering().to_vec();

    if night.run().tasks.list.is_some() || night.run().life.starter.is_some() {
        let mission = missions::read_again(&night)?;
        missions::freeze(&mut night, mission)?;
    }
    let mut newly_sealed = Vec::new();
    if night.run().has_begun() && night.is_at_the_work() {
        sealing::seal(&mut night, settings)?;
        night.save()?;
        if let Some(sealed) = &night.run().protection.sealed {
            newly_sealed.clone_from(&sealed.accepted);
        }
    } else {
        night.record(Event::Tampering {
            findings: Vec::new(),
        })?;
    }

    let mut names: Vec<String> = tampering.iter().map(TamperedFile::in_words).collect();
    for path in newly_sealed {
        if !tampering.iter().any(|finding| finding.path == path) {
            names.push(format!("{path} has changed"));
        }
    }
    if names.is_empty() {
        cli::say("no protected file has changed, so there is nothing to accept");
    } else {
        cli::say(format!(
            "accepted as your own change:\n{}",
            names.join("\n")
        ));
    }
    Ok(Exit::Yes)
}
