//! A project's identity: a random word in the part of `.git` that all its work trees share. A clone
//! does not copy it.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use super::command::as_path;
use super::repo::Repo;
use crate::Result;
use crate::base::clock;
use crate::base::files::{self, Durability};
use crate::model::ids::{Digest, ProjectId};

const SIZE_LIMIT: u64 = 1 << 10;

/// The project's identity, if it has been given one.
pub fn identity(repo: &Repo) -> Result<Option<ProjectId>> {
    let Some(word) = files::read_text(&identity_file(repo)?, SIZE_LIMIT)? else {
        return Ok(None);
    };
    // Several projects can stand in one repository.
    let id = Digest::of(format!("{} {}", word.trim(), repo.prefix.display()));
    Ok(Some(ProjectId::from(&*id)))
}

/// The project's identity, made now if it has none.
pub fn give_identity(repo: &Repo) -> Result<Option<ProjectId>> {
    if let Some(id) = identity(repo)? {
        return Ok(Some(id));
    }
    let word = RandomState::new().hash_one(clock::now());
    files::replace(
        &identity_file(repo)?,
        format!("{word:016x}\n"),
        Durability::Synced,
    )?;
    identity(repo)
}

fn identity_file(repo: &Repo) -> Result<PathBuf> {
    let shared = repo.git("rev-parse --git-common-dir").bytes()?;
    let shared = as_path(shared.trim_ascii_end());
    Ok(repo.top.join(shared).join("nightkit-id"))
}
