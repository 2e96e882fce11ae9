//! Finding a project's vault, and the runs in it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::run_folder::RunFolder;
use crate::base::clock::Time;
use crate::base::{files, lock, text};
use crate::model::ids::{Digest, RunId, WorkerId};
use crate::sys::project::{self, Project};
use crate::sys::vault_place;
use crate::{Context, Error, Result};

/// The vault of one state folder. It may not exist yet.
#[derive(Clone, Debug)]
pub struct Vault {
    /// Its folder.
    pub dir: PathBuf,
    key: Digest,
    /// The worker from whose tree it was reached, if any. Each tree has its own swaps and handoffs.
    pub(crate) reached_from: Option<WorkerId>,
}

/// Which vault a state folder names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointer {
    /// None, as when the folder was deleted.
    Missing,
    ThisVault,
    AnotherVault,
}

impl Vault {
    /// The vault that this environment gives the project, whichever one its state folder names.
    pub fn by_environment(project: &Project) -> Result<Self> {
        let reached_from = project.is_work_tree().then(|| project.worker());
        let project = project.home();
        let key = vault_place::key(project);
        let dir = vault_place::folder(project)?;
        // A home folder that is a repository of its own has nowhere else to keep it.
        let is_home =
            || std::env::home_dir().is_some_and(|home| project::resolve(&home) == project.root);
        if project.git_top.is_some() && dir.starts_with(&project.root) && !is_home() {
            return Err(Error::refused(format!(
                "the vault would be {}, inside the project, where `git clean` would refill the \
                 caps; set NIGHTSHIFT_VAULT to a folder outside it",
                dir.display()
            )));
        }
        Ok(Self {
            dir,
            key,
            reached_from,
        })
    }

    /// The project's vault. An environment that points away from the one in use is an error.
    pub fn of(project: &Project) -> Result<Self> {
        let vault = Self::by_environment(project)?;
        let Some(named) = files::read_path(&project.vault_pointer())? else {
            return Ok(vault);
        };
        if named == vault.dir || !named.is_dir() {
            return Ok(vault);
        }
        if named.parent() != vault.dir.parent() {
            let right_home = named.parent().unwrap_or(&named).to_string_lossy();
            return Err(Error::refused(format!(
                "this project's vault is {}, but this environment points to {}. Its counts would \
                 start from nothing.\nSet NIGHTSHIFT_VAULT={} here too (cron has an environment \
                 of its own).",
                named.display(),
                vault.dir.display(),
                text::shell_word(&right_home)
            )));
        }
        // A project that has moved takes its vault along. A copy of one begins its own.
        let owner = files::read_path(&named.join("owner"))?;
        if !vault.dir.exists() && owner.is_some_and(|owner| !owner.exists()) {
            fs::rename(&named, &vault.dir).context("move", &named)?;
        }
        Ok(vault)
    }

    /// Makes a folder of the vault, and the vault with it, for this user's eyes only.
    pub fn make(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.dir.join(folder);
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700);
        builder.create(&folder).context("create", &folder)?;
        Ok(folder)
    }

    /// Waits for the lock that every change to the vault is made under.
    pub(crate) fn lock(&self) -> Result<File> {
        match lock::take_folder(&self.dir) {
            Err(Error::Io { .. }) => lock::take_folder(&self.make("")?),
            taken => taken,
        }
    }

    /// Whether the project's state folder names this vault.
    pub(crate) fn pointer_of(&self, project: &Project) -> Result<Pointer> {
        Ok(match files::read_path(&project.vault_pointer())? {
            None => Pointer::Missing,
            Some(named) if named == self.dir => Pointer::ThisVault,
            Some(_) => Pointer::AnotherVault,
        })
    }

    /// Makes the state folder and this vault name each other.
    pub(crate) fn bind(&self, project: &Project) -> Result<()> {
        let project = project.home();
        project.make_state()?;
        files::write_path(&self.dir.join("owner"), &project.state)?;
        files::write_path(&project.vault_pointer(), &self.dir)
    }

    /// The project in the work tree called `name`, which may not exist. It lies beside the vaults
    /// and not among them, since the agent must be kept out of those.
    pub fn work_tree(&self, project: &Project, name: &str) -> Project {
        let mut trees = self
            .dir
            .parent()
            .unwrap_or(&self.dir)
            .as_os_str()
            .to_owned();
        trees.push("-trees");
        let home = project.home();
        let repository = home.top().file_name();
        let top = Path::new(&trees)
            .join(&self.key[..16])
            .join(name)
            .join(repository.unwrap_or("project".as_ref()));
        home.with_work_tree(&project::resolve(&top))
    }

    /// The project in the tree of `worker`, which may not exist.
    pub fn tree_of(&self, project: &Project, worker: WorkerId) -> Project {
        self.work_tree(project, &worker.to_string())
    }

    /// The project in the tree where a merge is tried while the run still needs its own.
    pub fn trial_tree(&self, project: &Project) -> Project {
        self.work_tree(project, "trial")
    }

    /// The newest run.
    pub fn current(&self) -> Result<Option<RunFolder>> {
        let link = self.dir.join("current");
        match files::if_present(fs::read_link(&link)) {
            Ok(Some(run)) => Ok(Some(RunFolder::at(self.dir.join(run)))),
            Ok(None) => Ok(None),
            Err(error) => Err(Error::Record {
                path: link,
                problem: error.to_string(),
            }),
        }
    }

    /// The folder of the run `id`.
    pub(crate) fn run(&self, id: &RunId) -> RunFolder {
        RunFolder::at(self.dir.join("runs").join(&**id))
    }

    /// Every run, the oldest first.
    pub fn runs(&self) -> Result<Vec<RunFolder>> {
        let names = files::names(&self.dir.join("runs"))?;
        let mut runs: Vec<RunFolder> = names
            .into_iter()
            .map(|name| self.run(&name.into()))
            .collect();
        runs.retain(|run| run.number() > 0);
        runs.sort_by_cached_key(RunFolder::number);
        Ok(runs)
    }

    /// An id that no other run has: the day, a number that counts up, and a mark of this work tree.
    pub(crate) fn next_run_id(&self, now: Time) -> Result<RunId> {
        let number = self.runs()?.last().map_or(0, RunFolder::number) + 1;
        let (day, mark) = (now.format("%Y%m%d"), &self.key[..6]);
        Ok(format!("{day}-{number}-{mark}").into())
    }

    /// Makes `run` the newest, in one step.
    pub(crate) fn set_current(&self, run: &RunId) -> Result<()> {
        let new = self.dir.join("current.new");
        let link = self.dir.join("current");
        files::if_present(fs::remove_file(&new)).context("remove", &new)?;
        std::os::unix::fs::symlink(format!("runs/{run}"), &new).context("create", &new)?;
        fs::rename(&new, &link).context("replace", &link)?;
        files::sync_folder(&self.dir)
    }
}
