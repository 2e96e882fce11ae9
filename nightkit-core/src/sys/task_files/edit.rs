//! Changing some bytes of a file as it was saved, by their offsets in its decoded text.

use std::ops::Range;

/// Bytes of the file's decoded text, and what takes their place.
pub struct Edit {
    pub range: Range<usize>,
    pub text: &'static str,
}

/// The decoded text lacks the byte order mark of the `saved` one, and has one byte for each CRLF.
pub fn with_edits(saved: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let mut in_saved = saved.len() - saved.strip_prefix('\u{feff}').unwrap_or(saved).len();
    let mut in_decoded = 0;
    let mut advance_to = |offset: usize| {
        while in_decoded < offset {
            let is_crlf = saved.as_bytes()[in_saved..].starts_with(b"\r\n");
            in_saved += if is_crlf { 2 } else { 1 };
            in_decoded += 1;
        }
        in_saved
    };
    let mut edited = String::with_capacity(saved.len());
    let mut copied_to = 0;
    for edit in edits {
        edited += &saved[copied_to..advance_to(edit.range.start)];
        edited += edit.text;
        copied_to = advance_to(edit.range.end);
    }
    edited + &saved[copied_to..]
}
