//! The kinds of project that `init` knows. To add one, write its file and add it to [`KINDS`].

mod cargo;
mod go;
mod make;
mod node;
mod pytest;
mod python_env;

use nightkit_core::Result;
use nightkit_core::base::cli;

use super::folder::{Folder, Listing};
use super::stack::Stack;

/// Looks for a project of one kind in one folder. It is given those found so far, since one of them
/// may already run this folder's tests.
type Detect = fn(&Folder, &[Stack]) -> Result<Option<Stack>>;

/// `make` comes last, since it mostly wraps the others.
const KINDS: &[Detect] = &[
    cargo::detect,
    node::detect,
    pytest::detect,
    go::detect,
    make::detect,
];

const PROJECT_LIMIT: usize = 30;

/// Every project in the listing.
pub fn find(listing: &Listing) -> Result<Vec<Stack>> {
    let folders = listing.candidates();
    let mut found = Vec::new();
    for detect in KINDS {
        for folder in &folders {
            match detect(folder, &found) {
                Ok(None) => {}
                Ok(Some(stack)) => found.push(Stack {
                    folder: folder.path.into(),
                    ..stack
                }),
                Err(error) if folder.is_top() => return Err(error),
                Err(error) => cli::say(format!("warning: {} gets no check: {error}", folder.path)),
            }
        }
    }
    // One check that gives no verdict would keep the night from beginning.
    if found.iter().any(|stack| !stack.lacks_tests) {
        for stack in found.extract_if(.., |stack| stack.lacks_tests) {
            cli::say(format!(
                "the {} project{} has no tests, so it gets no check",
                stack.kind,
                stack.place()
            ));
        }
    }
    found.sort_by_key(|stack| !stack.folder.is_empty());
    if found.len() > PROJECT_LIMIT {
        let count = found.len();
        cli::say(format!(
            "warning: there are {count} projects here, and only the first {PROJECT_LIMIT} get a \
             check"
        ));
        found.truncate(PROJECT_LIMIT);
    }
    Ok(found)
}
