//! What a run has sealed, and what has become of it.

use serde::{Deserialize, Serialize};

use super::event::{Event, SealedConfig, TamperedFile, WatchedFile};
use crate::model::tree::SavedTree;

/// The seal, and the findings against it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    /// What binds the run, once it is sealed.
    pub sealed: Option<SealedConfig>,
    /// What is tampered with, and not yet put right or accepted.
    pub tampering: Vec<TamperedFile>,
    /// The watched files that have changed.
    pub watched: Vec<WatchedFile>,
}

impl Protection {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Sealed(sealed) => {
                self.sealed = Some(SealedConfig::clone(sealed));
                self.tampering.clear();
            }
            Event::Tampering { findings } => self.tampering.clone_from(findings),
            Event::Watched { files } => self.watched.clone_from(files),
            _ => {}
        }
    }

    /// Whether any tampering stands.
    pub fn is_broken(&self) -> bool {
        !self.tampering.is_empty()
    }

    /// The tree that the charter measures from.
    pub fn base(&self) -> Option<&SavedTree> {
        self.sealed.as_ref()?.base.as_ref()
    }
}
