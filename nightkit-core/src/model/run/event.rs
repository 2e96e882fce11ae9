//! What the record holds. Users keep these for good: add fields with defaults, and never change
//! one's meaning.
#![allow(
    missing_docs,
    reason = "docs/formats.md is the reference; what a name does not say is said here"
)]

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::branch::{Branch, MergeVerdict, SentBack};
use super::episode::{Conversation, EpisodeEnd, EpisodeStart, Spend};
use super::gate::{Gate, SuitePass};
use super::memory::{DatedText, Memory};
use super::old_tests::OldTests;
use super::queue::QueuedMerge;
use super::stop::{Departure, Stop, StopRequest, Wait};
use super::subject::Subject;
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::config::{AgentConfig, ConfigText, Limits, on};
use crate::model::ids::{CommitId, Digest, ProcessId, ProjectId, RunId, TaskId, TreeId, WorkId};
use crate::model::tasks::{
    Claims, FailedTry, KeptWork, NewTask, ParkCause, Task, TaskDecision, TaskFate, TaskList,
};
use crate::model::tree::SavedTree;

/// One thing that a tool saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// The first line of every record. The run may begin later, or never.
    Opened(Box<Opening>),
    /// The entries of the run before have left `night.log`.
    LogCleared,
    Begun {
        by: BegunBy,
        #[serde(rename = "place")]
        work: WorkId,
        #[serde(rename = "point")]
        saved: Option<SavedTree>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        project: Option<ProjectId>,
    },
    /// `runaway-guard start` was called, to begin the run or to resume it.
    Started {
        shell: Option<ProcessId>,
    },
    Sealed(Box<SealedConfig>),
    /// `until` is the moment that `limits.until` means.
    Limited {
        limits: Box<Limits>,
        until: Option<Time>,
    },
    /// The log has grown.
    #[serde(rename = "heard")]
    LogRead(LogRead),
    /// The handoff is another, or gone.
    HandoffSeen {
        digest: Option<Digest>,
    },
    /// The state folder was deleted, and came back from the vault with these project files.
    FolderRestored {
        files: Vec<String>,
    },
    /// Entries were changed or taken out of the log, and were put back.
    LogRewritten,
    /// The guard said yes. `state` is what `stuck` compares.
    IterationBegan(IterationStart),
    IterationEnded {
        shell: Option<ProcessId>,
        tree: Option<TreeId>,
        state: Option<String>,
        #[serde(rename = "rest_from")]
        cooldown_from: Time,
    },
    Waiting(Wait),
    /// The wall clock reads earlier than at the event before.
    ClockSetBack,
    StopRequested(StopRequest),
    Stopped(Stop),
    Gated(Box<Gate>),
    /// All that is tampered with now. None means that it has been put right.
    Tampering {
        findings: Vec<TamperedFile>,
    },
    /// The watched files that differ from the run's first tree.
    Watched {
        files: Vec<WatchedFile>,
    },
    /// `kept` is the ref of what was set aside, `to` the commit of the good tree, and `reopened`
    /// the tasks whose claims went with the work.
    RolledBack {
        kept: String,
        to: CommitId,
        reopened: Vec<TaskId>,
    },
    TasksFrozen {
        list: Option<TaskList>,
    },
    /// The mission has nothing in common with the one before, whose questions and answers end here.
    MissionReplaced,
    Claimed(Claims),
    /// The guard gave the worker a task. `work` and `saved` are where the work stood.
    TaskGiven {
        task: TaskId,
        work: WorkId,
        saved: Option<SavedTree>,
    },
    /// The worker holds no task any more, and no file has moved for that.
    TaskReleased,
    /// An iteration left its task unfinished. Without `failed`, it had no chance, and uses up no
    /// try.
    TryEnded {
        task: TaskId,
        failed: Option<FailedTry>,
    },
    Parked {
        task: TaskId,
        cause: ParkCause,
    },
    /// A task's unfinished work is kept, and is about to leave the files.
    SetAside {
        task: TaskId,
        kept: KeptWork,
        going_back: GoingBack,
    },
    /// It has left them.
    WentBack,
    /// A task's kept work is in the files again, unless it no longer applied.
    BroughtBack {
        task: TaskId,
        applied: bool,
    },
    /// A person reopened, skipped or approved a task.
    TaskDecided {
        task: TaskId,
        decision: TaskDecision,
    },
    /// The guard has asked the worker for a plan of up to `most` tasks.
    PlanAsked {
        most: u64,
    },
    /// The plan's tasks are the run's.
    Planned {
        tasks: Vec<Task>,
    },
    /// It was not taken. Without `why`, it had no chance, and uses up no try.
    PlanRefused {
        why: Option<String>,
    },
    /// Work that belongs to no task is kept, and is about to leave the files.
    Discarded(GoingBack),
    /// The person added a task.
    TaskAdded(Box<Task>),
    /// The person told the agent something.
    Told {
        text: String,
    },
    /// The person has the guard wait.
    Paused,
    Resumed,
    /// A message from the person's phone was acted on, by the events just before this one.
    MessageHandled(HandledMessage),
    /// The person has been told what came of it.
    MessageConfirmed {
        channel: Digest,
        id: String,
    },
    /// The night's own output goes to this file of the project, which is no part of the tree from
    /// now on.
    OutputSeen {
        path: PathBuf,
    },
    /// A person closed a decision, whose words were `question`. Format 1 stored no `subject`.
    Answered {
        question: String,
        answer: String,
        #[serde(default)]
        subject: Option<Subject>,
    },
    /// These are the config's `[[agent]]` tables.
    AgentsListed {
        agents: Vec<AgentListing>,
    },
    /// One of them could not be started, and is out for this run.
    AgentOut {
        name: String,
        why: String,
    },
    /// `episode` found each of them resting or out, and started nothing.
    NoAgentFit,
    EpisodeBegan(EpisodeStart),
    /// The running episode's spend so far.
    EpisodeSpent(Spend),
    EpisodeEnded(Box<EpisodeEnd>),
    /// The guard or the gate could not do its job in the loop, where nobody sees what it prints.
    #[serde(rename = "snag")]
    ToolError {
        text: String,
    },
    /// The run works on this branch.
    Branched(Box<Branch>),
    /// The finished work is this commit. Without one, it changed nothing.
    Landed {
        commit: Option<CommitId>,
    },
    /// The branch has another name or another tip. `why` is for the brief, if it had to move.
    BranchMoved {
        name: String,
        tip: CommitId,
        why: Option<String>,
    },
    /// The work tree was gone, and has been made again on the tip.
    WorkTreeRemade,
    /// `setup` wrote these files and folders, which are no part of the tree from now on.
    SetUp {
        wrote: Vec<PathBuf>,
    },
    /// What has become of the tasks' commits.
    Traced {
        fates: Vec<TaskFate>,
    },
    /// A gate beside the night on its branch: at home, or for a drop or a merge. It moves no task.
    GatedAside(Box<Gate>),
    /// The person has changed the checkout, which is now `tree`. The trees to go back to, the good
    /// one and that on which the task began, have that change from now on.
    PersonEdited {
        tree: TreeId,
        good: Box<SavedTree>,
        task: Option<Box<SavedTree>>,
    },
    /// All of the person's uncommitted work that is gone now. None means that it is back.
    UncommittedWiped {
        work: Option<WipedWork>,
    },
    /// Going back had to leave a file or a branch as it was.
    NotUndone {
        text: String,
    },
    /// The run is ending on failing work, which the ref `kept` undoes.
    WayBackKept {
        kept: String,
    },
    /// `nightbranch open` has made the worker's tree ready, in a run that has several.
    WorkerJoined,
    /// The guard has nothing for the worker until others have moved on.
    AwaitingOthers {
        shell: Option<ProcessId>,
    },
    /// The run goes on without the worker.
    WorkerLeft(Departure),
    /// The worker's iteration started no agent, and so cost nothing.
    NoEpisode,
    /// The worker's files are those of the tip, which `saved` keeps.
    MovedToTip {
        saved: Box<SavedTree>,
    },
    /// Its finished work has joined the queue. `commit` is that work on the worker's base.
    Queued {
        commit: CommitId,
    },
    /// That work has been merged onto the work ahead of it.
    Merged(QueuedMerge),
    /// The gate has judged that merge, which is now first in the queue.
    MergeGated(Box<MergeVerdict>),
    /// The worker has lost its place in the queue, and keeps its finished work.
    LeftQueue,
    /// The work is unfinished again, and lies on top of the tip, which `saved` keeps.
    SentBack {
        saved: Box<SavedTree>,
        why: SentBack,
    },
    /// The work will not land, since its worker or the run has ended. The ref `kept` has it.
    LandingGivenUp {
        kept: String,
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
    pub run: RunId,
    pub memory: Memory,
    pub tasks: Option<TaskList>,
    #[serde(rename = "proof")]
    pub suite_pass: Option<SuitePass>,
    pub conversations: Vec<Conversation>,
    pub stale_log: Option<StaleLog>,
    /// The last branch that a night worked on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Branch>,
    /// What the person told the agent too late for the last run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<DatedText>,
}

/// The run whose entries `night.log` still begins with, and their length.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleLog(pub RunId, pub u64);

/// The call that began a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BegunBy {
    Start,
    Guard,
    Episode,
}

/// The config that binds a run, and the files that it protects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SealedConfig {
    pub texts: ConfigText,
    /// The seal's file in the run's folder, if anything is protected.
    pub seal: Option<String>,
    /// What the charter measures from.
    pub base: Option<SavedTree>,
    /// The sealed files that differ from the seal before, which a person has taken as their own.
    pub accepted: Vec<String>,
    /// The store's list of the test files as they stood.
    #[serde(default)]
    pub test_files: Option<Digest>,
    /// The store's list of its copies of the protected files.
    #[serde(default)]
    pub protected_copies: Option<Digest>,
    /// What an `accept` in mid-run changes. Without this, `base` takes the place of all its trees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amendment: Option<Amendment>,
}

/// What a run measures from and goes back to, each with the newly accepted files in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Amendment {
    pub good: Option<SavedTree>,
    pub task_began_on: Option<SavedTree>,
    pub last_finished: Option<TreeId>,
    pub old_tests: OldTests,
}

/// What the record keeps of one `[[agent]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentListing {
    /// Its name in the config.
    pub name: String,
    /// Stands for its command. With another command it is another agent, which is not out.
    pub command: Digest,
    /// The try of a task from which it is preferred.
    pub from_try: Option<u64>,
}

impl AgentListing {
    /// The listing of `agent`.
    pub fn of(agent: &AgentConfig) -> Self {
        Self {
            name: agent.name.clone(),
            command: Digest::of(agent.run.join("\0")),
            from_try: on(agent.from_try),
        }
    }
}

/// Work that was uncommitted when the run began, and of which little or nothing is left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WipedWork {
    /// The first of its files.
    pub files: Vec<String>,
    /// How many there are in all.
    pub count: u64,
    /// The ref that brings it back.
    pub kept: String,
}

/// A message from the person's phone that has been acted on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandledMessage {
    /// Stands for the channel that it came by.
    pub channel: Digest,
    /// The service's id for it.
    pub id: String,
    /// When it was sent, by the service's clock.
    pub sent_at: Time,
    /// What to tell the person of it, until that has been sent.
    pub confirmation: Option<String>,
}

/// How to take work that was set aside out of the project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoingBack {
    /// The ref that keeps the work.
    pub kept: String,
    /// Where the branch and the index go back to, if they do.
    pub branch: Option<SavedTree>,
    /// The commit that was checked out. Once another is, the branch is left alone.
    pub head: Option<CommitId>,
}

/// A `handoff claim` that came with a reason, or that repeats one which stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedClaim {
    pub task: Option<TaskId>,
    pub why: Option<String>,
}

/// What new entries of the log mean for the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LogRead {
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
    pub stop: Option<StopRequest>,
    /// The first few questions that the work waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<LoggedClaim>,
    /// The tasks of the agent's `handoff add`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proposals: Vec<NewTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Time,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IterationStart {
    /// The guard's caller, which tells this loop from others that share the run.
    pub shell: Option<ProcessId>,
    /// The shell that lives as long as the loop.
    pub outer_shell: Option<ProcessId>,
    /// Whether the shell that called `start` is driving.
    pub by_starter: bool,
    pub tree: Option<TreeId>,
    pub state: Option<String>,
}

/// One broken piece of the seal or of the task list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TamperedFile {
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
    /// Its new name. If that is not watched, it counts as `deleted` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<String>,
}

impl Event {
    /// Whether it may open a claimed task, or change what the tasks are, at a time when no agent
    /// writes in `tasks.json`.
    pub fn may_reopen_tasks(&self) -> bool {
        matches!(
            self,
            Self::TasksFrozen { .. }
                | Self::RolledBack { .. }
                | Self::TryEnded { .. }
                | Self::Parked { .. }
                | Self::SetAside { .. }
                | Self::Planned { .. }
                | Self::Traced { .. }
                | Self::WorkTreeRemade
                | Self::WorkerLeft(_)
                | Self::MovedToTip { .. }
                | Self::SentBack { .. }
                | Self::LandingGivenUp { .. }
        )
    }
}

impl TamperedFile {
    /// The finding as part of a sentence.
    pub fn in_words(&self) -> String {
        format!("{} {}", self.path, self.what)
    }
}
