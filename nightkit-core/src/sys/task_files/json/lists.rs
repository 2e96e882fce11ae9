//! Where a JSON file has its list of tasks, and which of Task Master's tags counts.

use std::path::Path;

use serde_json::Value;

use super::raw::{self, Object};
use crate::base::{files, text};
use crate::{Error, Result};

/// The keys that a list of tasks stands under.
const LISTS: [&str; 7] = [
    "userStories",
    "user_stories",
    "stories",
    "features",
    "tasks",
    "items",
    "issues",
];
const DEFAULT_TAG: &str = "master";
const TASK_MASTERS_FOLDER: &str = ".taskmaster";
/// Where in that folder Task Master looks for its tag, in order: a file, and a place in it.
const TAG_SETTINGS: [(&str, &str); 2] = [
    ("state.json", "/currentTag"),
    ("config.json", "/global/defaultTag"),
];
const SETTINGS_LIMIT: u64 = 1 << 20;
const TAGS_NAMED: usize = 20;

/// A list of tasks, as JSON.
pub struct List<'a> {
    pub tasks: Vec<&'a str>,
    /// The array itself, or the object that has it.
    pub holder: &'a str,
}

/// The list under `tag`. With none, it is the file's only list, or else that of `master`.
pub fn find<'a>(text: &'a str, tag: Option<&str>) -> std::result::Result<List<'a>, String> {
    let under = |tag: &str| Object::of(text).json(tag).and_then(list_in);
    let found = match tag {
        Some(tag) => under(tag),
        None => list_in(text).or_else(|| under(default_tag(&tags(text)))),
    };
    if let Some(list) = found {
        return Ok(list);
    }
    let tags = tags(text);
    if tag.is_none() && tags.is_empty() {
        return Err(format!(
            "it is neither an array of tasks nor an object with one under {}",
            LISTS.join(", ")
        ));
    }
    let wanted = tag.unwrap_or(DEFAULT_TAG);
    let mut problem = format!("it has no list of tasks under `{wanted}`");
    if !tags.is_empty() {
        let names = tags.iter().map(String::as_str);
        problem += &format!(
            "; name one of its tags with `handoff init FILE --section TAG`: {}",
            text::some_of(names, TAGS_NAMED, tags.len() as u64)
        );
    }
    Err(problem)
}

fn list_in(holder: &str) -> Option<List<'_>> {
    let object = Object::of(holder);
    let under_a_key = || {
        LISTS
            .iter()
            .find_map(|key| raw::elements(object.json(key)?))
    };
    let tasks = raw::elements(holder).or_else(under_a_key)?;
    Some(List { tasks, holder })
}

/// The names under which the file has lists.
fn tags(text: &str) -> Vec<String> {
    let mut fields = Object::of(text).0;
    fields.retain(|_, value| list_in(value.get()).is_some());
    fields.into_keys().collect()
}

/// The tag that Task Master itself would work in, if `file`, which holds `text`, has tags.
pub fn current_tag(project_root: &Path, file: &Path, text: &str) -> Result<Option<String>> {
    if list_in(text).is_some() {
        return Ok(None);
    }
    let tags = tags(text);
    if tags.is_empty() {
        return Ok(None);
    }
    let mut folders = file.ancestors();
    let folder = match folders.find(|folder| folder.ends_with(TASK_MASTERS_FOLDER)) {
        Some(folder) => folder.to_owned(),
        None => project_root.join(TASK_MASTERS_FOLDER),
    };
    for (name, place) in TAG_SETTINGS {
        if let Some(tag) = setting(&folder.join(name), place)? {
            return Ok(Some(tag));
        }
    }
    Ok(Some(default_tag(&tags).into()))
}

fn default_tag(tags: &[String]) -> &str {
    match tags {
        [only] => only,
        _ => DEFAULT_TAG,
    }
}

fn setting(path: &Path, place: &str) -> Result<Option<String>> {
    let Some(text) = files::read_text(path, SETTINGS_LIMIT)? else {
        return Ok(None);
    };
    let settings: Value = serde_json::from_str(&text).map_err(|error| {
        let problem = format!(
            "it is not JSON ({error}), so Task Master's current tag is unknown; mend it, or name \
             the tag with `handoff init FILE --section TAG`"
        );
        Error::input(path, problem)
    })?;
    let tag = settings.pointer(place).and_then(Value::as_str);
    Ok(tag.filter(|tag| !tag.is_empty()).map(String::from))
}
