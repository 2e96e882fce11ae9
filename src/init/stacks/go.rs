//! Go. `./...` stops at the next `go.mod`, so each module with tests gets a check.

use nightkit_core::Result;

use crate::init::folder::Folder;
use crate::init::stack::{NewCheck, Stack, data_folders, strings};

pub fn detect(folder: &Folder, _found: &[Stack]) -> Result<Option<Stack>> {
    if !folder.has("go.mod") {
        return Ok(None);
    }
    if !folder.is_top() && !folder.files().any(|file| file.ends_with("_test.go")) {
        return Ok(None);
    }
    let mut tests = strings(&["**/*_test.go", "**/testdata/**"]);
    tests.extend(data_folders(folder));
    Ok(Some(Stack {
        kind: "go",
        // Go's cache of results knows test data only by its size and time.
        checks: vec![NewCheck::with_results("go", "go test -json -count=1 ./...", "go")],
        tests,
        allow: strings(&["go", "gofmt"]),
        deny: &["go install", "go env -w"],
        litter: &["/coverage.out", "/cover.out"],
        ..Stack::default()
    }))
}
