//! The handoff's versions. `handoff write` leaves them in the state folder, and the vault collects
//! them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::clock::{self, Time};
use crate::base::files::{self, Durability};
use crate::base::text;
use crate::model::paths::HANDOFF;
use crate::store::vault::Vault;
use crate::sys::handoff::SIZE_LIMIT;
use crate::sys::project::Project;
use crate::{Context, Result};

const FOLDER: &str = "handoffs";
const TIME_IN_NAME: &str = "%Y%m%dT%H%M%S%.6fZ";

/// One kept version.
pub struct Version {
    /// When it was kept.
    pub at: Time,
    /// Its file.
    pub path: PathBuf,
    digest: String,
}

fn folder_in(vault: &Vault) -> PathBuf {
    vault.file_of(vault.reached_from.unwrap_or_default(), FOLDER)
}

fn versions_in(folder: &Path) -> Result<Vec<Version>> {
    let names = files::names(folder)?;
    Ok(names
        .iter()
        .filter_map(|name| version_named(folder, name))
        .collect())
}

fn version_named(folder: &Path, name: &str) -> Option<Version> {
    let (time, digest) = name.strip_suffix(".md")?.split_once('-')?;
    let at = chrono::NaiveDateTime::parse_from_str(time, TIME_IN_NAME).ok()?;
    Some(Version {
        at: at.and_utc(),
        path: folder.join(name),
        digest: digest.into(),
    })
}

/// Every version that can be reached, the oldest first.
pub fn versions(project: &Project, vault: Option<&Vault>) -> Result<Vec<Version>> {
    let mut all = Vec::new();
    if let Some(vault) = vault {
        all = versions_in(&folder_in(vault))?;
    }
    all.extend(versions_in(&project.state.join(FOLDER))?);
    all.dedup_by(|later, earlier| later.digest == earlier.digest);
    Ok(all)
}

/// Keeps `bytes` as the newest version, unless they are that already. The caller holds the state
/// folder's lock.
pub fn keep(project: &Project, bytes: &[u8]) -> Result<()> {
    let folder = project.state.join(FOLDER);
    fs::create_dir_all(&folder).context("create", &folder)?;
    keep_in(&folder, bytes, clock::now())?;
    // Where the vault is in reach it goes there at once, ahead of any `git clean`. Otherwise the
    // next look collects it.
    if let Ok(vault) = Vault::of(project)
        && let Ok(Some(_)) = vault.current()
    {
        let _ = move_to_vault(project, &vault);
    }
    Ok(())
}

/// The names give the order, so a version is dated after the last even if the clock has gone back.
fn keep_in(folder: &Path, bytes: &[u8], mut at: Time) -> Result<()> {
    let digest = &text::digest(bytes)[..12];
    if let Some(newest) = versions_in(folder)?.pop() {
        if newest.digest == digest {
            return Ok(());
        }
        at = at.max(clock::after(newest.at, Duration::from_micros(1)));
    }
    let name = format!("{}-{digest}.md", at.format(TIME_IN_NAME));
    files::replace(&folder.join(name), bytes, Durability::Synced)
}

/// Moves the state folder's versions into the vault, and gives their new folder. One past the limit
/// is left.
fn move_to_vault(project: &Project, vault: &Vault) -> Result<PathBuf> {
    let folder = vault.make(folder_in(vault))?;
    for version in versions_in(&project.state.join(FOLDER))? {
        if let Ok(Some(bytes)) = files::read(&version.path, SIZE_LIMIT) {
            keep_in(&folder, &bytes, version.at)?;
            fs::remove_file(&version.path).context("remove", &version.path)?;
        }
    }
    Ok(folder)
}

/// Brings the vault's versions up to the handoff as it stands.
pub(crate) fn collect(project: &Project, vault: &Vault) -> Result<()> {
    let _lock = project.lock_state()?;
    let folder = move_to_vault(project, vault)?;
    match files::read(&project.root.join(HANDOFF), SIZE_LIMIT) {
        Ok(Some(bytes)) => keep_in(&folder, &bytes, clock::now()),
        Ok(None) | Err(crate::Error::Input { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}
