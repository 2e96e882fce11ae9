//! The vault's files of which each worker has its own, most of them locks. A lock, unlike a pid, can
//! be seen from inside a sandbox, and death releases it.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use super::folder::Vault;
use crate::base::lock;
use crate::base::waiting::Patience;
use crate::model::ids::WorkerId;
use crate::{Error, Result};

/// The checks and the metric have time limits of their own, which end them long before this.
const LONGEST_GATE: Duration = Duration::from_hours(12);

fn with_long_patience(take: impl FnOnce() -> Result<File>) -> Result<File> {
    let patience = Patience {
        lock: LONGEST_GATE,
        ..Patience::current()?
    };
    patience.apply(take)
}

impl Vault {
    /// The first worker's files have no number.
    pub(crate) fn file_of(&self, worker: WorkerId, name: &str) -> PathBuf {
        if worker.is_first() {
            self.dir.join(name)
        } else {
            self.dir.join(format!("worker-{worker}.{name}"))
        }
    }

    /// Takes the lock of whoever prepares the tree of `worker`, or puts it to use by day.
    pub fn lock_work_tree(&self, worker: WorkerId) -> Result<File> {
        self.make("")?;
        match lock::try_take(&self.file_of(worker, "work-tree.lock"))? {
            Some(file) => Ok(file),
            None => Err(Error::refused(
                "another `nightbranch` command is using the work tree. Wait for it to end, then \
                 try again",
            )),
        }
    }

    /// Takes the lock of whoever reviews or merges the branch while the run waits. No iteration
    /// begins while it is held.
    pub fn lock_branch(&self) -> Result<File> {
        match lock::try_take(&self.dir.join("branch.lock"))? {
            Some(file) => Ok(file),
            None => Err(Error::refused(
                "another `nightbranch` command is at work. Wait for it to end, then try again",
            )),
        }
    }

    /// Whether that is held.
    pub fn is_branch_locked(&self) -> Result<bool> {
        lock::is_held(&self.dir.join("branch.lock"))
    }

    /// Takes the lock of whoever reads the messages of `channel`, unless another look has it.
    pub fn lock_messages(&self, channel: &str) -> Result<Option<File>> {
        lock::try_take(&self.make("alarms")?.join(format!("{channel}.lock")))
    }

    /// Shows the other workers that a command of `worker` is alive, for as long as the result is kept.
    pub fn show_life(&self, worker: WorkerId) -> Result<File> {
        self.make("")?;
        lock::share_file(&self.file_of(worker, "alive.lock"))
    }

    /// Whether any command does that.
    pub(crate) fn shows_life(&self, worker: WorkerId) -> Result<bool> {
        lock::is_shared(&self.file_of(worker, "alive.lock"))
    }

    /// Takes the lock that `worker` holds while it is in the queue.
    pub(crate) fn lock_landing(&self, worker: WorkerId) -> Result<File> {
        lock::take_file(&self.file_of(worker, "landing.lock"))
    }

    /// Whether that is held.
    pub(crate) fn is_landing(&self, worker: WorkerId) -> Result<bool> {
        lock::is_held(&self.file_of(worker, "landing.lock"))
    }

    /// Waits until no other worker's gate may be the baseline, and keeps it so.
    pub fn lock_baseline(&self) -> Result<File> {
        with_long_patience(|| lock::take_file(&self.dir.join("baseline.lock")))
    }

    /// Waits until nothing is being measured, and keeps it so while checks run.
    pub fn lock_for_checks(&self) -> Result<File> {
        with_long_patience(|| {
            let _turn = self.take_a_turn_at_the_machine()?;
            lock::share_file(&self.dir.join("checks.lock"))
        })
    }

    /// Waits until no checks run and nothing else is being measured, and keeps it so.
    pub fn lock_for_measuring(&self) -> Result<File> {
        with_long_patience(|| {
            let _turn = self.take_a_turn_at_the_machine()?;
            lock::take_file(&self.dir.join("checks.lock"))
        })
    }

    /// Without this, checks that keep overlapping would never let a measurement in.
    fn take_a_turn_at_the_machine(&self) -> Result<File> {
        lock::take_file(&self.dir.join("measuring.lock"))
    }

    /// The file that the running `episode` of `worker` keeps locked.
    pub(crate) fn episode_lock(&self, worker: WorkerId) -> PathBuf {
        self.file_of(worker, "episode.lock")
    }

    /// Whether an `episode` of `worker` is running.
    pub fn has_episode(&self, worker: WorkerId) -> Result<bool> {
        lock::is_held(&self.episode_lock(worker))
    }

    /// Whether one of any worker is.
    pub fn has_any_episode(&self) -> Result<bool> {
        for worker in WorkerId::all() {
            if self.has_episode(worker)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The file in which that `episode` lists the agent's processes.
    pub fn episode_processes(&self, worker: WorkerId) -> PathBuf {
        self.file_of(worker, "episode.processes")
    }
}
