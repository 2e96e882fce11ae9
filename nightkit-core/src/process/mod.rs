//! Other processes: knowing them again, and running one to a deadline with nothing left behind.

mod child;
mod family;
mod os;
mod relay;
mod signals;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Doing, Result, git, text};

pub use child::{Child, Death, Leftovers, Sink, Stream, Wiring};
pub(crate) use family::end_orphans;
pub use nix::sys::signal::Signal;
pub use os::IS_MACOS;
pub use relay::Relay;
pub use signals::{Signals, die_by};

/// One process for all time: a pid alone is used again, and so is a start time after a reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    /// Its number.
    pub pid: i32,
    started: u64,
    boot: u32,
}

impl ProcessId {
    fn of(process: &os::Process) -> Self {
        Self { pid: process.pid, started: process.started, boot: os::boot() }
    }

    /// This process.
    pub fn own() -> Option<Self> {
        os::look(nix::unistd::getpid().as_raw()).as_ref().map(Self::of)
    }

    /// Whether it is still running.
    pub fn is_alive(self) -> bool {
        os::look(self.pid).is_some_and(|process| !process.dead && Self::of(&process) == self)
    }

    /// Whether this process descends from it.
    pub fn is_ancestor(self) -> bool {
        ancestors().any(|process| Self::of(&process) == self)
    }

    /// The shell that called this tool, past any wrapper that lives only for the call.
    pub fn caller() -> Option<Self> {
        callers().next().as_ref().map(Self::of)
    }

    /// The caller, or the shell whose subshell it is: `$(runaway-guard)` has a new caller on every turn.
    pub fn outer_shell() -> Option<Self> {
        let mut callers = callers();
        let first = callers.next()?;
        let is_original = |parent: &os::Process| {
            parent.name == first.name && os::command_line(parent.pid) == os::command_line(first.pid)
        };
        Some(Self::of(callers.take_while(is_original).last().as_ref().unwrap_or(&first)))
    }
}

fn ancestors() -> impl Iterator<Item = os::Process> {
    let mut next = nix::unistd::getppid().as_raw();
    std::iter::from_fn(move || os::look(next).inspect(|process| next = process.parent)).take(256)
}

fn callers() -> impl Iterator<Item = os::Process> {
    const WRAPPERS: [&str; 7] = ["timeout", "gtimeout", "time", "flock", "sudo", "strace", "faketime"];
    ancestors().skip_while(|process| WRAPPERS.contains(&process.name.as_str()))
}

/// How long a check or a probe has between being asked to end and being killed.
const GRACE: Duration = Duration::from_secs(4);

/// A user's shell line, as every tool runs one: in its own bash, with no stdin, and free of a git hook's variables.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-o", "pipefail", "-c", "--", line]).stdin(Stdio::null());
    git::forget_hook(&mut command);
    command
}

/// Runs a command until it ends or `timeout` passes (`None` is the answer then), and ends all that it started. If
/// this process is told to end meanwhile, it ends the command first and then dies by that signal.
pub fn run(command: Command, wiring: Wiring, timeout: Duration, sink: &mut dyn Sink) -> Result<Option<Death>> {
    let program = command.get_program().to_owned();
    let signals = Signals::watch()?;
    let mut child = Child::spawn(command, wiring, GRACE, Leftovers::End).doing("run", &program)?;
    let (began, mut timed_out) = (Instant::now(), false);
    while !child.is_over() {
        let left = timeout.saturating_sub(began.elapsed());
        if child.is_running() && (left.is_zero() || signals.is_pending()) {
            timed_out = true;
            child.terminate();
        }
        child.advance(&signals, if timed_out { GRACE } else { left }, sink).doing("watch", &program)?;
    }
    Ok(child.death().filter(|_| !timed_out))
}

/// Runs a `--progress` command, and gives the digest of what it printed. One that fails, prints nothing or takes
/// longer than `timeout` shows no progress.
pub fn probe(line: &str, folder: &std::path::Path, timeout: Duration) -> Result<Option<String>> {
    #[derive(Default)]
    struct Output {
        digest: sha2::Sha256,
        said_something: bool,
    }
    impl Sink for Output {
        fn take(&mut self, stream: Stream, bytes: &[u8]) {
            if stream == Stream::Out {
                sha2::Digest::update(&mut self.digest, bytes);
                self.said_something |= !bytes.trim_ascii().is_empty();
            }
        }
    }
    let (mut command, mut output) = (shell(line), Output::default());
    command.current_dir(folder);
    let death = run(command, Wiring::Apart, timeout, &mut output)?;
    Ok((death == Some(Death::Exit(0)) && output.said_something).then(|| text::hex(output.digest)))
}
