//! Reading the task file, and making it the run's list.

use std::path::Path;

use super::night::Night;
use crate::base::cli;
use crate::base::files::{self, Durability};
use crate::model::paths::MISSION;
use crate::model::run::Event;
use crate::model::tasks::{Layout, TaskList};
use crate::sys::task_files::{self, TaskFile};
use crate::sys::work_tree;
use crate::{Error, Result};

/// A task file as it was just read. A mission in prose has a text and no list.
#[derive(Default)]
pub struct Mission {
    /// Its tasks.
    pub list: Option<TaskList>,
    text: Option<String>,
}

/// Reads the run's task file again, or `MISSION.md` if no other was named. Unchanged tasks keep
/// their state.
pub fn read_again(night: &Night) -> Result<Mission> {
    let old = night.run().tasks.list.as_ref();
    let layout = old.map(|old| old.layout.clone()).unwrap_or_default();
    if let Some(old) = old
        && old.source != Path::new(MISSION)
    {
        return read_named(night, &night.project.home().root.join(&old.source), layout);
    }
    let file = night.project.home().root.join(MISSION);
    if !file.exists() {
        return Ok(Mission::default());
    }
    let mission = read(night, &file, layout)?;
    if mission.list.is_none() {
        cli::say(format!(
            "warning: {MISSION} has no `- [ ]` tasks, so the run can never end as complete"
        ));
    }
    Ok(mission)
}

/// Reads a file that the person has named, which must have tasks.
pub fn read_named(night: &Night, file: &Path, layout: Layout) -> Result<Mission> {
    let mission = read(night, file, layout)?;
    if mission.list.is_none() {
        return Err(Error::input(
            file,
            "it has no tasks; write each as a list item with a box: `- [ ] Do this`",
        ));
    }
    Ok(mission)
}

fn read(night: &Night, file: &Path, layout: Layout) -> Result<Mission> {
    let old = night.run().tasks_to_inherit();
    let TaskFile { list, text } =
        task_files::read(night.project.home(), file, layout, old.as_ref())?;
    Ok(Mission {
        list: (!list.tasks.is_empty()).then_some(list),
        text: Some(text),
    })
}

/// Notes `mission` as the run's task list.
pub fn freeze(night: &mut Night, mission: Mission) -> Result<()> {
    if let Some(text) = &mission.text {
        files::replace(&night.folder().mission(), text, Durability::Synced)?;
        if night.project.is_work_tree() {
            let path = mission
                .list
                .as_ref()
                .map_or(Path::new(MISSION), |list| &list.source);
            work_tree::write_file(&night.project, path, text.as_bytes())?;
        }
    }
    night.note(Event::TasksFrozen { list: mission.list })?;
    // The task file is no part of the tree, and may be another now.
    night.forget_tree();
    Ok(())
}
