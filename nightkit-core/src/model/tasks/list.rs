//! The tasks of one file: which comes next, and what a person's word does to them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::history::TaskProof;
use super::naming::{Names, NoSuchTask};
use super::task::{Task, TaskState};
use crate::base::text;
use crate::model::ids::TaskId;

/// What to say to a command that needs a list, where there is none.
pub const NO_LIST: &str = "there is no task list until a run or `handoff init FILE` reads one; `nightkit doctor` shows \
     what MISSION.md holds";

/// Which part of a task file counts, and what a task is there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The heading that the tasks stand under, if not all of the file counts.
    pub section: Option<String>,
    /// Whether each heading directly over boxes is a task, and those boxes are its steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_heading: bool,
    /// The tag that Task Master was in when the file was read, if no section is named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_tag: Option<String>,
}

impl Layout {
    /// The tag that counts in a JSON file.
    pub fn tag(&self) -> Option<&str> {
        self.section.as_deref().or(self.current_tag.as_deref())
    }
}

/// The tasks of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskList {
    /// The file: from the project's folder if it is inside it, else absolute.
    pub source: PathBuf,
    /// Where it was last seen, if it has been filed away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
    /// How it is read.
    #[serde(flatten)]
    pub layout: Layout,
    /// Whether the mission is in prose, and has no tasks of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_beside_prose: bool,
    /// In the file's order, and then those that were added.
    pub tasks: Vec<Task>,
}

/// What a person can decide about a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskDecision {
    /// Open it again, with the tasks that were skipped because they wait for it.
    Reopen {
        /// What the next prompt is to say.
        why: Option<String>,
    },
    /// Take it off the list, with the unfinished tasks that wait for it.
    Skip,
    /// Make it verified, if it is in review.
    Approve,
}

impl TaskList {
    /// How many tasks are in `state`.
    pub fn count(&self, state: TaskState) -> usize {
        self.tasks.iter().filter(|task| task.state == state).count()
    }

    /// Whether every task is finished or skipped.
    pub fn is_done(&self) -> bool {
        !self.tasks.iter().any(Task::is_unfinished)
    }

    /// The most urgent open task that waits for nothing unfinished, else the first claimed one.
    /// Among equals the first is taken.
    pub fn next(&self) -> Option<&Task> {
        self.next_but(&HashSet::new())
    }

    /// The same, leaving out the tasks that are `taken` and those that they are nested under.
    pub fn next_but(&self, taken: &HashSet<TaskId>) -> Option<&Task> {
        let mut free = Vec::new();
        for (index, task) in self.tasks.iter().enumerate() {
            let mut with_subtasks = self.tasks[index..].iter().take(task.subtasks + 1);
            if taken.is_empty() || !with_subtasks.any(|task| taken.contains(&task.id)) {
                free.push(task);
            }
        }
        let mut not_finished = HashSet::new();
        for task in &self.tasks {
            if !task.state.is_finished() && !task.is_done_by_the_persons_word() {
                not_finished.insert(&task.id);
            }
        }
        let is_ready = |task: &&Task| {
            task.state == TaskState::Open && !task.after.iter().any(|id| not_finished.contains(id))
        };
        let ready = free.iter().copied().filter(is_ready);
        let mut tasks = free.iter().copied();
        ready
            .min_by_key(|task| task.rank)
            .or_else(|| tasks.find(|task| task.state == TaskState::Claimed))
    }

    /// The one task that `name` means: by its id, its file's own id or its place.
    pub fn find(&self, name: &str) -> Result<&Task, NoSuchTask> {
        Names::of(&self.tasks).find(name)
    }

    /// The same, or else a sentence for whoever gave that name.
    pub fn find_or_explain(&self, name: &str) -> Result<&Task, String> {
        let problem = match self.find(name) {
            Ok(task) => return Ok(task),
            Err(problem) => problem,
        };
        // Task Master calls the first subtask of task 3 "3.1".
        if let NoSuchTask::Unknown(_) = problem
            && let Some((whole, _)) = name.split_once('.')
            && let Ok(task) = self.find(whole)
            && task.own_id.is_none()
            && self.source.extension().is_some_and(|it| it == "json")
        {
            let id = &task.id;
            return Err(format!(
                "no task has the id `{name}`. A subtask is a part of its task, which here is {id}: \
                 name that for all of it"
            ));
        }
        Err(problem.to_string())
    }

    /// The tasks that are nested under the task `id`, however deep.
    pub fn subtasks_of(&self, id: &TaskId) -> &[Task] {
        let Some(index) = self.tasks.iter().position(|task| task.id == *id) else {
            return &[];
        };
        let following = &self.tasks[index + 1..];
        let subtasks = following.get(..self.tasks[index].subtasks);
        subtasks.unwrap_or_default()
    }

    /// The tasks whose claims count. While one task is `held`, those are it and its subtasks, since
    /// nothing tells another's work from theirs but a `verify:`.
    pub fn claimable(&self, held: Option<&TaskId>) -> HashSet<TaskId> {
        let mut ids = HashSet::new();
        for task in &self.tasks {
            if held.is_none_or(|held| *held == task.id) || task.verify.is_some() {
                ids.insert(task.id.clone());
            }
        }
        if let Some(held) = held {
            ids.extend(self.subtasks_of(held).iter().map(|task| task.id.clone()));
        }
        ids
    }

    /// The headings of the tasks whose words say too little alone: "Step 2: Implement", and words
    /// that another task has too.
    pub fn needed_headings(&self) -> HashMap<&TaskId, &str> {
        static STEP: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)^\W*step\W*\d"));
        let repeated = self.repeated_descriptions();
        let mut headings = HashMap::new();
        for task in &self.tasks {
            if let Some(heading) = &task.heading
                && (STEP.is_match(&task.description) || repeated.contains(&*task.description))
            {
                headings.insert(&task.id, heading.as_str());
            }
        }
        headings
    }

    /// The descriptions that more than one task has, such as "Write the test". Only a heading tells
    /// those apart.
    fn repeated_descriptions(&self) -> HashSet<&str> {
        let mut seen = HashSet::new();
        let mut repeated = HashSet::new();
        for task in &self.tasks {
            if !seen.insert(&task.description) {
                repeated.insert(task.description.as_str());
            }
        }
        repeated
    }

    /// `2 open, 0 claimed, 1 verified`, and the other states that any task is in.
    pub fn counts_in_words(&self) -> String {
        let mut counts = Vec::new();
        for state in [TaskState::Open, TaskState::Claimed, TaskState::Verified] {
            counts.push(format!("{} {state}", self.count(state)));
        }
        counts.extend(self.rarer_counts());
        counts.join(", ")
    }

    /// How many tasks are in review, parked and skipped, for each of those that has any.
    pub fn rarer_counts(&self) -> Vec<String> {
        let mut counts = Vec::new();
        for (state, words) in [
            (TaskState::Review, "in review"),
            (TaskState::Parked, "parked"),
            (TaskState::Skipped, "skipped"),
        ] {
            let count = self.count(state);
            if count > 0 {
                counts.push(format!("{count} {words}"));
            }
        }
        counts
    }

    /// Does what a person has decided about the task `id`.
    pub fn decide(&mut self, id: &TaskId, decision: &TaskDecision) {
        match decision {
            TaskDecision::Reopen { why } => self.reopen(id, why.as_deref()),
            TaskDecision::Skip => self.skip(id),
            TaskDecision::Approve => self.approve(id),
        }
    }

    fn reopen(&mut self, id: &TaskId, why: Option<&str>) {
        for task in &mut self.tasks {
            if task.id == *id || task.history.skipped_with.as_ref() == Some(id) {
                task.reopen();
            }
            if task.id == *id
                && let Some(why) = why
            {
                task.history.note = Some(why.to_owned());
            }
        }
    }

    fn skip(&mut self, id: &TaskId) {
        let waiting = self.waiting_for(id);
        for task in &mut self.tasks {
            if task.id == *id {
                task.history.skipped_with = None;
            } else if waiting.contains(&task.id) {
                task.history.skipped_with = Some(id.clone());
            } else {
                continue;
            }
            task.state = TaskState::Skipped;
            task.history.parked = None;
        }
    }

    fn approve(&mut self, id: &TaskId) {
        for task in &mut self.tasks {
            if task.id == *id && task.state == TaskState::Review {
                task.state = TaskState::Verified;
                task.history.proof = Some(TaskProof::Approved);
            }
        }
    }

    /// The tasks that cannot be done without the task `id`, however indirectly.
    pub fn waiting_for(&self, id: &TaskId) -> HashSet<TaskId> {
        let mut followers = HashMap::<&TaskId, Vec<&TaskId>>::new();
        for task in self.tasks.iter().filter(|task| task.is_unfinished()) {
            for earlier in &task.after {
                followers.entry(earlier).or_default().push(&task.id);
            }
        }
        let mut found = HashSet::new();
        let mut queue = vec![id];
        while let Some(earlier) = queue.pop() {
            for follower in followers.remove(earlier).unwrap_or_default() {
                found.insert(follower.clone());
                queue.push(follower);
            }
        }
        found
    }
}
