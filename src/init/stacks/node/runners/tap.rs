//! node-tap.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, add_flags, remove_options, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "tap",
    results: "tap",
    files: &[".taprc", "tap-snapshots/**"],
    is_run_by: |command, _| starts(command, "tap"),
    ask_for_results,
};

fn ask_for_results(command: &mut Words, package: &Package) {
    remove_options(command, &["--reporter", "-R"]);
    remove_switches(
        command,
        &[
            "--bail",
            "-b",
            "--watch",
            "-w",
            "--100",
            "--check-coverage",
            "--coverage",
            "--cov",
        ],
    );
    command.retain(|word| !word.starts_with("-R"));
    add_flags(command, "--reporter=tap --no-bail");
    if package
        .major_version_of("tap")
        .is_some_and(|major| major < 18)
    {
        add_flags(command, "--no-coverage --no-check-coverage");
    } else {
        add_flags(command, "--disable-coverage --allow-empty-coverage");
    }
}
