//! `[branch]`, which moves the night out of the person's checkout.

use std::path::{Component, Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::patterns::Globs;

/// How a work tree is made ready.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BranchConfig {
    /// The command that installs what the checks need.
    pub setup: Option<String>,
    /// It runs again when one of these files has changed.
    pub setup_when: Globs,
    /// The ignored files and folders that the work needs, from the project's folder.
    #[serde(deserialize_with = "paths_in_the_project")]
    pub copy: Vec<PathBuf>,
}

fn paths_in_the_project<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<PathBuf>, D::Error> {
    let mut paths = Vec::new();
    for given in Vec::<String>::deserialize(source)? {
        let path = Path::new(given.trim().trim_start_matches("./"));
        let is_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || path.as_os_str().is_empty() || given.contains('*') {
            return Err(D::Error::custom(format!(
                "`{given}` is no file or folder in the project; write one such as \".env\""
            )));
        }
        paths.push(path.components().collect());
    }
    Ok(paths)
}
