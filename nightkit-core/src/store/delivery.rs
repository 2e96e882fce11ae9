//! What a night's branch delivers: its commits, each with its tasks. Git has the last word, since
//! the person may have changed the branch.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::base::units::Money;
use crate::model::commit_message;
use crate::model::ids::{self, CommitId, TaskName};
use crate::model::run::{Branch, Run};
use crate::model::tasks::{Task, TaskState};
use crate::sys::git::{Commit, Repo};

/// A branch, and what is on it.
pub struct Delivery {
    /// The branch's name.
    pub branch: String,
    /// Where it stands, unless it has been deleted.
    pub tip: Option<CommitId>,
    /// Its commits, the oldest first.
    pub items: Vec<Delivered>,
}

/// One commit, and the tasks of the run's list that it is for.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Delivered {
    pub commit: Commit,
    pub tasks: Vec<Task>,
    /// Whether the person's branch has it.
    pub is_merged: bool,
}

impl Delivery {
    /// Reads `branch`, which is that of `run`.
    pub fn read(repo: &Repo, run: &Run, branch: &Branch) -> Result<Self> {
        let tip = repo.branch_tip(&branch.name)?;
        let mut delivery = Self {
            branch: branch.name.clone(),
            tip: tip.clone(),
            items: Vec::new(),
        };
        let Some(tip) = tip else {
            return Ok(delivery);
        };
        let mut not_in_head = repo.git("rev-list --ignore-missing").arg(&tip);
        // To look at the night's work is not to merge it.
        if !repo.is_on(branch)? {
            not_in_head = not_in_head.arg("^HEAD");
        }
        let not_in_head = not_in_head
            .arg(format!("^{}", branch.base))
            .arg("--")
            .text()?;
        let not_in_head: HashSet<&str> = not_in_head.lines().collect();
        let by_name = tasks_by_name(run);

        for commit in repo.commits(&branch.base, &tip)? {
            let is_in_head = !not_in_head.contains(&*commit.id);
            // After a rebase, the branch has the person's own commits too.
            if is_in_head && commit_message::proof_in(&commit.message).is_none() {
                continue;
            }
            let tasks: Vec<Task> = commit
                .tasks
                .iter()
                .filter_map(|name| by_name.get(name).copied())
                .cloned()
                .collect();
            let was_seen_merged = tasks.iter().any(Task::is_merged);
            delivery.items.push(Delivered {
                commit,
                tasks,
                is_merged: is_in_head || was_seen_merged,
            });
        }
        Ok(delivery)
    }

    /// The commits that the person has yet to take.
    pub fn unmerged(&self) -> impl Iterator<Item = &Delivered> {
        self.items.iter().filter(|item| !item.is_merged)
    }
}

fn tasks_by_name(run: &Run) -> HashMap<TaskName, &Task> {
    match &run.tasks.list {
        Some(list) => list.names().into_iter().zip(&list.tasks).collect(),
        None => HashMap::new(),
    }
}

impl Delivered {
    /// What `nightbranch` knows it by: its task's id, or with no task its commit's.
    pub fn id(&self) -> &str {
        match self.tasks.first() {
            Some(task) => &task.id,
            None => ids::short(&self.commit.id),
        }
    }

    /// The state of its tasks. One that is not verified speaks for all.
    pub fn state(&self) -> TaskState {
        if self.tasks.is_empty() && self.proof() == Some(commit_message::IN_REVIEW.into()) {
            return TaskState::Review;
        }
        let mut states = self.tasks.iter().map(|task| task.state);
        states
            .find(|state| *state != TaskState::Verified)
            .unwrap_or(TaskState::Verified)
    }

    /// Its state in a word. A commit that somebody made by hand is nothing that a gate verified.
    pub fn state_in_words(&self) -> String {
        if self.is_merged {
            "merged".into()
        } else if self.proof().is_none() {
            "unchecked".into()
        } else {
            self.state().to_string()
        }
    }

    /// How it is proved, as its task has it now or else as its trailer says.
    pub fn proof(&self) -> Option<String> {
        if let [only] = self.tasks.as_slice()
            && let Some(proof) = only.proof()
        {
            return Some(proof.to_string());
        }
        commit_message::proof_in(&self.commit.message).map(String::from)
    }

    /// What its tasks cost, if that is known.
    pub fn cost(&self) -> Option<Money> {
        self.tasks
            .iter()
            .filter_map(|task| task.history.cost)
            .reduce(|sum, cost| sum + cost)
    }
}
