//! Reading what a test runner reported, test by test.
//!
//! A [`Collector`] serves one run of one check. It hands the check's output, and the report files
//! that it wrote, to the reader of one format. Each format is a file here and a line in
//! `formats.rs`.

mod cargo;
mod collector;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod go;
mod jest;
mod json;
mod junit;
mod libtest;
mod lines;
mod mocha;
mod names;
mod nextest;
mod pytest;
mod reader;
mod report;
mod report_files;
mod tap;
#[cfg(test)]
mod tests;
mod vitest;

pub use collector::{Collector, PATH_VARIABLE};
pub use formats::check_format;
pub use report::{TestReport, TestResult, TestStatus};
