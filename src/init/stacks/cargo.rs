//! Rust, with `cargo test` or nextest.

use std::collections::BTreeSet;

use nightkit_core::Result;
use nightkit_core::base::text;

use crate::init::folder::{Folder, file_name, parent};
use crate::init::stack::{
    NewCheck, Setup, Stack, data_folders, everything_in, in_each_package, literal, strings,
};

pub fn detect(folder: &Folder, _found: &[Stack]) -> Result<Option<Stack>> {
    if !folder.has("Cargo.toml") || is_in_a_workspace(folder)? {
        return Ok(None);
    }
    let check = if folder.has(".config/nextest.toml") && which::which("cargo-nextest").is_ok() {
        NewCheck::with_results(
            "nextest",
            "cargo nextest run --workspace --no-fail-fast --status-level all",
            "nextest",
        )
    } else {
        NewCheck::with_results("cargo", "cargo test --workspace --no-fail-fast", "cargo")
    };
    Ok(Some(Stack {
        kind: "cargo",
        // The checks fetch what a task adds, so this need not run again.
        setup: Some(Setup::in_folder(folder, "cargo fetch", &[])),
        checks: vec![check],
        lacks_tests: !has_tests(folder),
        tests: tests(folder),
        allow: strings(&["cargo", "rustfmt"]),
        deny: &[
            "cargo publish",
            "cargo yank",
            "cargo owner",
            "cargo install",
        ],
        litter: &["/target", "*.snap.new", "*.pending-snap"],
        ..Stack::default()
    }))
}

/// A crate below a workspace is either tested with it, or left out of it on purpose.
fn is_in_a_workspace(folder: &Folder) -> Result<bool> {
    for above in folder.ancestors().iter().skip(1) {
        if above.has("Cargo.toml")
            && text::pattern(r"(?m)^\s*\[workspace[\].]").is_match(&above.read("Cargo.toml")?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether any source file has a test, or an example in its documentation.
fn has_tests(folder: &Folder) -> bool {
    for file in folder.files().filter(|file| file.ends_with(".rs")) {
        if file.starts_with("tests/") {
            return true;
        }
        let source = folder.read(file).unwrap_or_default();
        if ["test]", "cfg(test)", "/// ```", "//! ```"]
            .iter()
            .any(|mark| source.contains(mark))
        {
            return true;
        }
    }
    false
}

fn tests(folder: &Folder) -> Vec<String> {
    let manifests = folder
        .files()
        .filter(|file| file_name(file) == "Cargo.toml");
    let crates = manifests
        .map(parent)
        .filter(|path| !path.split('/').any(|name| name == "tests"));
    let mut globs = in_each_package(crates, "tests/**");
    globs.extend(test_modules(folder));
    globs.extend(data_folders(folder));
    // Cargo's config can name a program to run in place of each test binary.
    globs.extend(strings(&[
        "**/*.snap",
        ".cargo/{config,config.toml}",
        ".config/nextest.toml",
    ]));
    globs
}

/// The test modules under `src` that exist now. A glob would also cover one that is added tonight,
/// and without that file the `mod tests;` that names it would not compile.
fn test_modules(folder: &Folder) -> BTreeSet<String> {
    let module = text::pattern(r"^((?:.*/)?src/(?:.*/)??tests)(\.rs$|/)");
    let mut globs = BTreeSet::new();
    for file in folder.files().filter(|file| !file.starts_with("tests/")) {
        let Some(parts) = module.captures(file) else {
            continue;
        };
        globs.insert(if &parts[2] == "/" {
            everything_in(&parts[1])
        } else {
            literal(file)
        });
    }
    globs
}
