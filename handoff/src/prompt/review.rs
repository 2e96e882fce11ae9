//! The review's prompt: the log, and nothing else.

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::sys::project::Project;

use super::log_tail::{LogTail, attributed_message};
use super::template::{self, Fit, Slot};
use crate::markdown::quoted;

const TEMPLATE: &str = include_str!("../../templates/review.md");
const ENTRIES_SHOWN: usize = 2000;

pub fn prompt(project: &Project, now: Time) -> Result<String> {
    let tail = LogTail::read(project, ENTRIES_SHOWN, |_| true)?;
    let slots = vec![
        Slot::new("log", Fit::KeepEnd, log_section(&tail)),
        Slot::new("now", Fit::Short, clock::stamp(now)),
    ];
    Ok(template::fill(TEMPLATE, slots))
}

fn log_section(tail: &LogTail) -> String {
    if tail.entries.is_empty() {
        return "The log is empty.".to_owned();
    }
    let mut lines = String::new();
    if tail.left_out > 0 {
        lines += &format!("({} earlier entries are left out)\n", tail.left_out);
    }
    for entry in &tail.entries {
        let time = clock::stamp(entry.at);
        let message = attributed_message(entry);
        lines += &format!("{time} {} {message}\n", entry.level.word());
    }
    quoted(&lines)
}
