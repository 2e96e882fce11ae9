//! Where a finished task's commit is, and what becomes of the task when that commit moves or goes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::history::{FailedTry, Landing, TaskProof};
use super::list::TaskList;
use super::task::{Task, TaskState};
use crate::base::{secrets, text};
use crate::model::ids::{CommitId, TaskId, TaskName};

/// How many bytes of a task's words its name has at most.
const NAME_WORDS_LIMIT: usize = 32;

/// What has become of a task's commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// It is on the night's branch.
    OnBranch(Landing),
    /// The person's own branch has the work, by this commit.
    Merged(CommitId),
    /// It is nowhere that the next work could build on, for this reason.
    Gone(String),
    /// The person took it out, perhaps with a note for the next try.
    Dropped(Option<String>),
}

/// The fate of one task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct TaskFate {
    pub task: TaskId,
    pub fate: Fate,
}

impl TaskList {
    /// The name by which commits know each task, in the list's order. It comes from the task's
    /// words, so it stays wherever the task moves in its file.
    pub fn names(&self) -> Vec<TaskName> {
        let mut namesakes = HashMap::<&str, usize>::new();
        let mut names = Vec::new();
        for task in &self.tasks {
            let count = namesakes.entry(&task.description).or_default();
            *count += 1;
            names.push(name_of(&task.description, *count));
        }
        names
    }

    /// Gives each task the state that its fate calls for.
    pub fn follow(&mut self, fates: &[TaskFate]) {
        let fates: HashMap<&TaskId, &Fate> =
            fates.iter().map(|one| (&one.task, &one.fate)).collect();
        for task in &mut self.tasks {
            if let Some(fate) = fates.get(&task.id) {
                follow(task, fate);
            }
        }
    }
}

fn follow(task: &mut Task, fate: &Fate) {
    match fate {
        Fate::OnBranch(landing) => task.history.landing = Some(landing.clone()),
        Fate::Merged(commit) => {
            if let Some(landing) = &mut task.history.landing {
                landing.commit = commit.clone();
                landing.is_merged = true;
            }
            if task.state == TaskState::Review {
                task.state = TaskState::Verified;
                task.history.proof = Some(TaskProof::Approved);
            }
        }
        Fate::Gone(why) => {
            task.reopen();
            task.history.failed.push(FailedTry {
                did: None,
                why: why.clone(),
            });
        }
        Fate::Dropped(note) => {
            task.reopen();
            if note.is_some() {
                task.history.note.clone_from(note);
            }
        }
    }
}

/// `lower-the-case-of-slugs-3fa9c1d2`, for the `number`th task with this description.
fn name_of(description: &str, number: usize) -> TaskName {
    let mut name = String::new();
    let plain = secrets::mask_what_looks_secret(description).to_ascii_lowercase();
    for word in plain.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        if name.len() + word.len() > NAME_WORDS_LIMIT {
            break;
        }
        if !word.is_empty() {
            name += word;
            name.push('-');
        }
    }
    name += &text::digest(format!("{number} {description}"))[..8];
    name.as_str().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_first_words_and_tells_namesakes_apart() {
        let name = name_of("Read `dates`, in every form that a café has", 1).to_string();
        assert!(
            name.starts_with("read-dates-in-every-form-that-a-"),
            "{name}"
        );
        assert_ne!(name_of("Test it", 1), name_of("Test it", 2));
    }

    /// Commits hold these names for good.
    #[test]
    fn a_name_never_changes() {
        assert_eq!(name_of("First", 1).to_string(), "first-602f9c35");
    }

    #[test]
    fn a_name_is_the_same_whichever_of_its_words_were_masked() {
        let name = name_of("Add bearer authentication", 1);
        let masked = name.to_string().replace("authentication", "secret");
        assert_ne!(masked, name.to_string());
        assert_eq!(TaskName::from(masked.as_str()), name);
    }
}
