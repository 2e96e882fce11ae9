//! Paths that the environment names, and those in the user's home folder.

use std::path::{Path, PathBuf};

/// A variable that holds a path. An empty one is unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// A program's own folder: where `variable` says, or else `name` in the home folder.
pub fn folder(variable: &str, name: &str) -> PathBuf {
    path_variable(variable).unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(name))
}

/// `path` as a shell would read it: a leading `~` or `$HOME` is the home folder.
pub fn expand(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    for prefix in ["~", "$HOME", "${HOME}"] {
        if let Ok(rest) = path.strip_prefix(prefix)
            && let Some(home) = std::env::home_dir()
        {
            return home.join(rest);
        }
    }
    path.to_owned()
}
