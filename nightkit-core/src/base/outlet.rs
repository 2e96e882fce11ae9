//! Writing to stdout or stderr without ever depending on whoever reads it.
//!
//! A thread does the writing, and only that thread can block. A reader that takes nothing for
//! [`STALLED_AFTER`] is not waited for until it reads again.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How far the reader may fall behind.
const BACKLOG_LIMIT: usize = 8 << 20;
const STALLED_AFTER: Duration = Duration::from_secs(10);
const GAP_NOTICE: &[u8] = b"\n[some output is left out here, since nobody was reading it]\n";

/// This process's stdout.
pub(crate) static STDOUT: Outlet = Outlet::new(write_to_stdout);
/// This process's stderr.
pub(crate) static STDERR: Outlet = Outlet::new(write_to_stderr);

/// One stream, and what waits to be written to it. Once it is closed the bytes are dropped.
pub(crate) struct Outlet {
    write: fn(&[u8]) -> io::Result<()>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

struct Queue {
    pieces: VecDeque<Vec<u8>>,
    /// How many bytes are not yet written, with those of the write under way.
    backlog: usize,
    /// When the write under way began.
    writing_since: Option<Instant>,
    has_thread: bool,
    is_dropping: bool,
}

impl Queue {
    fn time_until_stalled(&self) -> Duration {
        let blocked_for = self.writing_since.map(|since| since.elapsed());
        STALLED_AFTER.saturating_sub(blocked_for.unwrap_or_default())
    }

    fn is_stalled(&self) -> bool {
        self.time_until_stalled().is_zero()
    }

    fn push(&mut self, bytes: &[u8]) {
        self.backlog += bytes.len();
        self.pieces.push_back(bytes.to_vec());
    }
}

impl Outlet {
    const fn new(write: fn(&[u8]) -> io::Result<()>) -> Self {
        Self {
            write,
            queue: Mutex::new(Queue {
                pieces: VecDeque::new(),
                backlog: 0,
                writing_since: None,
                has_thread: false,
                is_dropping: false,
            }),
            changed: Condvar::new(),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues `bytes`, or drops them if a stalled reader has left no room.
    pub fn send(&'static self, bytes: &[u8]) {
        let mut queue = self.queue();
        if !queue.has_thread {
            let thread = std::thread::Builder::new().spawn(|| self.write_for_ever());
            if thread.is_err() {
                // The message may be the one that tells of the shortage.
                let _ = (self.write)(bytes);
                return;
            }
            queue.has_thread = true;
        }
        let has_no_room = queue.backlog > BACKLOG_LIMIT && queue.is_stalled();
        if !has_no_room {
            queue.push(bytes);
        } else if !queue.is_dropping {
            queue.push(GAP_NOTICE);
        }
        queue.is_dropping = has_no_room;
        self.changed.notify_all();
    }

    /// Whether the sender should wait for a reader that is slow, and yet reading.
    pub fn is_full(&self) -> bool {
        let queue = self.queue();
        queue.backlog > BACKLOG_LIMIT && !queue.is_stalled()
    }

    /// Waits until all is written, or the reader has stalled.
    pub fn flush(&self) {
        let mut queue = self.queue();
        while queue.backlog > 0 && !queue.is_stalled() {
            let limit = queue.time_until_stalled();
            let woken = self.changed.wait_timeout(queue, limit);
            (queue, _) = woken.unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn write_for_ever(&self) {
        let mut queue = self.queue();
        loop {
            let Some(piece) = queue.pieces.pop_front() else {
                let woken = self.changed.wait(queue);
                queue = woken.unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            queue.writing_since = Some(Instant::now());
            drop(queue);
            let _ = (self.write)(&piece);
            queue = self.queue();
            queue.writing_since = None;
            queue.backlog -= piece.len();
            self.changed.notify_all();
        }
    }
}

fn write_to_stdout(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}

fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    io::stderr().write_all(bytes)
}
