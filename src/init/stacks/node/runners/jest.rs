//! Jest, also as `react-scripts test`.

use crate::init::stacks::node::package::Package;
use crate::init::stacks::node::runner::{Runner, starts};
use crate::init::stacks::node::words::{Words, add_flags, remove_options, remove_switches};

pub const RUNNER: Runner = Runner {
    name: "jest",
    results: "jest",
    files: &["**/jest.{config,setup}.*", "**/setupTests.*"],
    is_run_by,
    ask_for_results,
};

const CONFIGS: [&str; 5] = [
    "jest.config.js",
    "jest.config.ts",
    "jest.config.mjs",
    "jest.config.cjs",
    "jest.config.json",
];

fn is_run_by(command: &[String], _: &Package) -> bool {
    starts(command, "jest")
        || (starts(command, "react-scripts") && command.get(1).is_some_and(|word| word == "test"))
}

fn ask_for_results(command: &mut Words, package: &Package) {
    remove_options(command, &["--outputFile"]);
    if command
        .windows(2)
        .any(|pair| pair[0] == "--bail" && pair[1].parse::<u32>().is_ok())
    {
        remove_options(command, &["--bail"]);
    }
    remove_switches(
        command,
        &[
            "--bail",
            "-b",
            "--json",
            "--watch",
            "--watchAll",
            "--coverage",
            "--collectCoverage",
        ],
    );
    remove_switches(
        command,
        &[
            "--updateSnapshot",
            "-u",
            "--onlyChanged",
            "-o",
            "--ci",
            "--no-coverage",
        ],
    );
    // With `--ci` it writes no snapshot that is missing.
    add_flags(
        command,
        r#"--ci --bail=0 --coverage=false --json --outputFile="$NIGHTSHIFT_RESULTS""#,
    );
    if starts(command, "react-scripts") {
        add_flags(command, "--watchAll=false");
        return;
    }
    // Either option keeps a subagent's work tree out. As a flag it replaces the project's setting,
    // so take a free one.
    let is_free = |option: &&str| {
        !package.settings_mention("jest", &CONFIGS, option)
            && !command.iter().any(|word| word.contains(option))
    };
    let ignored = match ["modulePathIgnorePatterns", "testPathIgnorePatterns"]
        .into_iter()
        .find(is_free)
    {
        Some(option) if package.folder.is_top() => {
            format!(r#"--{option}="<rootDir>/.claude/worktrees/""#)
        }
        _ => return,
    };
    add_flags(command, &ignored);
}
