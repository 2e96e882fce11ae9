//! Codex's hooks, and the trust that they need.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Codex, config_folder};
use crate::Result;
use crate::sys::agents::hooks::{
    self, HookEvent, HookObstacle, Hooks, InstalledHandler, InstalledHook, ToolKind, USUAL_EVENTS,
};
use crate::sys::agents::setup;

const SHARED_CONFIG: &str = ".codex/config.toml";

impl Hooks for Codex {
    fn settings_file(&self) -> &'static str {
        ".codex/hooks.json"
    }

    fn shared_config_file(&self) -> Option<&'static str> {
        Some(SHARED_CONFIG)
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("config.toml")
    }

    fn reads_main_work_tree(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [HookEvent] {
        USUAL_EVENTS
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "Bash" => Some(ToolKind::Shell(&["command"])),
            "apply_patch" => Some(ToolKind::Patch(&["command", "input", "patch"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    /// It has two kinds of trust, in the project and in each handler. Both are kept in the user's
    /// `config.toml`:
    ///
    /// ```toml
    /// [projects."/the/project"]
    /// trust_level = "trusted"
    ///
    /// [hooks.state."/the/project/.codex/hooks.json:pre_tool_use:0:0"]
    /// trusted_hash = "sha256:…"
    /// ```
    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        let project = hook.project;
        let shared = setup::read_toml(&project.root.join(SHARED_CONFIG))?;
        let user = setup::read_toml(&self.user_config())?;
        let skipped = |why: &str| {
            Ok(Some(HookObstacle::Settings(format!(
                "Codex will skip the hook {why}"
            ))))
        };

        let hooks_enabled = |config: &Value| config["features"]["hooks"].as_bool();
        if hooks_enabled(&shared).or(hooks_enabled(&user)) == Some(false) {
            return skipped("while `features.hooks` is false in its config.toml; take that out");
        }
        if hook.has_byte_order_mark {
            return skipped("while hooks.json begins with a byte order mark; save it without one");
        }
        let trust_level =
            |folder: &Path| user["projects"][&*folder.to_string_lossy()]["trust_level"].as_str();
        if trust_level(&project.root).or_else(|| trust_level(project.git_top.as_ref()?))
            != Some("trusted")
        {
            return skipped(
                "until both the project and the hook are trusted. Run `codex` here, trust the \
                 folder, then trust each entry under /hooks",
            );
        }
        let file = self.settings_path(project);
        if hook
            .handlers
            .iter()
            .all(|handler| is_trusted(handler, &file, &user))
        {
            return Ok(None);
        }
        Ok(Some(HookObstacle::Untrusted {
            message: "Codex will skip the hook until it is trusted and enabled. Run `codex` here and \
                 trust each entry under /hooks, or give `codex exec` \
                 --dangerously-bypass-hook-trust",
            granted_by: "--dangerously-bypass-hook-trust",
        }))
    }
}

fn is_trusted(handler: &InstalledHandler, hooks_file: &Path, user_config: &Value) -> bool {
    let event = snake_case(&handler.event);
    let key = format!(
        "{}:{event}:{}:{}",
        hooks_file.display(),
        handler.group_index,
        handler.index
    );
    let state = &user_config["hooks"]["state"][key];
    state["enabled"] != false
        && state["trusted_hash"] == trust_hash(&event, &handler.fields, &handler.group)
}

/// Its name for what the person trusted: the digest of the handler, with its defaults, as JSON with
/// sorted keys.
fn trust_hash(event: &str, handler: &Value, group: &Value) -> String {
    let mut hook = json!({"async": false, "timeout": 600});
    for key in ["async", "command", "statusMessage", "timeout", "type"] {
        if !handler[key].is_null() {
            hook[key] = handler[key].clone();
        }
    }
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    if group["matcher"].is_string() && event != "stop" {
        identity["matcher"] = group["matcher"].clone();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_0_177_reports() {
        let handler = json!({"type": "command", "command": "nighthook"});
        assert_eq!(
            trust_hash("stop", &handler, &json!({})),
            "sha256:b032a058f5988e8236641961dc34a0ffe6f75b2a60f91429c282bc314fd6642c"
        );
    }
}
