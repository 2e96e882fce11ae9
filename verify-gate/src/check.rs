//! Running one check, and reading its verdict from how it ended and what it printed.

use std::path::Path;
use std::time::Duration;

use nightkit_core::config::Check;
use nightkit_core::process::{self, Death, Relay, Sink, Stream, Wiring};
use nightkit_core::run::{CheckResult, Verdict};
use nightkit_core::units::Span;
use nightkit_core::{Error, Result, text};
use regex::bytes::{Regex, RegexBuilder};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);
/// `expect` is looked for in pieces of the output that overlap by this much, so a match may be this long.
const WINDOW: usize = 256 << 10;
/// How much of the end of a failing check's output goes into the record.
const TAIL: usize = 3000;

/// A check, and how it is to be run.
pub struct Job<'a> {
    pub check: Check,
    pub folder: &'a Path,
    /// Its output goes nowhere but to the caller.
    pub quiet: bool,
}

/// A check of a bare command, which is its own name.
pub fn of_command(command: &str) -> Check {
    Check::of_command(command)
}

struct Output {
    relay: Option<Relay>,
    /// Until it has matched.
    expected: Option<Regex>,
    /// The end of the output so far.
    window: Vec<u8>,
    /// Where in the window a match may begin. What is before only tells `^` and `\b` what came before.
    start: usize,
}

impl Output {
    /// Unless this is the end, a match that reaches the edge of the window may owe itself to the edge.
    fn search(&mut self, is_end: bool) {
        let counts = |found: regex::bytes::Match| is_end || found.end() < self.window.len();
        self.expected.take_if(|expected| expected.find_at(&self.window, self.start).is_some_and(counts));
    }
}

impl Sink for Output {
    fn take(&mut self, _: Stream, bytes: &[u8]) {
        self.relay.iter_mut().for_each(|relay| relay.send(bytes));
        self.window.extend_from_slice(bytes);
        if self.window.len() > 4 * WINDOW {
            self.search(false);
            self.window.drain(..self.window.len() - WINDOW);
            self.start = 4;
        }
    }

    fn is_full(&self) -> bool {
        self.relay.as_ref().is_some_and(Relay::is_full)
    }
}

impl Job<'_> {
    /// Gives the result, and more of the end of the output than the result keeps. `timeout` wins over the check's.
    pub fn run(&self, timeout: Option<Span>) -> Result<(CheckResult, Vec<u8>)> {
        let check = &self.check;
        let expected =
            check.expect.as_ref().map(|expect| RegexBuilder::new(&expect.0).multi_line(true).crlf(true).build());
        let expected =
            expected.transpose().map_err(|error| Error::refused(format!("an `expect` cannot be used: {error}")))?;
        let relay = (!self.quiet).then(|| Relay::to(Stream::Err));
        let mut output = Output { relay, expected, window: Vec::new(), start: 0 };
        let timeout = timeout.or(check.timeout).map_or(DEFAULT_TIMEOUT, |span| span.0);
        let mut command = process::shell(&check.run);
        command.current_dir(self.folder);
        let death = process::run(
            command,
            Wiring::Together,
            if timeout.is_zero() { Duration::MAX } else { timeout },
            &mut output,
        )?;
        output.search(true);
        if output.window.last().is_some_and(|&last| last != b'\n') {
            output.take(Stream::Out, b"\n");
        }
        let (status, why) = match death {
            None => (Verdict::Fail, format!("timed out after {}", Span(timeout))),
            Some(Death::Exit(0)) if output.expected.is_some() => {
                (Verdict::Unknown, "its output does not match `expect`".into())
            }
            Some(Death::Exit(0)) => (Verdict::Pass, String::new()),
            Some(Death::Exit(126)) => (Verdict::Unknown, "a command could not be run: exit 126".into()),
            Some(Death::Exit(127)) => (Verdict::Unknown, "a command was not found: exit 127".into()),
            Some(death) => (Verdict::Fail, death.to_string()),
        };
        let tail = if status == Verdict::Pass { String::new() } else { tail(&output.window) };
        let result = CheckResult {
            name: check.name.clone(),
            status,
            why,
            output: tail,
            scope: check.scope.clone(),
            hidden: false,
        };
        Ok((result, output.window))
    }
}

/// Secrets are masked before the cut, which could otherwise leave the half of one that no longer looks like it.
fn tail(output: &[u8]) -> String {
    let text = text::without_secrets(&String::from_utf8_lossy(&output[output.len().saturating_sub(2 * TAIL)..]));
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL))..];
    let whole_lines =
        end.split_once('\n').map(|(_, rest)| rest).filter(|rest| end.len() < text.len() && !rest.is_empty());
    whole_lines.unwrap_or(end).trim_end().into()
}

/// Runs a check in `folder` without showing or recording anything, for `nightkit doctor`.
pub fn try_out(check: &Check, folder: &Path) -> Result<CheckResult> {
    Job { check: check.clone(), folder, quiet: true }.run(None).map(|(result, _)| result)
}
