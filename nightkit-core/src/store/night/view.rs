//! Looking at a run without changing it, from the vault or, on the agent's side, from the snapshot.

use super::Night;
use crate::Result;
use crate::model::config::Config;
use crate::model::run::Run;
use crate::store::snapshot::Snapshot;
use crate::store::vault::{RunFolder, Vault};
use crate::sys::project::{self, Project};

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
    /// The state, brought up to date with the log and the agent's claims where this process may do that.
    pub fn fresh(project: &Project) -> Result<Self> {
        let night = if project::inside_episode() {
            None
        } else {
            Night::open_if_any(project)?
        };
        let Some(mut night) = night else {
            return Self::as_recorded(project);
        };
        // A running agent may be half way through writing the list.
        if night.run().episode.is_none() {
            night.hear_claims()?;
        }
        night.commit()?;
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
        let from_vault = || -> Result<Option<Self>> {
            let Some(folder) = Vault::of(project)?.current()? else {
                return Ok(None);
            };
            Ok(Some(Self {
                run: folder.state()?,
                folder: Some(folder),
                config: None,
            }))
        };
        match from_vault() {
            Ok(Some(view)) => Ok(view),
            _ if project::inside_episode() => {
                let view = |it: Snapshot| Self {
                    run: it.run,
                    folder: None,
                    config: Some(it.config),
                };
                Ok(Snapshot::read(project)?.map(view).unwrap_or_default())
            }
            other => other.map(Option::unwrap_or_default),
        }
    }

    /// The config that binds the run, else the file as it stands.
    pub fn config(&self, project: &Project) -> Result<Config> {
        self.config
            .clone()
            .map_or_else(|| config_of(project, &self.run), Ok)
    }

    /// Whether this process works for the agent: it says so, or it descends from the running `episode`.
    pub fn is_agents(&self) -> bool {
        let supervisor = self
            .run
            .episode
            .as_ref()
            .and_then(|episode| episode.beginning.supervisor);
        project::inside_episode() || supervisor.is_some_and(|supervisor| supervisor.is_ancestor())
    }
}

pub(super) fn config_of(project: &Project, run: &Run) -> Result<Config> {
    run.binding_terms()
        .map_or_else(|| Config::read(project), |terms| terms.texts.parse(project))
}
