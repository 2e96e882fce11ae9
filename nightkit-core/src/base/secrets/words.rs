//! Telling words, numbers and code from what a machine or a careful person made up.

use std::ops::Range;

/// Hardly a word has this many letters.
const LONG_RUN: usize = 16;
const SHORTEST_GENERATED: usize = 12;
/// Words with digits in them that programmers use every day.
const WORDS_WITH_DIGITS: [&str; 16] = [
    "aes", "argon", "base", "ed", "es", "float", "hs", "int", "md", "oauth", "pbkdf", "pkcs", "rs",
    "sha", "uint", "utf",
];
/// What stands where a secret could, and says that there is none or what type it has.
const STAND_INS: [&str; 18] = [
    "true",
    "false",
    "none",
    "null",
    "nil",
    "undefined",
    "unset",
    "empty",
    "missing",
    "required",
    "optional",
    "string",
    "hidden",
    "redacted",
    "masked",
    "password",
    "secret",
    "token",
];

/// Where the runs of letters, digits, `_` and `-` are. A colour code, and a line break that is
/// written `\n`, are no part of the word that follows them.
pub fn places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text.as_bytes()[at..];
            match rest {
                [] => return None,
                [b'\\', b'n' | b'r' | b't', ..] => at += 2,
                [b'\x1b', b'[', code @ ..] => {
                    at += 2 + count(code, |byte| byte.is_ascii_digit() || byte == b';');
                    at += usize::from(text.as_bytes().get(at) == Some(&b'm'));
                }
                [first, ..] if is_word_byte(*first) => {
                    let start = at;
                    at += count(rest, is_word_byte);
                    return Some(start..at);
                }
                _ => at += 1,
            }
        }
    })
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// How many bytes at the start are wanted.
pub fn count(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| is_wanted(byte)).count()
}

/// The parts of `snake_case`, `kebab-case` or `camelCase`.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    runs(name).flat_map(humps)
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|run| !run.is_empty())
}

fn humps(run: &str) -> impl Iterator<Item = &str> {
    run.as_bytes()
        .chunk_by(|before, after| before.is_ascii_uppercase() || !after.is_ascii_uppercase())
        .filter_map(|hump| str::from_utf8(hump).ok())
}

/// Whether it is words and numbers, perhaps joined as in a name, a path or a date.
pub fn is_ordinary(value: &str) -> bool {
    let value = value.trim_end_matches(['!', '?']);
    let has_odd_sign = value.contains(['!', '#', '$', '%', '&', '*', '+', '?', '@', '^']);
    !has_odd_sign && runs(value).all(is_word_or_number)
}

/// Whether it has a long run of characters that is no word.
pub fn looks_generated(value: &str) -> bool {
    runs(value).any(|run| run.len() >= SHORTEST_GENERATED && !is_word_or_number(run))
}

pub fn is_number(value: &str) -> bool {
    value
        .chars()
        .all(|sign| sign.is_ascii_digit() || "+-_.,".contains(sign))
}

fn is_word_or_number(run: &str) -> bool {
    !is_jumbled(run) && humps(run).all(is_plain_hump)
}

/// Words in camel case have more vowels than capitals, and random letters have fewer.
fn is_jumbled(run: &str) -> bool {
    let capitals = run.matches(|sign: char| sign.is_ascii_uppercase()).count();
    let vowels = run.matches(|sign| "aeiouyAEIOUY".contains(sign)).count();
    let has_small_letter = run.contains(|sign: char| sign.is_ascii_lowercase());
    run.len() >= 8 && has_small_letter && capitals > vowels
}

fn is_plain_hump(hump: &str) -> bool {
    let is_digit = |sign: char| sign.is_ascii_digit();
    // Such as `v2`, `u64` or `10ms`.
    let letters = hump.trim_matches(is_digit);
    if letters.contains(is_digit) || letters.len() >= LONG_RUN {
        return false;
    }
    letters == hump || letters.len() <= 2 || is_one_of(letters, &WORDS_WITH_DIGITS)
}

/// Whether it only stands for a secret: a variable, a template's slot, a mask, or a file's path.
pub fn is_stand_in(value: &str) -> bool {
    if let Some(name) = value.strip_prefix(['$', '%']) {
        return name.starts_with(['{', '(']) || is_ordinary(name.trim_end_matches('%'));
    }
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    if is_path {
        return !looks_generated(value);
    }
    value.starts_with(['<', '[', '{', '('])
        || value.chars().all(|sign| "*xX.…-_=#".contains(sign))
        || is_one_of(value, &STAND_INS)
}

pub fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| word.eq_ignore_ascii_case(known))
}
