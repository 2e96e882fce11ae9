//! AVA.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, add_flags, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "ava",
    results: "tap",
    files: &[
        "ava.config.*",
        "test-*.{js,cjs,mjs,ts}",
        "**/*.{js,cjs,mjs,ts}.snap",
    ],
    is_run_by: |command, _| starts(command, "ava"),
    ask_for_results,
};

fn ask_for_results(command: &mut Words, _: &Package) {
    remove_switches(
        command,
        &[
            "--tap",
            "-t",
            "--verbose",
            "-v",
            "--fail-fast",
            "--watch",
            "-w",
        ],
    );
    remove_switches(command, &["--update-snapshots", "-u"]);
    add_flags(command, "--tap --no-fail-fast");
}
