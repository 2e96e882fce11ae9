//! The state of a walk over one shell line.

use std::path::PathBuf;

use super::limits::{self, Result};
use super::scope::ShellScope;
use crate::effect::Effect;

/// Follows a line as the shell would, and gathers its effects.
#[derive(Default)]
pub struct Walker {
    pub effects: Vec<Effect>,
    pub scope: ShellScope,
    /// The folders that the line has made so far.
    pub made_folders: Vec<PathBuf>,
    /// How many turns of `for` loops have been followed.
    pub loop_turns: usize,
    /// How many scripts, wrappers and subshells enclose the command at hand.
    depth: usize,
}

impl Walker {
    pub fn new(folder: PathBuf) -> Self {
        let mut walker = Self::default();
        walker.scope.folder = Some(folder);
        walker
    }

    /// Walks one level further in.
    pub fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        limits::check_depth(self.depth)?;
        let result = walk(self)?;
        self.depth -= 1;
        Ok(result)
    }

    /// Walks what runs in a process of its own, and so cannot change the scope.
    pub fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.clone();
        let result = self.nested(walk)?;
        self.scope = outer;
        Ok(result)
    }

    /// Notes a write to each of `words` whose path is known.
    pub fn note_writes(&mut self, words: &[impl AsRef<str>]) {
        for path in self.scope.paths(words) {
            self.effects.push(Effect::Write(path));
        }
    }

    /// Notes the removal of each of `words` whose path is known.
    pub fn note_removals(&mut self, words: &[impl AsRef<str>]) {
        for path in self.scope.paths(words) {
            self.effects.push(Effect::Remove(path));
        }
    }
}
