//! Making text fit to be shown.

use std::collections::BTreeSet;

use nightkit_core::base::{secrets, text};

/// Anyone's text as one line that steers no terminal and gives no secret away.
pub fn safe_line(words: &str) -> String {
    let masked = secrets::mask(words);
    text::printable(&text::one_line(&masked)).into_owned()
}

/// As [`safe_line`]. Secrets are masked before the cut, which would leave half of one unrecognised.
pub fn clipped_line(words: &str, most: usize) -> String {
    text::clip(&safe_line(words), most).into_owned()
}

/// `a, b and c`.
pub fn join_with_and(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// The first `most` names, and how many more there are.
pub fn first_few(names: &BTreeSet<String>, most: usize) -> String {
    text::some_of(names.iter().map(String::as_str), most, names.len() as u64)
}
