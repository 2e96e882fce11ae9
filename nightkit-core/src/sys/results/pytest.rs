//! pytest's terminal output. The summary that `-rfEsxXp` asks for names the tests, and its last
//! line counts them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::reader::{self, Found, MessageStart, ResultsReader};
use super::report::{TestResult, TestStatus};
use crate::base::text;

#[derive(Default)]
pub struct Pytest {
    session: Option<PytestSession>,
    has_ended_a_session: bool,
    /// How many sessions deep the output is within a test that runs pytest.
    nesting: usize,
    /// Counts with no duration, such as `1 passed`. They are read only if nothing else is.
    bare_counts: Option<String>,
    /// Why pytest could not begin.
    early_error: Option<Traceback>,
}

#[derive(Default)]
struct PytestSession {
    part: PytestSection,
    /// The errors of the `FAILURES` and `ERRORS` parts by their titles. Tests of two files may
    /// share a title.
    tracebacks: HashMap<String, VecDeque<Traceback>>,
    title: Option<String>,
    tests: Vec<TestResult>,
    /// Failures beside a test's own result: those of its setup, its teardown and its subtests.
    side_failures: Vec<TestResult>,
    named_failures: usize,
}

#[derive(Default, PartialEq)]
enum PytestSection {
    #[default]
    Other,
    Tracebacks,
    Summary,
}

#[derive(Default)]
struct Traceback {
    place: String,
    /// The lines that pytest marks with `E`.
    marked: MessageStart,
    others: MessageStart,
}

impl ResultsReader for Pytest {
    fn line(&mut self, line: &str, found: &mut Found) {
        // With `-s`, a heading may follow a test's output on one line. An error may quote one.
        if line.contains("= test session starts =")
            && line.ends_with('=')
            && !line.starts_with(['E', ' '])
        {
            if self.session.is_some() {
                self.nesting += 1;
            }
            self.session.get_or_insert_default();
            return;
        }
        let heading = between('=', line);
        let counts = heading.unwrap_or(line);
        if is_count_line(counts) {
            self.count_line(counts, found);
        } else if self.nesting > 0 {
            // It is another session's line.
        } else if let Some(heading) = heading {
            self.heading(heading);
        } else if let Some(session) = &mut self.session {
            session.line(line, found);
        } else {
            self.line_outside_session(line, found);
        }
    }

    fn unfinished_line(&mut self, line: &str, found: &mut Found) {
        if self.session.is_none() && is_count_line(line) {
            self.count_line(line, found);
        }
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        if self.session.is_some() {
            return Err(reader::cut(
                "pytest's last line, which counts the tests, is missing (`-qq` leaves it out)",
            ));
        }
        if let Some(traceback) = &self.early_error {
            found.error(&format!(
                "pytest could not load a conftest.py: {}",
                traceback.message()
            ));
        }
        if let Some(counts) = &self.bare_counts
            && !self.has_ended_a_session
        {
            PytestSession::default().end(counts, found);
        }
        Ok(())
    }
}

impl Pytest {
    fn count_line(&mut self, counts: &str, found: &mut Found) {
        if !counts.contains(" in ") {
            self.bare_counts = Some(counts.into());
        } else if self.nesting > 0 {
            self.nesting -= 1;
        } else {
            self.session.take().unwrap_or_default().end(counts, found);
            self.has_ended_a_session = true;
        }
    }

    fn heading(&mut self, heading: &str) {
        let part = match heading {
            "FAILURES" | "ERRORS" => PytestSection::Tracebacks,
            "short test summary info" => PytestSection::Summary,
            "warnings summary" | "PASSES" | "XFAILURES" | "XPASSES" if self.session.is_some() => {
                PytestSection::Other
            }
            _ => return,
        };
        let session = self.session.get_or_insert_default();
        session.part = part;
        session.title = None;
    }

    fn line_outside_session(&mut self, line: &str, found: &mut Found) {
        if line.starts_with("ImportError while loading conftest") {
            self.early_error = Some(Traceback::default());
        } else if let Some(traceback) = &mut self.early_error {
            traceback.line(line);
        } else if is_progress_line(line) {
            // With `-q`, a line of progress is the first sign of a session.
            self.session = Some(PytestSession::default());
        } else {
            note_stop(line, found);
        }
    }
}

/// Notes a line that says that pytest crashed or stopped early.
fn note_stop(line: &str, found: &mut Found) {
    if let Some(start) = line.find("Fatal Python error: ") {
        found.error(&format!("pytest crashed. {}", &line[start..]));
    } else if line.starts_with("INTERNALERROR>") {
        found.error("pytest itself failed with an INTERNALERROR.");
    } else if let Some(reason) = between('!', line)
        && ["stopping after", "Interrupt", "Exit", "timeout"]
            .iter()
            .any(|sign| reason.contains(sign))
    {
        found.error(&format!("pytest stopped early: {reason}."));
    }
}

impl PytestSession {
    fn line(&mut self, line: &str, found: &mut Found) {
        if self.part == PytestSection::Tracebacks {
            self.traceback_line(line, found);
        } else if self.part == PytestSection::Summary {
            self.summary_line(line, found);
        }
        // What a failed test printed is quoted among the tracebacks, and may hold the crash of its
        // subprocess.
        if self.part != PytestSection::Tracebacks || line.starts_with('!') {
            note_stop(line, found);
        }
    }

    fn traceback_line(&mut self, line: &str, found: &mut Found) {
        if line.starts_with("worker '") && line.contains("' crashed while running ") {
            found.error(&format!("pytest's {line}."));
        }
        if line.starts_with("_ _ _") {
            return;
        }
        if let Some(title) = between('_', line) {
            if found.has_room_for(title.len() + 2 * reader::EXCERPT_ROOM) {
                self.tracebacks
                    .entry(title.into())
                    .or_default()
                    .push_back(Traceback::default());
                self.title = Some(title.into());
            }
        } else if between('-', line).is_some_and(|heading| heading.starts_with("Captured ")) {
            self.title = None;
        } else if let Some(title) = &self.title
            && let Some(traceback) = self.tracebacks.get_mut(title).and_then(VecDeque::back_mut)
        {
            traceback.line(line);
        }
    }

    fn summary_line(&mut self, line: &str, found: &mut Found) {
        if let Some(subtest) = Subtest::parse(line) {
            let (id, short) = self.split_id(subtest.rest);
            let message = self.message(&[format!("{} {}", title_of(id), subtest.label)], short);
            self.named_failures += 1;
            keep(
                &mut self.side_failures,
                id,
                TestStatus::Failed,
                &message,
                found,
            );
            keep(
                &mut self.tests,
                &format!("{id} {}", subtest.label),
                TestStatus::Failed,
                &message,
                found,
            );
            return;
        }
        let Some((word, rest)) = line.split_once(' ') else {
            return;
        };
        match word {
            "PASSED" => keep(&mut self.tests, rest, TestStatus::Passed, "", found),
            "FAILED" | "ERROR" => self.failure(word, rest, found),
            "SKIPPED" if rest.starts_with('[') => self.folded_skips(rest, found),
            "SKIPPED" | "XFAIL" | "XPASS" => {
                let (id, _reason) = self.split_id(rest);
                keep(&mut self.tests, id, TestStatus::Skipped, "", found);
            }
            _ => {}
        }
    }

    fn failure(&mut self, word: &str, rest: &str, found: &mut Found) {
        let (id, short) = self.split_id(rest);
        // A message may run over several lines, and quote a log.
        if id.starts_with(' ') {
            return;
        }
        self.named_failures += 1;
        let title = title_of(id);
        if word == "FAILED" {
            let message = self.message(&[format!("[doctest] {title}"), title], short);
            keep(&mut self.tests, id, TestStatus::Failed, &message, found);
        } else if id.contains("::") {
            let message = self.message(
                &[
                    format!("ERROR at setup of {title}"),
                    format!("ERROR at teardown of {title}"),
                ],
                short,
            );
            keep(
                &mut self.side_failures,
                id,
                TestStatus::Failed,
                &message,
                found,
            );
        } else {
            let message = self.message(&[format!("ERROR collecting {id}")], short);
            keep(&mut self.tests, id, TestStatus::NotLoaded, &message, found);
        }
    }

    /// pytest gives skips as `[2] tests/test_a.py:11: reason`, without their names.
    fn folded_skips(&mut self, rest: &str, found: &mut Found) {
        let Some((count, place)) = rest[1..].split_once("] ") else {
            return;
        };
        let file = place.split(':').next().unwrap_or_default();
        // A skip may be raised in a library, whose path differs between environments.
        let file = file.rsplit("site-packages/").next().unwrap_or(file);
        let name = format!("{file}::{}", reader::UNNAMED);
        for _ in 0..count.parse().unwrap_or(0_usize) {
            if found.is_too_large() {
                return;
            }
            keep(&mut self.tests, &name, TestStatus::Skipped, "", found);
        }
    }

    /// Parts `ID - MESSAGE`. Either may hold ` - `, so a traceback's title decides, or else the
    /// brackets of the id.
    fn split_id<'a>(&self, rest: &'a str) -> (&'a str, &'a str) {
        let mut splits: Vec<(&str, &str)> = rest
            .match_indices(" - ")
            .take(50)
            .map(|(at, dash)| (&rest[..at], &rest[at + dash.len()..]))
            .collect();
        splits.push((rest, ""));
        splits.retain(|(id, _)| {
            id.ends_with(']')
                || !id
                    .split_once("::")
                    .is_some_and(|(_, test)| test.contains('['))
        });
        let titled = splits
            .iter()
            .find(|(id, _)| self.tracebacks.contains_key(&title_of(id)));
        let balanced = splits
            .iter()
            .find(|(id, _)| id.matches('[').count() == id.matches(']').count());
        *titled
            .or(balanced)
            .or(splits.first())
            .unwrap_or(&(rest, ""))
    }

    /// The next traceback under one of `titles`, or else the summary's `short` message.
    fn message(&mut self, titles: &[String], short: &str) -> String {
        for title in titles {
            if let Some(traceback) = self.tracebacks.get_mut(title).and_then(VecDeque::pop_front) {
                return traceback.message();
            }
        }
        short.into()
    }

    fn end(mut self, counts: &str, found: &mut Found) {
        let count = |word| reader::count_of(word, counts);
        let failures = count("failed")
            .saturating_add(count("error"))
            .saturating_add(count("errors"));
        if failures > self.named_failures {
            found.error(
                "pytest counts more failures than it names. Give it `-rfEsxXp`, after any other \
                 `-r`.",
            );
        }
        let named = |status| {
            self.tests
                .iter()
                .filter(|test| test.status == status)
                .count()
        };
        let skips = count("skipped")
            .saturating_add(count("xfailed"))
            .saturating_add(count("xpassed"));
        found.unnamed(
            TestStatus::Passed,
            count("passed").saturating_sub(named(TestStatus::Passed)),
        );
        found.unnamed(
            TestStatus::Skipped,
            skips.saturating_sub(named(TestStatus::Skipped)),
        );

        // pytest lists a test as passed even if its teardown or a subtest failed. It is one test,
        // and it failed.
        let spoiled: HashSet<&str> = self
            .side_failures
            .iter()
            .map(|test| test.name.as_str())
            .collect();
        self.tests
            .retain(|test| test.status.is_failure() || !spoiled.contains(test.name.as_str()));
        let mut listed: HashSet<&str> = self.tests.iter().map(|test| test.name.as_str()).collect();
        let side_failures = self
            .side_failures
            .iter()
            .filter(|test| listed.insert(&test.name));
        for test in self.tests.iter().chain(side_failures) {
            found.test(&test.name, test.status, &test.message);
        }
    }
}

fn keep(
    list: &mut Vec<TestResult>,
    name: &str,
    status: TestStatus,
    message: &str,
    found: &mut Found,
) {
    if found.has_room_for(name.len() + message.len()) {
        list.push(TestResult {
            name: name.into(),
            status,
            message: message.into(),
        });
    }
}

/// A line such as `SUBFAILED[label] (n=2) ID - MESSAGE`. The plugin for pytest 8 puts the label
/// first.
struct Subtest<'a> {
    label: &'a str,
    rest: &'a str,
}

impl<'a> Subtest<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        static LABEL: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"^SUBFAIL(?:ED)?(.*?[\])]|) (\S+::.*)"));
        if line.starts_with(['[', '(']) {
            let (label, rest) = line.split_once(" SUBFAIL ")?;
            return Some(Self { label, rest });
        }
        if !line.starts_with("SUBFAIL") {
            return None;
        }
        let parts = LABEL.captures(line)?;
        Some(Self {
            label: parts.get(1)?.as_str(),
            rest: parts.get(2)?.as_str(),
        })
    }
}

impl Traceback {
    fn line(&mut self, line: &str) {
        if let Some(error) = line.strip_prefix("E  ") {
            self.marked.push(error);
        } else if let Some((file, rest)) = line.split_once(".py:")
            && !file.contains(' ')
            && rest.starts_with(|c: char| c.is_ascii_digit())
        {
            let is_library = file.starts_with(['/', '.']) || file.contains("site-packages");
            if self.place.is_empty() || !is_library {
                let number = rest.split(':').next().unwrap_or_default();
                self.place = text::clip(&format!("{file}.py:{number}"), 200).into_owned();
            }
        } else if !line.starts_with("[gw") {
            self.others.push(line);
        }
    }

    fn message(&self) -> String {
        let error = if self.marked.text().is_empty() {
            self.others.text()
        } else {
            self.marked.text()
        };
        if self.place.is_empty() {
            error.into()
        } else {
            format!("{}: {error}", self.place)
        }
    }
}

/// The title of a test's traceback: `a.py::Class::test[x]` has `Class.test[x]`.
fn title_of(id: &str) -> String {
    let test = id.split_once("::").map_or(id, |(_file, test)| test);
    let (path, parameters) = test.split_at(test.find('[').unwrap_or(test.len()));
    path.replace("::", ".") + parameters
}

/// The words of a line such as `==== words ====`.
fn between(rule: char, line: &str) -> Option<&str> {
    if !line.starts_with(rule) || !line.ends_with(rule) {
        return None;
    }
    line.trim_matches(rule).strip_prefix(' ')?.strip_suffix(' ')
}

/// Whether a line is like `..F.s   [ 84%]`.
fn is_progress_line(line: &str) -> bool {
    let Some((marks, percent)) = line.split_once(" [") else {
        return false;
    };
    percent.ends_with("%]") && marks.trim_end().chars().all(|c| ".FEsxXuR,-".contains(c))
}

fn is_count_line(text: &str) -> bool {
    static COUNTS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(concat!(
            r"^(no tests ran|\d+ (passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|subtests \w+)",
            r"(, \d+ [a-z -]+?)*)( in [\d.]+(s| seconds)( \(.*\))?)?$"
        ))
    });
    text.len() < 500
        && text.starts_with(|c: char| c.is_ascii_digit() || c == 'n')
        && COUNTS.is_match(text)
}
