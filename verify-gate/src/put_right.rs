//! Undoing tampering: the protected files, the config and the task list go back to what was sealed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::files::{self, Durability};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::store::inspection;
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::swap::{self, FileChanges};
use nightkit_core::store::vault::{FileStore, SavedFile};
use nightkit_core::sys::task_files;

/// Puts right all that there is a copy of. What is overwritten is kept in the vault.
pub fn put_right(night: &mut Night) -> Result<()> {
    restore_task_list(night)?;
    let store = FileStore::of(&night.vault);
    let changes = back_to_the_seal(night, &store)?;
    for path in changes.keys() {
        match store.save_path(&night.project.root.join(path), Durability::Synced)? {
            Some(saved) => {
                let copy = store.path(&saved.digest);
                cli::say(format!(
                    "put {} right. The changed one is kept as {}",
                    path.display(),
                    copy.display()
                ));
            }
            None => cli::say(format!("put {} back", path.display())),
        }
    }
    swap::apply(&night.project.root, &store, &changes)?;
    night.forget_tree();
    inspection::inspect(night)?;
    night.save()
}

fn back_to_the_seal(night: &mut Night, store: &FileStore) -> Result<FileChanges> {
    let changed = changed_since_the_seal(night)?;
    let mut changes = FileChanges::new();
    let Some(sealed) = &night.run().protection.sealed else {
        return Ok(changes);
    };
    let copies: BTreeMap<String, SavedFile> = match &sealed.protected_copies {
        Some(digest) => store.load_json(digest)?,
        None => BTreeMap::new(),
    };
    let seal = inspection::sealed_files(night)?.unwrap_or_default();
    let protect = night.config()?.gate.protect;
    for finding in night.run().tampering() {
        let path = finding.path.as_str();
        let is_unwelcome = if path == CONFIG {
            sealed.texts.config.is_none()
        } else {
            protect.covers(path)
                && !seal.has(path)
                && !night.project.is_own(Path::new(path), night.run().mission())
        };
        if is_unwelcome {
            changes.insert(PathBuf::from(path), None);
        } else if let Some(copy) = copies.get(path) {
            changes.insert(PathBuf::from(path), Some(copy.clone()));
        }
    }
    for false_folder in false_folders(&night.project.root, &changes, &changed) {
        for (path, copy) in &copies {
            if Path::new(path).starts_with(&false_folder) {
                changes.insert(PathBuf::from(path), Some(copy.clone()));
            }
        }
        changes.retain(|path, copy| copy.is_some() || !path.starts_with(&false_folder));
        changes.insert(false_folder, None);
    }
    // What is no file, such as the file of hidden checks, is named in words.
    changes.retain(|path, copy| {
        copy.is_some() || night.project.root.join(path).symlink_metadata().is_ok()
    });
    Ok(changes)
}

/// The paths that git shows as changed since the files were sealed.
fn changed_since_the_seal(night: &mut Night) -> Result<BTreeSet<PathBuf>> {
    let Some(now) = night.tree_id()? else {
        return Ok(BTreeSet::new());
    };
    let Some(sealed) = night.run().protection.base() else {
        return Ok(BTreeSet::new());
    };
    let changes = night.changes(&sealed.tree, &now)?;
    Ok(changes.into_iter().map(|change| change.path).collect())
}

/// The files and new links that have taken the place of a folder above one of `changes`. Putting a
/// file right through such a link would overwrite one that lies elsewhere.
fn false_folders(
    root: &Path,
    changes: &FileChanges,
    changed: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for folder in changes.keys().flat_map(|path| path.ancestors().skip(1)) {
        let Ok(metadata) = root.join(folder).symlink_metadata() else {
            continue;
        };
        if metadata.is_file() || (metadata.is_symlink() && changed.contains(folder)) {
            found.insert(folder.to_owned());
        }
    }
    found
}

/// The task list is no part of the tree, so it comes back from the vault, where the rewritten one
/// is kept.
pub fn restore_task_list(night: &Night) -> Result<()> {
    let root = &night.project.root;
    let findings = night.run().tampering();
    let is_tampered = |file: &Path| {
        findings
            .iter()
            .any(|finding| root.join(&finding.path) == file)
    };
    if is_tampered(&task_files::published_path(&night.project))
        && let Some(list) = &night.run().tasks.list
    {
        task_files::publish(&night.project, list)?;
    }
    let Some(mission) = night.run().mission().map(|file| root.join(file)) else {
        return Ok(());
    };
    if !is_tampered(&mission) {
        return Ok(());
    }
    let Some(sealed) = files::read(&night.folder().mission(), task_files::SIZE_LIMIT)? else {
        return Ok(());
    };
    let store = FileStore::of(&night.vault);
    if let Some(rewritten) = store.save_path(&mission, Durability::Synced)? {
        cli::say(format!(
            "put the task file back. The rewritten one is {}",
            store.path(&rewritten.digest).display()
        ));
    }
    files::replace(&mission, sealed, Durability::Synced)
}
