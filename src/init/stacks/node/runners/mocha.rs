//! Mocha.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, add_flags, remove_options, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "mocha",
    results: "mocha",
    files: &[".mocharc.*"],
    is_run_by: |command, _| starts(command, "mocha") || starts(command, "_mocha"),
    ask_for_results,
};

fn ask_for_results(command: &mut Words, _: &Package) {
    remove_options(
        command,
        &[
            "--reporter",
            "-R",
            "--reporter-option",
            "--reporter-options",
            "-O",
        ],
    );
    remove_switches(command, &["--bail", "--no-bail", "-b", "--watch", "-w"]);
    add_flags(
        command,
        r#"--no-bail --reporter json --reporter-option output="$NIGHTSHIFT_RESULTS""#,
    );
}
