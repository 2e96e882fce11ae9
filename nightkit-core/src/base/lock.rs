//! Locks on files and folders. Each lasts until its file is closed, however the process ends.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::waiting::{Patience, Wait};
use super::{files, text};
use crate::{Context, Result};

type Attempt = std::result::Result<(), TryLockError>;

/// Takes the exclusive lock of an open file, within the time limit.
pub fn take(file: &File, path: &Path) -> Result<()> {
    wait_for(|| file.try_lock(), path)
}

/// Takes the exclusive lock of the file at `path`, which it creates, within the time limit.
pub(crate) fn take_file(path: &Path) -> Result<File> {
    let file = create(path)?;
    take(&file, path)?;
    Ok(file)
}

/// The same for a lock that several may hold at once.
pub(crate) fn share_file(path: &Path) -> Result<File> {
    let file = create(path)?;
    wait_for(|| file.try_lock_shared(), path)?;
    Ok(file)
}

fn create(path: &Path) -> Result<File> {
    files::open(path, File::options().write(true).create(true)).context("open", path)
}

fn wait_for(attempt: impl Fn() -> Attempt, path: &Path) -> Result<()> {
    if is_taken(attempt(), path)? {
        return Ok(());
    }
    let what = format!("the lock of {}", path.display());
    let mut wait = Wait::begin(what, Patience::current()?.lock);
    while !wait.is_over() {
        std::thread::sleep(wait.pause());
        if is_taken(attempt(), path)? {
            return Ok(());
        }
    }
    Err(wait.give_up(&format!(
        "Another command holds it, and `lsof {}` shows which",
        text::shell_word(&path.to_string_lossy())
    )))
}

/// Takes the lock of a folder, for as long as the result is kept.
pub(crate) fn take_folder(folder: &Path) -> Result<File> {
    let file = File::open(folder).context("open", folder)?;
    take(&file, folder)?;
    Ok(file)
}

/// Takes the exclusive lock of the file at `path`, which it creates, unless somebody holds that.
pub(crate) fn try_take(path: &Path) -> Result<Option<File>> {
    let file = create(path)?;
    Ok(is_taken(file.try_lock(), path)?.then_some(file))
}

/// Whether a living process holds the exclusive lock of `path`.
pub(crate) fn is_held(path: &Path) -> Result<bool> {
    let Some(file) = files::open_if_present(path)? else {
        return Ok(false);
    };
    Ok(!is_taken(file.try_lock_shared(), path)?)
}

/// Whether a living process has a share in the lock of `path`.
pub(crate) fn is_shared(path: &Path) -> Result<bool> {
    let Some(file) = files::open_if_present(path)? else {
        return Ok(false);
    };
    Ok(!is_taken(file.try_lock(), path)?)
}

fn is_taken(attempt: Attempt, path: &Path) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).context("lock", path),
    }
}
