//! What a work tree has checked out. In the usual layout that is two small files, and reading them
//! spares each call two runs of git. Git itself is asked about any other.

use std::path::{Path, PathBuf};

use super::command::as_path;
use super::repo::Repo;
use crate::Result;
use crate::base::files;
use crate::model::ids::CommitId;

/// Far more than the one line of a ref or a pointer.
const LINE_LIMIT: u64 = 64 << 10;
/// The digits of an id by SHA-1 and by SHA-256.
const ID_LENGTHS: [usize; 2] = [40, 64];

/// Where `HEAD` stands.
pub(super) struct Head {
    /// None before the first commit.
    pub commit: Option<CommitId>,
    /// The full name of the branch, unless `HEAD` is detached.
    pub branch: Option<String>,
}

impl Repo {
    pub(super) fn head(&self) -> Result<Head> {
        if let Some(head) = self.head_in_files() {
            return Ok(head);
        }
        Ok(Head {
            commit: self.commit("HEAD")?,
            branch: self.git("symbolic-ref -q HEAD").answer()?,
        })
    }

    fn head_in_files(&self) -> Option<Head> {
        let line = line_in(&self.git_folder().ok()?.join("HEAD"))?;
        let Some(branch) = line.strip_prefix("ref: ") else {
            return Some(Head {
                commit: Some(as_commit(&line)?),
                branch: None,
            });
        };
        Some(Head {
            commit: Some(self.ref_in_file(branch)?),
            branch: Some(branch.into()),
        })
    }

    /// The commit of the ref `name`, if that has a file of its own. One that is packed, or in a
    /// reftable, has none.
    pub(super) fn ref_in_file(&self, name: &str) -> Option<CommitId> {
        let mut folder = self.git_folder().ok()?;
        if let Some(shared) = line_in(&folder.join("commondir")) {
            folder.push(shared);
        }
        as_commit(&line_in(&folder.join(name))?)
    }

    /// Git's own folder for this work tree.
    pub(super) fn git_folder(&self) -> Result<PathBuf> {
        let usual = self.top.join(".git");
        if usual.is_dir() {
            return Ok(usual);
        }
        if let Some(line) = line_in(&usual)
            && let Some(named) = line.strip_prefix("gitdir: ")
            && self.top.join(named).is_dir()
        {
            return Ok(self.top.join(named));
        }
        let printed = self.git("rev-parse --git-dir").bytes()?;
        Ok(self.top.join(as_path(printed.trim_ascii_end())))
    }
}

fn line_in(file: &Path) -> Option<String> {
    if !file.symlink_metadata().ok()?.is_file() {
        return None;
    }
    let bytes = files::read(file, LINE_LIMIT).ok()??;
    Some(str::from_utf8(bytes.trim_ascii_end()).ok()?.into())
}

fn as_commit(line: &str) -> Option<CommitId> {
    let is_an_id =
        ID_LENGTHS.contains(&line.len()) && line.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_an_id.then(|| line.to_owned().into())
}
