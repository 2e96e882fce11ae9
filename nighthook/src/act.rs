//! What a tool call would do, in the few terms that the rules speak of.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// One effect of a tool call. Paths are absolute, but not yet resolved.
#[derive(Debug, PartialEq)]
pub enum Act {
    /// A program runs, with these words.
    Run(Vec<String>),
    Sleep(Duration),
    /// A file is made or changed.
    Write(PathBuf),
    /// A file goes, or a folder with all in it.
    Remove(PathBuf),
    /// A file, or all in a folder, appears under another name.
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
}

/// The acts of a patch in Codex's format, whose paths start from `folder`.
pub fn of_patch(patch: &str, folder: &Path) -> Vec<Act> {
    let mut acts = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Codex lets a header be indented, except in an update, where such a line is context.
        let line = if in_update { line } else { line.trim_start() };
        let Some((verb, path)) = line.strip_prefix("*** ").and_then(|header| header.split_once(':')) else { continue };
        let path = folder.join(path.trim());
        match verb {
            "Add File" | "Update File" => acts.push(Act::Write(path)),
            "Delete File" => acts.push(Act::Remove(path)),
            "Move to" => {
                if let Some(Act::Write(from)) = acts.pop_if(|_| in_update) {
                    acts.push(Act::Remove(from));
                }
                acts.push(Act::Write(path));
            }
            _ => continue,
        }
        in_update = matches!(verb, "Update File" | "Move to");
    }
    acts
}
