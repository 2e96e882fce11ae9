//! How far the log and the handoff have been read.

use serde::{Deserialize, Serialize};

use super::event::{Checkpoint, Event, StaleLog};
use crate::model::ids::Digest;

/// What has been seen of the log and the handoff.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogCursor {
    /// How much of the vault's copy of the log has been read.
    pub read: u64,
    /// What `night.log` still holds of the run before.
    pub stale: Option<StaleLog>,
    /// How many checkpoints the log has.
    pub checkpoints: u64,
    /// The newest of them.
    pub checkpoint: Option<Checkpoint>,
    /// The handoff as it stands.
    pub handoff: Option<Digest>,
    /// How many versions of the handoff have been seen.
    pub handoffs: u64,
}

impl LogCursor {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Opened(opening) => self.stale.clone_from(&opening.stale_log),
            Event::LogCleared => self.stale = None,
            Event::LogRead(read) => {
                self.read = read.upto;
                self.checkpoints += read.checkpoints;
                if read.checkpoint.is_some() {
                    self.checkpoint.clone_from(&read.checkpoint);
                }
            }
            Event::HandoffSeen { digest } => {
                if digest.is_some() {
                    self.handoffs += 1;
                }
                self.handoff.clone_from(digest);
            }
            _ => {}
        }
    }
}
