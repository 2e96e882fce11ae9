//! Taking a check's output as it comes: passing it on, looking for `expect`, and keeping its end.

use std::time::Duration;

use nightkit_core::base::{cli, clock, secrets};
use nightkit_core::model::config::Check;
use nightkit_core::sys::process::{Relay, Sink, Stream};
use nightkit_core::sys::results::Collector;
use nightkit_core::{Error, Result};
use regex::bytes::Regex;

/// `expect` is looked for in pieces of the output that overlap by this much, so a match may be this
/// long.
const WINDOW: usize = 256 << 10;
/// How much of the end of a failing check's output goes into the record.
const TAIL: usize = 3000;

fn expected_pattern(check: &Check) -> Result<Option<Regex>> {
    let Some(expect) = &check.expect else {
        return Ok(None);
    };
    expect
        .compile()
        .map(Some)
        .map_err(|error| Error::refused(format!("an `expect` cannot be used: {error}")))
}

/// Takes a check's output as it comes.
#[derive(Default)]
pub struct CheckOutput {
    pub relay: Option<Relay>,
    pub collector: Option<Collector>,
    /// Until it has matched.
    expected: Option<Regex>,
    /// The end of the output so far.
    pub window: Vec<u8>,
    /// Where in the window a match may begin. What is before only tells `^` and `\b` what came
    /// before.
    start: usize,
}

/// What the end of the window is.
#[derive(PartialEq)]
enum Edge {
    EndOfOutput,
    /// A match that reaches it may owe itself to the cut.
    Cut,
}

impl CheckOutput {
    pub fn of(check: &Check) -> Result<Self> {
        Ok(Self {
            expected: expected_pattern(check)?,
            ..Self::default()
        })
    }

    /// Says that nothing more comes, and ends the last line.
    pub fn end(&mut self) {
        self.search(Edge::EndOfOutput);
        if self.window.last().is_some_and(|&last| last != b'\n') {
            self.take(Stream::Out, b"\n");
        }
    }

    pub fn is_expect_met(&self) -> bool {
        self.expected.is_none()
    }

    fn search(&mut self, edge: Edge) {
        let Some(expected) = &self.expected else {
            return;
        };
        let Some(found) = expected.find_at(&self.window, self.start) else {
            return;
        };
        if edge == Edge::EndOfOutput || found.end() < self.window.len() {
            self.expected = None;
        }
    }
}

impl Sink for CheckOutput {
    fn take(&mut self, _: Stream, bytes: &[u8]) {
        if let Some(relay) = &mut self.relay {
            relay.send(bytes);
        }
        if let Some(collector) = &mut self.collector {
            collector.take(bytes);
        }
        self.window.extend_from_slice(bytes);
        if self.window.len() > 4 * WINDOW {
            self.search(Edge::Cut);
            self.window.drain(..self.window.len() - WINDOW);
            self.start = 4;
        }
    }

    fn is_full(&self) -> bool {
        self.relay.as_ref().is_some_and(Relay::is_full)
    }

    /// The check goes unnamed, since it may be a hidden one.
    fn still_running(&self, elapsed: Duration) {
        if self.relay.is_none() {
            let length = clock::length(elapsed);
            cli::say(format!("a check is still running, after {length}"));
        }
    }
}

/// Secrets are masked before the cut, which could otherwise leave the half of one that no longer
/// looks like it.
pub fn tail(output: &[u8]) -> String {
    let last_bytes = &output[output.len().saturating_sub(2 * TAIL)..];
    let text = secrets::mask(&String::from_utf8_lossy(last_bytes));
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL))..];
    let is_cut = end.len() < text.len();
    match end.split_once('\n') {
        Some((_, whole_lines)) if is_cut && !whole_lines.is_empty() => {
            whole_lines.trim_end().into()
        }
        _ => end.trim_end().into(),
    }
}
