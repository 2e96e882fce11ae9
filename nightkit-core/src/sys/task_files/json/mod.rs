//! Tasks as JSON: a bare array, a `prd.json`, a feature list, Task Master's file, or the issues
//! that `gh issue list --json` prints.

mod lists;
mod priority;
mod raw;
mod status;
pub mod words;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::Value;

pub use self::lists::current_tag;
use self::priority::{Priority, Urgency};
use self::raw::{Object, as_line};
use self::status::Status;
pub use self::status::edits_that_tick;
use super::parsed::Parsed;
use crate::base::text;
use crate::model::ids::{Digest, TaskId};
use crate::model::tasks::{self, Origin, Task};
use crate::{Error, Result};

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
/// How many kinds of doubt are told, and how many bytes of a value each quotes.
const DOUBTS_TOLD: usize = 10;
const QUOTE_LIMIT: usize = 60;

/// Whether `text` begins with an object, or with an array of them.
pub fn begins_like_json(text: &str) -> bool {
    let text = text.trim_start();
    let in_array = text.strip_prefix('[').unwrap_or(text);
    in_array.trim_start().starts_with('{')
}

pub fn parse(path: &Path, text: &str, tag: Option<&str>) -> Result<Parsed> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        return Err(Error::input(path, why_it_is_no_json(&error)));
    }
    let list = lists::find(text, tag).map_err(|problem| Error::input(path, problem))?;
    let objects: Vec<Object> = list.tasks.iter().map(|json| Object::of(json)).collect();
    let are_issues = objects.iter().all(could_be_an_issue);

    let mut tasks = Vec::new();
    let mut urgencies = Vec::new();
    for (index, (object, json)) in objects.iter().zip(list.tasks).enumerate() {
        let number = index + 1;
        let mut task = read_task(object)
            .map_err(|problem| Error::input(path, format!("task {number} {problem}")))?;
        task.origin = Origin::Json(raw::range_in(text, json));
        if task.id.is_empty() {
            task.id = number.to_string().into();
        }
        if are_issues {
            task.own_id = issue_id(object);
        }
        urgencies.push(Urgency::of(object, task.after.len()));
        tasks.push(task);
    }
    for (task, rank) in tasks.iter_mut().zip(priority::ranks(&urgencies)) {
        task.rank = rank;
    }
    wait_for_whole_tasks(&mut tasks);
    let doubts = doubts(&tasks, &objects, &urgencies);
    Ok(Parsed { tasks, doubts })
}

fn why_it_is_no_json(error: &serde_json::Error) -> String {
    let mut problem = format!("it is not JSON: {error}");
    if error.is_syntax() {
        problem += "; JSON has no comments, no code fence and no comma after a last item";
    }
    problem
}

/// Other lists number their tasks too, but have fields that no issue has.
fn could_be_an_issue(object: &Object) -> bool {
    let mut foreign_keys = CRITERIA.iter().chain(&DEPENDENCIES);
    foreign_keys.all(|key| object.json(key).is_none())
}

fn issue_id(object: &Object) -> Option<TaskId> {
    let number: u64 = as_line(&object.value("number")?).parse().ok()?;
    Some(format!("#{number}").into())
}

fn read_task(object: &Object) -> std::result::Result<Task, &'static str> {
    let Some(description) = TITLES.iter().find_map(|name| object.text(name)) else {
        return Err("has no title or description");
    };
    let verify = object.text("verify");
    if verify.is_none() && object.json("verify").is_some() {
        return Err("has a `verify` that is no command");
    }
    let after = match DEPENDENCIES.iter().find_map(|name| object.value(name)) {
        Some(Value::Array(ids)) => ids.iter().map(as_id).collect(),
        Some(id) => vec![as_id(&id)],
        None => Vec::new(),
    };
    let status = status::of(object);
    Ok(Task {
        id: object.value("id").as_ref().map(as_id).unwrap_or_default(),
        criteria: digest_of_criteria(object, &description),
        description,
        verify,
        after,
        ticked: status == Status::Done,
        on_hold: matches!(status, Status::OnHold | Status::Deferred),
        dropped: matches!(status, Status::Deferred | Status::Cancelled),
        ..Task::default()
    })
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

/// One sentence for each doubt, with the tasks that it is about.
fn doubts(tasks: &[Task], objects: &[Object], urgencies: &[Urgency]) -> Vec<String> {
    let mut ids_by_doubt = BTreeMap::<String, Vec<&str>>::new();
    for ((task, object), urgency) in tasks.iter().zip(objects).zip(urgencies) {
        let of_priority = doubt_of_priority(object, urgency);
        for doubt in doubt_of_status(object).into_iter().chain(of_priority) {
            let id = task.own_id.as_ref().unwrap_or(&task.id);
            ids_by_doubt.entry(doubt).or_default().push(id);
        }
    }
    let told = ids_by_doubt.iter().take(DOUBTS_TOLD);
    told.map(|(doubt, ids)| format!("{}: {doubt}", tasks::some_tasks(ids)))
        .collect()
}

fn doubt_of_status(object: &Object) -> Option<String> {
    let marks = status::marks(object);
    let (first, others) = marks.split_first()?;
    let counted = quoted_field(first.key, first.json);
    if first.status == Status::Unknown {
        return Some(format!(
            "{counted} is no known status, and counts as open; write \"done\" if the work is finished"
        ));
    }
    let is_done = first.status == Status::Done;
    let contrary = others.iter().find(|other| {
        other.status != Status::Unknown && (other.status == Status::Done) != is_done
    })?;
    let contrary = quoted_field(contrary.key, contrary.json);
    Some(format!(
        "{counted} and {contrary} disagree, and the first counts"
    ))
}

fn doubt_of_priority(object: &Object, urgency: &Urgency) -> Option<String> {
    if urgency.priority != Priority::Unknown {
        return None;
    }
    let field = quoted_field("priority", object.json("priority")?);
    Some(format!(
        "{field} is no known priority, and is passed over; write a number, or high, medium or low"
    ))
}

fn quoted_field(key: &str, json: &str) -> String {
    let value = text::one_line(&text::clip(json, QUOTE_LIMIT));
    format!("`\"{key}\": {value}`")
}

fn digest_of_criteria(object: &Object, description: &str) -> Option<Digest> {
    let mut criteria = String::new();
    for name in CRITERIA {
        if let Some(value) = object.value(name)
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

fn as_id(value: &Value) -> TaskId {
    as_line(value).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Task>> {
        Ok(parse(Path::new("tasks.json"), text, None)?.tasks)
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

    #[test]
    fn a_missing_priority_is_medium_among_words_and_last_among_numbers() {
        for (priorities, ranks) in [
            (["\"low\"", "null", "\"High\""], [2, 1, 0]),
            (["null", "10", "\"2\""], [2, 1, 0]),
            (["\"P1\"", "\"P0\"", "1"], [1, 0, 1]),
            (["null", "null", "null"], [0, 0, 0]),
        ] {
            let tasks = priorities.map(|it| format!(r#"{{"title": "a", "priority": {it}}}"#));
            let tasks = read(&format!("[{}]", tasks.join(","))).unwrap();
            assert_eq!(Vec::from_iter(tasks.iter().map(|task| task.rank)), ranks);
        }
    }
}
