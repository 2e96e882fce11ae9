//! What the record holds. Users keep these for good: add fields with defaults, and never change one's meaning.
#![allow(
    missing_docs,
    reason = "docs/formats.md is the reference; what a name does not say is said here"
)]

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Ending, Gate, Proof, Spend, StopReason, Wait};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::config::{ConfigText, Limits};
use crate::model::decisions::Memory;
use crate::model::tasks::{Claims, FailedTry, KeptWork, ParkCause, TaskList};
use crate::sys::git::Point;
use crate::sys::process::ProcessId;

/// One thing that a tool saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// The first line of every record. The run may begin later, or never.
    Opened(Box<Opening>),
    /// The entries of the run before have left `night.log`.
    LogCleared,
    /// `place` is the tree, or without git what stands in for it.
    Begun {
        by: Opener,
        place: String,
        point: Option<Point>,
    },
    /// `runaway-guard start` was called, to begin the run or to resume it.
    Started {
        shell: Option<ProcessId>,
    },
    Sealed(Box<Terms>),
    /// `until` is the moment that `limits.until` means.
    Limited {
        limits: Box<Limits>,
        until: Option<Time>,
    },
    /// The log has grown.
    Heard(Heard),
    /// The handoff is another, or gone.
    HandoffSeen {
        digest: Option<String>,
    },
    /// The state folder was deleted, and came back from the vault with these project files.
    FolderRestored {
        files: Vec<String>,
    },
    /// Entries were changed or taken out of the log, and were put back.
    LogRewritten,
    /// The guard said yes. `state` is what `stuck` compares.
    IterationBegan(Yes),
    IterationEnded {
        shell: Option<ProcessId>,
        tree: Option<String>,
        state: Option<String>,
        rest_from: Time,
    },
    Waiting(Wait),
    /// The wall clock reads earlier than at the event before.
    ClockSetBack,
    StopRequested(Request),
    Stopped(Stop),
    Gated(Box<Gate>),
    /// All that is tampered with now. None means that it has been put right.
    Tampering {
        findings: Vec<Finding>,
    },
    /// The watched files that differ from the run's first tree.
    Watched {
        files: Vec<WatchedFile>,
    },
    /// `kept` is the ref of what was set aside, `to` the commit of the good tree, and `reopened` the tasks whose
    /// claims went with the work.
    RolledBack {
        kept: String,
        to: String,
        reopened: Vec<String>,
    },
    TasksFrozen {
        list: Option<TaskList>,
    },
    Claimed(Claims),
    /// The guard gave the worker a task. `place` and `point` are where the work stood.
    TaskGiven {
        task: String,
        place: String,
        point: Option<Point>,
    },
    /// The worker holds no task any more, and no file has moved for that.
    TaskReleased,
    /// An iteration left its task unfinished. Without `failed`, it had no chance, and uses up no try.
    TryEnded {
        task: String,
        failed: Option<FailedTry>,
    },
    Parked {
        task: String,
        cause: ParkCause,
    },
    /// A task's unfinished work is kept, and is about to leave the files.
    SetAside {
        task: String,
        kept: KeptWork,
        going_back: GoingBack,
    },
    /// It has left them.
    WentBack,
    /// A task's kept work is in the files again, unless it no longer applied.
    BroughtBack {
        task: String,
        applied: bool,
    },
    /// A person reopened, skipped or approved a task.
    TaskDecided {
        task: String,
        word: PersonsWord,
    },
    /// The night's own output goes to this file of the project, which is no part of the tree from now on.
    OutputSeen {
        path: PathBuf,
    },
    /// A person closed a decision.
    Answered {
        question: String,
        answer: String,
    },
    EpisodeBegan(Beginning),
    /// The running episode's spend so far.
    EpisodeSpent(Spend),
    EpisodeEnded(Box<Ending>),
    /// The guard or the gate could not do its job in the loop, where nobody sees what it prints.
    Snag {
        text: String,
    },
    /// `deadman` began an incident.
    Alarm {
        text: String,
    },
}

/// What a record starts from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opening {
    pub format: u32,
    pub run: String,
    pub memory: Memory,
    pub tasks: Option<TaskList>,
    pub proof: Option<Proof>,
    pub conversations: Vec<super::Conversation>,
    /// The run whose entries `night.log` still begins with, and their length.
    pub stale_log: Option<(String, u64)>,
}

/// The call that began a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opener {
    Start,
    Guard,
    Episode,
}

/// What binds a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub texts: ConfigText,
    /// The seal's file in the run's folder, if anything is protected.
    pub seal: Option<String>,
    /// What the charter measures from.
    pub base: Option<Point>,
    /// The sealed files that differ from the terms before, which a person has taken as their own.
    pub accepted: Vec<String>,
    /// The store's list of the test files as they stood.
    #[serde(default)]
    pub test_files: Option<String>,
    /// The store's list of its copies of the protected files.
    #[serde(default)]
    pub protected_copies: Option<String>,
}

/// How to take work that was set aside out of the project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoingBack {
    /// The ref that keeps the work.
    pub kept: String,
    /// Where the branch and the index go back to, if they do.
    pub branch: Option<Point>,
    /// The commit that was checked out. Once another is, the branch is left alone.
    pub head: Option<String>,
}

/// What a person can say of a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PersonsWord {
    Reopen { why: Option<String> },
    Skip,
    Approve,
}

/// A `handoff claim` that came with a reason, or that repeats one which stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedClaim {
    pub task: Option<String>,
    pub why: Option<String>,
}

/// What new entries of the log mean for the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    /// How much of the vault's copy of the log has now been read.
    pub upto: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<Money>,
    pub tokens: u64,
    pub checkpoints: u64,
    /// The newest checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Checkpoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Request>,
    /// The first few questions that the work waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<LoggedClaim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Time,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Yes {
    /// The guard's caller, which tells this loop from others that share the run.
    pub shell: Option<ProcessId>,
    /// The shell that lives as long as the loop.
    pub outer_shell: Option<ProcessId>,
    /// Whether the shell that called `start` is driving.
    pub by_starter: bool,
    pub tree: Option<String>,
    pub state: Option<String>,
}

/// Someone asked for the run to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub text: String,
    /// Whether a running episode ends too.
    pub now: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub reason: StopReason,
    pub detail: String,
    pub tree: Option<String>,
}

/// One broken piece of the seal or of the task list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    /// What happened to it, such as "was changed".
    pub what: String,
    /// The command that shows the change.
    pub show: Option<String>,
    /// The command that undoes it.
    pub undo: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchedFile {
    pub path: String,
    pub added: u64,
    pub removed: u64,
    pub deleted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beginning {
    /// From 1 in each run.
    pub number: u64,
    /// The value of `NIGHTSHIFT_EPISODE`, by which its leftovers are known.
    pub marker: String,
    pub supervisor: Option<ProcessId>,
    /// The loop whose iteration it belongs to.
    pub shell: Option<ProcessId>,
    /// The command's first word. Its arguments may hold secrets.
    pub program: String,
    pub place: String,
    /// The tree from the top of the repository.
    pub whole_tree: Option<String>,
}
