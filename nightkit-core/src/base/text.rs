//! Keeping other people's text as text.

use std::borrow::Cow;

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex_lite::Regex;
use sha2::{Digest, Sha256};

/// Compiles a pattern that is part of the program.
pub fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// Spells out whatever would steer a terminal or reorder a line. Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_a_terminal) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_a_terminal(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

fn steers_a_terminal(c: char) -> bool {
    let is_control = c.is_control() && c != '\n' && c != '\t';
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_control || changes_direction
}

/// Turns tabs and line breaks into spaces.
pub fn one_line(text: &str) -> String {
    text.replace("\r\n", " ")
        .replace(['\t', '\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'], " ")
}

/// Pasted text has no-break spaces, after which Markdown sees no list item and no heading. Each
/// becomes two spaces, so that every offset holds. A command in backticks is left as it is.
pub fn with_plain_spaces(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (prose, code) = line.split_at(line.find('`').unwrap_or(line.len()));
        plain.push_str(&prose.replace('\u{a0}', "  "));
        plain.push_str(code);
    }
    plain
}

/// The first `most` bytes, with an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let room = most.saturating_sub('…'.len_utf8());
    let kept = &text[..text.floor_char_boundary(room)];
    format!("{kept}…").into()
}

/// The line, from 1, that has the byte at `offset`.
pub fn line_number(text: &str, offset: usize) -> usize {
    let before = text.bytes().take(offset);
    1 + before.filter(|&byte| byte == b'\n').count()
}

/// `1 task`, `2 tasks`.
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// `1 try`, `2 tries`.
pub fn tries(number: u64) -> String {
    if number == 1 {
        "1 try".into()
    } else {
        format!("{number} tries")
    }
}

/// The first `most` of `total` names: `a, b and 3 more`.
pub fn some_of<'a>(names: impl Iterator<Item = &'a str>, most: usize, total: u64) -> String {
    let named: Vec<String> = names
        .take(most)
        .map(|name| one_line(&clip(name, 200)))
        .collect();
    match total.saturating_sub(named.len() as u64) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// The first few of `paths`, in the same form.
pub fn some_paths(paths: &[PathBuf]) -> String {
    const MOST: usize = 5;
    let names: Vec<Cow<str>> = paths
        .iter()
        .take(MOST)
        .map(|path| path.to_string_lossy())
        .collect();
    some_of(names.iter().map(AsRef::as_ref), MOST, paths.len() as u64)
}

/// ` (words)`, or nothing if there are none.
pub fn in_brackets(words: &str) -> String {
    if words.is_empty() {
        String::new()
    } else {
        format!(" ({words})")
    }
}

/// One word of a shell command, whatever it holds.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+:=@,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// What a checkpoint says, with letter case, punctuation and times aside. A date with no time
/// stays, since it may be how far the work has come.
pub fn gist(text: &str) -> String {
    static TIMES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            // A time on the clock, with any date before it,
            r"(\d{4}-\d\d-\d\d[t ])?\d\d?:\d\d(:\d\d(\.\d+)?)?",
            // and any half of the day and zone after it.
            r"( ?[ap]m\b)?(z\b|[+-]\d\d:?\d\d| utc\b)?",
            // Or a bare hour, such as 3pm.
            r"|\b\d\d?[ap]m\b",
        ))
    });
    let lower_case = text.to_lowercase();
    let without_times = TIMES.replace_all(&lower_case, " ");
    let words: Vec<&str> = without_times
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

/// The first 128 bits of the SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(Sha256::new_with_prefix(bytes))
}

/// The [`digest`] of all that `hasher` has been given.
pub(crate) fn hex(hasher: Sha256) -> String {
    let mut hex = String::with_capacity(32);
    for byte in &hasher.finalize()[..16] {
        // Writing to a string cannot fail.
        let _ = write!(hex, "{byte:02x}");
    }
    hex
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gist_drops_times_and_keeps_numbers() {
        assert_eq!(
            gist("2026-12-25T01:00:00Z Step 4, 10200 rows."),
            gist("step 4 (3:15 PM) 10200 rows")
        );
        assert_ne!(gist("1.5 GB"), gist("15 GB"));
        assert_ne!(gist("up to 2024-01-01"), gist("up to 2024-02-01"));
    }

    #[test]
    fn what_steers_a_terminal_is_spelled_out() {
        assert_eq!(
            printable("a\tb\n\x1b[2J\u{202e}"),
            "a\tb\n\\u{1b}[2J\\u{202e}"
        );
    }

    #[test]
    fn a_shell_word_is_quoted_unless_it_is_plain() {
        assert_eq!(shell_word("src/a-b.rs"), "src/a-b.rs");
        assert_eq!(shell_word(""), "''");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
    }

    #[test]
    fn a_long_list_of_names_says_how_many_are_left_out() {
        let names = ["a", "b", "c"];
        assert_eq!(some_of(names.into_iter(), 2, 5), "a, b and 3 more");
        assert_eq!(some_of(names.into_iter(), 3, 3), "a, b, c");
    }

    #[test]
    fn a_digest_is_the_first_half_of_the_sha_256() {
        assert_eq!(digest("abc"), "ba7816bf8f01cfea414140de5dae2223");
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(clip("ééééé", 8), "éé…");
    }
}
