//! The JSON of `mocha --reporter json`, from the report file or, where Mocha is too old to write
//! one, its output.

use serde::Deserialize;
use serde_json::Value;

use super::json;
use super::reader::{self, Found, MessageStart, ResultsReader};
use super::report::TestStatus;

#[derive(Default)]
pub struct Mocha {
    /// The reports in the output, and the one that is being printed.
    printed: Vec<String>,
    printing: Option<String>,
    has_file: bool,
    /// Why Mocha could not load the tests. One file that cannot load stops them all.
    load_error: Option<MessageStart>,
    /// Whether the last line is the one with which Node ends after an uncaught error.
    has_crashed: bool,
}

#[derive(Deserialize)]
struct MochaReport {
    passes: Vec<MochaTest>,
    pending: Vec<MochaTest>,
    failures: Vec<MochaTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MochaTest {
    title: String,
    full_title: String,
    file: Option<String>,
    /// Whatever was thrown.
    #[serde(default)]
    err: Value,
}

impl ResultsReader for Mocha {
    fn line(&mut self, line: &str, found: &mut Found) {
        if let Some(json) = &mut self.printing {
            if line.starts_with('}') {
                json.push('}');
                self.printed.extend(self.printing.take());
            } else if found.has_room_for_text(line.len()) {
                json.push_str(line);
            }
        } else if line == "  \"stats\": {" {
            self.printing = Some(format!("{{{line}"));
        } else if let Some((_, error)) = line.split_once("Exception during run: ") {
            self.load_error.get_or_insert_default().push(error);
        } else if let Some(error) = &mut self.load_error
            && !line.contains("node_modules")
            && !line.contains("node:")
        {
            error.push(line);
        }
        if !line.is_empty() {
            self.has_crashed = line.starts_with("Node.js v");
        }
    }

    /// Mocha prints no line end after its report.
    fn unfinished_line(&mut self, line: &str, found: &mut Found) {
        self.line(line, found);
    }

    fn file(&mut self, text: &str, found: &mut Found) -> Result<(), String> {
        self.has_file = true;
        add_report(text, found)
    }

    fn finish(&mut self, found: &mut Found) -> Result<(), String> {
        if !self.has_file {
            if self.printing.is_some() {
                return Err(reader::cut("the JSON that Mocha printed ends early"));
            }
            for json in &self.printed {
                add_report(json, found)
                    .map_err(|cause| format!("Mocha's output cannot be read: {cause}"))?;
            }
        }
        if let Some(error) = &self.load_error {
            found.error(&format!("Mocha could not load the tests: {}", error.text()));
        }
        if self.has_crashed && found.has_failures() {
            found.error("Mocha ended with an uncaught error.");
        }
        Ok(())
    }
}

fn add_report(text: &str, found: &mut Found) -> Result<(), String> {
    let report: MochaReport = json::parse(text, "Mocha")?;
    for test in &report.passes {
        found.test(&test.name(), TestStatus::Passed, "");
    }
    for test in &report.pending {
        found.test(&test.name(), TestStatus::Skipped, "");
    }
    for test in &report.failures {
        let error = test.err["stack"]
            .as_str()
            .or(test.err["message"].as_str())
            .unwrap_or_default();
        let error = reader::before_stack(error);
        if test.title == "Uncaught error outside test suite" {
            found.error(&format!(
                "Mocha met an error outside the tests: {}",
                error.text()
            ));
        } else if test.is_hook() {
            found.error(&format!(
                "{} failed, so Mocha left out the tests after it: {}",
                test.name(),
                error.text()
            ));
        } else {
            found.test(&test.name(), TestStatus::Failed, error.text());
        }
    }
    Ok(())
}

impl MochaTest {
    fn name(&self) -> String {
        reader::join([self.file.as_deref().unwrap_or_default(), &self.full_title])
    }

    fn is_hook(&self) -> bool {
        let hooks = [
            "\"before all\" hook",
            "\"before each\" hook",
            "\"after each\" hook",
        ];
        hooks.iter().any(|hook| self.title.starts_with(hook))
    }
}
