//! What the hook can learn, without the vault, of how the project stood when the run began.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::clock::Time;
use nightkit_core::model::ids::CommitId;
use nightkit_core::store::snapshot::Snapshot;
use nightkit_core::sys::git::{self, Repo};

use crate::session::HookSession;

pub struct RunBaseline<'a> {
    session: &'a HookSession,
    repo: Option<Repo>,
    /// Found on first use.
    old_files: Option<OldFiles>,
}

/// What tells an old file from a new one.
enum OldFiles {
    /// The files of the run's first tree or, with no run, of `HEAD`.
    Listed(HashSet<PathBuf>),
    /// Without git, those that were made by the run's beginning.
    MadeBy(Time),
    /// With neither git nor a run, every file that exists.
    All,
}

/// What the snapshot says of the run's beginning.
#[derive(Default)]
struct RunStart {
    commit: Option<CommitId>,
    time: Option<Time>,
}

impl<'a> RunBaseline<'a> {
    pub fn open(session: &'a HookSession) -> Result<Self> {
        Ok(Self {
            session,
            repo: Repo::of(&session.project)?,
            old_files: None,
        })
    }

    /// Those of `files`, from the project's folder, that git ignores.
    pub fn ignored(&self, files: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        let mut ignored = HashSet::new();
        let Some(repo) = &self.repo else {
            return Ok(ignored);
        };
        // The paths are absolute, so that no name is taken for pathspec magic. The index is left
        // out, since with it git refuses a path in a submodule.
        let root = &self.session.project.root;
        let absolute: Vec<PathBuf> = files.iter().map(|file| root.join(file)).collect();
        let check_ignore = repo
            .git("check-ignore --no-index -z --stdin")
            .paths(&absolute)?;
        let matched = check_ignore.raw_answer()?.unwrap_or_default();
        ignored.extend(paths_under(root, &matched));
        if !ignored.is_empty() {
            let tracked = repo
                .git("ls-files -z --cached --ignored --exclude-standard")
                .bytes()?;
            for file in paths_under(&repo.prefix, &tracked) {
                ignored.remove(&file);
            }
        }
        Ok(ignored)
    }

    /// Whether `file`, from the project's folder, was not there when the run began.
    pub fn is_new(&mut self, file: &Path) -> Result<bool> {
        let Ok(metadata) = self.session.project.root.join(file).symlink_metadata() else {
            return Ok(true);
        };
        let old_files = match &self.old_files {
            Some(old_files) => old_files,
            None => self.old_files.insert(self.find_old_files()?),
        };
        Ok(match old_files {
            // A submodule is listed as one entry, which stands for all in it.
            OldFiles::Listed(old) => !file.ancestors().any(|path| old.contains(path)),
            OldFiles::MadeBy(began) => {
                let made = metadata.created().or(metadata.modified());
                made.is_ok_and(|made| Time::from(made) > *began)
            }
            OldFiles::All => false,
        })
    }

    fn find_old_files(&self) -> Result<OldFiles> {
        let start = run_start(self.session)?;
        if let Some(repo) = &self.repo
            && let Some(commit) = repo.commit(start.commit.as_deref().unwrap_or("HEAD"))?
        {
            let listing = repo.git("ls-tree -r -z --name-only").arg(commit).bytes()?;
            return Ok(OldFiles::Listed(
                paths_under(&repo.prefix, &listing).collect(),
            ));
        }
        Ok(match start.time {
            Some(began) => OldFiles::MadeBy(began),
            None => OldFiles::All,
        })
    }
}

fn run_start(session: &HookSession) -> Result<RunStart> {
    if session.episode.is_none() {
        return Ok(RunStart::default());
    }
    let Some(Snapshot { run, .. }): Option<Snapshot> = Snapshot::read(&session.project)? else {
        return Ok(RunStart::default());
    };
    let base = run.protection.base();
    Ok(RunStart {
        commit: base.map(|base| base.commit.clone()),
        time: run.life.begun.map(|begun| begun.at),
    })
}

/// The paths in git's `listing` that are under `folder`, as seen from there.
fn paths_under(folder: &Path, listing: &[u8]) -> impl Iterator<Item = PathBuf> {
    git::fields(listing)
        .filter_map(move |field| git::as_path(field).strip_prefix(folder).ok())
        .map(Path::to_owned)
}
