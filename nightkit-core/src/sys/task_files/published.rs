//! `tasks.json`, the agent's copy of the list.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::parse::SIZE_LIMIT;
use crate::base::files::{self, Durability};
use crate::model::ids::TaskId;
use crate::model::tasks::{Task, TaskList};
use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// Where `tasks.json` is.
pub fn published_path(project: &Project) -> PathBuf {
    project.state.join("tasks.json")
}

/// Writes `tasks.json`, with one task on each line.
pub fn publish(project: &Project, list: &TaskList) -> Result<()> {
    let mut lines = Vec::new();
    for task in &list.tasks {
        lines.push(format!(
            r#"  {{"id": {}, "description": {}, "passes": {}}}"#,
            json!(task.id),
            json!(task.description),
            task.state.is_said_done()
        ));
    }
    let text = format!("[\n{}\n]\n", lines.join(",\n"));
    files::replace(&published_path(project), text, Durability::Synced)
}

/// Removes `tasks.json`. The next look at the claims writes it again.
pub fn unpublish(project: &Project) -> Result<()> {
    let path = published_path(project);
    files::if_present(fs::remove_file(&path)).context("remove", &path)?;
    Ok(())
}

/// Marks the `claimed` tasks of `list` as passing. The file is edited in place, so that neither the
/// agent's proposals nor its tampering is written over.
pub fn claim(project: &Project, list: &TaskList, claimed: &[&Task]) -> Result<()> {
    let _lock = project.lock_state()?;
    let path = published_path(project);
    if read(project)?.trim().is_empty() {
        publish(project, list)?;
    }
    let rewritten = || Error::input(&path, "it has been rewritten; remove it");
    let mut items: Vec<Value> = serde_json::from_str(&read(project)?).map_err(|_| rewritten())?;
    for task in claimed {
        match items.iter_mut().find(|item| has_id(item, &task.id)) {
            Some(item) => item["passes"] = true.into(),
            None if task.is_in_the_file() => return Err(rewritten()),
            None => {
                items.push(json!({"id": task.id, "description": task.description, "passes": true}))
            }
        }
    }
    write(project, &items)
}

/// Marks the task `id` as not passing, and leaves all else as it is. A file that cannot be read
/// claims nothing anyway.
pub fn withdraw_claim(project: &Project, id: &TaskId) -> Result<()> {
    if !published_path(project).exists() {
        return Ok(());
    }
    let _lock = project.lock_state()?;
    let Ok(mut items) = serde_json::from_str::<Vec<Value>>(&read(project)?) else {
        return Ok(());
    };
    match items.iter_mut().find(|item| has_id(item, id)) {
        Some(item) if item["passes"] != false => item["passes"] = false.into(),
        _ => return Ok(()),
    }
    write(project, &items)
}

fn read(project: &Project) -> Result<String> {
    let text = files::read_text(&published_path(project), 2 * SIZE_LIMIT)?;
    Ok(text.unwrap_or_default())
}

fn write(project: &Project, items: &[Value]) -> Result<()> {
    let path = published_path(project);
    let json = serde_json::to_string_pretty(items).context("write", &path)?;
    files::replace(&path, json + "\n", Durability::Synced)
}

/// The agent may have written the id as a number.
fn has_id(item: &Value, id: &str) -> bool {
    item["id"] == id || id.parse::<u64>().is_ok_and(|number| item["id"] == number)
}
