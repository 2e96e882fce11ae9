//! Taking the tree: the id of the project's files as they stand, without the kit's own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Git, Repo, as_path, fields};
use crate::base::files;
use crate::{Context, Result};

/// The project's files at one moment.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The tree of the project's folder, which is what evidence is for.
    pub id: String,
    /// The tree from the top of the repository that holds it, which is what a commit needs.
    pub whole: String,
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
        index.git("read-tree").arg(tree).bytes().map(|_| index)
    }

    /// A copy of the user's index. Its record of sizes and times spares git from reading every file.
    pub(super) fn of_user(repo: &'a Repo) -> Result<Self> {
        let (index, git_dir) = (Self::empty(repo)?, repo.top.join(".git"));
        let theirs = if git_dir.is_dir() {
            git_dir.join("index")
        } else {
            repo.git_path("index")?
        };
        if let Some(mut original) = files::open_if_present(&theirs)? {
            let mut copy = || -> std::io::Result<()> {
                let mut copy = File::create(index.path())?;
                std::io::copy(&mut original, &mut copy)?;
                // Git distrusts entries as new as the index itself, so the copy must be no newer than the original.
                copy.set_modified(original.metadata()?.modified()?)
            };
            copy().context("write", index.path())?;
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
        if paths.is_empty() {
            Ok(())
        } else {
            self.git(words).paths(paths)?.bytes().map(drop)
        }
    }

    /// Stores what this index holds.
    pub fn write(&self) -> Result<Tree> {
        let whole = self.git("write-tree").text()?;
        if !self.repo.is_nested() {
            return Ok(Tree {
                id: whole.clone(),
                whole,
            });
        }
        let mut name = std::ffi::OsString::from(format!("{whole}:"));
        name.push(&self.repo.prefix);
        let id = self.git("rev-parse -q --verify").arg(name).answer()?;
        Ok(Tree {
            id: id.map_or_else(|| self.git("mktree").text(), Ok)?,
            whole,
        })
    }
}

const REMOVE: &str = "update-index --force-remove -z --stdin";

impl Repo {
    /// The tree as it stands, without the kit's own files and those of `left_out`, from the project's folder.
    pub fn tree(&self, left_out: &[PathBuf]) -> Result<Tree> {
        let index = Index::of_user(self)?;
        let compare = || {
            index
                .git("diff-files -z --name-status --ignore-submodules=dirty --")
                .arg(self.pathspec())
                .bytes()
        };
        let (listed, compared) = std::thread::scope(|scope| {
            let compared = std::thread::Builder::new().spawn_scoped(scope, compare);
            let listed = index
                .git("ls-files -z -v --cached --others --exclude-standard --")
                .arg(self.pathspec())
                .bytes();
            (
                listed,
                compared
                    .ok()
                    .and_then(|thread| thread.join().ok())
                    .unwrap_or_else(compare),
            )
        });
        let (listed, mut compared) = (listed?, compared?);

        let (mut add, mut remove, mut unwatched) = (Vec::new(), Vec::new(), Vec::new());
        for entry in fields(&listed) {
            let [tag, _, name @ ..] = entry else { continue };
            let path = as_path(name.strip_suffix(b"/").unwrap_or(name));
            match tag {
                b'?' if self.is_own(path, left_out) => {}
                _ if self.is_own(path, left_out) => remove.push(path),
                // Another work tree, such as a subagent's, is no part of this one.
                b'?' if name.ends_with(b"/") && self.top.join(path).join(".git").is_file() => {}
                // A repository within this one stands for its commit, and without a commit for nothing.
                b'?' if name.ends_with(b"/") && !self.has_commit(path)? => {}
                b'?' => add.push(path),
                // Git is told not to look at these. One that a sparse checkout left out stays as it is.
                b'S' | b's' if fs::symlink_metadata(self.top.join(path)).is_err() => {}
                b'S' | b'a'..=b'z' => unwatched.push(path),
                _ => {}
            }
        }
        if !unwatched.is_empty() {
            index.update("update-index --no-assume-unchanged -z --stdin", &unwatched)?;
            index.update("update-index --no-skip-worktree -z --stdin", &unwatched)?;
            compared = compare()?;
        }
        let mut differences = fields(&compared);
        while let Some((status, path)) = differences.next().zip(differences.next().map(as_path)) {
            if !self.is_own(path, left_out) {
                if status == b"D" {
                    remove.push(path)
                } else {
                    add.push(path)
                }
            }
        }
        index.update(REMOVE, &remove)?;
        index.update("update-index --add --remove --replace -z --stdin", &add)?;
        index.write()
    }

    /// The tree that a checkout of `commit` would have.
    pub fn tree_of(&self, commit: &str, left_out: &[PathBuf]) -> Result<Tree> {
        let index = Index::of_tree(self, commit)?;
        let listed = index.git("ls-files -z --").arg(self.pathspec()).bytes()?;
        let own: Vec<&Path> = fields(&listed)
            .map(as_path)
            .filter(|path| self.is_own(path, left_out))
            .collect();
        index.update(REMOVE, &own)?;
        index.write()
    }

    fn is_own(&self, from_top: &Path, left_out: &[PathBuf]) -> bool {
        let path = if self.is_nested() {
            from_top.strip_prefix(&self.prefix).ok()
        } else {
            Some(from_top)
        };
        path.is_some_and(|path| {
            self.project.is_own(path, None)
                || left_out.iter().any(|it| it.as_os_str() == path.as_os_str())
        })
    }

    fn has_commit(&self, folder: &Path) -> Result<bool> {
        Ok(Self {
            top: self.top.join(folder),
            ..self.clone()
        }
        .commit("HEAD")?
        .is_some())
    }
}
