//! Which decisions are open, and what closes one.

use super::*;
use crate::model::log::{Entry, Extra, Level};
use crate::model::run::tests::{check, gate, minute};
use crate::model::run::{CheckResult, Event, FailedTest, Gate, Run, Subject, Verdict};

struct Night {
    run: Run,
    decisions: Decisions,
}

impl Night {
    fn new() -> Self {
        let mut run = Run::begun("");
        run.begin_iteration();
        Self {
            run,
            decisions: Decisions::default(),
        }
    }

    fn then(&mut self, event: Event) {
        self.decisions.event(minute(0), &event, &self.run);
        self.run.then(event);
    }

    fn gate_of(&mut self, checks: Vec<CheckResult>) {
        self.then(Event::Gated(
            Gate {
                checks,
                ..gate(Verdict::Fail, "b")
            }
            .into(),
        ));
    }

    fn answer(&mut self, question: &str, subject: Option<Subject>) {
        self.then(Event::Answered {
            question: question.into(),
            answer: "yes".into(),
            subject,
        });
    }

    fn open(&self) -> Vec<Decision> {
        self.decisions.open(&self.run, Audience::Person)
    }
}

fn failing(why: &str) -> CheckResult {
    CheckResult {
        why: why.into(),
        ..check(Verdict::Fail)
    }
}

#[test]
fn an_answer_closes_its_subject_whatever_its_words_were() {
    let mut night = Night::new();
    night.gate_of(vec![failing("exit 1")]);
    let subject = night.open().remove(0).subject;
    night.answer("other words", Some(subject));
    assert!(night.open().is_empty());
    night.gate_of(vec![failing("exit 2")]);
    assert_eq!(night.open().len(), 1);
}

#[test]
fn an_answer_and_an_id_of_format_1_still_hold() {
    let sentence = "Check \"unit\" fails (exit 1)";
    let mut night = Night::new();
    night.gate_of(vec![failing("exit 1")]);
    assert!(night.open()[0].has_id(&crate::base::text::digest(sentence)[..6]));
    assert!(!night.open()[0].has_id("000000"));
    night.answer(sentence, None);
    assert!(night.open().is_empty());
}

#[test]
fn a_hidden_check_that_passes_closes_nothing_for_a_visible_namesake() {
    let mut night = Night::new();
    night.gate_of(vec![
        failing("exit 1"),
        CheckResult {
            hidden: true,
            ..check(Verdict::Pass)
        },
    ]);
    assert_eq!(night.open().len(), 1);
}

#[test]
fn only_the_person_learns_the_name_of_a_hidden_check() {
    let mut night = Night::new();
    night.gate_of(vec![CheckResult {
        hidden: true,
        ..failing("exit 1")
    }]);
    let for_others = night.decisions.open(&night.run, Audience::Others);
    assert!(night.open()[0].text.contains("unit"));
    assert!(!for_others[0].text.contains("unit"));
    assert_eq!(for_others[0].id, night.open()[0].id);
}

#[test]
fn a_question_that_is_asked_again_after_its_answer_is_open_again() {
    let question = Entry::new(minute(0), Level::Blocked, "Which key?", &Extra::default());
    let mut night = Night::new();
    night.run.log.read = 50;
    night.answer("Which key?", None);
    night.decisions.entry(0, &question);
    assert!(night.open().is_empty());
    night.decisions.entry(50, &question);
    assert_eq!(night.open()[0].text, "Which key?");
}

#[test]
fn an_answer_ends_with_the_failure_that_it_was_to() {
    let in_format_1 = ("Check \"unit\" fails (exit 1)", false);
    for (words, has_subject) in [("words", true), in_format_1] {
        let mut night = Night::new();
        night.gate_of(vec![failing("exit 1")]);
        let subject = night.open().remove(0).subject;
        night.answer(words, has_subject.then_some(subject));
        night.gate_of(vec![failing("exit 1")]);
        assert!(night.open().is_empty());
        night.gate_of(vec![check(Verdict::Pass)]);
        night.gate_of(vec![failing("exit 1")]);
        assert_eq!(night.open().len(), 1);
    }
}

#[test]
fn an_answer_about_one_test_does_not_close_the_failure_of_another() {
    let failing_test = |name: &str| CheckResult {
        failures: vec![FailedTest {
            name: name.into(),
            ..FailedTest::default()
        }],
        ..failing("exit 1")
    };
    let mut night = Night::new();
    night.gate_of(vec![failing_test("dates")]);
    let subject = night.open().remove(0).subject;
    night.answer("words", Some(subject));
    night.gate_of(vec![failing_test("dates")]);
    assert!(night.open().is_empty());
    night.gate_of(vec![failing_test("money")]);
    assert_eq!(night.open().len(), 1);
}

#[test]
fn a_log_that_is_rewritten_again_after_its_answer_is_a_new_decision() {
    let mut night = Night::new();
    night.then(Event::LogRewritten);
    night.answer("words", Some(Subject::RewrittenLog));
    assert!(night.open().is_empty());
    night.then(Event::LogRewritten);
    assert_eq!(night.open().len(), 1);
}

#[test]
fn setting_work_aside_brings_back_the_result_on_the_finished_work() {
    let mut night = Night::new();
    night.then(Event::Gated(gate(Verdict::Pass, "a").into()));
    night.gate_of(vec![failing("exit 1")]);
    night.then(Event::WorkTreeRemade);
    let check = night.decisions.checks().remove(0);
    assert_eq!(check.last.status, Verdict::Pass);
    assert_eq!((check.passes, check.runs), (1, 2));
    assert!(night.open().is_empty());
}
