//! The prompt's section on where to begin.

use nightkit_core::base::text;
use nightkit_core::model::run::{EpisodeEnd, Outcome, Run};
use nightkit_core::model::tasks::{Task, TaskState};

use crate::markdown::quoted;

const TASK_TEXT_LIMIT: usize = 500;
const NO_TASK_LEFT: &str =
    "No task is left. What remains is to make the checks pass on the files as they stand.\n";

/// `noted_next` is the next action as the handoff has it.
pub fn section(run: &Run, noted_next: Option<&str>) -> String {
    let mut paragraphs = Vec::new();
    if let Some(last) = &run.worker().last_episode {
        paragraphs.extend(early_end(last));
    }
    paragraphs.extend(work_to_do(run));

    // A note from before this task was given is about another one.
    let is_new_task = run
        .assigned_task()
        .is_some_and(|task| task.history.failed.is_empty());
    if let Some(noted) = noted_next
        && !noted.is_empty()
        && !is_new_task
    {
        let caveat = match run.assigned_task() {
            Some(_) => "a claim, and perhaps about an earlier task",
            None => "a claim",
        };
        let noted = quoted(noted);
        paragraphs.push(format!(
            "The next action, as the last operator saw it ({caveat}):\n{noted}"
        ));
    }
    paragraphs.join("\n")
}

fn early_end(last: &EpisodeEnd) -> Option<String> {
    if last.outcome == Outcome::Ok {
        return None;
    }
    let mut text = format!("The last shift ended early ({}).", last.outcome);
    if last.checkpoints == 0 {
        text += " It left no checkpoint, so the files may be ahead of the handoff.";
    }
    Some(text + "\n")
}

fn work_to_do(run: &Run) -> Option<String> {
    if let Some(task) = run.assigned_task() {
        let subtasks = run.tasks.list.as_ref()?.subtasks_of(&task.id);
        return Some(orders(task, subtasks, run.max_tries()));
    }
    if let Some(task) = run.next_task() {
        let description = text::clip(&task.description, TASK_TEXT_LIMIT);
        return Some(format!("The next task is {}: {description}\n", task.id));
    }
    if !run.tasks.is_open_ended() && !run.tasks.has_unfinished() {
        return Some(NO_TASK_LEFT.to_owned());
    }
    None
}

/// What to do with the assigned task, and when to stop.
fn orders(task: &Task, subtasks: &[Task], max_tries: Option<u64>) -> String {
    let description = text::clip(&task.description, TASK_TEXT_LIMIT);
    let mut text = format!("Do task {}, and no other: {description}\n", task.id);
    let to_do = ids_as_words(subtasks, TaskState::is_to_do);
    if !to_do.is_empty() {
        text += "Its subtasks are part of it. Do them first, and claim them with it.\n";
    }
    let skipped = ids_as_words(subtasks, |state| state == TaskState::Skipped);
    if !skipped.is_empty() {
        text += &format!("Leave out the subtasks that are skipped:{skipped}.\n");
    }
    if let Some(most) = max_tries {
        let this_try = task.history.tries + 1;
        text += &format!("This is try {this_try} of {most}. After the last, the task is parked.\n");
    }
    text += "\nWhen it is done";
    if let Some(command) = &task.verify {
        text += &format!(" and `{}` passes", text::clip(command, TASK_TEXT_LIMIT));
    }
    let id = text::shell_word(&task.id);
    text += &format!(
        ": `handoff claim {id}{to_do}`. Claim it even if an earlier try did.\nIf you cannot go on \
         without the person: `nightlog blocked \"the question\"`, which parks the task until they \
         answer.\nStop as soon as you have done either. The next shift takes the next task.\n"
    );
    text
}

/// The ids of those `tasks` whose state is wanted, as shell words with a space before each.
fn ids_as_words(tasks: &[Task], is_wanted: fn(TaskState) -> bool) -> String {
    let mut words = String::new();
    for task in tasks.iter().filter(|task| is_wanted(task.state)) {
        words += &format!(" {}", text::shell_word(&task.id));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_orders_count_the_try_and_name_the_tasks_check() {
        let mut task = Task {
            id: "2".into(),
            description: "Ship".into(),
            verify: Some("make".into()),
            ..Task::default()
        };
        task.history.tries = 1;
        let text = orders(&task, &[], Some(3));
        assert!(text.starts_with("Do task 2, and no other: Ship\nThis is try 2 of 3."));
        assert!(text.contains("When it is done and `make` passes: `handoff claim 2`."));
        assert!(!orders(&task, &[], None).contains("This is try"));
    }

    #[test]
    fn the_noted_next_action_is_quoted_as_a_claim() {
        let text = section(&Run::default(), Some("batch 9"));
        assert!(text.ends_with("(a claim):\n> batch 9\n"));
        assert_eq!(section(&Run::default(), Some("")), "");
    }
}
