//! Passing a child's output on without ever waiting for whoever reads it.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::Stream;

/// How far the reader may fall behind before the child is left to wait.
const BACKLOG_LIMIT: usize = 8 << 20;
/// How long a reader that takes nothing is waited for at the end.
const PATIENCE: Duration = Duration::from_secs(10);

/// Writes to this process's stdout or stderr from a thread, which starts with the first byte. Once the stream is
/// closed the bytes are dropped. Dropping the relay waits for the backlog to be taken.
pub struct Relay {
    stream: Stream,
    /// Whether the bytes are our own, and may steer a terminal.
    trusted: bool,
    backlog: Arc<AtomicUsize>,
    /// The way to the thread, and a channel that closes when the thread ends.
    thread: Option<(Sender<Vec<u8>>, Receiver<()>)>,
}

impl Relay {
    /// A relay to one of this process's streams.
    pub fn to(stream: Stream) -> Self {
        Self { stream, trusted: false, backlog: Arc::default(), thread: None }
    }

    /// A relay to stdout for our own drawing on a terminal.
    pub fn to_screen() -> Self {
        Self { stream: Stream::Out, trusted: true, backlog: Arc::default(), thread: None }
    }

    /// Queues `bytes`.
    pub fn send(&mut self, bytes: &[u8]) {
        let (stream, trusted, backlog) = (self.stream, self.trusted, &self.backlog);
        let (queue, _) = self.thread.get_or_insert_with(|| start(stream, trusted, backlog.clone()));
        backlog.fetch_add(bytes.len(), SeqCst);
        if queue.send(bytes.to_vec()).is_err() {
            backlog.store(0, SeqCst);
        }
    }

    /// Whether the reader has fallen too far behind.
    pub fn is_full(&self) -> bool {
        self.backlog.load(SeqCst) > BACKLOG_LIMIT
    }
}

fn start(stream: Stream, trusted: bool, backlog: Arc<AtomicUsize>) -> (Sender<Vec<u8>>, Receiver<()>) {
    let ((queue, pieces), (alive, ended)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
    // If no thread can be had, `pieces` is dropped and the output with it; the child's work goes on.
    let _ = std::thread::Builder::new().spawn(move || {
        let _alive: Sender<()> = alive;
        let on_terminal = if stream == Stream::Out { io::stdout().is_terminal() } else { io::stderr().is_terminal() };
        for piece in pieces {
            let shown = if on_terminal && !trusted { harmless(&piece).into() } else { Cow::from(&piece) };
            let _ = match stream {
                Stream::Out => io::stdout().write_all(&shown).and_then(|()| io::stdout().flush()),
                Stream::Err => io::stderr().write_all(&shown),
            };
            backlog.fetch_sub(piece.len(), SeqCst);
        }
    });
    (queue, ended)
}

/// Spells out the bytes that would steer a terminal, as `cat -v` does.
fn harmless(bytes: &[u8]) -> Vec<u8> {
    let steers = |byte: u8| byte.is_ascii_control() && !b"\n\r\t".contains(&byte);
    bytes.iter().flat_map(|&byte| if steers(byte) { vec![b'^', byte ^ 0x40] } else { vec![byte] }).collect()
}

impl Drop for Relay {
    fn drop(&mut self) {
        let Some((queue, ended)) = self.thread.take() else { return };
        drop(queue);
        let mut before = self.backlog.load(SeqCst);
        while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) && self.backlog.load(SeqCst) < before {
            before = self.backlog.load(SeqCst);
        }
    }
}
