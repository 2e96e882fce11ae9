//! The sections of the worker's prompt that describe tasks.

use nightkit_core::base::text;
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::Task;
use nightkit_core::sys::task_files::Excerpt;

use crate::markdown::{bullets, quoted};

/// How many bytes of a task any prompt has room for.
const SURE_TO_FIT: usize = 30_000;

/// Every task, or only their counts for a worker that has been given one.
pub fn overview(run: &Run) -> String {
    let Some(list) = &run.tasks.list else {
        return String::new();
    };
    if run.assigned_task().is_some() {
        let total = text::count(list.tasks.len(), "task");
        return format!("Of {total}: {}.", list.counts_in_words());
    }
    // What is left to do comes first, since the end of the list is what a cut takes.
    let mut tasks: Vec<&Task> = list.tasks.iter().collect();
    tasks.sort_by_key(|task| (!task.state.is_to_do(), task.rank));
    let headings = list.needed_headings();
    let line = |task: &Task| overview_line(task, headings.get(&task.id).copied());
    bullets(tasks.into_iter().map(line))
}

fn overview_line(task: &Task, heading: Option<&str>) -> String {
    let mut line = format!("{} [{}] {}", task.id, task.state, task.description);
    if let Some(heading) = heading {
        line += &format!(" (under \"{heading}\")");
    }
    if let Some(command) = &task.verify {
        line += &format!(" (its check: `{command}`)");
    }
    if !task.after.is_empty() {
        line += &format!(" (after {})", task.after.join(", "));
    }
    if let Some(note) = &task.history.note
        && task.state.is_to_do()
    {
        line += &format!(" (the person says: {note})");
    }
    line
}

/// The task whole, and where its file is.
pub fn in_full(run: &Run, task: &Task, excerpt: Option<&Excerpt>) -> String {
    let mut text = format!("Task {}", task.id);
    if task.is_planned() {
        text += ", from the plan that an earlier shift made for the mission";
    } else if !task.is_in_the_file() {
        text += ", which was added to the list and is in no file";
    } else if let Some(list) = &run.tasks.list {
        let file = list.moved_to.as_ref().unwrap_or(&list.source);
        text += &format!(", in {}", file.display());
    }
    if let Some(heading) = &task.heading {
        text += &format!(", under \"{heading}\"");
    }
    text += ". ";
    if run.assigned_task().is_none() {
        text +=
            "It is the next one. Before you take another, read all that the file says of that. ";
    }
    let words = quoted(excerpt.map_or(&task.description, |excerpt| &excerpt.task));
    if let Some(excerpt) = excerpt
        && words.len() > SURE_TO_FIT
    {
        text += &format!(
            "It is long: if it is cut below, read the rest in the file before you begin, where it \
             starts at line {}. ",
            excerpt.line
        );
    }
    // The note comes first, since the end is what a cut takes.
    if let Some(note) = &task.history.note {
        text += "The person has opened this task again, and says:\n\n";
        text += &quoted(note);
        text += "\n";
    }
    let whose = if task.is_planned() {
        "its"
    } else {
        "the person's"
    };
    format!("{text}In {whose} words:\n\n{words}")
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
        None if run.life.first_tree().is_some() => {
            text += "\nWhat those tries changed is still in the files.\n"
        }
        None => {}
    }
    text
}

#[cfg(test)]
mod tests {
    use nightkit_core::model::tasks::TaskState;

    use super::*;

    #[test]
    fn the_persons_note_is_shown_only_while_the_task_is_to_do() {
        let mut task = Task {
            id: "2".into(),
            description: "Ship".into(),
            verify: Some("make".into()),
            after: vec!["1".into()],
            state: TaskState::Open,
            ..Task::default()
        };
        task.history.note = Some("use staging".into());
        assert_eq!(
            overview_line(&task, None),
            "2 [open] Ship (its check: `make`) (after 1) (the person says: use staging)"
        );
        task.state = TaskState::Verified;
        assert_eq!(
            overview_line(&task, None),
            "2 [verified] Ship (its check: `make`) (after 1)"
        );
    }
}
