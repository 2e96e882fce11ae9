//! Gathering the decisions of one run from its record and its log.

use std::collections::{BTreeMap, HashSet};

use super::checks::{CheckHistory, Checks};
use super::decision::{Audience, Decision, DecisionKind};
use super::questions::Questions;
use super::{format_1, wording};
use crate::base::clock::Time;
use crate::model::ids::{TaskId, WorkerId};
use crate::model::log::{Entry, Level};
use crate::model::run::{Answer, Event, Gate, Memory, Outcome, Run, Subject, Verdict};
use crate::model::tasks::TaskState;

/// How many rejected claims of each kind one gate makes decisions of.
const CLAIMS_LISTED: usize = 20;

/// The decisions of one run. Show it the record's events, then the log's entries.
#[derive(Default)]
pub struct Decisions {
    questions: Questions,
    checks: Checks,
    /// What the last gate found beside its checks: breaches of the charter, and rejected claims.
    of_last_gate: Vec<Decision>,
    /// What has kept a tool from its job, until that worker's loop begins or its gate runs.
    tool_errors: BTreeMap<WorkerId, Decision>,
    /// What has happened, and stays until it is answered.
    incidents: Vec<Decision>,
    /// The findings that a person has answered. An answer lasts only as long as its finding.
    answered: HashSet<Subject>,
    tampered_at: Time,
    wiped_at: Time,
    /// Where in the log the run stopped. A later gate is the person's, and no part of the night.
    stopped_at: Option<u64>,
}

impl Decisions {
    /// Takes in an event, given the state before it.
    pub fn event(&mut self, at: Time, event: &Event, before: &Run) {
        if may_bring_a_finding_back(event) {
            self.forget_answers_to_what_is_gone(before);
        }
        match event {
            Event::Opened(opening) => self.questions.inherit(&opening.memory),
            Event::MissionReplaced => self.questions.leave_behind(before.log.read),
            Event::Answered {
                question,
                answer,
                subject,
            } => {
                self.close(question, subject.as_ref(), before);
                let question = fit_for_a_prompt(question, subject.as_ref()).to_owned();
                self.questions.remember_answer(Answer {
                    at,
                    question,
                    answer: answer.clone(),
                });
            }
            Event::Gated(gate) if !before.has_stopped() => self.gate(at, gate, before),
            Event::Gated(gate) if is_on_the_last_tree(gate, before) => {
                self.take_checks(at, gate, before)
            }
            Event::RolledBack { .. } => {
                self.of_last_gate.clear();
                self.checks.back_to_good(at);
            }
            Event::SetAside { .. } | Event::Discarded(_) | Event::WorkTreeRemade => {
                self.of_last_gate.clear();
                self.checks.back_to_last_finished(at, before);
            }
            // The parked task's own decision tells why its last try did not finish it.
            Event::Parked { task, .. } => self
                .of_last_gate
                .retain(|decision| !is_about_claim(decision, task)),
            Event::Tampering { .. } if !before.is_tampered_with() => self.tampered_at = at,
            Event::LogRewritten => self.note_incident(wording::rewritten_log(at)),
            // Whoever stopped an episode has decided already.
            Event::EpisodeEnded(end) if end.outcome == Outcome::Stopped => {}
            Event::EpisodeEnded(end) if end.outcome.is_cut() && end.checkpoints == 0 => {
                self.incidents.push(wording::cut_episode(at, end));
            }
            Event::Stopped(_) if self.stopped_at.is_none() => {
                self.stopped_at = Some(before.log.read);
                if before.has_several_workers() {
                    // Whichever worker's gate ran last, the night ends on the tip.
                    self.of_last_gate.clear();
                    self.checks.back_to_the_tip(at);
                }
            }
            Event::IterationBegan(_) => {
                self.stopped_at = None;
                if !before.worker().has_begun {
                    self.tool_errors.remove(&before.worker_id());
                }
            }
            Event::Branched(branch) => {
                for work in &branch.stranded {
                    self.incidents.push(wording::stranded_work(at, work));
                }
            }
            Event::NotUndone { text } => self.note_incident(wording::not_undone(at, text)),
            Event::UncommittedWiped { .. } => self.wiped_at = at,
            Event::ToolError { text } => {
                let error = wording::tool_error(at, text);
                self.tool_errors.insert(before.worker_id(), error);
            }
            Event::MergeGated(verdict) if verdict.objection.is_none() => {
                self.checks.merge_passed(at, &verdict.gate, before);
            }
            Event::Landed { commit: Some(_) } => self.checks.land(before),
            _ => {}
        }
    }

    /// One that happens again is listed once, and is open again.
    fn note_incident(&mut self, incident: Decision) {
        self.answered.remove(&incident.subject);
        self.incidents
            .retain(|earlier| earlier.subject != incident.subject);
        self.incidents.push(incident);
    }

    fn close(&mut self, question: &str, subject: Option<&Subject>, run: &Run) {
        let sentence = subject.and_then(format_1::sentence);
        let sentence = sentence.as_deref().unwrap_or(question);
        self.questions.close(sentence, run.log.read);
        if let Some(subject) = subject {
            self.answered.insert(subject.clone());
            return;
        }
        // Format 1 stored only the sentence.
        for finding in self.findings(run, Audience::Person) {
            if format_1::sentence(&finding.subject).as_deref() == Some(sentence) {
                self.answered.insert(finding.subject);
            }
        }
    }

    /// What was answered, went away and comes back is a new decision.
    fn forget_answers_to_what_is_gone(&mut self, run: &Run) {
        if self.answered.is_empty() {
            return;
        }
        let findings = self.findings(run, Audience::Person).into_iter();
        let standing: HashSet<Subject> = findings.map(|finding| finding.subject).collect();
        self.answered.retain(|subject| standing.contains(subject));
    }

    fn gate(&mut self, at: Time, gate: &Gate, before: &Run) {
        self.take_checks(at, gate, before);
        if gate.tampered {
            return;
        }
        self.tool_errors.remove(&before.worker_id());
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

    fn take_checks(&mut self, at: Time, gate: &Gate, before: &Run) {
        for result in &gate.checks {
            if let Some(check) = self.checks.failing_anew(result) {
                self.answered
                    .retain(|subject| !check.is_the_subject(subject));
            }
        }
        self.checks.gate(at, gate, before);
    }

    /// Takes in an entry, which stands at `offset` in the log.
    #[inline]
    pub fn entry(&mut self, offset: u64, entry: &Entry) {
        match (entry.check_passed(), entry.level) {
            (Some(_), _) if self.stopped_at.is_some_and(|stop| offset >= stop) => {}
            (Some(true), _) => self.checks.logged_pass(entry),
            (Some(false), _) => self.checks.logged_failure(offset, entry),
            (None, Level::Blocked) => self.questions.ask(offset, entry),
            (None, Level::Lesson) => self.questions.remember_lesson(entry),
            (None, _) => {}
        }
    }

    /// What the next run inherits.
    pub fn memory(&self) -> Memory {
        self.questions.memory()
    }

    /// Each check that a gate ran: the visible ones by name, and then the hidden ones.
    pub fn checks(&self) -> Vec<CheckHistory> {
        let mut checks: Vec<CheckHistory> = self.checks.recorded().cloned().collect();
        checks.sort_by_key(|check| (check.last.hidden, check.last.name.clone()));
        checks
    }

    /// How many questions came past the limit, and are in the log only.
    pub fn unlisted(&self) -> u64 {
        self.questions.overflow
    }

    /// The open decisions, the most urgent first. `run` is the state after the last event.
    pub fn open(&self, run: &Run, audience: Audience) -> Vec<Decision> {
        let mut open = self.findings(run, audience);
        open.retain(|decision| !self.answered.contains(&decision.subject));
        open.extend(self.unanswered_logged_failures(audience));
        let worked_at = run.schedule.worked_at;
        for task in run.tasks.in_state(TaskState::Review) {
            open.push(wording::task_in_review(worked_at, task));
        }
        for task in run.tasks.in_state(TaskState::Parked) {
            // A question that a task waits for is that task's decision.
            if !self.questions.hold_up(task) {
                open.push(wording::parked_task(worked_at, task));
            }
        }
        for question in self.questions.open() {
            open.push(wording::question(question.at, &question.text));
        }
        for file in run.workers().flat_map(|(_, worker)| worker.tampering()) {
            open.push(wording::tampering(self.tampered_at, file));
        }
        open.sort_by(|one, other| urgency(one).cmp(&urgency(other)));
        if let Some(kept) = &run.checkout.way_back
            && let Some(failure) = open.iter_mut().find(|decision| closed_the_gate(decision))
        {
            wording::offer_the_way_back(failure, kept);
        }
        open
    }

    /// What the record shows to be wrong, and words can close, answered or not.
    fn findings(&self, run: &Run, audience: Audience) -> Vec<Decision> {
        let mut all = self.incidents.clone();
        all.extend_from_slice(&self.of_last_gate);
        all.extend(self.tool_errors.values().cloned());
        all.extend(wording::workers_that_stopped(run));
        all.extend(run.roster.agents().iter().filter_map(wording::agent_out));
        if let Some(work) = &run.checkout.wiped {
            all.push(wording::wiped_work(self.wiped_at, work));
        }
        for check in self.checks.recorded() {
            if check.last.status != Verdict::Pass {
                let mut result = check.last.clone();
                result.excused = run.evidence().is_no_worse_than_baseline(&result);
                all.push(wording::check(check.at, &result, audience));
            }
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

    /// These are read after the record, so only its place in the log tells what an answer was to.
    fn unanswered_logged_failures(&self, audience: Audience) -> Vec<Decision> {
        let mut open = Vec::new();
        for failure in self.checks.logged_failures() {
            let decision = wording::check(failure.at, &failure.result, audience);
            let sentence = format_1::sentence(&decision.subject).unwrap_or_default();
            if !self.questions.was_answered_after(&sentence, failure.since) {
                open.push(decision);
            }
        }
        open
    }
}

fn may_bring_a_finding_back(event: &Event) -> bool {
    matches!(
        event,
        Event::Gated(_)
            | Event::RolledBack { .. }
            | Event::SetAside { .. }
            | Event::Discarded(_)
            | Event::WorkTreeRemade
            | Event::Watched { .. }
            | Event::UncommittedWiped { .. }
            | Event::ToolError { .. }
    )
}

fn closed_the_gate(decision: &Decision) -> bool {
    match decision.subject {
        Subject::Check { since_baseline, .. } => !since_baseline,
        Subject::Breach { .. } | Subject::LostTests { .. } => true,
        _ => false,
    }
}

/// Whether a gate after the stop ran the configured checks on the very work that the night left.
fn is_on_the_last_tree(gate: &Gate, run: &Run) -> bool {
    let last_tree = run.life.last_tree();
    gate.configured && last_tree.is_some_and(|tree| gate.trees.contains(tree))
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
