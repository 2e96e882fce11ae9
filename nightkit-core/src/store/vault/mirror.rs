//! The vault's copy of the log. The copy only grows, and `night.log` always begins with it.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::base::files;
use crate::sys::log;
use crate::sys::project::Project;
use crate::{Context, Result};

const BLOCK_SIZE: u64 = 64 << 10;
/// How much of the copy's end a quick comparison looks at.
const END_SIZE: u64 = 4096;
/// A longer line is merged in pieces.
const LINE_LIMIT: u64 = 8 << 20;

/// The log, locked against the kit's writers, and its copy.
pub struct Mirror {
    log: File,
    copy: File,
    copy_path: PathBuf,
}

impl Mirror {
    pub fn open(project: &Project, copy_path: &Path) -> Result<Self> {
        let log = log::open_locked(project)?;
        if files::length(&log, &project.log())? > log::SIZE_LIMIT {
            return Err(files::too_large(&project.log(), log::SIZE_LIMIT));
        }
        let mut options = File::options();
        let copy = files::open(copy_path, options.read(true).append(true).create(true))
            .context("open", copy_path)?;
        Ok(Self {
            log,
            copy,
            copy_path: copy_path.to_owned(),
        })
    }

    /// Whether the log still begins with the copy, byte for byte.
    pub fn is_intact(&self) -> Result<bool> {
        self.log_matches_last(u64::MAX)
    }

    /// Whether the log still has the copy's end in its place, which shows any line taken out or put
    /// in. An edit that this misses does no harm, since the copy keeps the original.
    pub fn end_is_intact(&self) -> Result<bool> {
        self.log_matches_last(END_SIZE)
    }

    fn log_matches_last(&self, size: u64) -> Result<bool> {
        let length = files::length(&self.copy, &self.copy_path)?;
        let range = length.saturating_sub(size)..length;
        are_equal_in(&self.log, &self.copy, range).context("compare the log with", &self.copy_path)
    }

    /// Copies what an intact log has gained, and gives the new length.
    pub fn catch_up(&mut self) -> Result<u64> {
        self.copy_new_bytes().context("write", &self.copy_path)
    }

    fn copy_new_bytes(&mut self) -> io::Result<u64> {
        let length = self.copy.metadata()?.len();
        let gained = self.log.metadata()?.len().saturating_sub(length);
        if gained == 0 {
            return Ok(length);
        }
        let mut new_bytes = read_from(&self.log, length)?.take(gained);
        Ok(length + io::copy(&mut new_bytes, &mut self.copy)?)
    }

    /// Makes both hold every line that either has: first the copy's, then those that only the log
    /// has.
    pub fn merge(&mut self) -> Result<()> {
        self.merge_lines()
            .context("restore the log from", &self.copy_path)
    }

    fn merge_lines(&self) -> io::Result<()> {
        let hasher = RandomState::new();
        // By its hash, how often each line of the copy has yet to be found in the log.
        let mut unmatched = HashMap::<u64, u32>::new();
        let mut line = Vec::new();
        let mut copy_ends_in_newline = true;
        let mut copy_lines = read_from(&self.copy, 0)?;
        while read_line(&mut copy_lines, &mut line)? {
            copy_ends_in_newline = line.ends_with(b"\n");
            *unmatched
                .entry(hasher.hash_one(line.trim_ascii_end()))
                .or_default() += 1;
        }

        let mut copy = BufWriter::new(&self.copy);
        if !copy_ends_in_newline {
            copy.write_all(b"\n")?;
        }
        let mut log_lines = read_from(&self.log, 0)?;
        while read_line(&mut log_lines, &mut line)? {
            let text = line.trim_ascii_end();
            match unmatched.get_mut(&hasher.hash_one(text)) {
                Some(count) if *count > 0 => *count -= 1,
                // One write, so that a full buffer does not part a line from its end.
                _ => copy.write_all(&[text, b"\n"].concat())?,
            }
        }
        copy.flush()?;
        self.overwrite_log()
    }

    /// Takes the `length` bytes that `archive` keeps off the front of the log, if they are still
    /// there. What was logged after them begins this copy.
    pub fn clear(&mut self, archive: &Path, length: u64) -> Result<()> {
        let Some(archive) = files::open_if_present(archive)? else {
            return Ok(());
        };
        self.drop_archived(&archive, length)
            .context("begin", &self.copy_path)
    }

    fn drop_archived(&mut self, archive: &File, length: u64) -> io::Result<()> {
        let last_block = length.saturating_sub(BLOCK_SIZE)..length;
        if length == 0 || !are_equal_in(&self.log, archive, last_block)? {
            return Ok(());
        }
        archive.sync_data()?;
        self.copy.set_len(0)?;
        io::copy(&mut read_from(&self.log, length)?, &mut self.copy)?;
        self.overwrite_log()
    }

    /// Writes the copy over the log. It is done in place, since other programs may hold the log
    /// open to append.
    fn overwrite_log(&self) -> io::Result<()> {
        self.copy.sync_data()?;
        self.log.set_len(0)?;
        io::copy(&mut read_from(&self.copy, 0)?, &mut &self.log)?;
        self.log.sync_data()
    }
}

fn read_from(mut file: &File, offset: u64) -> io::Result<BufReader<&File>> {
    file.seek(SeekFrom::Start(offset))?;
    Ok(BufReader::with_capacity(BLOCK_SIZE as usize, file))
}

/// Replaces `line` with the next one, and says whether there was one.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    Ok(reader.take(LINE_LIMIT).read_until(b'\n', line)? > 0)
}

/// Whether both files have all of `range`, and the same bytes in it.
fn are_equal_in(first: &File, second: &File, range: Range<u64>) -> io::Result<bool> {
    if first.metadata()?.len() < range.end || second.metadata()?.len() < range.end {
        return Ok(false);
    }
    let mut first_block = Vec::new();
    let mut second_block = Vec::new();
    for offset in range.clone().step_by(BLOCK_SIZE as usize) {
        let size = (range.end - offset).min(BLOCK_SIZE) as usize;
        first_block.resize(size, 0);
        second_block.resize(size, 0);
        first.read_exact_at(&mut first_block, offset)?;
        second.read_exact_at(&mut second_block, offset)?;
        if first_block != second_block {
            return Ok(false);
        }
    }
    Ok(true)
}
