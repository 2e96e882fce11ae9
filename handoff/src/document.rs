//! Editing the handoff's text: one section at a time, by offset, so that all else stays as it was
//! written.

use std::ops::Range;

use nightkit_core::sys::handoff::{self, Section, SectionKind};

const DEFAULT_HEADING_LEVEL: usize = 2;

/// A new handoff, with its sections empty.
pub fn blank() -> String {
    let mut document = String::from("# Handoff\n");
    for part in SectionKind::ALL {
        if part != SectionKind::Changed {
            document += &format!("\n## {}\n", part.title());
        }
    }
    document
}

/// The text under a section's heading, if there is such a section.
pub fn section_body(document: &str, part: SectionKind) -> Option<&str> {
    let sections = handoff::sections(document);
    let section = sections.into_iter().find(|section| section.part == part)?;
    Some(document[section.body].trim())
}

/// Makes `body` the one section for `part`. `None` if something left open, such as a fence, would
/// swallow it.
pub fn with_section(document: &str, part: SectionKind, body: &str) -> Option<String> {
    let sections = handoff::sections(document);
    let existing: Vec<&Section> = sections
        .iter()
        .filter(|section| section.part == part)
        .collect();

    // Duplicates go from the last to the first, so that the offsets before each stay right.
    let mut document = document.to_owned();
    for duplicate in existing.iter().skip(1).rev() {
        document.replace_range(whole_range(duplicate), "");
    }

    let (replaced, level) = match existing.first() {
        // A heading keeps its level, or it would take in or let go of its neighbours.
        Some(section) => (
            whole_range(section),
            heading_level(&document[section.start..]),
        ),
        None => {
            let following = sections.iter().find(|section| section.part > part);
            let offset = following.map_or(document.len(), |section| section.start);
            (offset..offset, DEFAULT_HEADING_LEVEL)
        }
    };
    let heading = format!("{} {}", "#".repeat(level), part.title());
    let mut blocks = vec![
        document[..replaced.start].trim_end(),
        &heading,
        body.trim(),
        document[replaced.end..].trim_end(),
    ];
    blocks.retain(|block| !block.is_empty());
    let edited = blocks.join("\n\n") + "\n";

    let is_swallowed = section_body(&edited, part).is_none();
    if is_swallowed { None } else { Some(edited) }
}

/// A section's heading and body.
fn whole_range(section: &Section) -> Range<usize> {
    section.start..section.body.end
}

/// The level of the heading with which `text` begins. One that is underlined has no `#` to count.
fn heading_level(text: &str) -> usize {
    let bytes = text.trim_start().bytes();
    match bytes.take_while(|&byte| byte == b'#').count() {
        0 => DEFAULT_HEADING_LEVEL,
        level => level,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::as_prose;

    proptest::proptest! {
        #[test]
        fn any_document_takes_a_section_or_refuses_it(
            before in r"(## Goal|# Goal|Goal|## Status right now|```|<!--|---|===|> |- |    |\n|\r|\r\n|\x0c|é){0,14}"
        ) {
            let after = with_section(&before, SectionKind::Status, "new");
            assert!(after.is_none_or(|after| section_body(&after, SectionKind::Status).unwrap().starts_with("new")));
        }

        #[test]
        fn any_text_reads_back_from_its_section_and_disturbs_no_other(
            given in r"(## Verified|# x|```|~~~|<!--|<pre>|---|===|> |- |    |\n|\n\n|\r|word|é){0,12}"
        ) {
            let before = "# Handoff\n\n## Goal\n\nShip\n\n## Mine\n\nkeep\n\n## Verified\n\nnothing\n";
            let after = with_section(before, SectionKind::Status, &as_prose(&given)).unwrap();
            assert_eq!(section_body(&after, SectionKind::Status), Some(as_prose(&given).trim()));
            assert_eq!((section_body(&after, SectionKind::Goal), section_body(&after, SectionKind::Verified)), (Some("Ship"), Some("nothing")));
            assert_eq!(after.lines().filter(|line| *line == "## Verified").count(), 1);
            assert_eq!(with_section(&after, SectionKind::Status, "new"), with_section(before, SectionKind::Status, "new"));
        }
    }
}
