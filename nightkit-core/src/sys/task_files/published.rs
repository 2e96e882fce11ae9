//! `tasks.json`, the agent's copy of the list.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::base::files::{self, Durability};
use crate::model::tasks::TaskList;
use crate::sys::project::Project;
use crate::{Context, Result};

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
