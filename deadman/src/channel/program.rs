//! The channels that are another program. The page reaches it on stdin or as arguments, never in a
//! shell line.
//!
//! The core's way to run a child does not suit: it collects every child of the process and ends
//! what each leaves, whereas these run side by side, and may have been asked to restart a job.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use nightkit_core::base::text;
use nightkit_core::sys::process::{self, IS_MACOS};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::deliveries::{Deadline, DeliveryResult};
use crate::notification::Notification;
use crate::wording::{escape_markup, quote};

/// The program that shows a notification on the desktop.
pub const NOTIFIER: &str = if IS_MACOS { "osascript" } else { "notify-send" };
const DESKTOP_LIMIT: usize = 1000;
const STDERR_LIMIT: u64 = 4096;

/// Looks in `/usr/sbin` too, which has `sendmail` and is not on cron's `PATH`.
pub fn find(name: &str) -> Result<PathBuf, String> {
    let mut folders = std::env::var_os("PATH").unwrap_or_default();
    folders.push(":/usr/sbin");
    which::which_in(name, Some(folders), ".")
        .map_err(|_| format!("there is no `{name}` on the PATH; install it"))
}

pub fn notify_desktop(
    program: &Path,
    notification: &Notification,
    deadline: Deadline,
) -> DeliveryResult {
    let mut command = Command::new(program);
    let title = &notification.title;
    let body = text::clip(&notification.body, DESKTOP_LIMIT);
    if IS_MACOS {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command.args([
            "-e",
            "on run argv",
            "-e",
            show,
            "-e",
            "end run",
            title,
            &body,
        ]);
    } else {
        let urgency = if notification.kind.is_urgent() {
            "critical"
        } else {
            "normal"
        };
        // notify-send reads backslash escapes in the body, and the daemon reads markup there.
        let body = escape_markup(&body).replace('\\', r"\\");
        command.args(["-a", "deadman", "-u", urgency, "--", title, &body]);
    }
    run_system_program(command, String::new(), deadline)
}

/// Its output is dropped: that may quote a URL, and a job that it restarts would hold a pipe open.
pub fn run_user_command(
    line: &str,
    folder: &Path,
    notification: &Notification,
    deadline: Deadline,
) -> DeliveryResult {
    let mut command = process::shell(line);
    command.current_dir(folder).stderr(Stdio::null());
    run(command, notification.text() + "\n", deadline)
}

/// What it says on stderr is part of a failure. A full disk costs only those words.
pub fn run_system_program(
    mut command: Command,
    input: String,
    deadline: Deadline,
) -> DeliveryResult {
    let stderr = capture_stderr(&mut command);
    let Err(why) = run(command, input, deadline) else {
        return Ok(());
    };
    let complaint = stderr.and_then(read_captured).unwrap_or_default();
    if complaint.trim().is_empty() {
        return Err(why);
    }
    Err(format!("{why}: {}", quote(complaint.trim())))
}

/// Sends the command's stderr to a temporary file or, if there can be none, nowhere.
fn capture_stderr(command: &mut Command) -> io::Result<File> {
    command.stderr(Stdio::null());
    let file = tempfile::tempfile()?;
    command.stderr(file.try_clone()?);
    Ok(file)
}

fn read_captured(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file.take(STDERR_LIMIT))
}

/// What the command leaves running lives on, unless the command itself outlasts the deadline.
fn run(mut command: Command, input: String, deadline: Deadline) -> DeliveryResult {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .process_group(0);
    let mut child = command
        .spawn()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command need not read its stdin, so the write may neither hold us up nor be a failure.
        let _ = thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()));
    }
    while !deadline.time_left().is_zero() {
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(()),
            Some(status) if status.code() == Some(127) => {
                return Err("a command was not found; check the PATH".into());
            }
            Some(status) => return Err(format!("it ended with {status}")),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    let _ = child.wait();
    Err("it was still running when the look had to end, and was killed".into())
}
