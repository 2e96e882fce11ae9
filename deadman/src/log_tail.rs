//! The newest checkpoints of a log. It is read from its end, so that a long night costs no more
//! than a short one.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use nightkit_core::base::clock::Time;
use nightkit_core::base::files;
use nightkit_core::model::log::Entry;
use nightkit_core::model::run::Checkpoint;
use nightkit_core::sys::log::Lines;
use nightkit_core::{Context, Result};

/// How many bytes of a log's end are read, in turn, until enough is found.
const TAIL_SIZES: [u64; 4] = [64 << 10, 1 << 20, 16 << 20, 256 << 20];

/// What the end of a log says.
#[derive(Default)]
pub struct LogTail {
    /// The newest checkpoints, the oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// The first entry that was read, whoever wrote it.
    pub first_entry: Option<Time>,
    /// The last entry of any level.
    pub last_entry: Option<Time>,
}

impl LogTail {
    /// Looks for `wanted` checkpoints. With `from`, only that speaker's entries count.
    pub fn read(log: &Path, wanted: usize, from: Option<&str>) -> Result<Self> {
        let mut tail = Self::default();
        let Some(file) = files::open_if_present(log)? else {
            return Ok(tail);
        };
        let length = files::length(&file, log)?;
        for size in TAIL_SIZES {
            let start = length.saturating_sub(size);
            tail = Self::scan(&file, start..length, wanted, from).context("read", log)?;
            if tail.checkpoints.len() == wanted || start == 0 {
                break;
            }
        }
        Ok(tail)
    }

    /// The range may begin inside a line, whose rest is then no entry and is passed over.
    fn scan(
        mut file: &File,
        range: Range<u64>,
        wanted: usize,
        from: Option<&str>,
    ) -> io::Result<Self> {
        file.seek(SeekFrom::Start(range.start))?;
        let mut lines = Lines::new(file.take(range.end - range.start), range.start);
        let mut tail = Self::default();
        let mut newest = VecDeque::<Entry>::new();
        while let Some(line) = lines.next_line()? {
            let Some(entry) = line.entry else { continue };
            tail.first_entry.get_or_insert(entry.at);
            if from.is_some() {
                let (_, extra) = entry.parts();
                if extra.from.as_deref() != from {
                    continue;
                }
            }
            tail.last_entry = Some(entry.at);
            if entry.is_checkpoint() {
                if newest.len() == wanted {
                    newest.pop_front();
                }
                newest.push_back(entry.to_owned());
            }
        }
        for entry in newest {
            tail.checkpoints.push(Checkpoint {
                at: entry.at,
                text: entry.message(),
            });
        }
        Ok(tail)
    }
}

/// Whether a file begins with an entry, and so has checkpoints of its own.
pub fn is_log(path: &Path) -> bool {
    let Ok(Some(file)) = files::open_if_present(path) else {
        return false;
    };
    let mut lines = Lines::new(file.take(TAIL_SIZES[0]), 0);
    matches!(lines.next_line(), Ok(Some(line)) if line.entry.is_some())
}
