//! Vitest's JSON, and from its terminal output what the JSON leaves out: unhandled errors and the
//! hooks of a suite.

use super::jest::JestReport;
use super::json;
use super::reader::{self, Found, MessageStart, ResultsReader};
use super::report::TestStatus;
use crate::base::text;

#[derive(Default)]
pub struct Vitest {
    part: VitestSection,
    /// The suites whose error comes next. Suites with one error share it.
    suites: Vec<String>,
    unhandled: Option<MessageStart>,
    has_summary: bool,
    reports_written: usize,
    failed_suites: Vec<FailedSuite>,
    has_report: bool,
}

#[derive(Default, PartialEq)]
enum VitestSection {
    #[default]
    Other,
    FailedSuites,
    Unhandled,
}

struct FailedSuite {
    name: String,
    error: String,
}

impl ResultsReader for Vitest {
    fn line(&mut self, line: &str, found: &mut Found) {
        let line = line.trim();
        if line.starts_with('⎯') {
            self.heading(line.trim_matches(['⎯', ' ']));
        } else if line.starts_with("Test Files ") {
            self.has_summary = true;
            self.part = VitestSection::Other;
        } else if line.contains("JSON report written to ") {
            self.reports_written += 1;
        } else if self.part == VitestSection::FailedSuites {
            self.suite_line(line, found);
        } else if self.part == VitestSection::Unhandled
            && let Some(errors) = &mut self.unhandled
        {
            errors.push(line);
        }
    }

    fn file(&mut self, text: &str, found: &mut Found) -> Result<(), String> {
        let report: JestReport = json::parse(text, "Vitest")?;
        self.has_report = true;
        report.add_tests(found, |message| {
            if message.is_empty() {
                None
            } else {
                Some(message)
            }
        });
        for suite in &self.failed_suites {
            found.test(&suite.name, TestStatus::Failed, &suite.error);
        }
        self.add_unhandled(found);
        if !report.success && report.has_status("pending") {
            found.error("Vitest stopped before it had run every test.");
        }
        if found.has_failures() && !self.has_summary {
            found.error(
                "Vitest printed no summary, so an unhandled error would go unseen. Give it \
                 `--reporter=default`.",
            );
        }
        report.check_ending(self.reports_written, found);
        Ok(())
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        if !self.has_report {
            self.add_unhandled(found);
        }
        Ok(())
    }
}

impl Vitest {
    fn heading(&mut self, heading: &str) {
        if heading.starts_with("Failed Suites") {
            self.part = VitestSection::FailedSuites;
        } else if heading == "Unhandled Errors" {
            self.part = VitestSection::Other;
            self.unhandled.get_or_insert_default();
        } else if ["Unhandled", "Uncaught", "Startup Error"]
            .iter()
            .any(|start| heading.starts_with(start))
        {
            self.part = VitestSection::Unhandled;
            self.unhandled.get_or_insert_default();
        } else if !heading.starts_with('[') {
            self.part = VitestSection::Other;
        }
    }

    fn suite_line(&mut self, line: &str, found: &mut Found) {
        if let Some(name) = line.strip_prefix("FAIL ") {
            // A whole file's failure is in the JSON.
            if name.contains(" > ") && found.has_room_for(name.len() + reader::EXCERPT_ROOM) {
                // A project's name has bars around it only when there is no colour.
                let words: Vec<&str> = name
                    .split_whitespace()
                    .map(|word| word.trim_matches('|'))
                    .collect();
                self.suites.push(words.join(" "));
            }
            return;
        }
        for name in self.suites.drain(..) {
            self.failed_suites.push(FailedSuite {
                name,
                error: text::clip(line, reader::MESSAGE_LIMIT).into(),
            });
        }
    }

    fn add_unhandled(&self, found: &mut Found) {
        if let Some(errors) = &self.unhandled {
            found.error(&format!(
                "Vitest met an error outside the tests: {}",
                errors.text()
            ));
        }
    }
}
