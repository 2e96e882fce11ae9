//! `start`: resume the run, or archive it and begin another.

use nightkit_core::base::{cli, clock, files};
use nightkit_core::model::config::ConfigText;
use nightkit_core::model::run::{Event, Opener, StopReason};
use nightkit_core::model::tasks::{self, TaskState};
use nightkit_core::store::night::{self, Mission, Night};
use nightkit_core::sys::process::ProcessId;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Exit, Result};

use crate::status;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Either,
    Fresh,
    Resume,
}

pub fn start(project: &Project, mode: Mode) -> Result<Exit> {
    let open = if mode == Mode::Fresh {
        Night::open_or_replace
    } else {
        Night::open
    };
    let mut night = Night::outside_episode(project, "`runaway-guard start`", open)?;
    if night.run().begun.is_some() {
        night.inspect()
    } else {
        night.hear_claims().map(drop)
    }?;
    night.commit()?;
    let now = clock::now();
    let end = night.run().unrecorded_end(now);
    let is_unfinished = night.run().is_going() && end.is_none();
    if let Some(why) = refusal(&night, mode, is_unfinished) {
        cli::say(why);
        return Ok(Exit::No);
    }
    if is_unfinished && mode != Mode::Fresh {
        night.add(Event::Started {
            shell: ProcessId::caller(),
        })?;
        if night.run().terms.is_none() {
            night.seal(ConfigText::read(project)?)?;
        }
        night.commit()?;
        cli::say(format!(
            "resumed run {}: {}",
            night.run().id,
            status::progress(night.run(), now)
        ));
        return Ok(Exit::Yes);
    }

    // All that can be wrong with the person's files is found before the old run is touched.
    let texts = ConfigText::read(project)?;
    let limits = texts.parse(project)?.limits;
    if mode == Mode::Fresh
        && night
            .run()
            .mission()
            .is_some_and(|file| !project.root.join(file).exists())
    {
        night.freeze(Mission::default())?;
    }
    let mut mission = night.read_mission()?;
    night.finish_going_back()?;
    let held = night
        .run()
        .assignment
        .as_ref()
        .and_then(|assignment| night.run().task(&assignment.task));
    if held.is_some_and(|held| is_still_to_do(&held.description, &mission))
        && night.set_aside_unfinished_work()?
    {
        mission = night.read_mission()?;
    }
    if let Some(list) = &mut mission.list {
        tasks::refresh_tries(&mut list.tasks);
    }
    if night.run().is_going() {
        let (reason, detail) =
            end.unwrap_or((StopReason::Requested, "another run was begun".into()));
        night.stop(reason, &detail)?;
    }
    if night.run().begun.is_some() || night.run().log_read > 0 {
        night.archive()?;
    }
    files::if_present(std::fs::remove_file(project.stop_file()))
        .context("remove", project.stop_file())?;
    night.freeze(mission)?;
    night.begin(Opener::Start)?;
    night.add(Event::Started {
        shell: ProcessId::caller(),
    })?;
    night.limit(limits)?;
    night.seal(texts)?;
    night.commit()?;
    night.publish_tasks()?;
    // An empty log that is as old as the last night would look to `deadman` like a night that has died.
    std::fs::File::open(project.log())
        .and_then(|log| log.set_modified(now.into()))
        .context("touch", project.log())?;
    let tasks = night.run().tasks.as_ref().map(|list| {
        let left = list
            .tasks
            .iter()
            .filter(|task| task.state.is_to_do())
            .count();
        format!(", with {left} of {} tasks to do", list.tasks.len())
    });
    cli::say(format!(
        "began run {}{}",
        night.run().id,
        tasks.unwrap_or_default()
    ));
    Ok(Exit::Yes)
}

fn is_still_to_do(description: &str, mission: &Mission) -> bool {
    let mut tasks = mission.list.iter().flat_map(|list| &list.tasks);
    tasks.any(|task| {
        task.description == description && !task.ticked && task.state != TaskState::Skipped
    })
}

fn refusal(night: &Night, mode: Mode, is_unfinished: bool) -> Option<String> {
    let (project, run) = (&night.project, night.run());
    if let Some(notice) = project.stop_file_notice().filter(|_| mode != Mode::Fresh) {
        return Some(format!(
            "{notice}. Remove it, or use `runaway-guard start --fresh`."
        ));
    }
    if run.begun.is_some() && !run.tampering.is_empty() {
        return Some(format!(
            "the last run's tampering still stands:\n{}",
            night::explain(&run.tampering)
        ));
    }
    if let Some(shell) = night::other_driver(run).filter(|_| is_unfinished) {
        return Some(format!(
            "process {} is still driving run {}. `runaway-guard stop` ends it.",
            shell.pid, run.id
        ));
    }
    (mode == Mode::Resume && !is_unfinished)
        .then(|| "there is no unfinished run to resume; `runaway-guard start` begins one.".into())
}
