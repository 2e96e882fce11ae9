//! What events do to the tasks, and to the task that the worker holds.

use std::collections::HashSet;

use super::assignment::Assignment;
use super::event::{Amendment, GoingBack, LogRead};
use super::state::Run;
use super::worker::Reason;
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::ids::{TaskId, WorkId};
use crate::model::tasks::{Claims, FailedTry, KeptWork, ParkCause, TaskList, TaskState, pair};
use crate::model::tree::SavedTree;

/// How many questions, and how many reasons, one try may hold.
const WORDS_KEPT: usize = 20;

/// Makes `tree` the one that a rollback goes back to, with the tasks as they stand.
pub fn make_good(run: &mut Run, tree: Option<SavedTree>) {
    let mut open = Vec::new();
    if tree.is_some() {
        open.extend(
            run.tasks
                .in_state(TaskState::Open)
                .map(|task| task.id.clone()),
        );
    }
    let evidence = &mut run.worker_mut().evidence;
    evidence.good = tree;
    evidence.open_when_good = open;
}

/// A person has accepted changes to sealed files, which are then no work and are never undone.
pub fn amend(run: &mut Run, amendment: &Amendment) {
    let worker = run.worker_mut();
    worker.evidence.good.clone_from(&amendment.good);
    worker.evidence.old_tests.clone_from(&amendment.old_tests);
    if let Some(tree) = &amendment.last_finished {
        worker.evidence.last_finished.work = WorkId::Tree(tree.clone());
    }
    if let (Some(assignment), Some(saved)) = (&mut worker.assignment, &amendment.task_began_on) {
        assignment.work = WorkId::Tree(saved.tree.clone());
        assignment.saved = Some(saved.clone());
    }
}

pub fn freeze(run: &mut Run, list: Option<&TaskList>) {
    let held_before = held_description(run);
    let old_tasks = run.tasks.all().to_vec();
    let was_open: HashSet<TaskId> = run.evidence().open_when_good.iter().cloned().collect();
    run.tasks.list = list.cloned();
    run.tasks.proposals.clear();
    // The id may now mean another task.
    if held_description(run) != held_before {
        run.worker_mut().assignment = None;
    }
    make_good(run, run.evidence().good.clone());

    // Reading the file again changes nothing of what this run has done.
    let mut claimed_since_good = Vec::new();
    for (was, place) in old_tasks.iter().zip(pair(&old_tasks, run.tasks.all())) {
        let Some(task) = place.and_then(|place| run.tasks.all_mut().get_mut(place)) else {
            continue;
        };
        if task.state.is_finished() {
            task.verified_in = was.verified_in;
        } else if task.state == TaskState::Claimed && was_open.contains(&was.id) {
            claimed_since_good.push(task.id.clone());
        }
    }
    let evidence = &mut run.worker_mut().evidence;
    evidence.open_when_good.extend(claimed_since_good);
}

fn held_description(run: &Run) -> Option<String> {
    let task = run.tasks.get(&run.worker().assignment.as_ref()?.task)?;
    Some(task.description.clone())
}

pub fn give(run: &mut Run, at: Time, task: &TaskId, work: &WorkId, saved: Option<&SavedTree>) {
    let mut subtasks = Vec::new();
    if let Some(list) = &run.tasks.list {
        subtasks.extend(list.subtasks_of(task).iter().map(|task| task.id.clone()));
    }
    let worker = run.worker_mut();
    worker.sent_back = None;
    worker.assignment = Some(Assignment {
        task: task.clone(),
        subtasks,
        had_red_merge: false,
        given_at: at,
        work: work.clone(),
        saved: saved.cloned(),
        last_gated: None,
        open_try: None,
        errors: 0,
    });
    worker.reasons.clear();
    charge_held_task(run, Money::ZERO);
}

/// Adds to what the held task has cost.
pub fn charge_held_task(run: &mut Run, usd: Money) {
    if let Some(id) = run.assigned_id().cloned()
        && let Some(task) = run.tasks.get_mut(&id)
    {
        task.history.cost = Some(task.history.cost.unwrap_or_default() + usd);
    }
}

/// Takes in what the agent has said in the log.
pub fn hear_the_agent(run: &mut Run, read: &LogRead) {
    if let Some(open_try) = run.worker_mut().open_try_mut() {
        open_try.questions.extend(read.questions.iter().cloned());
        open_try.questions.truncate(WORDS_KEPT);
        if let Some(checkpoint) = &read.checkpoint {
            open_try.checkpoint = Some(checkpoint.text.clone());
        }
    }
    for claim in &read.claims {
        if let Some(id) = &claim.task {
            note_claim(run, id);
        }
        if let Some(why) = &claim.why {
            let reasons = &mut run.worker_mut().reasons;
            reasons.retain(|reason| reason.task != claim.task);
            reasons.insert(
                0,
                Reason {
                    task: claim.task.clone(),
                    why: why.clone(),
                },
            );
            reasons.truncate(WORDS_KEPT);
        }
    }
}

fn note_claim(run: &mut Run, id: &TaskId) {
    if let Some(task) = run.tasks.get_mut(id) {
        task.history.has_empty_claim = false;
    }
    if let Some(assignment) = &mut run.worker_mut().assignment
        && assignment.task == *id
        && let Some(open_try) = &mut assignment.open_try
    {
        open_try.claimed = true;
    }
}

pub fn take_claims(run: &mut Run, at: Time, claims: &Claims) {
    // In the night a lost tick may be the agent's `git reset`. By day it asks for the task again.
    if !run.is_unfinished(at) {
        for task in run.tasks.named_mut(&claims.unticked) {
            task.reopen();
        }
    }
    let held = run.assigned_id().cloned();
    let claimable = run.claimable();
    if let Some(list) = &mut run.tasks.list {
        let from = run.life.begun.as_ref().map(|begun| &begun.work);
        claims.apply_to(list, from, &claimable);
    }
    if let Some(held) = held
        && claims.include(&held)
    {
        note_claim(run, &held);
    }
    run.tasks.proposals.clone_from(&claims.proposals);
}

pub fn withdraw_unmet_claims(run: &mut Run) {
    let unmet = run.unmet_claims();
    for task in run.tasks.named_mut(&unmet) {
        task.state = TaskState::Open;
    }
}

pub fn end_try(run: &mut Run, id: &TaskId, failed: Option<&FailedTry>) {
    if let Some(assignment) = &mut run.worker_mut().assignment {
        assignment.open_try = None;
    }
    let Some(failed) = failed else {
        return;
    };
    run.worker_mut().reasons.clear();
    let last_finished = run.evidence().last_finished.clone();
    for task in run.tasks.all_mut() {
        if task.id == *id {
            task.history.add_try(failed.clone());
        }
        // The claim was for work that did not pass, and must not speak for the next try's. A tick
        // still says it.
        if task.state == TaskState::Claimed && !task.ticked && !last_finished.has_broken(&task.id) {
            task.state = TaskState::Open;
        }
    }
}

pub fn park(run: &mut Run, id: &TaskId, cause: &ParkCause) {
    if let Some(task) = run.tasks.get_mut(id) {
        task.state = TaskState::Parked;
        task.history.parked = Some(cause.clone());
    }
    let worker = run.worker_mut();
    worker.streaks.end_with_task();
    worker.end_streaks_with_iteration();
    let own_errors = worker
        .assignment
        .as_ref()
        .map_or(0, |assignment| assignment.errors);
    worker.streaks.errors_are_answered = own_errors == worker.streaks.errors;
}

pub fn roll_back(run: &mut Run, kept: &str, reopened: &[TaskId]) {
    for task in run.tasks.named_mut(reopened) {
        task.state = TaskState::Open;
    }
    let worker = run.worker_mut();
    worker.set_aside = Some(kept.to_owned());
    worker.reasons.clear();
}

/// The held task's work is kept, and the files are about to go back to where it began.
pub fn set_aside(run: &mut Run, id: &TaskId, kept: &KeptWork, going_back: &GoingBack) {
    let worker = run.worker_mut();
    worker.going_back = Some(going_back.clone());
    worker.set_aside = Some(kept.name.clone());
    if let Some(task) = run.tasks.get_mut(id) {
        task.history.kept = Some(kept.clone());
    }
    forget_unfinished_work(run);
}

/// The work since a task was last finished is no longer in the files.
pub fn forget_unfinished_work(run: &mut Run) {
    let worker = run.worker_mut();
    worker.evidence.return_to_last_finished();
    let began_on = worker
        .assignment
        .take()
        .and_then(|assignment| assignment.saved);
    let broken = std::mem::take(&mut worker.evidence.last_finished.broken);

    // Claims go with the work, and what only that work had broken holds again.
    for task in run.tasks.all_mut() {
        if task.state == TaskState::Claimed {
            task.state = TaskState::Open;
        }
    }
    for broken in broken {
        if let Some(task) = run.tasks.get_mut(&broken.id)
            && task.state == TaskState::Open
        {
            task.state = broken.state_before;
        }
    }
    if began_on.is_some() {
        make_good(run, began_on);
    }
}

/// A task's kept work is in the files again.
pub fn forget_kept_work(run: &mut Run, id: &TaskId) {
    if let Some(task) = run.tasks.get_mut(id) {
        task.history.kept = None;
    }
}

/// A task's kept work no longer applies, so it stays under its ref.
pub fn leave_kept_work(run: &mut Run, id: &TaskId) {
    if let Some(task) = run.tasks.get_mut(id)
        && let Some(kept) = &mut task.history.kept
    {
        kept.comes_back = false;
    }
}
