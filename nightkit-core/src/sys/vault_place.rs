//! Where the vaults lie.

use std::path::PathBuf;

use super::project::{self, Project};
use crate::base::home::path_variable;
use crate::model::ids::Digest;
use crate::{Context, Error, Result};

/// The folder that holds all of this user's vaults.
pub fn home() -> Result<PathBuf> {
    let home = if let Some(chosen) = path_variable("NIGHTSHIFT_VAULT") {
        chosen
    } else if let Some(state_home) = path_variable("XDG_STATE_HOME")
        && state_home.is_absolute()
    {
        state_home.join("nightkit")
    } else if let Some(users_home) = std::env::home_dir() {
        users_home.join(".local/state/nightkit")
    } else {
        return Err(Error::refused(
            "there is no place for the vault; set HOME or NIGHTSHIFT_VAULT",
        ));
    };
    let home = std::path::absolute(&home).context("find", &home)?;
    Ok(project::resolve(&home))
}

/// What tells the project's vault from all others.
pub fn key(project: &Project) -> Digest {
    Digest::of(project.home().state.as_os_str().as_encoded_bytes())
}

/// The folder of the project's vault, which may not exist.
pub fn folder(project: &Project) -> Result<PathBuf> {
    Ok(home()?.join(&key(project)[..16]))
}
