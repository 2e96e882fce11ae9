//! What `fuzz/run` calls: the parsers of this crate, with what must hold whatever they are given.

use std::path::Path;

use crate::call::HookCall;
use crate::effect::Effect;
use crate::shell;

/// Reads `input` as a hook call, or else as a shell line. No path may depend on the current folder.
pub fn hook_events(input: &[u8]) {
    let project = Path::new("/no/such/project");
    let effects = match HookCall::parse(input) {
        Ok(call) => call.effects(project),
        Err(_) => shell::effects(&String::from_utf8_lossy(input), project.into()),
    };
    for effect in effects.unwrap_or_default() {
        if let Effect::Write(path) | Effect::Remove(path) = effect {
            assert!(path.is_absolute(), "{path:?}");
        }
    }
}

#[test]
fn what_the_fuzzer_starts_from_and_has_found_is_read() {
    let seeds = concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/seeds/hook_events");
    for file in std::fs::read_dir(seeds).unwrap() {
        hook_events(&std::fs::read(file.unwrap().path()).unwrap());
    }
}
