//! Editing the handoff's text: one section at a time, by offset, so that all else stays as it was written.

use std::ops::Range;

use nightkit_core::base::text;
use nightkit_core::sys::handoff::{self, Part};
use pulldown_cmark::{Event, Parser, Tag};

/// The text under a section's heading, if there is such a section.
pub fn body(document: &str, part: Part) -> Option<&str> {
    let section = handoff::sections(document)
        .into_iter()
        .find(|section| section.part == part)?;
    Some(document[section.body].trim())
}

/// Makes `body` the one section for `part`. `None` if something left open, such as a fence, would swallow it.
pub fn with(document: &str, part: Part, body: &str) -> Option<String> {
    let sections = handoff::sections(document);
    let mut document = document.to_owned();
    let mut same = sections.iter().filter(|section| section.part == part);
    let first = same.next();
    same.rev()
        .for_each(|twin| document.replace_range(twin.start..twin.body.end, ""));
    let later = sections
        .iter()
        .find(|section| section.part > part)
        .map_or(document.len(), |section| section.start);
    let place = first.map_or(later..later, |first| first.start..first.body.end);
    // A heading keeps its level, or it would take in or let go of its neighbours.
    let marks = first.map(|first| {
        document[first.start..]
            .trim_start()
            .bytes()
            .take_while(|&byte| byte == b'#')
            .count()
    });
    let heading = format!(
        "{} {}",
        "#".repeat(marks.filter(|&marks| marks > 0).unwrap_or(2)),
        part.title()
    );
    let pieces = [
        document[..place.start].trim_end(),
        &heading,
        body.trim(),
        document[place.end..].trim_end(),
    ];
    let new = pieces
        .into_iter()
        .filter(|piece| !piece.is_empty())
        .collect::<Vec<&str>>()
        .join("\n\n")
        + "\n";
    self::body(&new, part).is_some().then_some(new)
}

/// Free text as the body of a section: it can open no heading, and leaves nothing open behind it.
pub fn as_prose(given: &str) -> String {
    let given = text::printable(&given.replace("\r\n", "\n").replace('\r', "\n"))
        .trim()
        .to_owned();
    let fences = Parser::new(&given)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let gentle = escape(
        &given,
        &fences
            .map(|(_, range)| range)
            .collect::<Vec<Range<usize>>>(),
    );
    let probe = format!("## Goal\n\n{gentle}\n\n## Verified\n");
    let stays_put = matches!(handoff::sections(&probe).as_slice(), [goal, _] if probe[goal.body.clone()].trim() == gentle.trim());
    if stays_put {
        gentle
    } else {
        escape(&given, &[])
    }
}

/// Escapes what would begin a heading, a fence or HTML. Within `code`, a heading is only moved off the margin.
fn escape(text: &str, code: &[Range<usize>]) -> String {
    let (mut offset, mut code) = (0, code.iter().peekable());
    let line = |line: &str| {
        let start = offset + line.len() - line.trim_start().len();
        offset += line.len();
        while code.next_if(|block| block.end <= start).is_some() {}
        let (words, indent) = (
            line.trim_start(),
            &line[..line.len() - line.trim_start().len()],
        );
        let underlines = !words.trim_end().is_empty()
            && ["=", "-"].iter().any(|mark| {
                words
                    .trim_end()
                    .trim_matches(|c| mark.contains(c))
                    .is_empty()
            });
        match code.peek().is_some_and(|block| block.contains(&start)) {
            true if line.starts_with("##") => format!(" {line}"),
            false
                if underlines
                    || ["#", "<", "```", "~~~"]
                        .iter()
                        .any(|it| words.starts_with(it)) =>
            {
                format!("{indent}\\{words}")
            }
            _ => line.into(),
        }
    };
    text.split_inclusive('\n').map(line).collect()
}

/// One list item for each text that is not blank.
pub fn as_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items = items
        .into_iter()
        .map(|item| text::one_line(item.as_ref().trim()))
        .filter(|item| !item.is_empty());
    items
        .map(|item| format!("- {}\n", text::printable(&item)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_document_takes_a_section_or_refuses_it(
            before in r"(## Goal|# Goal|Goal|## Status right now|```|<!--|---|===|> |- |    |\n|\r|\r\n|\x0c|é){0,14}"
        ) {
            let after = with(&before, Part::Status, "new");
            assert!(after.is_none_or(|after| body(&after, Part::Status).unwrap().starts_with("new")));
        }

        #[test]
        fn any_text_reads_back_from_its_section_and_disturbs_no_other(
            given in r"(## Verified|# x|```|~~~|<!--|<pre>|---|===|> |- |    |\n|\n\n|\r|word|é){0,12}"
        ) {
            let before = "# Handoff\n\n## Goal\n\nShip\n\n## Mine\n\nkeep\n\n## Verified\n\nnothing\n";
            let after = with(before, Part::Status, &as_prose(&given)).unwrap();
            assert_eq!(body(&after, Part::Status), Some(as_prose(&given).trim()));
            assert_eq!((body(&after, Part::Goal), body(&after, Part::Verified)), (Some("Ship"), Some("nothing")));
            assert_eq!(after.lines().filter(|line| *line == "## Verified").count(), 1);
            assert_eq!(with(&after, Part::Status, "new"), with(before, Part::Status, "new"));
        }
    }
}
