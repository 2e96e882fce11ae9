//! Running one git command, and reading what it prints.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

use tempfile::TempDir;

use crate::base::text;
use crate::base::waiting::{Patience, Wait};
use crate::sys::process;
use crate::{Context, Error, Result};

/// No hook runs, and no setting of the repository, which the agent can write, hides a change.
const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=false",
];

/// What would have git read a path, an attribute or a diff in another way than the kit asks.
const UNWANTED_VARIABLES: [&str; 8] = [
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_ATTR_SOURCE",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_NAMESPACE",
];

/// How many times the usual limit a command gets that writes files, and may have to fetch them.
const SLOW: u32 = 10;

/// A git command that is yet to run.
pub struct Git {
    command: Command,
    words: &'static str,
    /// Its time limit, as a multiple of the usual one.
    slowness: u32,
}

impl Git {
    pub(super) fn new(folder: &Path, words: &'static str) -> Self {
        let mut command = Command::new("git");
        process::forget_git_hook(&mut command);
        for name in UNWANTED_VARIABLES {
            command.env_remove(name);
        }
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(words.split(' '));
        command
            .current_dir(folder)
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null());
        Self {
            command,
            words,
            slowness: 1,
        }
    }

    /// Gives it the time to check files out.
    pub(crate) fn slow(mut self) -> Self {
        self.slowness = SLOW;
        self
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Has it run in another folder than the top of the work tree.
    pub(super) fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Makes the kit the author of the commit that it makes.
    pub(super) fn by_nightkit(mut self) -> Self {
        for role in ["AUTHOR", "COMMITTER"] {
            self = self.env(&format!("GIT_{role}_NAME"), "nightkit");
            self = self.env(&format!("GIT_{role}_EMAIL"), "nightkit@localhost");
        }
        self
    }

    /// Gives it `bytes` on stdin.
    pub fn input(mut self, bytes: &[u8]) -> Result<Self> {
        let file = file_holding(bytes).context("write in", std::env::temp_dir())?;
        self.command.stdin(file);
        Ok(self)
    }

    /// Gives it `paths` on stdin, each ended by a NUL.
    pub fn paths(self, paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut bytes = Vec::new();
        for path in paths {
            bytes.extend_from_slice(path.as_ref().as_os_str().as_bytes());
            bytes.push(0);
        }
        self.input(&bytes)
    }

    /// Runs it for what it does.
    pub fn run(self) -> Result<()> {
        self.bytes()?;
        Ok(())
    }

    /// Runs it, and gives its output.
    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.run_expecting(&[0])?.stdout)
    }

    /// Runs it, and gives its output as text without the last line end.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?.trim_ascii_end()).into_owned())
    }

    /// Runs a question, to which exit 1 means no.
    pub fn answer(self) -> Result<Option<String>> {
        Ok(self
            .raw_answer()?
            .map(|bytes| String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()))
    }

    /// As [`Self::answer`], with the output as it came.
    pub fn raw_answer(self) -> Result<Option<Vec<u8>>> {
        let output = self.outcome()?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// Runs a command that tells of a refusal with exit 1, and gives its output either way.
    pub(super) fn outcome(self) -> Result<Output> {
        self.run_expecting(&[0, 1])
    }

    fn run_expecting(self, codes: &[i32]) -> Result<Output> {
        let limit = Patience::current()?.git * self.slowness;
        let mut wait = Wait::begin(format!("`git {}`", subcommand(self.words)), limit);
        let Some(output) = process::capture(self.command, &mut wait).context("run", "git")? else {
            return Err(wait.give_up(
                "If `git status` hangs too, look for a filter that waits for something. If the \
                 repository is only large, set NIGHTSHIFT_GIT_TIMEOUT to a longer time",
            ));
        };
        if output
            .status
            .code()
            .is_some_and(|code| codes.contains(&code))
        {
            return Ok(output);
        }
        let said = String::from_utf8_lossy(output.stderr.trim_ascii());
        let problem = if said.is_empty() {
            output.status.to_string()
        } else {
            text::clip(&said, 1000).into()
        };
        Err(Error::Git {
            command: self.words.into(),
            problem,
        })
    }
}

/// The first word that is no option and no setting.
fn subcommand(words: &str) -> &str {
    let is_name = |word: &&str| !word.starts_with('-') && !word.contains('=');
    words.split(' ').find(is_name).unwrap_or(words)
}

/// Asks git two things at once. If no thread can be had, it asks one after the other.
pub(super) fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> Result<A>,
    second: impl Fn() -> Result<B> + Sync,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, &second);
        let first_answer = first();
        let second_answer = if let Ok(helper) = helper
            && let Ok(answer) = helper.join()
        {
            answer
        } else {
            second()
        };
        Ok((first_answer?, second_answer?))
    })
}

/// A folder that is gone when this is dropped.
pub(super) fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("nightkit-").context("write in", std::env::temp_dir())
}

/// The fields of output that was asked for with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
}

/// A path as git printed it.
pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The paths that `status --porcelain -z --no-renames` printed. Two letters and a space stand before
/// each.
pub(super) fn status_paths(output: &[u8]) -> impl Iterator<Item = &Path> {
    fields(output).map(|entry| as_path(entry.get(3..).unwrap_or_default()))
}

fn file_holding(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
