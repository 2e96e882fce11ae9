//! Each stop rule, just before it holds and when it does.

use super::*;
use crate::model::run::tests::{gate, minute};
use crate::model::run::{EpisodeEnd, Event, Gate, Stop, StopRequest, TamperedFile, Verdict};

/// The guard's answer, as `reason: detail`, or nothing.
fn answer(run: &Run, facts: &Facts) -> String {
    match first(run, facts) {
        Some(cause) => format!("{}: {}", cause.reason, cause.detail),
        None => String::new(),
    }
}

fn reason_at(run: &Run, number: u64) -> Option<StopReason> {
    let facts = Facts {
        now: minute(number),
        ..Facts::default()
    };
    Some(first(run, &facts)?.reason)
}

fn said(run: &Run) -> String {
    answer(run, &Facts::default())
}

fn request() -> Event {
    Event::StopRequested(StopRequest {
        text: "bedtime".into(),
        now: false,
    })
}

#[test]
fn the_rules_are_tried_in_the_order_of_their_reasons() {
    assert!(RULES.is_sorted_by(|one, next| one.0 < next.0));
}

#[test]
fn the_stop_file_wins_over_tampering_which_wins_over_a_request() {
    let mut run = Run::begun("");
    assert_eq!(said(run.then(request())), "requested: bedtime");
    let file = TamperedFile {
        path: "a".into(),
        what: "was changed".into(),
        show: None,
        undo: None,
    };
    run.then(Event::Tampering {
        findings: vec![file.clone()],
    });
    assert_eq!(said(&run), "tampered: a was changed");
    run.then(Event::Tampering {
        findings: vec![file; 3],
    });
    assert_eq!(said(&run), "tampered: a was changed, and 2 more");
    let facts = Facts {
        stop_file: Some("STOP exists".into()),
        ..Facts::default()
    };
    assert_eq!(answer(&run, &facts), "stop-file: STOP exists");
}

#[test]
fn only_a_fatal_episode_stops_the_run_at_once() {
    let mut run = Run::begun("");
    assert_eq!(said(run.play_episode(Outcome::Failed, 0)), "");
    assert_eq!(said(run.play_episode(Outcome::Fatal, 0)), "fatal: why");
}

#[test]
fn a_run_is_complete_only_while_its_pass_is_of_these_checks_on_this_tree() {
    let on = |suite: &str, tree: Option<&str>| Facts {
        suite: Some(suite.into()),
        tree: tree.map(TreeId::from),
        ..Facts::default()
    };
    let mut run = Run::begun("").with_tasks(2);
    run.begin_iteration().verify("1", "b");
    assert_eq!(answer(&run, &on("suite", Some("b"))), "");
    run.verify("2", "b");
    assert_eq!(
        answer(&run, &on("suite", Some("b"))),
        "complete: 2 of 2 tasks verified, and the checks pass"
    );
    assert_eq!(answer(&run, &on("suite", Some("c"))), "");
    assert_eq!(answer(&run, &on("other", Some("b"))), "");
    assert_eq!(answer(&run, &on("suite", None)), "");
}

#[test]
fn a_baseline_that_cannot_tell_stops_only_a_run_of_tries_that_has_done_nothing() {
    let after = |limits: &str, baseline: Gate| Run::begun(limits).gated(baseline).clone();
    let mut unknown = after("max_tries = 1", gate(Verdict::Unknown, "a"));
    assert_eq!(
        said(&unknown),
        "no-baseline: before any work, the check \"unit\" could not tell"
    );
    assert_eq!(said(unknown.begin_iteration()), "");
    assert_eq!(said(&after("", gate(Verdict::Unknown, "a"))), "");
    assert_eq!(said(&after("max_tries = 1", gate(Verdict::Fail, "a"))), "");
    assert!(said(&after("max_tries = 1", Gate::default())).ends_with("the gate could not run"));
}

#[test]
fn a_run_is_blocked_when_no_task_is_ready() {
    let mut run = Run::begun("").with_tasks(3);
    assert_eq!(said(run.park("1").park("2")), "");
    assert_eq!(
        said(run.clone().park("3")),
        "blocked: no task is ready, with 3 tasks parked"
    );
    run.tasks.list.as_mut().unwrap().tasks[2].after = vec!["1".into()];
    assert!(said(&run).ends_with("2 tasks parked and 1 task waiting for another"));
}

#[test]
fn each_cap_holds_from_the_moment_that_it_is_reached() {
    let mut run = Run::begun("max_iters = 2");
    assert_eq!(said(run.begin_iteration()), "");
    assert_eq!(
        said(run.begin_iteration()),
        "max-iters: 2 of 2 iterations done"
    );

    let run = Run::begun("max_time = '1h'");
    assert_eq!(reason_at(&run, 59), None);
    assert_eq!(reason_at(&run, 60), Some(StopReason::Deadline));

    let mut run = Run::begun("max_usd = 5");
    assert_eq!(said(run.play_episode(Outcome::Ok, 4)), "");
    assert_eq!(
        said(run.play_episode(Outcome::Ok, 1)),
        "budget: $5.00 of $5.00 spent"
    );
}

#[test]
fn a_limit_that_lifts_too_late_stops_the_run() {
    let limited = |limits: &str| {
        let end = EpisodeEnd {
            outcome: Outcome::RateLimited,
            resets_at: Some(minute(120)),
            ..EpisodeEnd::default()
        };
        said(Run::begun(limits).then(Event::EpisodeEnded(end.into())))
    };
    assert_eq!(limited("max_time = '3h'"), "");
    assert!(limited("max_time = '1h'").ends_with("after the deadline"));
    assert!(limited("max_wait = '1h'").ends_with("that the run may wait in all"));
}

#[test]
fn an_iteration_with_no_cost_stops_only_a_run_with_a_dollar_cap() {
    let after_one = |limits: &str| said(Run::begun(limits).begin_iteration().end_iteration("b"));
    assert_eq!(after_one(""), "");
    assert!(after_one("max_usd = 5").starts_with("cost-unknown: iteration 1 ended with no"));
}

#[test]
fn each_streak_stops_the_run_at_its_limit() {
    let mut run = Run::begun("max_errors = 2");
    assert_eq!(said(run.play_episode(Outcome::Failed, 0)), "");
    assert_eq!(
        said(run.play_episode(Outcome::Stalled, 0)),
        "errors: 2 episodes in a row went wrong and changed nothing; the last: why"
    );

    let mut run = Run::begun("max_gate_failures = 2");
    run.begin_iteration().gated(gate(Verdict::Fail, "b"));
    assert_eq!(said(run.end_iteration("b")), "");
    run.begin_iteration().gated(gate(Verdict::Fail, "c"));
    assert!(said(run.end_iteration("c")).starts_with("gate-failures: 2 iterations"));

    let mut run = Run::begun("stuck_after = 1");
    assert_eq!(said(run.begin_iteration().end_iteration("b")), "");
    assert!(said(run.begin_iteration().end_iteration("b")).starts_with("stuck: 1 iteration"));
}

#[test]
fn errors_that_one_task_was_parked_for_stop_nothing() {
    let mut run = Run::begun("max_errors = 1").with_tasks(2);
    run.give("1").play_episode(Outcome::Failed, 0);
    assert_eq!(said(run.park("1")), "");
}

#[test]
fn the_pace_is_half_a_task_for_each_iteration_of_the_window() {
    let mut run = Run::begun("pace_window = 4").with_tasks(3);
    run.begin_iteration().verify("1", "b");
    run.begin_iteration().verify("2", "c");
    assert_eq!(said(run.begin_iteration().begin_iteration()), "");
    assert_eq!(
        said(run.begin_iteration()),
        "diminishing-returns: 1 task verified in the last 4 iterations"
    );

    let mut run = Run::begun("pace_window = 2").with_tasks(2);
    run.begin_iteration().verify("1", "b");
    assert_eq!(said(run.begin_iteration()), "");
    assert!(said(Run::begun("pace_window = 1").begin_iteration()).ends_with("no task list"));
}

#[test]
fn the_disk_may_have_just_as_much_room_as_is_asked() {
    let run = Run::begun("min_free_disk = '1K'");
    let with = |free: u64| {
        let disk = Some(Disk {
            free: Size(free),
            path: "/".into(),
        });
        answer(
            &run,
            &Facts {
                disk,
                ..Facts::default()
            },
        )
    };
    assert_eq!(with(1024), "");
    assert!(with(1023).starts_with("disk: the disk of / has"));
}

#[test]
fn a_stop_is_settled_once_it_is_ordered() {
    let reason = |run: &Run, stop_file: Option<String>| Some(settled(run, stop_file)?.reason);
    let mut run = Run::begun("");
    assert_eq!(reason(&run, None), None);
    assert_eq!(reason(Run::default().then(request()), None), None);
    assert_eq!(
        reason(run.then(request()), None),
        Some(StopReason::Requested)
    );
    run.then(Event::Stopped(Stop {
        reason: StopReason::Stuck,
        detail: String::new(),
        tree: None,
    }));
    assert_eq!(reason(&run, None), Some(StopReason::Stuck));
    assert_eq!(
        reason(&run, Some("STOP".into())),
        Some(StopReason::StopFile)
    );
}

#[test]
fn a_run_that_is_replaced_ended_at_its_deadline_if_that_had_come() {
    let mut run = Run::begun("max_time = '1h'");
    assert_eq!(
        on_replacement(&run, minute(59)).detail,
        "another run was begun"
    );
    assert_eq!(
        on_replacement(&run, minute(60)).reason,
        StopReason::Deadline
    );
    assert_eq!(
        on_replacement(run.then(request()), minute(60)).detail,
        "bedtime"
    );
}
