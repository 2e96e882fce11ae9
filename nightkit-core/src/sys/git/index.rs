//! An index of the kit's own, in which trees are put together. The person's is never touched.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir, TempPath};

use super::command::{Git, scratch_folder};
use super::entries::Entry;
use super::repo::Repo;
use crate::base::files;
use crate::model::ids::TreeId;
use crate::{Context, Result};

/// An index takes about 100 bytes for a file.
const SIZE_LIMIT: u64 = 4 << 30;

/// The project's files at one moment.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The tree of the project's folder, which is what evidence is for.
    pub id: TreeId,
    /// The tree from the top of the repository that holds it, which is what a commit needs.
    pub whole: TreeId,
    /// The files that it has stand-ins for, from the top, each with the name of its copy.
    pub(super) stand_ins: Vec<(PathBuf, String)>,
    /// The files that are known to have changed since it was taken, from the top.
    pub(super) changed_since: Vec<PathBuf>,
}

impl Tree {
    /// Says that the files at `paths`, from the top, are no longer as this tree has them.
    pub fn with_later_changes(mut self, paths: Vec<PathBuf>) -> Self {
        self.changed_since = paths;
        self
    }
}

/// An index of our own, which is gone when this is dropped.
pub(super) struct Index<'a> {
    repo: &'a Repo,
    place: Place,
}

enum Place {
    /// Git takes only a file that is not there for an empty index, so a folder holds its name.
    Folder(TempDir),
    /// A copy needs no folder, which would take a tenth of a guard's call to make and remove.
    File(TempPath),
}

impl<'a> Index<'a> {
    pub fn empty(repo: &'a Repo) -> Result<Self> {
        Ok(Self {
            repo,
            place: Place::Folder(scratch_folder()?),
        })
    }

    /// An index that holds `tree`.
    pub fn of_tree(repo: &'a Repo, tree: &str) -> Result<Self> {
        let index = Self::empty(repo)?;
        index.git("read-tree").arg(tree).run()?;
        Ok(index)
    }

    /// A copy of the user's index. Its record of sizes and times spares git from reading every
    /// file.
    pub fn of_user(repo: &'a Repo) -> Result<Self> {
        let Some(mut original) = files::open_if_present(&repo.git_folder()?.join("index"))? else {
            return Self::empty(repo);
        };
        let copy = copy_index(&mut original).context("write in", std::env::temp_dir())?;
        Ok(Self {
            repo,
            place: Place::File(copy),
        })
    }

    fn path(&self) -> PathBuf {
        match &self.place {
            Place::Folder(folder) => folder.path().join("index"),
            Place::File(file) => file.to_path_buf(),
        }
    }

    /// A git command that works on this index.
    pub fn git(&self, words: &'static str) -> Git {
        let command = self.repo.git(words).env("GIT_INDEX_FILE", self.path());
        command.env(
            "GIT_CONFIG_PARAMETERS",
            "'index.skipHash=true' 'core.sparseCheckout=false'",
        )
    }

    /// Runs an `update-index` on `paths`, unless there are none.
    pub fn update(&self, words: &'static str, paths: &[impl AsRef<Path>]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git(words).paths(paths)?.run()
    }

    /// Takes `paths` out.
    pub fn remove(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        self.update("update-index --force-remove -z --stdin", paths)
    }

    /// Puts `entries` in, in place of whatever is in their way.
    pub fn insert(&self, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for Entry { path, mode, id } in entries {
            lines.extend(format!("{mode} {id}\t").bytes());
            lines.extend(path.as_os_str().as_encoded_bytes());
            lines.push(0);
        }
        let update = self.git("update-index --replace -z --index-info");
        update.input(&lines)?.run()
    }

    /// Stores what this index holds.
    pub fn write(&self) -> Result<Tree> {
        self.as_tree(self.write_whole()?)
    }

    /// As [`Self::write`], for a copy of the user's index that is likely to be as it was last time.
    pub fn write_unless_known(&self) -> Result<Tree> {
        let Some(bytes) = files::read(&self.path(), SIZE_LIMIT)? else {
            return self.write();
        };
        self.as_tree(self.repo.tree_of_index(&bytes, || self.write_whole())?)
    }

    fn write_whole(&self) -> Result<TreeId> {
        Ok(self.git("write-tree").text()?.into())
    }

    fn as_tree(&self, whole: TreeId) -> Result<Tree> {
        Ok(Tree {
            id: self.repo.project_tree_of(&whole)?,
            whole,
            stand_ins: Vec::new(),
            changed_since: Vec::new(),
        })
    }
}

impl Repo {
    /// The project's folder in the tree `whole`.
    pub(crate) fn project_tree_of(&self, whole: &TreeId) -> Result<TreeId> {
        if !self.is_nested() {
            return Ok(whole.clone());
        }
        let mut name = OsString::from(format!("{whole}:"));
        name.push(&self.prefix);
        let id = match self.git("rev-parse -q --verify").arg(name).answer()? {
            Some(id) => id,
            // The project's folder has no files, so its tree is the empty one.
            None => self.git("mktree").text()?,
        };
        Ok(id.into())
    }
}

fn copy_index(original: &mut File) -> io::Result<TempPath> {
    let (mut copy, path) = NamedTempFile::with_prefix("nightkit-")?.into_parts();
    io::copy(original, &mut copy)?;
    // Git distrusts entries as new as the index itself, so the copy must be no newer than the
    // original.
    copy.set_modified(original.metadata()?.modified()?)?;
    Ok(path)
}
