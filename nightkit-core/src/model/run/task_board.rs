//! A run's tasks, which all its workers share.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::model::ids::TaskId;
use crate::model::tasks::{ReviewCase, Task, TaskList, TaskState};

const PROPOSAL_LIMIT: usize = 200;
/// How many bytes of a proposal are kept. The log has all of it.
const PROPOSAL_WORDS: usize = 500;

/// The task list, and what stands beside it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskBoard {
    /// The list, if the mission has one.
    pub list: Option<TaskList>,
    /// The tasks that the agent has written into the task file or `tasks.json`.
    pub proposals: Vec<String>,
    /// Those that it has given to `handoff add`.
    logged_proposals: Vec<String>,
    /// Work that belongs to no task, and that only a person can accept.
    pub reviews: Vec<ReviewCase>,
    /// The tasks that have landed in this run, in order.
    pub(super) landed: Vec<TaskId>,
}

impl TaskBoard {
    /// Every task, in the file's order.
    pub fn all(&self) -> &[Task] {
        match &self.list {
            Some(list) => &list.tasks,
            None => &[],
        }
    }

    /// The task with this id.
    pub fn get(&self, id: &TaskId) -> Option<&Task> {
        self.all().iter().find(|task| task.id == *id)
    }

    /// The tasks that are in `state`.
    pub fn in_state(&self, state: TaskState) -> impl Iterator<Item = &Task> {
        self.all().iter().filter(move |task| task.state == state)
    }

    /// Whether the mission is in prose, so that there is work to do with no task.
    pub fn is_open_ended(&self) -> bool {
        self.list.as_ref().is_none_or(TaskList::is_open_ended)
    }

    /// Whether any task is neither finished nor skipped.
    pub fn has_unfinished(&self) -> bool {
        self.all().iter().any(Task::is_unfinished)
    }

    /// Every task that the agent has proposed, in either way.
    pub fn all_proposals(&self) -> Vec<String> {
        let logged = self.logged_proposals.iter();
        let only_logged = logged.filter(|text| !self.proposals.contains(text));
        self.proposals.iter().chain(only_logged).cloned().collect()
    }

    /// Notes a task of the agent's. One that is in its plan is no proposal, or no longer.
    pub(super) fn note_proposal(&mut self, description: &str, is_planned: bool) {
        let text = text::clip(description, PROPOSAL_WORDS).into_owned();
        self.logged_proposals.retain(|earlier| *earlier != text);
        if !is_planned && self.logged_proposals.len() < PROPOSAL_LIMIT {
            self.logged_proposals.push(text);
        }
    }

    pub(super) fn all_mut(&mut self) -> &mut [Task] {
        match &mut self.list {
            Some(list) => &mut list.tasks,
            None => &mut [],
        }
    }

    pub(super) fn get_mut(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.all_mut().iter_mut().find(|task| task.id == *id)
    }

    /// The tasks with these ids, found in one pass however many they are.
    pub(super) fn named_mut(&mut self, ids: &[TaskId]) -> Vec<&mut Task> {
        let ids: HashSet<&TaskId> = ids.iter().collect();
        self.all_mut()
            .iter_mut()
            .filter(|task| ids.contains(&task.id))
            .collect()
    }
}
