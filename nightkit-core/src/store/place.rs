//! `-C DIR`, and the project that a tool works on.

use std::path::PathBuf;

use crate::sys::project::Project;
use crate::{Context, Result};

/// The flag that says where a tool works.
#[derive(clap::Args, Debug, Default)]
pub struct Place {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 900)]
    dir: Option<PathBuf>,
}

impl Place {
    /// Moves to the folder, and finds its project.
    pub fn enter(&self) -> Result<Project> {
        if let Some(dir) = &self.dir {
            std::env::set_current_dir(dir).context("enter", dir)?;
        } else if let Some(project) = Project::of_episode() {
            return Ok(project);
        }
        Project::find()
    }
}
