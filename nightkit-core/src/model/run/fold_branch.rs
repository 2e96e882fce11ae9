//! What events do to the night's branch.

use super::branch::Unlanded;
use super::gate::Gate;
use super::state::Run;
use super::{fold_tasks, fold_workers};
use crate::base::clock::Time;
use crate::model::ids::CommitId;
use crate::model::tasks::Landing;
use crate::model::tree::SavedTree;

/// Notes which boxes the person's own task file has ticked, now that it has been read.
pub fn remember_ticks(run: &mut Run) {
    let ticked = run.tasks.all().iter().filter(|task| task.ticked);
    if let Some(branch) = &mut run.branch {
        branch.ticked_at_home = ticked.map(|task| task.id.clone()).collect();
    }
}

/// From the stop on, the task file is the person's own again.
pub fn return_home(run: &mut Run) {
    if run.own_branch().is_some() && !run.has_stopped() {
        run.tasks.list = run.tasks_as_at_home();
    }
}

/// Notes that the work which `gate` finishes is to become a commit.
pub fn await_landing(run: &mut Run, gate: &Gate) {
    let (Some(_), Some(tree)) = (run.own_branch(), gate.trees.first()) else {
        return;
    };
    let worker = run.worker();
    let mut work = worker.unlanded.clone().unwrap_or_default();
    work.tree = tree.clone();
    work.take_results_of(gate);
    work.passed_on = worker.base.as_ref().map(|base| base.commit.clone());
    work.agents_history = gate.good.as_ref().map(|good| good.commit.clone());
    if work.assignment.is_none() {
        work.assignment.clone_from(&worker.assignment);
    }
    for task in gate.finished() {
        // A task that this work broke and mended has its commit already.
        if !worker.evidence.last_finished.has_broken(task) {
            work.tasks.push(task.clone());
        }
    }
    work.breaks
        .extend_from_slice(&worker.evidence.last_finished.broken);
    let tasks_case = gate.in_review.first().map(|review| &review.case);
    if let Some(case) = tasks_case.or(gate.review.as_ref()) {
        work.review = Some(case.clone());
    }
    if let Some(said) = worker.last_words() {
        work.said = Some(said.to_owned());
    }
    run.worker_mut().unlanded = Some(work);
}

/// The finished work is `commit` now, or needed none.
pub fn land(run: &mut Run, at: Time, commit: Option<&CommitId>) {
    run.queue.leave(run.worker_id(), at);
    let Unlanded { tasks, merged, .. } = run.worker_mut().unlanded.take().unwrap_or_default();
    if merged.is_some() {
        // Its evidence is of its own work alone, until it has moved to the tip.
        run.worker_mut().base = None;
    }
    let (Some(branch), Some(commit)) = (&mut run.branch, commit) else {
        return;
    };
    branch.tip = commit.clone();
    for task in run.tasks.named_mut(&tasks) {
        task.history.landing = Some(Landing {
            commit: commit.clone(),
            base: branch.base.clone(),
            is_merged: false,
        });
    }
    run.tasks.landed.extend(tasks);
    match merged {
        Some(verdict) => run.at_tip = verdict.evidence,
        None => fold_workers::speak_for_the_tip(run),
    }

    let worker = run.worker_mut();
    worker.notes.use_up_checkpoints();
    // Going back must not take the work tree's `HEAD` from before this commit.
    stand_on(&mut worker.evidence.good, commit);
    if let Some(assignment) = &mut worker.assignment {
        stand_on(&mut assignment.saved, commit);
    }
}

fn stand_on(saved: &mut Option<SavedTree>, commit: &CommitId) {
    if let Some(saved) = saved {
        saved.head = Some(commit.clone());
        saved.branch = None;
        saved.index = None;
    }
}

/// The work tree was gone, and all in it that had not landed.
pub fn lose_work_tree(run: &mut Run) {
    fold_tasks::forget_unfinished_work(run);
    let is_alone = !run.has_several_workers();
    let worker = run.worker_mut();
    worker.going_back = None;
    if !is_alone {
        worker.base = None;
    }
}
