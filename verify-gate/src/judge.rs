//! What the results mean for the verdict and the tasks. Nothing here looks at the world.

use nightkit_core::model::ids::{TaskId, WorkId};
use nightkit_core::model::metric::Reading;
use nightkit_core::model::run::{CheckResult, Gate, OpenTry, Run, TaskInReview, Verdict};
use nightkit_core::model::tasks::{ReviewCase, Task, TaskProof, TaskState};

use crate::own_checks::OwnResults;

#[cfg(test)]
mod tests;

/// How many failing tasks keep their output in the record.
const OUTPUTS_KEPT: usize = 5;

/// What was seen of the tasks, beside the checks.
pub struct TaskFacts<'a> {
    pub own_checks: &'a OwnResults,
    /// Where the work stands.
    pub work: &'a WorkId,
    /// Whether anything has been done since a task was last finished.
    pub has_own_work: bool,
}

/// What a gate makes of one task that is claimed or finished.
enum Standing<'a> {
    /// Nothing changes for it.
    AsItWas,
    /// Its work is done, if the old tests allow.
    Done,
    /// It changed nothing, for the reason that the agent has given.
    DoneWithoutWork(&'a str),
    OwnCheckFails(&'a CheckResult),
    NoWork,
}

/// A task whose work is done, and what a person must see even if no old test is lost.
struct DoneTask {
    id: TaskId,
    review: Option<ReviewCase>,
}

pub fn verdict(gate: &Gate) -> Verdict {
    let reading = gate.measurement.as_ref().map(|it| &it.reading);
    if gate.tampered || matches!(reading, Some(Reading::Unknown(_))) {
        return Verdict::Unknown;
    }
    let statuses = gate.checks.iter().map(|check| check.status);
    let worst = statuses.max().unwrap_or(Verdict::Unknown);
    if gate.is_closed_by_a_rule() {
        worst.max(Verdict::Fail)
    } else {
        worst
    }
}

/// Whether a task would be verified on `gate` with nothing but the general checks to speak for it.
pub fn wants_proof(run: &Run, gate: &Gate) -> bool {
    gate.is_accepted()
        && run
            .tasks
            .in_state(TaskState::Claimed)
            .any(|task| task.verify.is_none())
}

/// Fills in which tasks `gate` verifies, sends to review and turns down, and whether its losses
/// have a reason.
pub fn decide_tasks(gate: &mut Gate, run: &Run, facts: &TaskFacts) {
    if gate.suite.is_none() || gate.tampered {
        return;
    }
    // Whether the losses close the gate depends on which tasks are done, so they come in after.
    let losses = gate.losses.take();
    let done = sort_out_claims(gate, run, facts);
    gate.losses = losses;

    let mut lost_tests = None;
    if let Some(losses) = &mut gate.losses {
        let Some(why) = reason_for_losses(run, &done) else {
            return;
        };
        losses.why = Some(why.into());
        lost_tests = Some(ReviewCase {
            why: why.into(),
            losses: Some(losses.in_words()),
            show: losses.show.clone(),
        });
    }
    if done.is_empty() {
        // Work that is about to be set aside needs no review.
        gate.review = lost_tests.filter(|_| !gate.lacks_its_gain());
        return;
    }
    for DoneTask { id, review } in done {
        match lost_tests.clone().or(review) {
            Some(case) => gate.in_review.push(TaskInReview { task: id, case }),
            None => gate.verified.push(id),
        }
    }
}

/// Notes in `gate` the claims that it turns down, and gives the tasks whose work is done.
fn sort_out_claims(gate: &mut Gate, run: &Run, facts: &TaskFacts) -> Vec<DoneTask> {
    let favoured = claim_that_gets_the_work(run);
    let mut done = Vec::new();
    for task in run
        .tasks
        .all()
        .iter()
        .filter(|task| task.state.is_said_done())
    {
        let id = task.id.clone();
        let gets_the_work = !task.history.has_empty_claim || favoured == Some(&id);
        let facts = TaskFacts {
            has_own_work: facts.has_own_work && gets_the_work,
            ..*facts
        };
        match standing(task, gate, run, &facts) {
            Standing::AsItWas => {}
            Standing::OwnCheckFails(result) => refute(gate, &id, result),
            Standing::NoWork => gate.without_work.push(id),
            Standing::Done => done.push(DoneTask {
                id,
                review: review_still_due(task),
            }),
            Standing::DoneWithoutWork(why) => {
                let case = ReviewCase {
                    why: why.into(),
                    ..ReviewCase::default()
                };
                done.push(DoneTask {
                    id,
                    review: Some(case),
                });
            }
        }
    }
    if !done.is_empty() {
        // Work that undoes an earlier task on purpose does not take that task back.
        gate.without_work.retain(|id| {
            run.tasks
                .get(id)
                .is_some_and(|task| !task.state.is_finished())
        });
    }
    done
}

/// A claim that once had no work behind it is not met by the work of a later one. With no later
/// one, the first such claim is taken to be what the work is for.
fn claim_that_gets_the_work(run: &Run) -> Option<&TaskId> {
    if let Some(held) = run.assigned_id() {
        return Some(held);
    }
    let claimed = || run.tasks.in_state(TaskState::Claimed);
    if claimed().any(|task| !task.history.has_empty_claim) {
        return None;
    }
    claimed().next().map(|task| &task.id)
}

fn standing<'a>(task: &Task, gate: &Gate, run: &'a Run, facts: &TaskFacts<'a>) -> Standing<'a> {
    let own_check = task
        .verify
        .as_ref()
        .and_then(|command| facts.own_checks.get(command));
    if let Some(result) = own_check
        && result.status != Verdict::Pass
    {
        return Standing::OwnCheckFails(result);
    }
    if task.state.is_finished() {
        return if is_undone(task, gate, run, facts) {
            Standing::NoWork
        } else {
            Standing::AsItWas
        };
    }
    if run.assigned_id() == Some(&task.id)
        && !run.worker().open_try().is_none_or(OpenTry::may_finish)
    {
        return Standing::AsItWas;
    }
    if task.verify.is_some() {
        return if own_check.is_some() && run.is_no_worse_than_baseline(gate) {
            Standing::Done
        } else {
            Standing::AsItWas
        };
    }

    let if_accepted = if has_work_behind(task, gate, run, facts) || is_done_in_parts(task, run) {
        Standing::Done
    } else if let Some(why) = reason_for(run, &task.id) {
        Standing::DoneWithoutWork(why)
    } else {
        return Standing::NoWork;
    };
    if gate.is_accepted() {
        if_accepted
    } else {
        Standing::AsItWas
    }
}

/// Once its subtasks are finished, a task may have no work left of its own.
fn is_done_in_parts(task: &Task, run: &Run) -> bool {
    let Some(list) = run.tasks.list.as_ref().filter(|_| task.subtasks > 0) else {
        return false;
    };
    let subtasks = list.subtasks_of(&task.id);
    subtasks.iter().any(|subtask| subtask.state.is_finished())
        && !subtasks.iter().any(Task::is_unfinished)
}

fn has_work_behind(task: &Task, gate: &Gate, run: &Run, facts: &TaskFacts) -> bool {
    let Some(from) = &task.claimed_from else {
        // The person ticked it before the run.
        return true;
    };
    let is_this_runs_claim = run
        .life
        .begun
        .as_ref()
        .is_some_and(|begun| begun.work == *from);
    if is_this_runs_claim {
        facts.has_own_work
    } else {
        !stands_on(from, gate, facts)
    }
}

fn stands_on(work: &WorkId, gate: &Gate, facts: &TaskFacts) -> bool {
    work == facts.work || gate.trees.iter().any(|tree| work.is(tree))
}

/// Whether the work is back where it stood before a finished task that only the general checks
/// spoke for. By day the person may well be looking at the tree from before the night.
fn is_undone(task: &Task, gate: &Gate, run: &Run, facts: &TaskFacts) -> bool {
    let needed_no_work = task
        .history
        .review
        .as_ref()
        .is_some_and(|case| case.losses.is_none());
    if task.verify.is_some() || needed_no_work || !run.is_going() {
        return false;
    }
    let Some(from) = &task.claimed_from else {
        return false;
    };
    if !stands_on(from, gate, facts) {
        return false;
    }
    let a_task_was_finished_here = stands_on(&run.evidence().last_finished.work, gate, facts)
        && run
            .tasks
            .all()
            .iter()
            .any(|task| task.verified_in.is_some());
    !a_task_was_finished_here
}

fn refute(gate: &mut Gate, task: &TaskId, own_check: &CheckResult) {
    let mut result = CheckResult {
        name: task.to_string(),
        ..own_check.clone()
    };
    if gate.refuted.len() >= OUTPUTS_KEPT {
        result.output.clear();
    }
    gate.refuted.push(result);
}

fn reason_for<'a>(run: &'a Run, task: &TaskId) -> Option<&'a str> {
    let reasons = &run.worker().reasons;
    let reason = reasons
        .iter()
        .find(|reason| reason.task.as_ref() == Some(task))?;
    Some(&reason.why)
}

/// A reason opens the gate for a task that is done, so that the loss is before the person as that
/// task's. Only where no task is left to do does any reason serve.
fn reason_for_losses<'a>(run: &'a Run, done: &[DoneTask]) -> Option<&'a str> {
    if !run.works_without_a_task() {
        return done.iter().find_map(|task| reason_for(run, &task.id));
    }
    Some(&run.worker().reasons.first()?.why)
}

/// A task that went from review back to claimed has still not been approved.
fn review_still_due(task: &Task) -> Option<ReviewCase> {
    if task.history.proof == Some(TaskProof::Approved) {
        return None;
    }
    task.history.review.clone()
}
