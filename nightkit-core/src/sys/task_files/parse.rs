//! The tasks that a text holds, whichever kind of task file it is.

use std::path::Path;

use super::json;
use super::markdown::{self, Reader};
use super::parsed::Parsed;
use crate::model::tasks::{Layout, Task, TaskList, TaskState, pair};
use crate::{Error, Result};

/// The most bytes that a task file may have.
pub const SIZE_LIMIT: u64 = 16 << 20;
/// The most tasks of a list.
pub(crate) const TASK_LIMIT: usize = 50_000;
/// The most bytes of a task's description.
pub(crate) const DESCRIPTION_LIMIT: usize = 10_000;

pub fn is_json(path: &Path, text: &str) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("json") || json::begins_like_json(text)
}

pub fn parse(path: &Path, text: &str, layout: &Layout, reader: Reader) -> Result<Parsed> {
    let mut parsed = if !is_json(path, text) {
        markdown::parse(path, text, layout, reader)?
    } else if layout.by_heading {
        return Err(Error::input(
            path,
            "JSON has no headings; leave --by-heading out",
        ));
    } else {
        json::parse(path, text, layout.tag())?
    };
    if parsed.tasks.len() > TASK_LIMIT {
        return Err(Error::input(
            path,
            format!("it has more than {TASK_LIMIT} tasks; split it"),
        ));
    }
    for (index, task) in parsed.tasks.iter_mut().enumerate() {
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
    Ok(parsed)
}

/// The tasks of a later version of the list's file, by its own layout.
pub fn in_section(list: &TaskList, path: &Path, text: &str) -> Result<Vec<Task>> {
    Ok(parse(path, text, &list.layout, Reader::Lenient)?.tasks)
}

/// The same, but those of the whole file if some have moved out of the list's section, such as to a
/// heading for finished work.
pub fn wherever_moved(list: &TaskList, path: &Path, text: &str) -> Result<Vec<Task>> {
    let in_section = in_section(list, path, text);
    if list.layout.section.is_none() || is_json(path, text) {
        return in_section;
    }
    let whole_file = Layout {
        by_heading: list.layout.by_heading,
        ..Layout::default()
    };
    let Ok(all) = parse(path, text, &whole_file, Reader::Lenient) else {
        return in_section;
    };
    let frozen_among = |tasks: &[Task]| pair(&list.tasks, tasks).iter().flatten().count();
    if frozen_among(&all.tasks) > frozen_among(in_section.as_deref().unwrap_or_default()) {
        return Ok(all.tasks);
    }
    in_section
}

/// A description on one line, and not struck through.
pub(crate) fn tidy(description: &str) -> String {
    let words: Vec<&str> = description.split_whitespace().collect();
    let line = words.join(" ");
    if line.starts_with("~~") {
        line.replacen("~~", "", 2)
    } else {
        line
    }
}
