//! Paths that the environment names, and those in the user's home folder.

use std::path::{Path, PathBuf};

/// Under GitHub Actions, Gemini CLI passes hardly a variable on to its hooks and commands, except
/// those that begin so. The kit's own are then set a second time with this before them.
pub const SPARED_PREFIX: &str = "GEMINI_CLI_";

/// A variable that holds a path. An empty one is unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    let mut value = std::env::var_os(name);
    if value.is_none() && name.starts_with("NIGHTSHIFT_") {
        value = std::env::var_os(format!("{SPARED_PREFIX}{name}"));
    }
    value.filter(|value| !value.is_empty()).map(PathBuf::from)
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
