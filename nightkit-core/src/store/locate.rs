//! `-C`, and finding the project that a tool works on.

use std::env;
use std::path::PathBuf;

use super::recovery;
use super::vault::Vault;
use crate::sys::project::Project;
use crate::{Context, Result};

/// The flag that says where a tool works.
#[derive(clap::Args, Debug, Default)]
pub struct FolderFlag {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 900)]
    dir: Option<PathBuf>,
}

impl FolderFlag {
    /// Moves to the folder, and finds its project.
    pub fn enter(&self) -> Result<Project> {
        if let Some(dir) = &self.dir {
            env::set_current_dir(dir).context("enter", dir)?;
        } else if let Some(project) = Project::of_episode() {
            return Ok(project);
        }
        current_project()
    }
}

/// The project of the current folder.
pub fn current_project() -> Result<Project> {
    let here = env::current_dir().context("find", "the current folder")?;
    if let Some(project) = Project::marked_above(&here) {
        return Ok(project);
    }
    // After a `git clean`, only the vault knows that a folder above is in the middle of a run.
    let cleaned = Project::candidates_above(&here)
        .into_iter()
        .find(has_run_going);
    Ok(cleaned.unwrap_or_else(|| Project::at(&here, &here)))
}

/// Whether the project's state folder would be put back if it were gone. A vault that cannot be
/// read says no.
fn has_run_going(project: &Project) -> bool {
    if project.state.parent() != Some(&project.root) {
        return false;
    }
    let Ok(Some(folder)) = Vault::by_environment(project).and_then(|vault| vault.current()) else {
        return false;
    };
    folder
        .state()
        .is_ok_and(|run| run.is_going() && !recovery::may_begin_afresh(project, &run))
}
