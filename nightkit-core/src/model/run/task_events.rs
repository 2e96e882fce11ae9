//! What events do to the tasks, and to the task that the worker holds. Nothing here looks at the world.

use std::collections::HashSet;

use super::{Assignment, Attempt, Gate, GoingBack, Heard, LastFinished, PersonsWord, Reason, Run};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::tasks::{Claims, FailedTry, KeptWork, ParkCause, Task, TaskProof, TaskState};
use crate::sys::git::Point;

/// How many questions, and how many reasons, one try may hold.
const WORDS_KEPT: usize = 20;

impl Run {
    pub(super) fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.assignment.as_mut()?.attempt.as_mut()
    }

    fn task_mut(&mut self, id: &str) -> Option<&mut Task> {
        self.tasks
            .as_mut()?
            .tasks
            .iter_mut()
            .find(|task| task.id == id)
    }

    pub(super) fn tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.tasks.iter_mut().flat_map(|list| &mut list.tasks)
    }

    pub(super) fn change_tasks(&mut self, ids: &[String], change: impl Fn(&mut Task)) {
        let ids: HashSet<&String> = ids.iter().collect();
        for task in self.tasks_mut().filter(|task| ids.contains(&task.id)) {
            change(task);
        }
    }

    pub(super) fn give_task(&mut self, at: Time, task: &str, place: &str, point: Option<&Point>) {
        self.assignment = Some(Assignment {
            task: task.into(),
            given_at: at,
            place: place.into(),
            point: point.cloned(),
            last_gated: None,
            attempt: None,
            errors: 0,
        });
        self.reasons.clear();
        self.charge_task(Money::ZERO);
    }

    /// Adds to what the held task has cost.
    pub(super) fn charge_task(&mut self, usd: Money) {
        let Some(id) = self.assigned_task().map(|task| task.id.clone()) else {
            return;
        };
        if let Some(task) = self.task_mut(&id) {
            task.history.cost = Some(task.history.cost.unwrap_or_default() + usd);
        }
    }

    /// Takes in what the agent has said in the log.
    pub(super) fn hear_the_agent(&mut self, heard: &Heard) {
        if let Some(usd) = heard.usd {
            self.charge_task(usd);
        }
        if let Some(attempt) = self.attempt_mut() {
            attempt.questions.extend(heard.questions.iter().cloned());
            attempt.questions.truncate(WORDS_KEPT);
            if let Some(checkpoint) = &heard.checkpoint {
                attempt.checkpoint = Some(checkpoint.text.clone());
            }
        }
        for claim in &heard.claims {
            if let Some(id) = &claim.task {
                self.note_claim(id);
            }
            if let Some(why) = &claim.why {
                self.reasons.retain(|reason| reason.task != claim.task);
                self.reasons.insert(
                    0,
                    Reason {
                        task: claim.task.clone(),
                        why: why.clone(),
                    },
                );
                self.reasons.truncate(WORDS_KEPT);
            }
        }
    }

    fn note_claim(&mut self, id: &str) {
        if let Some(task) = self.task_mut(id) {
            task.history.has_empty_claim = false;
        }
        if let Some(Assignment {
            task,
            attempt: Some(attempt),
            ..
        }) = &mut self.assignment
        {
            attempt.claimed |= task == id;
        }
    }

    pub(super) fn take_claims(&mut self, at: Time, claims: &Claims) {
        // In the night a lost tick may be the agent's `git reset`. By day it asks for the task again.
        if !self.is_going() || self.unrecorded_end(at).is_some() {
            self.change_tasks(&claims.unticked, Task::reopen);
        }
        let from = self.begun.as_ref().map(|begun| begun.place.clone());
        let held = self.assigned_task().map(|task| task.id.clone());
        if let Some(list) = &mut self.tasks {
            list.apply(claims, from.as_ref(), held.as_ref());
        }
        if let Some(held) = held
            && (claims.claimed.contains(&held) || claims.ticked.contains(&held))
        {
            self.note_claim(&held);
        }
        self.proposals.clone_from(&claims.proposals);
    }

    pub(super) fn judge_tasks(&mut self, gate: &Gate) {
        let iteration = self.counted_iterations();
        self.change_tasks(&gate.verified, |task| {
            task.state = TaskState::Verified;
            task.verified_in.get_or_insert(iteration);
            task.history.proof = Some(match task.history.proof {
                Some(TaskProof::Approved) => TaskProof::Approved,
                _ if task.verify.is_some() => TaskProof::OwnCheck,
                _ if gate.new_tests_prove => TaskProof::NewTests,
                _ => TaskProof::Suite,
            });
        });
        for (id, case) in &gate.in_review {
            if let Some(task) = self.task_mut(id) {
                task.state = TaskState::Review;
                task.verified_in.get_or_insert(iteration);
                task.history.proof = None;
                task.history.review = Some(case.clone());
            }
        }
        self.reviews.extend(gate.review.clone());

        let refuted = gate.refuted.iter().map(|check| check.name.clone());
        let rejected: Vec<String> = refuted.chain(gate.baseless.iter().cloned()).collect();
        for id in &rejected {
            if let Some(task) = self.task(id)
                && task.state.is_finished()
            {
                self.last_finished.undone.push((id.clone(), task.state));
            }
        }
        self.change_tasks(&rejected, |task| task.state = TaskState::Claimed);
        self.change_tasks(&gate.baseless, |task| task.history.has_empty_claim = true);
    }

    /// Makes the tree that `gate` judged the one from which the next task's work is measured.
    pub(super) fn finish_work(&mut self, gate: &Gate) {
        let place = gate
            .place
            .as_ref()
            .or(gate.left.as_ref())
            .or(gate.trees.first());
        self.last_finished = LastFinished {
            place: place.unwrap_or(&self.last_finished.place).clone(),
            evidence: self.proof.clone(),
            red: self.red.clone(),
            undone: Vec::new(),
        };
        self.reasons.clear();
        if self.max_tries().is_some() && gate.finishes_a_task() {
            for turn in &mut self.open {
                turn.ends_streaks = true;
            }
        }
        if self.assigned_task().is_none() {
            self.assignment = None;
        } else if let Some(assignment) = &mut self.assignment {
            assignment.place.clone_from(&self.last_finished.place);
            assignment.point = gate.good.clone().or(assignment.point.take());
        }
    }

    pub(super) fn end_try(&mut self, id: &str, failed: Option<&FailedTry>) {
        if let Some(assignment) = &mut self.assignment {
            assignment.attempt = None;
        }
        let Some(failed) = failed else { return };
        self.reasons.clear();
        let undone: HashSet<String> = self
            .last_finished
            .undone
            .iter()
            .map(|(id, _)| id.clone())
            .collect();
        for task in self.tasks_mut() {
            if task.id == id {
                task.history.add_try(failed.clone());
            }
            // The claim was for work that did not pass, and must not speak for the next try's. A tick still says it.
            if task.state == TaskState::Claimed && !task.ticked && !undone.contains(&task.id) {
                task.state = TaskState::Open;
            }
        }
    }

    pub(super) fn park(&mut self, id: &str, cause: &ParkCause) {
        if let Some(task) = self.task_mut(id) {
            task.state = TaskState::Parked;
            task.history.parked = Some(cause.clone());
        }
        self.streaks.stuck = 0;
        self.streaks.gate_failures = 0;
        for turn in &mut self.open {
            turn.ends_streaks = true;
        }
        let own_errors = self
            .assignment
            .as_ref()
            .map_or(0, |assignment| assignment.errors);
        self.streaks.errors_are_answered = own_errors == self.streaks.errors;
    }

    /// The held task's work is kept, and the files are about to go back to where it began.
    pub(super) fn set_work_aside(&mut self, id: &str, kept: &KeptWork, going_back: &GoingBack) {
        if let Some(task) = self.task_mut(id) {
            task.history.kept = Some(kept.clone());
        }
        self.going_back = Some(going_back.clone());
        self.set_aside = Some(kept.name.clone());
        self.good = self
            .assignment
            .take()
            .and_then(|assignment| assignment.point);
        self.proof.clone_from(&self.last_finished.evidence);
        self.red.clone_from(&self.last_finished.red);
        self.old_tests
            .good_results
            .clone_from(&self.old_tests.last_finished.results);
        // Claims go with the work, and what only that work had broken holds again.
        for task in self
            .tasks_mut()
            .filter(|task| task.state == TaskState::Claimed)
        {
            task.state = TaskState::Open;
        }
        for (id, state) in std::mem::take(&mut self.last_finished.undone) {
            if let Some(task) = self.task_mut(&id)
                && task.state == TaskState::Open
            {
                task.state = state;
            }
        }
    }

    pub(super) fn bring_work_back(&mut self, id: &str, applied: bool) {
        let Some(task) = self.task_mut(id) else {
            return;
        };
        if applied {
            task.history.kept = None;
        } else if let Some(kept) = &mut task.history.kept {
            kept.comes_back = false;
        }
    }

    pub(super) fn obey(&mut self, id: &str, word: &PersonsWord) {
        let Some(list) = &mut self.tasks else { return };
        match word {
            PersonsWord::Reopen { why } => list.reopen(id, why.as_deref()),
            PersonsWord::Skip => list.skip(id),
            PersonsWord::Approve => list.approve(id),
        }
        self.last_finished.undone.retain(|(undone, _)| undone != id);
    }

    /// Whether there are claims that end with the run. A gate by day holds the work to no old test, so it must not
    /// find a claim that the night's gates have not met.
    pub fn has_unmet_claims(&self) -> bool {
        let mut tasks = self.tasks.iter().flat_map(|list| &list.tasks);
        self.is_going() && self.old_tests.bind() && tasks.any(is_agents_claim)
    }

    pub(super) fn withdraw_unmet_claims(&mut self) {
        if self.has_unmet_claims() {
            for task in self.tasks_mut().filter(|task| is_agents_claim(task)) {
                task.state = TaskState::Open;
            }
        }
    }
}

fn is_agents_claim(task: &Task) -> bool {
    task.state == TaskState::Claimed && task.claimed_from.is_some()
}
