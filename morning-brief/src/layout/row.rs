//! One item of a list.

use nightkit_core::model::run::{Outcome, Verdict};

#[derive(Clone, Default)]
pub struct Row {
    pub tone: Tone,
    /// A word or a time of ours, which comes first.
    pub label: String,
    pub text: String,
    /// What there is to add, more quietly.
    pub aside: String,
    pub decision_id: Option<String>,
    pub suggestions: Vec<Suggestion>,
    /// A few lines of a check's output.
    pub output: Vec<String>,
}

/// A command that the reader may want to run.
#[derive(Clone)]
pub struct Suggestion {
    /// The words that say what it does.
    pub purpose: &'static str,
    pub command: String,
}

/// The most alarming comes last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Ok => Self::Good,
            Outcome::RateLimited | Outcome::Overloaded => Self::Plain,
            Outcome::Timeout | Outcome::Stalled | Outcome::Budget | Outcome::Stopped => {
                Self::Warning
            }
            Outcome::Failed | Outcome::Fatal | Outcome::Crashed => Self::Bad,
        }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Good,
            Verdict::Fail => Self::Bad,
            Verdict::Unknown => Self::Warning,
        }
    }
}

impl Row {
    pub fn new(tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            tone,
            label: label.into(),
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn with_aside(mut self, aside: impl Into<String>) -> Self {
        self.aside = aside.into();
        self
    }

    pub fn with_suggestion(mut self, purpose: &'static str, command: impl Into<String>) -> Self {
        let command = command.into();
        self.suggestions.push(Suggestion { purpose, command });
        self
    }

    /// Its lines in Markdown, where the output stands between two fences.
    pub fn line_count(&self) -> u64 {
        let mut lines = 1 + self.suggestions.len();
        if !self.output.is_empty() {
            lines += self.output.len() + 2;
        }
        lines as u64
    }
}
