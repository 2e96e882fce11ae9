//! Reading lines of any length in bounded memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Entry, MESSAGE_LIMIT};
use crate::{Doing, Result, files};

/// Room for the longest message, the other columns, and the growth of bytes that were not UTF-8.
const LINE_LIMIT: usize = 4 * MESSAGE_LIMIT;

/// A line that is not blank.
pub struct Line<'a> {
    /// Where it begins.
    pub offset: u64,
    /// What it says, unless it cannot be read.
    pub entry: Option<Entry<'a>>,
}

/// The lines of a log.
pub struct Lines<R> {
    source: R,
    buffer: Vec<u8>,
    /// The part of the buffer that is read and not yet handed out.
    start: usize,
    end: usize,
    /// The offset in the log of `start`.
    offset: u64,
    /// Where a line began that outgrew the limit, and is being passed over.
    overlong: Option<u64>,
    whole_only: bool,
}

impl Lines<std::fs::File> {
    /// Visits every entry of the file at `path`. A missing file has none.
    pub fn each(path: &Path, visit: impl FnMut(u64, Entry)) -> Result<()> {
        let Some(file) = files::open_if_present(path)? else { return Ok(()) };
        Self::new(file, 0).drain(visit).doing("read", path)
    }

    /// Visits the entries of the finished lines of the file at `path`, from `offset` on, and says where they end. A
    /// file that is shorter than `offset` is read from its start, and a missing one is empty.
    pub fn visit(path: &Path, offset: u64, visit: impl FnMut(u64, Entry)) -> Result<u64> {
        let Some(mut file) = files::open_if_present(path)? else { return Ok(0) };
        let length = files::length(&file, path)?;
        if offset == length {
            return Ok(offset);
        }
        let offset = file.seek(SeekFrom::Start(if offset > length { 0 } else { offset })).doing("read", path)?;
        let mut lines = Self::new(file, offset).whole_only();
        lines.drain(visit).doing("read", path)?;
        Ok(lines.position())
    }

    fn drain(&mut self, mut visit: impl FnMut(u64, Entry)) -> io::Result<()> {
        while let Some(line) = self.next_line()? {
            if let Some(entry) = line.entry {
                visit(line.offset, entry);
            }
        }
        Ok(())
    }
}

impl<R: Read> Lines<R> {
    /// Reads `source`, whose first byte is at `offset` in the log.
    pub fn new(source: R, offset: u64) -> Self {
        Self { source, buffer: vec![0; 1 << 13], start: 0, end: 0, offset, overlong: None, whole_only: false }
    }

    /// Holds back a last line that has no line end yet, since its writer may be at work.
    pub fn whole_only(self) -> Self {
        Self { whole_only: true, ..self }
    }

    /// Where the first line begins that has not been handed out.
    pub fn position(&self) -> u64 {
        self.overlong.unwrap_or(self.offset)
    }

    /// The next line, or `None` at the present end of the log.
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            let length = match memchr::memchr(b'\n', &self.buffer[self.start..self.end]) {
                Some(at) => at + 1,
                None if self.fill()? => continue,
                None if self.whole_only || (self.start == self.end && self.overlong.is_none()) => return Ok(None),
                None => self.end - self.start,
            };
            let (range, offset) = (self.start..self.start + length, self.offset);
            self.start += length;
            self.offset += length as u64;
            if let Some(offset) = self.overlong.take() {
                return Ok(Some(Line { offset, entry: None }));
            }
            if !trimmed(&self.buffer[range.clone()]).trim_ascii().is_empty() {
                return Ok(Some(Line { offset, entry: Entry::parse(trimmed(&self.buffer[range])) }));
            }
        }
    }

    /// Reads more, and says whether there was any.
    fn fill(&mut self) -> io::Result<bool> {
        if self.end - self.start >= LINE_LIMIT {
            self.overlong.get_or_insert(self.offset);
            self.offset += (self.end - self.start) as u64;
            self.start = self.end;
        }
        if self.end == self.buffer.len() && (self.start == 0 || self.buffer.len() < 1 << 17) {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let read = self.source.read(&mut self.buffer[self.end..])?;
        self.end += read;
        Ok(read > 0)
    }
}

fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlong_line_harms_no_other() {
        let entry = "2026-12-25T03:04:05Z\tdone\tx";
        let log = format!("\u{feff}{entry}\r\n\n{entry}{}\n{entry}", "y".repeat(3 * LINE_LIMIT));
        let (mut lines, mut seen) = (Lines::new(log.as_bytes(), 0), Vec::new());
        while let Some(line) = lines.next_line().unwrap() {
            seen.push((line.offset as usize, line.entry.map(|entry| entry.message())));
        }
        assert_eq!(seen, [(0, Some("x".into())), (33, None), (log.len() - entry.len(), Some("x".into()))]);
    }
}
