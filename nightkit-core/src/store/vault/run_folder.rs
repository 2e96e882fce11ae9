//! One run's folder in the vault, and reading the record in it.
//!
//! Beside the record lies the state that it folds to, stamped with the record's size and times.
//! While the stamp fits, no call reads the record at all. When it does not, the record is folded
//! from its first line.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::base::{files, text};
use crate::model::decisions::Decisions;
use crate::model::ids::{RunId, WorkerId};
use crate::model::run::{Event, Run};
use crate::sys::log::Lines;
use crate::{Context, Error, Result};

/// The version of the format in which records are written. Every earlier one can be read.
pub(super) const FORMAT: u32 = 2;
/// Another release may fold the same record differently, so it does not use this one's cache.
const FOLDED_BY: &str = concat!(env!("CARGO_PKG_VERSION"), ", format 2 with workers");
pub(super) const LINE_LIMIT: u64 = 64 << 20;
const CACHE_TRIES: u32 = 20;
const CACHE_PAUSE: Duration = Duration::from_millis(3);

/// One line of the record.
#[derive(Serialize, Deserialize)]
pub(super) struct RecordLine<E> {
    pub at: Time,
    #[serde(default, skip_serializing_if = "WorkerId::is_first")]
    pub worker: WorkerId,
    #[serde(flatten)]
    pub event: E,
}

/// Differs whenever the record has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    length: u64,
    inode: u64,
    changed: i64,
    changed_nanos: i64,
}

/// The state of a record.
pub(super) struct Folded {
    pub run: Run,
    /// The length of its whole lines. What follows them was torn by a crash, and never
    /// acknowledged.
    pub length: u64,
}

#[derive(Serialize, Deserialize)]
struct Cache<R> {
    release: String,
    stamp: Stamp,
    run: R,
}

/// One run's folder in the vault.
#[derive(Clone, Debug)]
pub struct RunFolder {
    /// The run's id.
    pub id: RunId,
    /// The folder.
    pub dir: PathBuf,
}

impl RunFolder {
    pub(super) fn at(dir: PathBuf) -> Self {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        Self {
            id: RunId::from(&*name),
            dir,
        }
    }

    /// Its place among the vault's runs, from 1.
    pub fn number(&self) -> u64 {
        self.id
            .split('-')
            .nth(1)
            .and_then(|number| number.parse::<u32>().ok())
            .map_or(0, u64::from)
    }

    /// The copy of the run's log.
    pub fn log(&self) -> PathBuf {
        self.dir.join("log")
    }

    /// The copy of the mission, as it last stood untampered.
    pub fn mission(&self) -> PathBuf {
        self.dir.join("mission")
    }

    /// The output of the hidden checks that failed in the last gate.
    pub fn hidden_output(&self) -> PathBuf {
        self.dir.join("hidden-output.txt")
    }

    pub(super) fn record(&self) -> PathBuf {
        self.dir.join("record.jsonl")
    }

    /// The record's present stamp.
    pub fn stamp(&self) -> Option<Stamp> {
        let file = fs::metadata(self.record()).ok()?;
        Some(Stamp {
            length: file.len(),
            inode: file.ino(),
            changed: file.ctime(),
            changed_nanos: file.ctime_nsec(),
        })
    }

    /// The run's state, as the first worker sees it. It takes no lock and writes nothing.
    pub fn state(&self) -> Result<Run> {
        // Another worker may be between writing the record and writing the cache.
        for _ in 0..CACHE_TRIES {
            if let Some(Folded { mut run, .. }) = self.read_cache() {
                run.select_worker(WorkerId::FIRST);
                return Ok(run);
            }
            if !self.was_just_written() {
                break;
            }
            std::thread::sleep(CACHE_PAUSE);
        }
        self.replay(|_, _, _| {})
    }

    fn was_just_written(&self) -> bool {
        let written = fs::metadata(self.record()).and_then(|record| record.modified());
        written.is_ok_and(|at| {
            at.elapsed()
                .is_ok_and(|age| age < CACHE_PAUSE * CACHE_TRIES)
        })
    }

    /// Folds the whole record, and shows `visit` each event with the state before it.
    pub fn replay(&self, visit: impl FnMut(Time, &Event, &Run)) -> Result<Run> {
        Ok(self.fold(visit)?.run)
    }

    /// Shows `decisions` the record and then the copy of the log, and gives the run's state.
    pub fn replay_into(&self, decisions: &mut Decisions) -> Result<Run> {
        let run = self.replay(|at, event, before| decisions.event(at, event, before))?;
        Lines::each(&self.log(), |offset, entry| decisions.entry(offset, &entry))?;
        Ok(run)
    }

    pub(super) fn fold(&self, mut visit: impl FnMut(Time, &Event, &Run)) -> Result<Folded> {
        let path = self.record();
        let file = files::open(&path, File::options().read(true));
        let mut reader = BufReader::new(file.map_err(|error| self.corrupt(error.to_string()))?);
        let mut run = Run::default();
        let mut length = 0;
        let mut bytes = Vec::new();
        for number in 1.. {
            bytes.clear();
            let mut one_line = reader.by_ref().take(LINE_LIMIT);
            let read = one_line
                .read_until(b'\n', &mut bytes)
                .context("read", &path)? as u64;
            if !bytes.ends_with(b"\n") && read < LINE_LIMIT {
                break;
            }
            let line = parse_line(&bytes, number).map_err(|problem| self.corrupt(problem))?;
            run.select_worker(line.worker);
            visit(line.at, &line.event, &run);
            run.apply(line.at, &line.event);
            length += read;
        }
        if length == 0 {
            return Err(self.corrupt("it is empty".into()));
        }
        run.select_worker(WorkerId::FIRST);
        Ok(Folded { run, length })
    }

    fn corrupt(&self, problem: String) -> Error {
        Error::Record {
            path: self.record(),
            problem,
        }
    }

    /// The cached state, if it is whole and is of the record as it stands.
    pub(super) fn read_cache(&self) -> Option<Folded> {
        let bytes = files::read(&self.dir.join("state"), 4 * LINE_LIMIT).ok()??;
        let mut lines = str::from_utf8(&bytes).ok()?.lines();
        let digest = lines.next()?;
        let json = lines.next()?;
        if digest != text::digest(json) {
            return None;
        }
        let cache: Cache<Run> = serde_json::from_str(json).ok()?;
        if cache.release != FOLDED_BY || Some(cache.stamp) != self.stamp() {
            return None;
        }
        Some(Folded {
            run: cache.run,
            length: cache.stamp.length,
        })
    }

    /// Written in place and never synced, which is what makes a call fast. The digest exposes a
    /// torn one, and failing to write it costs the next call only time.
    pub(super) fn write_cache(&self, folded: &Folded) {
        if let Some(stamp) = self.stamp()
            && stamp.length == folded.length
        {
            let _ = self.try_to_write_cache(&Cache {
                release: FOLDED_BY.into(),
                stamp,
                run: &folded.run,
            });
        }
    }

    fn try_to_write_cache(&self, cache: &Cache<&Run>) -> io::Result<()> {
        let json = serde_json::to_string(cache)?;
        let content = format!("{}\n{json}\n", text::digest(&json));
        let path = self.dir.join("state");
        let file = files::open(&path, File::options().write(true).create(true))?;
        file.write_all_at(content.as_bytes(), 0)?;
        if file.metadata()?.len() > content.len() as u64 {
            file.set_len(content.len() as u64)?;
        }
        Ok(())
    }
}

fn parse_line(bytes: &[u8], number: u64) -> std::result::Result<RecordLine<Event>, String> {
    let line: RecordLine<Event> = serde_json::from_slice(bytes)
        .map_err(|error| format!("line {number}: {}", text::clip(&error.to_string(), 120)))?;
    if let Event::Opened(opening) = &line.event
        && opening.format > FORMAT
    {
        return Err(format!(
            "it is in format {}, which needs a newer nightkit",
            opening.format
        ));
    }
    if matches!(line.event, Event::Opened(_)) != (number == 1) {
        return Err(format!("line {number} is out of place"));
    }
    Ok(line)
}
