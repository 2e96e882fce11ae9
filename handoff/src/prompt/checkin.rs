//! The check-in's prompt: is the job still moving?

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::store::view::View;
use nightkit_core::sys::handoff;
use nightkit_core::sys::project::Project;

use super::limits;
use super::log_tail::{LogTail, attributed_message};
use super::template::{self, Fit, Slot};
use crate::markdown::{bullets, quoted};

const TEMPLATE: &str = include_str!("../../templates/checkin.md");
const CHECKPOINTS_SHOWN: usize = 5;

pub fn prompt(project: &Project, view: &View, now: Time) -> Result<String> {
    let checkpoints = LogTail::read(project, CHECKPOINTS_SHOWN, |entry| entry.is_checkpoint())?;
    let mut lines = Vec::new();
    let mut messages = Vec::new();
    for entry in &checkpoints.entries {
        let age = clock::ago(entry.at, now);
        lines.push(format!("{age}: {}", attributed_message(entry)));
        messages.push(entry.message());
    }

    let mut finding = progress_in_words(&messages);
    if let Some(at) = handoff::rewritten_at(project) {
        finding += &format!(" The handoff was last rewritten {}.", clock::ago(at, now));
    }
    let config = view.config(project)?;
    let remarks = view.run.steering.remarks.iter().map(|remark| &remark.text);
    let slots = vec![
        Slot::new("remarks", Fit::KeepEnd, quoted(&bullets(remarks))),
        Slot::new("checkpoints", Fit::KeepEnd, quoted(&bullets(lines))),
        Slot::new("finding", Fit::Short, finding),
        Slot::new(
            "clock",
            Fit::Short,
            limits::section(&view.run, &config, now),
        ),
    ];
    Ok(template::fill(TEMPLATE, slots))
}

/// Whether the checkpoints, given the oldest first, show the job moving.
fn progress_in_words(checkpoints: &[String]) -> String {
    let Some(newest) = checkpoints.last() else {
        return "There is no checkpoint in the log yet.".to_owned();
    };
    if checkpoints.len() == 1 {
        return "There is only this one, so nothing shows yet whether the job moves.".to_owned();
    }
    let newest_gist = text::gist(newest);
    let newest_first = checkpoints.iter().rev();
    let alike = newest_first
        .take_while(|message| text::gist(message) == newest_gist)
        .count();
    if alike == 1 {
        return "The last two say different things.".to_owned();
    }
    format!(
        "The last {alike} say the same thing, times aside. Treat the job as stuck until you see \
         it move."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_repeats_count_as_standing_still() {
        let stuck = ["row 1", "row 2", "row 2"].map(String::from);
        assert!(progress_in_words(&stuck).starts_with("The last 2 say the same thing"));
        let moving = ["row 1", "row 1", "row 2"].map(String::from);
        assert_eq!(
            progress_in_words(&moving),
            "The last two say different things."
        );
    }
}
