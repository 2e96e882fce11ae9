//! Putting other versions of files in place for a while, so that checks meet them with the
//! project's own dependencies and build cache.
//!
//! No file is touched until the store has its bytes and a journal on the disk names them. The
//! journal goes only when all is back. So after a kill at any moment, [`recover`] puts back the
//! same bytes and modes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Vault;
use super::file_store::{FileStore, SavedFile, StoredPath};
use crate::base::file_image::{self, FileImage};
use crate::base::files::{self, Durability};
use crate::base::{cli, lock};
use crate::{Context, Error, Result};

const JOURNAL_SIZE_LIMIT: u64 = 1 << 30;
/// How often the lock is tried, and how long the pause between two tries is.
const LOCK_TRIES: u32 = 200;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// For each path from the project's folder, the file that should be there, or that none should.
pub type FileChanges = BTreeMap<PathBuf, Option<SavedFile>>;

/// How things stood before the swap.
#[derive(Default)]
struct Originals {
    files: FileChanges,
    /// The modes of the folders above those files, since a folder that the swap empties is removed.
    folders: BTreeMap<PathBuf, u32>,
}

/// [`Originals`] as they are stored.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    files: Vec<(StoredPath, Option<SavedFile>)>,
    folders: Vec<(StoredPath, u32)>,
}

impl Originals {
    /// What the journal says, if there is one.
    fn read_journal(vault: &Vault) -> Result<Option<Self>> {
        let path = journal_path(vault);
        let Some(bytes) = files::read(&path, JOURNAL_SIZE_LIMIT)? else {
            return Ok(None);
        };
        let journal: Journal = serde_json::from_slice(&bytes).map_err(|error| {
            let advice = "Some test files may be old versions: see `git status`, then remove this";
            Error::input(&path, format!("{error}. {advice}"))
        })?;
        let mut originals = Self::default();
        for (path, file) in journal.files {
            originals.files.insert(path.into_path(), file);
        }
        for (path, mode) in journal.folders {
            originals.folders.insert(path.into_path(), mode);
        }
        Ok(Some(originals))
    }

    fn write_journal(&self, vault: &Vault) -> Result<()> {
        let mut journal = Journal::default();
        for (path, file) in &self.files {
            journal.files.push((StoredPath::of(path), file.clone()));
        }
        for (path, &mode) in &self.folders {
            journal.folders.push((StoredPath::of(path), mode));
        }
        let path = journal_path(vault);
        let bytes = serde_json::to_vec(&journal).context("write", &path)?;
        files::replace(&path, bytes, Durability::Synced)
    }

    /// Whether any path at or under `folder` is remembered.
    fn has_any_within(&self, folder: &Path) -> bool {
        // The paths are sorted, so such a one would come first.
        let mut from_folder_on = self.files.range(folder.to_owned()..);
        from_folder_on
            .next()
            .is_some_and(|(path, _)| path.starts_with(folder))
    }
}

/// A swap under way. Call [`Self::end`]: one that is only dropped is left for the next tool to put
/// back.
pub struct Swap {
    root: PathBuf,
    vault: Vault,
    originals: Originals,
    has_journal: bool,
    _lock: File,
}

fn journal_path(vault: &Vault) -> PathBuf {
    match vault.reached_from {
        Some(worker) => vault.dir.join(format!("swap-{worker}.json")),
        None => vault.dir.join("swap.json"),
    }
}

/// Forgets any swap, since all is back or the work tree is gone.
pub(crate) fn forget(vault: &Vault) -> Result<()> {
    let journal = journal_path(vault);
    files::if_present(fs::remove_file(&journal)).context("remove", &journal)?;
    Ok(())
}

/// Takes the lock that the swapping process holds, unless that is alive.
fn try_lock(vault: &Vault) -> Result<Option<File>> {
    vault.make("")?;
    lock::try_take(&journal_path(vault).with_extension("lock"))
}

/// A process that was just killed holds its lock for a moment longer.
fn lock_or_refuse(vault: &Vault) -> Result<File> {
    for _ in 0..LOCK_TRIES {
        if let Some(lock) = try_lock(vault)? {
            return Ok(lock);
        }
        std::thread::sleep(LOCK_PAUSE);
    }
    Err(Error::refused(
        "another gate has other versions of some files in place while its checks run. Wait for \
         it to end, then try again.",
    ))
}

/// Puts back what a killed gate left swapped. A swap that is still under way is left alone.
pub fn recover(root: &Path, vault: &Vault) -> Result<()> {
    if !journal_path(vault).exists() {
        return Ok(());
    }
    match try_lock(vault)? {
        Some(_lock) => recover_locked(root, vault),
        None => Ok(()),
    }
}

/// As [`recover`], for a caller that is about to judge the files, and so is refused during a swap.
pub fn require_no_swap(root: &Path, vault: &Vault) -> Result<()> {
    if !journal_path(vault).exists() {
        return Ok(());
    }
    let _lock = lock_or_refuse(vault)?;
    recover_locked(root, vault)
}

fn recover_locked(root: &Path, vault: &Vault) -> Result<()> {
    let Some(originals) = Originals::read_journal(vault)? else {
        return Ok(());
    };
    keep_later_edits(root, &FileStore::of(vault), &originals)?;
    put_back(root, vault, &originals)?;
    cli::say(
        "a gate was interrupted while it had other versions of some files in place. They are \
         back as they were",
    );
    Ok(())
}

/// The store has every version that the swap wrote. Anything else is somebody's work since the
/// kill.
fn keep_later_edits(root: &Path, store: &FileStore, originals: &Originals) -> Result<()> {
    for path in originals.files.keys() {
        let Some(image) = FileImage::read(&root.join(path))? else {
            continue;
        };
        if !store.has(&image.bytes) {
            let saved = store.save(&image, Durability::Synced)?;
            let copy = store.path(&saved.digest);
            cli::say(format!(
                "{} was edited meanwhile. That version is kept as {}",
                path.display(),
                copy.display()
            ));
        }
    }
    Ok(())
}

fn put_back(root: &Path, vault: &Vault, originals: &Originals) -> Result<()> {
    apply(root, &FileStore::of(vault), &originals.files)?;
    for (folder, &mode) in &originals.folders {
        let folder = root.join(folder);
        fs::create_dir_all(&folder).context("create", &folder)?;
        if folder_mode(&folder) != Some(mode) {
            fs::set_permissions(&folder, Permissions::from_mode(mode))
                .context("set the mode of", &folder)?;
        }
    }
    forget(vault)?;
    files::sync_folder(&vault.dir)
}

/// Makes the files under `root` what `changes` says. It keeps nothing of what it overwrites.
pub fn apply(root: &Path, store: &FileStore, changes: &FileChanges) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    file_image::wait_for_the_next_second();
    // Removals come first, since a file may have to go where a folder was, or the other way round.
    for (path, file) in changes {
        if file.is_none() {
            file_image::remove(root, path)?;
        }
    }
    for (path, file) in changes {
        if let Some(file) = file {
            store.load(file)?.write(&root.join(path))?;
        }
    }
    Ok(())
}

/// The mode of the folder at `path`, if it is one.
fn folder_mode(path: &Path) -> Option<u32> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_dir() {
        return None;
    }
    Some(metadata.permissions().mode() & 0o7777)
}

impl Swap {
    /// Begins a swap in the project at `root`. No file has changed yet.
    pub fn begin(root: &Path, vault: &Vault) -> Result<Self> {
        let lock = lock_or_refuse(vault)?;
        recover_locked(root, vault)?;
        Ok(Self {
            root: root.into(),
            vault: vault.clone(),
            originals: Originals::default(),
            has_journal: false,
            _lock: lock,
        })
    }

    /// Makes the project differ from how it stood before the swap by `changes`, and by nothing
    /// else.
    pub fn switch_to(&mut self, changes: &FileChanges) -> Result<()> {
        let mut changes = changes.clone();
        for path in self.files_in_the_way(&changes) {
            changes.entry(path).or_insert(None);
        }
        for path in changes.keys() {
            self.remember(path)?;
        }
        self.originals.write_journal(&self.vault)?;
        self.has_journal = true;
        let mut wanted = self.originals.files.clone();
        wanted.extend(changes);
        apply(&self.root, &FileStore::of(&self.vault), &wanted)
    }

    /// Puts everything back.
    pub fn end(self) -> Result<()> {
        if !self.has_journal {
            // No file has been touched, and none may be without one.
            return Ok(());
        }
        put_back(&self.root, &self.vault, &self.originals)
    }

    /// The files that stand where `changes` needs a folder, and those in a folder where it needs a
    /// file.
    fn files_in_the_way(&self, changes: &FileChanges) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        for (path, file) in changes {
            if file.is_none() {
                continue;
            }
            for folder in path.ancestors().skip(1) {
                if self.is_or_was_a_file(folder) {
                    found.insert(folder.to_owned());
                }
            }
            found.extend(self.files_within(path));
        }
        found
    }

    /// The files in the folder at `path`, if there is one now or was one before the swap.
    fn files_within(&self, path: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        if self.originals.folders.contains_key(path) {
            let saved = self.originals.files.keys();
            found.extend(saved.filter(|saved| saved.starts_with(path)).cloned());
        }
        let within = WalkDir::new(self.root.join(path))
            .follow_root_links(false)
            .min_depth(1);
        for entry in within.into_iter().flatten() {
            if let Ok(file) = entry.path().strip_prefix(&self.root) {
                found.push(file.to_owned());
            }
        }
        found
    }

    fn is_or_was_a_file(&self, path: &Path) -> bool {
        if let Some(original) = self.originals.files.get(path)
            && original.is_some()
        {
            return true;
        }
        let full = self.root.join(path);
        full.symlink_metadata().is_ok() && !full.is_dir()
    }

    /// Saves what is at `path`, unless an earlier switch did.
    fn remember(&mut self, path: &Path) -> Result<()> {
        if self.originals.files.contains_key(path) {
            return Ok(());
        }
        let saved =
            FileStore::of(&self.vault).save_path(&self.root.join(path), Durability::Synced)?;
        for folder in path.ancestors() {
            let is_the_root = folder.file_name().is_none();
            // A folder that an earlier switch made is not one to bring back.
            if is_the_root || self.originals.has_any_within(folder) {
                continue;
            }
            if let Some(mode) = folder_mode(&self.root.join(folder)) {
                self.originals.folders.insert(folder.into(), mode);
            }
        }
        self.originals.files.insert(path.into(), saved);
        Ok(())
    }
}
