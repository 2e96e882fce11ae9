//! The night: a project with its vault locked and its record open. Every change to a run is made through one.

mod episodes;
mod inspect;
mod life;
mod settle;
mod tries;
mod view;

use std::fs::File;
use std::path::PathBuf;

use crate::model::config::{Config, ConfigText};
use crate::model::run::{Event, Run};
use crate::store::vault::{Record, RunFolder, Vault, swap};
use crate::sys::git::{Repo, Tree};
use crate::sys::own_output;
use crate::sys::project::{self, Project};
use crate::{Error, Result};

pub use inspect::explain;
pub use life::{Mission, other_driver};
pub(crate) use settle::may_begin_afresh;
pub use view::View;

/// The most files of output that one run leaves out of its tree.
const OUTPUT_LIMIT: usize = 1000;

/// Holds the vault's lock, so keep one only for as long as it takes to look and record. Never across a check.
pub struct Night {
    /// The project.
    pub project: Project,
    /// Its vault.
    pub vault: Vault,
    record: Record,
    /// The tree, once it has been taken under this lock.
    tree: Option<Option<Tree>>,
    _lock: File,
}

impl Night {
    /// Opens the project's record, making one if there is none, and brings it up to date: with the log, with the
    /// handoff, with a state folder that was deleted and with an episode that crashed.
    pub fn open(project: &Project) -> Result<Self> {
        Self::open_or(project, |_, _, ruin| Err(ruin))
    }

    /// As [`Self::open`], except that a record which cannot be read is left behind for a new one.
    pub fn open_or_replace(project: &Project) -> Result<Self> {
        Self::open_or(project, |project, vault, _| life::salvage(project, vault))
    }

    /// As [`Self::open`], for a tool that only looks: it makes no record, and no state folder that may stay deleted.
    pub fn open_if_any(project: &Project) -> Result<Option<Self>> {
        let vault = Vault::of(project)?;
        swap::recover(&project.root, &vault)?;
        let named = vault.is_named_by(project)?;
        let wanted = match vault.current()? {
            Some(current) => {
                named.is_some()
                    || project.log().exists()
                    || !settle::may_begin_afresh(&current.state()?)
            }
            None => named == Some(true),
        };
        wanted.then(|| Self::open(project)).transpose()
    }

    fn open_or(
        project: &Project,
        on_ruin: fn(&Project, &Vault, Error) -> Result<Record>,
    ) -> Result<Self> {
        let vault = Vault::of(project)?;
        let lock = vault.lock()?;
        swap::recover(&project.root, &vault)?;
        let named = vault.is_named_by(project)?;
        let mut is_new = false;
        let record = vault.current().and_then(|current| match current {
            Some(current) => Record::open(current),
            None if named == Some(true) => Err(Error::Record {
                path: vault.dir.clone(),
                problem: "the vault has been deleted".into(),
            }),
            None => {
                is_new = true;
                Record::create(&vault, crate::model::run::Opening::default(), Vec::new())
            }
        });
        let record = match record {
            Err(ruin @ Error::Record { .. }) => on_ruin(project, &vault, ruin)?,
            other => other?,
        };
        let mut night = Self {
            project: project.clone(),
            vault,
            record,
            tree: None,
            _lock: lock,
        };
        if named.is_none() && !is_new {
            night.answer_deletion()?;
        }
        if named != Some(true) {
            night.vault.bind(project)?;
        }
        night.settle()?;
        Ok(night)
    }

    /// The run's state, with every event that has been added.
    pub fn run(&self) -> &Run {
        &self.record.run
    }

    /// The run's folder in the vault.
    pub fn folder(&self) -> &RunFolder {
        &self.record.folder
    }

    /// Adds an event. It counts once [`Self::commit`] has returned, and is forgotten if that never comes.
    pub fn add(&mut self, event: Event) -> Result<()> {
        self.record.add(&event)
    }

    /// Puts the added events on the disk.
    pub fn commit(&mut self) -> Result<()> {
        self.record.commit()
    }

    /// The texts of the config and the hidden checks: those that bind the run, else the files as they stand.
    pub fn texts(&self) -> Result<ConfigText> {
        self.run().binding_terms().map_or_else(
            || ConfigText::read(&self.project),
            |terms| Ok(terms.texts.clone()),
        )
    }

    /// The config that binds the run, else the file as it stands.
    pub fn config(&self) -> Result<Config> {
        view::config_of(&self.project, self.run())
    }

    /// The tree, if there is git. It is taken once, until [`Self::forget_tree`].
    pub fn tree(&mut self) -> Result<Option<Tree>> {
        if self.tree.is_none() {
            swap::require_no_swap(&self.project.root, &self.vault)?;
            self.tree = Some(
                Repo::of(&self.project)?
                    .map(|repo| repo.tree(&self.run().left_out()))
                    .transpose()?,
            );
        }
        Ok(self.tree.clone().flatten())
    }

    /// The id of [`Self::tree`].
    pub fn tree_id(&mut self) -> Result<Option<String>> {
        Ok(self.tree()?.map(|tree| tree.id))
    }

    /// Leaves those of `files` that are in the project out of the tree, since the night's own output goes there.
    fn leave_out(&mut self, files: Vec<PathBuf>) -> Result<()> {
        for file in files {
            let Ok(path) = file.strip_prefix(&self.project.root) else {
                continue;
            };
            let is_known = self.project.is_own(path, None)
                || self.run().outputs.iter().any(|known| known == path);
            if !is_known && path.to_str().is_some() && self.run().outputs.len() < OUTPUT_LIMIT {
                self.add(Event::OutputSeen { path: path.into() })?;
                self.forget_tree();
            }
        }
        Ok(())
    }

    /// Notes the files that this call's output is redirected to, such as `nohup.out`. They are nobody's work.
    pub fn note_redirections(&mut self) -> Result<()> {
        if self.run().stop.is_some() {
            Ok(())
        } else {
            self.leave_out(own_output::redirections())
        }
    }

    /// Says that the caller has changed the project's files.
    pub fn forget_tree(&mut self) {
        self.tree = None;
    }

    /// Opens the night for a `call` that only the loop or a person may make, never the agent.
    pub fn open_outside_episode(project: &Project, call: &str) -> Result<Self> {
        Self::outside_episode(project, call, Self::open)
    }

    /// As [`Self::open_outside_episode`], with another way to `open`.
    pub fn outside_episode(
        project: &Project,
        call: &str,
        open: fn(&Project) -> Result<Self>,
    ) -> Result<Self> {
        let night = if project::inside_episode() {
            None
        } else {
            Some(open(project)?)
        };
        night
            .filter(|night| night.run().episode.is_none())
            .ok_or_else(|| refusal(call))
    }
}

fn refusal(call: &str) -> Error {
    Error::refused(format!(
        "{call} is refused while an episode is running. An agent that needs it should say so with `nightlog blocked`; \
         a person can wait for the episode, or end it with `runaway-guard stop`."
    ))
}
