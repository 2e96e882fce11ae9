//! Reading lines of any length in bounded memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::base::files;
use crate::model::log::{Entry, MESSAGE_LIMIT};
use crate::{Context, Result};

/// Room for the longest message, the other columns, and the growth of bytes that were not UTF-8.
const LINE_LIMIT: usize = 4 * MESSAGE_LIMIT;
/// The buffer begins small, since most calls read a few lines.
const FIRST_BUFFER_SIZE: usize = 8 << 10;
/// While there is more to read it doubles up to this size, and past it only for a long line.
const USUAL_BUFFER_SIZE: usize = 128 << 10;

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
    overlong_start: Option<u64>,
    whole_only: bool,
}

impl Lines<std::fs::File> {
    /// Visits every entry of the file at `path`. A missing file has none.
    pub fn each(path: &Path, visit: impl FnMut(u64, Entry)) -> Result<()> {
        let Some(file) = files::open_if_present(path)? else {
            return Ok(());
        };
        Self::new(file, 0).visit_rest(visit).context("read", path)
    }

    /// Visits the entries of the finished lines of the file at `path`, from `offset` on, and
    /// says where they end. A file that is shorter than `offset` is read from its start, and a
    /// missing one is empty.
    pub fn visit(path: &Path, offset: u64, visit: impl FnMut(u64, Entry)) -> Result<u64> {
        let Some(mut file) = files::open_if_present(path)? else {
            return Ok(0);
        };
        let length = files::length(&file, path)?;
        if offset == length {
            return Ok(offset);
        }
        let offset = if offset > length { 0 } else { offset };
        file.seek(SeekFrom::Start(offset)).context("read", path)?;
        let mut lines = Self::new(file, offset).whole_only();
        lines.visit_rest(visit).context("read", path)?;
        Ok(lines.position())
    }

    fn visit_rest(&mut self, mut visit: impl FnMut(u64, Entry)) -> io::Result<()> {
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
        Self {
            source,
            buffer: vec![0; FIRST_BUFFER_SIZE],
            start: 0,
            end: 0,
            offset,
            overlong_start: None,
            whole_only: false,
        }
    }

    /// Holds back a last line that has no line end yet, since its writer may be at work.
    pub fn whole_only(self) -> Self {
        Self {
            whole_only: true,
            ..self
        }
    }

    /// Where the first line begins that has not been handed out.
    pub fn position(&self) -> u64 {
        self.overlong_start.unwrap_or(self.offset)
    }

    /// The next line, or `None` at the present end of the log.
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        while let Some(length) = self.next_line_length()? {
            let offset = self.offset;
            let range = self.start..self.start + length;
            self.consume(length);
            if let Some(offset) = self.overlong_start.take() {
                return Ok(Some(Line {
                    offset,
                    entry: None,
                }));
            }
            let is_blank = line_content(&self.buffer[range.clone()])
                .trim_ascii()
                .is_empty();
            if !is_blank {
                let entry = Entry::parse(line_content(&self.buffer[range]));
                return Ok(Some(Line { offset, entry }));
            }
        }
        Ok(None)
    }

    /// Reads until the buffer holds the next line, and gives its length with its line end.
    fn next_line_length(&mut self) -> io::Result<Option<usize>> {
        loop {
            if let Some(index) = memchr::memchr(b'\n', &self.buffer[self.start..self.end]) {
                return Ok(Some(index + 1));
            }
            if !self.read_more()? {
                break;
            }
        }
        let has_unfinished_line = self.buffered() > 0 || self.overlong_start.is_some();
        if self.whole_only || !has_unfinished_line {
            return Ok(None);
        }
        Ok(Some(self.buffered()))
    }

    fn buffered(&self) -> usize {
        self.end - self.start
    }

    fn consume(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    /// Says whether there was any more.
    fn read_more(&mut self) -> io::Result<bool> {
        if self.buffered() >= LINE_LIMIT {
            self.overlong_start.get_or_insert(self.offset);
            self.consume(self.buffered());
        }
        let is_full = self.end == self.buffer.len();
        let holds_one_line = self.start == 0;
        if is_full && (holds_one_line || self.buffer.len() < USUAL_BUFFER_SIZE) {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        self.end = self.buffered();
        self.start = 0;
        let length = self.source.read(&mut self.buffer[self.end..])?;
        self.end += length;
        Ok(length > 0)
    }
}

/// `line` without a byte order mark or a line end.
#[inline]
fn line_content(line: &[u8]) -> &[u8] {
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
        let log = format!(
            "\u{feff}{entry}\r\n\n{entry}{}\n{entry}",
            "y".repeat(3 * LINE_LIMIT)
        );
        let mut lines = Lines::new(log.as_bytes(), 0);
        let mut seen = Vec::new();
        while let Some(line) = lines.next_line().unwrap() {
            seen.push((
                line.offset as usize,
                line.entry.map(|entry| entry.message()),
            ));
        }
        assert_eq!(
            seen,
            [
                (0, Some("x".into())),
                (33, None),
                (log.len() - entry.len(), Some("x".into()))
            ]
        );
    }
}
