//! The questions that are asked of all of a run's workers together.

use std::collections::HashSet;

use super::episode::{EpisodeEnd, Spend};
use super::event::TamperedFile;
use super::own_tasks;
use super::state::Run;
use super::worker::{RunningEpisode, Worker};
use crate::base::text;
use crate::base::units::Money;
use crate::model::ids::{CommitId, ProcessId, TaskId, WorkerId};
use crate::model::tasks::{Task, TaskState};

impl Run {
    /// Says which worker's events follow, and whose questions are answered.
    pub fn select_worker(&mut self, id: WorkerId) {
        if id == self.selected {
            return;
        }
        if !self.is_going_on_a_branch() {
            self.selected = id;
            return;
        }
        own_tasks::put_away(self);
        self.selected = id;
        own_tasks::take_out(self);
    }

    /// Selects the worker `id` if the run has it, and else the first.
    pub fn select_worker_or_first(&mut self, id: WorkerId) {
        self.select_worker(self.worker_or_first(id));
    }

    /// `id` if the run has that worker, and else the first.
    pub fn worker_or_first(&self, id: WorkerId) -> WorkerId {
        if self.has_worker(id) {
            id
        } else {
            WorkerId::FIRST
        }
    }

    /// Whether the worker `id` has joined the run. The first always has.
    pub fn has_worker(&self, id: WorkerId) -> bool {
        id.is_first() || self.workers.contains_key(&id)
    }

    /// Whether any worker but the first has joined.
    pub fn has_several_workers(&self) -> bool {
        self.workers.len() > 1
    }

    /// Every worker, by its number.
    pub fn workers(&self) -> impl Iterator<Item = (WorkerId, &Worker)> {
        self.workers.iter().map(|(id, worker)| (*id, worker))
    }

    /// All but the selected one.
    pub fn other_workers(&self) -> impl Iterator<Item = (WorkerId, &Worker)> {
        self.workers().filter(|(id, _)| *id != self.selected)
    }

    /// The shells whose iterations are under way, for any worker.
    pub fn shells(&self) -> impl Iterator<Item = ProcessId> {
        self.workers.values().flat_map(Worker::shells)
    }

    /// The running episodes of all workers.
    pub fn episodes(&self) -> impl Iterator<Item = &RunningEpisode> {
        let workers = self.workers.values();
        workers.filter_map(|worker| worker.episode.as_ref())
    }

    /// The newest episode that has ended, of any worker.
    pub fn last_episode(&self) -> Option<&EpisodeEnd> {
        let workers = self.workers.values();
        let ended = workers.filter_map(|worker| worker.last_episode.as_ref());
        ended.max_by_key(|episode| episode.number)
    }

    /// What to count for `dead`, an episode that died before it had any figure, so that it does not
    /// stop the other workers. It is the dearest call that its agent has made in this run.
    pub fn spend_to_borrow(&self, dead: &RunningEpisode) -> Option<Spend> {
        if !self.has_several_workers() || dead.spend != Spend::default() {
            return None;
        }
        let name = dead.start.listed_as.clone().unwrap_or_default();
        let mut calls = Vec::from_iter(self.ledger.dearest_calls.get(&name).copied());
        for running in self.episodes() {
            if running.start.listed_as == dead.start.listed_as && running.spend.priced {
                calls.push(running.spend.one_call());
            }
        }
        calls.retain(|call| call.usd > Money::ZERO);
        let dearest = calls.into_iter().max_by_key(|call| call.usd)?;
        Some(Spend {
            priced: false,
            ..dearest
        })
    }

    /// Whether any worker's episode is running.
    pub fn has_an_episode(&self) -> bool {
        self.episodes().next().is_some()
    }

    /// What is tampered with in the selected worker's files, and not yet put right or accepted.
    pub fn tampering(&self) -> &[TamperedFile] {
        &self.worker().tampering
    }

    /// Whether there is any.
    pub fn is_tampered_with(&self) -> bool {
        !self.tampering().is_empty()
    }

    /// The tasks that other workers hold, with their subtasks, or have claimed or finished beside
    /// those.
    pub fn held_by_others(&self) -> HashSet<TaskId> {
        let mut ids = HashSet::new();
        for (_, worker) in self.other_workers() {
            ids.extend(worker.unlanded_tasks().iter().cloned());
            let Some(assignment) = &worker.assignment else {
                continue;
            };
            ids.insert(assignment.task.clone());
            ids.extend(assignment.subtasks.iter().cloned());
            let own_tasks = worker.own_tasks.iter();
            let claimed = own_tasks.filter(|own| own.state == TaskState::Claimed);
            ids.extend(claimed.map(|own| own.id.clone()));
        }
        ids
    }

    /// The tasks whose claims count from the selected worker.
    pub fn claimable(&self) -> HashSet<TaskId> {
        let Some(list) = &self.tasks.list else {
            return HashSet::new();
        };
        let held = self.assigned_id().or(self.skipped_task_in_hand());
        let others = self.held_by_others();
        let mut ids = list.claimable(held);
        ids.retain(|id| held == Some(id) || !others.contains(id));
        ids
    }

    /// The task to work on: the one that is held, or else the next that is ready and that no other
    /// worker holds.
    pub fn next_task(&self) -> Option<&Task> {
        if let Some(held) = self.assigned_task() {
            return Some(held);
        }
        self.tasks.list.as_ref()?.next_but(&self.held_by_others())
    }

    /// The newest commit of the night's branch, for a step that is only taken on one.
    pub fn tip(&self) -> CommitId {
        let branch = self.branch.as_ref();
        branch.map(|branch| branch.tip.clone()).unwrap_or_default()
    }

    /// Whether the selected worker's files and evidence began from the branch's tip as it is now.
    pub fn is_on_the_tip(&self) -> bool {
        let Some(branch) = self.own_branch() else {
            return true;
        };
        let base = self.worker().base.as_ref();
        base.is_some_and(|base| base.commit == branch.tip)
    }

    /// Whether the selected worker's finished work has passed on the tip, and is next to land.
    pub fn may_land(&self) -> bool {
        let (Some(branch), Some(work)) = (self.own_branch(), &self.worker().unlanded) else {
            return false;
        };
        work.passed_on.as_ref() == Some(&branch.tip)
            && self.queue.ahead_of(self.selected).is_empty()
    }

    /// What this worker's iteration is for: `task 3: Parse dates`.
    pub fn subject_in_words(&self) -> Option<String> {
        if self.own_draft().is_some() {
            return Some("the plan".into());
        }
        let task = self.assigned_task()?;
        let description = text::clip(&task.description, 80);
        let mut words = format!("task {}: {description}", task.id);
        if let Some(most) = self.max_tries()
            && task.history.tries > 0
        {
            words += &format!(" (try {} of {most})", task.history.tries + 1);
        }
        Some(words)
    }
}
