//! Which entries on the disk a tool call's effects would change, with links and folders followed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nightkit_core::sys::project::resolve;
use nightkit_core::{Error, Result};
use walkdir::WalkDir;

use crate::effect::Effect;

/// No system opens a longer path, and resolving one recurses on its parts.
const PATH_LIMIT: usize = 4096;
/// The most files of one folder that are looked at. The gate sees to the rest.
const FOLDER_LIMIT: usize = 20_000;
const LINK_LIMIT: usize = 40;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub path: PathBuf,
    pub kind: EditKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditKind {
    Write,
    Remove,
}

impl Edit {
    fn write(path: PathBuf) -> Self {
        Self {
            path,
            kind: EditKind::Write,
        }
    }

    /// The files that it changes. Removing a folder removes all in it.
    pub fn files(&self) -> Vec<PathBuf> {
        match self.kind {
            EditKind::Write => vec![self.path.clone()],
            EditKind::Remove => files_under(&self.path),
        }
    }
}

/// The edits among `effects`, with their real paths. Writing to a device is no edit.
pub fn of(effects: &[Effect]) -> Result<BTreeSet<Edit>> {
    let mut edits = BTreeSet::new();
    for effect in effects {
        match effect {
            Effect::Write(path) => edits.extend(writes_through(path)?),
            Effect::Remove(path) => {
                let path = resolve_parent(path)?;
                if path.symlink_metadata().is_ok() {
                    edits.insert(Edit {
                        path,
                        kind: EditKind::Remove,
                    });
                }
            }
            Effect::Copy { from, to } if from.is_dir() => {
                let from = resolve(from);
                let to = resolve_parent(to)?;
                for file in files_under(&from) {
                    if let Ok(relative) = file.strip_prefix(&from) {
                        edits.insert(Edit::write(to.join(relative)));
                    }
                }
            }
            Effect::Copy { to, .. } => edits.extend(writes_through(to)?),
            Effect::Run(_) | Effect::Sleep(_) => {}
        }
    }
    edits.retain(|edit| !is_device(&edit.path));
    Ok(edits)
}

fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

/// Resolves all of `path` but its last part, so that a link stands for itself.
fn resolve_parent(path: &Path) -> Result<PathBuf> {
    if path.as_os_str().len() > PATH_LIMIT {
        return Err(Error::refused(format!(
            "a path may have at most {PATH_LIMIT} bytes; use a shorter one"
        )));
    }
    let ends_in_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !ends_in_slash => Ok(resolve(folder).join(name)),
        _ => Ok(resolve(path)),
    }
}

/// What a write to `path` changes: each link on the way, and the file at the end, whether or not
/// it exists.
fn writes_through(path: &Path) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    let mut path = resolve_parent(path)?;
    for _ in 0..LINK_LIMIT {
        let target = link_target(&path);
        if !path.is_dir() {
            edits.push(Edit::write(path));
        }
        match target {
            Some(target) => path = target,
            None => break,
        }
    }
    Ok(edits)
}

fn link_target(link: &Path) -> Option<PathBuf> {
    let target = link.read_link().ok()?;
    resolve_parent(&link.parent()?.join(target)).ok()
}

/// The files at or under `path`. A link counts as a file.
fn files_under(path: &Path) -> Vec<PathBuf> {
    WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .take(FOLDER_LIMIT)
        .map(walkdir::DirEntry::into_path)
        .collect()
}
