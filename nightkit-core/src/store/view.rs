//! Looking at a run without changing it, from the vault or, on the agent's side, from the snapshot.

use super::night::Night;
use super::snapshot::Snapshot;
use super::tampering::Inspector;
use super::vault::{Pointer, RunFolder, Vault};
use super::{inspection, open, recovery};
use crate::Result;
use crate::model::config::Config;
use crate::model::run::{Run, TamperedFile};
use crate::sys::project::{self, Project};
use crate::sys::work_tree;
use crate::sys::{config_files, task_files};

/// A run's state at one moment. With no record at all it is that of a run which has not begun.
#[derive(Default)]
pub struct View {
    /// The state.
    pub run: Run,
    /// The run's folder, if the vault can be reached and has one.
    pub folder: Option<RunFolder>,
    /// The config of the snapshot, if that is where this came from.
    config: Option<Config>,
}

impl View {
    /// The state, brought up to date with the log and the claims where this process may do that.
    pub fn fresh(project: &Project) -> Result<Self> {
        if project::inside_episode() {
            return Self::as_recorded(project);
        }
        let Some(mut night) = open::night_if_any(project)? else {
            return Self::as_recorded(project);
        };
        // A running agent may be half way through writing the list.
        if night.run().episode().is_none() {
            inspection::take_claims(&mut night)?;
        }
        night.save()?;
        Ok(Self::of(&night))
    }

    /// The state of an open night.
    pub fn of(night: &Night) -> Self {
        Self {
            run: night.run().clone(),
            folder: Some(night.folder().clone()),
            config: None,
        }
    }

    /// The state as last recorded. It takes no lock and writes nothing.
    pub fn as_recorded(project: &Project) -> Result<Self> {
        match Self::from_vault(project) {
            Ok(Some(view)) => Ok(view),
            _ if project::inside_episode() => Self::from_snapshot(project),
            Ok(None) => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    fn from_vault(place: &Project) -> Result<Option<Self>> {
        let project = place.home();
        let vault = Vault::of(project)?;
        let Some(folder) = vault.current()? else {
            return Ok(None);
        };
        let mut run = folder.state()?;
        run.select_worker_or_first(place.worker());
        if vault.pointer_of(project)? == Pointer::Missing
            && recovery::is_of_another_project(project, &run)
        {
            return Ok(None);
        }
        Ok(Some(Self {
            run,
            folder: Some(folder),
            config: None,
        }))
    }

    fn from_snapshot(project: &Project) -> Result<Self> {
        let Some(Snapshot { run, config, .. }) = Snapshot::read(project)? else {
            return Ok(Self::default());
        };
        Ok(Self {
            run,
            folder: None,
            config: Some(config),
        })
    }

    /// The config that binds the run.
    pub fn config(&self, project: &Project) -> Result<Config> {
        match &self.config {
            Some(config) => Ok(config.clone()),
            None => config_files::binding(project.home(), &self.run),
        }
    }

    /// The project where the run works or worked: in its work tree if it has one, or else as given.
    pub fn place_of_the_work(&self, project: &Project) -> Project {
        if self.run.own_branch().is_some()
            && let Ok(vault) = Vault::by_environment(project)
        {
            let work_tree = vault.tree_of(project, self.run.worker_id());
            if work_tree::exists(&work_tree) {
                return work_tree;
            }
        }
        project.clone()
    }

    /// What an inspection would find in a run that has begun. It records nothing.
    pub fn tampering(&self, project: &Project) -> Result<Vec<TamperedFile>> {
        let (Some(folder), Some(_)) = (&self.folder, self.run.binding_config()) else {
            return Ok(Vec::new());
        };
        let project = &self.place_of_the_work(project);
        if self.run.own_branch().is_some() && !project.is_work_tree() {
            return Ok(Vec::new());
        }
        let inspector = Inspector {
            project,
            run: &self.run,
            folder,
        };
        let mut findings = inspector.against_the_seal()?;
        if let Some(list) = &self.run.tasks.list {
            findings.extend(inspector.of_the_list(list, &task_files::changes(project, list)));
        }
        Ok(inspector.standing(findings))
    }
}
