//! Taking the tree: the id of the project's files as they stand, without the kit's own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, thread};

use tempfile::TempDir;

use super::command::{Git, as_path, fields};
use super::repo::Repo;
use crate::base::files;
use crate::model::ids::{CommitId, TreeId};
use crate::sys::project::starts_with_folder;
use crate::{Context, Result};

/// The project's files at one moment.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The tree of the project's folder, which is what evidence is for.
    pub id: TreeId,
    /// The tree from the top of the repository that holds it, which is what a commit needs.
    pub whole: TreeId,
}

/// An index of our own, which is gone when this is dropped.
pub struct Index<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> Index<'a> {
    fn empty(repo: &'a Repo) -> Result<Self> {
        Ok(Self {
            repo,
            folder: TempDir::with_prefix("nightkit-").context("write in", std::env::temp_dir())?,
        })
    }

    /// An index that holds `tree`.
    pub fn of_tree(repo: &'a Repo, tree: &str) -> Result<Self> {
        let index = Self::empty(repo)?;
        index.git("read-tree").arg(tree).bytes()?;
        Ok(index)
    }

    /// A copy of the user's index. Its record of sizes and times spares git from reading every
    /// file.
    pub(super) fn of_user(repo: &'a Repo) -> Result<Self> {
        let index = Self::empty(repo)?;
        let git_dir = repo.top.join(".git");
        let theirs = if git_dir.is_dir() {
            git_dir.join("index")
        } else {
            repo.git_path("index")?
        };
        if let Some(mut original) = files::open_if_present(&theirs)? {
            copy_index(&mut original, &index.path()).context("write", index.path())?;
        }
        Ok(index)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("index")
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
        if !paths.is_empty() {
            self.git(words).paths(paths)?.bytes()?;
        }
        Ok(())
    }

    /// Stores what this index holds.
    pub fn write(&self) -> Result<Tree> {
        let whole = TreeId::from(self.git("write-tree").text()?);
        if !self.repo.is_nested() {
            return Ok(Tree {
                id: whole.clone(),
                whole,
            });
        }
        let mut name = std::ffi::OsString::from(format!("{whole}:"));
        name.push(&self.repo.prefix);
        let id = match self.git("rev-parse -q --verify").arg(name).answer()? {
            Some(id) => id,
            // The project's folder has no files, so its tree is the empty one.
            None => self.git("mktree").text()?,
        };
        Ok(Tree {
            id: id.into(),
            whole,
        })
    }

    /// Every file of the project that is tracked or not ignored, each after a tag and a space.
    fn list_files(&self) -> Result<Vec<u8>> {
        self.git("ls-files -z -v --cached --others --exclude-standard --")
            .arg(self.repo.pathspec())
            .bytes()
    }

    /// A status and a path for each tracked file of the project that differs from this index.
    fn diff_files(&self) -> Result<Vec<u8>> {
        self.git("diff-files -z --name-status --ignore-submodules=dirty --")
            .arg(self.repo.pathspec())
            .bytes()
    }

    /// Runs [`Self::list_files`] and [`Self::diff_files`] side by side, since each takes a while in
    /// a large project.
    fn list_and_diff_files(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        thread::scope(|scope| {
            let diff_thread = thread::Builder::new().spawn_scoped(scope, || self.diff_files());
            let listing = self.list_files();
            let diff = if let Ok(thread) = diff_thread
                && let Ok(diff) = thread.join()
            {
                diff
            } else {
                self.diff_files()
            };
            Ok((listing?, diff?))
        })
    }
}

fn copy_index(original: &mut File, destination: &Path) -> io::Result<()> {
    let mut copy = File::create(destination)?;
    io::copy(original, &mut copy)?;
    // Git distrusts entries as new as the index itself, so the copy must be no newer than the
    // original.
    copy.set_modified(original.metadata()?.modified()?)
}

const REMOVE: &str = "update-index --force-remove -z --stdin";

/// What must change in an index for it to hold the project's files as they stand.
#[derive(Default)]
struct IndexUpdates<'a> {
    add: Vec<&'a Path>,
    remove: Vec<&'a Path>,
    /// The files that git has been told not to look at, whose changes a diff would miss.
    unwatched: Vec<&'a Path>,
}

impl Repo {
    /// The tree as it stands, without the kit's own files and those of `left_out`, from the
    /// project's folder.
    pub fn tree(&self, left_out: &[PathBuf]) -> Result<Tree> {
        let index = Index::of_user(self)?;
        let (listing, mut diff) = index.list_and_diff_files()?;

        let mut updates = self.updates_from_listing(&listing, left_out)?;
        if !updates.unwatched.is_empty() {
            index.update(
                "update-index --no-assume-unchanged -z --stdin",
                &updates.unwatched,
            )?;
            index.update(
                "update-index --no-skip-worktree -z --stdin",
                &updates.unwatched,
            )?;
            diff = index.diff_files()?;
        }
        self.add_updates_from_diff(&mut updates, &diff, left_out);

        index.update(REMOVE, &updates.remove)?;
        index.update(
            "update-index --add --remove --replace -z --stdin",
            &updates.add,
        )?;
        index.write()
    }

    fn updates_from_listing<'a>(
        &self,
        listing: &'a [u8],
        left_out: &[PathBuf],
    ) -> Result<IndexUpdates<'a>> {
        let mut updates = IndexUpdates::default();
        for entry in fields(listing) {
            let [tag, _space, name @ ..] = entry else {
                continue;
            };
            // The only folders that git lists are repositories within this one.
            let is_repository = name.ends_with(b"/");
            let path = as_path(name.strip_suffix(b"/").unwrap_or(name));
            let is_untracked = *tag == b'?';
            if self.is_own(path, left_out) {
                if !is_untracked {
                    updates.remove.push(path);
                }
            } else if is_untracked {
                if !is_repository || self.counts_inner_repository(path)? {
                    updates.add.push(path);
                }
            } else if self.is_unwatched(*tag, path) {
                updates.unwatched.push(path);
            }
        }
        Ok(updates)
    }

    fn add_updates_from_diff<'a>(
        &self,
        updates: &mut IndexUpdates<'a>,
        diff: &'a [u8],
        left_out: &[PathBuf],
    ) {
        let mut fields = fields(diff);
        while let Some(status) = fields.next()
            && let Some(name) = fields.next()
        {
            let path = as_path(name);
            if self.is_own(path, left_out) {
                continue;
            }
            if status == b"D" {
                updates.remove.push(path);
            } else {
                updates.add.push(path);
            }
        }
    }

    /// A repository within this one stands for its commit, and without a commit for nothing.
    /// Another work tree, such as a subagent's, is no part of this one.
    fn counts_inner_repository(&self, folder: &Path) -> Result<bool> {
        let top = self.top.join(folder);
        let is_work_tree = top.join(".git").is_file();
        if is_work_tree {
            return Ok(false);
        }
        let inner = Self {
            top,
            ..self.clone()
        };
        Ok(inner.commit("HEAD")?.is_some())
    }

    /// Whether the tag from `git ls-files -v` says that git does not look at a file.
    fn is_unwatched(&self, tag: u8, path: &Path) -> bool {
        let skips_work_tree = tag.eq_ignore_ascii_case(&b'S');
        if skips_work_tree {
            // One that a sparse checkout left out stays as it is.
            return fs::symlink_metadata(self.top.join(path)).is_ok();
        }
        // Lower case means "assume unchanged".
        tag.is_ascii_lowercase()
    }

    /// The tree that a checkout of `commit` would have.
    pub fn tree_of(&self, commit: &CommitId, left_out: &[PathBuf]) -> Result<Tree> {
        let index = Index::of_tree(self, commit)?;
        let listed = index.git("ls-files -z --").arg(self.pathspec()).bytes()?;
        let own: Vec<&Path> = fields(&listed)
            .map(as_path)
            .filter(|path| self.is_own(path, left_out))
            .collect();
        index.update(REMOVE, &own)?;
        index.write()
    }

    pub(super) fn is_own(&self, from_top: &Path, left_out: &[PathBuf]) -> bool {
        let mut path = from_top;
        if self.is_nested() {
            let Ok(within_project) = from_top.strip_prefix(&self.prefix) else {
                return false;
            };
            path = within_project;
        }
        self.project.is_own(path, None)
            || left_out.iter().any(|other| starts_with_folder(path, other))
    }
}
