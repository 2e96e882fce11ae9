//! What `init` has to know about a test runner for Node.

use super::package::Package;
use super::words::{self, Words};

pub struct Runner {
    /// The check's name, which is the runner's program if it has one.
    pub name: &'static str,
    /// The value of the check's `results`.
    pub results: &'static str,
    /// Globs for its own config, and for the tests that only it looks for.
    pub files: &'static [&'static str],
    /// Whether a command, with its wrappers taken off, starts this runner.
    pub is_run_by: fn(&[String], &Package) -> bool,
    /// Changes that command so that it runs every test once, without a least coverage, and reports
    /// each.
    pub ask_for_results: fn(&mut Words, &Package),
}

pub fn starts(command: &[String], program: &str) -> bool {
    command
        .first()
        .is_some_and(|first| words::program(first) == program)
}
