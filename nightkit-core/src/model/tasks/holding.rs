//! Tasks that their file does not want tonight: Kiro's optional ones, and those that are blocked.

use std::collections::HashMap;

use super::task::{Task, TaskState};
use crate::model::ids::TaskId;

/// Skips the open tasks that are on hold, and puts on hold whatever waits for them.
pub fn skip_those_on_hold(tasks: &mut [Task]) {
    let mut followers = HashMap::<TaskId, Vec<usize>>::new();
    let mut queue = Vec::new();
    for (index, task) in tasks.iter().enumerate() {
        if task.ticked || (task.dropped && !task.on_hold) {
            continue;
        }
        for earlier in &task.after {
            followers.entry(earlier.clone()).or_default().push(index);
        }
        if task.on_hold {
            queue.push(index);
        }
    }
    while let Some(index) = queue.pop() {
        let held = &mut tasks[index];
        held.state = TaskState::Skipped;
        let cause = held.history.skipped_with.clone();
        let cause = cause.unwrap_or_else(|| held.id.clone());
        for follower in followers.remove(&held.id).unwrap_or_default() {
            if !tasks[follower].on_hold {
                tasks[follower].on_hold = true;
                tasks[follower].history.skipped_with = Some(cause.clone());
                queue.push(follower);
            }
        }
    }
}
