//! How far the log and the handoff have been read.

use serde::{Deserialize, Serialize};

use super::event::{Checkpoint, Event, LogRead, StaleLog};
use crate::base::clock::Time;
use crate::model::ids::Digest;

/// What has been seen of the log.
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
}

/// What one worker has written in the log and in its handoff.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// Where in the log its last entry ends.
    pub logged_upto: u64,
    /// When it last wrote either.
    pub written_at: Option<Time>,
    /// How many checkpoints it has logged.
    pub checkpoints: u64,
    /// How many it had when its work last landed or was set aside.
    pub(super) checkpoints_used_up: u64,
    /// The newest of them.
    pub checkpoint: Option<Checkpoint>,
    /// Its handoff as it stands.
    pub handoff: Option<Digest>,
    /// How many versions of that have been seen.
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
            _ => {}
        }
    }
}

impl Notes {
    /// The checkpoints so far say nothing of later work.
    pub(super) fn use_up_checkpoints(&mut self) {
        self.checkpoints_used_up = self.checkpoints;
    }

    pub(super) fn read_log(&mut self, at: Time, read: &LogRead) {
        self.logged_upto = read.upto;
        self.written_at = Some(at);
        self.checkpoints += read.checkpoints;
        if read.checkpoint.is_some() {
            self.checkpoint.clone_from(&read.checkpoint);
        }
    }

    pub(super) fn see_handoff(&mut self, at: Time, digest: Option<&Digest>) {
        if digest.is_some() {
            self.handoffs += 1;
            self.written_at = Some(at);
        }
        self.handoff = digest.cloned();
    }
}
