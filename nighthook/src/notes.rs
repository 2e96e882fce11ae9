//! What the hook remembers from one call to the next.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use nightkit_core::clock::Time;
use nightkit_core::snapshot::{self, HookNotes};
use nightkit_core::{Doing, Result, files};

use crate::pace::Pace;
use crate::shift::Shift;

const SIZE_LIMIT: u64 = 1 << 16;

pub type Notes = HookNotes<Pace>;

/// Lends the shift's notes to `change`, and gives its result once they are saved.
///
/// The calls of one model reply run side by side, so the file is locked. It is written in place, since renaming over
/// it would defeat the lock. Notes that cannot be parsed begin afresh, which costs at most one more nudge.
pub fn update<T>(shift: &Shift, now: Time, change: impl FnOnce(&mut Notes) -> Result<T>) -> Result<T> {
    let path = snapshot::hook_notes_path(&shift.project);
    shift.project.make_state()?;
    let file = files::open(&path, File::options().read(true).write(true).create(true)).doing("open", &path)?;
    files::lock(&file, &path)?;
    let mut old = Vec::with_capacity(1024);
    (&file).take(SIZE_LIMIT).read_to_end(&mut old).doing("read", &path)?;

    let kept = serde_json::from_slice::<Notes>(&old).ok().filter(|notes| notes.marker == shift.marker);
    let mut notes = kept.unwrap_or_else(|| Notes { marker: shift.marker.clone(), ..Notes::default() });
    notes.used.fired = true;
    notes.own.begin(shift, now);
    let result = change(&mut notes)?;

    let new = serde_json::to_vec(&notes).doing("write", &path)?;
    if new != old {
        file.write_all_at(&new, 0).and_then(|()| file.set_len(new.len() as u64)).doing("write", &path)?;
    }
    Ok(result)
}
