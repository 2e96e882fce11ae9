//! JUnit XML. It is read as a stream of tags, and entities that a document defines are never
//! expanded.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::reader::{self, DEPTH_LIMIT, Found, MessageStart, ResultsReader};
use super::report::TestStatus;
use crate::base::text;

/// How much of a failure's text is looked at.
const DETAIL_LIMIT: usize = 1 << 16;

#[derive(Default)]
pub struct Junit;

impl ResultsReader for Junit {
    fn file(&mut self, text: &str, found: &mut Found) -> Result<(), String> {
        let mut xml = quick_xml::Reader::from_str(text);
        xml.config_mut().expand_empty_elements = true;
        xml.config_mut().allow_dangling_amp = true;
        let mut document = Document::default();
        loop {
            match xml.read_event().map_err(|error| unreadable(&error))? {
                Event::Start(tag) => document.open(&tag)?,
                Event::End(tag) => document.close(tag.local_name().as_ref(), found),
                Event::Text(text) => document.text(&text),
                Event::CData(text) => document.text(&text),
                Event::GeneralRef(entity) => document.text(&unescaped(&format!("&{};", &*entity))),
                Event::Eof => return document.finish(found),
                _ => {}
            }
        }
    }
}

fn unreadable(error: &quick_xml::Error) -> String {
    reader::cut(&format!(
        "its XML is broken ({})",
        text::clip(&error.to_string(), 200)
    ))
}

#[derive(Default)]
struct Document {
    depth: usize,
    has_root: bool,
    suites: Vec<String>,
    case: Option<Case>,
    /// The `<failure>` or `<error>` that is open.
    problem: Option<Problem>,
    counts_failures: bool,
    shows_failures: bool,
}

struct Case {
    name: String,
    status: TestStatus,
    message: MessageStart,
    /// Node reports a test that is expected to fail as both skipped and failed.
    is_todo: bool,
}

struct Problem {
    summary: String,
    detail: String,
}

impl Document {
    fn open(&mut self, tag: &BytesStart) -> Result<(), String> {
        self.depth += 1;
        self.has_root = true;
        if self.depth > DEPTH_LIMIT {
            return Err(format!(
                "its XML nests deeper than the limit of {DEPTH_LIMIT}. Flatten the suites"
            ));
        }
        match tag.local_name().as_ref() {
            "testsuite" => {
                self.suites.push(attribute(tag, "name"));
                let is_counted = |key| {
                    attribute(tag, key)
                        .parse::<u64>()
                        .is_ok_and(|count| count > 0)
                };
                self.counts_failures |= is_counted("failures") || is_counted("errors");
            }
            "testcase" if self.case.is_some() => {
                return Err(
                    "it has a <testcase> within a <testcase>, which is not JUnit XML. Use \
                     another reporter"
                        .into(),
                );
            }
            "testcase" => {
                let status = match attribute(tag, "status").to_ascii_lowercase().as_str() {
                    "notrun" | "disabled" | "skipped" => TestStatus::Skipped,
                    "fail" | "failed" => TestStatus::Failed,
                    _ => TestStatus::Passed,
                };
                self.case = Some(Case {
                    name: self.name_of(tag),
                    status,
                    message: MessageStart::default(),
                    is_todo: false,
                });
            }
            "failure" | "error" => {
                self.problem = Some(Problem {
                    summary: attribute(tag, "message"),
                    detail: String::new(),
                });
            }
            "skipped" => {
                if let Some(case) = &mut self.case
                    && case.status == TestStatus::Passed
                {
                    case.status = TestStatus::Skipped;
                    case.is_todo = attribute(tag, "type") == "todo";
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The suites, file, class and name of a test case, without the parts that repeat another.
    fn name_of(&self, tag: &BytesStart) -> String {
        let class = attribute(tag, "classname");
        let name = attribute(tag, "name");
        let file = attribute(tag, "file");
        let mut parts = Vec::new();
        for suite in &self.suites {
            // Some runners name a suite for its class and the time of day.
            if class.is_empty() || !suite.starts_with(&class) {
                parts.push(text::clip(suite, 500));
            }
        }
        parts.extend([file.into(), class.into(), name.into()]);
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        parts.join(" > ")
    }

    fn text(&mut self, text: &str) {
        if let Some(problem) = &mut self.problem
            && problem.detail.len() < DETAIL_LIMIT
        {
            problem.detail.push_str(&text::clip(text, DETAIL_LIMIT));
        }
    }

    fn close(&mut self, tag: &str, found: &mut Found) {
        self.depth = self.depth.saturating_sub(1);
        match tag {
            "testsuite" => {
                self.suites.pop();
            }
            "testcase" => {
                let Some(case) = self.case.take() else { return };
                self.shows_failures |= case.status.is_failure();
                if case.name == "pytest > internal" && case.status.is_failure() {
                    found.error(&format!("pytest itself failed: {}", case.message.text()));
                } else {
                    found.test(&case.name, case.status, case.message.text());
                }
            }
            "failure" | "error" => self.close_problem(found),
            _ => {}
        }
    }

    fn close_problem(&mut self, found: &mut Found) {
        let Some(problem) = self.problem.take() else {
            return;
        };
        self.shows_failures = true;
        let Some(case) = &mut self.case else {
            found.error(&format!(
                "A suite failed outside its tests: {}",
                problem.message().text()
            ));
            return;
        };
        if case.is_todo {
            return;
        }
        case.status = if problem.summary == "collection failure" {
            TestStatus::NotLoaded
        } else {
            TestStatus::Failed
        };
        case.message.push(problem.message().text());
    }

    fn finish(self, found: &mut Found) -> Result<(), String> {
        if !self.has_root {
            return Err("it is not XML. Have the check write JUnit XML there".into());
        }
        if self.depth > 0 {
            return Err(reader::cut("its XML ends before its last closing tag"));
        }
        if self.counts_failures && !self.shows_failures {
            found.error("A suite counts failures or errors that none of its tests shows.");
        }
        Ok(())
    }
}

impl Problem {
    fn message(&self) -> MessageStart {
        let mut message = MessageStart::default();
        // pytest quotes the test's source first, marks the error's lines with `E`, and ends with
        // the place.
        let marked: Vec<&str> = self
            .detail
            .lines()
            .filter_map(|line| line.strip_prefix("E  "))
            .collect();
        if !marked.is_empty() {
            let last = self.detail.lines().last().unwrap_or_default();
            if !last.starts_with("E  ") {
                message.push(last);
            }
            for line in marked {
                message.push(line);
            }
            return message;
        }
        if !self.detail.contains(self.summary.trim()) {
            message.push(&self.summary);
        }
        message.push(reader::before_stack(&self.detail).text());
        message
    }
}

fn attribute(tag: &BytesStart, key: &str) -> String {
    let mut attributes = tag.attributes();
    let found = attributes
        .with_checks(false)
        .map_while(Result::ok)
        .find(|attribute| attribute.key.as_ref() == key);
    found
        .map(|attribute| unescaped(&attribute.value))
        .unwrap_or_default()
}

/// An entity that XML itself does not define stays as it was written.
fn unescaped(text: &str) -> String {
    unescape(text).unwrap_or(text.into()).into_owned()
}
