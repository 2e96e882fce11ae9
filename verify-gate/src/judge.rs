//! What the results mean for the verdict, the charter and the tasks. Nothing here looks at the world.

use std::collections::HashMap;
use std::path::Path;

use nightkit_core::base::text;
use nightkit_core::model::config::{Authority, Charter};
use nightkit_core::model::run::{CheckResult, Gate, Run, Verdict};
use nightkit_core::model::tasks::{ReviewCase, Task, TaskProof, TaskState};
use nightkit_core::sys::git::Change;
use nightkit_core::sys::project::CONFIG;
use nightkit_core::sys::seal;

const PATHS_NAMED: usize = 10;
/// How many failing tasks keep their output in the record.
const OUTPUTS_KEPT: usize = 5;

pub fn verdict(gate: &Gate) -> Verdict {
    if gate.tampered {
        return Verdict::Unknown;
    }
    let of_the_checks = gate
        .checks
        .iter()
        .map(|check| check.status)
        .max()
        .unwrap_or(Verdict::Unknown);
    if gate.is_closed_by_a_rule() {
        of_the_checks.max(Verdict::Fail)
    } else {
        of_the_checks
    }
}

/// How the changes since the run began, and those since the good tree, go beyond the charter.
pub fn breaches(charter: &Charter, since_start: &[Change], since_good: &[Change]) -> Vec<String> {
    // The config is the seal's business.
    let is_work =
        |change: &&Change| change.path != Path::new(CONFIG) && !seal::is_cache(&change.path);
    let mut breaches = Vec::new();
    let beyond: Vec<&Change> = since_start
        .iter()
        .filter(is_work)
        .filter(|it| !charter.lets_edit(&it.path))
        .collect();
    if !beyond.is_empty() {
        let named = beyond
            .iter()
            .take(PATHS_NAMED)
            .map(|it| format!("{} ({})", it.path.display(), it.kind.word()));
        let more =
            (beyond.len() > PATHS_NAMED).then(|| format!("{} more", beyond.len() - PATHS_NAMED));
        let rule = if charter.tier() == Some(Authority::Restart) {
            "lets no file change"
        } else {
            "has no `may_edit` for"
        };
        breaches.push(format!(
            "The charter {rule}: {}",
            named.chain(more).collect::<Vec<String>>().join(", ")
        ));
    }
    let lines: u64 = since_good
        .iter()
        .filter(is_work)
        .map(|change| change.added + change.removed)
        .sum();
    if let Some(most) = charter.line_limit().filter(|&most| lines > most) {
        breaches.push(format!(
            "The charter allows {} to change since the good tree, and {lines} have",
            text::count(most, "line")
        ));
    }
    breaches
}

/// What was seen of the tasks, beside the checks.
pub struct TaskFacts<'a> {
    /// The result of each `verify:` command that was run.
    pub own_checks: &'a HashMap<String, CheckResult>,
    /// Where the work stands.
    pub place: &'a str,
    /// Whether anything has been done since a task was last finished.
    pub has_own_work: bool,
}

/// What a gate makes of one task that is claimed or finished.
#[derive(Debug, PartialEq)]
enum Standing {
    /// Nothing changes for it.
    AsItWas,
    /// Its work is done, if the old tests allow.
    Done,
    /// It changed nothing, and the agent has said why.
    DoneWithoutWork,
    OwnCheckFails,
    NoWork,
}

/// Whether a task would be verified on `gate` with nothing but the general checks to speak for it.
pub fn wants_proof(run: &Run, gate: &Gate) -> bool {
    gate.is_accepted()
        && all_tasks(run).any(|task| task.state == TaskState::Claimed && task.verify.is_none())
}

fn all_tasks(run: &Run) -> impl Iterator<Item = &Task> {
    run.tasks.iter().flat_map(|list| &list.tasks)
}

/// Fills in which tasks `gate` verifies, sends to review and turns down, and whether its losses have a reason.
pub fn tasks(gate: &mut Gate, run: &Run, facts: &TaskFacts) {
    if gate.suite.is_none() || gate.tampered {
        return;
    }
    // Whether the losses close the gate depends on which tasks are done, so they come in afterwards.
    let losses = gate.losses.take();
    let claim_that_gets_the_work = claim_that_gets_the_work(run);
    let mut done = Vec::new();
    for task in all_tasks(run).filter(|task| task.state.is_said_done()) {
        let gets_the_work =
            !task.history.has_empty_claim || claim_that_gets_the_work == Some(&task.id);
        match standing(task, gate, run, facts, facts.has_own_work && gets_the_work) {
            Standing::AsItWas => {}
            Standing::OwnCheckFails => refute(gate, task, facts),
            Standing::NoWork => gate.baseless.push(task.id.clone()),
            how => done.push((task, how)),
        }
    }
    if !done.is_empty() {
        // Work that undoes an earlier task on purpose does not take that task back.
        gate.baseless
            .retain(|id| run.task(id).is_some_and(|task| !task.state.is_finished()));
    }

    gate.losses = losses;
    let mut lost = None;
    if let Some(losses) = &mut gate.losses {
        losses.why = reason_for_losses(run, &done);
        let Some(why) = losses.why.clone() else {
            return;
        };
        lost = Some(ReviewCase {
            why,
            losses: Some(losses.in_words()),
            show: losses.show.clone(),
        });
    }
    if done.is_empty() {
        gate.review = lost;
        return;
    }
    for (task, how) in done {
        match lost
            .clone()
            .or_else(|| other_case_for_review(task, &how, run))
        {
            Some(case) => gate.in_review.push((task.id.clone(), case)),
            None => gate.verified.push(task.id.clone()),
        }
    }
}

/// A claim that once had no work behind it is not met by the work of a later one. With no later one, the first such
/// claim is taken to be what the work is for.
fn claim_that_gets_the_work(run: &Run) -> Option<&String> {
    let claimed = || all_tasks(run).filter(|task| task.state == TaskState::Claimed);
    if let Some(held) = run.assigned_task() {
        return Some(&held.id);
    }
    if claimed().any(|task| !task.history.has_empty_claim) {
        return None;
    }
    claimed().next().map(|task| &task.id)
}

fn standing(
    task: &Task,
    gate: &Gate,
    run: &Run,
    facts: &TaskFacts,
    has_own_work: bool,
) -> Standing {
    let own_check = task
        .verify
        .as_ref()
        .and_then(|command| facts.own_checks.get(command));
    if own_check.is_some_and(|own| own.status != Verdict::Pass) {
        return Standing::OwnCheckFails;
    }
    if task.state.is_finished() {
        return if is_undone(task, gate, run, facts) {
            Standing::NoWork
        } else {
            Standing::AsItWas
        };
    }
    let is_held = run.assigned_task().is_some_and(|held| held.id == task.id);
    if is_held && run.attempt().is_some_and(|attempt| attempt.only_asks()) {
        return Standing::AsItWas;
    }
    if task.verify.is_some() {
        return if own_check.is_some() && run.tolerates(gate) {
            Standing::Done
        } else {
            Standing::AsItWas
        };
    }
    let has_work = match &task.claimed_from {
        // The person ticked it before the run.
        None => true,
        Some(from) if run.begun.as_ref().is_some_and(|begun| begun.place == *from) => has_own_work,
        // An earlier run claimed it.
        Some(from) => !stands_on(from, gate, facts),
    };
    if !has_work && reason_for(run, task).is_none() {
        return Standing::NoWork;
    }
    match (gate.is_accepted(), has_work) {
        (false, _) => Standing::AsItWas,
        (true, true) => Standing::Done,
        (true, false) => Standing::DoneWithoutWork,
    }
}

fn stands_on(place: &String, gate: &Gate, facts: &TaskFacts) -> bool {
    place == facts.place || gate.trees.contains(place)
}

/// Whether the work is back where it stood before a finished task that only the general checks spoke for. By day the
/// person may well be looking at the tree from before the night.
fn is_undone(task: &Task, gate: &Gate, run: &Run, facts: &TaskFacts) -> bool {
    let needed_no_work = task
        .history
        .review
        .as_ref()
        .is_some_and(|case| case.losses.is_none());
    if task.verify.is_some() || needed_no_work || !run.is_going() {
        return false;
    }
    if !task
        .claimed_from
        .as_ref()
        .is_some_and(|from| stands_on(from, gate, facts))
    {
        return false;
    }
    let a_task_was_finished_here = stands_on(&run.last_finished.place, gate, facts)
        && all_tasks(run).any(|it| it.verified_in.is_some());
    !a_task_was_finished_here
}

fn refute(gate: &mut Gate, task: &Task, facts: &TaskFacts) {
    let Some(own) = task
        .verify
        .as_ref()
        .and_then(|command| facts.own_checks.get(command))
    else {
        return;
    };
    let output = if gate.refuted.len() < OUTPUTS_KEPT {
        own.output.clone()
    } else {
        String::new()
    };
    gate.refuted.push(CheckResult {
        name: task.id.clone(),
        output,
        ..own.clone()
    });
}

fn reason_for(run: &Run, task: &Task) -> Option<String> {
    run.reasons
        .iter()
        .find(|reason| reason.task.as_ref() == Some(&task.id))
        .map(|reason| reason.why.clone())
}

/// A reason opens the gate for a task that is done, so that the loss is before the person as that task's. Only where
/// no task is left to do does any reason serve.
fn reason_for_losses(run: &Run, done: &[(&Task, Standing)]) -> Option<String> {
    if run.has_tasks_to_do() {
        return done.iter().find_map(|(task, _)| reason_for(run, task));
    }
    run.reasons.first().map(|reason| reason.why.clone())
}

fn other_case_for_review(task: &Task, how: &Standing, run: &Run) -> Option<ReviewCase> {
    if *how == Standing::DoneWithoutWork {
        return Some(ReviewCase {
            why: reason_for(run, task)?,
            ..ReviewCase::default()
        });
    }
    // A task that went from review back to claimed has still not been approved.
    if task.history.proof == Some(TaskProof::Approved) {
        None
    } else {
        task.history.review.clone()
    }
}
