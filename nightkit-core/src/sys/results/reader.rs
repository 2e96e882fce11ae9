//! What the reader of a format does, and where it puts what it finds.

use std::path::Path;

use super::names::Places;
use super::report::{TestReport, TestResult, TestStatus};
use crate::base::{secrets, text};

/// The name of each test that a runner counts and does not name.
pub const UNNAMED: &str = "(unnamed)";
pub const MESSAGE_LIMIT: usize = 600;
/// The most that a [`MessageStart`] holds.
pub const EXCERPT_ROOM: usize = 2 * MessageStart::LIMIT;
const ERROR_LIMIT: usize = 20;
/// For all the names and messages of a report.
const MEMORY_LIMIT: usize = 128 << 20;
/// What an entry counts for beside its text.
const ENTRY_SIZE: usize = 100;
/// How deep suites and subtests may nest.
pub const DEPTH_LIMIT: usize = 100;

/// Reads one format. An `Err` is the reason why the results are unknown.
pub trait ResultsReader: Send {
    /// Takes a line of the check's output, without its colour and its line end.
    fn line(&mut self, _line: &str, _found: &mut Found) {}

    /// Takes the last line of the output when it has no line end. It may be cut, so few readers can
    /// trust it.
    fn unfinished_line(&mut self, _line: &str, _found: &mut Found) {}

    /// Takes a report file that the check wrote. This comes after all the lines.
    fn file(&mut self, _text: &str, _found: &mut Found) -> Result<(), String> {
        Ok(())
    }

    /// There is no more to read.
    fn finish(&mut self, _found: &mut Found) -> Result<(), String> {
        Ok(())
    }
}

/// The report so far. It makes names stable and messages short, and bounds the memory of a reader.
pub struct Found {
    pub places: Places,
    pub report: TestReport,
    size: usize,
}

impl Found {
    pub fn new(folder: &Path) -> Self {
        Self {
            places: Places::new(folder),
            report: TestReport::default(),
            size: 0,
        }
    }

    pub fn test(&mut self, name: &str, status: TestStatus, message: &str) {
        let name = self.places.stable_name(name);
        let message = if status.is_failure() {
            self.tidy(message)
        } else {
            String::new()
        };
        if self.has_room_for(name.len() + message.len()) {
            self.report.tests.push(TestResult {
                name,
                status,
                message,
            });
        }
    }

    /// Adds tests that the runner counted and did not name.
    pub fn unnamed(&mut self, status: TestStatus, count: usize) {
        if self.has_room_for_text(count.saturating_mul(ENTRY_SIZE)) {
            let test = TestResult {
                name: UNNAMED.into(),
                status,
                message: String::new(),
            };
            self.report.tests.extend(std::iter::repeat_n(test, count));
        }
    }

    pub fn has_failures(&self) -> bool {
        self.report
            .tests
            .iter()
            .any(|test| test.status.is_failure())
    }

    pub fn error(&mut self, error: &str) {
        if self.report.errors.len() >= ERROR_LIMIT {
            return;
        }
        let error = self.tidy(error);
        if !self.report.errors.contains(&error) {
            self.report.errors.push(error);
        }
    }

    /// Counts an entry that is about to be kept, here or in a reader. After one refusal the report
    /// is too large.
    pub fn has_room_for(&mut self, bytes: usize) -> bool {
        self.has_room_for_text(bytes + ENTRY_SIZE)
    }

    /// The same for text that is added to an entry.
    pub fn has_room_for_text(&mut self, bytes: usize) -> bool {
        self.size = self.size.saturating_add(bytes);
        !self.is_too_large()
    }

    /// Undoes [`Self::has_room_for`], for an entry that a reader has let go.
    pub fn give_back(&mut self, bytes: usize) {
        if !self.is_too_large() {
            self.size = self.size.saturating_sub(bytes + ENTRY_SIZE);
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.size > MEMORY_LIMIT
    }

    fn tidy(&self, message: &str) -> String {
        let message = super::lines::without_colour(message);
        let mut excerpt = MessageStart::default();
        for line in message.lines() {
            excerpt.push(&self.places.relative(line));
        }
        let message = secrets::mask(excerpt.text());
        text::clip(&text::printable(&message), MESSAGE_LIMIT).into_owned()
    }
}

/// The first lines of a message that are not blank, up to somewhat more than a report keeps.
#[derive(Clone, Default)]
pub struct MessageStart(String);

impl MessageStart {
    const LIMIT: usize = 2 * MESSAGE_LIMIT;

    pub fn push(&mut self, line: &str) {
        let line = line.trim();
        if line.is_empty() || self.0.len() >= Self::LIMIT {
            return;
        }
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.0.push_str(&text::clip(line, Self::LIMIT));
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

/// The name of a test from its file, its suites and its own name. Empty parts are left out.
pub fn join<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(" > ")
}

/// The number before `word` in counts such as `3 passed, 1 failed`, or 0.
pub fn count_of(word: &str, counts: &str) -> usize {
    let words: Vec<&str> = counts.split([' ', ',', ';']).collect();
    words
        .windows(2)
        .filter(|pair| pair[1] == word)
        .find_map(|pair| pair[0].parse().ok())
        .unwrap_or(0)
}

/// The reason to give for a report that ends early. `sign` says how that shows.
pub fn cut(sign: &str) -> String {
    format!(
        "the test report is cut: {sign}. See in the check's output why the runner did not finish"
    )
}

/// An error as JavaScript and Java print it, with only the first frame of its stack that is not a
/// library's.
pub fn before_stack(error: &str) -> MessageStart {
    const LIBRARIES: [&str; 8] = [
        "node_modules",
        "node:",
        "(<anonymous>)",
        "org.junit.",
        "org.opentest4j.",
        "org.assertj.",
        "java.base/",
        "org.hamcrest.",
    ];
    let error = super::lines::without_colour(error);
    let is_frame =
        |line: &&str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let mut words = MessageStart::default();
    for line in error.lines().take_while(|line| !is_frame(line)) {
        words.push(line);
    }
    let mut message = MessageStart::default();
    // The place must survive a long diff.
    message.push(&text::clip(words.text(), MESSAGE_LIMIT * 3 / 4));
    let mut frames = error.lines().filter(is_frame);
    if let Some(frame) =
        frames.find(|frame| !LIBRARIES.iter().any(|library| frame.contains(library)))
    {
        message.push(frame);
    }
    message
}
