//! The newest checkpoints of a log, read from its end so that a long night costs no more than a short one.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use nightkit_core::clock::Time;
use nightkit_core::log::{Entry, Lines};
use nightkit_core::run::Checkpoint;
use nightkit_core::{Doing, Result, files};

/// How much of a log's end is read, in turn, until enough is found.
const REACHES: [u64; 4] = [64 << 10, 1 << 20, 16 << 20, 256 << 20];

/// What the end of a log says.
#[derive(Default)]
pub struct Tail {
    /// The newest checkpoints, the oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// The first entry within reach, whoever wrote it.
    pub began: Option<Time>,
    /// The last entry of any level.
    pub spoke: Option<Time>,
}

impl Tail {
    /// Looks for `wanted` checkpoints. With `from`, only that speaker's entries count.
    pub fn read(log: &Path, wanted: usize, from: Option<&str>) -> Result<Self> {
        let Some(file) = files::open_if_present(log)? else { return Ok(Self::default()) };
        let (length, mut tail) = (files::length(&file, log)?, Self::default());
        for reach in REACHES {
            tail = Self::scan(&file, length.saturating_sub(reach), length, wanted, from).doing("read", log)?;
            if tail.checkpoints.len() == wanted || reach >= length {
                break;
            }
        }
        Ok(tail)
    }

    /// `start` may fall inside a line, whose rest is then no entry and is passed over.
    fn scan(mut file: &File, start: u64, end: u64, wanted: usize, from: Option<&str>) -> io::Result<Self> {
        file.seek(SeekFrom::Start(start))?;
        let mut lines = Lines::new(file.take(end - start), start);
        let (mut tail, mut newest) = (Self::default(), VecDeque::<Entry>::new());
        while let Some(line) = lines.next_line()? {
            let Some(entry) = line.entry else { continue };
            tail.began.get_or_insert(entry.at);
            if from.is_some_and(|name| entry.parts().1.from.as_deref() != Some(name)) {
                continue;
            }
            tail.spoke = Some(entry.at);
            if entry.is_checkpoint() {
                if newest.len() == wanted {
                    newest.pop_front();
                }
                newest.push_back(entry.to_owned());
            }
        }
        tail.checkpoints = newest.iter().map(|entry| Checkpoint { at: entry.at, text: entry.message() }).collect();
        Ok(tail)
    }
}

/// Whether a file begins with an entry, and so has checkpoints of its own.
pub fn is_log(path: &Path) -> bool {
    let Ok(Some(file)) = files::open_if_present(path) else { return false };
    matches!(Lines::new(file.take(REACHES[0]), 0).next_line(), Ok(Some(line)) if line.entry.is_some())
}
