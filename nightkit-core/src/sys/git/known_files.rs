//! What the last look found in the files that the person's index does not vouch for, so that one
//! which has not changed is not read again. It is a cache, and may be lost at any time.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::repo::Repo;
use crate::base::files::{self, Durability};

const SIZE_LIMIT: u64 = 256 << 20;
/// How long after one write another may still leave a file with the same times.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// What a tree has for one file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownFile {
    pub mode: String,
    pub id: String,
    /// The name of its copy, if the tree has a stand-in.
    pub copy: Option<String>,
}

/// All that a write to a file changes, beside its bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stamp(String);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(format!(
            "{} {:o} {} {}.{} {}.{}",
            file.ino(),
            file.mode(),
            file.len(),
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec()
        ))
    }
}

type ByPath = BTreeMap<String, (Stamp, KnownFile)>;

/// What the last look knew, and what this one will leave for the next.
pub(super) struct KnownFiles {
    /// None if there can be no vault.
    place: Option<PathBuf>,
    earlier: ByPath,
    present: ByPath,
    look_began: SystemTime,
}

impl KnownFiles {
    pub fn load(repo: &Repo) -> Self {
        let place = repo.cache_file("known-files");
        let mut earlier = ByPath::new();
        if let Some(place) = &place
            && let Ok(Some(bytes)) = files::read(place, SIZE_LIMIT)
        {
            earlier = serde_json::from_slice(&bytes).unwrap_or_default();
        }
        Self {
            place,
            earlier,
            present: ByPath::new(),
            look_began: SystemTime::now(),
        }
    }

    /// Forgets all, and says whether there was anything.
    pub fn forget(&mut self) -> bool {
        self.present.clear();
        !std::mem::take(&mut self.earlier).is_empty()
    }

    /// What the last look found, if the file has not been written since.
    pub fn recall(&self, path: &Path, file: &Metadata) -> Option<KnownFile> {
        let (stamp, known) = self.earlier.get(path.to_str()?)?;
        (*stamp == Stamp::of(file)).then(|| known.clone())
    }

    /// Whether any later write would show in the file's times.
    pub fn can_remember(&self, path: &Path, file: &Metadata) -> bool {
        let tick = if file.ctime_nsec() == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        let began = self.look_began.duration_since(SystemTime::UNIX_EPOCH);
        let is_settled = began.is_ok_and(|began| changed + tick < began);
        is_settled && file.is_file() && path.to_str().is_some()
    }

    pub fn remember(&mut self, path: &Path, file: &Metadata, known: &KnownFile) {
        if self.can_remember(path, file) {
            let path = path.to_string_lossy().into_owned();
            self.present.insert(path, (Stamp::of(file), known.clone()));
        }
    }

    /// It makes no vault, and the agent's side may have no way to write in one.
    pub fn save(self) {
        if self.present != self.earlier
            && let Some(place) = &self.place
            && let Ok(bytes) = serde_json::to_vec(&self.present)
        {
            let _ = files::replace(place, bytes, Durability::Lazy);
        }
    }
}
