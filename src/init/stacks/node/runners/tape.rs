//! tape, which prints TAP as it is. Its tests are also run as plain scripts: `node test/index.js`.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::Words;

pub const RUNNER: Runner = Runner {
    name: "tape",
    results: "tap",
    files: &[],
    is_run_by,
    ask_for_results,
};

fn is_run_by(command: &[String], package: &Package) -> bool {
    if starts(command, "tape") {
        return true;
    }
    let runs_a_test = command
        .last()
        .is_some_and(|file| file.trim_start_matches("./").starts_with("test"));
    starts(command, "node") && runs_a_test && package.dependency("tape").is_some()
}

fn ask_for_results(_: &mut Words, _: &Package) {}
