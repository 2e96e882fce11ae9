//! The JSON of `jest --json`. Vitest writes the same shape.

use serde::Deserialize;

use super::json;
use super::reader::{self, Found, ResultsReader};
use super::report::TestStatus;

#[derive(Default)]
pub struct Jest {
    reports_written: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JestReport {
    pub success: bool,
    test_results: Vec<TestFile>,
    #[serde(default)]
    was_interrupted: bool,
    #[serde(default)]
    num_total_test_suites: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestFile {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    #[serde(default)]
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<Option<String>>>,
    /// Set by `test.failing`.
    #[serde(default)]
    failing: bool,
}

/// Jest's heading for an error that is no test's.
const FILE_ERROR: &str = "Test suite failed to run";

impl ResultsReader for Jest {
    fn line(&mut self, line: &str, _found: &mut Found) {
        if line.contains("Test results written to: ") {
            self.reports_written += 1;
        }
    }

    fn file(&mut self, text: &str, found: &mut Found) -> Result<(), String> {
        let report: JestReport = json::parse(text, "Jest")?;
        report.add_tests(found, |message| {
            message.split_once(FILE_ERROR).map(|(_, error)| error)
        });
        if report.was_interrupted || report.test_results.len() < report.num_total_test_suites {
            found.error("Jest stopped before it had run every file.");
        }
        report.check_ending(self.reports_written, found);
        Ok(())
    }
}

impl JestReport {
    /// `own_error` finds in a file's message the error that belongs to none of its tests.
    pub fn add_tests(&self, found: &mut Found, own_error: fn(&str) -> Option<&str>) {
        for file in &self.test_results {
            for test in &file.assertion_results {
                let suites = test.ancestor_titles.iter().map(String::as_str);
                let name = reader::join(
                    [file.name.as_str()]
                        .into_iter()
                        .chain(suites)
                        .chain([test.title.as_str()]),
                );
                let error = test
                    .failure_messages
                    .iter()
                    .flatten()
                    .flatten()
                    .next()
                    .map_or("", String::as_str);
                found.test(&name, test.status(), reader::before_stack(error).text());
            }
            if file.status == "failed" {
                file.add_failure(found, own_error);
            }
        }
    }

    pub fn has_status(&self, status: &str) -> bool {
        self.test_results
            .iter()
            .flat_map(|file| &file.assertion_results)
            .any(|test| test.status == status)
    }

    /// Notes a failure that no test accounts for, or that other failures may hide behind.
    pub fn check_ending(&self, reports_written: usize, found: &mut Found) {
        if self.success {
            return;
        }
        if !found.has_failures() && !found.report.tests.is_empty() && found.report.errors.is_empty()
        {
            found.error("The runner says that the run failed, though no test did.");
        }
        if reports_written > 1 {
            found.error(
                "The runner ran more than once, and each report replaced the last. Give each run \
                 its own check.",
            );
        }
    }
}

impl TestFile {
    fn add_failure(&self, found: &mut Found, own_error: fn(&str) -> Option<&str>) {
        let message = self.message.as_deref().unwrap_or_default();
        let own_error = own_error(message);
        let error = reader::before_stack(own_error.unwrap_or(message));
        let crashes = [
            "jest worker process",
            "Jest worker encountered",
            "Jest worker ran out of memory",
        ];
        if own_error.is_some() && crashes.iter().any(|crash| error.text().contains(crash)) {
            found.error(&format!(
                "The tests of {} crashed: {}",
                self.name,
                error.text()
            ));
        }
        if self.assertion_results.is_empty() {
            found.test(&self.name, TestStatus::NotLoaded, error.text());
        } else if own_error.is_some()
            || !self
                .assertion_results
                .iter()
                .any(|test| test.status().is_failure())
        {
            found.test(&self.name, TestStatus::Failed, error.text());
        }
    }
}

impl JestTest {
    fn status(&self) -> TestStatus {
        match self.status.as_str() {
            "passed" if self.failing => TestStatus::Skipped,
            "passed" => TestStatus::Passed,
            "pending" | "skipped" | "todo" | "disabled" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        }
    }
}
