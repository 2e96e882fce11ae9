//! A file exactly as it lies on the disk, so that it can be taken away and put back unchanged.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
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
    /// That of the file or link at `path`. A folder, a pipe or a device has none.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            return Some(Self::Link);
        }
        let mode = metadata.permissions().mode() & 0o7777;
        metadata.is_file().then_some(Self::File(mode))
    }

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
        let metadata = files::if_present(path.symlink_metadata()).context("read", path)?;
        let Some(metadata) = metadata else {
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

    /// Puts it at `path` in one step, in place of any file or link there. It is on the disk when
    /// this returns.
    pub fn write(&self, path: &Path) -> Result<()> {
        let written = self.write_beside_and_rename(path);
        if written.is_err() {
            // The first error is the one to tell.
            let _ = fs::remove_file(path.with_file_name(HALF_WRITTEN));
        }
        written.context("write", path)
    }

    fn write_beside_and_rename(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        // Always the same name, so that doing the work again removes what a kill left.
        let draft = folder.join(HALF_WRITTEN);
        files::if_present(fs::remove_file(&draft))?;
        match self.kind {
            FileKind::Link => std::os::unix::fs::symlink(OsStr::from_bytes(&self.bytes), &draft)?,
            FileKind::File(mode) => create_file(&draft, &self.bytes, mode)?,
        }
        if is_real_folder(path) {
            fs::remove_dir(path)?;
        }
        fs::rename(&draft, path)?;
        File::open(folder)?.sync_all()
    }
}

fn create_file(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    // The system stamps files from a coarse clock, which can be behind the last build.
    file.set_modified(SystemTime::now())?;
    file.sync_all()
}

/// Makes a folder with `mode`, except that its owner may always fill it.
pub fn make_folder_if_missing(path: &Path, mode: u32) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let mode = mode | 0o700;
    DirBuilder::new()
        .mode(mode)
        .create(path)
        .context("make", path)?;
    // The umask may have taken some of it away.
    fs::set_permissions(path, Permissions::from_mode(mode)).context("make", path)
}

/// Whether `path` is a folder, and not a link to one.
fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}

/// Removes the file or link at `path` within `root`, and the folders that this leaves empty. A
/// folder at `path` stays.
pub fn remove(root: &Path, path: &Path) -> Result<()> {
    let file = root.join(path);
    if is_real_folder(&file) {
        return Ok(());
    }
    for leftover in [file.with_file_name(HALF_WRITTEN), file] {
        files::if_present(fs::remove_file(&leftover)).context("remove", &leftover)?;
    }
    remove_empty_folders_above(root, path);
    Ok(())
}

fn remove_empty_folders_above(root: &Path, path: &Path) {
    for folder in path.ancestors().skip(1) {
        let is_the_root = folder.file_name().is_none();
        if is_the_root || files::if_present(fs::remove_dir(root.join(folder))).is_err() {
            break;
        }
    }
}

/// Python's bytecode, and some builds, know a file by its size and its time in whole seconds. A
/// file that is written after this wait cannot be taken for the one that they saw before it.
pub fn wait_for_the_next_second() {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let past_the_second = Duration::from_nanos(since_1970.subsec_nanos().into());
    std::thread::sleep(Duration::from_secs(1) - past_the_second);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_and_a_link_read_back_as_they_were_written() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a/b/file");
        for kind in [FileKind::File(0o751), FileKind::Link] {
            let image = FileImage {
                bytes: b"bytes".to_vec(),
                kind,
            };
            image.write(&path).unwrap();
            assert_eq!(FileImage::read(&path).unwrap(), Some(image));
        }
    }

    #[test]
    fn a_write_that_fails_leaves_no_draft() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("full/inner")).unwrap();
        let image = FileImage {
            bytes: b"text".into(),
            kind: FileKind::File(0o644),
        };
        assert!(image.write(&root.path().join("full")).is_err());
        assert!(!root.path().join(HALF_WRITTEN).exists());
    }

    #[test]
    fn removing_a_file_removes_only_the_folders_that_it_empties() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        fs::create_dir_all(root.join("a/b")).unwrap();
        fs::write(root.join("a/b/file"), "").unwrap();
        fs::write(root.join("a/other"), "").unwrap();

        remove(root, Path::new("a/b/file")).unwrap();
        assert!(!root.join("a/b").exists());
        assert!(root.join("a/other").exists());

        remove(root, Path::new("a/other")).unwrap();
        assert!(!root.join("a").exists());
        assert!(root.exists());
    }
}
