//! What a task file says of one task, and what it says beside its tasks.

use std::ops::Range;

use super::markdown::OnMalformed;
use super::read::parse;
use crate::model::ids::TaskId;
use crate::model::tasks::{Origin, Task, TaskList, pair};

/// A task file, as the agent that does one task needs it.
pub struct Excerpt {
    /// The task whole: its heading, the prose under that, and its own details and steps.
    pub task: String,
    /// The rest of the file, without any task.
    pub mission: String,
}

/// What `text`, a version of the task file, says of the task `id`.
pub fn excerpt(list: &TaskList, id: &TaskId, text: &str) -> Option<Excerpt> {
    let in_file = parse(&list.source, text, &list.layout, OnMalformed::Skip).ok()?;
    let index = list.tasks.iter().position(|task| task.id == *id)?;
    let index_in_file = pair(&list.tasks, &in_file)[index]?;
    match &in_file[index_in_file].origin {
        Origin::Stored => None,
        Origin::Json(object) => Some(Excerpt {
            task: object.clone(),
            mission: String::new(),
        }),
        Origin::Markdown { item, section } => {
            let mission = without_tasks(text, 0..text.len(), &in_file);
            let section_prose = without_tasks(text, section.clone(), &in_file);
            let own_words = text.get(item.clone())?.trim_end();
            // Under the one heading of a short mission, all the prose is the mission's.
            let task = if section_prose.is_empty() || section_prose == mission {
                own_words.trim_start().to_owned()
            } else {
                format!("{section_prose}\n\n{own_words}")
            };
            Some(Excerpt { task, mission })
        }
    }
}

/// A range of `text`, with every task in it cut out.
fn without_tasks(text: &str, range: Range<usize>, tasks: &[Task]) -> String {
    let mut kept = String::new();
    let mut rest = range;
    for task in tasks {
        let Origin::Markdown { item, .. } = &task.origin else {
            continue;
        };
        // A task within another went with that one.
        if rest.contains(&item.start) {
            kept.push_str(text.get(rest.start..item.start).unwrap_or_default());
            rest.start = item.end.min(rest.end);
        }
    }
    kept.push_str(text.get(rest).unwrap_or_default());
    kept.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(text: &str, id: &str) -> Excerpt {
        let mut list = TaskList {
            source: "M.md".into(),
            layout: Default::default(),
            tasks: Vec::new(),
        };
        list.tasks = super::parse(&list.source, text, &list.layout, OnMalformed::Refuse).unwrap();
        super::excerpt(&list, &id.into(), text).unwrap()
    }

    #[test]
    fn a_task_comes_with_the_prose_of_its_section_and_without_its_neighbours() {
        let text = "# Goal\nShip.\n## Parser\nBe strict.\n- [ ] one\n- [ ] two\n  - detail\n";
        let excerpt = excerpt(text, "2");
        assert_eq!(
            excerpt.task,
            "## Parser\nBe strict.\n\n- [ ] two\n  - detail"
        );
        assert_eq!(excerpt.mission, "# Goal\nShip.\n## Parser\nBe strict.");
    }

    #[test]
    fn the_prose_of_a_mission_with_one_heading_is_not_given_twice() {
        assert_eq!(excerpt("# Goal\nShip.\n- [ ] one\n", "1").task, "- [ ] one");
    }
}
