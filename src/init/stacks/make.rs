//! A Makefile's `test` rule, whose results cannot be read test by test.

use nightkit_core::Result;
use nightkit_core::base::text;

use crate::init::folder::Folder;
use crate::init::stack::{NewCheck, Stack, data_folders, strings, test_scripts_in};

/// In the order that make tries them.
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const TEST_RULE: &str = r"(?m)^(?:[\w-]+ +)*test(?: +[\w-]+)* *::?(?:[^=:\n].*)?$(?:\n\t.*)*";

pub fn detect(folder: &Folder, found: &[Stack]) -> Result<Option<Stack>> {
    // Below the top, a Makefile is mostly one part of a larger build.
    if !folder.is_top()
        && !found
            .iter()
            .all(|stack| stack.kind == "make" && !stack.folder.is_empty())
    {
        return Ok(None);
    }
    // The listing has the true letter case, also where the disk ignores it.
    let Some(rank) = MAKEFILES
        .iter()
        .position(|name| folder.files().any(|file| file == *name))
    else {
        return Ok(None);
    };
    let makefile = folder.read(MAKEFILES[rank])?;
    let Some(rule) = text::pattern(TEST_RULE).find(&makefile) else {
        return Ok(None);
    };
    let is_wrapped = |stack: &Stack| stack.folder.is_empty() || makefile.contains(&stack.folder);
    if folder.is_top() && found.iter().any(is_wrapped) {
        return Ok(None);
    }

    let mut tests = strings(&["{test,tests}/**"]);
    tests.extend(test_scripts_in(folder, rule.as_str()));
    tests.extend(data_folders(folder));
    // A new file of an earlier name would take the place of the project's own.
    tests.extend(strings(&MAKEFILES[..rank]));
    Ok(Some(Stack {
        kind: "make",
        checks: vec![NewCheck {
            name: "make".into(),
            run: "make test".into(),
            ..NewCheck::default()
        }],
        tests,
        watch: vec![MAKEFILES[rank].into()],
        allow: strings(&["make"]),
        ..Stack::default()
    }))
}
