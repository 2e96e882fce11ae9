//! The vault's copy of the log. The copy only grows, and `night.log` always begins with it.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::project::Project;
use crate::{Doing, Result, files, log};

const BLOCK: u64 = 1 << 16;

/// Adds to the copy what was just appended to a log of `length` bytes, so that an entry outlives a `git clean` that
/// comes before the next guard call. An agent may have no access to the vault; then the next call does the copying.
pub fn echo(project: &Project, length: u64, bytes: &[u8]) {
    let Ok(Some(vault)) = super::read_path(&super::pointer(project)) else { return };
    let Ok(mut copy) = files::open(&vault.join("current/log"), File::options().append(true)) else { return };
    if copy.metadata().is_ok_and(|copy| copy.len() == length) && copy.write_all(bytes).is_err() {
        let _ = copy.set_len(length);
    }
}

/// The log, locked against the kit's writers, and its copy.
pub struct Mirror {
    log: File,
    copy: File,
    path: PathBuf,
}

impl Mirror {
    pub fn open(project: &Project, copy: &Path) -> Result<Self> {
        let log = log::open_locked(project)?;
        if files::length(&log, &project.log())? > log::SIZE_LIMIT {
            return Err(files::too_large(&project.log(), log::SIZE_LIMIT));
        }
        let file = files::open(copy, File::options().read(true).append(true).create(true)).doing("open", copy)?;
        Ok(Self { log, copy: file, path: copy.into() })
    }

    /// Whether the log still begins with the copy. Unless `thorough`, only the copy's end is compared, which shows
    /// any line taken out or put in; an edit that this misses does no harm, since the copy keeps the original.
    pub fn is_intact(&self, thorough: bool) -> Result<bool> {
        let length = files::length(&self.copy, &self.path)?;
        let from = if thorough { 0 } else { length.saturating_sub(4096) };
        Ok(agree_until(&self.log, &self.copy, from, length).doing("compare the log with", &self.path)? == length)
    }

    /// Copies what an intact log has gained, and gives the new length.
    pub fn catch_up(&mut self) -> Result<u64> {
        let mut catch_up = || -> io::Result<u64> {
            let length = self.copy.metadata()?.len();
            let gained = self.log.metadata()?.len().saturating_sub(length);
            Ok(length
                + if gained == 0 { 0 } else { io::copy(&mut from(&self.log, length)?.take(gained), &mut self.copy)? })
        };
        catch_up().doing("write", &self.path)
    }

    /// Makes both hold every line that either has: first the copy's, then those that only the log has.
    pub fn merge(&mut self) -> Result<()> {
        let merge = || -> io::Result<()> {
            let hasher = RandomState::new();
            let mut unmatched = HashMap::<u64, u32>::new();
            let ended = each_line(&self.copy, |line| {
                *unmatched.entry(hasher.hash_one(line)).or_default() += 1;
                Ok(())
            })?;
            let mut copy = BufWriter::new(&self.copy);
            copy.write_all(if ended { b"" } else { b"\n" })?;
            each_line(&self.log, |line| match unmatched.get_mut(&hasher.hash_one(line)) {
                Some(count @ 1..) => {
                    *count -= 1;
                    Ok(())
                }
                _ => copy.write_all(&[line, b"\n"].concat()),
            })?;
            copy.flush()?;
            self.restore()
        };
        merge().doing("restore the log from", &self.path)
    }

    /// Takes the `length` bytes that `archive` keeps off the front of the log, if they are still there. What was
    /// logged after them begins this copy.
    pub fn clear(&mut self, archive: &Path, length: u64) -> Result<()> {
        let Some(archive) = files::open_if_present(archive)? else { return Ok(()) };
        let mut clear = || -> io::Result<()> {
            let start = length.saturating_sub(BLOCK);
            if length == 0 || agree_until(&self.log, &archive, start, length)? != length {
                return Ok(());
            }
            archive.sync_data()?;
            self.copy.set_len(0)?;
            io::copy(&mut from(&self.log, length)?, &mut self.copy)?;
            self.restore()
        };
        clear().doing("begin", &self.path)
    }

    /// In place, since other programs may hold the log open to append.
    fn restore(&self) -> io::Result<()> {
        self.copy.sync_data()?;
        self.log.set_len(0)?;
        io::copy(&mut from(&self.copy, 0)?, &mut &self.log)?;
        self.log.sync_data()
    }
}

fn from(mut file: &File, offset: u64) -> io::Result<BufReader<&File>> {
    file.seek(SeekFrom::Start(offset)).map(|_| BufReader::with_capacity(BLOCK as usize, file))
}

/// Visits each line without its end, and says whether the last one had an end.
fn each_line(file: &File, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<bool> {
    let (mut reader, mut line, mut ended) = (from(file, 0)?, Vec::new(), true);
    while reader.by_ref().take(8 << 20).read_until(b'\n', &mut line)? > 0 {
        ended = line.ends_with(b"\n");
        visit(line.trim_ascii_end())?;
        line.clear();
    }
    Ok(ended)
}

/// How far from `start` two files agree, to the block, looking no further than `end`.
fn agree_until(one: &File, other: &File, mut start: u64, end: u64) -> io::Result<u64> {
    let end_of_both = end.min(one.metadata()?.len()).min(other.metadata()?.len());
    let mut blocks = [(); 2].map(|()| vec![0; end.saturating_sub(start).min(BLOCK) as usize]);
    while start < end_of_both {
        let length = (end_of_both - start).min(BLOCK) as usize;
        let [ours, theirs] = blocks.each_mut().map(|block| &mut block[..length]);
        one.read_exact_at(ours, start)?;
        other.read_exact_at(theirs, start)?;
        if ours != theirs {
            break;
        }
        start += length as u64;
    }
    Ok(start)
}
