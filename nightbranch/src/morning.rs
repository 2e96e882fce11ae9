//! What the morning's commands share: the run, its branch, and the right to change them.

use std::fs::File;

use nightkit_core::base::{cli, clock};
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::{Branch, Run, StopReason, WaitCause};
use nightkit_core::model::stop_rules::StopCause;
use nightkit_core::model::tasks::NoSuchTask;
use nightkit_core::store::delivery::{Delivered, Delivery};
use nightkit_core::store::night::Night;
use nightkit_core::store::view::View;
use nightkit_core::store::{inspection, lifecycle, open, work_trees};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Error, Result};

/// The fewest digits that name a commit.
const SHORTEST_COMMIT_ID: usize = 4;

/// The last night's branch, as it stands.
pub struct Morning {
    pub home: Project,
    pub repo: Repo,
    pub run: Run,
    pub branch: Branch,
    pub delivery: Delivery,
    /// Held by a command that may use the work tree.
    _lock: Option<File>,
}

impl Morning {
    /// For a command that only looks, which it may do in the night too.
    pub fn look(home: &Project) -> Result<Self> {
        Self::of(home, View::fresh(home)?.run, None)
    }

    /// For a `call` that leaves the branch as it is. It may be made while the run waits for the
    /// person, which then goes on waiting at least until this is dropped.
    pub fn borrow(home: &Project, call: &str) -> Result<Self> {
        let mut night = open::outside_episode(home, call)?;
        if night.run().wait_for_the_person(clock::now()).is_none() {
            drop(night);
            return Self::take_over(home, call);
        }
        let lock = night.vault.lock_branch()?;
        night.save()?;
        Self::of(home, night.run().clone(), Some(lock))
    }

    /// For a `call` that changes the branch or the work tree. What the night left there is landed
    /// or kept first. A run that only waits for an answer ends, since its evidence is of the branch
    /// as it was.
    pub fn take_over(home: &Project, call: &str) -> Result<Self> {
        let mut night = open::outside_episode(home, call)?;
        let wait = night.run().wait_for_the_person(clock::now());
        if night.run().own_branch().is_some()
            && wait.is_some_and(|wait| wait.cause == WaitCause::Answer)
        {
            let why = format!("its wait for an answer was ended by {call}");
            lifecycle::stop(&mut night, &StopCause::new(StopReason::Blocked, why))?;
            night.go_home()?;
            cli::say("the run was only waiting for your answer, and has now stopped");
        }
        if night.run().is_going_on_a_branch() {
            return Err(Error::refused(format!(
                "{call} has to wait for the night to end. If its loop is gone or you have seen \
                 enough, `runaway-guard stop` ends it"
            )));
        }
        let lock = night.vault.lock_work_tree(WorkerId::FIRST)?;
        inspection::take_claims(&mut night)?;
        work_trees::save_the_work(&mut night)?;
        night.save()?;
        Self::of(home, night.run().clone(), Some(lock))
    }

    fn of(home: &Project, run: Run, lock: Option<File>) -> Result<Self> {
        let Some(branch) = run.branch.clone() else {
            return Err(Error::refused(
                "no night has worked on a branch here; `nightkit init --branch` sets that up",
            ));
        };
        let repo = work_tree::repo_of(home)?;
        let delivery = Delivery::read(&repo, &run, &branch)?;
        Ok(Self {
            home: home.clone(),
            repo,
            run,
            branch,
            delivery,
            _lock: lock,
        })
    }

    /// Opens the record, for a moment. It must still be that of the same run.
    pub fn night(&self) -> Result<Night> {
        let night = open::for_the_person(&self.home, "`nightbranch`")?;
        if night.run().id != self.run.id {
            return Err(Error::refused("another run has begun meanwhile; try again"));
        }
        Ok(night)
    }

    /// The commits that `id` names: all those of a task, or one by its own id.
    pub fn find(&self, id: &str) -> Result<Vec<&Delivered>> {
        let id = id.trim();
        let task_id = match self.run.tasks.list.as_ref().map(|list| list.find(id)) {
            Some(Ok(task)) => Some(&task.id),
            Some(Err(NoSuchTask::Unknown(_))) | None => None,
            Some(Err(ambiguous)) => return Err(Error::refused(ambiguous.to_string())),
        };
        let items = &self.delivery.items;
        let is_of_the_task =
            |item: &&Delivered| item.tasks.iter().any(|task| Some(&task.id) == task_id);
        let of_the_task: Vec<&Delivered> = items.iter().filter(is_of_the_task).collect();
        if !of_the_task.is_empty() {
            return Ok(of_the_task);
        }
        let by_commit: Vec<&Delivered> = items
            .iter()
            .filter(|item| item.commit.id.starts_with(id))
            .collect();
        if id.len() >= SHORTEST_COMMIT_ID && by_commit.len() == 1 {
            return Ok(by_commit);
        }
        Err(Error::refused(format!(
            "no commit of {} has the id `{id}`; `nightbranch list` lists them",
            self.branch.name
        )))
    }
}

/// `task 2 ("Second")`, or for a commit of no task `3fa9c1d2e4 ("Tidy up")`.
pub fn name_of(item: &Delivered) -> String {
    let noun = if item.tasks.is_empty() {
        "commit"
    } else {
        "task"
    };
    format!("{noun} {} (\"{}\")", item.id(), item.commit.subject())
}

/// The names of several.
pub fn names_of(items: &[&Delivered]) -> String {
    let names: Vec<String> = items.iter().map(|item| name_of(item)).collect();
    names.join(", ")
}
