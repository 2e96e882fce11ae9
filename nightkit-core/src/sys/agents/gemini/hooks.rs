//! Gemini CLI's hooks, and the trust that they need.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Gemini, config_folder};
use crate::Result;
use crate::base::home;
use crate::sys::agents::hooks::{
    HOOK_NAME, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHook, ToolKind,
};
use crate::sys::agents::{json, setup};
use crate::sys::project;

impl Hooks for Gemini {
    fn settings_file(&self) -> &'static str {
        ".gemini/settings.json"
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("settings.json")
    }

    fn allows_comments(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [HookEvent] {
        &[
            HookEvent {
                name: "BeforeTool",
                point: HookPoint::BeforeTool,
            },
            HookEvent {
                name: "AfterTool",
                point: HookPoint::AfterTool,
            },
            HookEvent {
                name: "AfterAgent",
                point: HookPoint::Stop,
            },
            HookEvent {
                name: "SessionStart",
                point: HookPoint::SessionStart,
            },
        ]
    }

    fn extra_handler_fields(&self, _point: HookPoint) -> &'static [(&'static str, &'static str)] {
        &[("name", HOOK_NAME)]
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "run_shell_command" => Some(ToolKind::Shell(&["command"])),
            "write_file" | "replace" => Some(ToolKind::FileWrite(&["file_path"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        let mut enabled = None;
        for file in self.config_files(hook.project) {
            let hooks_config = &(hook.read_json)(&file)?["hooksConfig"];
            enabled = enabled.or(hooks_config["enabled"].as_bool());
            if enabled == Some(false)
                || json::elements(&hooks_config["disabled"]).contains(&HOOK_NAME.into())
            {
                return Ok(Some(HookObstacle::Settings(format!(
                    "Gemini CLI will skip the hook; `hooksConfig` in {} turns it off",
                    file.display()
                ))));
            }
        }
        if is_project_trusted(hook)? {
            return Ok(None);
        }
        Ok(Some(HookObstacle::Untrusted {
            message: if hook.workplace == hook.project.root {
                "Gemini CLI will skip the hook until this folder is trusted, and `--skip-trust` \
                 does not load it. Run `gemini` here and trust the folder, or set \
                 GEMINI_CLI_TRUST_WORKSPACE=true for the night"
            } else {
                "Gemini CLI does not trust the night's work tree, and will not work there. Put \
                 `export GEMINI_CLI_TRUST_WORKSPACE=true` in the script"
            },
            granted_by: "GEMINI_CLI_TRUST_WORKSPACE=true",
        }))
    }
}

fn is_project_trusted(hook: &InstalledHook) -> Result<bool> {
    if setup::variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true") {
        return Ok(true);
    }
    let user = (hook.read_json)(&Gemini.user_config())?;
    if user["security"]["folderTrust"]["enabled"] == false {
        return Ok(true);
    }
    let rules_file = home::path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or_else(|| config_folder().join("trustedFolders.json"));
    let rules = (hook.read_json)(&rules_file)?;
    // Of the rules that cover the folder, the one with the longest path decides.
    let covering =
        json::fields(&rules).filter(|(path, level)| trust_rule_covers(path, level, hook.workplace));
    let nearest = covering.max_by_key(|(path, _)| path.len());
    Ok(nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

fn trust_rule_covers(path: &str, level: &Value, folder: &Path) -> bool {
    let mut covered = project::resolve(Path::new(path));
    if level == "TRUST_PARENT" {
        covered.pop();
    }
    folder.starts_with(covered)
}
