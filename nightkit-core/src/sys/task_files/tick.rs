//! Ticking tasks in the person's own file. Every other byte of it stays.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use serde_json::value::RawValue;

use super::json::STATUSES;
use super::markdown::OnMalformed;
use super::read::{SIZE_LIMIT, parse};
use crate::base::file_image::{FileImage, FileKind};
use crate::base::{files, text};
use crate::model::ids::TaskId;
use crate::model::tasks::{Origin, Task, TaskList, pair};
use crate::sys::project::Project;
use crate::{Context, Error, Result};

/// Task Master's tasks lie deepest: in a list, in a tag, in the file's object.
const JSON_DEPTH: usize = 3;

/// Bytes of the file, and what takes their place.
struct Edit {
    range: Range<usize>,
    text: &'static str,
}

/// Ticks those of the tasks `ids` that the file still has unticked, and says how many those were.
pub fn tick(project: &Project, list: &TaskList, ids: &HashSet<&TaskId>) -> Result<usize> {
    let path = project.root.join(&list.source);
    let Some(bytes) = files::read(&path, SIZE_LIMIT)? else {
        return Ok(0);
    };
    let decoded = files::decode(&bytes);
    let present = parse(&path, &decoded, &list.layout, OnMalformed::Skip)?;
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

    let Ok(mut saved) = String::from_utf8(bytes) else {
        return Err(Error::input(&path, "it is not saved as UTF-8"));
    };
    let mut edits = edits_of_boxes(&saved, &decoded, &wanted);
    edits.extend(edits_of_objects(&saved, &wanted));
    edits.sort_by_key(|edit| edit.range.start);
    edits.dedup_by_key(|edit| edit.range.start);
    for edit in edits.into_iter().rev() {
        saved.replace_range(edit.range, edit.text);
    }
    rewrite(&path, saved)?;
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

/// A task's offsets are in the `decoded` text, which has the same boxes as the `saved` one.
fn edits_of_boxes(saved: &str, decoded: &str, tasks: &[&Task]) -> Vec<Edit> {
    let in_decoded = unticked_boxes(decoded);
    let in_saved = unticked_boxes(saved);
    let mut edits = Vec::new();
    for task in tasks {
        let Origin::Markdown { item, .. } = &task.origin else {
            continue;
        };
        let first = in_decoded.partition_point(|found| found.start < item.start);
        let end = in_decoded.partition_point(|found| found.start < item.end);
        // A task that is a heading is ticked when all its steps are.
        let count = if task.steps.is_empty() { 1 } else { usize::MAX };
        for range in in_saved.iter().take(end).skip(first).take(count) {
            edits.push(Edit {
                range: range.clone(),
                text: "[x]",
            });
        }
    }
    edits
}

fn unticked_boxes(text: &str) -> Vec<Range<usize>> {
    let after_a_bullet = text::pattern(r"(?:[-*+]|\d[.)])[ \t\xA0]+(\[[~/>?!-]?[ \xA0]*\])");
    let boxes = after_a_bullet
        .captures_iter(text)
        .filter_map(|found| found.get(1));
    boxes.map(|found| found.range()).collect()
}

fn edits_of_objects(saved: &str, tasks: &[&Task]) -> Vec<Edit> {
    let mut objects = HashSet::new();
    for task in tasks {
        if let Origin::Json(object) = &task.origin {
            objects.insert(object.as_str());
        }
    }
    let mut edits = Vec::new();
    if !objects.is_empty() {
        search(
            saved,
            saved.trim_start_matches('\u{feff}').trim(),
            &objects,
            JSON_DEPTH,
            &mut edits,
        );
    }
    edits
}

/// Looks for `objects` in `json`, which is a part of `saved`.
fn search(saved: &str, json: &str, objects: &HashSet<&str>, depth: usize, edits: &mut Vec<Edit>) {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    if let Ok(value) = serde_json::from_str::<Value>(json)
        && objects.contains(format!("{value:#}").as_str())
    {
        edits.push(edit_of_status(saved, json, &fields));
        return;
    }
    if depth == 0 {
        return;
    }
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    for inner in items.into_iter().chain(fields.into_values()) {
        search(saved, inner.get(), objects, depth - 1, edits);
    }
}

fn edit_of_status(saved: &str, object: &str, fields: &BTreeMap<String, &RawValue>) -> Edit {
    let offset_of = |part: &str| part.as_ptr().addr() - saved.as_ptr().addr();
    for name in STATUSES {
        let Some((_, value)) = fields
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
        else {
            continue;
        };
        let value = value.get();
        let text = if value.starts_with('"') || name == "status" {
            "\"done\""
        } else {
            "true"
        };
        return Edit {
            range: offset_of(value)..offset_of(value) + value.len(),
            text,
        };
    }
    let after_the_brace = offset_of(object) + 1;
    Edit {
        range: after_the_brace..after_the_brace,
        text: "\"passes\": true, ",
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
    fn a_heading_is_ticked_in_all_its_steps() {
        let text = "## One\n- [ ] a\n## Two\n* [ ] b\n* [ ] c\n";
        let layout = Layout {
            section: None,
            by_heading: true,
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
