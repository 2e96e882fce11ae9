//! The Test Anything Protocol, with subtests by indentation and any number of streams in a row.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::reader::{self, DEPTH_LIMIT, Found, MessageStart, ResultsReader};
use super::report::TestStatus;
use crate::base::text;

#[derive(Default)]
pub struct Tap {
    /// The stream, then each open level of subtests.
    levels: Vec<NestingLevel>,
    /// Whether the stream began with `TAP version`.
    has_version: bool,
    /// Whether such a stream has yet to give its plan.
    awaits_plan: bool,
    /// The last comment. tape names a test in one, and gives its assertions names such as "should
    /// be equal".
    heading: String,
    /// The comments since the last test. Node prints there why a file did not load.
    comments: MessageStart,
    /// Whether the last line that meant something was a test's.
    follows_test: bool,
    block: Option<Block>,
    is_too_deep: bool,
}

#[derive(Default)]
struct NestingLevel {
    indent: usize,
    /// A plan that came before its tests.
    plan: Option<usize>,
    /// Whether such a plan was met, so that more tests need a plan of their own.
    met_a_plan: bool,
    /// The tests that no plan has accounted for yet.
    count: usize,
    /// A subtest's full name is known only when its parent ends, so tests wait here.
    tests: Vec<TapTest>,
}

struct TapTest {
    name: String,
    status: TestStatus,
    message: MessageStart,
    comments_before: MessageStart,
}

/// The YAML that follows a test. Runners do not all print valid YAML, so it is read by lines.
#[derive(Default)]
struct Block {
    indent: usize,
    key: String,
    details: MessageStart,
    place: String,
    /// Node gives these two for a file whose process failed.
    has_exit_code: bool,
    signal: Option<String>,
}

impl ResultsReader for Tap {
    fn line(&mut self, line: &str, found: &mut Found) {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if self.block_line(content, indent, found) || content.is_empty() {
            return;
        }
        if content == "---" && indent > 0 && self.follows_test {
            self.follows_test = false;
            self.block = Some(Block {
                indent,
                ..Block::default()
            });
        } else if let Some(comment) = content.strip_prefix('#') {
            self.comment(comment.trim(), found);
        } else if content
            .get(..9)
            .is_some_and(|start| start.eq_ignore_ascii_case("bail out!"))
        {
            found.error(&format!("The tests stopped early: {content}"));
        } else if indent == 0 && content.starts_with("TAP version ") {
            self.end_stream(found);
            self.has_version = true;
            self.awaits_plan = true;
        } else if let Some(planned) = plan(content) {
            self.plan(planned, indent, found);
        } else if let Some(point) = TestPoint::parse(content) {
            self.point(&point, indent, found);
        }
    }

    /// A plan that was cut no longer matches, so it is safe to read.
    fn unfinished_line(&mut self, line: &str, found: &mut Found) {
        if plan(line).is_some() {
            self.line(line, found);
        }
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        if self.is_too_deep {
            return Err(format!(
                "the subtests nest deeper than the limit of {DEPTH_LIMIT}. Flatten them"
            ));
        }
        let lacks_plan =
            |level: &NestingLevel| level.count > 0 && level.plan.is_none() && !level.met_a_plan;
        let is_in_subtest = self.levels.last().is_some_and(|level| level.indent > 0);
        let is_open = self.awaits_plan
            || is_in_subtest
            || self.block.is_some()
            || self.levels.iter().any(lacks_plan);
        if is_open && found.report.errors.is_empty() {
            return Err(reader::cut(
                "the TAP ends without its plan, a line such as `1..12`",
            ));
        }
        self.end_stream(found);
        Ok(())
    }
}

impl Tap {
    fn last_test(&mut self) -> Option<&mut TapTest> {
        self.levels.last_mut()?.tests.last_mut()
    }

    fn comment(&mut self, comment: &str, found: &mut Found) {
        if comment.starts_with("Subtest") {
            self.follows_test = false;
            return;
        }
        // This is all that Node says of an error that was thrown after its test had ended.
        if comment.starts_with("Error: ") && comment.contains(" asynchronous activity after ") {
            found.error(comment);
        }
        self.heading = text::clip(comment, 500).into_owned();
        // Before its error, Node quotes the source, which may be long.
        if comment
            .split(' ')
            .next()
            .is_some_and(|word| word.ends_with("Error:") || word.ends_with("Error"))
        {
            self.comments = MessageStart::default();
        }
        self.comments.push(comment);
        // In plain TAP, the comments after a failure explain it.
        if self.follows_test
            && let Some(test) = self.last_test()
            && test.status.is_failure()
        {
            test.message.push(comment);
        }
    }

    /// Takes a line if it belongs to a YAML block.
    fn block_line(&mut self, content: &str, indent: usize, found: &mut Found) -> bool {
        let Some(block) = &mut self.block else {
            return false;
        };
        let is_end = indent == block.indent && content == "...";
        let is_outside = indent < block.indent.max(1)
            && (TestPoint::parse(content).is_some() || plan(content).is_some());
        if is_end || is_outside {
            self.end_block(found);
            return is_end;
        }
        block.line(content, indent);
        true
    }

    fn end_block(&mut self, found: &mut Found) {
        let Some(block) = self.block.take() else {
            return;
        };
        let Some(test) = self.last_test() else { return };
        if !test.status.is_failure() {
            return;
        }
        if let Some(signal) = &block.signal {
            found.error(&format!(
                "The tests of {} crashed with {signal}.",
                test.name
            ));
        }
        if block.has_exit_code && block.place.contains(&test.name) {
            test.status = TestStatus::NotLoaded;
            test.message = std::mem::take(&mut test.comments_before);
        } else {
            test.message.push(&block.place);
        }
        test.message.push(block.details.text());
    }

    /// Makes the level at `indent` the last one, and gives the tests of the deeper levels that this
    /// ends.
    fn enter(&mut self, indent: usize, found: &mut Found) -> Vec<TapTest> {
        let mut subtests = Vec::new();
        while let Some(mut level) = self.levels.pop_if(|level| level.indent > indent) {
            level.check_plan(found);
            subtests.append(&mut level.tests);
        }
        if self.levels.len() >= DEPTH_LIMIT {
            self.is_too_deep = true;
        } else if self.levels.last().is_none_or(|level| level.indent < indent) {
            self.levels.push(NestingLevel {
                indent,
                ..NestingLevel::default()
            });
        }
        subtests
    }

    fn plan(&mut self, planned: usize, indent: usize, found: &mut Found) {
        self.follows_test = false;
        if indent == 0 {
            self.awaits_plan = false;
        }
        let mut orphans = self.enter(indent, found);
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        level.tests.append(&mut orphans);
        if level.plan.is_some() {
            level.check_plan(found);
        }
        level.plan = Some(planned);
        if level.count > 0 || planned == 0 {
            level.check_plan(found);
            level.met_a_plan = false;
            if indent == 0 {
                self.has_version = false;
            }
        }
    }

    fn point(&mut self, point: &TestPoint, indent: usize, found: &mut Found) {
        let mut name = point.name.clone();
        if self.has_version && !point.has_dash && !self.heading.is_empty() {
            name = format!("{} > {name}", self.heading);
        }
        let subtests = self.enter(indent, found);
        let comments = std::mem::take(&mut self.comments);
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        for mut subtest in subtests {
            if !found.has_room_for(name.len()) {
                return;
            }
            subtest.name = format!("{name} > {}", subtest.name);
            if point.status == TestStatus::Skipped {
                subtest.status = TestStatus::Skipped;
            }
            level.tests.push(subtest);
        }
        let comments_before = if point.status.is_failure() {
            comments
        } else {
            MessageStart::default()
        };
        let message_room = if point.status.is_failure() {
            2 * reader::EXCERPT_ROOM
        } else {
            0
        };
        if found.has_room_for(name.len() + message_room) {
            level.tests.push(TapTest {
                name,
                status: point.status,
                message: MessageStart::default(),
                comments_before,
            });
        }
        level.count += 1;
        if level.plan == Some(level.count) {
            level.check_plan(found);
            level.met_a_plan = true;
        }
        self.follows_test = true;
    }

    fn end_stream(&mut self, found: &mut Found) {
        for mut level in std::mem::take(&mut self.levels) {
            level.check_plan(found);
            for test in level.tests {
                found.test(&test.name, test.status, test.message.text());
            }
        }
        self.heading.clear();
    }
}

impl NestingLevel {
    /// Settles the tests since the last plan.
    fn check_plan(&mut self, found: &mut Found) {
        let count = std::mem::take(&mut self.count);
        let reported = text::count(count, "test");
        match self.plan.take() {
            Some(planned) if planned != count => {
                found.error(&format!(
                    "The TAP plan is 1..{planned}, but the runner reported {reported}."
                ));
            }
            None if count > 0 => found.error(&format!(
                "The runner reported {reported} that no TAP plan accounts for."
            )),
            _ => {}
        }
    }
}

impl Block {
    fn line(&mut self, content: &str, indent: usize) {
        let mut value = content;
        // tape indents its keys by two more than the `---`.
        let is_key =
            indent <= self.indent || (indent == self.indent + 2 && self.is_tape_key(content));
        if is_key && let Some((key, rest)) = content.split_once(':') {
            self.key = text::clip(key, 40).into_owned();
            value = rest.trim().trim_matches('\'');
            if matches!(value, "|-" | "|" | ">-" | ">") {
                value = "";
            }
        }
        match self.key.as_str() {
            "location" | "at" if self.place.is_empty() => {
                self.place = text::clip(value, 1000).into_owned()
            }
            "exitCode" => self.has_exit_code = true,
            "signal" if value.starts_with("SIG") => {
                self.signal = Some(text::clip(value, 20).into_owned())
            }
            "error" | "message" => self.details.push(value),
            "duration_ms" | "type" | "failureType" | "code" | "name" | "stack" | "signal"
            | "location" | "at" => {}
            _ => self.details.push(content),
        }
    }

    fn is_tape_key(&self, content: &str) -> bool {
        self.key != "error"
            && ["operator:", "expected:", "actual:", "at:", "stack:"]
                .iter()
                .any(|key| content.starts_with(key))
    }
}

/// The number in a line such as `1..12`.
fn plan(content: &str) -> Option<usize> {
    let rest = content.strip_prefix("1..")?;
    rest.split('#').next()?.trim().parse().ok()
}

/// A line such as `not ok 3 - adds # TODO`.
struct TestPoint {
    name: String,
    status: TestStatus,
    has_dash: bool,
}

impl TestPoint {
    fn parse(content: &str) -> Option<Self> {
        static DIRECTIVE: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"(?i)(^|\s)#\s*(skip(ped)?\b|todo\b|time=)"));
        static DURATION: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"\s+(\([\d.]+ ?m?s\)|(# )?in [\d.]+ ?(ms|sec))$"));

        let (mut status, rest) = match content.strip_prefix("not ok") {
            Some(rest) => (TestStatus::Failed, rest),
            None => (TestStatus::Passed, content.strip_prefix("ok")?),
        };
        // Go prints `ok  \tpackage` for a package that passed.
        if !(rest.is_empty() || rest.starts_with(' ')) || rest.starts_with("  \t") {
            return None;
        }
        let mut name = rest.trim_start();
        let after_number = name.trim_start_matches(|c: char| c.is_ascii_digit());
        if after_number.is_empty() || after_number.starts_with(' ') {
            name = after_number.trim_start();
        }
        let has_dash = name == "-" || name.starts_with("- ");
        if has_dash {
            name = &name[1..];
        }
        if name.contains('#')
            && let Some(directive) = DIRECTIVE.find(name)
        {
            let word = directive.as_str().to_ascii_lowercase();
            // A test that says both "not ok" and "skip" has failed.
            if word.ends_with("todo") || (word.contains("skip") && status == TestStatus::Passed) {
                status = TestStatus::Skipped;
            }
            name = &name[..directive.start()];
        }
        if name.ends_with(['s', 'c', ')'])
            && let Some(duration) = DURATION.find(name)
        {
            name = &name[..duration.start()];
        }
        Some(Self {
            name: name.trim().replace("\\#", "#").replace("\\\\", "\\"),
            status,
            has_dash,
        })
    }
}
