//! A file exactly as it lies on the disk, so that it can be taken away and put back unchanged.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::files::{self, HALF_WRITTEN};
use crate::{Context, Result};

/// The largest file that can be held.
const SIZE_LIMIT: u64 = 1 << 30;

/// What sort of file it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    /// A regular file, with these permission bits.
    File(u32),
    /// A symbolic link, whose bytes are where it points.
    Link,
}

impl FileKind {
    /// Whether it may be run. Of a mode, only this can change what a test does.
    pub fn is_executable(self) -> bool {
        matches!(self, Self::File(mode) if mode & 0o100 != 0)
    }

    /// The mode under which git stores such a file.
    pub fn git_mode(self) -> &'static str {
        match self {
            Self::Link => "120000",
            _ if self.is_executable() => "100755",
            _ => "100644",
        }
    }
}

/// A file's bytes and mode.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct FileImage {
    pub bytes: Vec<u8>,
    pub kind: FileKind,
}

impl FileImage {
    /// The file or link at `path`. A folder, a pipe or a device is none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(metadata) = files::if_present(path.symlink_metadata()).context("read", path)?
        else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let target = fs::read_link(path).context("read", path)?;
            return Ok(Some(Self {
                bytes: target.into_os_string().into_vec(),
                kind: FileKind::Link,
            }));
        }
        if !metadata.is_file() {
            return Ok(None);
        }
        let kind = FileKind::File(metadata.permissions().mode() & 0o7777);
        Ok(files::read(path, SIZE_LIMIT)?.map(|bytes| Self { bytes, kind }))
    }

    /// Puts it at `path` in one step, in place of any file or link there. It is on the disk when this returns.
    pub fn write(&self, path: &Path) -> Result<()> {
        self.write_beside_and_rename(path).context("write", path)
    }

    fn write_beside_and_rename(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        // Always the same name, so that doing the work again removes what a kill left.
        let draft = folder.join(HALF_WRITTEN);
        files::if_present(fs::remove_file(&draft))?;
        match self.kind {
            FileKind::Link => std::os::unix::fs::symlink(OsStr::from_bytes(&self.bytes), &draft)?,
            FileKind::File(mode) => {
                let mut file = File::options()
                    .write(true)
                    .create_new(true)
                    .mode(0o600)
                    .open(&draft)?;
                file.write_all(&self.bytes)?;
                file.set_permissions(Permissions::from_mode(mode))?;
                // The system stamps files from a coarse clock, which can be behind the last build.
                file.set_modified(SystemTime::now())?;
                file.sync_all()?;
            }
        }
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            fs::remove_dir(path)?;
        }
        fs::rename(&draft, path)?;
        File::open(folder)?.sync_all()
    }
}

/// Removes the file or link at `path` within `root`, and the folders that this leaves empty. A folder at `path` stays.
pub fn remove(root: &Path, path: &Path) -> Result<()> {
    let file = root.join(path);
    if file.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return Ok(());
    }
    for leftover in [file.with_file_name(HALF_WRITTEN), file] {
        files::if_present(fs::remove_file(&leftover)).context("remove", &leftover)?;
    }
    for folder in path.ancestors().skip(1) {
        if folder.file_name().is_none() || fs::remove_dir(root.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Python's bytecode, and some builds, know a file by its size and its time in whole seconds. A file that is written
/// after this wait cannot be taken for the one that they saw before it.
pub fn wait_for_the_next_second() {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let past_the_second = Duration::from_nanos(since_1970.subsec_nanos().into());
    std::thread::sleep(Duration::from_secs(1) - past_the_second);
}
