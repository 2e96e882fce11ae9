//! What a tool call would do, in the few terms that the rules speak of.

use std::path::PathBuf;
use std::time::Duration;

/// One effect of a tool call. Paths are absolute, but not yet resolved.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// A program runs, with these words.
    Run(Vec<String>),
    /// The shell waits for at least this long.
    Sleep(Duration),
    /// A file is made or changed.
    Write(PathBuf),
    /// A file is removed, or a folder with all in it.
    Remove(PathBuf),
    /// A file, or all in a folder, appears under another name.
    Copy { from: PathBuf, to: PathBuf },
}
