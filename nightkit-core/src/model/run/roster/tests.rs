use super::*;
use crate::base::units::Percent;
use crate::model::ids::{Digest, WorkerId};
use crate::model::run::tests::{dollars, minute};
use crate::model::run::{EpisodeStart, Run, Spend, StopReason, WaitCause, Window};
use crate::model::stop_rules::{self, Facts};
use crate::model::tasks::FailedTry;

const NO_BACKOFF: &str = "backoff = '0s'\n";

fn listing(name: &str, from_try: Option<u64>) -> AgentListing {
    AgentListing {
        name: name.into(),
        command: Digest::of(name),
        from_try,
    }
}

fn run_of(names: &[&str], limits: &str) -> Run {
    let agents = names.iter().map(|name| listing(name, None)).collect();
    let mut run = Run::begun(limits);
    run.then(Event::AgentsListed { agents });
    run
}

fn ended(outcome: Outcome) -> EpisodeEnd {
    EpisodeEnd {
        outcome,
        detail: "why".into(),
        ..EpisodeEnd::default()
    }
}

fn limited_until(reset: u64) -> EpisodeEnd {
    EpisodeEnd {
        resets_at: Some(minute(reset)),
        ..ended(Outcome::RateLimited)
    }
}

fn next(run: &Run, now: u64) -> Option<&str> {
    run.next_agent(minute(now)).map(ListedAgent::name)
}

/// A whole iteration at minute `now` that changes nothing. It gives the agent that ran.
fn play(run: &mut Run, now: u64, end: EpisodeEnd) -> String {
    run.last_at = minute(now);
    let name = next(run, now).unwrap().to_owned();
    let end = EpisodeEnd {
        listed_as: Some(name.clone()),
        ..end
    };
    run.begin_iteration()
        .then(Event::EpisodeBegan(EpisodeStart::default()))
        .then(Event::EpisodeEnded(end.into()))
        .end_iteration("same");
    name
}

fn stop(run: &Run) -> Option<StopReason> {
    let facts = Facts {
        now: run.last_at,
        ..Facts::default()
    };
    stop_rules::first(run, &facts).map(|cause| cause.reason)
}

#[test]
fn the_second_works_until_the_first_has_reset() {
    let mut run = run_of(&["a", "b"], NO_BACKOFF);
    assert_eq!(play(&mut run, 0, limited_until(60)), "a");
    assert_eq!(run.waits(), []);
    assert_eq!(play(&mut run, 1, ended(Outcome::Ok)), "b");
    assert_eq!([next(&run, 59), next(&run, 60)], [Some("b"), Some("a")]);
    assert!(run.schedule.provider_wait.is_zero());
}

#[test]
fn when_all_rest_the_wait_is_for_the_first_reset_and_counts_once() {
    let mut run = run_of(&["a", "b"], NO_BACKOFF);
    play(&mut run, 0, limited_until(120));
    play(&mut run, 10, limited_until(40));
    let wait = Wait {
        cause: WaitCause::UsageLimit,
        from: minute(10),
        until: minute(40),
    };
    assert_eq!((next(&run, 39), run.wait(minute(39))), (None, Some(wait)));
    assert_eq!(play(&mut run, 40, ended(Outcome::Ok)), "b");
    play(&mut run, 41, ended(Outcome::Ok));
    assert_eq!(run.schedule.provider_wait, wait.length());
}

#[test]
fn a_reset_after_the_deadline_stops_the_run_only_when_it_is_the_first() {
    let mut run = run_of(&["a", "b"], "max_time = '1h'");
    play(&mut run, 0, limited_until(500));
    assert_eq!(stop(&run), None);
    play(&mut run, 1, limited_until(90));
    assert_eq!(stop(&run), Some(StopReason::UsageLimit));
}

#[test]
fn a_fatal_end_uses_up_no_limit_until_all_are_out() {
    let limits = "max_errors = 1\nstuck_after = 1\nmax_iters = 1\nmax_usd = 1";
    let mut run = run_of(&["a", "b"], limits);
    play(&mut run, 0, ended(Outcome::Fatal));
    assert_eq!((stop(&run), run.waits()), (None, vec![]));
    assert_eq!(play(&mut run, 9000, ended(Outcome::Fatal)), "b");
    assert_eq!(stop(&run), Some(StopReason::Fatal));
}

#[test]
fn with_one_out_the_run_waits_for_the_other() {
    let mut run = run_of(&["a", "b"], NO_BACKOFF);
    play(&mut run, 0, limited_until(60));
    play(&mut run, 1, ended(Outcome::Fatal));
    let until = run.wait(minute(1)).map(|wait| wait.until);
    assert_eq!((stop(&run), until), (None, Some(minute(60))));
}

#[test]
fn outages_shorter_than_a_gate_give_each_a_turn_and_end_at_max_wait() {
    let mut run = run_of(&["a", "b", "c"], "backoff = '0s'\nmax_wait = '3s'");
    let mut turns = String::new();
    for now in 0..20 {
        if stop(&run).is_none() {
            turns += &play(&mut run, now, ended(Outcome::Overloaded));
        }
    }
    assert_eq!(turns, "abcabca");
    assert_eq!(stop(&run), Some(StopReason::UsageLimit));
}

#[test]
fn each_has_its_own_back_off_which_the_work_of_another_does_not_end() {
    let mut run = run_of(&["a", "b"], "backoff = '2m'");
    let mut turns = String::new();
    for now in 0..8 {
        let is_down = next(&run, now) == Some("a");
        let outcome = if is_down {
            Outcome::Overloaded
        } else {
            Outcome::Ok
        };
        turns += &play(&mut run, now, ended(outcome));
    }
    assert_eq!(turns, "ababbbab");
}

#[test]
fn a_failure_is_the_loops_own_and_changes_no_agent() {
    let mut run = run_of(&["a", "b"], "");
    play(&mut run, 0, ended(Outcome::Failed));
    let cause = run.wait(minute(0)).map(|wait| wait.cause);
    assert_eq!(
        (cause, next(&run, 0)),
        (Some(WaitCause::Backoff), Some("a"))
    );
}

#[test]
fn a_full_window_rests_an_agent_that_ended_well() {
    let mut run = run_of(&["a", "b"], "max_quota = 80\nbackoff = '0s'");
    let window = Window {
        name: "five_hour".into(),
        used: "90".parse::<Percent>().unwrap(),
        resets_at: minute(30),
    };
    let end = EpisodeEnd {
        windows: vec![window],
        ..ended(Outcome::Ok)
    };
    play(&mut run, 0, end);
    assert_eq!(run.waits(), []);
    assert_eq!([next(&run, 29), next(&run, 30)], [Some("b"), Some("a")]);
}

#[test]
fn the_highest_from_try_that_has_come_is_preferred_and_others_stand_in() {
    let mut run = Run::begun("max_tries = 9").with_tasks(1);
    let agents = vec![
        listing("large", Some(3)),
        listing("small", None),
        listing("medium", Some(2)),
    ];
    run.then(Event::AgentsListed { agents }).give("1");
    let mut stand_in = run.clone();
    play(&mut stand_in, 0, limited_until(60));
    assert_eq!(next(&stand_in, 0), Some("large"));

    for wanted in ["small", "medium", "large", "large"] {
        assert_eq!(next(&run, 0), Some(wanted));
        let failed = Some(FailedTry {
            did: None,
            why: "why".into(),
        });
        let task = "1".into();
        run.then(Event::TryEnded { task, failed });
    }
    play(&mut run, 0, limited_until(60));
    assert_eq!(next(&run, 0), Some("medium"));
}

#[test]
fn a_rest_reaches_every_worker_and_outlasts_an_episode_that_was_under_way() {
    let mut run = run_of(&["a"], NO_BACKOFF);
    play(&mut run, 0, limited_until(60));
    run.select_worker(serde_json::from_str::<WorkerId>("2").unwrap());
    assert!(run.wait(minute(1)).is_some());
    let end = EpisodeEnd {
        listed_as: Some("a".into()),
        ..ended(Outcome::Ok)
    };
    run.then(Event::EpisodeEnded(end.into()));
    assert_eq!([next(&run, 59), next(&run, 60)], [None, Some("a")]);
}

#[test]
fn a_new_list_keeps_what_befell_an_agent_unless_its_command_is_another() {
    let mut run = run_of(&["a", "b"], "");
    play(&mut run, 0, ended(Outcome::Fatal));
    play(&mut run, 0, ended(Outcome::Fatal));
    let mended = AgentListing {
        command: Digest::of("mended"),
        ..listing("b", None)
    };
    let agents = vec![listing("a", Some(1)), mended];
    run.then(Event::AgentsListed { agents });
    assert_eq!((stop(&run), next(&run, 0)), (None, Some("b")));
}

#[test]
fn a_clock_that_is_set_back_stretches_no_rest() {
    let mut run = run_of(&["a"], NO_BACKOFF);
    play(&mut run, 100, limited_until(130));
    run.apply(minute(40), &Event::ClockSetBack);
    let until = run.wait(minute(40)).map(|wait| wait.until);
    assert_eq!((until, next(&run, 70)), (Some(minute(70)), Some("a")));
}

#[test]
fn tokens_with_no_price_are_an_estimate_and_work_with_no_count_is_unknown() {
    let mut run = run_of(&["a"], "max_usd = 5");
    let guessed = EpisodeEnd {
        spend: Spend {
            usd: dollars(2),
            tokens: 1000,
            ..Spend::default()
        },
        ..ended(Outcome::Ok)
    };
    play(&mut run, 0, guessed);
    assert_eq!((stop(&run), run.spend().usd), (None, dollars(2)));
    let uncounted = EpisodeEnd {
        moved: true,
        ..ended(Outcome::RateLimited)
    };
    play(&mut run, 1, uncounted);
    assert_eq!(stop(&run), Some(StopReason::CostUnknown));
}

#[test]
fn a_loop_that_names_its_agent_goes_by_that_one_alone() {
    let mut run = run_of(&["a", "b"], "");
    run.play_episode(Outcome::RateLimited, 0);
    assert!(run.provider_wait().is_some());
    run.play_episode(Outcome::Fatal, 0);
    assert_eq!(stop(&run), Some(StopReason::Fatal));
}

#[test]
fn finding_no_agent_stops_a_run_whose_last_episode_had_a_command() {
    let mut run = run_of(&["a"], "");
    let (name, why) = ("a".into(), "why".into());
    run.play_episode(Outcome::Ok, 0)
        .then(Event::AgentOut { name, why })
        .then(Event::NoAgentFit);
    assert_eq!(stop(&run), Some(StopReason::Fatal));
}
