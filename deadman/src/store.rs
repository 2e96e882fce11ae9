//! The file of one watch's state, and the lock that keeps two looks from sending the same page.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nightkit_core::base::files::{self, Durability};
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::state::WatchState;
use crate::watch::Watch;

const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 16 << 20;
/// How long to wait for another look of the same watch.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// A look that has held the lock for this long is stopped or hung, and will page nobody.
const HUNG_AFTER: Duration = Duration::from_mins(1);

#[derive(Serialize, Deserialize)]
struct Versioned<State> {
    format: u32,
    #[serde(flatten)]
    state: State,
}

pub struct StateFile {
    path: PathBuf,
    lock: Option<File>,
}

impl StateFile {
    /// The file lies in the vault that this environment gives, so that a look can remember even
    /// that this is the wrong vault.
    pub fn open(project: &Project, watch: &Watch) -> Result<Self> {
        let folder = Vault::by_environment(project)?.make("alarms")?;
        let path = folder.join(watch.key()).with_extension("json");
        let lock = try_lock(&path.with_extension("lock"))?;
        let file = Self { path, lock };
        if let Ok(Some(Versioned { format, .. })) = file.read::<()>()
            && format > FORMAT
        {
            let problem = format!("it is in format {format}; use a newer nightkit, or remove it");
            return Err(Error::input(&file.path, problem));
        }
        Ok(file)
    }

    /// If it does not, another look of the same watch is at work.
    pub fn holds_lock(&self) -> bool {
        self.lock.is_some()
    }

    pub fn load(&self) -> Result<WatchState> {
        Ok(self.read()?.map(|stored| stored.state).unwrap_or_default())
    }

    pub fn save(&self, state: &WatchState) -> Result<()> {
        let stored = Versioned {
            format: FORMAT,
            state,
        };
        let bytes = serde_json::to_vec(&stored).context("write", &self.path)?;
        files::replace(&self.path, bytes, Durability::Synced)
    }

    fn read<State: DeserializeOwned>(&self) -> Result<Option<Versioned<State>>> {
        let Some(bytes) = files::read(&self.path, SIZE_LIMIT)? else {
            return Ok(None);
        };
        match serde_json::from_slice(&bytes) {
            Ok(stored) => Ok(Some(stored)),
            Err(_) => Err(Error::input(
                &self.path,
                "it is damaged, so this watch forgets what it has paged",
            )),
        }
    }
}

/// Takes the lock, unless another look keeps it. The file's time says when it was taken.
fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = files::open(path, File::options().write(true).create(true)).context("open", path)?;
    let began = Instant::now();
    while began.elapsed() < LOCK_TIMEOUT {
        match file.try_lock() {
            Ok(()) => {
                file.set_modified(SystemTime::now())
                    .context("write", path)?;
                return Ok(Some(file));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(error).context("lock", path),
        }
    }
    let taken_at = file
        .metadata()
        .and_then(|metadata| metadata.modified())
        .context("read", path)?;
    if taken_at.elapsed().is_ok_and(|held| held > HUNG_AFTER) {
        return Err(Error::input(
            path,
            "an earlier look has held this lock for over a minute; end that deadman",
        ));
    }
    Ok(None)
}
