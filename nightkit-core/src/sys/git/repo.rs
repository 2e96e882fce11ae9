//! The work tree that holds the project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::{Git, as_path};
use crate::base::file_image::FileKind;
use crate::base::text;
use crate::model::ids::CommitId;
use crate::sys::project::{Project, starts_with_folder};
use crate::sys::vault_place;
use crate::{Error, Result};

/// The work tree that holds the project.
#[derive(Clone)]
pub struct Repo {
    pub(super) project: Project,
    /// The top of the work tree, where every command runs.
    pub top: PathBuf,
    /// The way from there to the project's folder.
    pub prefix: PathBuf,
}

impl Repo {
    /// The project's repository. A project in a folder that its repository ignores has none.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        let Some(top) = project.git_top.clone() else {
            return Ok(None);
        };
        let prefix = project.root.strip_prefix(&top).unwrap_or(Path::new(""));
        let repo = Self {
            project: project.clone(),
            top,
            prefix: prefix.to_owned(),
        };
        if repo.is_nested() && repo.ignores(&repo.prefix)? {
            return Ok(None);
        }
        Ok(Some(repo))
    }

    /// The repository, for a `feature` that cannot do without one.
    pub fn needed_for(project: &Project, feature: &str) -> Result<Self> {
        let Some(repo) = Self::of(project)? else {
            let root = project.root.display();
            return Err(Error::refused(format!(
                "{feature} needs git, and {root} is in no work tree"
            )));
        };
        Ok(repo)
    }

    /// A git command. `words` are fixed ones, split at spaces; whatever varies goes in by `arg`.
    pub fn git(&self, words: &'static str) -> Git {
        Git::new(&self.top, words)
    }

    /// The commit that `revision` names, if there is one.
    pub fn commit(&self, revision: &str) -> Result<Option<CommitId>> {
        let parse = self.git("rev-parse -q --verify --end-of-options");
        let answer = parse.arg(format!("{revision}^{{commit}}")).answer()?;
        Ok(answer.map(CommitId::from))
    }

    /// Whether git ignores `path`, from the top.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        Ok(self.git("check-ignore -q --").arg(path).answer()?.is_some())
    }

    /// Where the vault has the cache `name` of this work tree, if there can be a vault.
    pub(super) fn cache_file(&self, name: &str) -> Option<PathBuf> {
        let work_tree = text::digest(self.top.as_os_str().as_encoded_bytes());
        let vault = vault_place::folder(&self.project).ok()?;
        Some(vault.join(format!("{name}-{}.json", &work_tree[..12])))
    }

    /// Where git keeps `name`, such as `info/exclude`, for this work tree.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        let printed = self.git("rev-parse --git-path").arg(name).bytes()?;
        Ok(self.top.join(as_path(printed.trim_ascii_end())))
    }

    /// The project's folder, as a pathspec from the top.
    pub fn pathspec(&self) -> OsString {
        let mut pathspec = OsString::from(":(literal)./");
        pathspec.push(&self.prefix);
        pathspec
    }

    pub(super) fn is_nested(&self) -> bool {
        !self.prefix.as_os_str().is_empty()
    }

    /// The repository at `folder` within this one.
    pub(super) fn inner(&self, folder: &Path) -> Self {
        Self {
            project: self.project.clone(),
            top: self.top.join(folder),
            prefix: PathBuf::new(),
        }
    }

    /// Whether a path is one of the kit's own files, or among `left_out`.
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

    /// Whether a file or a link is at `path`, and not behind a link to a folder.
    pub(super) fn has_file_at(&self, path: &Path) -> bool {
        FileKind::of(&self.top.join(path)).is_some() && self.file_above(path).is_none()
    }

    /// The file or link that stands where `path` has a folder.
    pub(super) fn file_above(&self, path: &Path) -> Option<PathBuf> {
        let mut folder = PathBuf::new();
        for name in path.parent()? {
            folder.push(name);
            if !self.top.join(&folder).symlink_metadata().ok()?.is_dir() {
                return Some(folder);
            }
        }
        None
    }
}
