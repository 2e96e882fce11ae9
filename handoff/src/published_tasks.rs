//! Writing claims into `tasks.json`, the copy of the task list that the agent may edit.

use nightkit_core::base::files::{self, Durability};
use nightkit_core::model::tasks::{Claims, Task, TaskList};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files;
use nightkit_core::{Error, Result};
use serde_json::Value;

pub fn mark_as_passing(project: &Project, list: &TaskList, claimed: &[&Task]) -> Result<()> {
    let _lock = project.lock_state()?;
    let path = task_files::published_path(project);
    let text = files::read_text(&path, 2 * task_files::SIZE_LIMIT)?.unwrap_or_default();
    if text.trim().is_empty() {
        return publish_afresh(project, list, claimed);
    }
    // Edited in place, so that neither the agent's proposals nor its tampering is written over.
    let Some(edited) = with_passes(&text, claimed) else {
        return Err(Error::input(&path, "it has been rewritten; remove it"));
    };
    files::replace(&path, edited, Durability::Synced)
}

fn publish_afresh(project: &Project, list: &TaskList, claimed: &[&Task]) -> Result<()> {
    let claims = Claims {
        claimed: claimed.iter().map(|task| task.id.clone()).collect(),
        ..Claims::default()
    };
    let mut list = list.clone();
    let claimable = list.claimable(None);
    claims.apply_to(&mut list, None, &claimable);
    task_files::publish(project, &list)
}

/// `None` if the text is no list, or lacks one of the tasks.
fn with_passes(text: &str, claimed: &[&Task]) -> Option<String> {
    let mut items: Vec<Value> = serde_json::from_str(text).ok()?;
    for task in claimed {
        let item = items.iter_mut().find(|item| has_id(item, &task.id))?;
        item["passes"] = Value::Bool(true);
    }
    let json = serde_json::to_string_pretty(&items).ok()?;
    Some(json + "\n")
}

/// The agent may have written the id as a number.
fn has_id(item: &Value, id: &str) -> bool {
    item["id"] == id || id.parse::<u64>().is_ok_and(|number| item["id"] == number)
}
