//! Vitest.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, add_flags, remove_options, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "vitest",
    results: "vitest",
    // `vite.config.*` also builds the product, so it is not among them.
    files: &[
        "**/vitest.{config,setup,workspace}.*",
        "**/setupTests.*",
        "**/*.test-d.ts",
    ],
    is_run_by: |command, _| starts(command, "vitest"),
    ask_for_results,
};

fn ask_for_results(command: &mut Words, package: &Package) {
    remove_options(command, &["--reporter", "--outputFile", "--bail"]);
    remove_switches(
        command,
        &["--run", "--watch", "-w", "--ui", "--update", "-u"],
    );
    command.retain(|word| {
        !word.starts_with("--outputFile.") && !["run", "watch", "dev"].contains(&word.as_str())
    });
    remove_switches(
        command,
        &["--coverage", "--no-coverage", "--coverage.enabled"],
    );
    command.insert(1, "run".into());
    add_flags(
        command,
        "--coverage.enabled=false --reporter=default --reporter=json",
    );
    add_flags(command, r#"--outputFile.json="$NIGHTSHIFT_RESULTS""#);
    // Versions before 1 refuse these flags. `--exclude` adds to the project's own list.
    if package.major_version_of("vitest") != Some(0) {
        add_flags(command, r#"--bail=0 --exclude=".claude/worktrees/**""#);
    }
}
