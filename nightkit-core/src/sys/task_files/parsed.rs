//! What the reader of each kind of task file gives.

use crate::model::tasks::Task;

/// What a text holds.
pub struct Parsed {
    /// Its tasks, of which there may be none. Each `after` is as it was written.
    pub tasks: Vec<Task>,
    /// What its writer may have meant otherwise than it was read.
    pub doubts: Vec<String>,
}
