//! The handoff's "Verified" section: what the evidence shows, and nothing that anyone merely says.

use nightkit_core::base::text;
use nightkit_core::model::ids;
use nightkit_core::model::run::{Gate, Run, Verdict};
use nightkit_core::model::tasks::{Task, TaskList, TaskState};

use crate::markdown;

const TASKS_LISTED: usize = 50;
const NAME_LIMIT: usize = 200;

/// `run` is `None` if the record cannot be read.
pub fn body(run: Option<&Run>) -> String {
    let Some(run) = run else {
        return "Unknown: the record cannot be read.".to_owned();
    };
    let mut items = Vec::new();
    if let Some(gate) = &run.evidence().last_gate {
        items.extend(gate_items(gate));
    }
    if let Some(list) = &run.tasks.list {
        items.extend(task_items(list));
    }
    if items.is_empty() {
        return "Nothing yet. `handoff write` fills this section from the gate's evidence."
            .to_owned();
    }
    markdown::as_list(items)
}

fn gate_items(gate: &Gate) -> Vec<String> {
    let mut items = Vec::new();
    if gate.verdict != Verdict::Pass {
        items.push("The last gate did not pass as a whole".to_owned());
    }
    let on_tree = match gate.trees.first() {
        Some(tree) => format!(" on tree {}", ids::short(tree)),
        None => String::new(),
    };
    for check in &gate.checks {
        if check.status == Verdict::Pass && !check.hidden {
            let name = text::clip(&check.name, NAME_LIMIT);
            items.push(format!("Check \"{name}\" passed{on_tree}"));
        }
    }
    items
}

fn task_items(list: &TaskList) -> Vec<String> {
    let verified: Vec<&Task> = list
        .tasks
        .iter()
        .filter(|task| task.state == TaskState::Verified)
        .collect();
    let mut items = Vec::new();
    for task in verified.iter().take(TASKS_LISTED) {
        let description = text::clip(&task.description, NAME_LIMIT);
        items.push(format!("Task {}: {description}", task.id));
    }
    if verified.len() > TASKS_LISTED {
        items.push(text::count(verified.len() - TASKS_LISTED, "more task"));
    }
    items
}
