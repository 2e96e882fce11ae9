//! Each worker's own view of the tasks.
//!
//! A claim, a tick, a task that unfinished work has broken and finished work that has not landed are
//! true of one work tree only. So the run's list shows them for the selected worker, and they are put
//! away when another is selected. To all others such a task is as it was, and is held.

use std::collections::{HashMap, HashSet};

use super::state::Run;
use super::worker::{OwnTask, Worker};
use crate::model::ids::TaskId;
use crate::model::tasks::{Task, TaskState};

/// Leaves in the list only what holds for every worker.
pub(super) fn put_away(run: &mut Run) {
    let Some(branch) = run.own_branch() else {
        return;
    };
    let mut own_tasks = Vec::new();
    let mut shared = Vec::new();
    for (index, task) in run.tasks.all().iter().enumerate() {
        let shared_state = state_for_others(task, run.worker());
        let ticked_at_home = branch.ticked_at_home.contains(&task.id);
        if shared_state != task.state || ticked_at_home != task.ticked {
            shared.push((index, shared_state, ticked_at_home));
            own_tasks.push(OwnTask {
                id: task.id.clone(),
                state: task.state,
                shared_state,
                ticked: task.ticked,
            });
        }
    }
    if own_tasks.is_empty() {
        return;
    }
    for (index, state, ticked) in shared {
        let task = &mut run.tasks.all_mut()[index];
        task.state = state;
        task.ticked = ticked;
    }
    run.worker_mut().own_tasks = own_tasks;
}

fn state_for_others(task: &Task, worker: &Worker) -> TaskState {
    if task.state.is_finished() && worker.unlanded_tasks().contains(&task.id) {
        return TaskState::Open;
    }
    if task.state != TaskState::Claimed {
        return task.state;
    }
    let by_finished_work = worker.unlanded.iter().flat_map(|work| &work.breaks);
    let mut broken = worker
        .evidence
        .last_finished
        .broken
        .iter()
        .chain(by_finished_work);
    match broken.find(|broken| broken.id == task.id) {
        Some(broken) => broken.state_before,
        None if task.claimed_from.is_some() => TaskState::Open,
        // The person ticked it before the run.
        None => TaskState::Claimed,
    }
}

/// Has the list show the selected worker's own view again.
pub(super) fn take_out(run: &mut Run) {
    if run.worker().own_tasks.is_empty() {
        return;
    }
    let own_tasks = std::mem::take(&mut run.worker_mut().own_tasks);
    let by_id: HashMap<&TaskId, &OwnTask> = own_tasks.iter().map(|own| (&own.id, own)).collect();
    let mut taken: HashSet<TaskId> = run.held_by_others();
    taken.retain(|id| !run.worker().unlanded_tasks().contains(id) && run.held_id() != Some(id));
    for task in run.tasks.all_mut() {
        let Some(own) = by_id.get(&task.id) else {
            continue;
        };
        task.ticked = own.ticked;
        if task.state == own.shared_state && !taken.contains(&task.id) {
            task.state = own.state;
        }
    }
}

impl Run {
    fn held_id(&self) -> Option<&TaskId> {
        Some(&self.worker().assignment.as_ref()?.task)
    }

    /// The state for a gate in the selected worker's tree. A task whose work is not in that tree is
    /// open there.
    pub fn as_in_the_work_tree(&self) -> Self {
        let mut run = self.clone();
        if !self.has_several_workers() {
            return run;
        }
        let mut elsewhere: Vec<TaskId> = self.held_by_others().into_iter().collect();
        let landed_before = self.worker().base.as_ref().map_or(0, |base| base.landed);
        elsewhere.extend(self.tasks.landed.iter().skip(landed_before).cloned());
        for task in run.tasks.named_mut(&elsewhere) {
            let is_own = self.held_id() == Some(&task.id)
                || self.worker().unlanded_tasks().contains(&task.id);
            if task.state.is_said_done() && !is_own {
                task.state = TaskState::Open;
            }
        }
        run
    }

    /// Takes over what the person has decided since this state was read, which `present` shows. A
    /// gate that began before then must not finish a task that they have skipped or opened again.
    pub fn follow_the_person(&mut self, present: &Self) {
        for (task, now) in self.tasks.all_mut().iter_mut().zip(present.tasks.all()) {
            if task.id == now.id && task.state.is_said_done() && !now.state.is_said_done() {
                task.state = now.state;
            }
        }
        if let Some(open_try) = self.worker_mut().open_try_mut() {
            open_try.intervention = present.worker().open_try().and_then(|it| it.intervention);
        }
    }

    /// The state for a gate on the selected worker's merge, which has the work of those ahead of it
    /// in the queue.
    pub fn as_in_the_merge(&self) -> Self {
        let mut ahead = Vec::new();
        for place in self.queue.ahead_of(self.worker_id()) {
            if place.merge.as_ref().is_some_and(|merge| merge.is_clean())
                && let Some(worker) = self.workers.get(&place.worker)
            {
                ahead.extend_from_slice(worker.unlanded_tasks());
            }
        }
        let mut run = self.clone();
        for task in run.tasks.named_mut(&ahead) {
            task.state = TaskState::Verified;
        }
        run
    }
}
