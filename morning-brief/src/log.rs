//! The log as it stood at one moment, which can be read more than once without being held in memory.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nightkit_core::base::files;
use nightkit_core::sys::log::{Entry, Lines, SIZE_LIMIT};
use nightkit_core::{Context, Error, Result};

/// Files that hold the same log, each further than the one before, and their lengths. Each byte comes from the first
/// that has it: the vault's copy, and then whatever `night.log` has gained since.
#[derive(Default)]
pub struct Log {
    copies: Vec<(File, u64)>,
    pub path: PathBuf,
}

impl Log {
    /// A log that the user named, if it exists. A pipe is first poured into a temporary file.
    pub fn named(path: &Path) -> Result<Option<Self>> {
        let path = if path == Path::new("-") {
            Path::new("/dev/stdin")
        } else {
            path
        };
        let Some(mut file) = files::if_present(File::open(path)).context("read", path)? else {
            return Ok(None);
        };
        if !file.metadata().context("read", path)?.is_file() {
            let mut poured =
                tempfile::tempfile().context("create a file in", std::env::temp_dir())?;
            io::copy(&mut file.take(SIZE_LIMIT + 1), &mut poured).context("read", path)?;
            file = poured;
        }
        let mut log = Self::default();
        log.add_file(file, path).map(|()| Some(log))
    }

    /// Goes on in the file at `path`, if there is one.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        files::open_if_present(path)?.map_or(Ok(()), |file| self.add_file(file, path))
    }

    fn add_file(&mut self, file: File, path: &Path) -> Result<()> {
        let length = files::length(&file, path)?;
        if length > SIZE_LIMIT {
            return Err(Error::input(
                path,
                "it is larger than 4G, the limit for a log; split it with split(1)",
            ));
        }
        self.copies.push((file, length));
        self.path = path.into();
        Ok(())
    }

    pub fn exists(&self) -> bool {
        !self.copies.is_empty()
    }

    pub fn lines(&self, offset: u64) -> Lines<impl Read> {
        Lines::new(Reader { log: self, offset }, offset)
    }

    /// Visits every entry, with its offset.
    pub fn each(&self, mut visit: impl FnMut(u64, &Entry) -> io::Result<()>) -> io::Result<()> {
        let mut lines = self.lines(0);
        while let Some(line) = lines.next_line()? {
            line.entry
                .map_or(Ok(()), |entry| visit(line.offset, &entry))?;
        }
        Ok(())
    }

    pub fn entry_at(&self, offset: u64) -> io::Result<Option<Entry<'static>>> {
        Ok(self
            .lines(offset)
            .next_line()?
            .and_then(|line| line.entry)
            .map(|entry| entry.to_owned()))
    }
}

struct Reader<'a> {
    log: &'a Log,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((file, length)) = self
            .log
            .copies
            .iter()
            .find(|(_, length)| self.offset < *length)
        else {
            return Ok(0);
        };
        let room = (length - self.offset).min(buffer.len() as u64) as usize;
        let read = file.read_at(&mut buffer[..room], self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
