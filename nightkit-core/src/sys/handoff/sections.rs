//! Finding the sections of a handoff, as a Markdown reader would.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::base::text;

/// The sections that the kit knows, in the order in which it writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum SectionKind {
    Goal,
    Status,
    Next,
    Traps,
    Decisions,
    Changed,
    Verified,
}

impl SectionKind {
    /// Every one.
    pub const ALL: [Self; 7] = [
        Self::Goal,
        Self::Status,
        Self::Next,
        Self::Traps,
        Self::Decisions,
        Self::Changed,
        Self::Verified,
    ];

    /// Its heading.
    pub fn title(self) -> &'static str {
        match self {
            Self::Goal => "Goal",
            Self::Status => "Status right now",
            Self::Next => "Next action",
            Self::Traps => "Do not touch / known traps",
            Self::Decisions => "Open decisions for a human",
            Self::Changed => "Files changed",
            Self::Verified => "Verified",
        }
    }

    fn from_heading(heading: &str) -> Option<Self> {
        let gist = text::gist(&text::clip(heading, 200));
        for part in Self::ALL {
            if part.title().to_lowercase().replace(" /", "") == gist {
                return Some(part);
            }
        }
        if is_title_of_changed_files(&gist) {
            return Some(Self::Changed);
        }
        None
    }
}

/// Agents word this heading in many ways, such as "Modified files".
fn is_title_of_changed_files(gist: &str) -> bool {
    let words: Vec<&str> = gist.split(' ').collect();
    let has = |word: &str| words.contains(&word);
    let says_changed = has("changed") || has("modified") || has("edited");
    words.len() <= 4 && has("files") && says_changed && !has("not")
}

/// A section that the kit knows, as it stands in the text.
pub struct Section {
    /// Which one.
    pub part: SectionKind,
    /// Where its heading begins.
    pub start: usize,
    /// What stands under the heading, with any deeper headings of the user's own.
    pub body: Range<usize>,
}

/// The known sections of `text`. A heading in a fence, a quote or a list is none.
pub fn sections(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    // The level of the last section's heading, until a later heading ends that section.
    let mut open_level = None;
    for (level, heading) in outermost_headings(&text::with_plain_spaces(text)) {
        let part = SectionKind::from_heading(&text[heading.clone()]);
        let start = start_of_line(text, heading.start);
        if let Some(open) = open_level
            && let Some(last) = sections.last_mut()
        {
            // Under a `# Goal`, a `## Notes` is still a section of its own.
            let is_subsection = part.is_none() && level > open && level > HeadingLevel::H2;
            if is_subsection {
                continue;
            }
            last.body.end = start;
            open_level = None;
        }
        if let Some(part) = part {
            sections.push(Section {
                part,
                start,
                body: heading.end..text.len(),
            });
            open_level = Some(level);
        }
    }
    sections
}

/// The level and the range of each heading that is within no other block.
fn outermost_headings(text: &str) -> Vec<(HeadingLevel, Range<usize>)> {
    let mut headings = Vec::new();
    let mut depth = 0usize;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0
                    && let Tag::Heading { level, .. } = tag
                {
                    headings.push((level, range));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    headings
}

fn start_of_line(text: &str, offset: usize) -> usize {
    match text[..offset].rfind(['\n', '\r']) {
        Some(line_break) => line_break + 1,
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies(text: &str) -> Vec<(SectionKind, &str)> {
        sections(text)
            .into_iter()
            .map(|section| (section.part, &text[section.body]))
            .collect()
    }

    #[test]
    fn a_section_keeps_its_deeper_headings_and_ends_at_any_other() {
        let text = "# Goal\na\n### Detail\nb\n## Notes\nc\n### Next action\nd\n";
        let expected = [
            (SectionKind::Goal, "a\n### Detail\nb\n"),
            (SectionKind::Next, "d\n"),
        ];
        assert_eq!(bodies(text), expected);
    }

    #[test]
    fn a_heading_within_another_block_is_none() {
        assert_eq!(bodies("> # Goal\n\n- # Goal\n\n```\n# Goal\n```\n"), []);
    }

    #[test]
    fn changed_files_are_known_under_other_titles() {
        assert_eq!(
            SectionKind::from_heading("## Modified files:"),
            Some(SectionKind::Changed)
        );
        assert_eq!(SectionKind::from_heading("## Files not changed"), None);
    }
}
