//! Copies of the project's files, and lists that are too long for the record. Each is named by its
//! digest.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Vault;
use crate::base::file_image::{FileImage, FileKind};
use crate::base::files::{self, Durability};
use crate::model::ids::Digest;
use crate::{Context, Error, Result};

const SIZE_LIMIT: u64 = 1 << 30;

/// A file of which the store has a copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SavedFile {
    pub digest: Digest,
    pub kind: FileKind,
}

impl SavedFile {
    /// Whether a test would behave the same with either.
    pub fn is_like(&self, other: &Self) -> bool {
        self.digest == other.digest && self.kind.git_mode() == other.kind.git_mode()
    }
}

/// A path as JSON can hold it, whatever its bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl StoredPath {
    pub fn of(path: &Path) -> Self {
        match path.to_str() {
            Some(text) => Self::Text(text.into()),
            None => Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
        }
    }

    pub fn into_path(self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes).into(),
        }
    }
}

/// The vault's `files` folder. What is saved there never changes, so it needs no lock.
pub struct FileStore {
    vault: Vault,
}

impl FileStore {
    /// The store of `vault`.
    pub fn of(vault: &Vault) -> Self {
        Self {
            vault: vault.clone(),
        }
    }

    /// Where the copy with this digest lies.
    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.vault.dir.join("files").join(&**digest)
    }

    /// Whether these bytes have been saved before.
    pub fn has(&self, bytes: &[u8]) -> bool {
        self.path(&Digest::of(bytes)).exists()
    }

    /// Saves a copy of a file.
    pub fn save(&self, image: &FileImage, durability: Durability) -> Result<SavedFile> {
        Ok(SavedFile {
            digest: self.save_bytes(&image.bytes, durability)?,
            kind: image.kind,
        })
    }

    /// Saves a copy of the file at `path`, if there is one.
    pub fn save_path(&self, path: &Path, durability: Durability) -> Result<Option<SavedFile>> {
        match FileImage::read(path)? {
            Some(image) => self.save(&image, durability).map(Some),
            None => Ok(None),
        }
    }

    /// The file that was saved.
    pub fn load(&self, saved: &SavedFile) -> Result<FileImage> {
        Ok(FileImage {
            bytes: self.load_bytes(&saved.digest)?,
            kind: saved.kind,
        })
    }

    /// Saves a value, and gives its digest.
    pub fn save_json(&self, value: &impl Serialize) -> Result<Digest> {
        let bytes = serde_json::to_vec(value).context("write in", &self.vault.dir)?;
        self.save_bytes(&bytes, Durability::Synced)
    }

    /// The value that was saved.
    pub fn load_json<T: DeserializeOwned>(&self, digest: &Digest) -> Result<T> {
        let bytes = self.load_bytes(digest)?;
        serde_json::from_slice(&bytes).map_err(|error| self.damaged(digest, &error.to_string()))
    }

    fn save_bytes(&self, bytes: &[u8], durability: Durability) -> Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.path(&digest);
        // A power cut can leave a copy that was not synced short.
        let is_there = fs::metadata(&path).is_ok_and(|copy| copy.len() == bytes.len() as u64);
        if !is_there {
            self.vault.make("files")?;
            files::replace(&path, bytes, durability)?;
        } else if durability == Durability::Synced {
            fs::File::open(&path)
                .and_then(|copy| copy.sync_data())
                .context("sync", &path)?;
            files::sync_folder(&self.vault.dir.join("files"))?;
        }
        Ok(digest)
    }

    fn load_bytes(&self, digest: &Digest) -> Result<Vec<u8>> {
        match files::read(&self.path(digest), SIZE_LIMIT)? {
            Some(bytes) if Digest::of(&bytes) == *digest => Ok(bytes),
            Some(_) => Err(self.damaged(digest, "it has been changed")),
            None => Err(self.damaged(digest, "it is gone")),
        }
    }

    fn damaged(&self, digest: &Digest, how: &str) -> Error {
        let problem = format!(
            "this saved copy cannot be used: {how}. Begin anew with `runaway-guard start --fresh`"
        );
        Error::input(&self.path(digest), problem)
    }
}
