//! What `fuzz/run` calls: the parsers of this crate, each with what must hold whatever it is given.

use std::path::Path;

use crate::event::Event;
use crate::shell;

/// Reads `input` as an event, or else as a shell line. What either would do is never left to the current folder.
pub fn hook_events(input: &[u8]) {
    let project = Path::new("/no/such/project");
    let acts = match Event::parse(input) {
        Ok(event) => event.acts(project),
        Err(_) => shell::acts(&String::from_utf8_lossy(input), project.into()),
    };
    for act in acts.unwrap_or_default() {
        if let crate::act::Act::Write(path) | crate::act::Act::Remove(path) = act {
            assert!(path.is_absolute(), "{path:?}");
        }
    }
}

#[test]
fn what_the_fuzzer_starts_from_and_has_found_is_read() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/seeds/hook_events")).unwrap();
    files.for_each(|file| hook_events(&std::fs::read(file.unwrap().path()).unwrap()));
}
