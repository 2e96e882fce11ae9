//! The table of formats, and the meaning of a check's `results` value.

use super::cargo::Cargo;
use super::go::Go;
use super::jest::Jest;
use super::junit::Junit;
use super::mocha::Mocha;
use super::nextest::Nextest;
use super::pytest::Pytest;
use super::reader::ResultsReader;
use super::report_files::ReportGlob;
use super::tap::Tap;
use super::vitest::Vitest;
use crate::base::text;

pub struct ResultsFormat {
    pub name: &'static str,
    pub reader: fn() -> Box<dyn ResultsReader>,
    /// Completes "have the check …", for one that reported nothing.
    pub advice: &'static str,
}

pub const FORMATS: &[ResultsFormat] = &[
    ResultsFormat {
        name: "pytest",
        reader: new::<Pytest>,
        advice: "run pytest with `-rfEsxXp`",
    },
    ResultsFormat {
        name: "cargo",
        reader: new::<Cargo>,
        advice: "run `cargo test --no-fail-fast`",
    },
    ResultsFormat {
        name: "nextest",
        reader: new::<Nextest>,
        advice: "run `cargo nextest run --status-level all`",
    },
    ResultsFormat {
        name: "go",
        reader: new::<Go>,
        advice: "run `go test` with `-v` or `-json`",
    },
    ResultsFormat {
        name: "jest",
        reader: new::<Jest>,
        advice: "give Jest `--json --outputFile=\"$NIGHTSHIFT_RESULTS\"`",
    },
    ResultsFormat {
        name: "vitest",
        reader: new::<Vitest>,
        advice: "give Vitest `--reporter=default --reporter=json \
             --outputFile.json=\"$NIGHTSHIFT_RESULTS\"`",
    },
    ResultsFormat {
        name: "mocha",
        reader: new::<Mocha>,
        advice: "give Mocha `--reporter json --reporter-option output=\"$NIGHTSHIFT_RESULTS\"`",
    },
    ResultsFormat {
        name: "junit",
        reader: new::<Junit>,
        advice: "write JUnit XML to \"$NIGHTSHIFT_RESULTS\"",
    },
    ResultsFormat {
        name: "tap",
        reader: new::<Tap>,
        advice: "print TAP, as `node --test --test-reporter=tap` does",
    },
];

fn new<R: ResultsReader + Default + 'static>() -> Box<dyn ResultsReader> {
    Box::new(R::default())
}

/// A check's `results` value, understood.
pub struct Choice {
    pub format: &'static ResultsFormat,
    /// Where the reports are, if they are in the project.
    pub glob: Option<ReportGlob>,
}

impl Choice {
    pub fn parse(results: &str) -> Result<Self, String> {
        let (name, glob) = match results.split_once(':') {
            Some((name, glob)) => (name, Some(glob)),
            None => (results, None),
        };
        let format = FORMATS
            .iter()
            .find(|format| format.name.eq_ignore_ascii_case(name.trim()));
        match (format, glob) {
            (Some(format), None) => Ok(Self { format, glob: None }),
            (Some(format), Some(glob)) if format.name == "junit" => Ok(Self {
                format,
                glob: Some(ReportGlob::parse(glob)?),
            }),
            _ => {
                let names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
                let given = text::clip(results, 80);
                Err(format!(
                    "`{given}` is no format of test results: give one of {}, or junit:GLOB",
                    names.join(", ")
                ))
            }
        }
    }
}

/// Whether `results` is a valid value for a check's `results` key. The error lists the formats.
pub fn check_format(results: &str) -> Result<(), String> {
    Choice::parse(results).map(|_| ())
}
