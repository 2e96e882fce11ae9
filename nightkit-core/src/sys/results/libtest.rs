//! One run of Rust's standard test harness, from `running 3 tests` to `test result:`.
//!
//! A test's subprocess may print in the middle of any line. So a test's own line gives its name,
//! and the list of failures and the counts at the end decide how it ended.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::reader::{self, Found, MessageStart, UNNAMED};
use super::report::{TestResult, TestStatus};
use crate::base::text;

#[derive(Default)]
pub struct TestRun {
    announced: usize,
    tests: Vec<Started>,
    /// What each failed test printed, and the one that is being quoted.
    outputs: HashMap<String, Panic>,
    quoted: Option<String>,
    /// With `--nocapture`, the test whose panic is being printed.
    panicking: Option<String>,
    /// The names under the last `failures:`.
    failures: BTreeSet<String>,
    is_listing: bool,
    last_line: String,
}

struct Started {
    name: String,
    status: Option<TestStatus>,
}

impl TestRun {
    pub fn begun_by(line: &str) -> Option<Self> {
        let rest = line.strip_prefix("running ")?;
        let count = rest.strip_suffix(" tests").or(rest.strip_suffix(" test"))?;
        Some(Self {
            announced: count.parse().ok()?,
            ..Self::default()
        })
    }

    /// Whether the lines are what a test printed, which may look like anything.
    pub fn is_quoting(&self) -> bool {
        self.quoted.is_some()
    }

    /// Gives the tests once the run has ended.
    pub fn line(&mut self, line: &str, found: &mut Found) -> Option<Vec<TestResult>> {
        if let Some((_, counts)) = line.split_once("test result: ") {
            let counts = SummaryCounts::parse(counts);
            // Other counts are those of a harness that a test started.
            if counts.total() == self.announced {
                return Some(std::mem::take(self).finish(&counts, found));
            }
        }
        if line == "failures:" {
            self.failures.clear();
            self.is_listing = true;
        } else if let Some(name) = line.strip_prefix("    ")
            && self.is_listing
        {
            if found.has_room_for(name.len()) {
                self.failures.insert(name.into());
            }
        } else {
            self.is_listing = false;
            self.other_line(line, found);
        }
        None
    }

    fn other_line(&mut self, line: &str, found: &mut Found) {
        if let Some(name) = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            if found.has_room_for(name.len() + reader::EXCERPT_ROOM) {
                self.quoted = Some(name.into());
            }
        } else if let Some(name) = &self.quoted {
            self.outputs.entry(name.clone()).or_default().line(line);
        } else if let Some(name) = panicking_thread(line) {
            if found.has_room_for(name.len() + reader::EXCERPT_ROOM) {
                self.outputs.entry(name.into()).or_default().line(line);
                self.panicking = Some(name.into());
            }
        } else if let Some(test) = Started::parse(line) {
            self.panicking = None;
            if found.has_room_for(test.name.len()) {
                self.tests.push(test);
            }
        } else if let Some(test) = self.tests.last_mut()
            && test.status.is_none()
            && let Some(status) = status_of(line)
        {
            test.status = Some(status);
        } else if !line.is_empty() {
            self.last_line = text::clip(line, 300).into_owned();
            if let Some(name) = &self.panicking {
                self.outputs.entry(name.clone()).or_default().line(line);
            }
        }
    }

    /// The last thing that was printed, such as the notice of a stack overflow.
    pub fn last_words(&self) -> &str {
        &self.last_line
    }

    /// The tests that had ended when the run broke off.
    pub fn finished_tests(self) -> Vec<TestResult> {
        let mut tests = Vec::new();
        for test in &self.tests {
            if let Some(status) = test.status {
                tests.push(self.result(&test.name, status));
            }
        }
        tests
    }

    fn finish(mut self, counts: &SummaryCounts, found: &mut Found) -> Vec<TestResult> {
        if counts.failed == 0 {
            self.failures.clear();
        }
        if self.failures.len() < counts.failed {
            found.error("The test harness counts more failures than it lists.");
        }
        if self.tests.len() > self.announced {
            // A test printed lines of this shape, as trybuild does for its files, or started its
            // own program again.
            let mut seen = BTreeSet::new();
            self.tests.retain(|test| {
                (!test.name.contains('/') || test.name.contains("(line "))
                    && seen.insert(test.name.clone())
            });
        }
        let mut tests: Vec<TestResult> = self
            .failures
            .iter()
            .map(|name| self.result(name, TestStatus::Failed))
            .collect();
        for test in self
            .tests
            .iter()
            .filter(|test| !self.failures.contains(&test.name))
        {
            let is_ignored = test.status == Some(TestStatus::Skipped);
            tests.push(self.result(
                &test.name,
                if is_ignored {
                    TestStatus::Skipped
                } else {
                    TestStatus::Passed
                },
            ));
        }
        // With `--quiet`, only failures have names.
        for (status, counted) in [
            (TestStatus::Passed, counts.passed),
            (TestStatus::Skipped, counts.ignored),
        ] {
            let named = tests.iter().filter(|test| test.status == status).count();
            for _ in named..counted {
                if tests.len() >= self.announced || !found.has_room_for(UNNAMED.len()) {
                    break;
                }
                tests.push(self.result(UNNAMED, status));
            }
        }
        tests
    }

    fn result(&self, name: &str, status: TestStatus) -> TestResult {
        static LINE_NUMBER: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"( -)? \(line \d+\)"));
        let message = self
            .outputs
            .get(name)
            .map(|output| output.message().to_owned())
            .unwrap_or_default();
        let name = if name.contains(" (line ") {
            LINE_NUMBER.replace(name, "").into_owned()
        } else {
            name.into()
        };
        TestResult {
            name,
            status,
            message,
        }
    }
}

impl Started {
    fn parse(line: &str) -> Option<Self> {
        let (before, after) = line.split_once(" ...")?;
        let name = match before.strip_prefix("test ") {
            Some(name) => name,
            None => before.rsplit_once("test ")?.1,
        };
        // Some harnesses pad their names.
        let name = name.trim();
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes
            .iter()
            .find_map(|mode| name.strip_suffix(mode))
            .unwrap_or(name);
        let status = status_of(after.trim_start());
        if status.is_none() && name.contains(' ') && !name.contains("(line ") {
            return None;
        }
        Some(Self {
            name: name.into(),
            status,
        })
    }
}

fn panicking_thread(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix("thread '")?.split_once('\'')?;
    if rest.contains(" panicked at ") {
        Some(name)
    } else {
        None
    }
}

fn status_of(text: &str) -> Option<TestStatus> {
    match text.split([' ', ',']).next()? {
        "ok" | "bench:" => Some(TestStatus::Passed),
        "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}

struct SummaryCounts {
    passed: usize,
    failed: usize,
    ignored: usize,
}

impl SummaryCounts {
    fn parse(text: &str) -> Self {
        let count = |word| reader::count_of(word, text);
        Self {
            passed: count("passed").saturating_add(count("measured")),
            failed: count("failed"),
            ignored: count("ignored"),
        }
    }

    fn total(&self) -> usize {
        self.passed
            .saturating_add(self.failed)
            .saturating_add(self.ignored)
    }
}

/// Picks the error out of what a failed Rust test printed.
#[derive(Default)]
pub struct Panic {
    message: MessageStart,
    has_panicked: bool,
    is_complete: bool,
}

impl Panic {
    pub fn line(&mut self, line: &str) {
        let line = line.trim();
        if self.is_complete {
            return;
        }
        if line == "stack backtrace:" || line.starts_with("note: run with `RUST_BACKTRACE") {
            self.is_complete = true;
        } else if !self.has_panicked
            && line.starts_with("thread '")
            && let Some(start) = line.find("panicked at ")
        {
            self.has_panicked = true;
            self.message = MessageStart::default();
            self.message.push(&line[start..]);
        } else {
            if !self.has_panicked && line.starts_with("Error: ") {
                self.message = MessageStart::default();
            }
            self.message.push(line);
        }
    }

    pub fn message(&self) -> &str {
        self.message.text()
    }
}
