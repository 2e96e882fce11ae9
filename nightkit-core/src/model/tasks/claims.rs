//! What the agent says about the tasks, and what that does to them.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::list::TaskList;
use super::task::TaskState;
use crate::model::ids::{TaskId, WorkId};

/// What the agent has said about the tasks since the last look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// Tasks claimed through `tasks.json`.
    pub claimed: Vec<TaskId>,
    /// Tasks whose box was ticked, which claims them.
    pub ticked: Vec<TaskId>,
    /// Tasks whose tick was taken away, which withdraws a claim.
    pub unticked: Vec<TaskId>,
    /// Every task that the agent has added, old ones too.
    pub proposals: Vec<String>,
    /// Where the task file is, if it has been filed away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
}

impl Claims {
    /// Whether a box was ticked or unticked.
    pub fn moves_a_box(&self) -> bool {
        !self.ticked.is_empty() || !self.unticked.is_empty()
    }

    /// Whether they claim the task `id`.
    pub fn include(&self, id: &TaskId) -> bool {
        self.claimed.contains(id) || self.ticked.contains(id)
    }

    /// Applies them to `list`, as far as their tasks are `claimable`. `from` is where the work stood when the run began.
    pub fn apply_to(
        &self,
        list: &mut TaskList,
        from: Option<&WorkId>,
        claimable: &HashSet<TaskId>,
    ) {
        let claimed: HashSet<&TaskId> = self.claimed.iter().collect();
        let ticked: HashSet<&TaskId> = self.ticked.iter().collect();
        let unticked: HashSet<&TaskId> = self.unticked.iter().collect();
        list.moved_to.clone_from(&self.moved_to);
        for task in &mut list.tasks {
            if unticked.contains(&task.id) {
                task.ticked = false;
                if task.state == TaskState::Claimed {
                    task.state = TaskState::Open;
                }
            }
            if ticked.contains(&task.id) {
                task.ticked = true;
            }
            let is_claimed = claimed.contains(&task.id) || ticked.contains(&task.id);
            if is_claimed && task.state == TaskState::Open && claimable.contains(&task.id) {
                task.state = TaskState::Claimed;
                task.claimed_from = from.cloned();
                task.history.has_empty_claim = false;
            }
        }
    }
}
