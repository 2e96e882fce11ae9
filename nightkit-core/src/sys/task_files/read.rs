//! Reading a task file of any kind into a checked list.

use std::path::{Path, PathBuf};

use super::json;
use super::markdown::{self, OnMalformed};
use crate::base::files;
use crate::model::tasks::{self, Layout, Task, TaskList, TaskState};
use crate::sys::project::{self, Project};
use crate::{Context, Error, Result};

/// The most bytes that a task file may have.
pub const SIZE_LIMIT: u64 = 16 << 20;
const TASK_LIMIT: usize = 50_000;
const DESCRIPTION_LIMIT: usize = 10_000;

/// A task file as it was just read.
pub struct TaskFile {
    /// Its tasks, of which there may be none.
    pub list: TaskList,
    /// Its text.
    pub text: String,
}

/// Reads and checks a task file, whose tasks take over from those of `old`.
pub fn read(
    project: &Project,
    file: &Path,
    layout: Layout,
    old: Option<&TaskList>,
) -> Result<TaskFile> {
    let Some(text) = files::read_text(file, SIZE_LIMIT)? else {
        return Err(Error::input(
            file,
            "there is no such task file; name one with `handoff init FILE`",
        ));
    };
    let mut tasks = parse(file, &text, &layout, OnMalformed::Refuse)?;
    if let Some(old) = old {
        tasks::inherit(&mut tasks, &old.tasks);
    }
    tasks::check_order(&tasks).map_err(|problem| Error::input(file, problem))?;
    tasks.retain(|task| !task.dropped);
    let list = TaskList {
        source: stored_path(project, file)?,
        layout,
        tasks,
    };
    Ok(TaskFile { list, text })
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

/// Reads the tasks of a file's text, of which there may be none.
pub(super) fn parse(
    path: &Path,
    text: &str,
    layout: &Layout,
    on_malformed: OnMalformed,
) -> Result<Vec<Task>> {
    let is_named_json = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let mut tasks = if !is_named_json && !text.trim_start().starts_with('{') {
        markdown::parse(path, text, layout, on_malformed)?
    } else if layout.by_heading {
        return Err(Error::input(
            path,
            "JSON has no headings; leave --by-heading out",
        ));
    } else {
        json::parse(path, text, layout.section.as_deref())?
    };
    if tasks.len() > TASK_LIMIT {
        return Err(Error::input(
            path,
            format!("it has more than {TASK_LIMIT} tasks; split it"),
        ));
    }
    for (index, task) in tasks.iter_mut().enumerate() {
        if task.id.is_empty() {
            task.id = (index + 1).to_string().into();
        }
        if task.description.len() > DESCRIPTION_LIMIT {
            let problem = format!(
                "task {} is over {DESCRIPTION_LIMIT} bytes; shorten it",
                task.id
            );
            return Err(Error::input(path, problem));
        }
        task.description = tidy(&task.description);
        if task.ticked {
            task.state = TaskState::Claimed;
        }
    }
    Ok(tasks)
}

/// A description on one line, and not struck through.
fn tidy(description: &str) -> String {
    let words: Vec<&str> = description.split_whitespace().collect();
    let line = words.join(" ");
    if line.starts_with("~~") {
        line.replacen("~~", "", 2)
    } else {
        line
    }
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
