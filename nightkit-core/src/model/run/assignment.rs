//! The task that a worker holds, and its try at it.

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::model::ids::{TaskId, TreeId, WorkId};
use crate::model::tree::SavedTree;

/// The task that a worker has been given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// Its id.
    pub task: TaskId,
    /// The tasks that are nested under it, which no other worker is given meanwhile.
    pub subtasks: Vec<TaskId>,
    /// When it was given.
    pub given_at: Time,
    /// Where the work stood then, or when another task was finished since.
    pub work: WorkId,
    /// The way back there, if there is git.
    pub saved: Option<SavedTree>,
    /// The tree as the last gate left it.
    pub last_gated: Option<TreeId>,
    /// The try under way.
    pub open_try: Option<OpenTry>,
    /// How many of the run's errors in a row were this task's.
    pub errors: u64,
    /// Whether its work has failed on a merge before. Only the first time costs no try.
    pub had_red_merge: bool,
}

/// What has happened in the try under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenTry {
    /// Whether the agent has claimed the task in it.
    pub claimed: bool,
    /// What the agent has asked.
    pub questions: Vec<String>,
    /// What it tampered with, in words.
    pub tampering: Option<String>,
    /// Why its finished work did not land, in words.
    pub sent_back: Option<String>,
    /// The agent's newest checkpoint.
    pub checkpoint: Option<String>,
    /// Whether a gate has judged it.
    pub is_gated: bool,
    /// Whether it has had an episode.
    pub had_episode: bool,
    /// Whether one of its episodes had its chance: it was neither turned away nor cut by a person
    /// or the run's caps.
    pub had_its_chance: bool,
    /// What the person has done to it meanwhile.
    pub intervention: Option<Intervention>,
}

/// Something that the person did during a try, which its prompt could not have had.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intervention {
    /// They answered its question.
    Answered,
    /// They opened its task again.
    Reopened,
}

impl OpenTry {
    /// Whether it uses up one of the task's tries.
    pub fn counts(&self) -> bool {
        if self.tampering.is_some() {
            return true;
        }
        self.intervention.is_none() && (self.had_its_chance || !self.had_episode)
    }

    /// Whether a claim from it can finish its task.
    pub fn may_finish(&self) -> bool {
        !self.only_asks() && self.intervention != Some(Intervention::Reopened)
    }

    /// Whether the agent has asked about the task instead of claiming it.
    pub fn only_asks(&self) -> bool {
        !self.claimed && !self.questions.is_empty()
    }
}
