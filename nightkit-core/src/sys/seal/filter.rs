//! Finding the files that some globs cover, without those that git ignored when the run began.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ignores::{IgnoreRules, Ignores};
use crate::base::files;
use crate::model::config::{GateConfig, Globs};
use crate::model::paths;
use crate::sys::git::{self, Repo};
use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// The most files that one list of globs may cover.
const FILE_LIMIT: usize = 500_000;

/// What one walk needs to know.
pub struct Scope<'a> {
    /// The project.
    pub project: &'a Project,
    /// Its `[gate]`.
    pub gate: &'a GateConfig,
    /// Its task file, which the agent has to be able to tick.
    pub mission: Option<&'a Path>,
}

/// Which files count, as git had it at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileFilter {
    ignores: IgnoreRules,
    /// Files that git tracks although a rule ignores them.
    tracked: Vec<String>,
}

impl FileFilter {
    /// The files that `globs` cover, and the filter that git's present rules make.
    pub fn learn(scope: &Scope, globs: &Globs) -> Result<(Vec<PathBuf>, Self)> {
        let repo = Repo::of(scope.project)?;
        let mut tracked = Vec::new();
        if let Some(repo) = &repo {
            let list = repo.git("ls-files -z --cached --ignored --exclude-standard --");
            let listed = list.arg(repo.pathspec()).bytes()?;
            let paths = git::fields(&listed)
                .filter_map(|path| git::as_path(path).strip_prefix(&repo.prefix).ok());
            tracked.extend(
                paths
                    .filter(|path| globs.covers(path))
                    .map(super::ignores::path_name),
            );
        }
        let mut ignores = Ignores::learning(scope.project, repo.as_ref())?;
        let mut paths = walk(scope, globs, &mut ignores)?;
        paths.extend(tracked.iter().map(PathBuf::from));
        Ok((
            paths,
            Self {
                ignores: ignores.into_rules(),
                tracked,
            },
        ))
    }

    /// The files that `globs` cover now. One that git tracks may be among them although it is gone.
    pub fn files(&self, scope: &Scope, globs: &Globs) -> Result<Vec<PathBuf>> {
        let mut paths = walk(
            scope,
            globs,
            &mut Ignores::frozen(scope.project, &self.ignores),
        )?;
        paths.extend(self.tracked.iter().map(PathBuf::from));
        Ok(paths)
    }
}

/// Whether a folder holds other people's code or another checkout, which test runners pass over
/// too.
fn is_foreign(root: &Path, folder: &Path) -> bool {
    let is_hidden = folder
        .iter()
        .any(|part| part.as_encoded_bytes().starts_with(b"."));
    let holds = |name: &str| root.join(folder).join(name).is_file();
    let is_work_tree = is_hidden && holds(".git");
    let is_virtualenv =
        (is_hidden || folder.ends_with("venv") || folder.ends_with("env")) && holds("pyvenv.cfg");
    is_work_tree || is_virtualenv
}

/// Enters only the folders that a glob can reach.
fn walk(scope: &Scope, globs: &Globs, ignores: &mut Ignores) -> Result<Vec<PathBuf>> {
    let root = &scope.project.root;
    let stems = globs.stems();
    let mut found = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let full = root.join(&folder);
        ignores.enter(&full)?;
        let Some(entries) = files::if_present(fs::read_dir(&full)).context("list", &full)? else {
            continue;
        };
        for entry in entries {
            let entry = entry.context("list", &full)?;
            let path = folder.join(entry.file_name());
            let is_spelled_out = stems.iter().any(|stem| stem.starts_with(&path));
            if !is_spelled_out && !stems.iter().any(|stem| path.starts_with(stem)) {
                continue;
            }
            let is_folder = entry.file_type().context("read", entry.path())?.is_dir();
            let is_left_out = entry.file_name() == ".git"
                || paths::is_cache(&path)
                || scope.project.is_own(&path, scope.mission)
                || ignores.covers(&entry.path(), is_folder)
                || (is_folder && !is_spelled_out && is_foreign(root, &path));
            if is_left_out {
                continue;
            }
            if !is_folder && globs.covers(&path) {
                found.push(path.clone());
            }
            // A link to a folder is followed only where a glob spells it out, so no loop of links
            // is endless.
            if is_folder || (is_spelled_out && entry.path().is_dir()) {
                folders.push(path);
            }
        }
        if found.len() > FILE_LIMIT {
            let problem =
                format!("`protect` or `tests` covers more than {FILE_LIMIT} files; narrow it");
            return Err(Error::refused(problem));
        }
    }
    Ok(found)
}
