//! A child's output, and where it goes.

use std::time::Duration;

/// One of a child's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Its stdout.
    Out,
    /// Its stderr.
    Err,
}

/// How the two outputs reach us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wiring {
    /// As one, in the order they were written.
    Together,
    /// Each by itself.
    Apart,
}

/// Where a child's output goes.
pub trait Sink {
    /// Takes the next piece. It must not block, or the child's deadline would wait for it.
    fn take(&mut self, stream: Stream, bytes: &[u8]);

    /// Whether the child should be left to wait before it writes more.
    fn is_full(&self) -> bool {
        false
    }

    /// Called less and less often while a long command runs, so that a person can be told.
    fn still_running(&self, _elapsed: Duration) {}
}
