//! What events do to a plan, and to the metric's curve.

use super::branch::MergeVerdict;
use super::curve::MeasuredTry;
use super::event::GoingBack;
use super::fold_tasks::forget_unfinished_work;
use super::gate::Gate;
use super::plan::Draft;
use super::state::Run;
use crate::model::metric::{Demand, Reading};
use crate::model::tasks::NewTask;

pub fn ask_for_a_plan(run: &mut Run, most: u64) {
    run.planning.draft = Some(Draft::new(run.worker_id(), most));
}

/// The agent's `handoff add` goes into the plan that it was asked for, or else is a proposal.
pub fn hear_of_tasks(run: &mut Run, tasks: &[NewTask]) {
    let worker = run.worker_id();
    for task in tasks {
        let draft = run.planning.draft.as_mut();
        let own_draft = draft.filter(|draft| draft.worker == worker);
        let is_planned = own_draft.is_some_and(|draft| draft.add(task).is_ok());
        run.tasks.note_proposal(&task.description, is_planned);
    }
}

/// The plan's tasks have just been added.
pub fn take_the_plan(run: &mut Run) {
    run.planning.draft = None;
    run.planning.refused_for = None;
    run.worker_mut().end_streaks_with_iteration();
}

pub fn refuse_the_plan(run: &mut Run, why: Option<&String>) {
    run.planning.draft = None;
    if let Some(why) = why {
        run.planning.refused_for = Some(why.clone());
        run.planning.failures += 1;
    }
}

/// Notes what `gate` has measured. `is_kept` says whether it finishes the work.
pub fn note_measurement(run: &mut Run, gate: &Gate, is_kept: bool) {
    let Some(measurement) = &gate.measurement else {
        return;
    };
    run.curve.better = measurement.better;
    run.curve.target = measurement.target;
    if let Reading::First(first) = &measurement.reading {
        run.curve.first = Some(first.clone());
        run.curve.tries.clear();
        run.worker_mut().evidence.best = Some(first.clone());
        return;
    }
    if run.is_before_work() {
        return;
    }
    let worker = run.worker();
    let iteration = worker.open_iterations.last().map(|open| open.number);
    let mut new = MeasuredTry {
        iteration: iteration.unwrap_or(run.ledger.iterations),
        worker: run.worker_id(),
        figure: None,
        is_kept,
        new_best: None,
        said: worker.last_words().map(String::from),
        changed: measurement.changed.clone(),
        outcome: String::new(),
        set_aside: None,
    };
    new.take_outcome(gate, measurement, is_kept);
    if let Some(best) = &new.new_best {
        let worker = run.worker_mut();
        worker.evidence.best = Some(best.clone());
        for iteration in &mut worker.open_iterations {
            iteration.has_a_gain = true;
        }
    }
    if is_kept && run.own_branch().is_none() {
        run.worker_mut().notes.use_up_checkpoints();
    }
    if measurement.demand == Demand::Gain || new.figure.is_some() {
        run.curve.add(new);
    }
}

/// The figure that counts for work which has gone through the queue is that of its merge.
pub fn note_merge(run: &mut Run, verdict: &MergeVerdict) {
    let Some(measurement) = &verdict.gate.measurement else {
        return;
    };
    if let Some(mut last) = run.curve.take_last_of(run.worker_id()) {
        last.take_outcome(&verdict.gate, measurement, verdict.objection.is_none());
        run.curve.tries.push(last);
    }
}

/// Work that belongs to no task is kept under a ref, and is about to leave the files.
pub fn discard(run: &mut Run, going_back: &GoingBack) {
    if let Some(last) = run.curve.last_of(run.worker_id())
        && !last.is_kept
    {
        last.set_aside = Some(going_back.kept.clone());
    }
    let worker = run.worker_mut();
    worker.going_back = Some(going_back.clone());
    worker.set_aside = Some(going_back.kept.clone());
    worker.sent_back = None;
    worker.reasons.clear();
    worker.notes.use_up_checkpoints();
    forget_unfinished_work(run);
}
