//! The newest entries of the log, for the prompts of those who watch a job.

use std::collections::VecDeque;

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::log::Entry;
use nightkit_core::sys::log::Lines;
use nightkit_core::sys::project::Project;

const MESSAGE_LIMIT: usize = 1000;

#[derive(Default)]
pub struct LogTail {
    /// The oldest first.
    pub entries: VecDeque<Entry<'static>>,
    /// How many wanted entries came before them.
    pub left_out: usize,
}

impl LogTail {
    /// Reads the `most` newest entries that are wanted.
    pub fn read(project: &Project, most: usize, is_wanted: fn(&Entry) -> bool) -> Result<Self> {
        let mut tail = Self::default();
        Lines::each(&project.log(), |_, entry| {
            if !is_wanted(&entry) {
                return;
            }
            if tail.entries.len() == most {
                tail.entries.pop_front();
                tail.left_out += 1;
            }
            tail.entries.push_back(clipped(&entry));
        })?;
        Ok(tail)
    }
}

fn clipped(entry: &Entry) -> Entry<'static> {
    let (message, extra) = entry.parts();
    let message = text::clip(&message, MESSAGE_LIMIT);
    Entry::new(entry.at, entry.level, &message, &extra)
}

/// An entry's message, after its author if it names one.
pub fn attributed_message(entry: &Entry) -> String {
    let (message, extra) = entry.parts();
    match extra.from {
        Some(author) => format!("[{}] {message}", text::one_line(&author)),
        None => message,
    }
}
