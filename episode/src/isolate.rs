//! `--isolate`: having the operating system enforce what the seal can only notice.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nightkit_core::config::{Config, Globs};
use nightkit_core::git::Repo;
use nightkit_core::night::Night;
use nightkit_core::process::IS_MACOS;
use nightkit_core::project::{self, CONFIG};
use nightkit_core::seal::{Scope, Seal};
use nightkit_core::{Error, Result, home, snapshot, vault};

use crate::agents;

/// bubblewrap takes 9,000 arguments, and each path needs three.
const PATH_LIMIT: usize = 2800;

#[derive(Default)]
pub struct Sandbox {
    unseen: BTreeSet<PathBuf>,
    read_only: BTreeSet<PathBuf>,
    /// Folders that hold a read-only path, and so must not be moved aside.
    pinned: BTreeSet<PathBuf>,
    keeps_children: bool,
}

/// Why there is no sandbox to be had here, if there is none.
pub fn sandbox_problem() -> Option<String> {
    Sandbox::default().try_out().err().map(|error| error.to_string())
}

impl Sandbox {
    pub fn plan(night: &Night, config: &Config) -> Result<Self> {
        let (project, gate) = (&night.project, &config.gate);
        let mut sandbox = Self { keeps_children: config.episode.keep_children, ..Self::default() };
        sandbox.unseen.insert(vault::home()?);
        if let Some(hidden) = config.hidden_path(project) {
            let checks = night.texts()?.hidden_checks(&hidden)?;
            let words = checks.iter().flat_map(|check| check.run.split([' ', '\n', '\'', '"', ';', '=', '<']));
            // What those checks name beside their own file, such as a folder of tests, is as secret as they are.
            let beside = |path: &PathBuf| {
                hidden.parent().is_some_and(|folder| path.starts_with(folder) && !project.root.starts_with(path))
            };
            let named =
                words.map(home::expand).filter(beside).filter(|path| path.exists() && !path.starts_with(&project.root));
            sandbox
                .unseen
                .extend(named.filter(|path| !is_program(path)).chain([hidden.clone()]).map(|it| project::resolve(&it)));
        }

        let scope = Scope { project, gate, mission: night.run().mission() };
        let seal = night.sealed_files()?.map_or_else(|| Seal::take(&scope, Repo::of(project)?.as_ref()), Ok)?;
        let folders = closed_folders(&gate.protect, &gate.may_add, &project.root);
        let files =
            seal.paths().map(PathBuf::from).filter(|file| !folders.iter().any(|folder| file.starts_with(folder)));
        let settings = agents::ALL
            .iter()
            .filter_map(|agent| snapshot::hook_settings(agent.name()))
            .chain([CONFIG])
            .map(PathBuf::from);
        let paths = files.chain(folders.iter().cloned()).chain(settings).map(|path| project.root.join(path));
        sandbox.read_only = paths.filter_map(|path| path.canonicalize().ok()).collect();
        let holders = sandbox
            .read_only
            .iter()
            .flat_map(|path| path.ancestors().skip(1).take_while(|it| it.starts_with(&project.root)));
        sandbox.pinned = holders.map(Path::to_owned).collect();
        if sandbox.read_only.len() + sandbox.pinned.len() > PATH_LIMIT {
            return Err(Error::refused(format!(
                "--isolate can lock {PATH_LIMIT} single files, and `protect` covers more. Protect whole folders, as in \
                 \"tests/**\", and keep `may_add` out of them."
            )));
        }
        sandbox.try_out().map(|()| sandbox)
    }

    fn try_out(&self) -> Result<()> {
        let (name, remedy) =
            if IS_MACOS { ("sandbox-exec", "") } else { ("bubblewrap", " Install it, and allow it user namespaces.") };
        let problem = match self.wrap(&["true".into()], None).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(output.stderr.trim_ascii()).into_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::refused(format!(
            "--isolate needs {name}, which does not work here ({problem}).{remedy} Nothing was run."
        )))
    }

    /// `command`, in the sandbox. `snapshot` is one more file to lock.
    pub fn wrap(&self, command: &[OsString], snapshot: Option<&Path>) -> Command {
        let read_only: Vec<&Path> = self.read_only.iter().map(PathBuf::as_path).chain(snapshot).collect();
        let mut wrapper = if IS_MACOS { self.seatbelt(&read_only) } else { self.bubblewrap(&read_only) };
        wrapper.args(command);
        wrapper
    }

    fn bubblewrap(&self, read_only: &[&Path]) -> Command {
        // bubblewrap would die of the cut's first signal, and take the agent with it before that reported its cost.
        let mut command = Command::new("env");
        command.args(["--ignore-signal=INT,TERM", "bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"]);
        // With its own /proc it cannot reach the real files through another process's root.
        command.args(["--unshare-pid", "--proc", "/proc"]).args((!self.keeps_children).then_some("--die-with-parent"));
        for folder in &self.pinned {
            command.arg("--dev-bind").args([folder, folder]);
        }
        for path in read_only {
            command.arg("--ro-bind").args([path, path]);
        }
        for path in self.unseen.iter().filter(|path| !path.ancestors().skip(1).any(|it| self.unseen.contains(it))) {
            command.args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] }).arg(path);
        }
        // `nice` only stands between, since `env` would take a command with `=` in its path for a variable.
        command.args(["--", "env", "--default-signal", "nice", "-n0", "--"]);
        command
    }

    /// Paths go in as parameters, so that no name can become part of the profile.
    fn seatbelt(&self, read_only: &[&Path]) -> Command {
        let unseen = self.unseen.iter().map(|path| ("file-read* file-write* (subpath", path.as_path()));
        let locked = read_only.iter().map(|&path| ("file-write* (subpath", path));
        let pinned = self.pinned.iter().map(|path| ("file-write-unlink (literal", path.as_path()));
        let (mut command, mut profile) = (Command::new("sandbox-exec"), "(version 1) (allow default)".to_owned());
        for (number, (rule, path)) in unseen.chain(locked).chain(pinned).enumerate() {
            profile += &format!(" (deny {rule} (param \"P{number}\")))");
            let mut parameter = OsString::from(format!("P{number}="));
            parameter.push(path);
            command.arg("-D").arg(parameter);
        }
        command.args(["-p", &profile]);
        command
    }
}

/// Such as `~/.cargo/bin/cargo`, which the agent needs too.
fn is_program(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

/// The folders that are protected whole, and in which no new file is welcome.
fn closed_folders(protect: &Globs, may_add: &Globs, root: &Path) -> Vec<PathBuf> {
    let whole = protect.sources().iter().map(|source| PathBuf::from(source.strip_suffix("/**").unwrap_or(source)));
    let is_open =
        |folder: &PathBuf| may_add.stems().iter().any(|stem| stem.starts_with(folder) || folder.starts_with(stem));
    whole.filter(|folder| root.join(folder).is_dir() && !is_open(folder)).collect()
}
