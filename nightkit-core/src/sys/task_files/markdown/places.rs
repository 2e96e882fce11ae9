//! Which parts of a Markdown text speak of each task.

use std::ops::Range;

use super::outline::{Checkbox, Outline};
use crate::model::tasks::MarkdownPlace;

/// Plans put a step's code and prose after its box without indenting them, so a box's words go on
/// up to the next box or heading.
pub fn of_box(outline: &Outline, index: usize, text_length: usize) -> MarkdownPlace {
    let checkbox = &outline.boxes[index];
    let mut end = match (checkbox.parent, checkbox.heading) {
        (Some(_), _) => checkbox.item.end,
        (None, Some(heading)) => outline.headings[heading].section.end,
        (None, None) => match outline.headings.first() {
            Some(first) => first.section.start,
            None => text_length,
        },
    };
    if let Some(next) = outline.boxes.get(index + checkbox.nested + 1) {
        end = end.min(next.item.start);
    }

    let mut context = Vec::new();
    let mut above = checkbox.parent;
    while let Some(parent) = above {
        context.push(outline.boxes[parent].item.start..outline.boxes[parent + 1].item.start);
        above = outline.boxes[parent].parent;
    }
    context.extend(introductions(outline, checkbox.heading));
    MarkdownPlace {
        item: checkbox.item.clone(),
        words: checkbox.item.start..end,
        context,
        open_boxes: open_boxes([checkbox]),
    }
}

/// A heading's words take in the deeper headings after it that are no tasks, such as "Criteria".
pub fn of_heading(outline: &Outline, index: usize) -> MarkdownPlace {
    let heading = &outline.headings[index];
    let mut words = heading.section.clone();
    for next in &outline.headings[index + 1..] {
        if next.level <= heading.level || !next.boxes.is_empty() {
            break;
        }
        words.end = next.section.end;
    }
    let steps = &outline.boxes[heading.boxes.clone()];
    MarkdownPlace {
        item: heading.section.clone(),
        words,
        context: introductions(outline, heading.parent),
        open_boxes: open_boxes(needed_steps(steps)),
    }
}

/// The steps without which their heading is not done.
pub fn needed_steps<'a, 'b>(steps: &'a [Checkbox<'b>]) -> Vec<&'a Checkbox<'b>> {
    let all_are_optional = steps.iter().all(|step| step.is_optional);
    let steps = steps.iter();
    steps
        .filter(|step| all_are_optional || !step.is_optional)
        .collect()
}

/// A heading and each above it, with what they say before their first box.
fn introductions(outline: &Outline, mut nearest: Option<usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    while let Some(heading) = nearest.map(|index| &outline.headings[index]) {
        let end = match outline.boxes[heading.boxes.clone()].first() {
            Some(first) => first.item.start,
            None => heading.section.end,
        };
        ranges.push(heading.section.start..end);
        nearest = heading.parent;
    }
    ranges
}

fn open_boxes<'a>(boxes: impl IntoIterator<Item = &'a Checkbox<'a>>) -> Vec<Range<usize>> {
    let open = boxes.into_iter().filter(|checkbox| !checkbox.is_ticked);
    open.map(|checkbox| checkbox.brackets.clone()).collect()
}
