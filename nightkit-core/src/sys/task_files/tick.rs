//! Ticking tasks in the person's own file. Every other byte of it stays.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::edit::{Edit, with_edits};
use super::json;
use super::moved::present_path;
use super::parse::{SIZE_LIMIT, wherever_moved};
use crate::base::file_image::{FileImage, FileKind};
use crate::base::files;
use crate::model::ids::TaskId;
use crate::model::tasks::{Origin, Task, TaskList, pair};
use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// Ticks those of the tasks `ids` that the file still has unticked, and says how many those were.
pub fn tick(project: &Project, list: &TaskList, ids: &HashSet<&TaskId>) -> Result<usize> {
    let Some(path) = present_path(project, list) else {
        return Ok(0);
    };
    let path = project.root.join(path);
    let Some(bytes) = files::read(&path, SIZE_LIMIT)? else {
        return Ok(0);
    };
    let decoded = files::decode(&bytes);
    let present = wherever_moved(list, &path, &decoded)?;
    let mut wanted = Vec::new();
    for (frozen, place) in list.tasks.iter().zip(pair(&list.tasks, &present)) {
        if let Some(place) = place
            && ids.contains(&frozen.id)
            && !present[place].ticked
        {
            wanted.push(&present[place]);
        }
    }
    if wanted.is_empty() {
        return Ok(0);
    }

    let Ok(saved) = String::from_utf8(bytes) else {
        return Err(Error::input(&path, "it is not saved as UTF-8"));
    };
    let mut edits = Vec::new();
    for task in &wanted {
        edits.extend(edits_that_tick(&decoded, task));
    }
    rewrite(&path, with_edits(&saved, edits))?;
    Ok(wanted.len())
}

/// The draft of a [`FileImage`] always has the same name, so the next call clears away one that a
/// kill has left in the person's checkout.
fn rewrite(path: &Path, text: String) -> Result<()> {
    let file = path.canonicalize().context("read", path)?;
    let mode = file.metadata().context("read", &file)?.permissions().mode();
    let image = FileImage {
        bytes: text.into_bytes(),
        kind: FileKind::File(mode & 0o7777),
    };
    image.write(&file)
}

fn edits_that_tick(decoded: &str, task: &Task) -> Vec<Edit> {
    match &task.origin {
        Origin::Markdown(place) => {
            let boxes = place.open_boxes.iter().cloned();
            boxes.map(|range| Edit { range, text: "[x]" }).collect()
        }
        Origin::Json(object) => json::edits_that_tick(decoded, &decoded[object.clone()]),
        Origin::Stored => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tasks::Layout;
    use crate::sys::task_files::read;

    fn with_the_second_ticked(text: &str, layout: Layout) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let project = Project::in_work_tree(&root, &root);
        let file = root.join("tasks");
        std::fs::write(&file, text).unwrap();
        let list = read(&project, &file, layout, None).unwrap().list;
        assert_eq!(
            tick(&project, &list, &[&list.tasks[1].id].into()).unwrap(),
            1
        );
        std::fs::read_to_string(file).unwrap()
    }

    #[test]
    fn only_the_box_changes_however_the_file_was_saved() {
        let text = "\u{feff}# Plan\r\n\r\n- [ ] é\r\n* [ ] two\r\n- [ ] three\r\n";
        assert_eq!(
            with_the_second_ticked(text, Layout::default()),
            text.replace("* [ ]", "* [x]")
        );
    }

    #[test]
    fn every_box_that_reads_as_open_can_be_ticked() {
        for open in ["[]", "[~]", "[/]", "[\u{a0}]"] {
            let file = |mark: &str| format!("- [-] a\n-\u{a0}{mark} b\n- [ ] c\n");
            assert_eq!(
                with_the_second_ticked(&file(open), Layout::default()),
                file("[x]")
            );
        }
    }

    #[test]
    fn a_heading_is_ticked_in_the_steps_that_it_needs_and_in_no_code() {
        let text = "## One\n- [ ] a\n## Two\n* [ ] b\n```\n- [ ] code\n```\n* [ ] c\n- [ ]* d\n";
        let layout = Layout {
            by_heading: true,
            ..Layout::default()
        };
        assert_eq!(
            with_the_second_ticked(text, layout),
            text.replace("* [ ]", "* [x]")
        );
    }

    #[test]
    fn json_gets_the_mark_that_it_uses() {
        for (before, after) in [
            (
                r#""title": "b", "passes" : false"#,
                r#""title": "b", "passes" : true"#,
            ),
            (
                r#""status":"pending", "title": "b""#,
                r#""status":"done", "title": "b""#,
            ),
            (r#""title": "b""#, r#""passes": true, "title": "b""#),
            (
                r#""title": "b", "complete": false"#,
                r#""title": "b", "complete": true"#,
            ),
            (
                r#""title": "b", "state": "OPEN", "closed": false"#,
                r#""title": "b", "state": "CLOSED", "closed": true"#,
            ),
        ] {
            let file = |second: &str| {
                format!("{{\"master\": {{\"tasks\": [\r\n{{\"title\": \"a\"}},  {{{second}}}]}}}}")
            };
            assert_eq!(
                with_the_second_ticked(&file(before), Layout::default()),
                file(after)
            );
        }
    }
}
