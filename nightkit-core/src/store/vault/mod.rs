//! The vault: what decisions are made from, kept outside the project where `git clean` cannot reach.
//!
//! ```text
//! owner                  the state folder that it serves
//! current -> runs/ID
//! runs/ID/record.jsonl   the record
//! runs/ID/state          the fold of the record, which can always be made again
//! runs/ID/log            the copy of the log
//! handoffs/              every version of the handoff
//! files/                 copies of tests and protected files, and lists of tests, by their digests
//! swap.json              which files a gate has swapped, while it has
//! ```

mod mirror;
mod record;
mod store;
pub mod swap;
mod test_files;

use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::base::clock::Time;
use crate::base::files;
use crate::base::text;
use crate::sys::log::vault_pointer;
use crate::sys::project::{self, Project};
use crate::{Context, Error, Result};

pub(crate) use mirror::Mirror;
pub(crate) use record::Record;
pub use record::{RunFolder, Stamp};
pub use store::{SavedFile, Store};
pub use test_files::TestFiles;

/// The vault of one state folder. It may not exist yet.
#[derive(Clone, Debug)]
pub struct Vault {
    /// Its folder.
    pub dir: PathBuf,
    key: String,
}

/// The folder that holds all of this user's vaults.
pub fn home() -> Result<PathBuf> {
    let state_home = project::path_variable("XDG_STATE_HOME").filter(|path| path.is_absolute());
    let state_home = state_home.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let home =
        project::path_variable("NIGHTSHIFT_VAULT").or(state_home.map(|path| path.join("nightkit")));
    let home = home.ok_or_else(|| {
        Error::refused("there is no place for the vault; set HOME or NIGHTSHIFT_VAULT")
    })?;
    Ok(project::resolve(
        &std::path::absolute(&home).context("find", &home)?,
    ))
}

/// Whether the project's state folder would be put back if it were gone. A vault that cannot be read says no.
pub(crate) fn has_run_going(project: &Project) -> bool {
    let current = Vault::by_environment(project)
        .and_then(|vault| vault.current())
        .ok()
        .flatten();
    let run = current
        .filter(|_| project.state.parent() == Some(&project.root))
        .and_then(|folder| folder.state().ok());
    run.is_some_and(|run| run.is_going() && !crate::store::night::may_begin_afresh(&run))
}

impl Vault {
    /// The vault that this environment gives the project, whichever one its state folder names.
    pub fn by_environment(project: &Project) -> Result<Self> {
        let key = text::digest(project.state.as_os_str().as_bytes());
        let dir = home()?.join(&key[..16]);
        // A home folder that is a repository of its own has nowhere else to keep it.
        let is_home =
            || std::env::home_dir().is_some_and(|home| project::resolve(&home) == project.root);
        if project.git_top.is_some() && dir.starts_with(&project.root) && !is_home() {
            return Err(Error::refused(format!(
                "the vault would be {}, inside the project, where `git clean` would refill the caps; set \
                 NIGHTSHIFT_VAULT to a folder outside it",
                dir.display()
            )));
        }
        Ok(Self { dir, key })
    }

    /// The project's vault. An environment that points away from the one in use is an error.
    pub fn of(project: &Project) -> Result<Self> {
        let vault = Self::by_environment(project)?;
        let named = files::read_path(&vault_pointer(project))?
            .filter(|named| *named != vault.dir && named.is_dir());
        let Some(named) = named else { return Ok(vault) };
        if named.parent() != vault.dir.parent() {
            let right = named.parent().unwrap_or(&named).to_string_lossy();
            return Err(Error::refused(format!(
                "this project's vault is {}, but this environment points to {}. Its counts would start from nothing.\n\
                 Set NIGHTSHIFT_VAULT={} here too (cron has an environment of its own).",
                named.display(),
                vault.dir.display(),
                text::shell_word(&right)
            )));
        }
        // A project that has moved takes its vault along. A copy of one begins its own.
        if !vault.dir.exists()
            && files::read_path(&named.join("owner"))?.is_some_and(|owner| !owner.exists())
        {
            fs::rename(&named, &vault.dir).context("move", &named)?;
        }
        Ok(vault)
    }

    /// Makes a folder of the vault, and the vault with it, for this user's eyes only.
    pub fn make(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.dir.join(folder);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .context("create", &folder)
            .map(|()| folder)
    }

    /// Waits for the lock that every change to the vault is made under.
    pub(crate) fn lock(&self) -> Result<File> {
        files::lock_folder(&self.dir).or_else(|_| files::lock_folder(&self.make("")?))
    }

    /// Whether the state folder names this vault: `None` if it has no such file, as when it was deleted.
    pub(crate) fn is_named_by(&self, project: &Project) -> Result<Option<bool>> {
        Ok(files::read_path(&vault_pointer(project))?.map(|named| named == self.dir))
    }

    /// Makes the state folder and this vault name each other.
    pub(crate) fn bind(&self, project: &Project) -> Result<()> {
        project.make_state()?;
        files::write_path(&self.dir.join("owner"), &project.state)?;
        files::write_path(&vault_pointer(project), &self.dir)
    }

    /// The newest run.
    pub fn current(&self) -> Result<Option<RunFolder>> {
        let link = self.dir.join("current");
        let ruined = |error: std::io::Error| Error::Record {
            path: link.clone(),
            problem: error.to_string(),
        };
        Ok(files::if_present(fs::read_link(&link))
            .map_err(ruined)?
            .map(|run| RunFolder::at(self.dir.join(run))))
    }

    /// Every run, the oldest first.
    pub fn runs(&self) -> Result<Vec<RunFolder>> {
        let folder = self.dir.join("runs");
        let mut runs: Vec<RunFolder> = files::names(&folder)?
            .iter()
            .map(|id| RunFolder::at(folder.join(id)))
            .collect();
        runs.retain(|run| run.number() > 0);
        runs.sort_by_cached_key(RunFolder::number);
        Ok(runs)
    }

    /// An id that no other run has: the day, a number that counts up, and a mark of this work tree.
    pub(crate) fn next_run_id(&self, now: Time) -> Result<String> {
        let number = self.runs()?.last().map_or(0, RunFolder::number) + 1;
        Ok(format!(
            "{}-{number}-{}",
            now.format("%Y%m%d"),
            &self.key[..6]
        ))
    }

    /// Makes `run` the newest, in one step.
    pub(crate) fn set_current(&self, run: &str) -> Result<()> {
        let (new, link) = (self.dir.join("current.new"), self.dir.join("current"));
        files::if_present(fs::remove_file(&new)).context("remove", &new)?;
        std::os::unix::fs::symlink(Path::new("runs").join(run), &new).context("create", &new)?;
        fs::rename(&new, &link).context("replace", &link)?;
        files::sync_folder(&self.dir)
    }

    /// Adds an alarm to the newest run's record. Unlike opening a night, this leaves the state folder alone.
    pub fn record_alarm(&self, text: String) -> Result<()> {
        let _lock = self.lock()?;
        let Some(mut record) = self.current()?.map(Record::open).transpose()? else {
            return Ok(());
        };
        record
            .add(&crate::model::run::Event::Alarm { text })
            .and_then(|()| record.commit())
    }

    /// The file that a running `episode` keeps locked. A lock, unlike a pid, can be seen from inside a sandbox.
    pub(crate) fn episode_lock(&self) -> PathBuf {
        self.dir.join("episode.lock")
    }

    /// Whether an `episode` is running in this work tree.
    pub fn has_episode(&self) -> Result<bool> {
        files::is_locked(&self.episode_lock())
    }

    /// The file in which a running `episode` lists the agent's processes.
    pub fn episode_family(&self) -> PathBuf {
        self.dir.join("episode.processes")
    }
}
