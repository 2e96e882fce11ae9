//! The readers, through a [`Collector`] as the gate uses it.

mod faults;
mod runners;

use std::fs;
use std::path::Path;

use super::{Collector, TestReport};

/// What a check printed, and what it wrote to its report path.
#[derive(Clone, Default)]
struct RunnerOutput {
    format: &'static str,
    output: Vec<u8>,
    file: Option<Vec<u8>>,
}

impl RunnerOutput {
    fn printing(format: &'static str, output: &str) -> Self {
        Self {
            format,
            output: output.into(),
            file: None,
        }
    }

    fn writing(format: &'static str, file: &str) -> Self {
        Self {
            format,
            output: Vec::new(),
            file: Some(file.into()),
        }
    }

    /// `names` are files in `captures`, with spaces between them.
    fn captured(format: &'static str, names: &str) -> Self {
        let mut run = Self {
            format,
            ..Self::default()
        };
        for name in names.split(' ') {
            let bytes = fs::read(
                Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("src/sys/results/captures")
                    .join(name),
            )
            .unwrap();
            if name.ends_with(".json") || name.ends_with(".xml") {
                run.file = Some(bytes);
            } else {
                run.output.extend(bytes);
            }
        }
        run
    }

    fn read_in(&self, folder: &Path, piece_size: usize) -> Result<TestReport, String> {
        let mut collector = Collector::begin(self.format, folder).unwrap();
        for piece in self.output.chunks(piece_size) {
            collector.take(piece);
        }
        if let Some(file) = &self.file {
            fs::write(collector.report_path(), file).unwrap();
        }
        collector.finish()
    }

    fn read(&self) -> Result<TestReport, String> {
        self.read_in(Path::new("/project"), 4096)
    }

    fn report(&self) -> TestReport {
        self.read().unwrap()
    }
}

/// Each test as `Status name`, sorted.
fn listing(report: &TestReport) -> Vec<String> {
    let mut lines: Vec<String> = report
        .tests
        .iter()
        .map(|test| format!("{:?} {}", test.status, test.name))
        .collect();
    lines.sort();
    lines
}

/// Asserts that the report has just these tests, one to a line in any order, and no error.
#[track_caller]
fn assert_tests(report: &TestReport, expected: &str) {
    let mut expected: Vec<&str> = expected.lines().map(str::trim).collect();
    expected.sort();
    assert_eq!(listing(report), expected);
    assert_eq!(report.errors, [""; 0]);
}

#[track_caller]
fn message<'a>(report: &'a TestReport, name: &str) -> &'a str {
    &report
        .tests
        .iter()
        .find(|test| test.name == name && test.status.is_failure())
        .unwrap()
        .message
}
