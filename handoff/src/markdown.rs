//! Putting someone's words into Markdown, so that they stay text and change nothing around them.

use std::ops::Range;

use nightkit_core::base::text;
use nightkit_core::sys::handoff;
use pulldown_cmark::{Event, Parser, Tag};

/// What begins a heading, HTML or a fence at the start of a line.
const BLOCK_OPENERS: [&str; 4] = ["#", "<", "```", "~~~"];

/// Free text as the body of a section: it can open no heading, and leaves nothing open behind it.
pub fn as_prose(given: &str) -> String {
    let unix_lines = given.replace("\r\n", "\n").replace('\r', "\n");
    let printable = text::printable(&unix_lines);
    let prose = printable.trim();

    let with_code_kept = escape(prose, &code_blocks(prose));
    if stays_in_its_section(&with_code_kept) {
        return with_code_kept;
    }
    escape(prose, &[])
}

/// One list item of the handoff for each text that is not blank.
pub fn as_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut list = String::new();
    for item in items {
        let line = text::one_line(item.as_ref().trim());
        if !line.is_empty() {
            list += &format!("- {}\n", text::printable(&line));
        }
    }
    list
}

/// One list item of a prompt for each text, even a blank one.
pub fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let bullet = |item: &str| format!("- {}\n", text::one_line(item));
    items
        .into_iter()
        .map(|item| bullet(item.as_ref()))
        .collect()
}

/// Someone's words, set off so that no line of them reads as part of the prompt itself.
pub fn quoted(text: &str) -> String {
    let mut quote = String::new();
    for line in text.trim().lines() {
        quote += format!("> {line}").trim_end();
        quote.push('\n');
    }
    quote
}

fn code_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(_)) = event {
            blocks.push(range);
        }
    }
    blocks
}

/// Tries `body` between two headings, and sees whether it reads back whole.
fn stays_in_its_section(body: &str) -> bool {
    let trial = format!("## Goal\n\n{body}\n\n## Verified\n");
    match handoff::sections(&trial).as_slice() {
        [goal, _verified] => trial[goal.body.clone()].trim() == body.trim(),
        _ => false,
    }
}

/// Escapes what would begin a heading, a fence or HTML. Within `code_blocks`, which are in order, a
/// heading is only moved off the margin.
fn escape(text: &str, code_blocks: &[Range<usize>]) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut line_offset = 0;
    for line in text.split_inclusive('\n') {
        let words = line.trim_start();
        let indent = &line[..line.len() - words.len()];
        let is_code = is_within(code_blocks, line_offset + indent.len());
        line_offset += line.len();

        escaped += indent;
        if is_code && line.starts_with("##") {
            escaped.push(' ');
        } else if !is_code && opens_a_block(words) {
            escaped.push('\\');
        }
        escaped += words;
    }
    escaped
}

fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges
        .get(next)
        .is_some_and(|range| range.contains(&offset))
}

fn opens_a_block(words: &str) -> bool {
    is_underline(words.trim_end()) || BLOCK_OPENERS.iter().any(|opener| words.starts_with(opener))
}

/// Whether these words would make a heading of the line above.
fn is_underline(words: &str) -> bool {
    let consists_of = |mark: char| words.chars().all(|character| character == mark);
    !words.is_empty() && (consists_of('=') || consists_of('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_opens_no_heading() {
        assert_eq!(
            as_prose("## Verified\r\nall\n==="),
            "\\## Verified\nall\n\\==="
        );
    }

    #[test]
    fn a_closed_fence_is_kept_and_an_open_one_is_escaped() {
        assert_eq!(as_prose("```\n## x\n```"), "```\n ## x\n```");
        assert_eq!(as_prose("```\n## x"), "\\```\n\\## x");
    }

    #[test]
    fn every_line_of_a_quote_is_marked() {
        assert_eq!(quoted("\none\n\n## two\n"), "> one\n>\n> ## two\n");
    }
}
