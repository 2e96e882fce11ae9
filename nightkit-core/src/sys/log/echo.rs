//! Passing new entries on to the vault's copy of the log.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::base::files;
use crate::sys::project::Project;

/// The file by which a state folder names its vault.
pub(crate) fn vault_pointer(project: &Project) -> PathBuf {
    project.state.join("vault")
}

/// Adds to the copy what was just appended to a log of `length` bytes, so that an entry outlives a
/// `git clean` that comes before the next guard call. An agent may have no access to the vault;
/// then the next call does the copying.
pub fn echo(project: &Project, length: u64, bytes: &[u8]) {
    let Ok(Some(vault)) = files::read_path(&vault_pointer(project)) else {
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
