//! `go test -v` and `go test -json`.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::reader::{self, Found, MessageStart, ResultsReader};
use super::report::{TestResult, TestStatus};
use crate::base::text;

#[derive(Default)]
pub struct Go {
    /// The open packages of JSON output, by name.
    packages: BTreeMap<String, GoPackage>,
    /// The open package of plain output, which is named only at its end.
    plain: GoPackage,
    /// What the compiler said of each package, and the package that it is speaking of.
    builds: BTreeMap<String, MessageStart>,
    building: Option<String>,
    /// What the `go` command itself complained of.
    complaints: MessageStart,
}

#[derive(Default)]
struct GoPackage {
    /// The tests that have begun and not ended, with what they printed.
    running: BTreeMap<String, TestOutput>,
    /// In plain output, the test that is printing.
    current: String,
    tests: Vec<TestResult>,
    /// Whether the test program printed its last line, `PASS` or `FAIL`, and did not crash after
    /// it.
    has_ended: bool,
    /// What was printed outside tests, or from the start of a crash.
    trouble: MessageStart,
    has_crashed: bool,
}

/// Go prints a test's logs and its errors alike, and the error tends to come last. So both ends are
/// kept.
#[derive(Default)]
struct TestOutput {
    first: MessageStart,
    last_entry: MessageStart,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct GoEvent {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
}

impl ResultsReader for Go {
    fn line(&mut self, line: &str, found: &mut Found) {
        let is_event = ["{\"Time\":", "{\"Action\":", "{\"ImportPath\":"]
            .iter()
            .any(|start| line.starts_with(start));
        if is_event
            && self.plain.running.is_empty()
            && let Ok(event) = serde_json::from_str(line)
        {
            self.event(&event, found);
        } else {
            self.plain_line(line, found);
        }
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        if !self.packages.is_empty() || self.plain.has_begun() {
            return Err(reader::cut("a package has begun and has no result"));
        }
        // When all has passed, the exit code tells whether a complaint mattered.
        if !self.complaints.text().is_empty()
            && (found.has_failures() || found.report.tests.is_empty())
        {
            found.error(self.complaints.text());
        }
        Ok(())
    }
}

impl Go {
    fn event(&mut self, event: &GoEvent, found: &mut Found) {
        let output = event.output.trim_end();
        if event.action == "build-output" {
            self.build_line(output, found);
        }
        if event.package.is_empty() {
            return;
        }
        if !self.packages.contains_key(&event.package)
            && !found.has_room_for(event.package.len() + reader::EXCERPT_ROOM)
        {
            return;
        }
        let package = self.packages.entry(event.package.clone()).or_default();
        match (event.action.as_str(), &event.test) {
            ("run", Some(test)) => package.begin_test(test, found),
            ("pass" | "bench", Some(test)) => package.end_test(test, TestStatus::Passed, found),
            ("fail", Some(test)) => package.end_test(test, TestStatus::Failed, found),
            ("skip", Some(test)) => package.end_test(test, TestStatus::Skipped, found),
            ("output", test) => package.output(test.as_deref().unwrap_or_default(), output),
            ("pass" | "skip" | "fail", None) => {
                let package = self.packages.remove(&event.package).unwrap_or_default();
                self.end_package(&event.package, package, event.action == "fail", found);
            }
            _ => {}
        }
    }

    fn plain_line(&mut self, line: &str, found: &mut Found) {
        if let Some(rest) = line.strip_prefix("ok  \t").or(line.strip_prefix("FAIL\t")) {
            let name = rest.split(['\t', ' ']).next().unwrap_or_default();
            // Go reports a package that it could not set up at once, even while another is
            // printing.
            let mut package = if is_not_built(line) {
                GoPackage::default()
            } else {
                std::mem::take(&mut self.plain)
            };
            package.output("", line);
            self.end_package(name, package, line.starts_with("FAIL"), found);
        } else if self.plain.marker(line, found) {
            self.building = None;
        } else if line.starts_with("go: ") && !self.plain.has_begun() {
            let notices = [
                "go: downloading",
                "go: finding",
                "go: found",
                "go: extracting",
                "go: warning",
            ];
            if !notices.iter().any(|notice| line.starts_with(notice)) {
                self.complaints.push(line);
            }
        } else {
            self.build_line(line, found);
            let current = self.plain.current.clone();
            self.plain.output(&current, line);
        }
    }

    fn build_line(&mut self, line: &str, found: &mut Found) {
        if let Some(heading) = line.strip_prefix("# ") {
            let name = heading
                .split(' ')
                .next()
                .unwrap_or_default()
                .trim_matches(['[', ']']);
            if found.has_room_for(name.len()) {
                self.building = Some(name.trim_end_matches("_test").into());
            }
        } else if let Some(name) = &self.building
            && (self.builds.contains_key(name) || found.has_room_for(reader::EXCERPT_ROOM))
        {
            self.builds.entry(name.clone()).or_default().push(line);
        }
    }

    fn end_package(
        &mut self,
        name: &str,
        mut package: GoPackage,
        has_failed: bool,
        found: &mut Found,
    ) {
        self.building = None;
        if has_failed && !package.has_begun() && is_not_built(package.trouble.text()) {
            // With no error of its own, it failed for a package that it imports.
            let errors = self
                .builds
                .get(name)
                .or(self.builds.values().next())
                .unwrap_or(&package.trouble);
            found.test(name, TestStatus::NotLoaded, errors.text());
            return;
        }
        package
            .running
            .retain(|test, _| !test.starts_with("Benchmark"));
        let trouble = package.trouble.text();
        if !has_failed {
            // These were run by a test, as a test of its own helpers, and were meant to fail.
            package.tests.retain(|test| !test.status.is_failure());
        } else if !package.has_ended {
            let during = package
                .running
                .keys()
                .next_back()
                .map(|test| format!(", during {test}"))
                .unwrap_or_default();
            found.error(&format!(
                "The tests of {name} ended before they had all run{during}. {trouble}"
            ));
        } else if !package.running.is_empty()
            || !package.tests.iter().any(|test| test.status.is_failure())
        {
            found.error(&format!(
                "{name} failed outside the tests that it reported. {trouble}"
            ));
        }
        let names: HashSet<&str> = package
            .tests
            .iter()
            .map(|test| test.name.as_str())
            .collect();
        for test in &package.tests {
            found.test(
                &format!("{name} > {}", without_ordinals(&test.name, &names)),
                test.status,
                &test.message,
            );
        }
    }
}

/// Whether a line of a crash's stack is a place in the code, and outside Go's runtime and test
/// harness.
fn is_own_frame(line: &str) -> bool {
    line.starts_with('\t') && !line.contains("/src/runtime/") && !line.contains("/src/testing/")
}

fn is_not_built(text: &str) -> bool {
    text.ends_with(" [build failed]") || text.ends_with(" [setup failed]")
}

/// Go numbers the subtests that share a name, as in `same#01`, so a new row in a table would rename
/// the later ones.
fn without_ordinals(name: &str, names: &HashSet<&str>) -> String {
    let mut parts = Vec::new();
    let mut start = 0;
    for part in name.split('/').take(reader::DEPTH_LIMIT) {
        match part.rsplit_once('#') {
            Some((stem, number))
                if number.len() >= 2
                    && number.bytes().all(|byte| byte.is_ascii_digit())
                    && (stem.is_empty() || names.contains(&name[..start + stem.len()])) =>
            {
                parts.push(stem);
            }
            _ => parts.push(part),
        }
        start += part.len() + 1;
    }
    parts.extend(name.get(start..));
    parts.join("/")
}

impl GoPackage {
    fn has_begun(&self) -> bool {
        !self.running.is_empty() || !self.tests.is_empty()
    }

    /// Takes a line of plain output if it begins, resumes or ends a test. It may follow output with
    /// no line end.
    fn marker(&mut self, line: &str, found: &mut Found) -> bool {
        if let Some((before, test)) = line.rsplit_once("=== RUN   ") {
            // A test's log is indented, and may quote another run.
            if before.starts_with("    ") || test.contains(' ') {
                return false;
            }
            self.begin_test(test, found);
            return true;
        }
        if let Some((_, test)) = line
            .rsplit_once("=== CONT  ")
            .or(line.rsplit_once("=== NAME  "))
        {
            self.current = test.into();
            return true;
        }
        let endings = [
            ("--- PASS: ", TestStatus::Passed),
            ("--- FAIL: ", TestStatus::Failed),
            ("--- SKIP: ", TestStatus::Skipped),
        ];
        for (marker, status) in endings {
            if let Some((_, rest)) = line.rsplit_once(marker)
                && let Some((test, _duration)) = rest.split_once(" (")
                && (self.running.contains_key(test) || self.running.is_empty())
            {
                self.end_test(test, status, found);
                self.current = test.into();
                return true;
            }
        }
        false
    }

    fn begin_test(&mut self, test: &str, found: &mut Found) {
        if !self.has_begun() {
            self.trouble = MessageStart::default();
        }
        self.has_ended = false;
        self.current = test.into();
        if found.has_room_for(test.len() + 2 * reader::EXCERPT_ROOM) {
            self.running.insert(test.into(), TestOutput::default());
        }
    }

    fn end_test(&mut self, test: &str, status: TestStatus, found: &mut Found) {
        let mut message = String::new();
        if let Some(output) = self.running.remove(test) {
            found.give_back(test.len() + 2 * reader::EXCERPT_ROOM);
            message = output.message();
        }
        if !status.is_failure() {
            message = String::new();
        }
        if found.has_room_for(
            test.len()
                + if status.is_failure() {
                    reader::EXCERPT_ROOM
                } else {
                    0
                },
        ) {
            self.tests.push(TestResult {
                name: test.into(),
                status,
                message,
            });
        }
    }

    fn output(&mut self, test: &str, line: &str) {
        if line == "PASS" || line == "FAIL" {
            self.has_ended = true;
            self.current.clear();
            return;
        }
        if ["=== ", "--- PASS", "--- FAIL", "--- SKIP"]
            .iter()
            .any(|marker| line.trim_start().starts_with(marker))
        {
            return;
        }
        if ["panic: ", "fatal error: ", "signal: "]
            .iter()
            .any(|start| line.starts_with(start))
        {
            if !self.has_crashed {
                self.trouble = MessageStart::default();
            }
            self.has_crashed = true;
            self.has_ended = false;
        } else if self.has_crashed && !is_own_frame(line) {
            return;
        }
        if self.has_crashed || test.is_empty() {
            self.trouble.push(line);
        }
        if let Some(output) = self.running.get_mut(test) {
            output.push(line);
        } else if let Some(last) = self.tests.last_mut()
            && last.name == test
            && last.status.is_failure()
            && last.message.len() + line.len() < reader::EXCERPT_ROOM
        {
            // An example's difference, and a panic, follow the line that ends the test.
            last.message.push('\n');
            last.message.push_str(line);
        }
    }
}

impl TestOutput {
    fn push(&mut self, line: &str) {
        if line.starts_with("    ") && !line.starts_with("     ") && line.contains(".go:") {
            self.last_entry = MessageStart::default();
        }
        self.first.push(line);
        self.last_entry.push(line);
    }

    fn message(&self) -> String {
        let first = self.first.text();
        let last = self.last_entry.text();
        if first.len() <= reader::MESSAGE_LIMIT || first == last {
            return first.into();
        }
        format!("{}\n{last}", text::clip(first, reader::MESSAGE_LIMIT / 3))
    }
}
