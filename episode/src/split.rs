//! Splitting a stream into JSON objects and plain lines, in bounded memory.
//!
//! An object counts if it begins a line, or is an element of an array that does. It may be printed
//! over many lines. Long strings are shortened as they pass, so that a 50 MB line still gives its
//! usage and its error.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::pattern::pattern;

const STRING_LIMIT: usize = 2000;
const OBJECT_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 2000;

pub enum Piece<'a> {
    Object(&'a Value),
    /// The start of a line that is not JSON.
    Line(&'a str),
    /// Something that began as an object and cannot be read.
    Broken,
}

/// Where in the stream the splitter is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    #[default]
    LineStart,
    InPlainLine,
    /// After the `[` that began the line, or between its elements.
    InArray,
    InObject,
}

/// Where in an escape of a JSON string the splitter is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Escape {
    #[default]
    Outside,
    AfterBackslash,
    HexDigitsLeft(u8),
}

/// How far the present object has been read.
#[derive(Default)]
struct ObjectScan {
    is_in_array: bool,
    /// Whether its first line was a lone `{`.
    is_multiline: bool,
    depth: usize,
    /// How long the string is that it is in the middle of.
    string_length: Option<usize>,
    escape: Escape,
}

impl ObjectScan {
    /// Whether it is in the part of a long string that is left out.
    fn is_skipping(&self) -> bool {
        self.string_length
            .is_some_and(|length| length > STRING_LIMIT)
    }

    fn advance(&mut self, byte: u8) {
        let Some(length) = self.string_length else {
            match byte {
                b'"' => self.string_length = Some(0),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            return;
        };
        match self.escape {
            Escape::Outside if byte == b'"' => self.string_length = None,
            // An escape counts as one, so that it is kept or left out whole.
            Escape::Outside => {
                self.string_length = Some(length + 1);
                if byte == b'\\' {
                    self.escape = Escape::AfterBackslash;
                }
            }
            Escape::AfterBackslash if byte == b'u' => self.escape = Escape::HexDigitsLeft(4),
            Escape::AfterBackslash | Escape::HexDigitsLeft(1) => self.escape = Escape::Outside,
            Escape::HexDigitsLeft(left) => self.escape = Escape::HexDigitsLeft(left - 1),
        }
    }
}

#[derive(Default)]
pub struct Splitter {
    position: Position,
    /// What is kept of the present line or object.
    kept: Vec<u8>,
    object: ObjectScan,
}

impl Splitter {
    pub fn feed(&mut self, mut bytes: &[u8], give: &mut impl FnMut(Piece)) {
        // Each step says how many bytes it took. One that takes none has changed the position.
        while let Some(&first) = bytes.first() {
            let taken = match self.position {
                Position::LineStart | Position::InArray => self.step_between_pieces(first),
                Position::InPlainLine => self.step_in_plain_line(bytes, give),
                Position::InObject => self.step_in_object(bytes, give),
            };
            bytes = &bytes[taken..];
        }
    }

    /// Ends the line, as the end of the stream does.
    pub fn finish(&mut self, give: &mut impl FnMut(Piece)) {
        if self.position == Position::InObject {
            give(Piece::Broken);
        }
        self.kept.truncate(LINE_LIMIT);
        let line = String::from_utf8_lossy(&self.kept);
        if !line.trim().is_empty() {
            give(Piece::Line(line.trim()));
        }
        self.position = Position::LineStart;
        self.kept.clear();
    }

    fn step_between_pieces(&mut self, byte: u8) -> usize {
        let is_in_array = self.position == Position::InArray;
        match byte {
            b'{' => {
                self.position = Position::InObject;
                self.kept = vec![byte];
                self.object = ObjectScan {
                    is_in_array,
                    depth: 1,
                    ..ObjectScan::default()
                };
            }
            // The bracket is kept until an object follows, since a plain line may begin with one
            // too.
            b'[' if !is_in_array => {
                self.position = Position::InArray;
                self.kept = vec![byte];
            }
            b',' | b']' | b' ' if is_in_array && self.kept.is_empty() => {}
            _ => {
                self.position = Position::InPlainLine;
                return 0;
            }
        }
        1
    }

    fn step_in_plain_line(&mut self, bytes: &[u8], give: &mut impl FnMut(Piece)) -> usize {
        let line_end = memchr::memchr(b'\n', bytes);
        let room = LINE_LIMIT.saturating_sub(self.kept.len());
        let length = line_end.unwrap_or(bytes.len());
        self.kept.extend_from_slice(&bytes[..length.min(room)]);
        if line_end.is_none() {
            return length;
        }
        self.finish(give);
        length + 1
    }

    fn step_in_object(&mut self, bytes: &[u8], give: &mut impl FnMut(Piece)) -> usize {
        if self.object.is_skipping() && self.object.escape == Escape::Outside {
            let skipped = memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len());
            if skipped > 0 {
                return skipped;
            }
        }
        let byte = bytes[0];
        // Inside an object of many lines, only its closing brace stands at the left margin.
        if self.kept.ends_with(b"\n") && !b" \t}\r\n".contains(&byte) {
            self.finish(give);
            return 0;
        }
        if byte == b'\n' {
            self.object.is_multiline |= self.kept.trim_ascii_end() == b"{";
            if !self.object.is_multiline || self.object.string_length.is_some() {
                self.finish(give);
                return 1;
            }
        }
        if self.kept.len() > OBJECT_LIMIT {
            self.finish(give);
            self.position = Position::InPlainLine;
            return 0;
        }
        self.object.advance(byte);
        if !self.object.is_skipping() {
            self.kept.push(byte);
        }
        if self.object.depth == 0 {
            self.end_object(give);
        }
        1
    }

    fn end_object(&mut self, give: &mut impl FnMut(Piece)) {
        match parse(&String::from_utf8_lossy(&self.kept)) {
            Some(object) => give(Piece::Object(&object)),
            None => give(Piece::Broken),
        }
        self.kept.clear();
        self.position = if self.object.is_in_array {
            Position::InArray
        } else {
            Position::LineStart
        };
    }
}

/// JavaScript writes half a surrogate pair when it cuts a string short, and so may we. serde
/// refuses those.
fn parse(json: &str) -> Option<Value> {
    static SURROGATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\\[uU][dD][89a-fA-F][0-9a-fA-F]{2}"));
    if let Ok(object) = serde_json::from_str(json) {
        return Some(object);
    }
    serde_json::from_str(&SURROGATE.replace_all(json, r"\ufffd")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(stream: &str, size: usize) -> Vec<String> {
        let mut splitter = Splitter::default();
        let mut seen = Vec::new();
        let mut give = |piece: Piece| {
            seen.push(match piece {
                Piece::Object(event) => event["n"].to_string(),
                Piece::Line(line) => line.into(),
                Piece::Broken => "broken".into(),
            });
        };
        for chunk in stream.as_bytes().chunks(size) {
            splitter.feed(chunk, &mut give);
        }
        splitter.finish(&mut give);
        seen
    }

    #[test]
    fn every_form_of_event_is_found_however_the_stream_is_cut() {
        let long = r#"é\"}\ud83d\ude00\\"#.repeat(3000);
        let stream = format!(
            "{{\"n\":1}}\r\n[{{\"n\":2}},{{\"n\":3}}]\n[API Error]\n{{\n  \"n\": 4\n}}\n\
             {{\"n\":\n{{\"s\":\"{long}\",\"n\":5}}\nlast"
        );
        for size in [1, 7, 1 << 20] {
            assert_eq!(
                pieces(&stream, size),
                [
                    "1",
                    "2",
                    "3",
                    "[API Error]",
                    "4",
                    "broken",
                    "{\"n\":",
                    "5",
                    "last"
                ]
            );
        }
    }
}
