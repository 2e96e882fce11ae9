//! One thing that needs a person.

use serde::Serialize;

use super::format_1;
use crate::base::clock::Time;
use crate::base::text;
use crate::model::ids::TaskId;
use crate::model::run::Subject;

/// What a decision is about, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum DecisionKind {
    Tampering,
    Lost,
    Log,
    Charter,
    #[serde(rename = "snag")]
    ToolError,
    Agent,
    Blocked,
    Review,
    Parked,
    Branch,
    Leftover,
    Check,
    Watch,
    Episode,
}

/// Who reads the decisions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    /// The person, who may see all.
    #[default]
    Person,
    /// Whoever may not learn the names of hidden checks: the agent, or a channel.
    Others,
}

/// One thing that needs a person.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// What `nightlog resolve` knows it by. The same subject has the same id.
    pub id: String,
    /// What sort of thing it is about.
    pub kind: DecisionKind,
    /// The matter itself. It may be an agent's words.
    pub text: String,
    /// When it came up.
    pub at: Time,
    /// The facts that make it.
    #[serde(skip)]
    pub subject: Subject,
    /// Commands that help.
    #[serde(skip)]
    pub hints: Vec<Hint>,
    /// The last words of a check that fails.
    #[serde(skip)]
    pub output: String,
    /// Whether that output is a list of tests, whose beginning says most.
    #[serde(skip)]
    pub names_tests: bool,
}

/// A command that helps with a decision.
#[derive(Clone, Debug)]
pub struct Hint {
    /// What it does, such as "see it".
    pub purpose: &'static str,
    /// The command.
    pub command: String,
}

impl Decision {
    pub(super) fn new(subject: Subject, at: Time, text: String) -> Self {
        Self {
            id: id_of(&subject),
            kind: kind_of(&subject),
            text,
            at,
            subject,
            hints: Vec::new(),
            output: String::new(),
            names_tests: false,
        }
    }

    pub(super) fn hint(&mut self, purpose: &'static str, command: impl Into<Option<String>>) {
        if let Some(command) = command.into() {
            self.hints.push(Hint { purpose, command });
        }
    }

    /// Whether `id` names it. One that a page of format 1 showed still does.
    pub fn has_id(&self, id: &str) -> bool {
        let old_id = format_1::sentence(&self.subject).map(|sentence| short_digest(&sentence));
        self.id.eq_ignore_ascii_case(id) || old_id.is_some_and(|old| old.eq_ignore_ascii_case(id))
    }

    /// The task that it is about, if that is parked or in review.
    pub fn task(&self) -> Option<&TaskId> {
        match &self.subject {
            Subject::TaskInReview { task } | Subject::ParkedTask { task } => Some(task),
            _ => None,
        }
    }
}

fn id_of(subject: &Subject) -> String {
    match subject {
        // A question is nothing but its words, and keeps its id from release to release.
        Subject::Question { text } => short_digest(text),
        _ => short_digest(&serde_json::json!(subject).to_string()),
    }
}

fn short_digest(text: &str) -> String {
    text::digest(text)[..6].to_owned()
}

fn kind_of(subject: &Subject) -> DecisionKind {
    match subject {
        Subject::Tampering { .. } => DecisionKind::Tampering,
        Subject::WipedWork { .. } => DecisionKind::Lost,
        Subject::NotUndone { .. } => DecisionKind::Leftover,
        Subject::RewrittenLog => DecisionKind::Log,
        Subject::Breach { .. } => DecisionKind::Charter,
        Subject::ToolError { .. } => DecisionKind::ToolError,
        Subject::AgentOut { .. } => DecisionKind::Agent,
        Subject::Question { .. } => DecisionKind::Blocked,
        Subject::TaskInReview { .. } | Subject::ChangeInReview { .. } => DecisionKind::Review,
        Subject::ParkedTask { .. } => DecisionKind::Parked,
        Subject::Check { .. }
        | Subject::OwnCheck { .. }
        | Subject::ClaimWithoutWork { .. }
        | Subject::LostTests { .. } => DecisionKind::Check,
        Subject::StrandedWork { .. } => DecisionKind::Branch,
        Subject::WatchedFile { .. } => DecisionKind::Watch,
        Subject::CutEpisode { .. } => DecisionKind::Episode,
    }
}
