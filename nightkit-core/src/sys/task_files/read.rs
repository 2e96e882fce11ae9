//! Reading a task file of any kind into a checked list.

use std::path::{Path, PathBuf};

use super::json;
use super::markdown::Reader;
use super::parse::{self, SIZE_LIMIT};
use super::parsed::Parsed;
use crate::base::files;
use crate::model::tasks::{self, Layout, Task, TaskList, TaskState};
use crate::sys::project::{self, Project};
use crate::{Context, Error, Result};

/// A task file as it was just read.
pub struct TaskFile {
    /// Its tasks, of which there may be none.
    pub list: TaskList,
    /// Its text.
    pub text: String,
    /// What was chosen for the person: a tag, and tasks that are not for tonight.
    pub choices: Vec<String>,
    /// What the person may have meant otherwise than it was read.
    pub doubts: Vec<String>,
}

/// Reads and checks a task file, whose tasks take over from those of `old`.
pub fn read(
    project: &Project,
    file: &Path,
    mut layout: Layout,
    old: Option<&TaskList>,
) -> Result<TaskFile> {
    let Some(text) = files::read_text(file, SIZE_LIMIT)? else {
        return Err(Error::input(
            file,
            "there is no such task file; name one with `handoff init FILE`",
        ));
    };
    let source = stored_path(project, file)?;
    let is_json = parse::is_json(file, &text);
    layout.current_tag = None;
    if is_json && layout.section.is_none() {
        layout.current_tag = json::current_tag(&project.root, &project.root.join(&source), &text)?;
    }

    let Parsed { tasks, doubts } = parse::parse(file, &text, &layout, Reader::Strict)?;
    let old_tasks = old.map_or(&[][..], |old| &old.tasks);
    let tasks = settle(tasks, old_tasks).map_err(|problem| Error::input(file, problem))?;

    let mut choices = Vec::new();
    if is_json && let Some(tag) = layout.tag() {
        choices.push(format!("the tasks are those of the tag `{tag}`"));
    }
    choices.extend(tasks_on_hold(&tasks));
    let list = TaskList {
        source,
        layout,
        tasks,
        moved_to: None,
        is_beside_prose: false,
    };
    Ok(TaskFile {
        list,
        text,
        choices,
        doubts,
    })
}

/// Gives the tasks of a file their ids, their order and their states.
fn settle(mut tasks: Vec<Task>, old: &[Task]) -> std::result::Result<Vec<Task>, String> {
    tasks::keep_old_ids(&mut tasks, old);
    tasks::choose_ids(&mut tasks);
    tasks::settle_order(&mut tasks)?;
    tasks::skip_those_on_hold(&mut tasks);
    tasks::inherit(&mut tasks, old);
    tasks.retain(|task| !task.dropped);
    Ok(tasks)
}

fn tasks_on_hold(tasks: &[Task]) -> Option<String> {
    let mut ids: Vec<&str> = Vec::new();
    for task in tasks {
        if task.on_hold && task.state == TaskState::Skipped {
            ids.push(&task.id);
        }
    }
    if ids.is_empty() {
        return None;
    }
    Some(format!(
        "{}: skipped, as optional, on hold or waiting for such a task; `handoff reopen ID` takes \
         one up",
        tasks::some_tasks(&ids)
    ))
}

/// The path by which the record knows `file`. The file itself may be a link, which is kept.
fn stored_path(project: &Project, file: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(file).context("find", file)?;
    if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
        path = project::resolve(folder).join(name);
    }
    let path = path.strip_prefix(&project.root).unwrap_or(&path);
    Ok(path.to_string_lossy().into_owned().into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::tasks::{Claims, Origin};
    use crate::sys::task_files::{changes, publish};

    fn tasks() -> impl Strategy<Value = Vec<Task>> {
        let words =
            r#"[a-zé]{1,6}( ([a-z]{1,4}|`[a-z ]a`|\*\*b\*\*|"q"|<i>|\[x\]|a\\b|#1|&)){0,5}"#;
        let task = (
            words,
            proptest::option::of("[a-z][a-z $|'*]{0,9}[a-z]"),
            any::<bool>(),
            any::<bool>(),
        );
        let numbered = |((description, verify, ticked, waits), place): (_, usize)| Task {
            id: place.to_string().into(),
            description,
            verify,
            after: Vec::from_iter((waits && place > 1).then(|| (place - 1).to_string().into())),
            ticked,
            state: if ticked {
                TaskState::Claimed
            } else {
                TaskState::Open
            },
            ..Task::default()
        };
        proptest::collection::vec(task, 1..8)
            .prop_map(move |tasks| tasks.into_iter().zip(1..).map(numbered).collect())
    }

    #[test]
    fn a_list_that_was_stored_without_own_ids_is_no_rewrite_and_hands_on_its_states() {
        let stored = r#"{"source": "M.md", "section": null, "tasks": [
            {"id": "1", "description": "1. a", "state": "verified"},
            {"id": "2", "description": "1.1 b", "state": "verified"},
            {"id": "3", "description": "1.2 c", "state": "open"},
            {"id": "4", "description": "2. d", "state": "open", "after": ["1"]}]}"#;
        let old: TaskList = serde_json::from_str(stored).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let project = Project::in_work_tree(scratch.path(), scratch.path());
        let file = scratch.path().join("M.md");
        let text = "- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ]* 1.2 c\n- [ ] 2. d\n  after: #1\n";
        std::fs::write(&file, text).unwrap();

        assert_eq!(changes(&project, &old).in_mission, [""; 0]);
        assert_eq!(old.find("2").unwrap().description, "1.1 b");
        let new = read(&project, &file, Layout::default(), Some(&old)).unwrap();
        let states = new
            .list
            .tasks
            .iter()
            .map(|it| format!("{} {}", it.id, it.state));
        assert_eq!(
            Vec::from_iter(states),
            ["1 verified", "1.1 verified", "1.2 skipped", "2. open"]
        );
    }

    proptest! {
        #[test]
        fn a_list_reads_back_from_its_mission_and_from_the_agents_copy(
            tasks in tasks(), bullet in r"-|\*|\+|1\.", gap in "\n|\n\n", end in "\n|\r\n", top in "|\u{feff}|# Title\n\n"
        ) {
            let item = |task: &Task| {
                let verify = task.verify.iter().map(|command| format!("\n   verify: `{command}`"));
                let terms: String = verify.chain(task.after.iter().map(|id| format!("\n   after: {id}"))).collect();
                format!("{bullet} [{}] {}{terms}{gap}", if task.ticked { "x" } else { " " }, task.description)
            };
            let scratch = tempfile::tempdir().unwrap();
            let (project, file) = (Project::in_work_tree(scratch.path(), scratch.path()), scratch.path().join("M.md"));
            std::fs::write(&file, (top + &String::from_iter(tasks.iter().map(item))).replace('\n', &end)).unwrap();
            let list = read(&project, &file, Layout::default(), None).unwrap().list;
            let bare = |task: &Task| Task { heading: None, origin: Origin::Stored, ..task.clone() };
            assert_eq!(Vec::from_iter(list.tasks.iter().map(bare)), tasks);

            project.make_state().unwrap();
            publish(&project, &list).unwrap();
            let found = changes(&project, &list);
            assert_eq!((found.claims, found.is_copy_stale), (Claims::default(), false));
            assert_eq!([found.in_mission, found.in_published].concat(), [""; 0]);
        }
    }
}
