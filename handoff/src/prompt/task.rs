//! The part of the worker's prompt that gives it one task.

use nightkit_core::base::text;
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::{Excerpt, Task};

use super::template::{bullets, quoted};

/// The task whole, and where its file is.
pub fn in_full(run: &Run, task: &Task, excerpt: Option<&Excerpt>) -> String {
    let file = run
        .mission()
        .map(|file| format!(", in {}", file.display()))
        .unwrap_or_default();
    let under = task
        .heading
        .as_ref()
        .map(|heading| format!(", under \"{heading}\""))
        .unwrap_or_default();
    let mut text = format!("Task {}{file}{under}. In the person's words:\n\n", task.id);
    text += &quoted(excerpt.map_or(&task.description, |excerpt| &excerpt.task));
    if let Some(note) = &task.history.note {
        text += &format!(
            "\nThe person has opened this task again, and says:\n\n{}",
            quoted(note)
        );
    }
    text
}

/// What earlier tries did, and why they failed.
pub fn earlier_tries(run: &Run, task: &Task) -> String {
    if task.history.failed.is_empty() {
        return String::new();
    }
    let mut text = bullets(task.history.failed.iter().map(|failed| failed.in_words()));
    match &task.history.kept {
        Some(kept) => {
            let show = format!("git show --first-parent {}", text::shell_word(&kept.name));
            text += &format!("\nEarlier work on it was set aside. `{show}` shows that work.\n");
        }
        None if run.has_git() => text += "\nWhat those tries changed is still in the files.\n",
        None => {}
    }
    text
}

/// What to do with the task, and when to stop.
pub fn orders(run: &Run, task: &Task) -> String {
    let id = text::shell_word(&task.id);
    let mut text = format!(
        "Do task {}, and no other: {}\n",
        task.id,
        text::clip(&task.description, 500)
    );
    if let Some(most) = run.max_tries() {
        text += &format!(
            "This is try {} of {most}. After the last, the task is parked.\n",
            task.history.tries + 1
        );
    }
    let check = task
        .verify
        .as_ref()
        .map(|command| format!(" and `{}` passes", text::clip(command, 500)));
    text += &format!(
        "\nWhen it is done{}: `handoff claim {id}`. Claim it even if an earlier try did.\n\
         If you cannot go on without the person: `nightlog blocked \"the question\"`, which parks the task until they \
         answer.\n\
         Stop as soon as you have done either. The next shift takes the next task.\n",
        check.unwrap_or_default()
    );
    text
}
