//! Phrases that alarms, pages and errors share.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{secrets, text};
use nightkit_core::model::decisions::Decision;

const QUOTE_LIMIT: usize = 500;
const DECISIONS_SHOWN: usize = 20;

/// Someone else's words, as one short line.
pub fn quote(words: &str) -> String {
    clean(&text::one_line(words), QUOTE_LIMIT)
}

/// At most `limit` bytes of `words`, with no control character or known secret. Secrets go before
/// the cut, which could leave half of one that no pattern knows.
pub fn clean(words: &str, limit: usize) -> String {
    text::clip(&text::printable(&secrets::mask(words)), limit).into()
}

/// As [`clean`], and says so if it cuts.
pub fn clean_with_a_note(words: &str, limit: usize) -> String {
    cut_with_a_note(&text::printable(&secrets::mask(words)), limit)
}

/// At most `limit` bytes, which end in a note if `words` had more.
pub fn cut_with_a_note(words: &str, limit: usize) -> String {
    const NOTE: &str = " [cut to fit]";
    if words.len() <= limit {
        return words.to_owned();
    }
    format!("{}{NOTE}", text::clip(words, limit - NOTE.len()))
}

/// Such as `at Fri 03:04, 2h 5m ago`.
pub fn when(time: Time, now: Time) -> String {
    format!("at {}, {}", clock::local(time, now), clock::ago(time, now))
}

/// One line for each decision, up to a screenful.
pub fn list_decisions(decisions: &[Decision]) -> String {
    let mut lines = Vec::new();
    for decision in decisions.iter().take(DECISIONS_SHOWN) {
        lines.push(format!(
            "decision {}: {}",
            decision.id,
            quote(&decision.text)
        ));
    }
    if decisions.len() > DECISIONS_SHOWN {
        let more = decisions.len() - DECISIONS_SHOWN;
        lines.push(format!("and {more} more; see morning-brief --all"));
    }
    lines.join("\n")
}

/// Text for a reader that takes `&`, `<` and `>` as markup.
pub fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
