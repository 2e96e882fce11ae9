//! Finding the project and its state folder.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::base::files::{self, Durability};
use crate::store::vault;
use crate::{Context, Result};

pub use crate::base::home::path_variable;

/// The config, in the project's folder.
pub const CONFIG: &str = "nightshift.toml";
/// The handoff, in the project's folder.
pub const HANDOFF: &str = "HANDOFF.md";
/// The mission, unless `handoff init` names another file.
pub const MISSION: &str = "MISSION.md";
/// The state folder, unless [`STATE_VARIABLE`] names another.
pub(crate) const STATE: &str = ".nightshift";
/// Moves the state folder.
pub const STATE_VARIABLE: &str = "NIGHTSHIFT_DIR";
/// Set for the agent, to a value that no other episode has.
pub const EPISODE_VARIABLE: &str = "NIGHTSHIFT_EPISODE";
/// Set for the agent, so that the tools find its project wherever it has moved.
pub const PROJECT_VARIABLE: &str = "NIGHTSHIFT_PROJECT";

/// Where a night happens. Every path is absolute.
#[derive(Clone, Debug)]
pub struct Project {
    /// The folder where the search for the state folder ended.
    pub root: PathBuf,
    /// The state folder, which may not exist yet.
    pub state: PathBuf,
    /// The top of the git work tree, if there is one.
    pub git_top: Option<PathBuf>,
}

/// Whether this process says that it runs for an agent. An agent can unset that, so no guard rests on it alone.
pub fn inside_episode() -> bool {
    path_variable(EPISODE_VARIABLE).is_some()
}

/// `path` with `..` and the symlinks of as much of it as exists resolved.
pub fn resolve(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolve(parent).join(name),
        (_, Some(parent), None) => resolve(parent)
            .parent()
            .map_or_else(|| path.into(), Path::to_owned),
        (_, None, _) => path.into(),
    }
}

impl Project {
    /// The project of the current folder.
    pub fn find() -> Result<Self> {
        let here = env::current_dir().context("find", "the current folder")?;
        let marked = |folder: &&Path| folder.join(STATE).is_dir() || folder.join(CONFIG).exists();
        // After a `git clean`, only the vault knows that a folder above is in the middle of a run.
        let cleaned =
            |folder: &&Path| *folder != here && vault::has_run_going(&Self::at(folder, &here));
        let folders = searched(&here);
        let root = folders
            .iter()
            .copied()
            .find(marked)
            .or_else(|| folders.iter().copied().find(cleaned))
            .unwrap_or(&here);
        Ok(Self::at(root, &here))
    }

    /// The project of the episode that this process runs in.
    pub(crate) fn of_episode() -> Option<Self> {
        path_variable(PROJECT_VARIABLE)
            .filter(|_| inside_episode())
            .map(|root| Self::at(&root, &root))
    }

    /// The same project in another work tree of its repository, whose top is `top` and whose folder is `root`.
    pub fn in_work_tree(top: &Path, root: &Path) -> Self {
        Self {
            root: root.into(),
            state: root.join(STATE),
            git_top: Some(top.into()),
        }
    }

    fn at(root: &Path, here: &Path) -> Self {
        let state = path_variable(STATE_VARIABLE)
            .map_or_else(|| root.join(STATE), |dir| resolve(&here.join(dir)));
        let git_top = searched(root)
            .pop()
            .filter(|top| top.join(".git").exists())
            .map(Path::to_owned);
        Self {
            root: root.into(),
            state,
            git_top,
        }
    }

    /// The project's name for a person: that of its folder.
    pub fn name(&self) -> String {
        self.root
            .file_name()
            .unwrap_or(self.root.as_os_str())
            .to_string_lossy()
            .into_owned()
    }

    /// `night.log`.
    pub fn log(&self) -> PathBuf {
        self.state.join("night.log")
    }

    /// The folder of the episodes' output.
    pub(crate) fn episode_outputs(&self) -> PathBuf {
        self.state.join("episodes")
    }

    /// The file that keeps one episode's output.
    pub fn episode_output(&self, run: &str, number: u64) -> PathBuf {
        self.episode_outputs().join(format!("{run}.{number}.log"))
    }

    /// `STOP`.
    pub fn stop_file(&self) -> PathBuf {
        self.state.join("STOP")
    }

    /// Whether `STOP` exists, as anything at all.
    pub fn has_stop_file(&self) -> bool {
        self.stop_file().symlink_metadata().is_ok()
    }

    /// That `STOP` exists, in words, if it does.
    pub fn stop_file_notice(&self) -> Option<String> {
        self.has_stop_file()
            .then(|| format!("{} exists", self.stop_file().display()))
    }

    /// Makes the state folder, which ignores itself in git.
    pub fn make_state(&self) -> Result<()> {
        let ignore = self.state.join(".gitignore");
        if fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        fs::create_dir_all(&self.state).context("create", &self.state)?;
        // A state folder that holds the project would hide all of the project's new files from git.
        if self.root.starts_with(&self.state) {
            Ok(())
        } else {
            files::replace(&ignore, "*\n", Durability::Lazy)
        }
    }

    /// Locks the state folder for a change to the handoff or to `tasks.json`.
    pub fn lock_state(&self) -> Result<File> {
        self.make_state()?;
        files::lock_folder(&self.state)
    }

    /// Whether `path`, from the project's folder, is one of the kit's own files, which are never part of the tree.
    pub fn is_own(&self, path: &Path, mission: Option<&Path>) -> bool {
        let name = path
            .to_str()
            .filter(|name| !name.contains('/'))
            .unwrap_or_default();
        [HANDOFF, MISSION].contains(&name)
            || name.starts_with("MORNING-BRIEF.")
            || name.starts_with(files::HALF_WRITTEN)
            || mission.is_some_and(|mission| mission.as_os_str() == path.as_os_str())
            || self
                .state_folders()
                .any(|folder| starts_with_folder(path, folder))
    }

    fn state_folders(&self) -> impl Iterator<Item = &Path> {
        let moved = starts_with_folder(&self.state, &self.root)
            .then(|| self.state.strip_prefix(&self.root).ok());
        [
            Some(Path::new(STATE)),
            moved.flatten().filter(|it| !it.as_os_str().is_empty()),
        ]
        .into_iter()
        .flatten()
    }
}

/// As `Path::starts_with` for tidy paths, without its cost, which shows in a tree of many thousand files.
fn starts_with_folder(path: &Path, folder: &Path) -> bool {
    let rest = path
        .as_os_str()
        .as_encoded_bytes()
        .strip_prefix(folder.as_os_str().as_encoded_bytes());
    matches!(rest, Some([] | [b'/', ..]))
}

/// The folders from `start` upwards: to the top of the git work tree, and never up into the home folder.
fn searched(start: &Path) -> Vec<&Path> {
    let home = path_variable("HOME").map(|home| resolve(&home));
    let mut folders = Vec::new();
    for folder in start.ancestors() {
        let is_home = home.as_deref() == Some(folder);
        if is_home && folder != start {
            break;
        }
        folders.push(folder);
        if is_home || folder.join(".git").exists() {
            break;
        }
    }
    folders
}
