//! Running `[branch] setup`, and knowing when it has to run again.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::folder::repo_of;
use crate::base::files::{self, Durability};
use crate::base::{cli, clock, secrets, text};
use crate::model::config::BranchConfig;
use crate::sys::git::{as_path, fields};
use crate::sys::process::{self, Death, Relay, Sink, Stream, Wiring};
use crate::sys::project::{Project, WORKER_VARIABLE};
use crate::{Context, Result};

const TIMEOUT: Duration = Duration::from_mins(30);
/// How many bytes of the end of its output are looked at, and how many lines of those are kept.
const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 6;

/// A `setup` that did not succeed.
pub struct SetupFailure {
    /// Such as "exit 1".
    pub why: String,
    /// The last lines of its output, without secrets.
    pub output: String,
}

/// The file that says for which files `setup` last succeeded.
fn stamp_path(work_tree: &Project) -> PathBuf {
    work_tree.state.join("set-up")
}

/// Whether a file of `setup_when` has changed since `setup` last succeeded, or it never has.
pub fn is_setup_due(work_tree: &Project, config: &BranchConfig) -> Result<bool> {
    if config.setup.is_none() {
        return Ok(false);
    }
    let last = files::read_text(&stamp_path(work_tree), 1 << 10)?;
    Ok(last != Some(stamp(work_tree, config)?))
}

/// Stands for the command, and for the files of `setup_when` as they are.
fn stamp(work_tree: &Project, config: &BranchConfig) -> Result<String> {
    let mut inputs = config.setup.clone().unwrap_or_default();
    if config.setup_when.is_empty() {
        return Ok(text::digest(inputs));
    }
    let repo = repo_of(work_tree)?;
    let mut list =
        repo.git("--literal-pathspecs ls-files -z --cached --others --exclude-standard --");
    for stem in config.setup_when.stems() {
        list = list.arg(PathBuf::from(".").join(&repo.prefix).join(stem));
    }
    let listed = list.bytes()?;
    let mut paths: Vec<_> = fields(&listed)
        .filter_map(|path| as_path(path).strip_prefix(&repo.prefix).ok())
        .collect();
    paths.sort();
    for path in paths {
        let file = work_tree.root.join(path);
        if config.setup_when.covers(path) && file.is_file() {
            inputs += &format!("\n{} {:?}", path.display(), files::digest(&file)?);
        }
    }
    Ok(text::digest(inputs))
}

/// Runs `setup` in the work tree, with its output on stderr.
pub fn run_setup(work_tree: &Project, config: &BranchConfig) -> Result<Option<SetupFailure>> {
    let Some(line) = &config.setup else {
        return Ok(None);
    };
    let path = stamp_path(work_tree);
    files::if_present(fs::remove_file(&path)).context("remove", &path)?;
    cli::say("setting the work tree up");

    let mut command = process::shell(line);
    command.current_dir(&work_tree.root);
    command.env(WORKER_VARIABLE, work_tree.worker().to_string());
    let mut output = SetupOutput {
        relay: Relay::to(Stream::Err),
        tail: Vec::new(),
    };
    let why = match process::run(command, Wiring::Together, TIMEOUT, &mut output)? {
        Some(Death::Exit(0)) => {
            work_tree.make_state()?;
            files::replace(&path, stamp(work_tree, config)?, Durability::Lazy)?;
            return Ok(None);
        }
        Some(death) => death.to_string(),
        None => format!("timed out after {}", clock::length(TIMEOUT)),
    };
    Ok(Some(SetupFailure {
        why,
        output: output.last_lines(),
    }))
}

struct SetupOutput {
    relay: Relay,
    tail: Vec<u8>,
}

impl SetupOutput {
    fn last_lines(&self) -> String {
        let text = secrets::mask(&String::from_utf8_lossy(&self.tail));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut last: Vec<_> = lines
            .rev()
            .take(TAIL_LINES)
            .map(|line| text::clip(line, 120))
            .collect();
        last.reverse();
        last.join("\n")
    }
}

impl Sink for SetupOutput {
    fn take(&mut self, _: Stream, bytes: &[u8]) {
        self.relay.send(bytes);
        self.tail.extend_from_slice(bytes);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    fn is_full(&self) -> bool {
        self.relay.is_full()
    }

    fn still_running(&self, elapsed: Duration) {
        let length = clock::length(elapsed);
        cli::say(format!("still setting the work tree up, after {length}"));
    }
}
