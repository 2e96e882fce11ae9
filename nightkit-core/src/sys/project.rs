//! Finding the project and its state folder.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::base::files::{self, Durability};
use crate::base::home::path_variable;
use crate::base::lock;
use crate::model::ids::WorkerId;
use crate::model::paths::{CONFIG, HANDOFF, MISSION};
use crate::{Context, Result};

/// The state folder, unless [`STATE_VARIABLE`] names another.
pub(crate) const STATE: &str = ".nightshift";
/// Moves the state folder.
pub const STATE_VARIABLE: &str = "NIGHTSHIFT_DIR";
/// Set for the agent, to a value that no other episode has.
pub const EPISODE_VARIABLE: &str = "NIGHTSHIFT_EPISODE";
/// Set for the agent, so that the tools find its project wherever it has moved.
pub const PROJECT_VARIABLE: &str = "NIGHTSHIFT_PROJECT";
/// Set for the agent, the checks and `setup`, to their worker's number.
pub const WORKER_VARIABLE: &str = "NIGHTSHIFT_WORKER";

/// The file beside a night's work tree that names the person's checkout. It lies outside the work
/// tree, where `git clean` cannot reach.
const HOME_FILE: &str = "nightkit-home";

/// Where a night happens. Every path is absolute.
#[derive(Clone, Debug)]
pub struct Project {
    /// The folder where the search for the state folder ended.
    pub root: PathBuf,
    /// The state folder, which may not exist yet.
    pub state: PathBuf,
    /// The top of the git work tree, if there is one.
    pub git_top: Option<PathBuf>,
    /// The person's checkout, if this is a night's work tree.
    home: Option<Box<Project>>,
}

/// Whether this process says that it runs for an agent. An agent can unset that, so no guard rests
/// on it alone.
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

/// An empty `.git` marks nothing. Codex's sandbox puts one into each folder that it may write, for as
/// long as a command runs.
fn is_top_of_git(folder: &Path) -> bool {
    let git = folder.join(".git");
    match fs::read_dir(&git) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => git.exists(),
    }
}

impl Project {
    /// The nearest project at or above the folder `here`, by its state folder or its config.
    pub fn marked_above(here: &Path) -> Option<Self> {
        let is_marked =
            |folder: &&Path| folder.join(STATE).is_dir() || folder.join(CONFIG).exists();
        let folders = searched(here);
        if let Some(work_tree) = Self::in_night_work_tree(folders.last()?) {
            return Some(work_tree);
        }
        let root = folders.into_iter().find(is_marked)?;
        Some(Self::at(root, here))
    }

    /// What would be the project, for each folder above `here`, the nearest first.
    pub fn candidates_above(here: &Path) -> Vec<Self> {
        let above = searched(here).into_iter().skip(1);
        above.map(|root| Self::at(root, here)).collect()
    }

    /// The project of the episode that this process runs in.
    pub(crate) fn of_episode() -> Option<Self> {
        if !inside_episode() {
            return None;
        }
        let root = path_variable(PROJECT_VARIABLE)?;
        Some(Self::at(&root, &root))
    }

    /// The same project in another work tree of its repository, whose top is `top` and whose folder
    /// is `root`.
    pub fn in_work_tree(top: &Path, root: &Path) -> Self {
        Self {
            root: root.into(),
            state: root.join(STATE),
            git_top: Some(top.into()),
            home: None,
        }
    }

    /// The top of the git work tree, or without git the project's folder.
    pub(crate) fn top(&self) -> &Path {
        self.git_top.as_ref().unwrap_or(&self.root)
    }

    /// This project in a night's work tree, whose top is `top`.
    pub fn with_work_tree(&self, top: &Path) -> Self {
        let home = self.home();
        let prefix = home.root.strip_prefix(home.top());
        // Joining an empty prefix would leave a slash at the end.
        let root: PathBuf = top.iter().chain(prefix.unwrap_or(Path::new(""))).collect();
        Self {
            home: Some(Box::new(home.clone())),
            ..Self::in_work_tree(top, &root)
        }
    }

    /// The project, if `top` is the top of a night's work tree.
    fn in_night_work_tree(top: &Path) -> Option<Self> {
        if !top.join(".git").is_file() {
            return None;
        }
        let bytes = files::read(&top.with_file_name(HOME_FILE), 64 << 10).ok()??;
        let mut paths = bytes
            .split(|&byte| byte == 0)
            .map(|path| PathBuf::from(OsStr::from_bytes(path)));
        let home = Self {
            root: paths.next()?,
            state: paths.next()?,
            git_top: paths.next(),
            home: None,
        };
        Some(home.with_work_tree(top))
    }

    /// The file that makes this work tree known as a night's.
    pub(crate) fn home_file(&self) -> PathBuf {
        self.top().with_file_name(HOME_FILE)
    }

    /// Writes that file.
    pub(crate) fn write_home_file(&self) -> Result<()> {
        let home = self.home();
        let paths = [&home.root, &home.state, home.top()].map(|path| path.as_os_str().as_bytes());
        files::replace(&self.home_file(), paths.join(&0), Durability::Synced)
    }

    /// The person's checkout, which has the run, its config and its log. In place it is this one.
    pub fn home(&self) -> &Self {
        self.home.as_deref().unwrap_or(self)
    }

    /// Whether this is a night's work tree, and not the person's checkout.
    pub fn is_work_tree(&self) -> bool {
        self.home.is_some()
    }

    /// The worker whose tree this is, by the name of the folder above it. The person's checkout
    /// counts as the first's.
    pub fn worker(&self) -> WorkerId {
        if !self.is_work_tree() {
            return WorkerId::FIRST;
        }
        let name = self.top().parent().and_then(Path::file_name);
        let number = name.and_then(|name| name.to_str()?.parse().ok());
        number.map_or(WorkerId::FIRST, WorkerId)
    }

    /// This work tree as a project of its own, whose log takes what cannot be written at home.
    pub(crate) fn cut_off_from_home(&self) -> Self {
        Self {
            home: None,
            ..self.clone()
        }
    }

    /// The project whose folder is `root`, for a process that runs in the folder `here`.
    pub(crate) fn at(root: &Path, here: &Path) -> Self {
        let state = match path_variable(STATE_VARIABLE) {
            Some(folder) => resolve(&here.join(folder)),
            None => root.join(STATE),
        };
        let git_top = match searched(root).pop() {
            Some(top) if is_top_of_git(top) => Some(top.to_owned()),
            _ => None,
        };
        if let Some(work_tree) = git_top.as_deref().and_then(Self::in_night_work_tree) {
            return work_tree;
        }
        Self {
            root: root.into(),
            state,
            git_top,
            home: None,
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
        self.home().state.join("night.log")
    }

    /// The folder of the episodes' output.
    pub(crate) fn episode_outputs(&self) -> PathBuf {
        self.home().state.join("episodes")
    }

    /// The file that keeps one episode's output.
    pub fn episode_output(&self, run: &str, number: u64) -> PathBuf {
        self.episode_outputs().join(format!("{run}.{number}.log"))
    }

    /// The file by which the state folder names its vault.
    pub(crate) fn vault_pointer(&self) -> PathBuf {
        self.home().state.join("vault")
    }

    /// `STOP`.
    pub fn stop_file(&self) -> PathBuf {
        self.home().state.join("STOP")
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
        lock::take_folder(&self.state)
    }

    /// Whether `path`, from the project's folder, is one of the kit's own files, which are never
    /// part of the tree.
    pub fn is_own(&self, path: &Path, mission: Option<&Path>) -> bool {
        let is_mission = mission.is_some_and(|mission| mission.as_os_str() == path.as_os_str());
        is_mission || is_own_top_file(path) || self.is_in_a_state_folder(path)
    }

    fn is_in_a_state_folder(&self, path: &Path) -> bool {
        if starts_with_folder(path, Path::new(STATE)) {
            return true;
        }
        if !starts_with_folder(&self.state, &self.root) {
            return false;
        }
        match self.state.strip_prefix(&self.root) {
            Ok(moved) => !moved.as_os_str().is_empty() && starts_with_folder(path, moved),
            Err(_) => false,
        }
    }
}

fn is_own_top_file(path: &Path) -> bool {
    match path.to_str() {
        Some(name) if name.contains('/') => false,
        Some(HANDOFF | MISSION) => true,
        Some(name) => name.starts_with("MORNING-BRIEF.") || name.starts_with(files::HALF_WRITTEN),
        None => false,
    }
}

/// As `Path::starts_with` for tidy paths, without its cost, which shows in a tree of many thousand
/// files.
pub(crate) fn starts_with_folder(path: &Path, folder: &Path) -> bool {
    let rest = path
        .as_os_str()
        .as_encoded_bytes()
        .strip_prefix(folder.as_os_str().as_encoded_bytes());
    matches!(rest, Some([] | [b'/', ..]))
}

/// The folders from `start` upwards: to the top of the git work tree, and never up into the home
/// folder.
fn searched(start: &Path) -> Vec<&Path> {
    let home = path_variable("HOME").map(|home| resolve(&home));
    let mut folders = Vec::new();
    for folder in start.ancestors() {
        let is_home = home.as_deref() == Some(folder);
        if is_home && folder != start {
            break;
        }
        folders.push(folder);
        if is_home || is_top_of_git(folder) {
            break;
        }
    }
    folders
}
