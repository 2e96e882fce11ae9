//! The plan that the agent is asked for, while it is being written.

use serde::{Deserialize, Serialize};

use crate::model::ids::{TaskId, WorkerId};
use crate::model::tasks::{Author, NewTask, TaskList};

/// A run's planning.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Planning {
    /// The plan under way.
    pub draft: Option<Draft>,
    /// Why the last one was not taken.
    pub refused_for: Option<String>,
    /// How many plans have been refused that had their chance.
    pub failures: u64,
}

/// The agent's `handoff add`s so far. Their ids count from 1, whatever tasks the run has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    /// The worker that has been asked.
    pub worker: WorkerId,
    /// The most tasks that it may have.
    pub most: u64,
    /// Its tasks.
    pub list: TaskList,
    /// Why the last task that it did not take was refused.
    pub last_refusal: Option<String>,
}

impl Draft {
    pub(super) fn new(worker: WorkerId, most: u64) -> Self {
        Self {
            worker,
            most,
            list: TaskList::default(),
            last_refusal: None,
        }
    }

    /// Takes `new` in and gives its id, or says why not.
    pub fn add(&mut self, new: &NewTask) -> Result<TaskId, String> {
        let added = self.try_to_add(new);
        if let Err(why) = &added {
            self.last_refusal = Some(why.clone());
        }
        added
    }

    fn try_to_add(&mut self, new: &NewTask) -> Result<TaskId, String> {
        let Ok(task) = self.list.make_task(new, Author::Agent) else {
            return Err(
                "`--after` names a task that the plan does not have yet. Add each task after those \
                 that it waits for, so that no circle can form"
                    .into(),
            );
        };
        let tasks = &mut self.list.tasks;
        // The same words again correct the task, whose place and order stay.
        if let Some(old) = tasks
            .iter_mut()
            .find(|old| old.description == new.description)
        {
            old.verify = task.verify;
            return Ok(old.id.clone());
        }
        if tasks.len() as u64 >= self.most {
            return Err(format!(
                "that is too many tasks: the plan may have {}, and is full",
                self.most
            ));
        }
        let id = task.id.clone();
        tasks.push(task);
        Ok(id)
    }
}
