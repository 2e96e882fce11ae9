//! The text of `cargo nextest run --status-level all`.

use std::collections::BTreeMap;

use super::cargo::BuildErrors;
use super::libtest::Panic;
use super::reader::{self, Found, ResultsReader};
use super::report::TestStatus;

/// nextest puts a status at the right of this many columns, and indents what tests print.
const STATUS_WIDTH: usize = 12;

#[derive(Default)]
pub struct Nextest {
    run: Option<NextestRun>,
    build: BuildErrors,
    is_cut: bool,
}

#[derive(Default)]
struct NextestRun {
    /// A test is shown for each try, and again at the end. The last line counts.
    tests: BTreeMap<String, ShownTest>,
    /// The failed test whose output follows.
    quoted: Option<String>,
    /// The counts at the end, such as `8 tests run: 7 passed, 1 failed`.
    summary: Option<String>,
}

struct ShownTest {
    status: TestStatus,
    /// nextest's word for it.
    word: String,
    output: Panic,
}

impl ResultsReader for Nextest {
    fn line(&mut self, line: &str, found: &mut Found) {
        if line.starts_with("    Starting ") && line.contains(" across ") {
            self.end_run(found);
            self.run = Some(NextestRun::default());
            return;
        }
        if self.run.as_ref().is_none_or(|run| run.summary.is_some())
            && line != "error: test run failed"
        {
            self.build.line(line, found);
        }
        if let Some(run) = &mut self.run {
            run.line(line, found);
        }
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        self.end_run(found);
        if self.is_cut {
            return Err(reader::cut("nextest printed no `Summary` line"));
        }
        if found.report.tests.is_empty() && found.report.errors.is_empty() {
            self.build.report(found);
        }
        Ok(())
    }
}

impl Nextest {
    fn end_run(&mut self, found: &mut Found) {
        let Some(run) = self.run.take() else { return };
        match &run.summary {
            Some(summary) => run.report(summary, found),
            None => self.is_cut = true,
        }
    }
}

impl NextestRun {
    fn line(&mut self, line: &str, found: &mut Found) {
        let Some((word, rest)) = status_line(line) else {
            if let Some(name) = &self.quoted
                && let Some(test) = self.tests.get_mut(name)
                && !is_harness_line(line.trim())
                && !name.ends_with(&format!(" > {}", line.trim()))
            {
                test.output.line(line);
            }
            return;
        };
        self.quoted = None;
        if word == "Summary" {
            self.summary = Some(rest.into());
            return;
        }
        let Some(status) = status_of(word) else {
            return;
        };
        // The number in `(3/8) crate name` tells the order of finishing.
        let rest = match rest.split_once(") ") {
            Some((_, name)) if rest.starts_with('(') => name.trim_start(),
            _ => rest,
        };
        let name = rest.replacen(' ', " > ", 1);
        if !found.has_room_for(
            name.len()
                + if status.is_failure() {
                    reader::EXCERPT_ROOM
                } else {
                    0
                },
        ) {
            return;
        }
        let output = self
            .tests
            .remove(&name)
            .map(|earlier| earlier.output)
            .unwrap_or_default();
        if status.is_failure() && output.message().is_empty() {
            self.quoted = Some(name.clone());
        }
        self.tests.insert(
            name,
            ShownTest {
                status,
                word: word.into(),
                output,
            },
        );
    }

    fn report(&self, summary: &str, found: &mut Found) {
        for (name, test) in &self.tests {
            let message = if test.output.message().is_empty() {
                &test.word
            } else {
                test.output.message()
            };
            found.test(name, test.status, message);
            if is_crash(&test.word) {
                found.error(&format!("The test {name} crashed with {}.", test.word));
            }
        }
        let named = |status| {
            self.tests
                .values()
                .filter(|test| test.status == status)
                .count()
        };
        let passed = reader::count_of("passed", summary);
        found.unnamed(
            TestStatus::Passed,
            passed.saturating_sub(named(TestStatus::Passed)),
        );
        match summary
            .split(' ')
            .next()
            .unwrap_or_default()
            .parse::<usize>()
        {
            Ok(run) if run.saturating_sub(passed) > named(TestStatus::Failed) => {
                found.error(
                    "nextest counts more failures than it names. Give it `--status-level all`.",
                );
            }
            Ok(_) => {}
            Err(_) => found.error(&format!(
                "nextest stopped early ({summary}). Give it `--no-fail-fast`."
            )),
        }
    }
}

/// The status and the rest of a line such as `        PASS [   0.128s] (1/8) crate name`.
fn status_line(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = line.split_once(" [")?;
    if word.len() != STATUS_WIDTH {
        return None;
    }
    let (time, rest) = rest.split_once("] ")?;
    if !time
        .chars()
        .all(|c| c.is_ascii_digit() || " .s>".contains(c))
    {
        return None;
    }
    let word = word.trim_start();
    let word = match word.strip_prefix("TRY ") {
        Some(numbered) => numbered.split_once(' ')?.1,
        None => word,
    };
    Some((word, rest.trim_start()))
}

/// `None` for a word that tells no result, such as `SLOW`. The summary's counts catch a failure
/// that is not known here.
fn status_of(word: &str) -> Option<TestStatus> {
    match word.split(' ').next()? {
        "PASS" | "LEAK" | "FLAKY" | "TMPASS" | "TIMEOUT-PASS" => Some(TestStatus::Passed),
        "SKIP" => Some(TestStatus::Skipped),
        "FAIL" | "XFAIL" | "TIMEOUT" | "TMT" | "LEAK-FAIL" | "LKFAIL" | "FL+LK" | "FLKY-FL" => {
            Some(TestStatus::Failed)
        }
        _ if is_crash(word) => Some(TestStatus::Failed),
        _ => None,
    }
}

fn is_crash(word: &str) -> bool {
    word.starts_with("SIG")
        || word.starts_with("ABORT")
        || ["ABRT", "SEGV", "KILL", "BUS", "ILL"].contains(&word)
}

/// Whether nextest or the harness printed a line of a test's output, and not the test.
fn is_harness_line(line: &str) -> bool {
    let starts = [
        "stdout ─",
        "stderr ─",
        "output ─",
        "───",
        "--- STD",
        "---- ",
        "running 1 test",
        "test ",
        "failures:",
    ];
    starts.iter().any(|start| line.starts_with(start))
}
