//! What the output has had beside events.

use nightkit_core::sys::agents::{self, PlainLine};
use nightkit_core::sys::process::Stream;

struct LastLine {
    stream: Stream,
    text: String,
}

#[derive(Default)]
pub struct PlainOutput {
    /// Whether stdout has had a line of plain text.
    pub has_text: bool,
    /// Whether stdout has had something that began as an event and cannot be read.
    pub has_broken_event: bool,
    /// Whether stdout has had a result that cannot be read, and no event since.
    pub has_unreadable_result: bool,
    /// At most one for each stream, the later one last.
    last_lines: Vec<LastLine>,
}

impl PlainOutput {
    pub fn set_last_line(&mut self, stream: Stream, line: &str) {
        self.last_lines.retain(|last| last.stream != stream);
        self.last_lines.push(LastLine {
            stream,
            text: line.into(),
        });
    }

    /// The later one first.
    pub fn last_lines(&self) -> impl Iterator<Item = &str> {
        self.last_lines.iter().rev().map(|last| last.text.as_str())
    }

    pub fn last_line_of(&self, stream: Stream) -> Option<&str> {
        let last = self.last_lines.iter().find(|last| last.stream == stream)?;
        Some(&last.text)
    }
}

pub fn looks_like_result(line: &str) -> bool {
    let mut marks = agents::ALL.iter().flat_map(|agent| agent.result_marks());
    line.starts_with(['{', '\u{feff}', '\x1b']) && marks.any(|mark| line.contains(mark))
}

/// Whether `line` is a fixed phrase by which some agent means this.
pub fn is_phrase(line: &str, meaning: PlainLine) -> bool {
    agents::ALL
        .iter()
        .any(|agent| agent.read_plain_line(line) == Some(meaning))
}
