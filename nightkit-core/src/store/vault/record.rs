//! Appending to a run's record, which has one event on each line.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::folder::Vault;
use super::run_folder::{FORMAT, Folded, LINE_LIMIT, RecordLine, RunFolder};
use crate::base::{clock, files};
use crate::model::ids::WorkerId;
use crate::model::run::{Event, Opening, Run};
use crate::{Context, Result};

/// A record open for appending. Whoever holds one holds the vault's lock.
pub struct Record {
    pub folder: RunFolder,
    folded: Folded,
    /// Lines that are in the state and not yet on the disk.
    pending: Vec<u8>,
}

impl Record {
    pub fn open(folder: RunFolder) -> Result<Self> {
        let mut folded = match folder.read_cache() {
            Some(cached) => cached,
            None => {
                let folded = folder.fold(|_, _, _| {})?;
                folder.write_cache(&folded);
                folded
            }
        };
        folded.run.select_worker(WorkerId::FIRST);
        Ok(Self {
            folder,
            folded,
            pending: Vec::new(),
        })
    }

    /// Makes a new record the vault's current one. A crash on the way leaves the old one current.
    pub fn create(vault: &Vault, opening: Opening) -> Result<Self> {
        let run = vault.next_run_id(clock::now())?;
        let draft = vault.make("runs/new")?;
        let mut record = Self {
            folder: RunFolder::at(draft.clone()),
            folded: Folded {
                run: Run::default(),
                length: 0,
            },
            pending: Vec::new(),
        };
        let opening = Opening {
            format: FORMAT,
            run: run.clone(),
            ..opening
        };
        record.add(&Event::Opened(opening.into()))?;
        record.commit()?;
        files::sync_folder(&draft)?;

        record.folder = vault.run(&run);
        fs::rename(&draft, &record.folder.dir).context("create", &record.folder.dir)?;
        files::sync_folder(&vault.dir.join("runs"))?;
        vault.set_current(&run)?;
        Ok(record)
    }

    /// The state, with every event that has been added.
    pub fn run(&self) -> &Run {
        &self.folded.run
    }

    /// Says whose events follow.
    pub fn select_worker(&mut self, worker: WorkerId) {
        self.folded.run.select_worker(worker);
    }

    pub fn add(&mut self, event: &Event) -> Result<()> {
        let line = RecordLine {
            at: clock::now(),
            worker: self.run().worker_id(),
            event,
        };
        let bytes = serde_json::to_vec(&line).context("write", self.folder.record())?;
        if bytes.len() as u64 >= LINE_LIMIT {
            return Err(files::too_large(
                Path::new("one event of the record"),
                LINE_LIMIT,
            ));
        }
        self.pending.extend(bytes);
        self.pending.push(b'\n');
        self.folded.run.apply(line.at, event);
        Ok(())
    }

    /// Puts the added events on the disk, with one write and one sync.
    pub fn commit(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let path = self.folder.record();
        let length = self.folded.length;
        let file = files::open(&path, File::options().write(true).create(length == 0))
            .context("write", &path)?;
        if files::length(&file, &path)? != length {
            file.set_len(length).context("write", &path)?;
        }
        let written = file.write_all_at(&self.pending, length);
        if let Err(error) = written.and_then(|()| file.sync_data()) {
            // The caller reports exit 2, so nothing of this call should count.
            let _ = file.set_len(length);
            return Err(error).context("write", &path);
        }
        self.folded.length += self.pending.len() as u64;
        self.pending.clear();
        self.folder.write_cache(&self.folded);
        Ok(())
    }
}

/// Adds an alarm to the newest run's record. Unlike opening a night, this leaves the state folder
/// alone, since a watcher must not repair what it watches.
pub fn record_alarm(vault: &Vault, text: String) -> Result<()> {
    let _lock = vault.lock()?;
    let Some(folder) = vault.current()? else {
        return Ok(());
    };
    let mut record = Record::open(folder)?;
    record.add(&Event::Alarm { text })?;
    record.commit()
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
            assert_eq!(state(record.run()), states[lines]);
            record.add(&Event::LogCleared).and_then(|()| record.commit()).unwrap();
            assert_eq!(state(&folder.replay(|_, _, _| {}).unwrap()), state(record.run()));
            assert_eq!(state(&folder.state().unwrap()), state(record.run()));
        }
    }
}
