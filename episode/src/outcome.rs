//! What the end of an episode means. Our own cut decides first, then the agent's events, then its
//! exit status.

use std::io::{self, ErrorKind};

use nightkit_core::Exit;
use nightkit_core::base::{secrets, text};
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::{EpisodeEnd, Outcome, Spend};
use nightkit_core::sys::agents::AgentFailure;
use nightkit_core::sys::process::Death;

use crate::bounds::{self, Cut, EndReason};
use crate::report::{AgentResult, EpisodeReport};
use crate::{error_words, reset};

const DETAIL_LIMIT: usize = 300;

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
/// ended.
pub fn ending(
    config: &EpisodeConfig,
    report: &EpisodeReport,
    cut: Option<Cut>,
    death: Option<Death>,
) -> EpisodeEnd {
    let retry_at = match cut {
        Some(Cut::Waiting) => report.setback().and_then(|setback| setback.retry_at),
        _ => None,
    };
    let EndReason { outcome, detail } = match cut {
        Some(Cut::For(reason)) => reason,
        Some(Cut::Lingered | Cut::Waiting) | None => OwnEnd {
            config,
            report,
            death,
        }
        .reason(),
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
        spend: report.spend(),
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

/// An agent whose tool calls were denied ends politely, and may have done nothing at all.
pub fn fail_if_only_denied(ending: &mut EpisodeEnd, denied_calls: u64) {
    let denied = ending.hook.denials.max(denied_calls);
    let did_nothing = !ending.moved && ending.checkpoints == 0;
    if ending.outcome == Outcome::Ok && denied > 0 && did_nothing {
        ending.outcome = Outcome::Failed;
        ending.detail = format!(
            "it did nothing, and had {} denied; see what the agent is allowed to run",
            text::count(denied, "tool call")
        );
    }
}

/// The end of an agent that was not cut in the middle of its work.
struct OwnEnd<'a> {
    config: &'a EpisodeConfig,
    report: &'a EpisodeReport,
    death: Option<Death>,
}

impl OwnEnd<'_> {
    fn reason(&self) -> EndReason {
        let result = self.report.result();
        let failure = match result {
            Some(AgentResult::Failure(failure)) => Some(failure),
            _ => self.report.setback().map(|setback| &setback.failure),
        };
        if let Some(failure) = failure {
            let outcome = self.classify(failure).unwrap_or(Outcome::Failed);
            return EndReason::new(outcome, &failure.words);
        }
        if let Some(overage) = bounds::forbidden_overage(self.config, self.report) {
            return overage;
        }
        if self.report.has_unreadable_result() {
            return EndReason::new(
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

    fn after_success(&self) -> EndReason {
        if self.report.has_background_work() && !self.exited_with_zero() {
            return EndReason::new(
                Outcome::Failed,
                format!("it ended with background work open ({})", self.how()),
            );
        }
        EndReason::new(Outcome::Ok, "finished")
    }

    /// A known agent's events stopped short.
    fn without_result(&self) -> EndReason {
        let mut failure = AgentFailure {
            outcome: self.report.reply_error(),
            ..AgentFailure::default()
        };
        if failure.outcome.is_none() && self.report.subscription().resets_at().is_some() {
            failure.outcome = Some(Outcome::RateLimited);
        }
        let mut detail = format!("it ended without a result ({})", self.how());
        if let Some(words) = self.report.last_error() {
            detail += &format!(": {words}");
            failure.words = words.into();
        }
        EndReason::new(self.classify(&failure).unwrap_or(Outcome::Failed), detail)
    }

    fn in_plain_text(&self) -> EndReason {
        if let Some(line) = self.report.interruption() {
            return EndReason::new(Outcome::Failed, line);
        }
        if self.exited_with_zero() {
            return EndReason::new(Outcome::Ok, "finished");
        }
        for line in self.report.last_lines() {
            let failure = AgentFailure {
                words: line.into(),
                ..AgentFailure::default()
            };
            if let Some(outcome) = self.classify(&failure) {
                return EndReason::new(outcome, line);
            }
        }
        // A shell exits with these when it cannot find or run its command.
        let outcome = match self.death {
            Some(Death::Exit(126 | 127)) => Outcome::Fatal,
            _ => Outcome::Failed,
        };
        match self.report.last_lines().next() {
            Some(line) => EndReason::new(outcome, format!("{}: {line}", self.how())),
            None => EndReason::new(outcome, self.how()),
        }
    }

    /// The user's patterns decide first, then a lack of money, the error's kind, its status and its
    /// words.
    fn classify(&self, failure: &AgentFailure) -> Option<Outcome> {
        if error_words::is_users_limit(&failure.words, &self.config.limit_patterns) {
            return Some(Outcome::RateLimited);
        }
        if error_words::is_out_of_money(&failure.words) {
            return Some(Outcome::Fatal);
        }
        if failure.outcome.is_some() {
            return failure.outcome;
        }
        let status = failure.status.or(self.status_of_exit());
        status
            .and_then(error_words::outcome_of_status)
            .or_else(|| error_words::outcome_of_words(&failure.words))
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
mod tests {
    use nightkit_core::base::clock::Time;
    use nightkit_core::model::run::HookUse;
    use nightkit_core::sys::agents::AgentEvent;

    use super::*;

    fn end(report: &EpisodeReport, code: i32) -> EpisodeEnd {
        ending(
            &EpisodeConfig::default(),
            report,
            None,
            Some(Death::Exit(code)),
        )
    }

    fn after_events(events: Vec<AgentEvent>, code: i32) -> Outcome {
        end(&EpisodeReport::of_events(events), code).outcome
    }

    fn after_lines(lines: &[&str], code: i32) -> Outcome {
        end(&EpisodeReport::of_lines(lines), code).outcome
    }

    fn failed(outcome: Option<Outcome>, status: Option<u64>, words: &str) -> Vec<AgentEvent> {
        vec![AgentEvent::Failed(AgentFailure {
            outcome,
            status,
            words: words.into(),
        })]
    }

    #[test]
    fn a_cut_outranks_the_result_unless_the_agent_only_lingered() {
        let report = EpisodeReport::of_events(vec![AgentEvent::Succeeded]);
        let after = |cut| {
            ending(
                &EpisodeConfig::default(),
                &report,
                Some(cut),
                Some(Death::Exit(130)),
            )
            .outcome
        };
        assert_eq!(
            after(Cut::because(Outcome::Timeout, "late")),
            Outcome::Timeout
        );
        assert_eq!(after(Cut::Lingered), Outcome::Ok);
    }

    #[test]
    fn the_result_outranks_the_exit_code() {
        assert_eq!(after_events(vec![AgentEvent::Succeeded], 1), Outcome::Ok);
        assert_eq!(after_events(failed(None, None, "oops"), 0), Outcome::Failed);
        assert_eq!(
            after_events(vec![AgentEvent::Succeeded, AgentEvent::Working], 0),
            Outcome::Failed
        );
    }

    #[test]
    fn a_success_does_not_stand_with_overage_or_with_background_work_cut_off() {
        let busy = || vec![AgentEvent::BackgroundTasks(1), AgentEvent::Succeeded];
        assert_eq!(after_events(busy(), 0), Outcome::Ok);
        assert_eq!(after_events(busy(), 1), Outcome::Failed);
        assert_eq!(
            after_events(vec![AgentEvent::Overage, AgentEvent::Succeeded], 0),
            Outcome::RateLimited
        );
    }

    #[test]
    fn a_failure_is_read_by_pattern_then_money_then_kind_then_status_then_words() {
        let words = "too many requests";
        assert_eq!(
            after_events(failed(None, None, words), 1),
            Outcome::RateLimited
        );
        assert_eq!(
            after_events(failed(None, Some(503), words), 1),
            Outcome::Overloaded
        );
        assert_eq!(
            after_events(failed(Some(Outcome::Budget), Some(503), words), 1),
            Outcome::Budget
        );
        let broke = EpisodeReport::of_events(failed(
            Some(Outcome::Budget),
            Some(503),
            "Credit balance is low",
        ));
        assert_eq!(end(&broke, 1).outcome, Outcome::Fatal);
        let mut config = EpisodeConfig::default();
        config.limit_patterns = vec![r"credit \p{L}+ is".into()];
        assert_eq!(
            ending(&config, &broke, None, Some(Death::Exit(1))).outcome,
            Outcome::RateLimited
        );
    }

    #[test]
    fn events_that_stop_short_are_judged_by_their_last_error() {
        assert_eq!(
            after_events(vec![AgentEvent::ReplyError(Some(Outcome::Fatal))], 1),
            Outcome::Fatal
        );
        assert_eq!(
            after_events(vec![AgentEvent::Error("bad gateway".into())], 1),
            Outcome::Overloaded
        );
        let resets_at = Time::from_timestamp(600, 0);
        let limited = end(
            &EpisodeReport::of_events(vec![AgentEvent::LimitReached { resets_at }]),
            1,
        );
        assert_eq!(
            (limited.outcome, limited.resets_at),
            (Outcome::RateLimited, resets_at)
        );
    }

    #[test]
    fn plain_text_is_judged_by_its_exit_code_and_then_its_last_line() {
        assert_eq!(after_lines(&["usage limit reached"], 0), Outcome::Ok);
        assert_eq!(
            after_lines(&["usage limit reached"], 1),
            Outcome::RateLimited
        );
        assert_eq!(
            after_lines(&["usage limit reached", "tokens used", "1,200"], 1),
            Outcome::RateLimited
        );
        assert_eq!(
            after_lines(&["usage limit reached", "3 failed"], 1),
            Outcome::Failed
        );
        assert_eq!(after_lines(&["Execution error"], 0), Outcome::Failed);
        assert_eq!(
            after_lines(&[r#"{"type":"result","is_err"#], 0),
            Outcome::Failed
        );
        assert_eq!(after_lines(&[], 127), Outcome::Fatal);
    }

    #[test]
    fn the_detail_is_one_line_without_secrets() {
        let report = EpisodeReport::of_events(failed(None, None, "bad\nsk-ant-0123456789abcdef"));
        assert_eq!(end(&report, 1).detail, "bad [secret]");
    }

    #[test]
    fn denials_fail_only_an_episode_that_did_nothing() {
        let after = |mut ending: EpisodeEnd, denied_calls| {
            fail_if_only_denied(&mut ending, denied_calls);
            ending.outcome
        };
        let idle = || EpisodeEnd {
            outcome: Outcome::Ok,
            ..EpisodeEnd::default()
        };
        assert_eq!(after(idle(), 0), Outcome::Ok);
        assert_eq!(after(idle(), 1), Outcome::Failed);
        assert_eq!(
            after(
                EpisodeEnd {
                    hook: HookUse {
                        denials: 1,
                        ..HookUse::default()
                    },
                    ..idle()
                },
                0
            ),
            Outcome::Failed
        );
        assert_eq!(
            after(
                EpisodeEnd {
                    moved: true,
                    ..idle()
                },
                1
            ),
            Outcome::Ok
        );
        assert_eq!(
            after(
                EpisodeEnd {
                    checkpoints: 1,
                    ..idle()
                },
                1
            ),
            Outcome::Ok
        );
        assert_eq!(
            after(
                EpisodeEnd {
                    outcome: Outcome::Budget,
                    ..idle()
                },
                1
            ),
            Outcome::Budget
        );
    }
}
