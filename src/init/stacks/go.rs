//! Go. `./...` stops at the next `go.mod`, so each module with tests gets a check.

use std::path::Path;

use nightkit_core::Result;

use crate::init::folder::Folder;
use crate::init::stack::{NewCheck, Setup, Stack, data_folders, strings};

pub fn detect(folder: &Folder, _found: &[Stack]) -> Result<Option<Stack>> {
    if !folder.has("go.mod") {
        return Ok(None);
    }
    let inner_modules: Vec<&str> = folder
        .files()
        .filter_map(|file| file.strip_suffix("/go.mod"))
        .collect();
    let mut test_files = folder.files().filter(|file| file.ends_with("_test.go"));
    let has_tests = test_files.any(|file| {
        !inner_modules
            .iter()
            .any(|module| Path::new(file).starts_with(module))
    });

    let mut tests = strings(&["**/*_test.go", "**/testdata/**"]);
    tests.extend(data_folders(folder));
    Ok(Some(Stack {
        kind: "go",
        setup: Some(Setup::in_folder(
            folder,
            "go mod download",
            &["go.mod", "go.sum"],
        )),
        // Go's cache of results knows test data only by its size and time.
        checks: vec![NewCheck::with_results(
            "go",
            "go test -json -count=1 ./...",
            "go",
        )],
        lacks_tests: !has_tests,
        tests,
        allow: strings(&["go", "gofmt"]),
        deny: &["go install", "go env -w"],
        litter: &["/coverage.out", "/cover.out"],
        ..Stack::default()
    }))
}
