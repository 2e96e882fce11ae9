//! The manners that every tool shares: exit codes, data on stdout and talk on stderr.

use std::io::{self, BufWriter, Read, Write};

use std::process::ExitCode;
use std::sync::OnceLock;

use serde::Serialize;

use crate::base::outlet::STDERR;
use crate::base::{secrets, text};

use crate::{Context, Error, Result};

/// The kit's one vocabulary of exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Go on; it passed; all is well.
    Yes = 0,
    /// Stop; it failed; there is an alarm.
    No = 1,
    /// Could not tell: bad usage, bad config, unreadable state or a refused call.
    Unknown = 2,
    /// Try again later, as `EX_TEMPFAIL` of sysexits.
    Later = 75,
    /// Cut short, as timeout(1) reports it.
    Cut = 124,
}

impl From<bool> for Exit {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

static TOOL: OnceLock<&str> = OnceLock::new();
static WORKER: OnceLock<u32> = OnceLock::new();

/// Has all that this process says from now on begin with its worker's number.
pub(crate) fn speak_for_worker(number: u32) {
    WORKER.get_or_init(|| number);
}

/// What each line begins with, if there are several workers.
pub(crate) fn worker_label() -> Option<String> {
    WORKER.get().map(|number| format!("[worker {number}] "))
}

/// Whether other workers may be writing to the same terminal.
pub fn is_terminal_shared() -> bool {
    WORKER.get().is_some()
}

/// Runs a tool's body, and turns what comes of it into an exit code.
pub fn main(tool: &'static str, body: impl FnOnce() -> Result<Exit>) -> ExitCode {
    TOOL.get_or_init(|| tool);
    let exit = match body() {
        Ok(exit) => exit,
        Err(Error::ClosedPipe) => Exit::Yes,
        Err(error) => {
            say(error.to_string());
            Exit::Unknown
        }
    };
    ExitCode::from(exit as u8)
}

/// Tells the person something on stderr, as text whatever it holds and without secrets. With nobody
/// listening it does nothing.
pub fn say(message: impl AsRef<str>) {
    let message = text::printable(&secrets::mask(message.as_ref())).replace('\n', "\n  ");
    let tool = TOOL.get().unwrap_or(&"nightkit");
    let label = worker_label().unwrap_or_default();
    let line = format!("{label}{tool}: {message}\n");
    STDERR.send(line.as_bytes());
    STDERR.flush();
}

/// Writes `data` to stdout. A closed pipe is no failure, so the exit code still tells the verdict.
pub fn print(data: impl AsRef<[u8]>) -> Result<()> {
    match stream(|out| out.write_all(data.as_ref())) {
        Err(Error::ClosedPipe) => Ok(()),
        other => other,
    }
}

/// Writes one line of JSON to stdout.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value).context("write", "stdout")? + "\n")
}

/// Lends a buffered stdout to `write`. A closed pipe ends it with [`Error::ClosedPipe`].
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Error::ClosedPipe),
        Err(error) => Err(error.downcast().unwrap_or_else(|source| Error::Io {
            action: "write",
            path: "stdout".into(),
            source,
        })),
        Ok(()) => Ok(()),
    }
}

/// Reads all of stdin, and refuses more than `limit` bytes.
pub fn read_stdin(limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .context("read", "stdin")?;
    if bytes.len() as u64 > limit {
        return Err(crate::base::files::too_large("stdin".as_ref(), limit));
    }
    Ok(bytes)
}
