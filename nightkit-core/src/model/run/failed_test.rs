//! A test that did not pass.

use serde::{Deserialize, Serialize};

use crate::base::text;

/// One test that did not pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedTest {
    /// Its name.
    pub name: String,
    /// Its error.
    pub message: String,
    /// Whether it has failed since the baseline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
}

impl FailedTest {
    /// One line for each test: its name, and then its error.
    pub fn lines(tests: &[Self]) -> String {
        let lines: Vec<String> = tests.iter().map(Self::line).collect();
        lines.join("\n")
    }

    fn line(&self) -> String {
        let mut line = text::one_line(&self.name);
        if self.excused {
            line += " (failed before the night too)";
        }
        let words: Vec<&str> = self.message.split_whitespace().collect();
        if !words.is_empty() {
            line += &format!(": {}", words.join(" "));
        }
        line
    }
}
