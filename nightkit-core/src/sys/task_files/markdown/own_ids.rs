//! The ids that plans give their tasks: Spec Kit's `T010`, Kiro's `2.2` and `4.`, `US-003`, `#17`.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::text;
use crate::model::ids::TaskId;

/// What may stand before an id: emphasis, a bracket, or a star.
const DECORATION: [char; 7] = [' ', '*', '_', '~', '`', '[', '\\'];

/// An id that is more than a number.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(?:(?i:task) +)?(#\d+|\d+(?:\.\d+)+[a-z]?|[A-Z]{1,10}-?\d+(?:\.\d+)*[a-z]?)\b")
});
/// A number is an id in "4. Ship" and in "Task 4: Ship", and none in "4 retries are enough".
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(?:(?i:task) +(\d+)[*_]*(?:[.):]| +[-–—])|(\d+)[.):](?:[ *_]|$))")
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?i)^(#?\d+|\d+(\.\d+)+[a-z]?|[a-z]{1,10}-?\d+(\.\d+)*[a-z]?|box-\d+)\.?$")
});

/// The id that a description begins with. A plain number is written with a full stop.
pub fn at_the_start_of(description: &str) -> Option<TaskId> {
    let words = description.trim_start_matches(DECORATION);
    if let Some(found) = MARKED.captures(words) {
        return Some(found[1].into());
    }
    let found = NUMBER.captures(words)?;
    let number = found.get(1).or(found.get(2))?;
    Some(format!("{}.", number.as_str()).into())
}

/// Whether `word` has the form of an id.
pub fn could_name_a_task(word: &str) -> bool {
    NAME.is_match(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_in_each_form_and_a_count_is_none() {
        for (description, id) in [
            ("T010 [P] [US1] Add it", "T010"),
            ("**T010a**: Add it", "T010a"),
            ("[US-003] Add it", "US-003"),
            ("2.2 Add it", "2.2"),
            ("2.2. Add it", "2.2"),
            ("4. Add it", "4."),
            ("**Task 4:** Add it", "4."),
            ("Task 4.1 - Add it", "4.1"),
            ("Task 4 — Add it", "4."),
            ("Task 4", ""),
            ("#17 Add it", "#17"),
            ("4 retries are enough", ""),
            ("**Step 1: Add it**", ""),
            ("10:30 is too late", ""),
        ] {
            let found = at_the_start_of(description).unwrap_or_default();
            assert_eq!(&*found, id, "{description}");
        }
    }
}
