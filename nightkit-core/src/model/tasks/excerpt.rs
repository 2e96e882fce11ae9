//! What a task file says of one task, and what it says beside its tasks.

use std::ops::Range;

use super::{Odd, Task, TaskList, review};

/// Where a task's own words are. They can be long, so they are read from the file and never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    /// The task came from the record.
    #[default]
    Stored,
    /// Its list item, and all from its heading to the next, as offsets in the file's text.
    Markdown {
        /// The item, or for a task that is a heading, its whole section.
        item: Range<usize>,
        /// The section.
        section: Range<usize>,
    },
    /// Its object.
    Json(String),
}

/// A task file, as the agent that does one task needs it.
pub struct Excerpt {
    /// The task whole: its heading, the prose under that, and its own details and steps.
    pub task: String,
    /// The rest of the file, without any task.
    pub mission: String,
}

impl TaskList {
    /// What `text`, a version of the task file, says of the task `id`.
    pub fn excerpt(&self, id: &str, text: &str) -> Option<Excerpt> {
        let found = super::parse(&self.source, text, &self.layout, Odd::Skip).ok()?;
        let index = self.tasks.iter().position(|task| task.id == id)?;
        let place = review::pair(&self.tasks, &found)[index]?;
        match &found[place].origin {
            Origin::Stored => None,
            Origin::Json(object) => Some(Excerpt {
                task: object.clone(),
                mission: String::new(),
            }),
            Origin::Markdown { item, section } => {
                let mission = without_tasks(text, 0..text.len(), &found);
                let around = without_tasks(text, section.clone(), &found);
                // Under the one heading of a short mission, all the prose is the mission's.
                let around = if around == mission { "" } else { &around };
                let task = format!("{around}\n\n{}", text.get(item.clone())?.trim_end());
                Some(Excerpt {
                    task: task.trim_start().into(),
                    mission,
                })
            }
        }
    }
}

fn without_tasks(text: &str, part: Range<usize>, tasks: &[Task]) -> String {
    let mut kept = String::new();
    let mut from = part.start;
    for task in tasks {
        let Origin::Markdown { item, .. } = &task.origin else {
            continue;
        };
        if item.start >= from && item.start < part.end {
            kept += text.get(from..item.start).unwrap_or_default();
            from = item.end.min(part.end);
        }
    }
    kept += text.get(from..part.end).unwrap_or_default();
    kept.trim().into()
}
