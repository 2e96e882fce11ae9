//! Gathering the decisions of one run from its record and its log.

use std::collections::HashSet;

use super::checks::{DatedResult, LastResults};
use super::decision::{Audience, Decision, DecisionKind};
use super::questions::Questions;
use super::{format_1, wording};
use crate::base::clock::Time;
use crate::model::ids::TaskId;
use crate::model::log::{Entry, Level};
use crate::model::run::{Answer, Event, Gate, Memory, Run, Subject};

/// How many rejected claims of each kind one gate makes decisions of.
const CLAIMS_LISTED: usize = 20;

/// The decisions of one run. Show it the record's events, then the log's entries.
#[derive(Default)]
pub struct Decisions {
    questions: Questions,
    checks: LastResults,
    /// What the last gate found beside its checks: breaches of the charter, and rejected claims.
    of_last_gate: Vec<Decision>,
    /// What has kept a tool from its job, until the loop begins or a gate runs.
    tool_error: Option<Decision>,
    /// What has happened, and stays until it is answered.
    incidents: Vec<Decision>,
    answered: HashSet<Subject>,
    answered_in_format_1: HashSet<String>,
    tampered_at: Time,
    /// Where in the log the run stopped. A later gate is the person's, and no part of the night.
    stopped_at: Option<u64>,
}

impl Decisions {
    /// Takes in an event, given the state before it.
    pub fn event(&mut self, at: Time, event: &Event, before: &Run) {
        match event {
            Event::Opened(opening) => self.questions.inherit(&opening.memory),
            Event::Answered {
                question,
                answer,
                subject,
            } => {
                self.close(question, subject.as_ref(), before.log.read);
                let question = fit_for_a_prompt(question, subject.as_ref()).to_owned();
                self.questions.remember_answer(Answer {
                    at,
                    question,
                    answer: answer.clone(),
                });
            }
            Event::Gated(gate) if !before.has_stopped() && !gate.tampered => {
                self.gate(at, gate, before)
            }
            Event::RolledBack { .. } => {
                self.of_last_gate.clear();
                self.checks.back_to_good(at);
            }
            Event::SetAside { .. } | Event::WorkTreeRemade => {
                self.of_last_gate.clear();
                self.checks.back_to_last_finished(at);
            }
            // The parked task's own decision tells why its last try did not finish it.
            Event::Parked { task, .. } => self
                .of_last_gate
                .retain(|decision| !is_about_claim(decision, task)),
            Event::Tampering { .. } if !before.protection.is_broken() => self.tampered_at = at,
            Event::LogRewritten if !self.has_incident(&Subject::RewrittenLog) => {
                self.incidents.push(wording::rewritten_log(at))
            }
            Event::EpisodeEnded(end) if end.outcome.is_cut() && end.checkpoints == 0 => {
                self.incidents.push(wording::cut_episode(at, end));
            }
            Event::Stopped(_) if self.stopped_at.is_none() => {
                self.stopped_at = Some(before.log.read)
            }
            Event::IterationBegan(_) => {
                self.stopped_at = None;
                if before.ledger.iterations == 0 {
                    self.tool_error = None;
                }
            }
            Event::Branched(branch) => {
                for work in &branch.stranded {
                    self.incidents.push(wording::stranded_work(at, work));
                }
            }
            Event::ToolError { text } => self.tool_error = Some(wording::tool_error(at, text)),
            _ => {}
        }
    }

    fn has_incident(&self, subject: &Subject) -> bool {
        self.incidents
            .iter()
            .any(|incident| incident.subject == *subject)
    }

    fn close(&mut self, question: &str, subject: Option<&Subject>, log_length: u64) {
        self.questions.close(question, log_length);
        match subject {
            Some(subject) => self.answered.insert(subject.clone()),
            None => self.answered_in_format_1.insert(question.to_owned()),
        };
    }

    fn gate(&mut self, at: Time, gate: &Gate, before: &Run) {
        self.checks.gate(at, gate, before);
        self.tool_error = None;
        // A gate of other commands than the configured ones says nothing of the claims.
        let speaks_for_tasks = gate.suite.is_some();
        let found = &mut self.of_last_gate;
        found.retain(|decision| decision.kind == DecisionKind::Check && !speaks_for_tasks);
        for breach in &gate.breaches {
            found.push(wording::breach(at, breach));
        }
        if let Some(failure) = &gate.setup_failure {
            found.push(wording::tool_error(at, failure));
        }
        for check in gate.refuted.iter().take(CLAIMS_LISTED) {
            found.push(wording::own_check(at, check));
        }
        for task in gate.without_work.iter().take(CLAIMS_LISTED) {
            found.push(wording::claim_without_work(at, task));
        }
        if let Some(losses) = gate.unexplained_losses() {
            found.push(wording::lost_tests(at, losses));
        }
    }

    /// Takes in an entry, which stands at `offset` in the log.
    pub fn entry(&mut self, offset: u64, entry: &Entry) {
        match (entry.check_passed(), entry.level) {
            (Some(_), _) if self.stopped_at.is_some_and(|stop| offset >= stop) => {}
            (Some(true), _) => self.checks.logged_pass(entry),
            (Some(false), _) => self.checks.logged_failure(entry),
            (None, Level::Blocked) => self.questions.ask(offset, entry),
            (None, Level::Lesson) => self.questions.remember_lesson(entry),
            (None, _) => {}
        }
    }

    /// What the next run inherits.
    pub fn memory(&self) -> Memory {
        self.questions.memory()
    }

    /// How many questions came past the limit, and are in the log only.
    pub fn unlisted(&self) -> u64 {
        self.questions.overflow
    }

    /// The open decisions, the most urgent first. `run` is the state after the last event.
    pub fn open(&self, run: &Run, audience: Audience) -> Vec<Decision> {
        let mut open = self.closed_by_any_answer(run, audience);
        open.retain(|decision| !self.is_answered(&decision.subject));
        for task in run.tasks.all() {
            open.extend(wording::task(run.schedule.worked_at, task));
        }
        for question in self.questions.open() {
            open.push(wording::question(question.at, &question.text));
        }
        for file in &run.protection.tampering {
            open.push(wording::tampering(self.tampered_at, file));
        }
        open.sort_by(|one, other| urgency(one).cmp(&urgency(other)));
        open
    }

    /// The decisions that stay closed once they are answered. The others close when their cause
    /// goes.
    fn closed_by_any_answer(&self, run: &Run, audience: Audience) -> Vec<Decision> {
        let mut all = self.incidents.clone();
        all.extend_from_slice(&self.of_last_gate);
        all.extend(self.tool_error.clone());
        for DatedResult { at, mut result } in self.checks.not_passing() {
            result.excused = run.evidence().is_no_worse_than_baseline(&result);
            all.push(wording::check(at, &result, audience));
        }
        let worked_at = run.schedule.worked_at;
        for file in &run.protection.watched {
            if file.removed > 0 || file.deleted {
                all.push(wording::watched_file(
                    worked_at,
                    file,
                    run.life.first_tree(),
                ));
            }
        }
        for (index, case) in run.tasks.reviews.iter().enumerate() {
            all.push(wording::change_in_review(worked_at, index, case));
        }
        all
    }

    fn is_answered(&self, subject: &Subject) -> bool {
        let old_sentence = format_1::sentence(subject);
        self.answered.contains(subject)
            || old_sentence.is_some_and(|sentence| self.answered_in_format_1.contains(&sentence))
    }
}

/// Checks of one moment come in no order of their own, so they go by their words.
fn urgency(decision: &Decision) -> (DecisionKind, Time, &str) {
    let words = if decision.kind == DecisionKind::Check {
        decision.text.as_str()
    } else {
        ""
    };
    (decision.kind, decision.at, words)
}

fn is_about_claim(decision: &Decision, id: &TaskId) -> bool {
    match &decision.subject {
        Subject::OwnCheck { task, .. } | Subject::ClaimWithoutWork { task } => task == id,
        _ => false,
    }
}

/// Answers go into prompts, where no hidden check may be named.
fn fit_for_a_prompt<'a>(question: &'a str, subject: Option<&Subject>) -> &'a str {
    let is_hidden = match subject {
        Some(subject) => matches!(subject, Subject::Check { hidden: true, .. }),
        None => question.starts_with(format_1::HIDDEN_CHECK),
    };
    if is_hidden {
        "A hidden check did not pass"
    } else {
        question
    }
}
