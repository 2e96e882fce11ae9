//! A run's record: one event a line, only ever appended to.
//!
//! Beside it lies the state that it folds to, stamped with the record's size and times. While the stamp fits, no
//! call reads the record at all. When it does not, the record is folded from its first line.

use std::fs::{self, File, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Vault;
use crate::base::clock::{self, Time};
use crate::base::{files, text};
use crate::model::run::{Event, Opening, Run};
use crate::{Context, Error, Result};

/// The version of the format in which records are written. Every earlier one can be read.
const FORMAT: u32 = 2;
/// Another release may fold the same record differently, so it does not use this one's cached state.
const FOLDED_BY: &str = concat!(env!("CARGO_PKG_VERSION"), ", format 2");
const LINE_LIMIT: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Line<E> {
    at: Time,
    #[serde(flatten)]
    event: E,
}

/// Differs whenever the record has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.len(), file.ino(), file.ctime(), file.ctime_nsec())
    }
}

#[derive(Serialize, Deserialize)]
struct Folded<R> {
    release: String,
    stamp: Stamp,
    run: R,
}

/// One run's folder in the vault.
#[derive(Clone, Debug)]
pub struct RunFolder {
    /// The run's id.
    pub id: String,
    /// The folder.
    pub dir: PathBuf,
}

impl RunFolder {
    pub(crate) fn at(dir: PathBuf) -> Self {
        Self {
            id: dir
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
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

    fn record(&self) -> PathBuf {
        self.dir.join("record.jsonl")
    }

    /// The record's present stamp.
    pub fn stamp(&self) -> Option<Stamp> {
        fs::metadata(self.record()).ok().as_ref().map(Stamp::of)
    }

    /// The run's state. It takes no lock and writes nothing.
    pub fn state(&self) -> Result<Run> {
        self.folded()
            .map_or_else(|| self.replay(|_, _, _| {}), |(run, _)| Ok(run))
    }

    /// Folds the whole record, and shows `visit` each event with the state before it.
    pub fn replay(&self, visit: impl FnMut(Time, &Event, &Run)) -> Result<Run> {
        self.fold(visit).map(|(run, _)| run)
    }

    /// Also gives the length of the whole lines. What follows them was torn by a crash, and never acknowledged.
    fn fold(&self, mut visit: impl FnMut(Time, &Event, &Run)) -> Result<(Run, u64)> {
        let path = self.record();
        let ruined = |problem: String| Error::Record {
            path: path.clone(),
            problem,
        };
        let file = files::open(&path, File::options().read(true))
            .map_err(|error| ruined(error.to_string()))?;
        let (mut reader, mut bytes, mut run, mut length) =
            (BufReader::new(file), Vec::new(), Run::default(), 0);
        for number in 1.. {
            bytes.clear();
            let read = reader
                .by_ref()
                .take(LINE_LIMIT)
                .read_until(b'\n', &mut bytes)
                .context("read", &path)? as u64;
            if !bytes.ends_with(b"\n") && read < LINE_LIMIT {
                break;
            }
            let line: Line<Event> = serde_json::from_slice(&bytes).map_err(|error| {
                ruined(format!(
                    "line {number}: {}",
                    text::clip(&error.to_string(), 120)
                ))
            })?;
            match &line.event {
                Event::Opened(opening) if opening.format > FORMAT => {
                    return Err(ruined(format!(
                        "it is in format {}, which needs a newer nightkit",
                        opening.format
                    )));
                }
                event if matches!(event, Event::Opened(_)) != (number == 1) => {
                    return Err(ruined(format!("line {number} is out of place")));
                }
                event => visit(line.at, event, &run),
            }
            run.apply(line.at, &line.event);
            length += read;
        }
        if length == 0 {
            Err(ruined("it is empty".into()))
        } else {
            Ok((run, length))
        }
    }

    fn folded(&self) -> Option<(Run, u64)> {
        let bytes = files::read(&self.dir.join("state"), 4 * LINE_LIMIT).ok()??;
        let mut lines = str::from_utf8(&bytes).ok()?.lines();
        let json = lines
            .next()
            .zip(lines.next())
            .filter(|(digest, json)| *digest == text::digest(json))?
            .1;
        let folded: Folded<Run> = serde_json::from_str(json).ok()?;
        let fits = folded.release == FOLDED_BY && Some(folded.stamp) == self.stamp();
        fits.then_some((folded.run, folded.stamp.0))
    }
}

/// A record open for appending. Whoever holds one holds the vault's lock.
pub struct Record {
    pub folder: RunFolder,
    pub run: Run,
    length: u64,
    /// Lines that are in `run` and not yet on the disk.
    pending: Vec<u8>,
}

impl Record {
    pub fn open(folder: RunFolder) -> Result<Self> {
        let cached = folder.folded();
        let stale = cached.is_none();
        let (run, length) = cached.map_or_else(|| folder.fold(|_, _, _| {}), Ok)?;
        let record = Self {
            folder,
            run,
            length,
            pending: Vec::new(),
        };
        if stale {
            record.keep_state();
        }
        Ok(record)
    }

    /// Makes a new record the vault's current one. A crash on the way leaves the old one current.
    pub fn create(vault: &Vault, opening: Opening, then: Vec<Event>) -> Result<Self> {
        let run = vault.next_run_id(clock::now())?;
        let (draft, folder) = (vault.make("runs/new")?, vault.dir.join("runs").join(&run));
        let mut record = Self {
            folder: RunFolder::at(draft.clone()),
            run: Run::default(),
            length: 0,
            pending: vec![],
        };
        record.add(&Event::Opened(Box::new(Opening {
            format: FORMAT,
            run: run.clone(),
            ..opening
        })))?;
        then.iter().try_for_each(|event| record.add(event))?;
        record.commit()?;
        files::sync_folder(&draft)?;
        fs::rename(&draft, &folder).context("create", &folder)?;
        files::sync_folder(&vault.dir.join("runs"))?;
        vault.set_current(&run)?;
        Ok(Self {
            folder: RunFolder::at(folder),
            ..record
        })
    }

    pub fn add(&mut self, event: &Event) -> Result<()> {
        let line = Line {
            at: clock::now(),
            event,
        };
        let bytes = serde_json::to_vec(&line).context("write", self.folder.record())?;
        if bytes.len() as u64 >= LINE_LIMIT {
            return Err(files::too_large(
                Path::new("one event of the record"),
                LINE_LIMIT,
            ));
        }
        self.pending.extend(bytes.iter().chain(b"\n"));
        self.run.apply(line.at, event);
        Ok(())
    }

    /// Puts the added events on the disk, with one write and one sync.
    pub fn commit(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let path = self.folder.record();
        let file = files::open(&path, File::options().write(true).create(self.length == 0))
            .context("write", &path)?;
        if files::length(&file, &path)? != self.length {
            file.set_len(self.length).context("write", &path)?;
        }
        if let Err(error) = file
            .write_all_at(&self.pending, self.length)
            .and_then(|()| file.sync_data())
        {
            // The caller reports exit 2, so nothing of this call should count.
            let _ = file.set_len(self.length);
            return Err(error).context("write", &path);
        }
        self.length += std::mem::take(&mut self.pending).len() as u64;
        self.keep_state();
        Ok(())
    }

    /// Written in place and never synced, which is what makes a call fast. The digest exposes a torn one, and
    /// failing to write it costs the next call only time.
    fn keep_state(&self) {
        let write = || -> Option<()> {
            let stamp = self.folder.stamp().filter(|stamp| stamp.0 == self.length)?;
            let folded = Folded {
                release: FOLDED_BY.into(),
                stamp,
                run: &self.run,
            };
            let json = serde_json::to_string(&folded).ok()?;
            let file = files::open(
                &self.folder.dir.join("state"),
                File::options().write(true).create(true),
            )
            .ok()?;
            let bytes = format!("{}\n{json}\n", text::digest(&json));
            file.write_all_at(bytes.as_bytes(), 0).ok()?;
            if file.metadata().ok()?.len() > bytes.len() as u64 {
                file.set_len(bytes.len() as u64).ok()
            } else {
                None
            }
        };
        write();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A real night's record, with nearly every kind of event.
    const RECORD: &[u8] = include_bytes!(
        "../../../../tests/fixtures/format-1/vault/runs/20261225-1-cc6aa5/record.jsonl"
    );

    fn state(run: &Run) -> String {
        serde_json::to_string(run).unwrap()
    }

    proptest::proptest! {
        #[test]
        fn a_record_cut_at_any_byte_folds_to_a_prefix_of_its_state_and_can_go_on(cut in 0..=RECORD.len()) {
            let scratch = tempfile::tempdir().unwrap();
            let (folder, mut states) = (RunFolder::at(scratch.path().into()), Vec::new());
            fs::write(folder.record(), RECORD).unwrap();
            let last = folder.replay(|_, _, before| states.push(state(before))).unwrap();
            states.push(state(&last));

            fs::write(folder.record(), &RECORD[..cut]).unwrap();
            let lines = RECORD[..cut].iter().filter(|&&byte| byte == b'\n').count();
            let Ok(mut record) = Record::open(folder.clone()) else {
                assert_eq!(lines, 0);
                return Ok(());
            };
            assert_eq!(state(&record.run), states[lines]);
            record.add(&Event::LogCleared).and_then(|()| record.commit()).unwrap();
            assert_eq!(state(&folder.replay(|_, _, _| {}).unwrap()), state(&record.run));
            assert_eq!(state(&folder.state().unwrap()), state(&record.run));
        }
    }
}
