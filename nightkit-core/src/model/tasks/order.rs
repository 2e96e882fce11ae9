//! Whether the `after:` lines give an order in which the tasks can be done.

use std::collections::HashMap;

use super::task::Task;
use crate::base::text;
use crate::model::ids::TaskId;

/// How many tasks of a circle are named.
const TASKS_NAMED: usize = 10;

/// Refuses a duplicate id, and an `after:` that names no task or goes in a circle.
pub fn check_order(tasks: &[Task]) -> Result<(), String> {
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
