//! What the page says under each heading, and in what order.

mod needs;
mod usage;
mod work;

use nightkit_core::base::text::count;

use crate::brief::Brief;
use crate::page::{Part, Section};
use crate::tally::Pile;

pub use needs::{caught, label};

/// The sections that have anything to say. The four of the bash kit always do.
pub fn of(brief: &Brief, all: bool) -> Vec<Section> {
    let or = |parts: Vec<Part>, nothing: &str| {
        if parts.is_empty() {
            vec![Part::say(nothing)]
        } else {
            parts
        }
    };
    let sections = [
        (
            "Decisions needed",
            or(needs::decisions(brief, all), "None."),
        ),
        (
            "Caught in the night",
            Vec::from_iter(Part::list("event", 8, caught(brief))),
        ),
        ("Tasks", work::tasks(brief)),
        ("Checks", work::checks(brief, all)),
        ("Changes", work::changes(brief)),
        (
            "Done overnight",
            or(work::done(brief), "Nothing was logged as done."),
        ),
        ("Episodes", usage::episodes(brief, all)),
        (
            "Cost and usage",
            or(usage::cost(brief), "No cost was recorded."),
        ),
        ("Notes", or(notes(brief, all), "None.")),
    ];
    sections
        .into_iter()
        .filter(|(_, parts)| !parts.is_empty())
        .map(|(title, parts)| Section { title, parts })
        .collect()
}

fn notes(brief: &Brief, all: bool) -> Vec<Part> {
    let unreadable = brief.tally.unreadable;
    let parts = [
        Part::pile("note", 6, brief, Pile::Notes),
        Part::pile("gate line", 0, brief, Pile::GateLines).filter(|_| all),
        Part::pile("lesson", 3, brief, Pile::Lessons),
        Part::pile("checkpoint", 2, brief, Pile::Checkpoints),
        (unreadable > 0).then(|| {
            Part::say(format!(
                "Skipped {} of the log.",
                count(unreadable, "unreadable line")
            ))
        }),
    ];
    parts.into_iter().flatten().collect()
}
