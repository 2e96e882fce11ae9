//! What `doctor` prints.

use nightkit_core::Result;
use nightkit_core::base::{cli, text};
use nightkit_core::model::tasks::Task;

/// How many tasks a finding names.
const TASKS_NAMED: usize = 10;

/// The findings, each printed as it is made, since checks can be slow.
#[derive(Default)]
pub struct Report {
    failures: usize,
    notes: usize,
    has_nothing_to_do: bool,
    /// What each finding begins with.
    prefix: String,
}

impl Report {
    pub fn ok(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.line("ok", text.as_ref())
    }

    /// Worth knowing, and no reason to stay up.
    pub fn note(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.notes += 1;
        self.line("note", text.as_ref())
    }

    /// A night with no work is no fault, and yet nobody should be told that it is ready.
    pub fn nothing_to_do(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.has_nothing_to_do = true;
        self.note(text)
    }

    /// Something that would make later nights better, and says nothing about tonight.
    pub fn tip(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.line("tip", text.as_ref())
    }

    /// One note that holds for all of `tasks`, if there are any.
    pub fn note_on_tasks(&mut self, tasks: &[&Task], finding: &str) -> Result<()> {
        let ids = tasks.iter().map(|task| &*task.id);
        let ids = text::some_of(ids, TASKS_NAMED, tasks.len() as u64);
        match tasks.len() {
            0 => Ok(()),
            1 => self.note(format!("task {ids}: {finding}")),
            _ => self.note(format!("tasks {ids}: {finding}")),
        }
    }

    pub fn fail(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.failures += 1;
        self.line("FAIL", text.as_ref())
    }

    /// What cannot be read now could not be read tonight either. It is one failure, and the rest is
    /// still looked at.
    pub fn attempt<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match look(self) {
            Ok(found) => Ok(Some(found)),
            Err(error) => {
                self.fail(error.to_string())?;
                Ok(None)
            }
        }
    }

    /// Begins each finding of `look` with `name`.
    pub fn about(&mut self, name: &str, look: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.prefix = format!("{}: ", text::printable(name));
        let result = look(self);
        self.prefix.clear();
        result
    }

    pub fn is_ready(&self) -> bool {
        self.failures == 0
    }

    pub fn conclusion(&self) -> String {
        if self.failures > 0 {
            format!(
                "Not ready: {} to mend.",
                text::count(self.failures, "thing")
            )
        } else if self.has_nothing_to_do {
            "Nothing is wrong, but the night has nothing to do.".into()
        } else if self.notes > 0 {
            format!(
                "Ready for the night, with {}.",
                text::count(self.notes, "note")
            )
        } else {
            "Ready for the night.".into()
        }
    }

    fn line(&self, mark: &str, finding: &str) -> Result<()> {
        let finding = text::printable(finding).replace('\n', "\n      ");
        cli::print(format!("{mark:<5} {}{finding}\n", self.prefix))
    }
}
