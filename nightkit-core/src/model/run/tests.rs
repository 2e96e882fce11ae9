//! Folding events, and a small way to write a run down for the tests of the model.

use std::time::Duration;

use super::*;
use crate::base::clock::{self, Time};
use crate::base::units::Money;
use crate::model::ids::{WorkId, WorkerId};
use crate::model::tasks::{Claims, FailedTry, ParkCause, Task, TaskList, TaskState};

pub fn minute(number: u64) -> Time {
    clock::after(Time::UNIX_EPOCH, Duration::from_mins(number))
}

pub fn dollars(number: u64) -> Money {
    Money::CENT.times(number * 100, 1)
}

pub fn check(status: Verdict) -> CheckResult {
    CheckResult {
        name: "unit".into(),
        status,
        ..CheckResult::default()
    }
}

/// A gate of the suite, on `tree`.
pub fn gate(status: Verdict, tree: &str) -> Gate {
    Gate {
        verdict: status,
        checks: vec![check(status)],
        suite: Some("suite".into()),
        trees: vec![tree.into()],
        ..Gate::default()
    }
}

impl Run {
    /// A run that `start` began at minute 0, under `limits` in TOML.
    pub(crate) fn begun(limits: &str) -> Self {
        let mut run = Self::default();
        run.then(Event::Begun {
            by: BegunBy::Start,
            work: WorkId::Tree("a".into()),
            saved: None,
            project: None,
        });
        run.then(Event::Limited {
            limits: toml::from_str(limits).unwrap(),
            until: None,
        });
        run
    }

    /// Applies `event`, with no time passing.
    pub(crate) fn then(&mut self, event: Event) -> &mut Self {
        self.apply(self.last_at, &event);
        self
    }

    pub(crate) fn with_tasks(mut self, count: usize) -> Self {
        let task = |number: usize| Task {
            id: number.to_string().into(),
            ..Task::default()
        };
        let list = TaskList {
            source: "MISSION.md".into(),
            tasks: (1..=count).map(task).collect(),
            ..TaskList::default()
        };
        self.then(Event::TasksFrozen { list: Some(list) });
        self
    }

    pub(crate) fn begin_iteration(&mut self) -> &mut Self {
        self.then(Event::IterationBegan(IterationStart {
            shell: None,
            outer_shell: None,
            by_starter: false,
            tree: None,
            state: None,
        }))
    }

    pub(crate) fn end_iteration(&mut self, state: &str) -> &mut Self {
        let cooldown_from = self.last_at;
        self.then(Event::IterationEnded {
            shell: None,
            tree: None,
            state: Some(state.into()),
            cooldown_from,
        })
    }

    /// A whole episode that changes nothing, and costs `usd`.
    pub(crate) fn play_episode(&mut self, outcome: Outcome, usd: u64) -> &mut Self {
        let number = self.ledger.episodes + 1;
        self.then(Event::EpisodeBegan(EpisodeStart {
            number,
            ..EpisodeStart::default()
        }));
        let spend = Spend {
            usd: dollars(usd),
            priced: true,
            ..Spend::default()
        };
        let end = EpisodeEnd {
            number,
            outcome,
            spend,
            detail: "why".into(),
            ..EpisodeEnd::default()
        };
        self.then(Event::EpisodeEnded(end.into()))
    }

    pub(crate) fn gated(&mut self, gate: Gate) -> &mut Self {
        self.then(Event::Gated(gate.into()))
    }

    /// A gate that passes on `tree` and verifies `task`.
    pub(crate) fn verify(&mut self, task: &str, tree: &str) -> &mut Self {
        self.gated(Gate {
            verified: vec![task.into()],
            ..gate(Verdict::Pass, tree)
        })
    }

    pub(crate) fn give(&mut self, task: &str) -> &mut Self {
        self.then(Event::TaskGiven {
            task: task.into(),
            work: WorkId::Tree("a".into()),
            saved: None,
        })
    }

    pub(crate) fn claim(&mut self, task: &str) -> &mut Self {
        self.then(Event::Claimed(Claims {
            claimed: vec![task.into()],
            ..Claims::default()
        }))
    }

    pub(crate) fn park(&mut self, task: &str) -> &mut Self {
        self.then(Event::Parked {
            task: task.into(),
            cause: ParkCause::Tries,
        })
    }

    fn states(&self) -> Vec<TaskState> {
        self.tasks.all().iter().map(|task| task.state).collect()
    }
}

#[test]
fn workers_share_the_ledger_and_nothing_of_their_own() {
    let mut run = Run::begun("").with_tasks(2);
    run.give("1")
        .begin_iteration()
        .play_episode(Outcome::Failed, 1);
    run.select_worker(WorkerId(2));
    assert_eq!(run.assigned_id(), None);
    run.give("2").begin_iteration().play_episode(Outcome::Ok, 2);

    assert_eq!(run.spend().usd, dollars(3));
    assert_eq!(run.ledger.iterations, 2);
    assert_eq!(run.worker().streaks.errors, 0);
    run.select_worker(WorkerId::FIRST);
    assert_eq!(run.worker().streaks.errors, 1);
    assert_eq!(run.assigned_id(), Some(&"1".into()));
}

#[test]
fn a_running_episode_counts_once_toward_the_spend() {
    let mut run = Run::begun("");
    let spend = Spend {
        usd: dollars(2),
        ..Spend::default()
    };
    run.then(Event::EpisodeBegan(EpisodeStart::default()))
        .then(Event::EpisodeSpent(spend));
    assert_eq!(run.spend().usd, dollars(2));
    run.then(Event::EpisodeEnded(
        EpisodeEnd {
            spend,
            ..EpisodeEnd::default()
        }
        .into(),
    ));
    assert_eq!(run.spend().usd, dollars(2));
}

#[test]
fn a_clock_that_is_set_back_gives_no_more_time() {
    let mut run = Run::default();
    run.apply(
        minute(100),
        &Event::Begun {
            by: BegunBy::Start,
            work: WorkId::default(),
            saved: None,
            project: None,
        },
    );
    run.then(Event::Limited {
        limits: toml::from_str("max_time = '1h'").unwrap(),
        until: None,
    });
    run.apply(minute(140), &Event::LogCleared);
    run.apply(minute(50), &Event::ClockSetBack);
    assert_eq!(run.deadline(), Some(minute(70)));
}

#[test]
fn an_iteration_that_the_provider_turned_away_counts_toward_nothing() {
    let mut run = Run::begun("max_tries = 1").with_tasks(1);
    run.give("1")
        .begin_iteration()
        .play_episode(Outcome::RateLimited, 0);
    assert!(!run.worker().open_try().unwrap().counts());
    run.end_iteration("a");
    assert_eq!(run.ledger.counted_iterations(), 0);
    assert_eq!(run.worker().streaks.errors, 0);
}

#[test]
fn while_one_task_is_held_no_other_can_be_claimed() {
    let mut run = Run::begun("max_tries = 2").with_tasks(2);
    run.give("1").begin_iteration().claim("2").claim("1");
    assert_eq!(run.states(), [TaskState::Claimed, TaskState::Open]);
}

#[test]
fn a_failed_try_takes_its_claim_back_and_the_last_one_parks() {
    let mut run = Run::begun("max_tries = 2").with_tasks(1);
    run.give("1").begin_iteration().claim("1");
    assert_eq!(run.reason_to_park(run.worker().open_try()), None);
    let failed = Some(FailedTry {
        did: None,
        why: "red".into(),
    });
    run.then(Event::TryEnded {
        task: "1".into(),
        failed,
    });
    assert_eq!(run.states(), [TaskState::Open]);

    run.end_iteration("b").begin_iteration();
    assert_eq!(
        run.reason_to_park(run.worker().open_try()),
        Some(ParkCause::Tries)
    );
}

#[test]
fn a_check_that_failed_at_the_baseline_is_tolerated_until_it_passes() {
    let red = gate(Verdict::Fail, "a");
    let mut run = Run::begun("");
    run.gated(red.clone()).begin_iteration();
    assert!(run.is_no_worse_than_baseline(&red));
    run.gated(gate(Verdict::Pass, "b"));
    assert!(!run.is_no_worse_than_baseline(&red));
}

#[test]
fn a_gate_that_fails_ends_the_pass_before_it() {
    let mut run = Run::begun("");
    run.gated(gate(Verdict::Pass, "a"));
    assert!(run.evidence().suite_pass.is_some());
    run.begin_iteration().gated(gate(Verdict::Fail, "a"));
    assert_eq!(run.evidence().suite_pass, None);
}
