//! Which of the project's files may differ from an index.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::command::{as_path, fields, side_by_side};
use super::index::Index;
use super::repo::Repo;
use crate::Result;

/// What the person has told git of a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Untracked,
    Tracked,
    /// Git tracks it, and has been told not to look at it, as is done for local settings.
    Unwatched,
}

/// What must change in an index for it to hold the project's files as they stand.
#[derive(Default)]
pub(super) struct FileStatus {
    /// What the index has and the tree must not.
    pub gone: Vec<PathBuf>,
    /// What is new, or may have changed.
    pub to_look_at: BTreeMap<PathBuf, Standing>,
}

impl FileStatus {
    /// Any files at `included` count even if git ignores them, and those of `left_out` never do.
    pub fn of(
        repo: &Repo,
        index: &Index,
        included: &[PathBuf],
        left_out: &[PathBuf],
    ) -> Result<Self> {
        let (listing, mut diff) =
            side_by_side(|| list_files(repo, index), || diff_files(repo, index))?;
        let mut status = Self::default();
        let mut unlisted: HashSet<&Path> = included.iter().map(PathBuf::as_path).collect();
        let mut unwatched = HashSet::new();
        for entry in fields(&listing) {
            let [tag, _space, name @ ..] = entry else {
                continue;
            };
            // The only folders that git lists are repositories within this one.
            let path = as_path(name.strip_suffix(b"/").unwrap_or(name));
            let is_untracked = *tag == b'?';
            unlisted.remove(path);
            if repo.is_own(path, left_out) {
                if !is_untracked {
                    status.gone.push(path.into());
                }
            } else if is_untracked {
                status.to_look_at.insert(path.into(), Standing::Untracked);
            } else if is_unwatched(*tag, path, repo) {
                unwatched.insert(path);
            }
        }
        unlisted.retain(|path| repo.has_file_at(path));
        for path in unlisted {
            status.to_look_at.insert(path.into(), Standing::Untracked);
        }

        if !unwatched.is_empty() {
            let paths: Vec<&Path> = unwatched.iter().copied().collect();
            index.update("update-index --no-assume-unchanged -z --stdin", &paths)?;
            index.update("update-index --no-skip-worktree -z --stdin", &paths)?;
            diff = diff_files(repo, index)?;
        }
        let mut diff = fields(&diff);
        while let (Some(letter), Some(name)) = (diff.next(), diff.next()) {
            let path = as_path(name);
            if repo.is_own(path, left_out) {
                continue;
            }
            if letter == b"D" {
                status.gone.push(path.into());
            } else if unwatched.contains(path) {
                status.to_look_at.insert(path.into(), Standing::Unwatched);
            } else {
                status.to_look_at.insert(path.into(), Standing::Tracked);
            }
        }
        Ok(status)
    }
}

/// Every file of the project that is tracked or not ignored, each after a tag and a space.
fn list_files(repo: &Repo, index: &Index) -> Result<Vec<u8>> {
    let list = index.git("ls-files -z -v --cached --others --exclude-standard --");
    list.arg(repo.pathspec()).bytes()
}

/// A letter and a path for each tracked file of the project that may differ from the index.
fn diff_files(repo: &Repo, index: &Index) -> Result<Vec<u8>> {
    let diff = index.git("diff-files -z --name-status --ignore-submodules=none --");
    diff.arg(repo.pathspec()).bytes()
}

/// Whether the tag from `git ls-files -v` says that git does not look at a file.
fn is_unwatched(tag: u8, path: &Path, repo: &Repo) -> bool {
    let skips_work_tree = tag.eq_ignore_ascii_case(&b'S');
    if skips_work_tree {
        // One that a sparse checkout left out stays as it is.
        return fs::symlink_metadata(repo.top.join(path)).is_ok();
    }
    // Lower case means "assume unchanged".
    tag.is_ascii_lowercase()
}
