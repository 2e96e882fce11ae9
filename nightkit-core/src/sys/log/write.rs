//! Appending to the log, whole or not at all.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use crate::base::files;
use crate::model::log::Entry;

use crate::sys::project::Project;
use crate::{Context, Result};

/// The most bytes that a log may have.
pub const SIZE_LIMIT: u64 = 4 << 30;

/// Opens the log to read and append, with the lock that the kit's writers share. It is created if
/// need be.
pub(crate) fn open_locked(project: &Project) -> Result<File> {
    let path = project.log();
    project.make_state()?;
    let file = files::open(&path, File::options().read(true).append(true).create(true))
        .context("open", &path)?;
    files::lock(&file, &path).map(|()| file)
}

/// Appends entries to the project's log. When this returns they are on the disk.
pub fn append(project: &Project, entries: &[Entry]) -> Result<()> {
    let (path, mut file) = (project.log(), open_locked(project)?);
    let length = files::length(&file, &path)?;
    if length > SIZE_LIMIT {
        return Err(files::too_large(&path, SIZE_LIMIT));
    }
    let mut last = [b'\n'];
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)
            .context("read", &path)?;
    }
    // A line that a crash left torn is ended first, or it would swallow this one.
    let mut bytes = if last == *b"\n" {
        Vec::new()
    } else {
        vec![b'\n']
    };
    bytes.extend(entries.iter().flat_map(Entry::line));
    if let Err(error) = file.write_all(&bytes) {
        // Half an entry could read as a whole one that says something else.
        let _ = file.set_len(length);
        return Err(error).context("write", &path);
    }
    echo(project, length, &bytes);
    file.sync_data().context("sync", &path)?;
    if length == 0 {
        files::sync_folder(&project.state)
    } else {
        Ok(())
    }
}

/// Adds to the vault's copy what was just appended to a log of `length` bytes, so that an entry
/// outlives a `git clean` that comes before the next guard call. An agent may have no access to the
/// vault; then the next call does the copying.
fn echo(project: &Project, length: u64, bytes: &[u8]) {
    let Ok(Some(vault)) = files::read_path(&project.vault_pointer()) else {
        return;
    };
    let Ok(mut copy) = files::open(&vault.join("current/log"), File::options().append(true)) else {
        return;
    };
    let is_up_to_date = copy
        .metadata()
        .is_ok_and(|metadata| metadata.len() == length);
    if !is_up_to_date {
        return;
    }
    if copy.write_all(bytes).is_err() {
        let _ = copy.set_len(length);
    }
}
