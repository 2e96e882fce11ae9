//! What the hook remembers from one call to the next.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use nightkit_core::base::clock::Time;
use nightkit_core::base::files;
use nightkit_core::base::lock;
use nightkit_core::store::snapshot::{self, HookNotes};
use nightkit_core::{Context, Result};

use crate::pace::Pace;
use crate::session::HookSession;

const SIZE_LIMIT: u64 = 1 << 16;

/// A session's notes. The calls of one model reply run side by side, so the file is locked for as
/// long as this lives.
pub struct NotesFile {
    path: PathBuf,
    file: File,
    stored: Vec<u8>,
    notes: HookNotes<Pace>,
}

impl NotesFile {
    /// Notes that cannot be parsed begin afresh, which costs at most one more nudge.
    pub fn open(session: &HookSession, now: Time) -> Result<Self> {
        let path = snapshot::hook_notes_path(&session.project);
        session.project.make_state()?;
        let mut options = File::options();
        let file = files::open(&path, options.read(true).write(true).create(true))
            .context("open", &path)?;
        lock::take(&file, &path)?;
        let mut stored = Vec::with_capacity(1024);
        (&file)
            .take(SIZE_LIMIT)
            .read_to_end(&mut stored)
            .context("read", &path)?;

        let mut notes = match serde_json::from_slice::<HookNotes<Pace>>(&stored) {
            Ok(notes) if notes.marker == session.marker => notes,
            _ => HookNotes {
                marker: session.marker.clone(),
                ..HookNotes::default()
            },
        };
        notes.used.fired = true;
        start_pace(&mut notes.own, session, now);
        Ok(Self {
            path,
            file,
            stored,
            notes,
        })
    }

    pub fn pace(&mut self) -> &mut Pace {
        &mut self.notes.own
    }

    pub fn count_denial(&mut self) {
        self.notes.used.denials = self.notes.used.denials.saturating_add(1);
    }

    pub fn count_nudge(&mut self) {
        self.notes.used.nudges = self.notes.used.nudges.saturating_add(1);
    }

    /// Writes the notes in place, since renaming over the file would defeat the lock.
    pub fn save(self) -> Result<()> {
        let bytes = serde_json::to_vec(&self.notes).context("write", &self.path)?;
        if bytes == self.stored {
            return Ok(());
        }
        self.file
            .write_all_at(&bytes, 0)
            .context("write", &self.path)?;
        self.file
            .set_len(bytes.len() as u64)
            .context("write", &self.path)
    }
}

/// Counts from the episode's beginning or, where that is not known, from the first call.
fn start_pace(pace: &mut Pace, session: &HookSession, now: Time) {
    if let Some(episode) = &session.episode {
        if pace.began != episode.began {
            pace.began = episode.began;
            pace.log_offset = episode.log_length;
        }
    } else if pace.began == Time::default() {
        pace.began = now;
        pace.log_offset = session.project.log().metadata().map_or(0, |log| log.len());
    }
}
