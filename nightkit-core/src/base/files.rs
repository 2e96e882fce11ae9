//! Reading files that an agent may have replaced, and writing files that must survive a crash.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;
use sha2::{Digest, Sha256};

use crate::base::text;
use crate::base::units::Size;
use crate::{Context, Error, Result};

/// Opens a regular file. A pipe or a device in its place is an error, where a plain open could hang
/// for ever.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file; remove it"))
    }
}

/// Turns "there is no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
            _ => Err(error),
        },
    }
}

/// Opens a regular file to read, if there is one.
pub fn open_if_present(path: &Path) -> Result<Option<File>> {
    if_present(open(path, File::options().read(true))).context("read", path)
}

/// The bytes of a file of at most `limit` bytes, if there is one.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let Some(mut file) = open_if_present(path)? else {
        return Ok(None);
    };
    if length(&file, path)? > limit {
        return Err(too_large(path, limit));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).context("read", path)?;
    Ok(Some(bytes))
}

/// The text of a file that a person saved, if there is one.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    Ok(read(path, limit)?.map(|bytes| decode(&bytes)))
}

/// Text as an editor saved it, without its byte order mark and with Unix line ends.
pub fn decode(bytes: &[u8]) -> String {
    // A byte order mark overrules the UTF-8 that is asked for here.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn too_large(path: &Path, limit: u64) -> Error {
    Error::input(
        path,
        format!("it is larger than the limit of {}; shorten it", Size(limit)),
    )
}

/// The length of an open file.
pub fn length(file: &File, path: &Path) -> Result<u64> {
    Ok(file.metadata().context("read", path)?.len())
}

/// The digest of a file's content, read once and in pieces, if there is such a file.
pub fn digest(path: &Path) -> Result<Option<String>> {
    let Some(file) = open_if_present(path)? else {
        return Ok(None);
    };
    let mut reader = BufReader::with_capacity(64 * 1024, file);
    let mut hasher = Sha256::new();
    loop {
        let piece = reader.fill_buf().context("read", path)?;
        if piece.is_empty() {
            break;
        }
        hasher.update(piece);
        let taken = piece.len();
        reader.consume(taken);
    }
    Ok(Some(text::hex(hasher)))
}

/// Whether a write has to outlive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// It is on the disk when the call returns.
    Synced,
    /// It can be made again, so the system may take its time.
    Lazy,
}

/// Replaces a file so that a reader sees the old one or the new, never half. Its mode and any
/// symlink to it stay.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>, durability: Durability) -> Result<()> {
    write_beside_and_rename(path, bytes.as_ref(), durability).context("write", path)
}

fn write_beside_and_rename(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let target = file_behind(path)?;
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    let mut draft = tempfile::Builder::new()
        .prefix(HALF_WRITTEN)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    if let Some(old) = if_present(fs::metadata(&target))? {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    if durability == Durability::Synced {
        draft.as_file().sync_data()?;
    }
    draft.persist(&target)?;
    if durability == Durability::Synced {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// The absolute path of the file that `path` links to, or else of `path` itself.
fn file_behind(path: &Path) -> io::Result<PathBuf> {
    if path.is_symlink()
        && let Some(target) = if_present(path.canonicalize())?
    {
        return Ok(target);
    }
    std::path::absolute(path)
}

/// The path that [`write_path`] left in `file`, if there is such a file.
pub(crate) fn read_path(file: &Path) -> Result<Option<PathBuf>> {
    let Some(line) = read(file, 64 * 1024)? else {
        return Ok(None);
    };
    let path = line.strip_suffix(b"\n").unwrap_or(&line);
    Ok(Some(OsStr::from_bytes(path).into()))
}

/// Makes `path` the one line of `file`.
pub(crate) fn write_path(file: &Path, path: &Path) -> Result<()> {
    let line = [path.as_os_str().as_bytes(), b"\n"].concat();
    replace(file, line, Durability::Synced)
}

/// How the name begins of a file that [`replace`] was killed while writing.
pub(crate) const HALF_WRITTEN: &str = ".nightkit-tmp";

/// Puts a folder's list of files on the disk.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder)
        .and_then(|folder| folder.sync_all())
        .context("sync", folder)
}

/// The room left on the disk that holds `path`.
pub fn free_space(path: &Path) -> Result<Size> {
    let disk = nix::sys::statvfs::statvfs(path).context("measure the disk of", path)?;
    #[allow(
        clippy::useless_conversion,
        reason = "the two numbers are narrower on some systems"
    )]
    let bytes = u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into());
    Ok(Size(bytes))
}

/// The names in a folder, sorted. A folder that is not there has none.
pub fn names(folder: &Path) -> Result<Vec<String>> {
    let Some(entries) = if_present(fs::read_dir(folder)).context("list", folder)? else {
        return Ok(Vec::new());
    };
    let mut names = Vec::new();
    for entry in entries {
        let entry = entry.context("list", folder)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with(HALF_WRITTEN) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_decoded_as_an_editor_saved_it() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb\rc"), "a\nb\nc");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0"), "a\n");
    }

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link() {
        let scratch = tempfile::tempdir().unwrap();
        let file = scratch.path().join("file");
        let link = scratch.path().join("link");
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o750)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        replace(&link, "new", Durability::Lazy).unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(digest(&file).unwrap(), Some(text::digest("new")));
    }

    #[test]
    fn a_half_written_file_is_not_listed() {
        let scratch = tempfile::tempdir().unwrap();
        for name in ["b", "a", HALF_WRITTEN] {
            fs::write(scratch.path().join(name), "").unwrap();
        }
        assert_eq!(names(scratch.path()).unwrap(), ["a", "b"]);
        assert!(names(&scratch.path().join("absent")).unwrap().is_empty());
    }
}
