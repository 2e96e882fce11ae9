//! Finding the sections of a handoff, as a Markdown reader would.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::base::text;

/// The sections that the kit knows, in the order in which it writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Part {
    Goal,
    Status,
    Next,
    Traps,
    Decisions,
    Changed,
    Verified,
}

impl Part {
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

    fn of(title: &str) -> Option<Self> {
        let title = text::gist(&text::clip(title, 200));
        let words: Vec<&str> = title.split(' ').collect();
        let lists_files = words.len() <= 4
            && words.contains(&"files")
            && ["changed", "modified", "edited"]
                .iter()
                .any(|it| words.contains(it));
        let named = Self::ALL
            .into_iter()
            .find(|part| part.title().to_lowercase().replace(" /", "") == title);
        named.or((lists_files && !words.contains(&"not")).then_some(Self::Changed))
    }
}

/// A section that the kit knows, as it stands in the text.
pub struct Section {
    /// Which one.
    pub part: Part,
    /// Where its heading begins.
    pub start: usize,
    /// What stands under the heading, with any deeper headings of the user's own.
    pub body: Range<usize>,
}

/// The known sections of `text`. A heading in a fence, a quote or a list is none.
pub fn sections(text: &str) -> Vec<Section> {
    let (mut found, mut open, mut depth) = (Vec::<Section>::new(), None::<HeadingLevel>, 0usize);
    for (event, range) in Parser::new(text).into_offset_iter() {
        if let (Event::Start(Tag::Heading { level, .. }), 0) = (&event, depth) {
            let part = Part::of(&text[range.clone()]);
            let start = text[..range.start]
                .rfind(['\n', '\r'])
                .map_or(0, |end| end + 1);
            // Under a `# Goal`, a `## Notes` is still a section of its own.
            let closes = open
                .take_if(|open| part.is_some() || *level <= HeadingLevel::H2.max(*open))
                .is_some();
            found
                .last_mut()
                .filter(|_| closes)
                .into_iter()
                .for_each(|last| last.body.end = start);
            if let Some(part) = part {
                found.push(Section {
                    part,
                    start,
                    body: range.end..text.len(),
                });
                open = Some(*level);
            }
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    found
}
