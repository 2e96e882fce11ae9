//! What the end of an episode means. Our own cut decides first, then the agent's events, then its
//! exit status.

use std::io::{self, ErrorKind};

use nightkit_core::Exit;
use nightkit_core::base::{secrets, text};
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::{Contact, EpisodeEnd, Outcome, Spend};
use nightkit_core::sys::agents::AgentFailure;
use nightkit_core::sys::process::Death;

use crate::bounds::{self, Cut, EndReason};
use crate::diagnosis::{self, Circumstances, Diagnosis};
use crate::progress::AgentResult;
use crate::report::EpisodeReport;
use crate::{error_words, reset};

const DETAIL_LIMIT: usize = 300;
/// A refusal that may be a gateway's is taken for the provider's own when it comes this often in a row.
const FATAL_REFUSALS: u64 = 3;

pub fn exit(outcome: Outcome) -> Exit {
    match outcome {
        Outcome::Ok => Exit::Yes,
        Outcome::Failed => Exit::No,
        Outcome::Fatal | Outcome::Crashed => Exit::Unknown,
        Outcome::RateLimited | Outcome::Overloaded => Exit::Later,
        Outcome::Timeout | Outcome::Stalled | Outcome::Budget | Outcome::Stopped => Exit::Cut,
    }
}

/// All of the ending that the agent's output shows. There is no `death` if the agent could not be
/// ended. `contact` is how its earlier episodes went.
pub fn ending(
    config: &EpisodeConfig,
    contact: Contact,
    report: &EpisodeReport,
    cut: Option<Cut>,
    death: Option<Death>,
) -> EpisodeEnd {
    let retry_at = match cut {
        Some(Cut::Waiting) => report.setback().and_then(|setback| setback.retry_at),
        _ => None,
    };
    let spend = report.spend();
    let contact = contact.after_using(spend);
    let Finding {
        diagnosis,
        mut detail,
    } = match cut {
        Some(Cut::For(reason)) => reason.into(),
        Some(Cut::Lingered | Cut::Waiting) | None => OwnEnd {
            config,
            contact,
            report,
            death,
        }
        .finding(),
    };
    let outcome = match diagnosis {
        Diagnosis::Plain(outcome) => outcome,
        Diagnosis::Gateway if contact.gateway_refusals + 1 < FATAL_REFUSALS => Outcome::Overloaded,
        Diagnosis::Gateway => {
            detail = format!("it was refused {FATAL_REFUSALS} times in a row: {detail}");
            Outcome::Fatal
        }
    };
    let mut resets_at = None;
    if outcome == Outcome::RateLimited {
        resets_at = report
            .subscription()
            .resets_at()
            .or_else(|| reset::reset_time(&detail, report.now()))
            .or(retry_at);
    }
    let session = report.sessions().main();
    EpisodeEnd {
        outcome,
        detail: text::clip(&text::one_line(&secrets::mask(&detail)), DETAIL_LIMIT).into(),
        agent: session.map(|session| session.agent().name().into()),
        spend,
        blames_gateway: diagnosis == Diagnosis::Gateway,
        conversation: session.and_then(|session| session.conversation()),
        resets_at,
        windows: report.subscription().windows().to_vec(),
        cache: report.sessions().cache_use(),
        refused: report.refused_calls().to_vec(),
        ..EpisodeEnd::default()
    }
}

/// The ending of a command that could not be started.
pub fn never_ran(program: &str, error: &io::Error) -> EpisodeEnd {
    let outcome = match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied => Outcome::Fatal,
        _ => Outcome::Failed,
    };
    let program = secrets::mask(program);
    EpisodeEnd {
        outcome,
        detail: format!(
            "cannot run `{}`: {error}; check its name and PATH",
            text::clip(&program, 100)
        ),
        spend: Spend {
            priced: true,
            ..Spend::default()
        },
        ..EpisodeEnd::default()
    }
}

/// An agent whose tool calls could not run ends politely, and may have done nothing at all.
pub fn fail_if_only_hindered(ending: &mut EpisodeEnd, report: &EpisodeReport) {
    let did_nothing = !ending.moved && ending.checkpoints == 0;
    if ending.outcome != Outcome::Ok || !did_nothing {
        return;
    }
    let denied = ending.hook.denials.max(report.denied_calls());
    if let Some(words) = report.sandbox_failure() {
        ending.outcome = Outcome::Fatal;
        ending.detail = format!(
            "it could run no command, since its own sandbox does not start here ({}); `nightkit \
             doctor` shows the way out",
            text::clip(&secrets::mask(words), DETAIL_LIMIT / 2)
        );
    } else if denied > 0 {
        ending.outcome = Outcome::Failed;
        ending.detail = format!(
            "it did nothing, and had {} denied; see what the agent is allowed to run",
            text::count(denied, "tool call")
        );
    }
}

/// What the end looks like, and the words that explain it.
struct Finding {
    diagnosis: Diagnosis,
    detail: String,
}

impl Finding {
    fn new(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self {
            diagnosis: Diagnosis::Plain(outcome),
            detail: detail.into(),
        }
    }
}

impl From<EndReason> for Finding {
    fn from(reason: EndReason) -> Self {
        Self::new(reason.outcome, reason.detail)
    }
}

/// The end of an agent that was not cut in the middle of its work.
struct OwnEnd<'a> {
    config: &'a EpisodeConfig,
    contact: Contact,
    report: &'a EpisodeReport,
    death: Option<Death>,
}

impl OwnEnd<'_> {
    fn finding(&self) -> Finding {
        let result = self.report.result();
        let failure = match result {
            Some(AgentResult::Failure(failure)) => Some(failure),
            _ => self.report.setback().map(|setback| &setback.failure),
        };
        if let Some(failure) = failure {
            return self.of_failure(failure, failure.words.clone());
        }
        if let Some(overage) = bounds::forbidden_overage(self.config, self.report) {
            return overage.into();
        }
        if self.report.has_unreadable_result() {
            return Finding::new(
                Outcome::Failed,
                format!("its result cannot be read ({})", self.how()),
            );
        }
        if result.is_some() || self.has_finished_without_a_word() {
            self.after_success()
        } else if self.report.sessions().any_is_named() {
            self.without_result()
        } else {
            self.in_plain_text()
        }
    }

    /// Whether an agent that never gives a result has had its answer, and has exited with 0.
    fn has_finished_without_a_word(&self) -> bool {
        let Some(session) = self.report.sessions().main() else {
            return false;
        };
        !session.agent().gives_result() && session.has_answered() && self.exited_with_zero()
    }

    fn after_success(&self) -> Finding {
        if self.report.has_background_work() && !self.exited_with_zero() {
            return Finding::new(
                Outcome::Failed,
                format!("it ended with background work open ({})", self.how()),
            );
        }
        // Words that came after the success, or in place of an answer, may be an error's.
        let error = self
            .report
            .last_error()
            .and_then(|words| self.of_words(words));
        error.unwrap_or_else(|| Finding::new(Outcome::Ok, "finished"))
    }

    /// A known agent's events stopped short.
    fn without_result(&self) -> Finding {
        let mut failure = AgentFailure {
            outcome: self.report.reply_error(),
            ..AgentFailure::default()
        };
        let mut detail = format!("it ended without a result ({})", self.how());
        if let Some(words) = self.report.last_error() {
            detail += &format!(": {words}");
            failure.words = words.into();
        }
        self.of_failure(&failure, detail)
    }

    fn in_plain_text(&self) -> Finding {
        if let Some(line) = self.report.interruption() {
            return Finding::new(Outcome::Failed, line);
        }
        let may_be_an_error =
            |line: &&str| !self.exited_with_zero() || error_words::is_api_error(line);
        let mut lines = self.report.last_lines().filter(may_be_an_error);
        if let Some(finding) = lines.find_map(|line| self.of_words(line)) {
            return finding;
        }
        if self.exited_with_zero() {
            return Finding::new(Outcome::Ok, "finished");
        }
        // A shell exits with these when it cannot find or run its command.
        let outcome = match self.death {
            Some(Death::Exit(126 | 127)) => Outcome::Fatal,
            _ => Outcome::Failed,
        };
        match self.report.last_lines().next() {
            Some(line) => Finding::new(outcome, format!("{}: {line}", self.how())),
            None => Finding::new(outcome, self.how()),
        }
    }

    fn of_failure(&self, failure: &AgentFailure, detail: String) -> Finding {
        Finding {
            diagnosis: self
                .diagnose(failure)
                .unwrap_or(Diagnosis::Plain(Outcome::Failed)),
            detail,
        }
    }

    /// What words mean, if they are those of a known error.
    fn of_words(&self, words: &str) -> Option<Finding> {
        let failure = AgentFailure {
            words: words.into(),
            ..AgentFailure::default()
        };
        Some(Finding {
            diagnosis: self.diagnose(&failure)?,
            detail: failure.words,
        })
    }

    fn diagnose(&self, failure: &AgentFailure) -> Option<Diagnosis> {
        let failure = AgentFailure {
            status: failure.status.or(self.status_of_exit()),
            ..failure.clone()
        };
        let known = Circumstances {
            limit_patterns: &self.config.limit_patterns,
            subscription: self.report.subscription(),
            has_got_through: self.contact.has_got_through,
            now: self.report.now(),
        };
        diagnosis::diagnose(&failure, &known)
    }

    fn status_of_exit(&self) -> Option<u64> {
        let Some(Death::Exit(code)) = self.death else {
            return None;
        };
        self.report.sessions().main()?.agent().status_of_exit(code)
    }

    fn exited_with_zero(&self) -> bool {
        self.death == Some(Death::Exit(0))
    }

    fn how(&self) -> String {
        match self.death {
            Some(death) => death.to_string(),
            None => "it could not be ended".into(),
        }
    }
}

#[cfg(test)]
mod tests;
