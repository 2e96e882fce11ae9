//! The hook of an agent that takes JavaScript and no commands: a file that is wholly the hook's.

use std::fs;
use std::path::{Path, PathBuf};

use nightkit_core::base::files::{self, Durability};
use nightkit_core::{Context, Result};
use serde_json::json;

const SIZE_LIMIT: u64 = 1 << 20;
/// What comes before the agent's own code.
const START: &str = include_str!("plugin.js");
const COMMAND_SLOT: &str = "{{command}}";

pub fn read(path: &Path) -> Result<Option<String>> {
    files::read_text(path, SIZE_LIMIT)
}

/// Writes the file if it differs, and says whether it did.
pub fn write(path: &Path, code: &str, program: &Path, flag: Option<&str>) -> Result<bool> {
    let program = program.to_string_lossy();
    let mut command = vec![&*program];
    command.extend(flag);
    let text = START.replace(COMMAND_SLOT, &json!(command).to_string()) + code;
    if read(path)?.as_ref() == Some(&text) {
        return Ok(false);
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).context("create the folder of", path)?;
    }
    files::replace(path, text, Durability::Synced)?;
    Ok(true)
}

/// Says whether it was there.
pub fn remove(path: &Path) -> Result<bool> {
    if read(path)?.is_none() {
        return Ok(false);
    }
    fs::remove_file(path).context("remove", path)?;
    Ok(true)
}

/// The program that `text` runs, if it is what [`write`] makes of `code`.
pub fn program_of(text: &str, code: &str) -> Option<PathBuf> {
    let (before, after) = START.split_once(COMMAND_SLOT)?;
    let text = text.replace("\r\n", "\n");
    let command = text
        .strip_prefix(before)?
        .strip_suffix(code)?
        .strip_suffix(after)?;
    let words: Vec<PathBuf> = serde_json::from_str(command).ok()?;
    words.into_iter().next()
}
