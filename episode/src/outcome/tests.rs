use nightkit_core::base::clock::Time;
use nightkit_core::model::run::HookUse;
use nightkit_core::sys::agents::{AgentEvent, ToolCall};

use super::*;

fn end(report: &EpisodeReport, code: i32) -> EpisodeEnd {
    ending(
        &EpisodeConfig::default(),
        Contact::default(),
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
            Contact::default(),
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
        ending(
            &config,
            Contact::default(),
            &broke,
            None,
            Some(Death::Exit(1))
        )
        .outcome,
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
        let denied = AgentEvent::ToolsDenied(vec![ToolCall::default(); denied_calls]);
        fail_if_only_hindered(&mut ending, &EpisodeReport::of_events(vec![denied]));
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
