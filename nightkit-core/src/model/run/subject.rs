//! What a decision is about. An answer is stored with this, so the decision's words may change.

use serde::{Deserialize, Serialize};

use super::episode::Outcome;
use super::gate::Verdict;
use crate::model::ids::{CommitId, TaskId};

/// The facts that make a decision. When one of them changes it is another decision, which no
/// earlier answer closes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Subject {
    Tampering {
        path: String,
        what: String,
    },
    RewrittenLog,
    /// A breach of the charter, as the gate recorded it.
    Breach {
        text: String,
    },
    ToolError {
        text: String,
    },
    /// An `[[agent]]` is out for the rest of the run.
    AgentOut {
        name: String,
        why: String,
    },
    Question {
        text: String,
    },
    TaskInReview {
        task: TaskId,
    },
    /// Work of no task, by its place among such work.
    ChangeInReview {
        index: usize,
    },
    ParkedTask {
        task: TaskId,
    },
    Check {
        name: String,
        hidden: bool,
        status: Verdict,
        why: String,
        since_baseline: bool,
    },
    /// A claimed task's `verify:` does not pass.
    OwnCheck {
        task: TaskId,
        why: String,
    },
    ClaimWithoutWork {
        task: TaskId,
    },
    /// Old tests were lost, and no reason was given.
    LostTests {
        names: Vec<String>,
        count: u64,
        fewer: u64,
    },
    /// A commit of an earlier night no longer applies.
    StrandedWork {
        commit: CommitId,
    },
    /// The person's uncommitted work is no longer in these files.
    WipedWork {
        files: Vec<String>,
        count: u64,
    },
    /// Going back had to leave something as it was.
    NotUndone {
        text: String,
    },
    /// `removed` counts lines.
    WatchedFile {
        path: String,
        removed: u64,
        deleted: bool,
    },
    /// An episode was cut with no checkpoint. Without git, nobody knows whether it `changed_files`.
    CutEpisode {
        number: u64,
        outcome: Outcome,
        detail: String,
        changed_files: Option<bool>,
    },
}
