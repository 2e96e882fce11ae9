//! What a task file that is read again takes over from the list before it.

use std::collections::HashSet;

use super::naming::without_marks;
use super::pairing::pair;
use super::task::{Task, TaskState};

/// Gives each task whose text is unchanged the state that it had in `old`, unless its box says
/// otherwise now.
pub fn inherit(tasks: &mut [Task], old: &[Task]) {
    let predecessors = find_predecessors(tasks, old);
    for (task, predecessor) in tasks.iter_mut().zip(predecessors) {
        if let Some(was) = predecessor {
            take_over(task, was);
        }
    }
}

/// For each of `tasks`, the task of `old` that it was.
fn find_predecessors<'a>(tasks: &[Task], old: &'a [Task]) -> Vec<Option<&'a Task>> {
    let mut predecessors = vec![None; tasks.len()];
    for (was, new_index) in old.iter().zip(pair(old, tasks)) {
        if let Some(index) = new_index {
            predecessors[index] = Some(was);
        }
    }
    predecessors
}

/// Whether the ids come from the order of the file, and every `after:` in it was written for the
/// old order.
fn counts_by_old_ids(tasks: &[Task], predecessors: &[Option<&Task>]) -> bool {
    if tasks.iter().all(|task| task.after.is_empty()) {
        return false;
    }
    let surviving_ids: HashSet<&str> = predecessors.iter().flatten().map(|was| &*was.id).collect();
    for (index, task) in tasks.iter().enumerate() {
        let is_numbered_by_order = *task.id == (index + 1).to_string();
        let after: Vec<&str> = task.after.iter().map(|name| without_marks(name)).collect();
        let waits_as_before = match predecessors[index] {
            Some(was) => after == Vec::from_iter(was.after.iter().map(|id| &**id)),
            None => after.is_empty(),
        };
        let waits_for_survivors = after.iter().all(|id| surviving_ids.contains(id));
        if !(is_numbered_by_order && waits_as_before && waits_for_survivors) {
            return false;
        }
    }
    true
}

/// Where `after:` lines count by the old order, gives each task the id that it had, and each new
/// one a number that none had.
pub fn keep_old_ids(tasks: &mut [Task], old: &[Task]) {
    let old = &old[..old.partition_point(Task::is_in_the_file)];
    let predecessors = find_predecessors(tasks, old);
    let had_numbers = old.iter().all(|was| was.place.is_none());
    if !had_numbers || !counts_by_old_ids(tasks, &predecessors) {
        return;
    }
    let old_numbers = old.iter().filter_map(|was| was.id.parse::<u32>().ok());
    let mut highest = u64::from(old_numbers.max().unwrap_or(0));
    for (task, predecessor) in tasks.iter_mut().zip(predecessors) {
        if let Some(was) = predecessor {
            task.id = was.id.clone();
        } else {
            highest += 1;
            task.id = highest.to_string().into();
        }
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
    let held_with = task.history.skipped_with.take();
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
    } else if task.on_hold != was.on_hold && !task.ticked {
        // The file has put it on hold, or has let it go.
        task.history.parked = None;
        task.history.skipped_with = held_with;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(descriptions: &[&str]) -> Vec<Task> {
        let mut tasks = Vec::new();
        for (index, &description) in descriptions.iter().enumerate() {
            tasks.push(Task {
                id: (index + 1).to_string().into(),
                description: description.into(),
                ..Task::default()
            });
        }
        tasks
    }

    #[test]
    fn a_task_that_is_put_first_does_not_change_what_the_others_wait_for() {
        let mut old = numbered(&["a", "b"]);
        old[1].after = vec!["1".into()];
        let mut tasks = numbered(&["new", "a", "b"]);
        tasks[2].after = vec!["1".into()];

        keep_old_ids(&mut tasks, &old);

        let ids: Vec<&str> = tasks.iter().map(|task| &*task.id).collect();
        assert_eq!(ids, ["3", "1", "2"]);
    }

    #[test]
    fn a_task_stays_verified_only_while_its_box_and_its_check_do() {
        let mut old = numbered(&["same", "new check", "unticked"]);
        for task in &mut old {
            task.ticked = true;
            task.state = TaskState::Verified;
        }
        let mut tasks = old.clone();
        tasks[0].state = TaskState::Claimed;
        tasks[1].verify = Some("make".into());
        tasks[2].ticked = false;

        inherit(&mut tasks, &old);

        assert_eq!(tasks[0].state, TaskState::Verified);
        assert_eq!(tasks[1].state, TaskState::Claimed);
        assert_eq!(tasks[2].state, TaskState::Open);
    }
}
