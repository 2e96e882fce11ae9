//! Node's own runner, `node --test`, also through tsx.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, remove_options, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "node",
    results: "tap",
    files: &["**/*{-,_}test.{js,cjs,mjs,ts}", "test-*.{js,cjs,mjs,ts}"],
    is_run_by,
    ask_for_results,
};

fn is_run_by(command: &[String], _: &Package) -> bool {
    (starts(command, "node") || starts(command, "tsx"))
        && command.iter().any(|word| word == "--test")
}

fn ask_for_results(command: &mut Words, _: &Package) {
    remove_options(command, &["--test-reporter", "--test-reporter-destination"]);
    remove_switches(
        command,
        &[
            "--watch",
            "--experimental-test-coverage",
            "--test-update-snapshots",
        ],
    );
    // After a file's name, Node would take the flag for another file.
    command.insert(1, "--test-reporter=tap".into());
}
