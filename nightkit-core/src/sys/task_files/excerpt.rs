//! What a task file says of one task, and what it says beside its tasks.

use super::json;
use super::parse::{is_json, wherever_moved};
use crate::base::text;
use crate::model::ids::TaskId;
use crate::model::tasks::{MarkdownPlace, Origin, Task, TaskList, pair};

/// How many bytes a task and what leads up to it have together, unless the task alone has more.
const ROOM: usize = 32_000;

/// A task file, as the agent that does one task needs it.
pub struct Excerpt {
    /// The task whole, after the headings and the tasks that it stands under.
    pub task: String,
    /// The line on which the task begins.
    pub line: usize,
    /// The rest of the file, without any task.
    pub mission: String,
    /// Whether the file may have other lists, under other tags.
    pub has_tags: bool,
}

/// What `text`, a version of the task file, says of the task `id`.
pub fn excerpt(list: &TaskList, id: &TaskId, text: &str) -> Option<Excerpt> {
    let in_file = wherever_moved(list, &list.source, text).ok()?;
    let index = list.tasks.iter().position(|task| task.id == *id)?;
    if !list.tasks[index].is_in_the_file() {
        return Some(of_an_added_task(list, &list.tasks[index], text, &in_file));
    }
    let index_in_file = pair(&list.tasks, &in_file)[index]?;
    match &in_file[index_in_file].origin {
        Origin::Stored => None,
        Origin::Json(object) => Some(Excerpt {
            task: json::words::of_task(text.get(object.clone())?),
            line: text::line_number(text, object.start),
            mission: json::words::beside_the_list(text, list.layout.tag()),
            has_tags: list.layout.tag().is_some(),
        }),
        Origin::Markdown(place) => Some(Excerpt {
            task: in_its_context(text, place)?,
            line: text::line_number(text, place.words.start),
            mission: without_tasks(text, &in_file),
            has_tags: false,
        }),
    }
}

fn of_an_added_task(list: &TaskList, task: &Task, text: &str, in_file: &[Task]) -> Excerpt {
    let mission = if is_json(&list.source, text) {
        json::words::beside_the_list(text, list.layout.tag())
    } else {
        without_tasks(text, in_file)
    };
    Excerpt {
        task: task.description.clone(),
        line: 1,
        mission,
        has_tags: list.layout.tag().is_some(),
    }
}

/// The nearest context is served first. What opens the file is left to the mission.
fn in_its_context(text: &str, place: &MarkdownPlace) -> Option<String> {
    let mut whole = text.get(place.words.clone())?.trim_end().to_owned();
    for range in &place.context {
        let context = text.get(range.clone())?.trim_end();
        let opens_the_mission = context.starts_with('#') && text[..range.start].trim().is_empty();
        if !opens_the_mission && whole.len() < ROOM {
            whole = format!("{}\n\n{whole}", text::clip(context, ROOM - whole.len()));
        }
    }
    Some(whole)
}

fn without_tasks(text: &str, tasks: &[Task]) -> String {
    let mut kept = String::new();
    let mut rest = 0..text.len();
    for task in tasks {
        let Origin::Markdown(MarkdownPlace { item, .. }) = &task.origin else {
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
    use crate::model::tasks::Layout;
    use crate::sys::task_files::parse::in_section;

    fn excerpt_by(layout: Layout, text: &str, id: &str) -> Excerpt {
        let mut list = TaskList {
            source: "tasks".into(),
            layout,
            ..TaskList::default()
        };
        list.tasks = in_section(&list, &list.source, text).unwrap();
        super::excerpt(&list, &id.into(), text).unwrap()
    }

    fn excerpt(text: &str, id: &str) -> Excerpt {
        excerpt_by(Layout::default(), text, id)
    }

    #[test]
    fn a_task_comes_with_the_prose_of_its_section_and_without_its_neighbours() {
        let text = "# Goal\nShip.\n## Parser\nBe strict.\n- [ ] one\n- [ ] two\n  - detail\n";
        let excerpt = excerpt(text, "2");
        assert_eq!(
            excerpt.task,
            "## Parser\nBe strict.\n\n- [ ] two\n  - detail"
        );
        assert_eq!(excerpt.line, 6);
        assert_eq!(excerpt.mission, "# Goal\nShip.\n## Parser\nBe strict.");
    }

    #[test]
    fn the_prose_of_a_mission_with_one_heading_is_not_given_twice() {
        assert_eq!(excerpt("# Goal\nShip.\n- [ ] one\n", "1").task, "- [ ] one");
    }

    #[test]
    fn a_step_has_the_code_that_follows_it_and_not_that_of_other_steps() {
        let text = "- [ ] one\n\n```\nfirst\n```\n\n- [ ] two\n\nRun it.\n\n- [ ] three\n\nLast.\n";
        assert_eq!(excerpt(text, "2").task, "- [ ] two\n\nRun it.");
    }

    #[test]
    fn a_subtask_comes_after_its_task_and_every_heading_above() {
        let text = "# Plan\n## Story\nWhy.\n### Work\n- [ ] a\n  - how\n  - [ ] b\n  - [ ] c\n";
        assert_eq!(
            excerpt(text, "3").task,
            "## Story\nWhy.\n\n### Work\n\n- [ ] a\n  - how\n\n- [ ] c"
        );
    }

    #[test]
    fn a_heading_has_the_deeper_headings_that_are_no_tasks() {
        let layout = Layout {
            by_heading: true,
            ..Layout::default()
        };
        let text = "## One\n- [ ] a\n### Criteria\nFast.\n## Notes\nOther.\n";
        assert_eq!(
            excerpt_by(layout, text, "1").task,
            "## One\n- [ ] a\n### Criteria\nFast."
        );
    }

    #[test]
    fn json_is_told_as_text() {
        let text = r#"{"project": "Shop", "tasks": [{"subtasks": [{"title": "b"}], "notes": "",
            "criteria": ["say \"hi\""], "details": "one\ntwo", "title": "a"}]}"#;
        let excerpt = excerpt(text, "1");
        assert_eq!(
            excerpt.task,
            "title: a\ndetails: one\n  two\ncriteria:\n  - say \"hi\"\nsubtasks:\n  -\n    title: b"
        );
        assert_eq!(excerpt.mission, "project: Shop");
    }
}
