//! A run's tasks, which all its workers share.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::model::ids::TaskId;
use crate::model::tasks::{ReviewCase, Task, TaskList, TaskState};

/// The task list, and what stands beside it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskBoard {
    /// The list, if the mission has one.
    pub list: Option<TaskList>,
    /// The tasks that the agent has added.
    pub proposals: Vec<String>,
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

    /// Whether any task is neither finished nor skipped.
    pub fn has_unfinished(&self) -> bool {
        self.all().iter().any(Task::is_unfinished)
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
