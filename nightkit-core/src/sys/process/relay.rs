//! Passing a child's output on without ever waiting for whoever reads it.

use std::io::{self, IsTerminal};

use super::output::Stream;
use crate::base::outlet::{Outlet, STDERR, STDOUT};

/// Writes to this process's stdout or stderr. Dropping it waits for all to be taken, unless the
/// reader has stalled.
pub struct Relay {
    outlet: &'static Outlet,
    /// Whether the bytes that would steer a terminal are spelled out.
    escapes_controls: bool,
}

impl Relay {
    /// A relay to one of this process's streams.
    pub fn to(stream: Stream) -> Self {
        match stream {
            Stream::Out => Self {
                outlet: &STDOUT,
                escapes_controls: io::stdout().is_terminal(),
            },
            Stream::Err => Self {
                outlet: &STDERR,
                escapes_controls: io::stderr().is_terminal(),
            },
        }
    }

    /// A relay to stdout for our own drawing on a terminal.
    pub fn to_screen() -> Self {
        Self {
            outlet: &STDOUT,
            escapes_controls: false,
        }
    }

    /// Queues `bytes`.
    pub fn send(&mut self, bytes: &[u8]) {
        if self.escapes_controls {
            self.outlet.send(&escape_controls(bytes));
        } else {
            self.outlet.send(bytes);
        }
    }

    /// Whether the reader has fallen too far behind.
    pub fn is_full(&self) -> bool {
        self.outlet.is_full()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.outlet.flush();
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
