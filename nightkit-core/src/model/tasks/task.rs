//! One task, and how far it has come.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::history::{TaskHistory, TaskProof};
use crate::model::ids::{Digest, TaskId, WorkId};

/// How far a task has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    /// Nobody says that it is done.
    #[default]
    Open,
    /// The agent says so.
    Claimed,
    /// Checks showed it.
    Verified,
    /// It is finished, and only a person can accept it.
    Review,
    /// It is set aside until a person answers, or until the next run.
    Parked,
    /// A person has taken it off the list, or its file has it on hold.
    Skipped,
}

impl TaskState {
    /// Whether its work is done, which is what `after:` waits for.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Verified | Self::Review)
    }

    /// Whether an agent may be asked to work on it.
    pub fn is_to_do(self) -> bool {
        matches!(self, Self::Open | Self::Claimed)
    }

    /// Whether anyone says that it is done, which is what `passes` means in `tasks.json`.
    pub fn is_said_done(self) -> bool {
        self == Self::Claimed || self.is_finished()
    }
}

impl std::fmt::Display for TaskState {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(match self {
            Self::Open => "open",
            Self::Claimed => "claimed",
            Self::Verified => "verified",
            Self::Review => "review",
            Self::Parked => "parked",
            Self::Skipped => "skipped",
        })
    }
}

/// Who added a task that is not in the task file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    /// The person.
    Person,
    /// The agent, in its plan.
    Agent,
}

/// One task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// What the tools call it: its `id` in JSON, its place in the list from 1, or its `own_id`.
    pub id: TaskId,
    /// The id that its words begin with, such as `T010`, `2.2` or `4.`, or its issue's: `#17`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_id: Option<TaskId>,
    /// Its place in the list, if `id` is something else and that number still names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<TaskId>,
    /// What it asks for.
    pub description: String,
    /// Its own check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// The check that the plan gave it, if that was not seen to fail before any work. It proves
    /// nothing, and is not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_verify: Option<String>,
    /// The tasks that it waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskId>,
    /// How many tasks the file's priorities put before it.
    #[serde(skip_serializing_if = "is_zero")]
    pub rank: usize,
    /// How many of the tasks that follow it are nested under it.
    #[serde(skip_serializing_if = "is_zero")]
    pub subtasks: usize,
    /// The digest of what else a JSON task demands, such as its acceptance criteria.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Digest>,
    /// Whether its box was ticked when the file was last read. Only a change of this is a claim.
    pub ticked: bool,
    /// Whether the file says that it is not wanted. Such a task is never frozen, and to drop a
    /// frozen one does nothing.
    #[serde(skip)]
    pub dropped: bool,
    /// Whether the file says that it is optional or on hold, or that it waits for one that is. It
    /// begins as skipped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_hold: bool,
    /// How far it has come.
    pub state: TaskState,
    /// Where the work stood at the start of the run that claimed it. While it stands there still,
    /// nothing was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_from: Option<WorkId>,
    /// The iteration of this run in which it was first verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified_in: Option<u64>,
    /// The heading that it stands under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// Its boxes, if it is itself a heading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// Who added it, if it is not in the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Author>,
    /// Where its file speaks of it.
    #[serde(skip)]
    pub origin: Origin,
    /// Its tries, its proof, and what a person said of it.
    #[serde(skip_serializing_if = "TaskHistory::is_empty")]
    pub history: TaskHistory,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Task {
    /// `#17`, if it is an issue or its words begin with one.
    pub fn issue(&self) -> Option<&str> {
        self.own_id.as_deref().filter(|id| id.starts_with('#'))
    }

    /// Whether it came from the task file, and not from `handoff add`.
    pub fn is_in_the_file(&self) -> bool {
        self.added_by.is_none()
    }

    /// Whether it came from the agent's plan.
    pub fn is_planned(&self) -> bool {
        self.added_by == Some(Author::Agent)
    }

    /// Whether its description begins with its id, as "2.2 Parse dates" may.
    pub fn begins_with_its_id(&self) -> bool {
        self.own_id.is_some() && self.description.starts_with(&*self.id)
    }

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

    /// Whether it was ticked before the run, and no check of its own can say otherwise. Nothing
    /// need wait for a gate to confirm it.
    pub(super) fn is_done_by_the_persons_word(&self) -> bool {
        let was_ticked_before = self.ticked && self.claimed_from.is_none();
        self.state == TaskState::Claimed && was_ticked_before && self.verify.is_none()
    }

    /// Whether it stands in the way of the run's end.
    pub fn is_unfinished(&self) -> bool {
        !self.state.is_finished() && self.state != TaskState::Skipped
    }

    /// Whether the person's own branch has been seen to have its commit.
    pub fn is_merged(&self) -> bool {
        let landing = self.history.landing.as_ref();
        landing.is_some_and(|landing| landing.is_merged)
    }

    /// How it is proved, if it is verified.
    pub fn proof(&self) -> Option<TaskProof> {
        if self.state != TaskState::Verified {
            return None;
        }
        // Format 1 stored no proof, and knew only these two.
        let by_its_checks = if self.verify.is_some() {
            TaskProof::OwnCheck
        } else {
            TaskProof::Suite
        };
        Some(self.history.proof.unwrap_or(by_its_checks))
    }

    /// The task as `handoff tasks --json` and the brief give it, in a run with this `max_tries`.
    pub fn to_json(&self, max_tries: Option<u64>) -> serde_json::Value {
        let history = &self.history;
        let counts_tries = max_tries.is_some() || history.cost.is_some();
        serde_json::json!({
            "id": self.id,
            "description": self.description,
            "state": self.state,
            "heading": self.heading,
            "added_by": self.added_by,
            "tries": counts_tries.then_some(history.tries),
            "proof": self.proof(),
            "why": history.review.as_ref().map(|case| &case.why),
            "commit": history.landing.as_ref().map(|landing| &landing.commit),
            "cost_usd": history.cost,
        })
    }
}

/// Where a task's own words are. They can be long, so they are read from the file and never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    /// The task came from the record.
    #[default]
    Stored,
    /// Its parts of a Markdown file.
    Markdown(MarkdownPlace),
    /// Its object, as offsets in the file's text.
    Json(Range<usize>),
}

/// Where a Markdown file speaks of a task, as offsets in its text.
#[derive(Clone, Debug, PartialEq)]
pub struct MarkdownPlace {
    /// Its list item, or for a task that is a heading, its section.
    pub item: Range<usize>,
    /// That, and what follows it and is about no other task.
    pub words: Range<usize>,
    /// The beginnings of the tasks and the sections that it stands in, the nearest first.
    pub context: Vec<Range<usize>>,
    /// The boxes to tick when it is done.
    pub open_boxes: Vec<Range<usize>>,
}
