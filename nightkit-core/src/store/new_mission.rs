//! Telling a wholly new mission from an edited one, and what it leaves behind of the old.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::handoff_versions;
use super::night::Night;
use crate::Result;
use crate::base::clock::Time;
use crate::base::files::{self, Durability};
use crate::base::{cli, text};
use crate::model::paths::HANDOFF;
use crate::model::run::Event;
use crate::model::tasks::{self, TaskList};
use crate::sys::handoff::{self, SectionKind};
use crate::sys::task_files;

/// What a wholly new mission finds of the old one.
#[derive(Clone, Copy, PartialEq)]
pub enum Handoff {
    OfTheOldMission,
    /// The person has written it since the last run, and since the new mission.
    WrittenForIt,
}

/// `None` unless the mission in `file`, with this `text` and `list`, is wholly new.
pub fn recognize(
    night: &Night,
    file: &Path,
    text: &str,
    list: Option<&TaskList>,
) -> Result<Option<Handoff>> {
    let old_text = files::read_text(&night.folder().mission(), task_files::SIZE_LIMIT)?;
    // Another section of the same plan has other tasks, and is the same mission.
    if old_text.as_deref() == Some(text) {
        return Ok(None);
    }
    let is_new = match (&night.run().tasks.list, list) {
        (Some(old), Some(new)) if old.has_tasks_of_its_file() => {
            let places = tasks::pair(&old.tasks, &new.tasks);
            places.iter().all(Option::is_none)
        }
        _ => old_text.is_some_and(|old| share_no_line(&old, text)),
    };
    Ok(is_new.then(|| whose_handoff(night, file)))
}

/// For a mission in prose. Headings such as "# Mission" say nothing.
fn share_no_line(old: &str, new: &str) -> bool {
    let lines = |mission: &str| -> HashSet<String> {
        let body = mission.lines().filter(|line| !line.starts_with('#'));
        let gists = body.map(text::gist);
        gists.filter(|gist| !gist.is_empty()).collect()
    };
    let old = lines(old);
    !old.is_empty() && old.is_disjoint(&lines(new))
}

fn whose_handoff(night: &Night, mission: &Path) -> Handoff {
    let run = night.run();
    let mission_written = fs::metadata(mission).and_then(|file| file.modified());
    let stopped = run.life.stopped.as_ref().map(|stop| stop.at);
    let old_mission_ended = stopped.max(mission_written.ok().map(Time::from));
    // In a run on a branch the agent writes its handoff elsewhere.
    let may_be_the_agents = run.is_going() && run.own_branch().is_none();
    if !may_be_the_agents && handoff::rewritten_at(night.project.home()) > old_mission_ended {
        return Handoff::WrittenForIt;
    }
    Handoff::OfTheOldMission
}

/// Ends the old mission's questions and answers, and replaces its handoff.
pub fn begin(night: &mut Night, handoff: Handoff) -> Result<()> {
    night.note(Event::MissionReplaced)?;
    let mut message = "the mission is wholly new, so it inherits only the lessons".to_owned();
    if handoff == Handoff::OfTheOldMission && replace_handoff(night)? {
        message += ". `handoff history` has the old handoff";
    }
    cli::say(message);
    Ok(())
}

/// Says whether there was one. It is not just removed, since git or the vault would bring it back.
fn replace_handoff(night: &Night) -> Result<bool> {
    let project = &night.project;
    let file = project.root.join(HANDOFF);
    let is_here = night.is_at_the_work() && file.exists();
    if is_here {
        handoff_versions::collect(project, &night.vault)?;
    } else if handoff_versions::versions(project, Some(&night.vault))?.is_empty() {
        return Ok(false);
    }
    let blank = format!(
        "# Handoff\n\n## {}\n\nThe mission is new, and no work has been done on it.\n",
        SectionKind::Status.title()
    );
    let _lock = project.lock_state()?;
    handoff_versions::keep(project, blank.as_bytes())?;
    if is_here {
        files::replace(&file, blank, Durability::Synced)?;
    }
    Ok(true)
}
