//! Over any order of events, the person is needed exactly when something is wrong.
//!
//! What is wrong is kept here in a plain set, which shares no code with the tools. Each night is
//! written into a record, and the real `morning-brief` reads it.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::past::Past;
use crate::harness::Night;

/// Both checks are named "unit".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Check {
    Visible,
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Failing(Check),
    Question(u8),
    /// It is parked or in review.
    Task(u8),
    /// A commit of an earlier night no longer applies.
    StrandedWork(u8),
    /// The person's uncommitted work is gone.
    WipedWork,
}

#[derive(Clone, Debug)]
enum Step {
    Gate(BTreeSet<Check>),
    /// The checks pass with the seal broken, which shows nothing.
    TamperedGate,
    RollBack,
    Ask(u8),
    Park(u8),
    ParkForQuestion {
        task: u8,
        question: u8,
    },
    SendToReview(u8),
    Strand,
    Wipe,
    BringBackWipedWork,
    NextIteration,
    /// The person answers, or reopens the task, if that trouble stands.
    Settle(Trouble),
}

#[derive(Clone)]
struct World<'a> {
    past: Past<'a>,
    /// What the person has yet to deal with.
    troubles: BTreeSet<Trouble>,
    /// The checks that fail, answered or not.
    red: BTreeSet<Check>,
    stranded: u8,
    /// Whether the uncommitted work is gone, answered or not.
    is_wiped: bool,
}

fn results(failing: &BTreeSet<Check>) -> Value {
    let result = |check| {
        let status = if failing.contains(&check) {
            "fail"
        } else {
            "pass"
        };
        json!({"name": "unit", "hidden": check == Check::Hidden, "status": status})
    };
    json!([result(Check::Visible), result(Check::Hidden)])
}

fn question(number: u8) -> String {
    format!("Question {number}?")
}

impl World<'_> {
    fn play(&mut self, step: &Step) {
        let none = BTreeSet::new();
        match *step {
            Step::Gate(ref failing) => self.gate(failing, json!([])),
            Step::TamperedGate => {
                self.past.gate(results(&none), json!({"tampered": true}));
            }
            Step::RollBack => {
                let fields = json!({"kept": "k", "to": "c", "reopened": []});
                self.past.event("rolled-back", fields);
                self.only_these_fail(&none);
            }
            Step::Ask(number) => {
                self.past.log("blocked", &question(number));
                self.troubles.insert(Trouble::Question(number));
            }
            Step::Park(task) => self.park(task, json!("tries")),
            Step::ParkForQuestion {
                task,
                question: number,
            } => {
                self.park(task, json!({"questions": [question(number)]}));
            }
            Step::SendToReview(task) => {
                self.gate(
                    &none,
                    json!([{"task": task.to_string(), "case": {"why": "w"}}]),
                );
                self.troubles.insert(Trouble::Task(task));
            }
            Step::Strand => {
                self.stranded += 1;
                let work =
                    json!({"branch": "b", "commit": self.stranded.to_string(), "subject": "s"});
                let branch = json!({"name": "night/b", "base": "gone", "stranded": [work]});
                self.past.event("branched", branch);
                self.troubles.insert(Trouble::StrandedWork(self.stranded));
            }
            Step::Wipe => {
                let work = json!({"files": ["draft"], "count": 1, "kept": "k"});
                self.past.event("uncommitted-wiped", json!({"work": work}));
                if !self.is_wiped {
                    self.troubles.insert(Trouble::WipedWork);
                }
                self.is_wiped = true;
            }
            Step::BringBackWipedWork => {
                self.past.event("uncommitted-wiped", json!({"work": null}));
                self.troubles.remove(&Trouble::WipedWork);
                self.is_wiped = false;
            }
            Step::NextIteration => {
                self.past.end_turn();
                self.begin_iteration();
            }
            Step::Settle(trouble) => self.settle(trouble),
        }
    }

    fn begin_iteration(&mut self) {
        self.past
            .event("iteration-began", json!({"by_starter": false}));
    }

    fn gate(&mut self, failing: &BTreeSet<Check>, in_review: Value) {
        let good = failing
            .is_empty()
            .then(|| json!({"tree": "t", "commit": "c"}));
        let more = json!({"suite": "s", "good": good, "in_review": in_review});
        self.past.gate(results(failing), more);
        self.only_these_fail(failing);
    }

    fn only_these_fail(&mut self, failing: &BTreeSet<Check>) {
        for &newly_red in failing.difference(&self.red) {
            self.troubles.insert(Trouble::Failing(newly_red));
        }
        for &mended in self.red.difference(failing) {
            self.troubles.remove(&Trouble::Failing(mended));
        }
        self.red.clone_from(failing);
    }

    fn park(&mut self, task: u8, cause: Value) {
        self.past
            .event("parked", json!({"task": task.to_string(), "cause": cause}));
        self.troubles.insert(Trouble::Task(task));
    }

    fn settle(&mut self, trouble: Trouble) {
        if !self.troubles.remove(&trouble) {
            return;
        }
        let subject = match trouble {
            Trouble::Task(task) => {
                let fields = json!({"task": task.to_string(), "decision": {"reopen": {}}});
                self.past.event("task-decided", fields);
                return;
            }
            Trouble::Failing(check) => json!({
                "about": "check", "name": "unit", "hidden": check == Check::Hidden,
                "status": "fail", "why": "", "since_baseline": false,
            }),
            Trouble::Question(number) => json!({"about": "question", "text": question(number)}),
            Trouble::WipedWork => json!({"about": "wiped-work", "files": ["draft"], "count": 1}),
            Trouble::StrandedWork(commit) => {
                json!({"about": "stranded-work", "commit": commit.to_string()})
            }
        };
        let fields = json!({"question": "words", "answer": "seen", "subject": subject});
        self.past.event("answered", fields);
    }

    /// Settles every trouble but `left`, ends the night, and holds its brief to what stands.
    fn check_with_only(mut self, left: Option<Trouble>, night: &Night) {
        for trouble in self.troubles.clone() {
            if Some(trouble) != left {
                self.settle(trouble);
            }
        }
        // The cached fold is of the last ending that was tried.
        let _ = fs::remove_file(self.past.folder.join("state"));
        self.past.stop("max-iters", "");
        let brief = night.brief();
        let verdict = brief["verdict"].as_str().unwrap();
        let opening = if left.is_some() {
            "You are needed"
        } else if self.red.is_empty() {
            "Nothing needs you"
        } else {
            "Nothing new has come up"
        };
        assert_eq!(brief["troubles"], json!([]));
        assert!(verdict.starts_with(opening), "with {left:?}: {verdict}");
        assert_eq!(brief["needed"], left.is_some());
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let check = || prop_oneof![Just(Check::Visible), Just(Check::Hidden)];
    let number = || 1..=2u8;
    let other_trouble = prop_oneof![
        number().prop_map(Trouble::Question),
        number().prop_map(Trouble::Task),
        number().prop_map(Trouble::StrandedWork),
        Just(Trouble::WipedWork),
    ];
    prop_oneof![
        8 => proptest::collection::btree_set(check(), 0..=2).prop_map(Step::Gate),
        4 => check().prop_map(|check| Step::Settle(Trouble::Failing(check))),
        4 => other_trouble.prop_map(Step::Settle),
        2 => number().prop_map(Step::Ask),
        1 => number().prop_map(Step::Park),
        1 => (number(), number()).prop_map(|(task, question)| Step::ParkForQuestion { task, question }),
        1 => number().prop_map(Step::SendToReview),
        1 => Just(Step::TamperedGate),
        1 => Just(Step::RollBack),
        1 => Just(Step::Strand),
        2 => Just(Step::Wipe),
        1 => Just(Step::BringBackWipedWork),
        1 => Just(Step::NextIteration),
    ]
}

proptest! {
    // Each case runs the brief several times. `PROPTEST_CASES` asks for more.
    #![proptest_config(ProptestConfig::with_cases(64))]

    /// Most nights have many troubles, and any one would hide that another is missed. So each is
    /// tried as the only one left.
    #[test]
    fn nothing_needs_you_stands_only_when_nothing_is_wrong(steps in proptest::collection::vec(any_step(), 0..30)) {
        let night = Night::new();
        night.write("MISSION.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n");
        let mut world = World {
            past: Past::begin(&night, 10),
            troubles: BTreeSet::new(),
            red: BTreeSet::new(),
            stranded: 0,
            is_wiped: false,
        };
        world.play(&Step::Gate(BTreeSet::new()));
        world.begin_iteration();
        world.past.gate(results(&BTreeSet::new()), json!({"verified": ["3"]}));
        for step in &steps {
            world.play(step);
        }
        for &trouble in &world.troubles {
            world.clone().check_with_only(Some(trouble), &night);
        }
        world.check_with_only(None, &night);
    }
}
