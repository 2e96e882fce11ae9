//! What each task waits for, and whether that gives an order in which the tasks can be done.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::naming::{Names, NoSuchTask, without_marks};
use super::task::{Origin, Task};
use crate::base::text;
use crate::model::ids::TaskId;

/// How many tasks of a circle are named.
const TASKS_NAMED: usize = 10;

/// Spec Kit's "(depends on T012, T013)".
static DEPENDS_ON: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\(depends on[^)]*"));
static SPEC_KIT_ID: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\bT\d+[a-z]?\b"));

/// Turns the names that Markdown tasks wait for into ids. Refuses a duplicate id, and an `after:`
/// that names no task, could mean two, or goes in a circle.
pub fn settle_order(tasks: &mut [Task]) -> Result<(), String> {
    let names = Names::of(tasks);
    let mut settled = Vec::new();
    for task in tasks.iter() {
        let mut after = task.after.clone();
        if matches!(task.origin, Origin::Markdown(_)) {
            for name in &mut after {
                match names.find(name) {
                    Ok(earlier) => *name = earlier.id.clone(),
                    Err(NoSuchTask::Unknown(_)) => {}
                    Err(two) => return Err(format!("task {} has an `after:`, and {two}", task.id)),
                }
            }
            add_those_in_its_words(&mut after, task, &names);
        }
        settled.push(after);
    }
    for (task, after) in tasks.iter_mut().zip(settled) {
        task.after = after;
    }
    check_order(tasks)
}

/// Whether `now`, as it was just parsed, waits for what `frozen` does. `names` are those of the
/// frozen list.
pub fn waits_as_before(frozen: &Task, now: &Task, names: &Names) -> bool {
    if !matches!(now.origin, Origin::Markdown(_)) {
        return now.after == frozen.after;
    }
    let mut after = Vec::new();
    for name in &now.after {
        match names.find(name) {
            Ok(earlier) => after.push(earlier.id.clone()),
            Err(_) if without_marks(name).parse::<u64>().is_ok() => return false,
            // It is one of the agent's notes, such as "After: 1.5".
            Err(_) => {}
        }
    }
    add_those_in_its_words(&mut after, frozen, names);
    after == frozen.after
}

/// Only earlier tasks count, since these are words that nobody has checked for a circle.
fn add_those_in_its_words(after: &mut Vec<TaskId>, task: &Task, names: &Names) {
    if !task.own_id.as_ref().is_some_and(|id| id.starts_with('T')) {
        return;
    }
    let Some(clause) = DEPENDS_ON.find(&task.description) else {
        return;
    };
    for name in SPEC_KIT_ID.find_iter(clause.as_str()) {
        if let Ok(other) = names.find(name.as_str())
            && names.index_of(other) < names.index_of(task)
            && !after.contains(&other.id)
        {
            after.push(other.id.clone());
        }
    }
}

fn check_order(tasks: &[Task]) -> Result<(), String> {
    let followers = followers_of_each(tasks)?;
    let mut unmet: HashMap<&TaskId, usize> = tasks
        .iter()
        .map(|task| (&task.id, task.after.len()))
        .collect();
    let mut ready: Vec<&TaskId> = Vec::new();
    for task in tasks.iter().filter(|task| task.after.is_empty()) {
        ready.push(&task.id);
    }
    while let Some(done) = ready.pop() {
        for &follower in &followers[done] {
            let left = unmet.entry(follower).or_insert(1);
            *left -= 1;
            if *left == 0 {
                ready.push(follower);
            }
        }
    }
    let stuck = tasks.iter().filter(|task| unmet[&task.id] > 0);
    let stuck: Vec<&str> = stuck.take(TASKS_NAMED).map(|task| &*task.id).collect();
    if stuck.is_empty() {
        return Ok(());
    }
    Err(format!(
        "the `after:` lines go in a circle, so these tasks could never begin: {}",
        stuck.join(", ")
    ))
}

fn followers_of_each(tasks: &[Task]) -> Result<HashMap<&TaskId, Vec<&TaskId>>, String> {
    let mut followers = HashMap::new();
    for task in tasks {
        if followers.insert(&task.id, Vec::new()).is_some() {
            return Err(format!(
                "two tasks have the id `{}`; give each its own",
                task.id
            ));
        }
    }
    for task in tasks {
        for earlier in &task.after {
            let Some(waiting) = followers.get_mut(earlier) else {
                return Err(format!(
                    "task {} comes `after: {}`, which is the id of no task",
                    task.id,
                    text::clip(earlier, 80)
                ));
            };
            waiting.push(&task.id);
        }
    }
    Ok(followers)
}
