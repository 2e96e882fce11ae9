//! What the person's word does to the tasks, and to the work that is under way.

use super::assignment::Intervention;
use super::state::Run;
use super::stop::WaitCause;
use crate::base::clock::Time;
use crate::model::ids::TaskId;
use crate::model::paths::MISSION;
use crate::model::tasks::{Task, TaskDecision, TaskList};

pub fn add_task(run: &mut Run, at: Time, task: &Task) {
    let list = run.tasks.list.get_or_insert_with(|| TaskList {
        source: MISSION.into(),
        is_beside_prose: true,
        ..TaskList::default()
    });
    list.tasks.push(task.clone());
    for worker in run.workers.values_mut() {
        worker.evidence.open_when_good.push(task.id.clone());
    }
    end_wait(run, at, WaitCause::Answer);
}

pub fn decide(run: &mut Run, at: Time, id: &TaskId, decision: &TaskDecision) {
    if let Some(list) = &mut run.tasks.list {
        list.decide(id, decision);
    }
    for worker in run.workers.values_mut() {
        let broken = &mut worker.evidence.last_finished.broken;
        broken.retain(|task| task.id != *id);
        if let TaskDecision::Reopen { .. } = decision
            && let Some(assignment) = &mut worker.assignment
            && assignment.task == *id
            && let Some(open_try) = &mut assignment.open_try
        {
            open_try.intervention = Some(Intervention::Reopened);
            worker.end_streaks_with_iteration();
        }
    }
    end_wait(run, at, WaitCause::Answer);
}

/// A question that is answered before the try that asked it has ended parks nothing.
pub fn answer(run: &mut Run, question: &str) {
    for worker in run.workers.values_mut() {
        if let Some(open_try) = worker.open_try_mut()
            && open_try.questions.iter().any(|asked| asked == question)
        {
            open_try.questions.retain(|asked| asked != question);
            open_try.intervention.get_or_insert(Intervention::Answered);
            worker.end_streaks_with_iteration();
        }
    }
}

/// The loop is expected back from now on. If it has to go on waiting, its guard says so again.
pub fn end_wait(run: &mut Run, at: Time, cause: WaitCause) {
    let workers = run.workers.values_mut();
    let declared = workers.map(|worker| &mut worker.declared_wait);
    for wait in declared.chain([&mut run.schedule.declared_wait]).flatten() {
        if wait.cause == cause {
            wait.until = wait.until.min(at);
        }
    }
}
