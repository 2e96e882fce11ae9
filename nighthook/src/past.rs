//! What the hook can learn, without the vault, of how the project stood when the run began.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::clock::Time;
use nightkit_core::git::{self, Repo};
use nightkit_core::snapshot::Snapshot;

use crate::shift::Shift;

pub struct Past<'a> {
    shift: &'a Shift,
    repo: Option<Repo>,
    origin: OnceCell<Origin>,
}

/// What tells an old file from a new one.
enum Origin {
    /// The files of the run's first tree or, with no run, of `HEAD`.
    Files(HashSet<PathBuf>),
    /// Without git, the time of the run's beginning.
    Time(Time),
    Unknown,
}

impl<'a> Past<'a> {
    pub fn of(shift: &'a Shift) -> Result<Self> {
        Ok(Self { shift, repo: Repo::of(&shift.project)?, origin: OnceCell::new() })
    }

    /// Those of `files`, from the project's folder, that git ignores.
    pub fn ignored<'f>(&self, files: impl Iterator<Item = &'f Path>) -> Result<HashSet<PathBuf>> {
        let Some(repo) = &self.repo else { return Ok(HashSet::new()) };
        // Absolute, so that no name is taken for pathspec magic. With the index, git refuses a path in a submodule.
        let root = &self.shift.project.root;
        let files: Vec<PathBuf> = files.map(|file| root.join(file)).collect();
        let listed = repo.git("check-ignore --no-index -z --stdin").paths(&files)?.raw_answer()?.unwrap_or_default();
        let matched = git::fields(&listed).filter_map(|file| git::as_path(file).strip_prefix(root).ok());
        let mut ignored: HashSet<PathBuf> = matched.map(Path::to_owned).collect();
        if !ignored.is_empty() {
            let tracked = repo.git("ls-files -z --cached --ignored --exclude-standard").bytes()?;
            for file in in_project(&tracked, repo) {
                ignored.remove(file);
            }
        }
        Ok(ignored)
    }

    /// Whether `file`, from the project's folder, was not there when the run began.
    pub fn is_new(&self, file: &Path) -> Result<bool> {
        let Ok(found) = self.shift.project.root.join(file).symlink_metadata() else { return Ok(true) };
        let origin = match self.origin.get() {
            Some(origin) => origin,
            None => self.find_origin().map(|origin| self.origin.get_or_init(|| origin))?,
        };
        Ok(match origin {
            Origin::Files(files) => !file.ancestors().any(|file_or_submodule| files.contains(file_or_submodule)),
            Origin::Time(began) => found.created().or(found.modified()).is_ok_and(|made| Time::from(made) > *began),
            Origin::Unknown => false,
        })
    }

    fn find_origin(&self) -> Result<Origin> {
        let snapshot: Option<Snapshot> =
            if self.shift.episode.is_some() { Snapshot::read(&self.shift.project)? } else { None };
        let run = snapshot.map(|snapshot| snapshot.run).unwrap_or_default();
        if let Some(repo) = &self.repo {
            let base = run.terms.as_ref().and_then(|terms| terms.base.as_ref()).map(|base| base.commit.as_str());
            if let Some(commit) = repo.commit(base.unwrap_or("HEAD"))? {
                let listed = repo.git("ls-tree -r -z --name-only").arg(commit).bytes()?;
                return Ok(Origin::Files(in_project(&listed, repo).map(Path::to_owned).collect()));
            }
        }
        Ok(run.begun.map_or(Origin::Unknown, |begun| Origin::Time(begun.at)))
    }
}

fn in_project<'a>(listed: &'a [u8], repo: &Repo) -> impl Iterator<Item = &'a Path> {
    git::fields(listed).filter_map(|file| git::as_path(file).strip_prefix(&repo.prefix).ok())
}
