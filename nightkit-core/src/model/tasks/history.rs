//! What has become of a task beyond its state: its tries, its proof, and what a person said of it.

use serde::{Deserialize, Serialize};

use crate::base::units::Money;
use crate::model::ids::{CommitId, TaskId};

/// How many of a task's failed tries are remembered.
const TRIES_KEPT: usize = 5;

/// How well a finished task is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskProof {
    /// Its `verify:` passed.
    OwnCheck,
    /// Tests that it added or changed fail without the rest of its change.
    NewTests,
    /// Nothing broke, and nothing shows that it works.
    Suite,
    /// A person accepted it in review.
    Approved,
}

impl TaskProof {
    /// What it means, as a remark on its task.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::OwnCheck => "proved by its own check",
            Self::NewTests => "proved by its new tests",
            Self::Approved => "approved by you",
            Self::Suite => "not proved, but nothing broke",
        }
    }
}

impl std::fmt::Display for TaskProof {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// Finished work that only a person can accept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewCase {
    /// The agent's reason.
    pub why: String,
    /// The old tests that no longer pass, in words. Without any, the work changed nothing.
    pub losses: Option<String>,
    /// The command that shows how the tests changed.
    pub show: Option<String>,
}

impl ReviewCase {
    /// What calls for the review.
    pub fn matter(&self) -> &str {
        self.losses.as_deref().unwrap_or("no file changed")
    }
}

/// An iteration that left its task unfinished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTry {
    /// What it changed and last said, if anything.
    pub did: Option<String>,
    /// Why that did not finish the task.
    pub why: String,
}

impl FailedTry {
    /// The try in one sentence.
    pub fn in_words(&self) -> String {
        match &self.did {
            Some(did) => format!("A try failed because {}. It had {did}.", self.why),
            None => format!("A try failed because {}.", self.why),
        }
    }
}

/// Why a task is parked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ParkCause {
    /// It has had all its tries.
    Tries,
    /// Its tries kept ending in a state already seen.
    Stuck,
    /// Its tries kept ending with the gate closed.
    GateFailures,
    /// Its episodes kept going wrong.
    Errors,
    /// The agent asked these questions.
    Questions(Vec<String>),
}

/// A task's unfinished work, which is no longer in the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptWork {
    /// The ref that holds it.
    pub name: String,
    /// Whether it is put back when the task is next given.
    pub comes_back: bool,
}

/// A finished task's commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The commit.
    pub commit: CommitId,
    /// Where its branch began. What merges or reverts it comes after this.
    pub base: CommitId,
    /// Whether the person's own branch has been seen to have it.
    pub is_merged: bool,
}

/// All of that, for one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskHistory {
    /// How many tries it has used up.
    pub tries: u64,
    /// The newest of its failed tries, which outlive that count.
    pub failed: Vec<FailedTry>,
    /// What was spent on it, once the guard has given it out.
    pub cost: Option<Money>,
    /// How it was proved, once it has been verified.
    pub proof: Option<TaskProof>,
    /// Why it went to review, if it did.
    pub review: Option<ReviewCase>,
    /// Why it is parked, while it is.
    pub parked: Option<ParkCause>,
    /// Its work that was last set aside.
    pub kept: Option<KeptWork>,
    /// What the person said when they opened it again.
    pub note: Option<String>,
    /// The task that it was skipped with, because it waits for that one.
    pub skipped_with: Option<TaskId>,
    /// Whether a gate found no work behind its claim, and it has not been claimed again since.
    pub has_empty_claim: bool,
    /// Its commit, once it has landed on a branch.
    pub landing: Option<Landing>,
}

impl TaskHistory {
    /// Whether nothing has happened to the task.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Counts a try.
    pub fn add_try(&mut self, failed: FailedTry) {
        self.tries += 1;
        self.failed.push(failed);
        if self.failed.len() > TRIES_KEPT {
            self.failed.remove(0);
        }
    }

    /// Whether it is parked until a person answers.
    pub fn waits_for_an_answer(&self) -> bool {
        matches!(self.parked, Some(ParkCause::Questions(_)))
    }

    /// Whether it is parked until a person answers this question.
    pub fn waits_for(&self, question: &str) -> bool {
        let Some(ParkCause::Questions(questions)) = &self.parked else {
            return false;
        };
        questions.iter().any(|asked| asked == question)
    }
}
