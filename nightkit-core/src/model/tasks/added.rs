//! Tasks that came from `handoff add`, and so are in the list and not in its file.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::list::TaskList;
use super::pairing::pair;
use super::task::{Author, Task, TaskState};
use crate::model::ids::TaskId;

/// A task as `handoff add` was given it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTask {
    /// What it asks for.
    pub description: String,
    /// Its own check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// The names of the tasks that it waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

impl TaskList {
    /// The task that `new` would be at the end of this list, or why it cannot be one.
    pub fn make_task(&self, new: &NewTask, author: Author) -> Result<Task, String> {
        let mut after = Vec::new();
        for name in &new.after {
            let earlier = self.find(name).map_err(|problem| problem.to_string())?;
            if earlier.state == TaskState::Skipped {
                let id = &earlier.id;
                return Err(format!(
                    "task {id} is skipped, so the new one would wait for ever; `handoff reopen` it \
                     first"
                ));
            }
            after.push(earlier.id.clone());
        }
        Ok(Task {
            id: (self.highest_number() + 1).to_string().into(),
            description: new.description.clone(),
            verify: new.verify.clone(),
            after,
            rank: self.last_rank(),
            added_by: Some(author),
            ..Task::default()
        })
    }

    /// The highest number that names a task, in any way.
    fn highest_number(&self) -> u64 {
        let mut highest = self.tasks.len() as u64;
        for task in &self.tasks {
            for name in task.own_id.iter().chain([&task.id]) {
                let number = name.trim_matches(['#', '.']).parse::<u32>();
                highest = highest.max(number.map_or(0, u64::from));
            }
        }
        highest
    }

    fn last_rank(&self) -> usize {
        self.tasks.iter().map(|task| task.rank).max().unwrap_or(0)
    }

    /// Whether there is work to do once its tasks are done.
    pub fn is_open_ended(&self) -> bool {
        self.is_beside_prose && !self.tasks.iter().any(Task::is_planned)
    }

    /// Whether its file has any of its tasks.
    pub fn has_tasks_of_its_file(&self) -> bool {
        self.tasks.iter().any(Task::is_in_the_file)
    }

    /// Takes over the added tasks of `old`, now that the file has been read again. One that the
    /// file has too is the file's from now on. One whose number the file has taken gets another.
    pub fn keep_added_tasks(&mut self, old: &[Task]) {
        let mut new_ids = HashMap::new();
        let mut added = Vec::new();
        for (was, place) in old.iter().zip(pair(old, &self.tasks)) {
            let successor = place.map(|place| &self.tasks[place]);
            match successor {
                Some(task) if was.is_in_the_file() || task.description == was.description => {
                    new_ids.insert(&was.id, task.id.clone());
                }
                _ if was.is_in_the_file() => {}
                _ => added.push(was),
            }
        }
        let first_added = self.tasks.len();
        let mut highest = self.highest_number();
        let rank = self.last_rank();
        for was in added {
            highest = (highest + 1).max(was.id.parse().unwrap_or(0));
            let id = TaskId::from(highest.to_string());
            new_ids.insert(&was.id, id.clone());
            self.tasks.push(Task {
                id,
                rank,
                ..was.clone()
            });
        }
        for task in &mut self.tasks[first_added..] {
            let renamed = |id: &TaskId| new_ids.get(id).cloned();
            task.after = task.after.iter().filter_map(renamed).collect();
            task.history.skipped_with = task.history.skipped_with.as_ref().and_then(renamed);
        }
    }

    /// For a new run: lets go of the added tasks that are done with. Work on a branch is done with
    /// once it is merged.
    pub fn forget_added_tasks_that_are_done(&mut self) {
        let is_done_with = |task: &Task| {
            let is_delivered = task.history.landing.is_none() || task.is_merged();
            (task.state == TaskState::Verified && is_delivered) || task.state == TaskState::Skipped
        };
        self.tasks
            .retain(|task| task.is_in_the_file() || !is_done_with(task));
        let ids: HashSet<TaskId> = self.tasks.iter().map(|task| task.id.clone()).collect();
        for task in self.tasks.iter_mut().filter(|task| !task.is_in_the_file()) {
            task.after.retain(|id| ids.contains(id));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_of(descriptions: &[&str]) -> TaskList {
        let mut list = TaskList::default();
        for (index, description) in descriptions.iter().enumerate() {
            list.tasks.push(Task {
                id: (index + 1).to_string().into(),
                description: description.to_string(),
                ..Task::default()
            });
        }
        list
    }

    fn add(list: &mut TaskList, description: &str, after: &[&str]) {
        let new = NewTask {
            description: description.into(),
            verify: None,
            after: after.iter().map(|id| id.to_string()).collect(),
        };
        let task = list.make_task(&new, Author::Person).unwrap();
        list.tasks.push(task);
    }

    fn outline(list: &TaskList) -> Vec<String> {
        let line = |task: &Task| {
            format!(
                "{} {} {:?}",
                task.id,
                task.description,
                task.after.join(",")
            )
        };
        list.tasks.iter().map(line).collect()
    }

    #[test]
    fn an_added_task_waits_for_the_same_work_when_the_file_has_grown() {
        let mut old = list_of(&["Parse"]);
        add(&mut old, "Print", &["1"]);
        add(&mut old, "Ship", &["2"]);
        let mut new = list_of(&["Read", "Parse"]);
        new.keep_added_tasks(&old.tasks);
        assert_eq!(outline(&new)[2..], [r#"3 Print "2""#, r#"4 Ship "3""#]);
    }

    #[test]
    fn only_the_very_same_words_in_the_file_take_an_added_task_over() {
        let mut old = list_of(&[]);
        add(&mut old, "Print", &[]);
        add(&mut old, "Ship", &[]);
        let mut new = list_of(&["Print", "Ship the docs"]);
        new.keep_added_tasks(&old.tasks);
        assert_eq!(outline(&new)[2..], [r#"3 Ship """#]);
    }

    #[test]
    fn a_new_id_is_no_name_of_another_task() {
        let mut list = list_of(&["#2 Crash"]);
        list.tasks[0].own_id = Some("#2".into());
        add(&mut list, "Print", &[]);
        assert_eq!(&*list.tasks[1].id, "3");
    }
}
