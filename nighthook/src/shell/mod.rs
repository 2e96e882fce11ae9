//! What a shell line plainly does. Nothing is run: the line is parsed, and every branch counts as taken.

mod args;
mod bounds;
mod files;
mod programs;
mod syntax;
mod words;

use std::collections::HashMap;
use std::path::PathBuf;

use nightkit_core::{Error, Result};

use crate::act::Act;
pub use programs::{after_git_options, program};

/// Stands in a word for a part that only running the line would tell. No real word can hold it.
const UNKNOWN: &str = "\0";

/// The acts of `line`, run in `folder`.
pub fn acts(line: &str, folder: PathBuf) -> Result<Vec<Act>> {
    let line = line.to_owned();
    bounds::contained(move || {
        let mut reader = Reader { scope: Scope { folder: Some(folder), ..Scope::default() }, ..Reader::default() };
        reader.script(&line).map(|()| reader.acts)
    })
}

/// Follows a line as the shell would, and gathers its acts.
#[derive(Default)]
struct Reader {
    acts: Vec<Act>,
    scope: Scope,
    /// The folders that the line has made so far.
    made: Vec<PathBuf>,
    /// How many scripts, wrappers and subshells enclose the command at hand.
    depth: usize,
    /// How many turns of `for` loops have been followed.
    turns: usize,
}

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    /// The current folder, until a `cd` to somewhere unknown.
    folder: Option<PathBuf>,
    previous: Option<PathBuf>,
    pushed: Vec<Option<PathBuf>>,
    variables: HashMap<String, String>,
}

impl Reader {
    /// The path that `word` names, if that is known.
    fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.contains(UNKNOWN) {
            return None;
        }
        if word.starts_with('/') { Some(word.into()) } else { Some(self.scope.folder.as_ref()?.join(word)) }
    }

    /// Reads one level further in.
    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.depth += 1;
        bounds::check_depth(self.depth)?;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Reads what runs in a process of its own.
    fn apart(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.scope.clone();
        self.deeper(read)?;
        self.scope = outer;
        Ok(())
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    let why = why.to_string();
    Error::refused(format!(
        "cannot read the shell line: {}. Mend its syntax or split it up, and write long text with your file tool",
        nightkit_core::text::clip(&why, 200)
    ))
}
