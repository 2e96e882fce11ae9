//! Passing a child's output on without ever waiting for whoever reads it.

use std::io::{self, IsTerminal};

use super::output::Stream;
use crate::base::cli;
use crate::base::outlet::{Outlet, STDERR, STDOUT};

/// A longer line is broken, where lines get a label.
const LONGEST_LINE: usize = 64 << 10;

/// Writes to this process's stdout or stderr. Dropping it waits for all to be taken, unless the
/// reader has stalled.
pub struct Relay {
    outlet: &'static Outlet,
    /// Whether the bytes that would steer a terminal are spelled out.
    escapes_controls: bool,
    labeller: Option<Labeller>,
}

/// Keeps one worker's lines whole among those of the others, and says whose they are.
struct Labeller {
    label: String,
    open_line: Vec<u8>,
}

impl Relay {
    /// A relay to one of this process's streams.
    pub fn to(stream: Stream) -> Self {
        match stream {
            Stream::Out => Self {
                outlet: &STDOUT,
                escapes_controls: io::stdout().is_terminal(),
                // A program that reads the agent's output wants it as it came.
                labeller: Labeller::if_shared().filter(|_| io::stdout().is_terminal()),
            },
            Stream::Err => Self {
                outlet: &STDERR,
                escapes_controls: io::stderr().is_terminal(),
                labeller: Labeller::if_shared(),
            },
        }
    }

    /// A relay to stdout for our own drawing on a terminal.
    pub fn to_screen() -> Self {
        Self {
            outlet: &STDOUT,
            escapes_controls: false,
            labeller: None,
        }
    }

    /// Queues `bytes`.
    pub fn send(&mut self, bytes: &[u8]) {
        match &mut self.labeller {
            Some(labeller) => {
                let lines = labeller.whole_lines(bytes);
                self.write(&lines);
            }
            None => self.write(bytes),
        }
    }

    fn write(&self, bytes: &[u8]) {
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
        if self
            .labeller
            .as_ref()
            .is_some_and(|it| !it.open_line.is_empty())
        {
            self.send(b"\n");
        }
        self.outlet.flush();
    }
}

impl Labeller {
    fn if_shared() -> Option<Self> {
        Some(Self {
            label: cli::worker_label()?,
            open_line: Vec::new(),
        })
    }

    /// The lines that `bytes` complete, each with its label.
    fn whole_lines(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.open_line.extend_from_slice(piece);
            if self.open_line.len() > LONGEST_LINE && !piece.ends_with(b"\n") {
                self.open_line.push(b'\n');
            }
            if self.open_line.ends_with(b"\n") {
                lines.extend_from_slice(self.label.as_bytes());
                lines.append(&mut self.open_line);
            }
        }
        lines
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
    fn a_line_gets_its_label_once_it_is_whole() {
        let mut labeller = Labeller {
            label: "> ".into(),
            open_line: Vec::new(),
        };
        assert_eq!(labeller.whole_lines(b"a\nb"), b"> a\n");
        assert_eq!(labeller.whole_lines(b"c\n\n"), b"> bc\n> \n");
    }

    #[test]
    fn control_bytes_are_spelled_out_but_line_ends_and_tabs_are_not() {
        assert_eq!(escape_controls(b"\x1b[2J\x7f\ta\r\n"), b"^[[2J^?\ta\r\n");
    }
}
