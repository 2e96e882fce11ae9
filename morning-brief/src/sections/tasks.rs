//! "Tasks": where each task stands, and what the agent proposes.

use std::collections::HashMap;

use nightkit_core::base::text::{self, count};
use nightkit_core::base::units::Money;
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::run::{Gate, Run};
use nightkit_core::model::tasks::{Author, Task, TaskList, TaskProof, TaskState};

use crate::layout::{Block, Row, Tone};
use crate::night::Brief;

const PREREQUISITES_SHOWN: usize = 5;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let run = &brief.run;
    let Some(list) = &run.tasks.list else {
        return Vec::new();
    };
    let headings = list.needed_headings();
    let mut tasks: Vec<&Task> = list.tasks.iter().collect();
    // What has landed is under "Delivered", or was merged before.
    tasks.retain(|task| {
        task.history.landing.is_none() || !task.state.is_finished() || brief.delivery.is_none()
    });
    tasks.sort_by_key(|task| display_order(task));
    let task_rows = tasks.iter().map(|task| task_row(run, task, &headings));

    let mut blocks = vec![Block::paragraph(counts_sentence(list))];
    blocks.extend(Block::list("task", 15, task_rows));
    blocks.extend(Block::list(
        "proposal",
        4,
        run.tasks
            .all_proposals()
            .iter()
            .map(|text| proposal_row(text)),
    ));
    blocks
}

fn counts_sentence(list: &TaskList) -> String {
    let mut counts = Vec::new();
    for state in [TaskState::Verified, TaskState::Claimed, TaskState::Open] {
        counts.push(format!("{} {state}", list.count(state)));
    }
    counts.extend(list.rarer_counts());
    let total = count(list.tasks.len(), "task");
    format!("Of {total}: {}.", counts.join(", "))
}

/// A claim that no check bears out matters most, and what earlier nights verified least.
fn display_order(task: &Task) -> u8 {
    match task.state {
        TaskState::Claimed | TaskState::Review | TaskState::Parked => 0,
        TaskState::Verified if task.verified_in.is_some() => 1,
        TaskState::Open => 2,
        TaskState::Verified | TaskState::Skipped => 3,
    }
}

fn proposal_row(text: &str) -> Row {
    Row::new(Tone::Plain, "proposed", text).with_aside("by the agent")
}

fn task_row(run: &Run, task: &Task, headings: &HashMap<&TaskId, &str>) -> Row {
    let rejection = run
        .evidence()
        .last_gate
        .as_ref()
        .and_then(|gate| why_rejected(gate, task));
    let tone = match task.state {
        TaskState::Verified => Tone::Good,
        TaskState::Claimed if rejection.is_some() => Tone::Bad,
        TaskState::Claimed | TaskState::Review | TaskState::Parked => Tone::Warning,
        TaskState::Open | TaskState::Skipped => Tone::Plain,
    };

    let mut asides: Vec<String> = Vec::new();
    match task.state {
        TaskState::Verified => {
            asides.push(task.proof().unwrap_or(TaskProof::Suite).in_words().into())
        }
        TaskState::Review => asides.push("finished, and yours to approve".into()),
        TaskState::Parked if task.history.waits_for_an_answer() => {
            asides.push("it needs your answer".into())
        }
        TaskState::Parked => asides.push("it needs a hint".into()),
        TaskState::Claimed => asides.push(rejection.unwrap_or("not verified").into()),
        TaskState::Open => asides.extend(unfinished_prerequisites(run, task)),
        TaskState::Skipped => {}
    }
    asides.extend(origin(task).map(String::from));
    if task.history.tries > 0 {
        asides.push(text::tries(task.history.tries));
    }
    if let Some(cost) = task.history.cost
        && cost > Money::ZERO
    {
        asides.push(cost.to_string());
    }

    let text = match headings.get(&task.id) {
        Some(heading) => format!("{}. {heading}: {}", task.id, task.description),
        None if task.begins_with_its_id() => task.description.clone(),
        None => format!("{}. {}", task.id, task.description),
    };
    Row::new(tone, task.state.to_string(), text).with_aside(asides.join("; "))
}

/// What there is to say of a task that is not from the task file.
pub fn origin(task: &Task) -> Option<&'static str> {
    Some(match task.added_by? {
        Author::Person => "added by you",
        Author::Agent if task.idle_verify.is_some() => {
            "planned by the agent, with a check that did not fail before the work"
        }
        Author::Agent => "planned by the agent",
    })
}

/// Why the gate rejected a claim that still stands, if it did.
fn why_rejected(gate: &Gate, task: &Task) -> Option<&'static str> {
    if task.state != TaskState::Claimed {
        return None;
    }
    if gate.without_work.contains(&task.id) {
        return Some("no work stands behind it");
    }
    if gate.refuted.iter().any(|check| *check.name == *task.id) {
        return Some("its own check fails");
    }
    None
}

fn unfinished_prerequisites(run: &Run, task: &Task) -> Option<String> {
    let mut ids: Vec<&str> = Vec::new();
    for earlier in task.after.iter().filter_map(|id| run.tasks.get(id)) {
        if !earlier.state.is_finished() {
            ids.push(&earlier.id);
        }
        if ids.len() == PREREQUISITES_SHOWN {
            break;
        }
    }
    if ids.is_empty() {
        return None;
    }
    Some(format!("it waits for task {}", ids.join(", ")))
}
