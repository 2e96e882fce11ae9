//! Masking secrets in text that is about to be stored, shown or sent.
//!
//! A secret gives itself away by its own shape (`shapes`), by the name before it (`names`), or by
//! being the value of one of this process's variables. `words` tells it from ordinary text. Each
//! step reads the text once.

mod names;
mod shapes;
#[cfg(test)]
mod tests;
mod withheld;
mod words;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) use withheld::withhold;
pub use withheld::withhold_from;

const MASK: &str = "[secret]";

static SECRET_VALUES: LazyLock<Vec<String>> = LazyLock::new(secret_values_of_environment);

/// Masks the values of this process's secret-looking variables, and what looks like a key or a
/// password.
pub fn mask(text: &str) -> String {
    let mut found = find_what_looks_secret(text);
    for value in SECRET_VALUES.iter().chain(&withheld::values()) {
        let places = text.match_indices(value.as_str());
        found.extend(places.map(|(start, _)| start..start + value.len()));
    }
    cover(text, found)
}

/// As [`mask`], whatever the environment holds.
pub(crate) fn mask_what_looks_secret(text: &str) -> String {
    cover(text, find_what_looks_secret(text))
}

fn find_what_looks_secret(text: &str) -> Vec<Range<usize>> {
    let mut found = shapes::find(text);
    found.extend(names::find(text));
    found
}

/// Secrets that overlap share one mask.
fn cover(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| (secret.start, Reverse(secret.end)));
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked += &text[done..secret.start];
            masked += MASK;
        }
        done = done.max(secret.end);
    }
    masked + &text[done..]
}

fn secret_values_of_environment() -> Vec<String> {
    let mut values = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Some(value) = value.to_str()
            && names::is_secret_variable(&name.to_string_lossy(), value.trim())
        {
            values.push(value.trim().to_owned());
        }
    }
    values
}
