//! What `handoff reopen`, `skip` and `approve` do to the list.

use std::collections::{HashMap, HashSet};

use super::{Task, TaskHistory, TaskList, TaskProof, TaskState};

impl Task {
    /// Opens it, with fresh tries. What earlier tries taught, cost and left is remembered.
    pub fn reopen(&mut self) {
        let old = std::mem::take(&mut self.history);
        self.state = TaskState::Open;
        self.verified_in = None;
        self.history = TaskHistory {
            failed: old.failed,
            cost: old.cost,
            kept: old.kept,
            note: old.note,
            ..TaskHistory::default()
        };
    }
}

impl TaskList {
    /// Opens a task, and those that were skipped because they wait for it.
    pub fn reopen(&mut self, id: &str, why: Option<&str>) {
        for task in &mut self.tasks {
            if task.id == id || task.history.skipped_with.as_deref() == Some(id) {
                task.reopen();
            }
            if task.id == id && why.is_some() {
                task.history.note = why.map(String::from);
            }
        }
    }

    /// Takes a task off the list, with the unfinished ones that wait for it.
    pub fn skip(&mut self, id: &str) {
        let waiting = self.waiting_for(id);
        for task in &mut self.tasks {
            if task.id == id || waiting.contains(&task.id) {
                task.state = TaskState::Skipped;
                task.history.parked = None;
                task.history.skipped_with = (task.id != id).then(|| id.into());
            }
        }
    }

    /// Makes a task that is in review verified.
    pub fn approve(&mut self, id: &str) {
        for task in &mut self.tasks {
            if task.id == id && task.state == TaskState::Review {
                task.state = TaskState::Verified;
                task.history.proof = Some(TaskProof::Approved);
            }
        }
    }

    /// The tasks that cannot be done without the task `id`, however indirectly.
    pub fn waiting_for(&self, id: &str) -> HashSet<String> {
        let mut followers = HashMap::<&str, Vec<&str>>::new();
        for task in self
            .tasks
            .iter()
            .filter(|task| !task.state.is_finished() && task.state != TaskState::Skipped)
        {
            for earlier in &task.after {
                followers.entry(earlier).or_default().push(&task.id);
            }
        }
        let mut found = HashSet::new();
        let mut queue = vec![id];
        while let Some(earlier) = queue.pop() {
            for follower in followers.remove(earlier).unwrap_or_default() {
                found.insert(follower.to_owned());
                queue.push(follower);
            }
        }
        found
    }
}
