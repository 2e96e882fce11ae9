//! The vault's copies of files that git does not hold as they are.
//!
//! A small copy lies in `copies`, and stays. A large one lies in `copies/large/HOLDER`, where the
//! holder is the last name of the ref that needs it, and goes when that ref moves on. So a large
//! file that changes all night costs a few copies, and not one for each change.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::identity::identity;
use super::repo::Repo;
use crate::base::{files, text};
use crate::sys::vault_place;
use crate::{Context, Result};

/// From this size on, a file is bulk.
pub(super) const BULK: u64 = 10 << 20;
/// The largest file of which a copy is made.
pub(super) const COPY_LIMIT: u64 = 1 << 30;
/// The most bytes of bulk that are copied for one tree.
const BULK_BUDGET: u64 = 4 << 30;
/// The room that copies of bulk leave on the disk.
const ROOM_LEFT: u64 = 2 << 30;

/// The copies of one project.
pub(super) struct Copies {
    folder: PathBuf,
    /// Where each large copy lies, by its name.
    large: HashMap<String, PathBuf>,
    budget: u64,
}

impl Repo {
    /// The names for copies, given the ids of their contents. They are salted with the project's
    /// identity, so that a name which is pushed gives no way to try guesses at a secret.
    pub(super) fn copy_names(&self, contents: &[String]) -> Result<Vec<String>> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        let salt = identity(self)?.unwrap_or_default();
        let name = |content: &String| text::digest(format!("{salt} {content}"))[..32].to_owned();
        Ok(contents.iter().map(name).collect())
    }
}

impl Copies {
    pub fn of(repo: &Repo) -> Result<Self> {
        let folder = vault_place::folder(&repo.project)?.join("copies");
        let mut large = HashMap::new();
        for holder in files::names(&folder.join("large"))? {
            let held = folder.join("large").join(holder);
            for name in files::names(&held)? {
                large.insert(name.clone(), held.join(name));
            }
        }
        Ok(Self {
            folder,
            large,
            budget: BULK_BUDGET,
        })
    }

    /// Whether no copy has ever been made.
    pub fn is_empty(&self) -> bool {
        !self.folder.exists()
    }

    /// Where the copy `name` lies, if there is one.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if let Some(path) = self.large.get(name) {
            return Some(path.clone());
        }
        let path = self.folder.join(name);
        path.is_file().then_some(path)
    }

    fn folder_of(&self, kept: &str) -> PathBuf {
        let holder = kept.rsplit('/').next().unwrap_or(kept);
        self.folder.join("large").join(holder)
    }

    /// Makes the copy `name` of `source` for the ref `kept`, unless it exists or there is no room
    /// for so much bulk.
    pub fn save(&mut self, name: &str, source: &Path, kept: &str) -> Result<()> {
        if self.find(name).is_some() {
            return Ok(());
        }
        let Some(file) = files::open_if_present(source)? else {
            return Ok(());
        };
        let size = files::length(&file, source)?;
        make_private_folder(&self.folder)?;
        if size < BULK {
            return write_copy(file, &self.folder.join(name));
        }
        let room = files::free_space(&self.folder)?.0.saturating_sub(ROOM_LEFT);
        if size > COPY_LIMIT.min(self.budget).min(room) {
            return Ok(());
        }
        self.budget -= size;
        let path = self.folder_of(kept).join(name);
        make_private_folder(&self.folder_of(kept))?;
        write_copy(file, &path)?;
        self.large.insert(name.into(), path);
        Ok(())
    }

    /// Makes the large copies among `names` all that the ref `kept` holds.
    pub fn hold(self, kept: &str, names: &HashSet<&str>) -> Result<()> {
        let folder = self.folder_of(kept);
        for (name, original) in &self.large {
            let link = folder.join(name);
            if names.contains(name.as_str()) && !link.exists() {
                make_private_folder(&folder)?;
                fs::hard_link(original, &link).context("link", &link)?;
            }
        }
        for name in files::names(&folder)? {
            if !names.contains(name.as_str()) {
                let stale = folder.join(name);
                fs::remove_file(&stale).context("remove", &stale)?;
            }
        }
        Ok(())
    }
}

fn make_private_folder(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700);
    builder.create(folder).context("create", folder)
}

/// The copy is whole and on the disk before it has its name.
fn write_copy(mut source: File, path: &Path) -> Result<()> {
    let mut write = || -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let mut draft = tempfile::Builder::new()
            .prefix(files::HALF_WRITTEN)
            .tempfile_in(folder)?;
        io::copy(&mut source, draft.as_file_mut())?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().context("write", path)
}
