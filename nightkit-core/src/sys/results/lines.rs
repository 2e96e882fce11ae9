//! Turns output that comes in arbitrary pieces into plain lines.

use std::borrow::Cow;

/// The middle of a longer line is dropped. Its end stays, since a runner's word may follow what a
/// test printed.
const LINE_LIMIT: usize = 1 << 20;
const END_KEPT: usize = 4096;

#[derive(Default)]
pub struct LineSplitter {
    unfinished: Vec<u8>,
}

impl LineSplitter {
    /// Calls `each` for every line that `bytes` completes.
    pub fn feed(&mut self, bytes: &[u8], mut each: impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            for part in piece.chunks(LINE_LIMIT) {
                self.unfinished.extend_from_slice(part);
                if self.unfinished.len() > 2 * LINE_LIMIT {
                    self.drop_middle();
                }
            }
            if piece.ends_with(b"\n") {
                each(&self.take());
            }
        }
    }

    /// The line so far.
    pub fn take(&mut self) -> String {
        self.drop_middle();
        let text = String::from_utf8_lossy(&self.unfinished);
        let text = without_colour(text.trim_start_matches('\u{feff}'));
        // A terminal shows only what follows the last carriage return, which is how progress bars
        // are drawn.
        let line = text
            .trim_end()
            .rsplit('\r')
            .next()
            .unwrap_or_default()
            .to_owned();
        self.unfinished.clear();
        line
    }

    fn drop_middle(&mut self) {
        let length = self.unfinished.len();
        if length > LINE_LIMIT {
            self.unfinished
                .drain(LINE_LIMIT - END_KEPT..length - END_KEPT);
        }
    }
}

/// `text` without the escape sequences that colour it, link it or move the cursor.
pub fn without_colour(text: &str) -> Cow<'_, str> {
    if !text.contains(['\x1b', '\x0f']) {
        return text.into();
    }
    let mut plain = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => skip_sequence(&mut chars),
            // Some terminals' reset ends with this.
            '\x0f' => {}
            _ => plain.push(c),
        }
    }
    plain.into()
}

/// Skips what follows an escape character.
fn skip_sequence(chars: &mut std::str::Chars) {
    match chars.next() {
        Some('[') => {
            chars.find(|c| ('@'..='~').contains(c));
        }
        Some(']') => {
            let end = chars.find(|&c| c == '\x07' || c == '\x1b');
            if end == Some('\x1b') {
                chars.next();
            }
        }
        Some('(' | ')') => {
            chars.next();
        }
        _ => {}
    }
}
