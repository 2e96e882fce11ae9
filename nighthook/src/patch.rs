//! The files that a patch in the format of `apply_patch` changes.

use std::path::Path;

use crate::effect::Effect;

/// The effects of `patch`, whose paths start from `folder`.
pub fn effects(patch: &str, folder: &Path) -> Vec<Effect> {
    let mut effects = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // A header may be indented, except in an update, where such a line is context.
        let line = if in_update { line } else { line.trim_start() };
        let Some(header) = line.strip_prefix("*** ") else {
            continue;
        };
        let Some((verb, path)) = header.split_once(':') else {
            continue;
        };
        let path = folder.join(path.trim());
        match verb {
            "Add File" | "Update File" => effects.push(Effect::Write(path)),
            "Delete File" => effects.push(Effect::Remove(path)),
            "Move to" => {
                // The file that the update named is not written after all, but removed.
                if in_update && let Some(Effect::Write(source)) = effects.pop() {
                    effects.push(Effect::Remove(source));
                }
                effects.push(Effect::Write(path));
            }
            _ => continue,
        }
        in_update = matches!(verb, "Update File" | "Move to");
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_removes_the_source_and_writes_the_target() {
        let found = effects("*** Update File: a\n*** Move to: b\n", Path::new("/p"));
        assert_eq!(
            found,
            [Effect::Remove("/p/a".into()), Effect::Write("/p/b".into())]
        );
    }

    #[test]
    fn an_indented_header_is_context_only_within_an_update() {
        let patch = " *** Delete File: a\n*** Update File: b\n *** Delete File: c\n";
        let found = effects(patch, Path::new("/p"));
        assert_eq!(
            found,
            [Effect::Remove("/p/a".into()), Effect::Write("/p/b".into())]
        );
    }
}
