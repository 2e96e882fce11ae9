//! What a run has sealed, and what has become of it.

use serde::{Deserialize, Serialize};

use super::event::{Event, SealedConfig, WatchedFile};
use crate::model::tree::SavedTree;

/// The seal, and the watched files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    /// What binds the run, once it is sealed.
    pub sealed: Option<SealedConfig>,
    /// The watched files that have changed.
    pub watched: Vec<WatchedFile>,
}

impl Protection {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Sealed(sealed) => self.sealed = Some(SealedConfig::clone(sealed)),
            Event::Watched { files } => self.watched.clone_from(files),
            _ => {}
        }
    }

    /// The tree that the charter measures from.
    pub fn base(&self) -> Option<&SavedTree> {
        self.sealed.as_ref()?.base.as_ref()
    }
}
