//! The style sheet, and its class for each tone.

use crate::layout::Tone;

pub const SHEET: &str = include_str!("page.css");

pub fn class_of(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Warning => "doubt",
        Tone::Bad => "bad",
    }
}
