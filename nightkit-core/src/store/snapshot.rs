//! What `episode` leaves in the state folder for the agent's side, which may have no access to the
//! vault.
//!
//! The agent can write here, so nothing that guards the run is decided from it. It lasts for one
//! episode.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::base::files;
use crate::model::config::Config;
use crate::model::run::{HookUse, Run};
use crate::sys::project::Project;
use crate::{Error, Result};

const SIZE_LIMIT: u64 = 128 << 20;

/// The run as it stood when the episode began.
#[derive(Serialize, Deserialize)]
pub struct Snapshot<R = Run> {
    /// The episode's value of `NIGHTSHIFT_EPISODE`.
    pub marker: String,
    /// When the episode began.
    pub began: Time,
    /// When it will be cut, by its own limit or by the run's.
    pub cut_at: Option<Time>,
    /// How long the log was.
    pub log_length: u64,
    /// The task file, from the project's folder.
    pub mission: Option<PathBuf>,
    /// The config that binds it, without its channels and its hidden checks.
    pub config: Config,
    /// The state. A reader that does not need it passes over it with `serde::de::IgnoredAny`.
    pub run: R,
}

/// Where the snapshot is.
pub fn path(project: &Project) -> PathBuf {
    project.state.join("episode.json")
}

impl<R: serde::de::DeserializeOwned> Snapshot<R> {
    /// The snapshot of the running episode, if there is one.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let path = path(project);
        let Some(bytes) = files::read(&path, SIZE_LIMIT)? else {
            return Ok(None);
        };
        // As text, like the vault's cache, so that the code which reads a run is compiled once.
        serde_json::from_str(&String::from_utf8_lossy(&bytes)).map_err(|error| {
            let problem = format!("{error}; `episode` writes it again within a second");
            Error::input(&path, problem)
        })
    }
}

/// What `nighthook` notes during an episode, for itself and for the record.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HookNotes<Own> {
    /// The episode that they are for.
    pub marker: String,
    /// What goes into the record.
    pub used: HookUse,
    /// What only the hook reads.
    pub own: Own,
}

/// Where the hook's notes are.
pub fn hook_notes_path(project: &Project) -> PathBuf {
    project.state.join("hook.json")
}

/// What the hook did in the episode that `marker` names.
pub(crate) fn hook_use(project: &Project, marker: &str) -> HookUse {
    let Ok(Some(bytes)) = files::read(&hook_notes_path(project), 1 << 20) else {
        return HookUse::default();
    };
    match serde_json::from_slice::<HookNotes<serde::de::IgnoredAny>>(&bytes) {
        Ok(notes) if notes.marker == marker => notes.used,
        _ => HookUse::default(),
    }
}
