//! `--isolate`: having the operating system enforce what the seal can only notice.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use nightkit_core::base::home;
use nightkit_core::model::config::{Check, Config, GateConfig};
use nightkit_core::model::paths::{CONFIG, closed_paths};
use nightkit_core::store::vault;
use nightkit_core::sys::agents;
use nightkit_core::sys::config_files;
use nightkit_core::sys::process::{self, IS_MACOS};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Context, Error, Result};

use crate::recorder::Preparation;
use crate::sandbox_steps::{DEAF_STEP, HEARING_STEP};

/// bubblewrap takes 9,000 arguments, and each path needs three.
const PATH_LIMIT: usize = 2800;

#[derive(Default)]
pub struct Sandbox {
    hidden: BTreeSet<PathBuf>,
    read_only: BTreeSet<PathBuf>,
    /// Folders that hold a read-only path, and so must not be moved aside.
    pinned: BTreeSet<PathBuf>,
    keeps_children: bool,
    own_program: PathBuf,
}

/// Why there is no sandbox to be had here, if there is none.
pub fn sandbox_problem() -> Option<String> {
    Sandbox::default()
        .try_out()
        .err()
        .map(|error| error.to_string())
}

/// The words that run a command in a sandbox that locks nothing, to see what else it hinders.
pub fn sandbox_words() -> Vec<String> {
    let command = Sandbox::default().command(None);
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy().into()).collect()
}

impl Sandbox {
    pub fn plan(project: &Project, config: &Config, record: &Preparation) -> Result<Self> {
        let mut hidden = BTreeSet::from([vault::home()?]);
        if let Some(file) = config_files::hidden_path(project, config) {
            for check in record.hidden_checks()? {
                hidden.extend(secret_paths_in(&check, &file, &project.root));
            }
            hidden.insert(project::resolve(&file));
        }
        let read_only =
            read_only_paths(record.protected_files(config)?, &config.gate, &project.root);
        let pinned = folders_holding(&read_only, &project.root);
        if read_only.len() + pinned.len() > PATH_LIMIT {
            return Err(Error::refused(format!(
                "--isolate can lock {PATH_LIMIT} single files, and `protect` covers more. \
                 Protect whole folders, as in \"tests/**\", and keep `may_add` out of them."
            )));
        }
        let sandbox = Self {
            hidden,
            read_only,
            pinned,
            keeps_children: config.episode.keep_children,
            own_program: std::env::current_exe().context("find", "the episode program")?,
        };
        sandbox.try_out()?;
        Ok(sandbox)
    }

    fn try_out(&self) -> Result<()> {
        let mut command = self.command(None);
        command.arg("true");
        let problem = match process::try_out(command) {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(output.stderr.trim_ascii()).into_owned(),
            Err(error) => error.to_string(),
        };
        let name = if IS_MACOS {
            "sandbox-exec"
        } else {
            "bubblewrap"
        };
        let remedy = if IS_MACOS {
            ""
        } else {
            " Install it, and allow it user namespaces."
        };
        Err(Error::refused(format!(
            "--isolate needs {name}, which does not work here ({problem}).{remedy} Nothing was run."
        )))
    }

    /// A command that runs `program` in the sandbox. `snapshot` is one more file to lock.
    pub fn wrap(&self, program: &OsStr, snapshot: Option<&Path>) -> Command {
        let sandbox = self.command(snapshot);
        if IS_MACOS {
            let mut command = sandbox;
            command.arg(program);
            return command;
        }
        // bubblewrap would die of the cut's first signal, and take the agent with it before that
        // reported its cost. So it is deaf to that signal, and the agent inside it is not.
        let mut command = Command::new(&self.own_program);
        command.arg(DEAF_STEP);
        command.arg(sandbox.get_program()).args(sandbox.get_args());
        command
            .arg(&self.own_program)
            .arg(HEARING_STEP)
            .arg(program);
        command
    }

    /// The system's sandbox, which runs the words that are added to it.
    fn command(&self, snapshot: Option<&Path>) -> Command {
        let read_only: Vec<&Path> = self
            .read_only
            .iter()
            .map(PathBuf::as_path)
            .chain(snapshot)
            .collect();
        if IS_MACOS {
            self.sandbox_exec(&read_only)
        } else {
            self.bubblewrap(&read_only)
        }
    }

    fn bubblewrap(&self, read_only: &[&Path]) -> Command {
        let mut command = Command::new("bwrap");
        command.args(["--dev-bind", "/", "/", "--cap-drop", "ALL"]);
        // With its own /proc it cannot reach the real files through another process's root.
        command.args(["--unshare-pid", "--proc", "/proc"]);
        if !self.keeps_children {
            command.arg("--die-with-parent");
        }
        for folder in &self.pinned {
            command.arg("--dev-bind").args([folder, folder]);
        }
        for path in read_only {
            command.arg("--ro-bind").args([path, path]);
        }
        for path in &self.hidden {
            let is_in_hidden_folder = path
                .ancestors()
                .skip(1)
                .any(|folder| self.hidden.contains(folder));
            if is_in_hidden_folder {
                continue;
            }
            if path.is_dir() {
                command.arg("--tmpfs").arg(path);
            } else {
                command.args(["--ro-bind", "/dev/null"]).arg(path);
            }
        }
        command.arg("--");
        command
    }

    /// Paths go in as parameters, so that no name can become part of the profile.
    fn sandbox_exec(&self, read_only: &[&Path]) -> Command {
        let mut command = Command::new("sandbox-exec");
        let mut rules = Vec::new();
        let mut deny = |operations: &str, filter: &str, path: &Path| {
            let name = format!("P{}", rules.len());
            rules.push(format!(
                " (deny {operations} ({filter} (param \"{name}\")))"
            ));
            let mut parameter = OsString::from(format!("{name}="));
            parameter.push(path);
            command.arg("-D").arg(parameter);
        };
        for path in &self.hidden {
            deny("file-read* file-write*", "subpath", path);
        }
        for path in read_only {
            deny("file-write*", "subpath", path);
        }
        for folder in &self.pinned {
            deny("file-write-unlink", "literal", folder);
        }
        command
            .arg("-p")
            .arg(format!("(version 1) (allow default){}", rules.concat()));
        command
    }
}

/// What a hidden check names beside its own file, such as a folder of tests, is as secret as the
/// check.
fn secret_paths_in(check: &Check, hidden_file: &Path, root: &Path) -> Vec<PathBuf> {
    let Some(hidden_folder) = hidden_file.parent() else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for word in check.run.split([' ', '\n', '\'', '"', ';', '=', '<']) {
        let path = home::expand(word);
        let overlaps_project = root.starts_with(&path) || path.starts_with(root);
        if path.starts_with(hidden_folder)
            && !overlaps_project
            && !is_program(&path)
            && path.exists()
        {
            paths.push(project::resolve(&path));
        }
    }
    paths
}

/// Such as `~/.cargo/bin/cargo`, which the agent needs too.
fn is_program(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

/// The protected files, the config and the hooks' settings, as far as they exist. A closed folder
/// stands for its files.
fn read_only_paths(
    protected_files: Vec<PathBuf>,
    gate: &GateConfig,
    root: &Path,
) -> BTreeSet<PathBuf> {
    let mut folders = closed_paths(gate);
    folders.retain(|path| root.join(path).is_dir());
    let mut paths = protected_files;
    paths.retain(|file| !folders.iter().any(|folder| file.starts_with(folder)));
    paths.extend(folders);
    paths.extend(agents::all_hooks().map(|hooks| PathBuf::from(hooks.settings_file())));
    paths.push(CONFIG.into());
    paths
        .iter()
        .filter_map(|path| root.join(path).canonicalize().ok())
        .collect()
}

/// The folders from `root` down that hold one of `paths`.
fn folders_holding(paths: &BTreeSet<PathBuf>, root: &Path) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    for path in paths {
        let holders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(root));
        folders.extend(holders.map(Path::to_owned));
    }
    folders
}
