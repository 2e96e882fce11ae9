//! What events do to a worker's place among the others: joining, following the tip, the queue, and
//! leaving.

use super::assignment::OpenTry;
use super::branch::{Base, MergeVerdict, SentBack, Unlanded};
use super::event::Event;
use super::evidence::TipEvidence;
use super::fold_tasks::make_good;
use super::queue::QueuedMerge;
use super::state::Run;
use super::stop::{Departure, Stop};
use super::worker::{Reason, Streaks};
use crate::base::clock::Time;
use crate::model::ids::{CommitId, WorkId, WorkerId};
use crate::model::tasks::{KeptWork, TaskState};
use crate::model::tree::SavedTree;

/// Notes that the selected worker's loop is alive, if `event` shows that.
pub fn note_sign_of_life(run: &mut Run, at: Time, event: &Event) {
    let seen_at = match event {
        Event::EpisodeEnded(end) => end.last_seen.unwrap_or(at),
        Event::WorkerJoined
        | Event::AwaitingOthers { .. }
        | Event::Waiting(_)
        | Event::IterationBegan(_)
        | Event::EpisodeBegan(_)
        | Event::Gated(_)
        | Event::Queued { .. }
        | Event::SentBack { .. }
        | Event::Landed { .. } => at,
        _ => return,
    };
    run.worker_mut().seen_at = seen_at;
}

pub fn join(run: &mut Run) {
    let worker = run.worker_mut();
    if worker.left.take().is_some() {
        worker.streaks = Streaks::default();
        worker.last_episode = None;
    }
}

pub fn leave(run: &mut Run, at: Time, departure: &Departure) {
    unfinish(run, at);
    forget_claims(run);
    if run.own_draft().is_some() {
        run.planning.draft = None;
    }
    let worker = run.worker_mut();
    worker.left = Some(departure.clone());
    worker.assignment = None;
    worker.base = None;
    worker.shell = None;
    worker.declared_wait = None;
    worker.awaits_others = false;
}

/// The selected worker's evidence is that of the tip: it has made the tip, or judged it.
pub fn speak_for_the_tip(run: &mut Run) {
    if run.own_branch().is_some() {
        run.at_tip = TipEvidence::of(run.evidence());
        stand_on_the_tip(run);
    }
}

/// Hands the baseline to the other workers, none of which has begun.
pub fn share_the_baseline(run: &mut Run) {
    speak_for_the_tip(run);
    let own_id = run.worker_id();
    for (id, worker) in &mut run.workers {
        if *id != own_id
            && let Some(tree) = worker.evidence.last_finished.work.tree().cloned()
        {
            worker.evidence.begin_from(&run.at_tip, tree);
        }
    }
}

pub fn stand_on_the_tip(run: &mut Run) {
    let landed = run.tasks.landed.len();
    let base = run.own_branch().map(|branch| Base {
        commit: branch.tip.clone(),
        landed,
    });
    run.worker_mut().base = base;
}

/// The worker's work begins from the tip now, which `saved` keeps.
pub fn move_to_tip(run: &mut Run, saved: &SavedTree) {
    forget_claims(run);
    stand_on_the_tip(run);
    let at_tip = run.at_tip.clone();
    let worker = run.worker_mut();
    worker.evidence.begin_from(&at_tip, saved.tree.clone());
    worker.sent_back = None;
    if let Some(assignment) = &mut worker.assignment {
        assignment.work = WorkId::Tree(saved.tree.clone());
        assignment.saved = Some(saved.clone());
    }
    make_good(run, Some(saved.clone()));
}

/// The agent's claims go, and what its work had broken holds again.
fn forget_claims(run: &mut Run) {
    let last_finished = run.evidence().last_finished.clone();
    for task in run.tasks.all_mut() {
        if task.state != TaskState::Claimed {
            continue;
        }
        if let Some(finished) = last_finished.state_before_breaking(&task.id) {
            task.state = finished;
        } else if task.claimed_from.is_some() {
            task.state = TaskState::Open;
        }
    }
    run.worker_mut().evidence.last_finished.broken.clear();
}

pub fn join_queue(run: &mut Run, at: Time, commit: &CommitId) {
    run.queue.join(run.worker_id(), at);
    if let Some(work) = &mut run.worker_mut().unlanded {
        work.own_commit = Some(commit.clone());
        work.passed_on = None;
        work.merged = None;
    }
}

pub fn merge(run: &mut Run, at: Time, merge: &QueuedMerge) {
    run.queue.set_merge(run.worker_id(), at, merge);
    if let Some(work) = &mut run.worker_mut().unlanded {
        work.passed_on = None;
        work.merged = None;
    }
}

pub fn judge_merge(run: &mut Run, verdict: &MergeVerdict) {
    let tip = run.own_branch().map(|branch| branch.tip.clone());
    let Some(work) = &mut run.worker_mut().unlanded else {
        return;
    };
    if verdict.objection.is_none()
        && let Some(tree) = verdict.gate.trees.first()
    {
        work.passed_on = tip;
        work.tree = tree.clone();
        work.take_results_of(&verdict.gate);
    }
    work.merged = Some(verdict.clone());
}

/// The work is in the worker's files again, on top of the tip.
pub fn send_back(run: &mut Run, at: Time, saved: &SavedTree, why: &SentBack) {
    let work = unfinish(run, at);
    if work.measurement.is_some() {
        run.curve.take_back(run.worker_id(), Some(why));
    }
    let worker = run.worker_mut();
    worker.assignment = work.assignment;
    if let Some(assignment) = &mut worker.assignment {
        assignment.open_try = None;
        // A conflict is no fault of the work. Each needs another landing, so they come to an end.
        if let SentBack::Red { .. } = why {
            if assignment.had_red_merge {
                assignment.open_try = Some(OpenTry {
                    had_its_chance: true,
                    sent_back: Some(why.in_words()),
                    ..OpenTry::default()
                });
            }
            assignment.had_red_merge = true;
        }
    }
    if let Some(review) = work.review {
        worker.reasons.push(Reason {
            task: work.tasks.first().cloned(),
            why: review.why,
        });
    }
    move_to_tip(run, saved);
    run.worker_mut().sent_back = Some(why.clone());
}

/// The work will not land from this worker. The ref `kept` has it, for whoever gets its task next.
pub fn give_up_landing(run: &mut Run, at: Time, kept: &str) {
    let work = unfinish(run, at);
    if work.measurement.is_some() {
        run.curve.take_back(run.worker_id(), None);
    }
    let held = work.assignment.map(|assignment| assignment.task);
    if let Some(id) = held.as_ref().or(work.tasks.first())
        && let Some(task) = run.tasks.get_mut(id)
    {
        task.history.kept = Some(KeptWork {
            name: kept.to_owned(),
            comes_back: true,
        });
    }
    let worker = run.worker_mut();
    worker.assignment = None;
    worker.base = None;
}

/// Takes the worker's finished work out of the queue, and opens its tasks again.
fn unfinish(run: &mut Run, at: Time) -> Unlanded {
    run.queue.leave(run.worker_id(), at);
    let work = run.worker_mut().unlanded.take().unwrap_or_default();
    for task in run.tasks.named_mut(&work.tasks) {
        if task.state.is_said_done() {
            task.state = TaskState::Open;
        }
        task.verified_in = None;
        task.history.proof = None;
        task.history.review = None;
    }
    for broken in &work.breaks {
        if let Some(task) = run.tasks.get_mut(&broken.id)
            && task.state == TaskState::Claimed
        {
            task.state = broken.state_before;
        }
    }
    if work.tasks.is_empty()
        && let Some(case) = &work.review
    {
        run.tasks.reviews.retain(|other| other != case);
    }
    work
}

/// From the stop on there is one view of the run, the first worker's, and it is of the tip.
pub fn stop(run: &mut Run, stop: &Stop) {
    if !run.has_several_workers() || run.has_stopped() {
        return;
    }
    forget_claims(run);
    let last_episode = run.worker().last_episode.clone();
    for worker in run.workers.values_mut() {
        worker.own_tasks.clear();
        worker.awaits_others = false;
    }
    let first = run.workers.entry(WorkerId::FIRST).or_default();
    first.last_episode = last_episode.or(first.last_episode.take());
    if let Some(tree) = &stop.tree {
        first.evidence.begin_from(&run.at_tip, tree.clone());
    }
}
