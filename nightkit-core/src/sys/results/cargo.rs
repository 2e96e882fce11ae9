//! The text of `cargo test`: cargo's lines around each target, and the test harness's lines within
//! it.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::libtest::TestRun;
use super::reader::{self, Found, MessageStart, ResultsReader};
use super::report::{TestResult, TestStatus};
use crate::base::{files, text};

const DEPENDENCY_FILE_LIMIT: u64 = 1 << 20;

#[derive(Default)]
pub struct Cargo {
    /// The targets that have ended.
    targets: Vec<CargoTarget>,
    target: CargoTarget,
    run: Option<TestRun>,
    build: BuildErrors,
    /// Whether a target has failed, and cargo has not yet shown that it went on to the end.
    may_have_stopped: bool,
    /// Whether tests have failed since cargo last said that a target did.
    has_new_failures: bool,
}

#[derive(Default)]
struct CargoTarget {
    /// Its first source file, from its package's folder. Empty if cargo did not say, as with
    /// `--quiet`.
    source: String,
    /// Its program. Doctests have none.
    binary: Option<String>,
    tests: Vec<TestResult>,
    /// Whether it printed what the standard harness does. Any other target counts as one test.
    has_harness: bool,
    is_unit_tests: bool,
    has_failed: bool,
    /// What it printed outside the harness's lines.
    output: MessageStart,
}

impl ResultsReader for Cargo {
    fn line(&mut self, line: &str, found: &mut Found) {
        let is_quoted = self.run.as_ref().is_some_and(TestRun::is_quoting);
        if !is_quoted && self.cargo_line(line, found) {
            return;
        }
        if let Some(run) = &mut self.run {
            if let Some(mut tests) = run.line(line, found) {
                if tests.iter().any(|test| test.status.is_failure()) {
                    self.may_have_stopped = true;
                    self.has_new_failures = true;
                }
                self.target.tests.append(&mut tests);
                self.run = None;
            }
        } else if let Some(run) = TestRun::begun_by(line) {
            self.run = Some(run);
            self.target.has_harness = true;
        } else if line.starts_with("test result: FAILED") {
            found.error("Tests failed in a run whose beginning was not seen.");
        } else {
            if !self.target.has_failed {
                self.target.output.push(line);
            }
            self.build.line(line, found);
        }
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        // A custom harness may pass without a word, but unit tests have the standard one.
        let is_silent = !self.target.has_harness
            && !self.target.has_failed
            && self.target.output.text().is_empty();
        if self.run.is_some() || (is_silent && self.target.is_unit_tests) {
            return Err(reader::cut("the last target has no `test result:` line"));
        }
        self.next_target(CargoTarget::default(), found);
        if self.may_have_stopped {
            found.error("cargo stopped at the first target that failed. Give it `--no-fail-fast`.");
        }
        for target in std::mem::take(&mut self.targets) {
            target.report(found);
        }
        if found.report.tests.is_empty() {
            self.build.report(found);
        }
        Ok(())
    }
}

impl Cargo {
    /// Takes a line if cargo itself printed it.
    fn cargo_line(&mut self, line: &str, found: &mut Found) -> bool {
        if let Some(target) = CargoTarget::begun_by(line) {
            self.next_target(target, found);
        } else if line.contains("error: test failed, to rerun")
            || line.contains("error: doctest failed, to rerun")
        {
            self.target_failed(found);
        } else if line.starts_with("error: ")
            && (line.ends_with(" target failed:") || line.ends_with(" targets failed:"))
        {
            self.may_have_stopped = false;
        } else if line.starts_with("  process didn't exit successfully") && self.target.has_failed {
            if let Some((_, signal)) = line.rsplit_once(" (signal: ") {
                found.error(&format!(
                    "The tests of {} crashed (signal {signal}.",
                    self.target.label()
                ));
            }
        } else {
            return false;
        }
        true
    }

    fn target_failed(&mut self, found: &mut Found) {
        self.may_have_stopped = true;
        self.target.has_failed = true;
        let is_explained = std::mem::take(&mut self.has_new_failures);
        let is_one_test = !self.target.has_harness && self.target.binary.is_some();
        if self.run.is_some() {
            self.end_broken_run(found);
        } else if !is_explained && !is_one_test {
            found.error(&format!(
                "{} failed outside its tests. {}",
                self.target.label(),
                self.target.output.text()
            ));
        }
    }

    fn end_broken_run(&mut self, found: &mut Found) {
        let Some(run) = self.run.take() else { return };
        found.error(&format!(
            "The tests of {} ended before they had all run. {}",
            self.target.label(),
            run.last_words()
        ));
        self.target.tests.extend(run.finished_tests());
    }

    fn next_target(&mut self, next: CargoTarget, found: &mut Found) {
        self.end_broken_run(found);
        let target = std::mem::replace(&mut self.target, next);
        if found.has_room_for(target.source.len() + target.output.text().len() + 1000) {
            self.targets.push(target);
        }
    }
}

impl CargoTarget {
    fn begun_by(line: &str) -> Option<Self> {
        static RUNNING: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(r"     Running (?:unittests )?([^`]{1,300}\.rs) \((.{1,900})\)$")
        });
        if let Some(name) = line.strip_prefix("   Doc-tests ") {
            return Some(Self {
                source: format!("doc-tests {name}"),
                ..Self::default()
            });
        }
        if !line.contains("     Running ") {
            return None;
        }
        let parts = RUNNING.captures(line)?;
        let is_unit_tests = line.contains("Running unittests ");
        Some(Self {
            source: parts[1].into(),
            binary: Some(parts[2].into()),
            is_unit_tests,
            ..Self::default()
        })
    }

    fn label(&self) -> &str {
        if self.source.is_empty() {
            "a target"
        } else {
            &self.source
        }
    }

    /// Cargo does not say which package a target is of, so two packages' `tests/api.rs` look alike.
    /// The compiler's list of sources, which lies beside the program, gives the path from the
    /// workspace.
    fn name(&self, folder: &Path) -> String {
        let Some(binary) = &self.binary else {
            return self.source.clone();
        };
        let list = files::read_text(
            &folder.join(binary).with_extension("d"),
            DEPENDENCY_FILE_LIMIT,
        );
        if let Ok(Some(list)) = list
            && let Some((_, sources)) = list.split_once(": ")
            && let Some((package, _)) = sources.split_once(&self.source)
            && !package.contains('\n')
        {
            return format!("{package}{}", self.source);
        }
        let file_name = binary.rsplit('/').next().unwrap_or(binary);
        let crate_name = file_name
            .rsplit_once('-')
            .map_or(file_name, |(name, _hash)| name);
        format!("{} ({crate_name})", self.source)
    }

    fn report(self, found: &mut Found) {
        let name = self.name(&found.places.folder);
        if !self.has_harness && self.binary.is_some() {
            let status = if self.has_failed {
                TestStatus::Failed
            } else {
                TestStatus::Passed
            };
            found.test(&name, status, self.output.text());
        }
        for test in &self.tests {
            found.test(
                &reader::join([name.as_str(), &test.name]),
                test.status,
                &test.message,
            );
        }
    }
}

/// The compiler's errors with their places, which tell why a build failed.
#[derive(Default)]
pub struct BuildErrors {
    errors: MessageStart,
    follows_error: bool,
}

impl BuildErrors {
    pub fn line(&mut self, line: &str, found: &mut Found) {
        let is_error = line.starts_with("error:") || line.starts_with("error[");
        if line.starts_with("error: could not compile")
            || line.starts_with("error: failed to run custom build")
        {
            if self.errors.text().is_empty() {
                self.errors.push(line);
            }
            self.report(found);
        } else if is_error || (self.follows_error && line.trim_start().starts_with("--> ")) {
            self.errors.push(line);
        }
        self.follows_error = is_error;
    }

    pub fn report(&self, found: &mut Found) {
        if !self.errors.text().is_empty() {
            found.error(&format!("The build failed: {}", self.errors.text()));
        }
    }
}
