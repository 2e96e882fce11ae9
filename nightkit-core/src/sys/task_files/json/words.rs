//! JSON as text to read: no quotes or escapes, and one field under another.

use serde_json::Value;

use super::lists;
use super::raw::Object;

/// The fields that are told first. The subtasks come last, since they can be longest.
const FIRST: [&str; 7] = [
    "id",
    "number",
    "title",
    "name",
    "description",
    "body",
    "details",
];

/// All that a task's object says.
pub fn of_task(json: &str) -> String {
    let Ok(task) = serde_json::from_str(json) else {
        return json.into();
    };
    let mut text = String::new();
    write_value(&mut text, &task, "");
    text.trim().into()
}

/// What the file says beside the list under `tag`, such as the project's name and goal.
pub fn beside_the_list(text: &str, tag: Option<&str>) -> String {
    let Ok(list) = lists::find(text, tag) else {
        return String::new();
    };
    let Some(first_task) = list.tasks.first() else {
        return String::new();
    };
    let mut words = String::new();
    for (key, json) in Object::of(list.holder).0 {
        let bytes = json.get().as_bytes().as_ptr_range();
        if !bytes.contains(&first_task.as_ptr())
            && let Ok(value) = serde_json::from_str(json.get())
        {
            write_field(&mut words, &key, &value, "");
        }
    }
    words.trim().into()
}

/// Writes `value` after its key or bullet, with any further lines at `indent`.
fn write_value(text: &mut String, value: &Value, indent: &str) {
    match value {
        Value::Object(object) => {
            let mut fields: Vec<(&String, &Value)> = object.iter().collect();
            fields.sort_by_key(|(key, _)| place_of(key));
            for (key, value) in fields {
                write_field(text, key, value, indent);
            }
        }
        Value::Array(items) => {
            for item in items {
                *text += &format!("\n{indent}-");
                write_value(text, item, &format!("{indent}  "));
            }
        }
        Value::String(words) => {
            let lines: Vec<&str> = words.trim().lines().collect();
            *text += &format!(" {}", lines.join(&format!("\n{indent}")));
        }
        other => *text += &format!(" {other}"),
    }
}

fn write_field(text: &mut String, key: &str, value: &Value, indent: &str) {
    let is_empty = value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty);
    if !is_empty {
        *text += &format!("\n{indent}{key}:");
        write_value(text, value, &format!("{indent}  "));
    }
}

fn place_of(key: &str) -> usize {
    match FIRST.iter().position(|first| *first == key) {
        Some(place) => place,
        None if key == "subtasks" => FIRST.len() + 1,
        None => FIRST.len(),
    }
}
