//! The channels that are another program. The page reaches it on stdin or as arguments, never in a shell line.
//!
//! The core's way to run a child does not suit: it collects every child of the process and ends what each leaves,
//! whereas these run side by side, and may have been asked to restart a job.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use nightkit_core::process::{self, IS_MACOS, Signal};
use nightkit_core::text;
use nix::sys::signal::killpg;
use nix::unistd::Pid;

use super::entities;
use crate::errands::{Deadline, Done};
use crate::page::{Page, quote};

/// The program that shows a notification.
pub const DESKTOP: &str = if IS_MACOS { "osascript" } else { "notify-send" };
const DESKTOP_LIMIT: usize = 1000;

/// Looks in `/usr/sbin` too, which has `sendmail` and is not on cron's `PATH`.
pub fn find(name: &str) -> Result<PathBuf, String> {
    let mut folders = std::env::var_os("PATH").unwrap_or_default();
    folders.push(":/usr/sbin");
    which::which_in(name, Some(folders), ".").map_err(|_| format!("there is no `{name}` on the PATH; install it"))
}

pub fn desktop(program: &Path, page: &Page, deadline: Deadline) -> Done {
    let (mut command, body) = (Command::new(program), text::clip(&page.body, DESKTOP_LIMIT));
    if IS_MACOS {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command.args(["-e", "on run argv", "-e", show, "-e", "end run", &page.title, &body]);
    } else {
        // notify-send reads backslash escapes in the body, and the daemon reads markup there.
        let urgency = if page.tone.is_urgent() { "critical" } else { "normal" };
        command.args(["-a", "deadman", "-u", urgency, "--", &page.title, &entities(&body).replace('\\', r"\\")]);
    }
    helper(command, String::new(), deadline)
}

/// Runs a user's command. Its output is dropped: it may quote a URL, and a job that it restarts would hold a pipe open.
pub fn shell(line: &str, folder: &Path, page: &Page, deadline: Deadline) -> Done {
    let mut command = process::shell(line);
    command.current_dir(folder).stderr(Stdio::null());
    run(command, page.text() + "\n", deadline)
}

/// Runs one of the system's programs, whose complaint is part of a failure. A full disk costs only that complaint.
pub fn helper(mut command: Command, input: String, deadline: Deadline) -> Done {
    let kept = tempfile::tempfile().ok();
    command.stderr(kept.as_ref().and_then(|file| file.try_clone().ok()).map_or_else(Stdio::null, Stdio::from));
    run(command, input, deadline).map_err(|why| {
        let mut complaint = String::new();
        let _ = kept.map(|mut file| file.rewind().and_then(|()| file.take(4096).read_to_string(&mut complaint)));
        if complaint.trim().is_empty() { why } else { format!("{why}: {}", quote(complaint.trim())) }
    })
}

/// What the command leaves running lives on, unless the command itself outlasts the deadline.
fn run(mut command: Command, input: String, deadline: Deadline) -> Done {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
    let mut child =
        command.spawn().map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    // A command need not read its stdin, so the write may neither hold us up nor count as a failure.
    let stdin = child.stdin.take();
    let _ = thread::Builder::new().spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    while !deadline.left().is_zero() {
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(()),
            Some(status) if status.code() == Some(127) => return Err("a command was not found; check the PATH".into()),
            Some(status) => return Err(format!("it ended with {status}")),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    let _ = child.wait();
    Err("it was still running when the look had to end, and was killed".into())
}
