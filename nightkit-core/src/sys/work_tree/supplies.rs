//! What a work tree is given from the person's checkout, committed or not: the config, the task
//! file, the hook's settings and the files of `copy`.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::folder::repo_of;
use crate::base::cli;
use crate::base::file_image::{FileImage, FileKind};
use crate::base::files::{self, Durability};
use crate::model::config::BranchConfig;
use crate::model::paths::CONFIG;
use crate::sys::agents;
use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// It lies in the work tree's state folder, and so goes with a `git clean -x`.
const MARK: &str = "supplied";

/// Refuses a `copy` of what git does not ignore, which the agent's own commits would pick up.
pub fn check_supplies(home: &Project, config: &BranchConfig) -> Result<()> {
    let repo = repo_of(home)?;
    for path in &config.copy {
        let name = path.display();
        if home.root.join(path).symlink_metadata().is_err() {
            cli::say(format!(
                "warning: `copy` names {name}, which does not exist"
            ));
        } else if !repo.ignores(&repo.prefix.join(path))? {
            return Err(Error::refused(format!(
                "`copy` names {name}, which git does not ignore. Add it to .gitignore, or commit \
                 it and take it out of `copy`"
            )));
        }
    }
    Ok(())
}

/// The paths that no commit may take from the work tree, beside the task file.
pub fn supplied_paths(home: &Project, config: &BranchConfig) -> Vec<PathBuf> {
    let mut paths = copied_paths(home, config);
    paths.push(CONFIG.into());
    paths
}

fn copied_paths(home: &Project, config: &BranchConfig) -> Vec<PathBuf> {
    let mut paths = config.copy.clone();
    for hooks in agents::all_hooks() {
        if hooks.settings_path(home).exists() {
            paths.push(hooks.settings_file().into());
        }
    }
    for agent in agents::ALL {
        let file = agent.permissions_file().map(PathBuf::from);
        paths.extend(file.filter(|file| home.root.join(file).exists()));
    }
    paths
}

/// Copies the agents' settings and the files of `copy` into the work tree.
pub fn supply(work_tree: &Project, config: &BranchConfig) -> Result<()> {
    let home = work_tree.home();
    for path in copied_paths(home, config) {
        let source = home.root.join(&path);
        if source.exists() {
            copy(&source, &work_tree.root.join(&path))?;
        }
    }
    work_tree.make_state()?;
    files::replace(&work_tree.state.join(MARK), "", Durability::Lazy)
}

/// Whether [`supply`] has run, and nothing has cleaned its files away since.
pub fn is_supplied(work_tree: &Project) -> bool {
    work_tree.state.join(MARK).exists()
}

/// A link at `source` itself is followed, since it would lead nowhere from the work tree.
fn copy(source: &Path, target: &Path) -> Result<()> {
    let source = source.canonicalize().context("read", source)?;
    for entry in WalkDir::new(&source) {
        let entry = entry.context("list", &source)?;
        let within = entry.path().strip_prefix(&source).unwrap_or(Path::new(""));
        let destination: PathBuf = target.iter().chain(within).collect();
        if let Some(image) = FileImage::read(entry.path())?
            && FileImage::read(&destination)?.as_ref() != Some(&image)
        {
            image.write(&destination)?;
        }
    }
    Ok(())
}

/// Gives the work tree its own copy of the config, the task file or the handoff. A task file that
/// lies outside the project is shared instead.
pub fn write_file(work_tree: &Project, path: &Path, text: &[u8]) -> Result<()> {
    if path.is_absolute() {
        return Ok(());
    }
    let file = work_tree.root.join(path);
    if !file.is_symlink() && fs::read(&file).is_ok_and(|present| present == text) {
        return Ok(());
    }
    FileImage {
        bytes: text.to_vec(),
        kind: FileKind::File(0o644),
    }
    .write(&file)
}
