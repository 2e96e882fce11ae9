//! The sandbox in which Codex runs each command.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::{home, text};
use crate::sys::agents::setup::{NightNeeds, NightScript, OwnSandbox};
use crate::sys::process::IS_MACOS;

/// The flags that let the project's tools write their caches, without which they do not run at all.
pub fn flags_for_caches(needs: &NightNeeds) -> Vec<String> {
    let uses = |tool| {
        let mut commands = needs.commands.iter();
        commands.any(|command| command.split(' ').next() == Some(tool))
    };
    let caches = home::folder("XDG_CACHE_HOME", ".cache");
    let mut folders = Vec::new();
    if uses("uv") {
        folders.push(home::path_variable("UV_CACHE_DIR").unwrap_or(caches.join("uv")));
    }
    if uses("go") {
        let caches = if IS_MACOS {
            home::expand("~/Library/Caches")
        } else {
            caches
        };
        folders.push(home::path_variable("GOCACHE").unwrap_or(caches.join("go-build")));
    }
    let flag = |folder: &PathBuf| format!("--add-dir {}", as_shell_word(folder));
    folders.iter().map(flag).collect()
}

/// With `~` for the home folder, so that the script serves a colleague too. Codex expands that
/// itself where no shell has.
fn as_shell_word(folder: &Path) -> String {
    match folder.strip_prefix(home::expand("~")) {
        Ok(rest) => format!("~/{}", text::shell_word(&rest.to_string_lossy())),
        Err(_) => text::shell_word(&folder.to_string_lossy()).into(),
    }
}

/// `codex sandbox` runs a command as `codex exec` would, with no model.
pub fn of(script: &dyn NightScript) -> Option<OwnSandbox> {
    let mode = script.flag_value("--sandbox").or(script.flag_value("-s"));
    if mode.as_deref() != Some("workspace-write") && !script.has_flag("--full-auto") {
        return None;
    }
    let mut settings = script.flag_values("-c");
    settings.extend(script.flag_values("--config"));
    settings.push("sandbox_mode=workspace-write".into());
    let added = script.flag_values("--add-dir");
    if !added.is_empty() {
        let folders = added.iter().map(home::expand);
        let folders: Vec<String> = folders.map(|path| path.display().to_string()).collect();
        settings.push(format!(
            "sandbox_workspace_write.writable_roots={}",
            json!(folders)
        ));
    }

    let mut arguments = vec!["sandbox".to_owned()];
    for setting in settings {
        arguments.extend(["-c".into(), setting]);
    }
    arguments.push("--".into());
    Some(OwnSandbox {
        arguments,
        how_to_widen: "`--add-dir DIR` lets it write a cache, and `-c \
             sandbox_workspace_write.network_access=true` gives it the network",
        how_to_turn_off: "--sandbox danger-full-access",
    })
}
