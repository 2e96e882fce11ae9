//! The person's words, as the record keeps them.

use crate::base::text;
use crate::{Error, Result};

/// The most bytes of an answer, a reason or a remark. The longest message of a phone fits.
const LIMIT: usize = 20_000;

/// `words` on one line, unless there are none. `what` begins the sentence that refuses them.
pub fn optional(words: &str, what: &str) -> Result<Option<String>> {
    let line = text::one_line(words.trim());
    if line.len() > LIMIT {
        return Err(Error::refused(format!(
            "{what} may have at most {LIMIT} bytes"
        )));
    }
    Ok(if line.is_empty() { None } else { Some(line) })
}

pub fn required(words: &str, what: &str) -> Result<String> {
    match optional(words, what)? {
        Some(line) => Ok(line),
        None => Err(Error::refused(format!("{what} must have some words"))),
    }
}
