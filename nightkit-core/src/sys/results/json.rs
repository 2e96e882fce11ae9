//! Parses the JSON that JavaScript's runners write.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::de::DeserializeOwned;

use super::reader;
use crate::base::{secrets, text};

/// `runner` is the name of the one that should have written it.
pub fn parse<T: DeserializeOwned>(json: &str, runner: &str) -> Result<T, String> {
    serde_json::from_str(&without_lone_surrogates(json)).map_err(|error| {
        if error.is_eof() {
            return reader::cut("its JSON ends early");
        }
        let problem = secrets::mask(&error.to_string());
        let problem = text::clip(&problem, 200);
        format!(
            "it is not the JSON report of {runner} ({problem}). Correct the check's command or \
             its `results` key"
        )
    })
}

/// A JavaScript string may hold half of a surrogate pair, which a Rust string may not. Its escape
/// becomes plain text.
fn without_lone_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)"));
    if !json.contains("\\ud") {
        return json.into();
    }
    ESCAPE.replace_all(json, |escape: &Captures| match escape.get(1) {
        Some(lone) => format!("\\{}", lone.as_str()),
        None => escape[0].to_owned(),
    })
}
