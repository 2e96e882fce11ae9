//! The log as it stood at one moment, which can be read more than once without being held in
//! memory.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nightkit_core::base::files;
use nightkit_core::model::log::Entry;
use nightkit_core::sys::log::{Lines, SIZE_LIMIT};
use nightkit_core::{Context, Error, Result};

/// Files that hold the same log, each further than the one before. Each byte comes from the first
/// that has it: the vault's copy, and then whatever `night.log` has gained since.
#[derive(Default)]
pub struct LogSnapshot {
    copies: Vec<LogCopy>,
    /// The last copy's path, for messages.
    pub path: PathBuf,
}

struct LogCopy {
    file: File,
    /// Its length when it was opened. What is appended later is not read.
    length: u64,
}

impl LogSnapshot {
    /// A log that the user named, if it exists. A pipe is first copied into a temporary file.
    pub fn of_argument(path: &Path) -> Result<Option<Self>> {
        let path = if path == Path::new("-") {
            Path::new("/dev/stdin")
        } else {
            path
        };
        let Some(mut file) = files::if_present(File::open(path)).context("read", path)? else {
            return Ok(None);
        };
        if !file.metadata().context("read", path)?.is_file() {
            file = copy_to_temporary_file(file, path)?;
        }
        let mut log = Self::default();
        log.add_file(file, path)?;
        Ok(Some(log))
    }

    /// Goes on in the file at `path`, if there is one.
    pub fn add_copy(&mut self, path: &Path) -> Result<()> {
        if let Some(file) = files::open_if_present(path)? {
            self.add_file(file, path)?;
        }
        Ok(())
    }

    fn add_file(&mut self, file: File, path: &Path) -> Result<()> {
        let length = files::length(&file, path)?;
        if length > SIZE_LIMIT {
            return Err(Error::input(
                path,
                "it is larger than 4G, the limit for a log; split it with split(1)",
            ));
        }
        self.copies.push(LogCopy { file, length });
        self.path = path.into();
        Ok(())
    }

    pub fn exists(&self) -> bool {
        !self.copies.is_empty()
    }

    pub fn lines_from(&self, offset: u64) -> Lines<impl Read> {
        let reader = SnapshotReader {
            copies: &self.copies,
            offset,
        };
        Lines::new(reader, offset)
    }

    /// Visits every entry, with its offset.
    pub fn for_each_entry(
        &self,
        mut visit: impl FnMut(u64, &Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut lines = self.lines_from(0);
        while let Some(line) = lines.next_line()? {
            if let Some(entry) = &line.entry {
                visit(line.offset, entry)?;
            }
        }
        Ok(())
    }

    pub fn entry_at(&self, offset: u64) -> io::Result<Option<Entry<'static>>> {
        let mut lines = self.lines_from(offset);
        let Some(line) = lines.next_line()? else {
            return Ok(None);
        };
        Ok(line.entry.map(|entry| entry.to_owned()))
    }
}

fn copy_to_temporary_file(pipe: File, path: &Path) -> Result<File> {
    let mut file = tempfile::tempfile().context("create a file in", std::env::temp_dir())?;
    io::copy(&mut pipe.take(SIZE_LIMIT + 1), &mut file).context("read", path)?;
    Ok(file)
}

struct SnapshotReader<'a> {
    copies: &'a [LogCopy],
    offset: u64,
}

impl Read for SnapshotReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(copy) = self.copies.iter().find(|copy| self.offset < copy.length) else {
            return Ok(0);
        };
        let wanted = (copy.length - self.offset).min(buffer.len() as u64) as usize;
        let read = copy.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
