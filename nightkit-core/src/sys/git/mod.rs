//! Git, through its plumbing. Nothing here touches the user's index, branch or stash.

mod branch;
mod diff;
mod keep;
mod set_aside;
mod tree;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::base::text;
use crate::sys::process;
use crate::sys::project::Project;
use crate::{Context, Error, Result};

pub use diff::{Change, ChangeKind};
pub use keep::{Point, bring_back, kept_ref};
pub use set_aside::{BroughtBack, bring_back_command};
pub use tree::{Index, Tree};

/// The work tree that holds the project.
#[derive(Clone)]
pub struct Repo {
    project: Project,
    /// The top of the work tree, where every command runs.
    pub top: PathBuf,
    /// The way from there to the project's folder.
    pub prefix: PathBuf,
}

impl Repo {
    /// The project's repository. A project in a folder that its repository ignores has none.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        let Some(top) = project.git_top.clone() else {
            return Ok(None);
        };
        let prefix = project
            .root
            .strip_prefix(&top)
            .unwrap_or(Path::new(""))
            .to_owned();
        let repo = Self {
            project: project.clone(),
            top,
            prefix,
        };
        let ignored = repo.is_nested()
            && repo
                .git("check-ignore -q --")
                .arg(&repo.prefix)
                .answer()?
                .is_some();
        Ok((!ignored).then_some(repo))
    }

    /// The repository, for a `feature` that cannot do without one.
    pub fn needed_for(project: &Project, feature: &str) -> Result<Self> {
        let root = project.root.display();
        Self::of(project)?.ok_or_else(|| {
            Error::refused(format!(
                "{feature} needs git, and {root} is in no work tree"
            ))
        })
    }

    /// A git command. `words` are fixed ones, split at spaces; whatever varies goes in by [`Git::arg`].
    pub fn git(&self, words: &'static str) -> Git {
        // No hook runs, and no setting of the repository, which the agent can write, hides a change.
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
        let mut command = Command::new("git");
        process::forget_git_hook(&mut command);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(words.split(' '));
        // In a group of its own, so that Ctrl-C does not kill the git that is saving the work.
        command
            .current_dir(&self.top)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .stdin(Stdio::null())
            .process_group(0);
        Git { command, words }
    }

    /// The commit that `revision` names, if there is one.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.git("rev-parse -q --verify --end-of-options")
            .arg(format!("{revision}^{{commit}}"))
            .answer()
    }

    /// Where git keeps `name`, such as `MERGE_HEAD`, for this work tree.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.top.join(as_path(
            self.git("rev-parse --git-path")
                .arg(name)
                .bytes()?
                .trim_ascii_end(),
        )))
    }

    /// The project's folder, as a pathspec from the top.
    pub fn pathspec(&self) -> std::ffi::OsString {
        let mut pathspec = std::ffi::OsString::from(":(literal)./");
        pathspec.push(&self.prefix);
        pathspec
    }

    fn is_nested(&self) -> bool {
        !self.prefix.as_os_str().is_empty()
    }
}

/// A git command that is yet to run.
pub struct Git {
    command: Command,
    words: &'static str,
}

impl Git {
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

    /// Gives it `bytes` on stdin.
    pub fn input(mut self, bytes: &[u8]) -> Result<Self> {
        let fill = |mut file: std::fs::File| {
            file.write_all(bytes)
                .and_then(|()| file.rewind())
                .map(|()| file)
        };
        self.command.stdin(
            tempfile::tempfile()
                .and_then(fill)
                .context("write in", std::env::temp_dir())?,
        );
        Ok(self)
    }

    /// Gives it `paths` on stdin, each ended by a NUL.
    pub fn paths(self, paths: &[impl AsRef<Path>]) -> Result<Self> {
        let ended = paths
            .iter()
            .flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"]);
        self.input(&ended.collect::<Vec<&[u8]>>().concat())
    }

    /// Runs it, and gives its output.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(&output))
        }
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
    pub fn raw_answer(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    fn output(&mut self) -> Result<Output> {
        self.command.output().context("run", "git")
    }

    fn failure(&self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(output.stderr.trim_ascii());
        let problem = if said.is_empty() {
            output.status.to_string()
        } else {
            text::clip(&said, 1000).into()
        };
        Error::Git {
            command: self.words.into(),
            problem,
        }
    }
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

/// An object id, short enough to read and long enough to stay unique.
pub fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}
