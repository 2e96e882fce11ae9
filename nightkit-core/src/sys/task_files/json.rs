//! Tasks as JSON: a bare array, a `prd.json`, a feature list, or Task Master's file.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::base::text;
use crate::model::ids::{Digest, TaskId};
use crate::model::tasks::{Origin, Task};
use crate::{Error, Result};

/// The keys that a list of tasks stands under.
const LISTS: [&str; 6] = [
    "userStories",
    "user_stories",
    "stories",
    "features",
    "tasks",
    "items",
];
/// What else a task may demand. None of it is run, but changing it moves the goal.
const CRITERIA: [&str; 5] = [
    "acceptanceCriteria",
    "acceptance_criteria",
    "steps",
    "testStrategy",
    "description",
];
/// The keys that say what a task is.
const TITLES: [&str; 3] = ["title", "description", "name"];
/// The keys that say what it waits for.
const DEPENDENCIES: [&str; 4] = ["after", "dependencies", "dependsOn", "depends_on"];
/// The keys that say how far it has come.
pub(super) const STATUSES: [&str; 4] = ["passes", "done", "completed", "status"];
/// The statuses of a task that is said to be done.
const DONE: [&str; 6] = ["true", "done", "complete", "completed", "passed", "passing"];
/// The statuses of a task that is not wanted.
const DROPPED: [&str; 3] = ["cancelled", "canceled", "deferred"];

/// `section` is Task Master's tag.
pub fn parse(path: &Path, text: &str, section: Option<&str>) -> Result<Vec<Task>> {
    let file: Value = serde_json::from_str(text)
        .map_err(|error| Error::input(path, format!("it is not JSON: {error}")))?;
    let Some(list) = find_list(&file, section) else {
        let problem = match section {
            Some(section) => format!("it has no list of tasks under `{section}`"),
            None => format!(
                "it is neither an array of tasks nor an object with one under {}",
                LISTS.join(", ")
            ),
        };
        return Err(Error::input(path, problem));
    };
    let mut tasks = Vec::new();
    for (index, object) in list.iter().enumerate() {
        let number = index + 1;
        let task = read_task(object)
            .map_err(|problem| Error::input(path, format!("task {number} {problem}")))?;
        tasks.push(task);
    }
    wait_for_whole_tasks(&mut tasks);
    Ok(tasks)
}

fn find_list<'a>(file: &'a Value, section: Option<&str>) -> Option<&'a Vec<Value>> {
    if let Some(section) = section {
        return list_in(field(file, section)?);
    }
    if let Some(list) = list_in(file) {
        return Some(list);
    }
    list_in(default_tag(file)?)
}

/// Task Master's tag `master`, or else its only one.
fn default_tag(file: &Value) -> Option<&Value> {
    if let Some(master) = field(file, "master") {
        return Some(master);
    }
    let tags = file.as_object()?;
    if tags.len() != 1 {
        return None;
    }
    tags.values().next()
}

fn list_in(value: &Value) -> Option<&Vec<Value>> {
    match value {
        Value::Array(list) => Some(list),
        _ => first_field(value, &LISTS)?.as_array(),
    }
}

/// To wait for Task Master's subtask 3.1 is to wait for task 3.
fn wait_for_whole_tasks(tasks: &mut [Task]) {
    let ids: HashSet<TaskId> = tasks.iter().map(|task| task.id.clone()).collect();
    for task in tasks {
        for id in std::mem::take(&mut task.after) {
            if !ids.contains(&id)
                && let Some((parent, _)) = id.split_once('.')
            {
                if *parent != *task.id {
                    task.after.push(parent.into());
                }
            } else {
                task.after.push(id);
            }
        }
    }
}

fn read_task(object: &Value) -> std::result::Result<Task, &'static str> {
    let Some(description) = TITLES.iter().find_map(|name| text_field(object, name)) else {
        return Err("has no title or description");
    };
    let verify = text_field(object, "verify");
    if verify.is_none() && field(object, "verify").is_some() {
        return Err("has a `verify` that is no command");
    }
    let after = match first_field(object, &DEPENDENCIES) {
        Some(Value::Array(ids)) => ids.iter().map(as_id).collect(),
        Some(id) => vec![as_id(id)],
        None => Vec::new(),
    };
    let status = match first_field(object, &STATUSES) {
        Some(status) => as_line(status).to_lowercase(),
        None => String::new(),
    };
    Ok(Task {
        id: field(object, "id").map(as_id).unwrap_or_default(),
        description: description.into(),
        verify: verify.map(String::from),
        after,
        criteria: digest_of_criteria(object, description),
        ticked: DONE.contains(&status.as_str()),
        dropped: DROPPED.contains(&status.as_str()),
        origin: Origin::Json(format!("{object:#}")),
        ..Task::default()
    })
}

fn as_id(value: &Value) -> TaskId {
    as_line(value).into()
}

fn digest_of_criteria(object: &Value, description: &str) -> Option<Digest> {
    let mut criteria = String::new();
    for name in CRITERIA {
        if let Some(value) = field(object, name)
            && value.as_str() != Some(description)
        {
            criteria.push_str(&value.to_string());
        }
    }
    if criteria.is_empty() {
        return None;
    }
    Some(Digest::of(criteria))
}

/// What an object has under `name`, in any letter case. A null is nothing.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    for (key, value) in object.as_object()? {
        if key.eq_ignore_ascii_case(name) && !value.is_null() {
            return Some(value);
        }
    }
    None
}

fn first_field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| field(object, name))
}

/// A field that is a string, and not a blank one.
fn text_field<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    let text = field(object, name)?.as_str()?;
    if text.trim().is_empty() {
        return None;
    }
    Some(text)
}

fn as_line(value: &Value) -> String {
    match value {
        Value::String(text) => text::one_line(text.trim()),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Task>> {
        parse(Path::new("tasks.json"), text, None)
    }

    #[test]
    fn the_list_is_found_in_each_layout() {
        for text in [
            r#"[{"title": "a"}]"#,
            r#"{"UserStories": [{"title": " ", "name": "a"}]}"#,
            r#"{"master": {"tasks": [{"title": "a"}]}, "other": {}}"#,
            r#"{"only": {"tasks": [{"title": "a"}]}}"#,
        ] {
            assert_eq!(read(text).unwrap()[0].description, "a", "{text}");
        }
        assert!(read(r#"{"a": {"tasks": []}, "b": {"tasks": []}}"#).is_err());
    }

    #[test]
    fn a_task_waits_for_the_parent_of_a_subtask_but_not_for_itself() {
        let text = r#"[{"id": 1, "title": "a", "dependencies": ["1.2", "3.1", "2.5", 4]},
                       {"id": "2.5", "title": "b", "status": "Deferred"}]"#;
        let tasks = read(text).unwrap();
        assert_eq!(tasks[0].after.join(" "), "3 2.5 4");
        assert!(tasks[1].dropped);
    }

    #[test]
    fn a_task_needs_a_title_and_its_verify_must_be_a_command() {
        assert!(read(r#"[{"id": 1}]"#).is_err());
        assert!(read(r#"[{"title": "a", "verify": true}]"#).is_err());
        assert!(read(r#"[{"title": "a", "verify": null}]"#).is_ok());
    }
}
