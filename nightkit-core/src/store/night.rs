//! The open run: a project with its vault locked and its record open.

use std::fs::File;

use super::vault::{Record, RunFolder, Vault, swap};
use crate::model::config::{BranchConfig, Config};
use crate::model::ids::{TreeId, WorkId, WorkerId};
use crate::model::run::{Event, Run};
use crate::model::tree::{Change, SavedTree};
use crate::sys::config_files::{self, Settings};
use crate::sys::git::{self, Repo, Tree};
use crate::sys::project::Project;
use crate::sys::task_files;
use crate::{Error, Result};

/// Every change to a run is made through one of these. It holds the vault's lock, so keep it only
/// for as long as it takes to look and record, and never across a check.
///
/// The steps of this layer *note* what they see, which changes [`Self::run`] at once.
/// [`Self::record`] puts those notes and one more event on the disk, in one write.
pub struct Night {
    /// The project, in its work tree while the run goes on there.
    pub project: Project,
    /// Its vault.
    pub vault: Vault,
    record: Record,
    /// The tree, once it has been taken under this lock.
    tree: Option<Tree>,
    /// Whether `tasks.json` has been removed, and is to be written when the notes are on the disk.
    must_publish_tasks: bool,
    _lock: File,
}

impl Night {
    pub(super) fn new(project: &Project, vault: Vault, record: Record, lock: File) -> Self {
        Self {
            project: project.clone(),
            vault,
            record,
            tree: None,
            must_publish_tasks: false,
            _lock: lock,
        }
    }

    /// The run's state, with all that has been noted.
    pub fn run(&self) -> &Run {
        self.record.run()
    }

    /// The run's folder in the vault.
    pub fn folder(&self) -> &RunFolder {
        &self.record.folder
    }

    /// Records `event`, after all that has been noted. When this returns, they are on the disk and
    /// `tasks.json` agrees with them.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.note(event)?;
        self.save()
    }

    /// Records what has been noted, for a call that has no event of its own.
    pub fn save(&mut self) -> Result<()> {
        self.record.commit()?;
        if std::mem::take(&mut self.must_publish_tasks) {
            self.publish_tasks()?;
        }
        Ok(())
    }

    /// Adds an event that goes on the disk with the next one, and is forgotten if none comes.
    pub(super) fn note(&mut self, event: Event) -> Result<()> {
        let withdraws_claims =
            matches!(event, Event::Stopped(_)) && !self.run().unmet_claims().is_empty();
        if event.may_reopen_tasks() || withdraws_claims {
            // After a crash, the old copy would make a claim again or read as a rewrite.
            task_files::unpublish(self.project.home())?;
            task_files::unpublish(&self.project)?;
            self.must_publish_tasks = true;
        }
        self.record.add(&event)
    }

    /// Notes an event of another `worker`, without a look at its files.
    pub(super) fn note_for(&mut self, worker: WorkerId, event: &Event) -> Result<()> {
        let own_id = self.run().worker_id();
        self.select_worker(worker);
        let added = self.record.add(event);
        self.select_worker(own_id);
        added
    }

    pub(super) fn publish_tasks(&self) -> Result<()> {
        match (&self.run().tasks.list, self.folder_of_the_tasks()) {
            (Some(list), Some(project)) => {
                project.make_state()?;
                task_files::publish(project, list)
            }
            _ => Ok(()),
        }
    }

    /// Where the task file and `tasks.json` count: in the work tree for as long as the run goes on
    /// there, and otherwise at home.
    pub(super) fn folder_of_the_tasks(&self) -> Option<&Project> {
        if !self.run().is_going_on_a_branch() {
            return Some(self.project.home());
        }
        self.project.is_work_tree().then_some(&self.project)
    }

    /// Whether the project's files here are those that the run works on. On a branch, the person's
    /// own are none of its business.
    pub fn is_at_the_work(&self) -> bool {
        self.run().own_branch().is_some() == self.project.is_work_tree()
    }

    /// The project in the selected worker's tree, which may not exist.
    pub fn work_tree(&self) -> Project {
        self.vault.tree_of(&self.project, self.run().worker_id())
    }

    /// Has the steps that follow act for `worker`. They look at the same files as before.
    pub(super) fn select_worker(&mut self, worker: WorkerId) {
        self.record.select_worker(worker);
    }

    /// The ref under which the selected worker keeps `name`.
    pub fn kept_ref(&self, name: &str) -> String {
        let run = self.run();
        match run.worker_id() {
            WorkerId::FIRST => git::kept_ref(&run.id, name),
            worker => git::kept_ref(&run.id, &format!("{name}-worker-{worker}")),
        }
    }

    /// Has the steps that follow look at `project`, which is the checkout or its work tree.
    pub(super) fn move_to(&mut self, project: Project) -> Result<()> {
        self.vault = Vault::by_environment(&project)?;
        self.project = project;
        self.forget_tree();
        swap::recover(&self.project.root, &self.vault)
    }

    /// Has the steps that follow look at the person's checkout.
    pub fn go_home(&mut self) -> Result<()> {
        self.move_to(self.project.home().clone())
    }

    /// Goes on with the record of another run.
    pub(super) fn switch_to(&mut self, record: Record) {
        self.record = record;
        self.forget_tree();
    }

    /// The config that binds the run.
    pub fn config(&self) -> Result<Config> {
        config_files::binding(self.project.home(), self.run())
    }

    /// The same, with the hidden checks.
    pub fn settings(&self) -> Result<Settings> {
        Settings::binding(self.project.home(), self.run())
    }

    /// The `[branch]` table of the config that binds the run, or an empty one.
    pub fn branch_config(&self) -> Result<BranchConfig> {
        Ok(self.config()?.branch.unwrap_or_default())
    }

    /// The tree of the work, if there is git and the work is here. It is taken once, until
    /// [`Self::forget_tree`].
    pub fn tree(&mut self) -> Result<Option<Tree>> {
        if self.tree.is_none() && self.is_at_the_work() {
            swap::require_no_swap(&self.project.root, &self.vault)?;
            if let Some(repo) = Repo::of(&self.project)? {
                self.tree = Some(repo.tree(&self.run().left_out())?);
            }
        }
        Ok(self.tree.clone())
    }

    /// The id of [`Self::tree`].
    pub fn tree_id(&mut self) -> Result<Option<TreeId>> {
        Ok(self.tree()?.map(|tree| tree.id))
    }

    /// Where the work stands.
    pub fn work_id(&mut self) -> Result<WorkId> {
        let tree = self.tree_id()?;
        Ok(self.run().work_id(tree.as_ref()))
    }

    /// Says that the caller has changed the project's files.
    pub fn forget_tree(&mut self) {
        self.tree = None;
    }

    /// Keeps the tree as it stands under the worker's ref `name`, if there is git.
    pub(super) fn keep_tree(&mut self, name: &str) -> Result<Option<SavedTree>> {
        let (Some(repo), Some(tree)) = (Repo::of(&self.project)?, self.tree()?) else {
            return Ok(None);
        };
        let name = self.kept_ref(name);
        let earlier = self.run().evidence().good.as_ref();
        repo.keep(&name, &tree, earlier).map(Some)
    }

    /// The project's files that differ between two trees, without the night's own output.
    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let Some(repo) = Repo::of(&self.project)? else {
            return Ok(Vec::new());
        };
        let mut changes = repo.changes(from, to)?;
        changes.retain(|change| !self.run().by_products.outputs.contains(&change.path));
        Ok(changes)
    }
}

/// Why a `call` cannot be made now.
pub(super) fn refused_in_episode(call: &str) -> Error {
    Error::refused(format!(
        "{call} is refused while an episode is running. An agent that needs it should say so \
         with `nightlog blocked`; a person can wait for the episode, or end it with \
         `runaway-guard stop`."
    ))
}
