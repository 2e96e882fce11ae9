//! The `verify:` and `after:` lines of a task, and telling them from prose that begins alike.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex_lite::Regex;

use super::own_ids;
use crate::base::text;
use crate::model::ids::TaskId;

/// `verify:` or `after:` at the start of a line, in bold or not.
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)^[*_]{0,2}(verify|after)[*_]{0,2} ?:[*_]{0,2}\s*"));
/// `verify:` further on in a line.
static LATE_VERIFY: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)[\s(]verify:\s*`"));

/// A line of prose, or the end of one.
#[derive(Clone, Copy)]
pub struct ProseLine<'a> {
    pub text: &'a str,
    /// Where in the file the line begins.
    pub offset: usize,
}

/// What a line that begins like a directive says.
#[derive(Debug, PartialEq)]
pub enum Directive {
    /// The task's own check.
    Verify(String),
    /// The tasks that it waits for.
    After(Vec<TaskId>),
    /// Such as "Verify: a newcomer can follow it".
    VerifyInProse,
    /// Such as "After: the page loads in a second".
    AfterInProse,
}

/// Whether `line` begins like a directive.
pub fn begins(line: &str) -> bool {
    DIRECTIVE.is_match(line)
}

pub fn read(line: &str) -> Option<Directive> {
    let found = DIRECTIVE.captures(line)?;
    let value = &line[found[0].len()..];
    if found[1].eq_ignore_ascii_case("after") {
        return Some(read_after(value));
    }
    Some(sole_command(value).map_or(Directive::VerifyInProse, Directive::Verify))
}

/// A line of a description, and the `verify:` that ends it if one does.
pub fn split_late_verify(line: ProseLine<'_>) -> (&str, Option<ProseLine<'_>>) {
    if let Some(found) = LATE_VERIFY.find(line.text) {
        // The match begins with the space or the bracket before the word.
        let text = &line.text[found.start() + 1..];
        if matches!(read(text), Some(Directive::Verify(_))) {
            return (
                &line.text[..found.start()],
                Some(ProseLine { text, ..line }),
            );
        }
    }
    (line.text, None)
}

fn read_after(value: &str) -> Directive {
    let mut ids = Vec::new();
    for word in value.split([',', ' ', ';', '`']) {
        if matches!(word, "" | "." | "#" | "and") {
            continue;
        }
        if !own_ids::could_name_a_task(word) {
            return Directive::AfterInProse;
        }
        ids.push(word.into());
    }
    Directive::After(ids)
}

/// The command in backticks that `value` begins with, unless it has a second.
fn sole_command(value: &str) -> Option<String> {
    if !value.starts_with('`') {
        return None;
    }
    let mut found = None;
    for event in Parser::new(value) {
        if let Event::Code(command) = event
            && !command.trim().is_empty()
        {
            if found.is_some() {
                return None;
            }
            found = Some(command.trim().to_owned());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verify_is_one_command_in_backticks_and_an_after_is_ids_alone() {
        let after = |ids: &[&str]| Directive::After(ids.iter().map(|&id| id.into()).collect());
        for (line, directive) in [
            (
                "**Verify:** `make` passes",
                Directive::Verify("make".into()),
            ),
            ("verify: make", Directive::VerifyInProse),
            ("Verify: `f()` gives `null`", Directive::VerifyInProse),
            ("after: #1, `2.2` and T010", after(&["#1", "2.2", "T010"])),
            ("After: 1s", Directive::AfterInProse),
            ("After: 2 columns", Directive::AfterInProse),
        ] {
            assert_eq!(read(line), Some(directive), "{line}");
        }
    }
}
