//! Running a user's command to its end or its timeout.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::child::{Child, Death, Leftovers};
use super::output::{Sink, Stream, Wiring};
use super::signals::Signals;
use crate::base::text;
use crate::{Context, Result};

/// How long a check or a probe has between being asked to end and being killed.
const GRACE: Duration = Duration::from_secs(4);
/// When a sink first hears that its command is still running. Each later time is twice as late.
const FIRST_NOTICE: Duration = Duration::from_secs(15);

/// A user's shell line, as every tool runs one: in its own bash, with no stdin, and free of a git
/// hook's variables.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("bash");
    command
        .args(["-o", "pipefail", "-c", "--", line])
        .stdin(Stdio::null());
    forget_git_hook(&mut command);
    command
}

/// The kit's command `name` as it was installed with this one, which cron may not have on its `PATH`.
pub fn sibling(name: &str) -> Command {
    match std::env::current_exe().map(|own| own.with_file_name(name)) {
        Ok(sibling) if sibling.is_file() => Command::new(sibling),
        _ => Command::new(name),
    }
}

/// Clears what git exports to a hook, which would point a command at the hook's index and
/// repository.
pub(crate) fn forget_git_hook(command: &mut Command) {
    const EXPORTED: [&str; 6] = [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_PREFIX",
        "GIT_OBJECT_DIRECTORY",
    ];
    for name in EXPORTED {
        // A command whose environment is left alone starts without a copy of it being made.
        if std::env::var_os(name).is_some() {
            command.env_remove(name);
        }
    }
}

/// Runs a command until it ends or `timeout` passes (`None` is the answer then), and ends all that
/// it started. If this process is told to end meanwhile, it ends the command first and then dies by
/// that signal.
pub fn run(
    command: Command,
    wiring: Wiring,
    timeout: Duration,
    sink: &mut dyn Sink,
) -> Result<Option<Death>> {
    let program = command.get_program().to_owned();
    let signals = Signals::watch()?;
    let mut child =
        Child::spawn(command, wiring, GRACE, Leftovers::End).context("run", &program)?;
    let began = Instant::now();
    let mut was_cut = false;
    let mut next_notice = FIRST_NOTICE;
    while !child.is_over() {
        if began.elapsed() >= next_notice {
            sink.still_running(began.elapsed());
            next_notice = began.elapsed() * 2;
        }
        let until_notice = next_notice.saturating_sub(began.elapsed());
        let time_left = timeout.saturating_sub(began.elapsed());
        if child.is_running() && (time_left.is_zero() || signals.is_pending()) {
            was_cut = true;
            child.terminate();
        }
        let max_wait = if was_cut { GRACE } else { time_left };
        child
            .advance(&signals, max_wait.min(until_notice), sink)
            .context("watch", &program)?;
    }
    Ok(if was_cut { None } else { child.death() })
}

/// Runs a `--progress` command, and gives the digest of what it printed. One that fails, prints
/// nothing or takes longer than `timeout` shows no progress.
pub fn probe(line: &str, folder: &Path, timeout: Duration) -> Result<Option<String>> {
    let mut command = shell(line);
    command.current_dir(folder);
    let mut stdout = StdoutDigest::default();
    let death = run(command, Wiring::Apart, timeout, &mut stdout)?;
    if death != Some(Death::Exit(0)) || !stdout.has_text {
        return Ok(None);
    }
    Ok(Some(text::hex(stdout.hasher)))
}

#[derive(Default)]
struct StdoutDigest {
    hasher: Sha256,
    /// Whether there was more than white space.
    has_text: bool,
}

impl Sink for StdoutDigest {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Out {
            self.hasher.update(bytes);
            self.has_text |= !bytes.trim_ascii().is_empty();
        }
    }
}
