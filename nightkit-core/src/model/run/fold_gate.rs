//! What a gate's record does to the evidence and to the tasks.

use super::assignment::OpenTry;
use super::evidence::BrokenTask;
use super::fold_branch::await_landing;
use super::fold_goal::note_measurement;
use super::fold_tasks::make_good;
use super::fold_workers::share_the_baseline;
use super::gate::Gate;
use super::state::Run;
use super::worker::GateSoFar;
use crate::base::clock::Time;
use crate::model::ids::WorkId;
use crate::model::tasks::{Task, TaskProof, TaskState};

pub fn gate_ran(run: &mut Run, at: Time, gate: &Gate) {
    let finishes_work = run.finishes_work(gate);
    if !run.has_stopped() {
        count_for_the_iteration(run, at, gate);
    }
    if run.is_before_work() {
        take_as_baseline(run, gate);
    }
    let worker = run.worker_mut();
    worker.set_aside = None;
    if worker.open_try().is_none_or(OpenTry::counts) && !worker.open_iterations.is_empty() {
        worker.sent_back = None;
    }
    worker.moves_on |= gate.moves_on;
    worker.evidence.note_gate(gate);
    note_measurement(run, gate, finishes_work);

    finish_tasks(run, gate);
    take_back_tasks(run, gate);
    pass_over_the_checks_own_files(run, gate);
    if gate.good.is_some() {
        make_good(run, gate.good.clone());
    }
    if finishes_work && !run.is_before_work() {
        await_landing(run, gate);
    }
    if finishes_work {
        finish_work(run, gate);
    }
    let could_tell = gate.checks.iter().all(|check| check.obstacle().is_none());
    if finishes_work && run.is_before_work() && run.own_branch().is_some() && could_tell {
        run.baseline_by = Some(run.worker_id());
        share_the_baseline(run);
    }
}

fn count_for_the_iteration(run: &mut Run, at: Time, gate: &Gate) {
    let verdict = if run.is_no_worse_than_baseline(gate) {
        GateSoFar::Open
    } else {
        GateSoFar::Closed
    };
    run.schedule.worked_at = at;
    let worker = run.worker_mut();
    for iteration in &mut worker.open_iterations {
        iteration.last_gate = verdict;
        iteration.is_idle = gate.idle;
    }
    if let Some(assignment) = &mut worker.assignment {
        assignment.last_gated.clone_from(&gate.left);
    }
    if let Some(open_try) = worker.open_try_mut() {
        open_try.is_gated = true;
    }
}

fn take_as_baseline(run: &mut Run, gate: &Gate) {
    run.by_products
        .written_by_checks
        .clone_from(&gate.written_by_checks);
    run.worker_mut().evidence.note_baseline(gate);
    if let Some(sealed) = &mut run.protection.sealed
        && gate.good.is_some()
    {
        sealed.base.clone_from(&gate.good);
    }
}

fn finish_tasks(run: &mut Run, gate: &Gate) {
    let iteration = run.ledger.counted_iterations();
    for task in run.tasks.named_mut(&gate.verified) {
        task.state = TaskState::Verified;
        task.verified_in.get_or_insert(iteration);
        task.history.proof = Some(proof_of(task, gate));
    }
    for review in &gate.in_review {
        if let Some(task) = run.tasks.get_mut(&review.task) {
            task.state = TaskState::Review;
            task.verified_in.get_or_insert(iteration);
            task.history.proof = None;
            task.history.review = Some(review.case.clone());
        }
    }
    run.tasks.reviews.extend(gate.review.clone());
}

fn proof_of(task: &Task, gate: &Gate) -> TaskProof {
    if task.history.proof == Some(TaskProof::Approved) {
        TaskProof::Approved
    } else if task.verify.is_some() {
        TaskProof::OwnCheck
    } else if gate.new_tests_prove {
        TaskProof::NewTests
    } else {
        TaskProof::Suite
    }
}

/// A task that the gate turns down is only claimed, even if an earlier gate had finished it.
fn take_back_tasks(run: &mut Run, gate: &Gate) {
    let mut broken = Vec::new();
    for task in run.tasks.named_mut(&gate.rejected()) {
        if task.state.is_finished() {
            broken.push(BrokenTask {
                id: task.id.clone(),
                state_before: task.state,
            });
        }
        task.state = TaskState::Claimed;
    }
    run.worker_mut()
        .evidence
        .last_finished
        .broken
        .extend(broken);
    for task in run.tasks.named_mut(&gate.without_work) {
        task.history.has_empty_claim = true;
    }
}

/// What the person's own checks write, such as a lock file or a report, is not the agent's work. So
/// whatever was measured from the tree that they found is now measured from the one that they left.
fn pass_over_the_checks_own_files(run: &mut Run, gate: &Gate) {
    let (Some(found), Some(left)) = (gate.trees.first(), &gate.left) else {
        return;
    };
    let follow = |work: &mut WorkId| {
        if work.is(found) {
            *work = WorkId::Tree(left.clone());
        }
    };
    for task in run.tasks.all_mut() {
        if let Some(from) = &mut task.claimed_from {
            follow(from);
        }
    }
    if let Some(begun) = &mut run.life.begun {
        follow(&mut begun.work);
    }
    follow(&mut run.worker_mut().evidence.last_finished.work);
}

fn finish_work(run: &mut Run, gate: &Gate) {
    let ends_streaks = run.max_tries().is_some() && gate.finished().next().is_some();
    let still_holds_a_task = run.assigned_task().is_some();
    let worker = run.worker_mut();
    worker.evidence.finish_work(gate);
    worker.reasons.clear();
    if ends_streaks {
        worker.end_streaks_with_iteration();
    }
    if !still_holds_a_task {
        worker.assignment = None;
    }
    // Another task was finished on the way, and going back must not undo that one.
    if let Some(assignment) = &mut worker.assignment {
        assignment
            .work
            .clone_from(&worker.evidence.last_finished.work);
        if gate.good.is_some() {
            assignment.saved.clone_from(&gate.good);
        }
    }
}
