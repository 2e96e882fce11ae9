//! Reading the task file, and making it the run's list.

use std::fs;
use std::path::Path;

use super::new_mission::{self, Handoff};
use super::night::Night;
use super::vault::RunFolder;
use crate::base::cli;
use crate::base::files::{self, Durability};
use crate::model::paths::MISSION;
use crate::model::run::{Event, Run};
use crate::model::tasks::{self, Layout, Task, TaskList};
use crate::sys::project::Project;
use crate::sys::task_files::{self, TaskFile};
use crate::sys::{config_files, work_tree};
use crate::{Context, Error, Result};

/// A task file as it was just read. A mission in prose has a text and no list.
#[derive(Default)]
pub struct Mission {
    /// Its tasks.
    pub list: Option<TaskList>,
    text: Option<String>,
    /// What the person should hear of how it was read.
    remarks: Vec<String>,
    /// If it has nothing in common with the mission before: whose the handoff is.
    if_new: Option<Handoff>,
}

impl Mission {
    /// Takes over the tasks that were added to the run's list. With no others, they are the list.
    fn with_added_tasks(mut self, night: &Night) -> Result<Self> {
        let old = tasks_to_carry_over(night.run(), night.folder(), self.text.as_deref())?;
        if old.iter().all(Task::is_in_the_file) {
            return Ok(self);
        }
        let list = self.list.get_or_insert_with(|| TaskList {
            source: MISSION.into(),
            is_beside_prose: self.text.is_some(),
            ..TaskList::default()
        });
        list.keep_added_tasks(&old);
        Ok(self)
    }

    /// For a new run: gives the tasks fresh tries, and lets go of added ones that are done with.
    pub fn refresh(&mut self) {
        if let Some(list) = &mut self.list {
            tasks::refresh_tries(&mut list.tasks);
            list.forget_added_tasks_that_are_done();
        }
        self.list.take_if(|list| list.tasks.is_empty());
    }
}

/// The tasks of `run` that a mission with this `text` may take over. A plan is only for the mission
/// that it was made from.
pub fn tasks_to_carry_over(run: &Run, folder: &RunFolder, text: Option<&str>) -> Result<Vec<Task>> {
    let mut tasks = run.tasks_to_inherit().unwrap_or_default().tasks;
    if tasks.iter().any(Task::is_planned) {
        let old_text = files::read_text(&folder.mission(), task_files::SIZE_LIMIT)?;
        if old_text.as_deref() != text {
            tasks.retain(|task| !task.is_planned());
        }
    }
    Ok(tasks)
}

/// Reads the run's task file again, or `MISSION.md` if no other was named. Unchanged tasks keep
/// their state, and added ones stay.
pub fn read_again(night: &Night) -> Result<Mission> {
    read_the_file_again(night)?.with_added_tasks(night)
}

fn read_the_file_again(night: &Night) -> Result<Mission> {
    let old = night.run().tasks.list.as_ref();
    let layout = old.map(|old| old.layout.clone()).unwrap_or_default();
    let home = night.project.home();
    if let Some(old) = old {
        restore_if_filing_was_undone(night, home)?;
        let source = task_files::next_source(home, old);
        if source != Path::new(MISSION) {
            return read_with_tasks(night, &home.root.join(source), layout);
        }
    }
    let file = home.root.join(MISSION);
    if !file.exists() {
        return Ok(Mission::default());
    }
    let mission = read(night, &file, layout)?;
    let has_a_goal =
        config_files::read(home).is_ok_and(|it| it.tasks.plan > 0 || it.metric.is_some());
    if mission.list.is_none() && !has_a_goal {
        cli::say(format!(
            "warning: {MISSION} has no `- [ ]` tasks, so the run can never end as complete"
        ));
    }
    Ok(mission)
}

/// Has the next run read all of `MISSION.md`, whatever `handoff init` has named.
pub fn forget_a_named_file(night: &mut Night) -> Result<()> {
    let Some(list) = &night.run().tasks.list else {
        return Ok(());
    };
    if list.source == Path::new(MISSION) && list.layout == Layout::default() {
        return Ok(());
    }
    let file = night.project.home().root.join(MISSION);
    let mission = read(night, &file, Layout::default())?.with_added_tasks(night)?;
    freeze(night, mission)?;
    night.save()
}

/// Reads a file that the person has named, which must have tasks.
pub fn read_named(night: &Night, file: &Path, layout: Layout) -> Result<Mission> {
    read_with_tasks(night, file, layout)?.with_added_tasks(night)
}

fn read_with_tasks(night: &Night, file: &Path, layout: Layout) -> Result<Mission> {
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
    let TaskFile {
        list,
        text,
        choices,
        doubts,
    } = task_files::read(night.project.home(), file, layout, old.as_ref())?;
    let name = list.source.display();
    let mut remarks = Vec::new();
    remarks.extend(choices.iter().map(|choice| format!("{name}: {choice}")));
    remarks.extend(
        doubts
            .iter()
            .map(|doubt| format!("warning: {name}: {doubt}")),
    );
    let list = (!list.tasks.is_empty()).then_some(list);
    Ok(Mission {
        if_new: new_mission::recognize(night, file, &text, list.as_ref())?,
        list,
        text: Some(text),
        remarks,
    })
}

/// A task file that was filed away is a part of the tree, so going back to an earlier tree takes it
/// away. This puts it back where it was frozen.
pub(super) fn restore_if_filing_was_undone(night: &Night, project: &Project) -> Result<()> {
    let Some(list) = &night.run().tasks.list else {
        return Ok(());
    };
    if list.moved_to.is_none() || task_files::present_path(project, list).is_some() {
        return Ok(());
    }
    let Some(copy) = files::read(&night.folder().mission(), task_files::SIZE_LIMIT)? else {
        return Ok(());
    };
    let file = project.root.join(&list.source);
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder).context("create", folder)?;
    }
    files::replace(&file, copy, Durability::Synced)
}

/// Notes `mission` as the run's task list.
pub fn freeze(night: &mut Night, mission: Mission) -> Result<()> {
    for remark in &mission.remarks {
        cli::say(remark);
    }
    if let Some(handoff) = mission.if_new {
        new_mission::begin(night, handoff)?;
    }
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
