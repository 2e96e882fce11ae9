//! Passing a child's output on without ever waiting for whoever reads it.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::output::Stream;

/// How far the reader may fall behind before the child is left to wait.
const BACKLOG_LIMIT: usize = 8 << 20;
/// How long a reader that takes nothing is waited for at the end.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Writes to this process's stdout or stderr from a thread, which starts with the first byte. Once
/// the stream is closed the bytes are dropped. Dropping the relay waits for the backlog to be
/// taken.
pub struct Relay {
    stream: Stream,
    control_bytes: ControlBytes,
    /// How many bytes are queued and not yet written.
    backlog: Arc<AtomicUsize>,
    thread: Option<WriterThread>,
}

/// What becomes of the bytes that would steer a terminal, if the stream is one.
#[derive(Clone, Copy, PartialEq)]
enum ControlBytes {
    Escape,
    Pass,
}

struct WriterThread {
    queue: Sender<Vec<u8>>,
    /// Nothing is sent on it. It closes when the thread ends.
    ended: Receiver<()>,
}

impl Relay {
    /// A relay to one of this process's streams.
    pub fn to(stream: Stream) -> Self {
        Self::new(stream, ControlBytes::Escape)
    }

    /// A relay to stdout for our own drawing on a terminal.
    pub fn to_screen() -> Self {
        Self::new(Stream::Out, ControlBytes::Pass)
    }

    fn new(stream: Stream, control_bytes: ControlBytes) -> Self {
        Self {
            stream,
            control_bytes,
            backlog: Arc::default(),
            thread: None,
        }
    }

    /// Queues `bytes`.
    pub fn send(&mut self, bytes: &[u8]) {
        let start = || WriterThread::start(self.stream, self.control_bytes, self.backlog.clone());
        let thread = self.thread.get_or_insert_with(start);
        self.backlog.fetch_add(bytes.len(), SeqCst);
        if thread.queue.send(bytes.to_vec()).is_err() {
            self.backlog.store(0, SeqCst);
        }
    }

    /// Whether the reader has fallen too far behind.
    pub fn is_full(&self) -> bool {
        self.backlog.load(SeqCst) > BACKLOG_LIMIT
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let Some(WriterThread { queue, ended }) = self.thread.take() else {
            return;
        };
        drop(queue);
        loop {
            let backlog_before = self.backlog.load(SeqCst);
            let is_still_writing =
                ended.recv_timeout(DRAIN_TIMEOUT) == Err(RecvTimeoutError::Timeout);
            let reader_took_some = self.backlog.load(SeqCst) < backlog_before;
            if !is_still_writing || !reader_took_some {
                return;
            }
        }
    }
}

impl WriterThread {
    fn start(stream: Stream, control_bytes: ControlBytes, backlog: Arc<AtomicUsize>) -> Self {
        let (queue, pieces) = mpsc::channel::<Vec<u8>>();
        let (alive, ended) = mpsc::channel();
        // If no thread can be had, `pieces` is dropped and the output with it. The child goes on.
        let _ = std::thread::Builder::new().spawn(move || {
            let _alive: Sender<()> = alive;
            let must_escape = control_bytes == ControlBytes::Escape && is_terminal(stream);
            for piece in pieces {
                let _ = if must_escape {
                    write(stream, &escape_controls(&piece))
                } else {
                    write(stream, &piece)
                };
                backlog.fetch_sub(piece.len(), SeqCst);
            }
        });
        Self { queue, ended }
    }
}

fn is_terminal(stream: Stream) -> bool {
    match stream {
        Stream::Out => io::stdout().is_terminal(),
        Stream::Err => io::stderr().is_terminal(),
    }
}

fn write(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Out => {
            io::stdout().write_all(bytes)?;
            io::stdout().flush()
        }
        Stream::Err => io::stderr().write_all(bytes),
    }
}

/// Spells out the bytes that would steer a terminal, as `cat -v` does.
fn escape_controls(bytes: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if byte.is_ascii_control() && !b"\n\r\t".contains(&byte) {
            escaped.extend([b'^', byte ^ 0x40]);
        } else {
            escaped.push(byte);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_bytes_are_spelled_out_but_line_ends_and_tabs_are_not() {
        assert_eq!(escape_controls(b"\x1b[2J\x7f\ta\r\n"), b"^[[2J^?\ta\r\n");
    }
}
