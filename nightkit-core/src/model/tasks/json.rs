//! Tasks as JSON: a bare array, a `prd.json`, a feature list, or Task Master's file.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::Task;
use crate::base::text;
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

/// `section` is Task Master's tag.
pub fn parse(path: &Path, text: &str, section: Option<&str>) -> Result<Vec<Task>> {
    let file: Value = serde_json::from_str(text)
        .map_err(|error| Error::input(path, format!("it is not JSON: {error}")))?;
    let sole_tag = file
        .as_object()
        .filter(|tags| tags.len() == 1)
        .and_then(|tags| tags.values().next());
    let list = match section {
        Some(section) => field(&file, &[section]).and_then(list),
        None => list(&file).or_else(|| field(&file, &["master"]).or(sole_tag).and_then(list)),
    };
    let unknown = || match section {
        Some(section) => format!("it has no list of tasks under `{section}`"),
        None => format!(
            "it is neither an array of tasks nor an object with one under {}",
            LISTS.join(", ")
        ),
    };
    let numbered = list
        .ok_or_else(|| Error::input(path, unknown()))?
        .iter()
        .zip(1..);
    let mut tasks = numbered
        .map(|(it, place)| {
            task(it).map_err(|problem| Error::input(path, format!("task {place} {problem}")))
        })
        .collect::<Result<Vec<Task>>>()?;
    let ids: HashSet<String> = tasks.iter().map(|task| task.id.clone()).collect();
    for task in &mut tasks {
        // To wait for Task Master's subtask 3.1 is to wait for task 3.
        let whole = |id: &String| match id.split_once('.') {
            Some((parent, _)) if !ids.contains(id) => {
                (parent != task.id).then(|| parent.to_owned())
            }
            _ => Some(id.clone()),
        };
        task.after = task.after.iter().filter_map(whole).collect();
    }
    Ok(tasks)
}

fn list(value: &Value) -> Option<&Vec<Value>> {
    value
        .as_array()
        .or_else(|| field(value, &LISTS)?.as_array())
}

/// The first of `names` that an object has, in any letter case.
fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let named = |name: &&str| {
        object
            .as_object()?
            .iter()
            .find(|(key, it)| key.eq_ignore_ascii_case(name) && !it.is_null())
    };
    names.iter().find_map(named).map(|(_, value)| value)
}

fn word(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |text| text::one_line(text.trim()))
}

fn task(value: &Value) -> std::result::Result<Task, &'static str> {
    let text_of = |name: &&str| {
        field(value, &[name])?
            .as_str()
            .filter(|text| !text.trim().is_empty())
    };
    let description = ["title", "description", "name"]
        .iter()
        .find_map(text_of)
        .ok_or("has no title or description")?;
    let verify = field(value, &["verify"])
        .map(|_| text_of(&"verify").ok_or("has a `verify` that is no command"));
    let after = match field(value, &["after", "dependencies", "dependsOn", "depends_on"]) {
        Some(Value::Array(ids)) => ids.iter().map(word).collect(),
        one => one.map(word).into_iter().collect(),
    };
    let criteria = CRITERIA
        .iter()
        .filter_map(|name| field(value, &[name]))
        .filter(|it| it.as_str() != Some(description));
    let criteria: String = criteria.map(Value::to_string).collect();
    let mark = field(value, &["passes", "done", "completed", "status"])
        .map(word)
        .unwrap_or_default()
        .to_lowercase();
    Ok(Task {
        id: field(value, &["id"]).map(word).unwrap_or_default(),
        description: description.into(),
        verify: verify.transpose()?.map(String::from),
        after,
        criteria: (!criteria.is_empty()).then(|| text::digest(criteria)),
        ticked: ["true", "done", "complete", "completed", "passed", "passing"]
            .contains(&mark.as_str()),
        dropped: ["cancelled", "canceled", "deferred"].contains(&mark.as_str()),
        origin: super::Origin::Json(format!("{value:#}")),
        ..Task::default()
    })
}
