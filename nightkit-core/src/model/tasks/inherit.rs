//! What a task file that is read again takes over from the list before it.

use std::collections::{HashMap, HashSet};

use super::{Task, TaskState, review};

/// Gives each task whose text is unchanged the state that it had in `old`, unless its box says otherwise now.
pub fn inherit(tasks: &mut [Task], old: &[Task]) {
    let pairs = review::pair(old, tasks).into_iter().zip(old);
    let pairs: HashMap<usize, &Task> = pairs
        .filter_map(|(place, was)| Some((place?, was)))
        .collect();
    if counts_by_old_ids(tasks, &pairs) {
        let mut next = old
            .iter()
            .filter_map(|was| was.id.parse::<u32>().ok())
            .max()
            .map_or(0, u64::from);
        for (place, task) in tasks.iter_mut().enumerate() {
            next += u64::from(!pairs.contains_key(&place));
            task.id = pairs
                .get(&place)
                .map_or_else(|| next.to_string(), |was| was.id.clone());
        }
    }
    for (place, was) in pairs {
        take_over(&mut tasks[place], was);
    }
}

fn take_over(task: &mut Task, was: &Task) {
    // A note after a ticked task is the agent's bookkeeping. After an open one it is more to do.
    let same_text = task.description == was.description || task.ticked;
    // New criteria or steps that no check speaks for are more to do as well.
    let same_demands = task.criteria == was.criteria && task.steps.len() == was.steps.len();
    let same_work = same_text && (same_demands || task.verify.is_some());
    let is_unticked = was.ticked && !task.ticked;
    let is_newly_ticked = task.ticked && !was.ticked;
    if !same_work || is_unticked {
        if was.ticked {
            // The tick is left over from work that is no longer enough.
            task.state = TaskState::Open;
        }
        return;
    }
    task.history = was.history.clone();
    if was.state.is_said_done() {
        let same_terms = task.verify == was.verify && same_demands;
        task.state = if same_terms {
            was.state
        } else {
            TaskState::Claimed
        };
        task.claimed_from.clone_from(&was.claimed_from);
    } else if is_newly_ticked {
        task.history.parked = None;
    } else {
        // Any tick is left over from work that was set aside.
        task.state = was.state;
    }
}

/// Gives the tasks fresh tries for a new run. One that waits for an answer goes on waiting.
pub fn refresh_tries(tasks: &mut [Task]) {
    for task in tasks {
        let is_out_of_tries =
            task.state == TaskState::Parked && !task.history.waits_for_an_answer();
        if is_out_of_tries || task.state == TaskState::Open {
            task.reopen();
        }
    }
}

/// Whether the ids come from the order of the file, and every `after:` in it was written for the old order.
fn counts_by_old_ids(tasks: &[Task], pairs: &HashMap<usize, &Task>) -> bool {
    let kept: HashSet<&String> = pairs.values().map(|was| &was.id).collect();
    let is_as_written = |(place, task): (usize, &Task)| {
        task.id == (place + 1).to_string()
            && task.after == pairs.get(&place).map_or(&[][..], |was| &was.after)
            && task.after.iter().all(|id| kept.contains(id))
    };
    tasks.iter().any(|task| !task.after.is_empty()) && tasks.iter().enumerate().all(is_as_written)
}
