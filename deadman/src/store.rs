//! The file of one watch's memory, and the lock that keeps two looks from sending the same page.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nightkit_core::files::{self, Durability};
use nightkit_core::project::Project;
use nightkit_core::vault::Vault;
use nightkit_core::{Doing, Error, Result};
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::watch::Watch;

const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 16 << 20;
/// How long to wait for another look of the same watch.
const PATIENCE: Duration = Duration::from_secs(3);
/// A look that has held the lock for this long is stopped or hung, and will page nobody.
const HUNG: Duration = Duration::from_mins(1);

#[derive(Serialize, Deserialize)]
struct Versioned<M> {
    format: u32,
    #[serde(flatten)]
    memory: M,
}

pub struct Store {
    path: PathBuf,
    lock: Option<File>,
}

impl Store {
    /// It lies in the vault that this environment gives, so that a look can remember even that this is the wrong one.
    pub fn open(project: &Project, watch: &Watch) -> Result<Self> {
        let path = Vault::by_environment(project)?.make("alarms")?.join(watch.key()).with_extension("json");
        let store = Self { lock: lock(&path.with_extension("lock"))?, path };
        match store.read::<()>() {
            Ok(Some(Versioned { format, .. })) if format > FORMAT => {
                Err(Error::input(&store.path, format!("it is in format {format}; use a newer nightkit, or remove it")))
            }
            _ => Ok(store),
        }
    }

    /// Whether another look is at work, which then does the paging.
    pub fn is_taken(&self) -> bool {
        self.lock.is_none()
    }

    pub fn load(&self) -> Result<Memory> {
        Ok(self.read()?.map(|file| file.memory).unwrap_or_default())
    }

    pub fn save(&self, memory: &Memory) -> Result<()> {
        let bytes = serde_json::to_vec(&Versioned { format: FORMAT, memory }).doing("write", &self.path)?;
        files::replace(&self.path, bytes, Durability::Synced)
    }

    fn read<M: serde::de::DeserializeOwned>(&self) -> Result<Option<Versioned<M>>> {
        let damaged = |_| Error::input(&self.path, "it is damaged, so this watch forgets what it has paged");
        files::read(&self.path, SIZE_LIMIT)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
    }
}

/// The file's time says when its lock was taken.
fn lock(path: &Path) -> Result<Option<File>> {
    let file = files::open(path, File::options().write(true).create(true)).doing("open", path)?;
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        match file.try_lock() {
            Ok(()) => return file.set_modified(SystemTime::now()).doing("write", path).map(|()| Some(file)),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(error).doing("lock", path),
        }
    }
    let taken = file.metadata().and_then(|file| file.modified()).doing("read", path)?;
    if taken.elapsed().is_ok_and(|held| held > HUNG) {
        return Err(Error::input(path, "an earlier look has held this lock for over a minute; end that deadman"));
    }
    Ok(None)
}
