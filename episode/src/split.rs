//! Splitting a stream into JSON events and plain lines, in bounded memory.
//!
//! An event is an object that begins a line, an element of an array that does, or an object printed over many lines.
//! Long strings are shortened as they pass, so that a 50 MB line still gives its usage and its error.

use std::sync::LazyLock;

use nightkit_core::text;
use regex_lite::Regex;
use serde_json::Value;

const STRING_LIMIT: usize = 2000;
const EVENT_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 2000;

pub enum Piece<'a> {
    Event(&'a Value),
    /// The start of a line that is not JSON.
    Line(&'a str),
    /// Something that began as an event and cannot be read.
    Broken,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    LineStart,
    Plain,
    /// After the `[` that began the line, or between its elements.
    Array,
    Event,
}

#[derive(Default)]
pub struct Splitter {
    mode: Mode,
    kept: Vec<u8>,
    in_array: bool,
    /// Whether the event's first line was a lone `{`.
    pretty: bool,
    depth: usize,
    /// How long the string is that the event is in the middle of.
    string: Option<usize>,
    /// How many bytes of an escape are still to come.
    escape: u8,
    dropping: bool,
}

impl Splitter {
    pub fn feed(&mut self, mut bytes: &[u8], give: &mut impl FnMut(Piece)) {
        while let Some(&byte) = bytes.first() {
            let mut taken = 1;
            match (self.mode, byte) {
                (Mode::LineStart | Mode::Array, b'{') => {
                    let in_array = self.mode == Mode::Array;
                    *self = Self { mode: Mode::Event, kept: vec![byte], in_array, depth: 1, ..Self::default() };
                }
                (Mode::LineStart, b'[') => (self.mode, self.kept) = (Mode::Array, vec![byte]),
                (Mode::Array, b',' | b']' | b' ') if self.kept.is_empty() => {}
                (Mode::LineStart | Mode::Array, _) => (self.mode, taken) = (Mode::Plain, 0),
                (Mode::Plain, _) => {
                    let end = memchr::memchr(b'\n', bytes);
                    let room = LINE_LIMIT.saturating_sub(self.kept.len());
                    self.kept.extend_from_slice(&bytes[..end.unwrap_or(bytes.len()).min(room)]);
                    taken = end.map_or(bytes.len(), |end| end + 1);
                    end.into_iter().for_each(|_| self.finish(give));
                }
                (Mode::Event, _) if self.dropping && self.escape == 0 && !b"\"\\\n".contains(&byte) => {
                    taken = memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len());
                }
                (Mode::Event, _) => taken = usize::from(self.event_byte(byte, give)),
            }
            bytes = &bytes[taken..];
        }
    }

    /// Ends the line, as the end of the stream does.
    pub fn finish(&mut self, give: &mut impl FnMut(Piece)) {
        if self.mode == Mode::Event {
            give(Piece::Broken);
        }
        let line = String::from_utf8_lossy(&self.kept[..self.kept.len().min(LINE_LIMIT)]);
        if !line.trim().is_empty() {
            give(Piece::Line(line.trim()));
        }
        (self.mode, self.dropping) = (Mode::LineStart, false);
        self.kept.clear();
    }

    /// Says whether the byte was taken.
    fn event_byte(&mut self, byte: u8, give: &mut impl FnMut(Piece)) -> bool {
        self.pretty |= byte == b'\n' && self.kept.trim_ascii_end() == b"{";
        let left_margin = self.kept.ends_with(b"\n") && !b" \t}\r\n".contains(&byte);
        if left_margin || (byte == b'\n' && (!self.pretty || self.string.is_some())) {
            self.finish(give);
            return !left_margin;
        }
        if self.kept.len() > EVENT_LIMIT {
            self.finish(give);
            self.mode = Mode::Plain;
            return false;
        }
        match (&mut self.string, self.escape, byte) {
            (None, _, b'"') => self.string = Some(0),
            (None, _, b'{' | b'[') => self.depth += 1,
            (None, _, b'}' | b']') => self.depth -= 1,
            (None, ..) => {}
            (Some(_), 0, b'"') => (self.string, self.dropping) = (None, false),
            (Some(length), 0, _) => {
                *length += 1;
                self.dropping = *length > STRING_LIMIT;
                self.escape = if byte == b'\\' { u8::MAX } else { 0 };
            }
            (Some(_), u8::MAX, _) => self.escape = if byte == b'u' { 4 } else { 0 },
            (Some(_), ..) => self.escape -= 1,
        }
        if !self.dropping {
            self.kept.push(byte);
        }
        if self.depth == 0 {
            match parse(&String::from_utf8_lossy(&self.kept)) {
                Some(event) => give(Piece::Event(&event)),
                None => give(Piece::Broken),
            }
            self.kept.clear();
            self.mode = if self.in_array { Mode::Array } else { Mode::LineStart };
        }
        true
    }
}

/// JavaScript writes half a surrogate pair when it cuts a string short, and so may we. serde refuses those.
fn parse(json: &str) -> Option<Value> {
    static SURROGATE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\\ud[89a-f][0-9a-f]{2}"));
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&SURROGATE.replace_all(json, r"\ufffd"))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(stream: &str, size: usize) -> Vec<String> {
        let (mut splitter, mut seen) = (Splitter::default(), Vec::new());
        let mut give = |piece: Piece| {
            seen.push(match piece {
                Piece::Event(event) => event["n"].to_string(),
                Piece::Line(line) => line.into(),
                Piece::Broken => "broken".into(),
            });
        };
        stream.as_bytes().chunks(size).for_each(|chunk| splitter.feed(chunk, &mut give));
        splitter.finish(&mut give);
        seen
    }

    #[test]
    fn every_form_of_event_is_found_however_the_stream_is_cut() {
        let long = r#"é\"}\ud83d\ude00\\"#.repeat(3000);
        let stream = format!(
            "{{\"n\":1}}\r\n[{{\"n\":2}},{{\"n\":3}}]\n[API Error]\n{{\n  \"n\": 4\n}}\n{{\"n\":\n{{\"s\":\"{long}\",\"n\":5}}\nlast"
        );
        for size in [1, 7, 1 << 20] {
            assert_eq!(pieces(&stream, size), ["1", "2", "3", "[API Error]", "4", "broken", "{\"n\":", "5", "last"]);
        }
    }
}
