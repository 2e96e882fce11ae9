//! Knowing a process again, and knowing who called this one.

use nix::unistd::{getpid, getppid};

use super::os::{self, ProcessInfo};
use crate::model::ids::ProcessId;

/// Programs that live only for the call that they wrap.
const WRAPPERS: [&str; 7] = [
    "timeout", "gtimeout", "time", "flock", "sudo", "strace", "faketime",
];
const ANCESTOR_LIMIT: usize = 256;

impl ProcessId {
    pub(super) fn of(process: &ProcessInfo) -> Self {
        Self {
            pid: process.pid,
            started: process.started,
            boot: os::boot_id(),
        }
    }

    /// This process.
    pub fn own() -> Option<Self> {
        Some(Self::of(&os::process_info(getpid().as_raw())?))
    }

    /// Whether it is still running.
    pub fn is_alive(self) -> bool {
        os::process_info(self.pid)
            .is_some_and(|process| !process.is_zombie && Self::of(&process) == self)
    }

    /// Whether this process descends from it.
    pub fn is_ancestor(self) -> bool {
        ancestors().any(|process| Self::of(&process) == self)
    }

    /// The shell that called this tool, past any wrapper that lives only for the call.
    pub fn caller() -> Option<Self> {
        Some(Self::of(&callers().next()?))
    }

    /// The caller, or the shell whose subshell it is: `$(runaway-guard)` has a new caller on every
    /// turn.
    pub fn outer_shell() -> Option<Self> {
        let mut callers = callers();
        let mut shell = callers.next()?;
        for parent in callers {
            let is_subshell = parent.name == shell.name
                && os::command_line(parent.pid) == os::command_line(shell.pid);
            if !is_subshell {
                break;
            }
            shell = parent;
        }
        Some(Self::of(&shell))
    }
}

/// The parent first. Each is read only when it is asked for.
fn ancestors() -> impl Iterator<Item = ProcessInfo> {
    let mut next_pid = getppid().as_raw();
    let next = move || {
        let process = os::process_info(next_pid)?;
        next_pid = process.parent;
        Some(process)
    };
    std::iter::from_fn(next).take(ANCESTOR_LIMIT)
}

fn callers() -> impl Iterator<Item = ProcessInfo> {
    ancestors().skip_while(|process| WRAPPERS.contains(&process.name.as_str()))
}
