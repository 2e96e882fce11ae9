//! Appending to the log, whole or not at all.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::{files, lock};
use crate::model::log::Entry;

use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// The most bytes that a log may have.
pub const SIZE_LIMIT: u64 = 4 << 30;
/// The most bytes that may wait in a work tree, which is emptied more than once a second.
const WAITING_LIMIT: u64 = 64 << 20;

/// Opens the log to read and append, with the lock that the kit's writers share. It is created if
/// need be.
pub(crate) fn open_locked(project: &Project) -> Result<File> {
    let path = project.log();
    project.home().make_state()?;
    let file = files::open(&path, File::options().read(true).append(true).create(true))
        .context("open", &path)?;
    lock::take(&file, &path).map(|()| file)
}

/// Appends entries to the project's log. When this returns they are on the disk.
pub fn append(project: &Project, entries: &[Entry]) -> Result<()> {
    let worker = project.worker();
    let mut lines = Vec::new();
    for entry in entries {
        if worker.is_first() {
            lines.extend(entry.line());
        } else {
            lines.extend(entry.marked_for(worker).line());
        }
    }
    match append_lines(project, &lines) {
        // An agent's sandbox may let it write only in its work tree.
        Err(error) if project.is_work_tree() && is_forbidden(&error) => {
            append_lines(&project.cut_off_from_home(), &lines)
        }
        appended => appended,
    }
}

fn is_forbidden(error: &Error) -> bool {
    let Error::Io { source, .. } = error else {
        return false;
    };
    matches!(
        source.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
    )
}

/// The length of the log, with what waits in a work tree to be added to it.
pub fn length(project: &Project) -> Option<u64> {
    let length = project.log().metadata().ok()?.len();
    Some(length + length_waiting(project))
}

fn length_waiting(project: &Project) -> u64 {
    if !project.is_work_tree() {
        return 0;
    }
    project
        .cut_off_from_home()
        .log()
        .metadata()
        .map_or(0, |log| log.len())
}

/// Moves what a sandboxed agent has logged in its work tree to the log at home.
pub(crate) fn collect(project: &Project) -> Result<()> {
    if length_waiting(project) == 0 {
        return Ok(());
    }
    let work_tree = project.cut_off_from_home();
    let path = work_tree.log();
    let waiting = open_locked(&work_tree)?;
    if files::length(&waiting, &path)? > WAITING_LIMIT {
        return Err(files::too_large(&path, WAITING_LIMIT));
    }
    let mut lines = Vec::new();
    (&waiting).read_to_end(&mut lines).context("read", &path)?;
    // A kill may have come between the two steps that follow.
    if !ends_with(&project.log(), &lines) {
        append_lines(project, &lines)?;
    }
    waiting.set_len(0).context("empty", &path)
}

fn ends_with(log: &Path, lines: &[u8]) -> bool {
    let Ok(Some(file)) = files::open_if_present(log) else {
        return false;
    };
    let length = files::length(&file, log).unwrap_or(0);
    let mut end = vec![0; lines.len()];
    file.read_exact_at(&mut end, length.saturating_sub(lines.len() as u64))
        .is_ok()
        && end == lines
}

fn append_lines(project: &Project, lines: &[u8]) -> Result<()> {
    let path = project.log();
    let mut file = open_locked(project)?;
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
    bytes.extend_from_slice(lines);
    if let Err(error) = file.write_all(&bytes) {
        // Half an entry could read as a whole one that says something else.
        let _ = file.set_len(length);
        return Err(error).context("write", &path);
    }
    echo(project, length, &bytes);
    file.sync_data().context("sync", &path)?;
    if length == 0 {
        files::sync_folder(&project.home().state)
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
