//! The state that a subshell inherits, and cannot change for its parent.

use std::collections::HashMap;
use std::path::PathBuf;

/// Stands in a word for a part that only running the line would tell. No real word can hold it.
pub const UNKNOWN: &str = "\0";

/// A folder is `None` after a `cd` to somewhere unknown.
#[derive(Clone, Default)]
pub struct ShellScope {
    pub folder: Option<PathBuf>,
    /// Where `cd -` goes.
    pub previous_folder: Option<PathBuf>,
    /// Where each `popd` goes.
    pub folder_stack: Vec<Option<PathBuf>>,
    pub variables: HashMap<String, String>,
}

impl ShellScope {
    /// The path that `word` names, if that is known.
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.contains(UNKNOWN) {
            return None;
        }
        if word.starts_with('/') {
            return Some(word.into());
        }
        Some(self.folder.as_ref()?.join(word))
    }

    /// The known paths that `words` name.
    pub fn paths(&self, words: &[impl AsRef<str>]) -> Vec<PathBuf> {
        words
            .iter()
            .filter_map(|word| self.path(word.as_ref()))
            .collect()
    }

    /// Moves to the folder that `word` names.
    pub fn enter(&mut self, word: &str) {
        self.folder = self.path(word);
    }

    /// The hook has the agent's environment, so its variables are those that the line starts with.
    pub fn variable(&self, name: &str) -> String {
        let as_text = |folder: &PathBuf| folder.to_string_lossy().into_owned();
        let value = match name {
            "PWD" => self.folder.as_ref().map(as_text),
            "OLDPWD" => self.previous_folder.as_ref().map(as_text),
            _ => self
                .variables
                .get(name)
                .cloned()
                .or_else(|| std::env::var(name).ok()),
        };
        value.unwrap_or_else(|| UNKNOWN.into())
    }

    /// Sets a variable for each of `words` that has the form `NAME=VALUE`.
    pub fn assign(&mut self, words: &[String]) {
        for word in words {
            if let Some((name, value)) = word.split_once('=') {
                self.variables.insert(name.into(), value.into());
            }
        }
    }
}
