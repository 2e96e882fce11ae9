//! How far the agent has come: at work, set back by a failed call, or at its result.

use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::run::Outcome;
use nightkit_core::sys::agents::AgentFailure;

/// A longer wait is taken for this, so that its end can be stored.
const LONGEST_WAIT: Duration = Duration::from_hours(366 * 24);

/// The agent's last word on how it went.
pub enum AgentResult {
    Success,
    Failure(AgentFailure),
}

/// A model call that failed, with no work since.
pub struct Setback {
    pub failure: AgentFailure,
    at: Time,
    is_from_stderr: bool,
    /// When the agent will make it again, if it has said.
    pub retry_at: Option<Time>,
}

#[derive(Default)]
pub struct WorkProgress {
    pub is_streamed: bool,
    /// None again when it goes back to work.
    pub result: Option<AgentResult>,
    pub setback: Option<Setback>,
    pub reply_error: Option<Outcome>,
    pub last_error: Option<String>,
    pub background_tasks: usize,
    pub last_tool: Option<String>,
    pub sandbox_failure: Option<String>,
}

impl WorkProgress {
    pub fn resume_work(&mut self) {
        self.result = None;
        // Stderr may be read before an event that came first, so only an answer lifts what it said.
        self.setback.take_if(|setback| !setback.is_from_stderr);
    }

    pub fn note_missing_login(&mut self, words: &str, now: Time) {
        self.setback = Some(Setback {
            failure: AgentFailure {
                outcome: Some(Outcome::Fatal),
                status: None,
                words: words.into(),
            },
            at: now,
            is_from_stderr: true,
            retry_at: None,
        });
    }

    pub fn set_back(&mut self, failure: AgentFailure, now: Time) {
        self.setback = Some(Setback {
            failure,
            at: now,
            is_from_stderr: false,
            retry_at: None,
        });
    }

    /// A wait whose cause has not been given is taken to be for a rate limit.
    pub fn expect_retry(&mut self, wait: Duration, now: Time) {
        let failure = match self.setback.take() {
            Some(setback) => setback.failure,
            None => AgentFailure {
                outcome: Some(Outcome::RateLimited),
                status: None,
                words: "the provider has turned it away".into(),
            },
        };
        self.setback = Some(Setback {
            failure,
            at: now,
            is_from_stderr: false,
            retry_at: Some(clock::after(now, wait.min(LONGEST_WAIT))),
        });
    }

    /// A call that was answered ends a setback, unless a transcript shows that it came first.
    pub fn note_answered_call(&mut self, made_at: Option<Time>) {
        self.setback
            .take_if(|setback| made_at.is_none_or(|at| at > setback.at));
    }

    pub fn succeed(&mut self) {
        self.reply_error = None;
        self.result = Some(AgentResult::Success);
    }

    /// A failure with no words of its own stands for the setback before it.
    pub fn fail(&mut self, mut failure: AgentFailure) {
        if failure.words.is_empty() {
            match self.setback.take() {
                Some(setback) => failure = setback.failure,
                None => failure.words = "it ended with an error".into(),
            }
        }
        failure.outcome = failure.outcome.or(self.reply_error.take());
        self.result = Some(AgentResult::Failure(failure));
    }
}
