//! What one gate makes of a claim.

use nightkit_core::model::run::{
    BegunBy, Event, IterationStart, LogRead, LoggedClaim, Losses, Stop, StopReason,
};
use nightkit_core::model::tasks::{Claims, TaskList};

use super::*;

/// A night that began on the tree `first`, and a gate that passes on the tree `now`.
struct Case {
    run: Run,
    gate: Gate,
    own_checks: OwnResults,
    has_own_work: bool,
}

fn check(status: Verdict) -> CheckResult {
    CheckResult {
        status,
        output: "said".into(),
        ..CheckResult::default()
    }
}

fn tree(name: &str) -> WorkId {
    WorkId::Tree(name.into())
}

impl Case {
    /// With this many tasks, of which the first is claimed.
    fn of(count: usize) -> Self {
        let gate = Gate {
            checks: vec![check(Verdict::Pass)],
            suite: Some("suite".into()),
            trees: vec!["now".into()],
            ..Gate::default()
        };
        let mut case = Self {
            run: Run::default(),
            gate,
            own_checks: OwnResults::new(),
            has_own_work: true,
        };
        let task = |number: usize| Task {
            id: number.to_string().into(),
            ..Task::default()
        };
        let list = TaskList {
            source: "MISSION.md".into(),
            tasks: (1..=count).map(task).collect(),
            ..TaskList::default()
        };
        case.then(Event::Begun {
            by: BegunBy::Start,
            work: tree("first"),
            saved: None,
            project: None,
        });
        case.then(Event::TasksFrozen { list: Some(list) });
        case.begin_iteration();
        case.claim("1");
        case
    }

    fn then(&mut self, event: Event) {
        self.run.apply(self.run.last_at, &event);
    }

    fn begin_iteration(&mut self) {
        self.then(Event::IterationBegan(IterationStart {
            shell: None,
            outer_shell: None,
            by_starter: false,
            tree: None,
            state: None,
        }));
    }

    fn give(&mut self, task: &str) {
        self.then(Event::TaskGiven {
            task: task.into(),
            work: tree("first"),
            saved: None,
        });
        self.begin_iteration();
    }

    fn claim(&mut self, task: &str) {
        self.then(Event::Claimed(Claims {
            claimed: vec![task.into()],
            ..Claims::default()
        }));
    }

    fn give_reason(&mut self, task: Option<&str>) {
        let claim = LoggedClaim {
            task: task.map(TaskId::from),
            why: Some("meant".into()),
        };
        self.then(Event::LogRead(LogRead {
            claims: vec![claim],
            ..LogRead::default()
        }));
    }

    fn task(&mut self, number: usize) -> &mut Task {
        &mut self.run.tasks.list.as_mut().unwrap().tasks[number - 1]
    }

    fn own_check(&mut self, number: usize, status: Verdict) {
        self.task(number).verify = Some("own".into());
        self.own_checks.insert("own".into(), check(status));
    }

    fn judged(&self) -> Gate {
        let mut gate = self.gate.clone();
        let facts = TaskFacts {
            own_checks: &self.own_checks,
            work: &tree("now"),
            has_own_work: self.has_own_work,
        };
        decide_tasks(&mut gate, &self.run, &facts);
        gate
    }

    /// What becomes of the tasks, such as `verified 1, no work 2`.
    fn outcome(&self) -> String {
        let gate = self.judged();
        let mut parts = Vec::new();
        parts.extend(gate.verified.iter().map(|id| format!("verified {id}")));
        parts.extend(
            gate.in_review
                .iter()
                .map(|review| format!("review {}", review.task)),
        );
        parts.extend(
            gate.refuted
                .iter()
                .map(|own| format!("refuted {}", own.name)),
        );
        parts.extend(gate.without_work.iter().map(|id| format!("no work {id}")));
        parts.join(", ")
    }
}

#[test]
fn the_worst_check_is_the_verdict_and_a_rule_can_only_worsen_it() {
    let of = |statuses: &[Verdict]| Gate {
        checks: statuses.iter().copied().map(check).collect(),
        ..Gate::default()
    };
    let breached = |gate| Gate {
        breaches: vec!["too much".into()],
        ..gate
    };
    assert_eq!(verdict(&of(&[])), Verdict::Unknown);
    assert_eq!(verdict(&of(&[Verdict::Pass])), Verdict::Pass);
    assert_eq!(verdict(&of(&[Verdict::Pass, Verdict::Fail])), Verdict::Fail);
    assert_eq!(verdict(&breached(of(&[Verdict::Pass]))), Verdict::Fail);
    assert_eq!(
        verdict(&breached(of(&[Verdict::Unknown]))),
        Verdict::Unknown
    );
    assert_eq!(
        verdict(&Gate {
            tampered: true,
            ..of(&[Verdict::Pass])
        }),
        Verdict::Unknown
    );
}

#[test]
fn a_claim_needs_work_and_an_untampered_pass_of_the_suite() {
    let with = |change: fn(&mut Case)| {
        let mut case = Case::of(2);
        change(&mut case);
        case.outcome()
    };
    assert_eq!(with(|_| {}), "verified 1");
    assert_eq!(with(|case| case.has_own_work = false), "no work 1");
    assert_eq!(with(|case| case.gate.checks.push(check(Verdict::Fail))), "");
    assert_eq!(with(|case| case.gate.suite = None), "");
    assert_eq!(
        with(|case| {
            case.gate.tampered = true;
            case.has_own_work = false;
        }),
        ""
    );
}

#[test]
fn a_task_with_its_own_check_needs_that_and_the_suite() {
    let mut case = Case::of(1);
    case.has_own_work = false;
    case.own_check(1, Verdict::Unknown);
    assert_eq!(case.outcome(), "refuted 1");
    case.own_check(1, Verdict::Pass);
    assert_eq!(case.outcome(), "verified 1");
    case.gate.checks.push(check(Verdict::Fail));
    assert_eq!(case.outcome(), "");
    case.gate.checks.pop();
    case.own_checks.clear();
    assert_eq!(case.outcome(), "");
}

#[test]
fn only_the_first_refuted_tasks_keep_their_output() {
    let mut case = Case::of(OUTPUTS_KEPT + 1);
    for number in 1..=OUTPUTS_KEPT + 1 {
        case.own_check(number, Verdict::Fail);
        case.claim(&number.to_string());
    }
    let refuted = case.judged().refuted;
    assert_eq!(refuted[OUTPUTS_KEPT - 1].output, "said");
    assert_eq!(refuted[OUTPUTS_KEPT].output, "");
}

#[test]
fn a_claim_with_no_work_goes_to_review_with_a_reason_of_its_own() {
    let mut case = Case::of(2);
    case.has_own_work = false;
    case.give_reason(Some("2"));
    assert_eq!(case.outcome(), "no work 1");
    case.give_reason(Some("1"));
    assert_eq!(case.outcome(), "review 1");
    assert_eq!(case.judged().in_review[0].case.why, "meant");
}

#[test]
fn lost_tests_finish_nothing_without_a_reason_and_verify_nothing_with_one() {
    let mut case = Case::of(2);
    case.gate.losses = Some(Losses::default());
    case.give_reason(None);
    assert_eq!(case.outcome(), "");
    assert_eq!(verdict(&case.judged()), Verdict::Fail);
    case.give_reason(Some("1"));
    assert_eq!(case.outcome(), "review 1");
    assert_eq!(case.judged().in_review[0].case.why, "meant");
    assert_eq!(verdict(&case.judged()), Verdict::Pass);
}

#[test]
fn with_no_task_left_any_reason_sends_the_change_to_review() {
    let mut case = Case::of(0);
    case.gate.losses = Some(Losses::default());
    assert_eq!(case.judged().review, None);
    case.give_reason(None);
    assert_eq!(case.judged().review.unwrap().why, "meant");
}

#[test]
fn an_empty_claim_is_not_met_by_the_work_of_another() {
    let mut case = Case::of(2);
    case.task(1).history.has_empty_claim = true;
    assert_eq!(case.outcome(), "verified 1");
    case.claim("2");
    assert_eq!(case.outcome(), "verified 2, no work 1");
    case.task(2).history.has_empty_claim = true;
    assert_eq!(case.outcome(), "verified 1, no work 2");
    case.give("2");
    assert_eq!(case.outcome(), "verified 2, no work 1");
}

#[test]
fn a_try_that_only_asks_finishes_no_task_but_another_ones_own() {
    let mut case = Case::of(2);
    case.own_check(2, Verdict::Pass);
    case.claim("2");
    case.give("1");
    assert_eq!(case.outcome(), "verified 1, verified 2");
    case.then(Event::LogRead(LogRead {
        questions: vec!["How?".into()],
        ..LogRead::default()
    }));
    assert_eq!(case.outcome(), "verified 2");
}

#[test]
fn a_claim_from_before_the_run_needs_only_a_tree_that_has_moved() {
    let mut case = Case::of(1);
    case.has_own_work = false;
    case.task(1).claimed_from = None;
    assert_eq!(case.outcome(), "verified 1");
    case.task(1).claimed_from = Some(tree("older"));
    assert_eq!(case.outcome(), "verified 1");
    case.gate.trees.push("older".into());
    assert_eq!(case.outcome(), "no work 1");
    case.gate.trees.clear();
    case.task(1).claimed_from = Some(tree("now"));
    assert_eq!(case.outcome(), "no work 1");
}

/// Task 1 was verified on the tree `later`, and the work is back on `first`.
fn undone() -> Case {
    let mut case = Case::of(2);
    let gate = Gate {
        trees: vec!["later".into()],
        verified: vec!["1".into()],
        ..case.gate.clone()
    };
    case.then(Event::Gated(gate.into()));
    assert_eq!(case.outcome(), "");
    case.gate.trees = vec!["first".into()];
    case
}

#[test]
fn a_finished_task_whose_work_is_undone_in_the_night_is_taken_back() {
    let with = |change: fn(&mut Case)| {
        let mut case = undone();
        change(&mut case);
        case.outcome()
    };
    assert_eq!(with(|_| {}), "no work 1");
    assert_eq!(with(|case| case.claim("2")), "verified 2");
    assert_eq!(with(|case| case.own_check(1, Verdict::Pass)), "");
    assert_eq!(
        with(|case| case.task(1).history.review = Some(ReviewCase::default())),
        ""
    );
    assert_eq!(with(|case| case.gate.trees.push("later".into())), "");

    let mut by_day = undone();
    by_day.then(Event::Stopped(Stop {
        reason: StopReason::Requested,
        detail: String::new(),
        tree: None,
    }));
    assert_eq!(by_day.outcome(), "");
}

#[test]
fn a_task_that_was_in_review_returns_there_unless_it_was_approved() {
    let mut case = Case::of(1);
    case.task(1).history.review = Some(ReviewCase::default());
    assert_eq!(case.outcome(), "review 1");
    case.task(1).history.proof = Some(TaskProof::Approved);
    assert_eq!(case.outcome(), "verified 1");
}

#[test]
fn proof_is_wanted_only_for_an_accepted_claim_with_no_check_of_its_own() {
    let mut case = Case::of(2);
    assert!(wants_proof(&case.run, &case.gate));
    assert!(!wants_proof(&case.run, &Gate::default()));
    case.own_check(1, Verdict::Pass);
    assert!(!wants_proof(&case.run, &case.gate));
}
