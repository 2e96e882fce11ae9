//! Claude Code's hooks.

use std::path::PathBuf;

use serde_json::Value;

use super::{Claude, config_folder};
use crate::Result;
use crate::sys::agents::hooks::{
    self, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHook, ToolKind,
};
use crate::sys::agents::setup::NightScript;

impl Hooks for Claude {
    fn settings_file(&self) -> &'static str {
        ".claude/settings.local.json"
    }

    fn shared_config_file(&self) -> Option<&'static str> {
        Some(".claude/settings.json")
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("settings.json")
    }

    fn events(&self) -> &'static [HookEvent] {
        &[
            HookEvent {
                name: "PreToolUse",
                point: HookPoint::BeforeTool,
            },
            HookEvent {
                name: "PostToolUse",
                point: HookPoint::AfterTool,
            },
            HookEvent {
                name: "PostToolUseFailure",
                point: HookPoint::AfterTool,
            },
            HookEvent {
                name: "Stop",
                point: HookPoint::Stop,
            },
            HookEvent {
                name: "SessionStart",
                point: HookPoint::SessionStart,
            },
        ]
    }

    fn extra_handler_fields(&self, point: HookPoint) -> &'static [(&'static str, &'static str)] {
        if point == HookPoint::BeforeTool {
            &[("onFailure", "block")]
        } else {
            &[]
        }
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "Bash" => Some(ToolKind::Shell(&["command"])),
            "Monitor" => Some(ToolKind::OptionalShell(&["command"])),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
                Some(ToolKind::FileWrite(&["file_path", "notebook_path"]))
            }
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        // One key of the wrong type makes it drop the whole file. People type these ones by hand.
        for key in ["allow", "ask", "deny"] {
            let rules = &hook.settings["permissions"][key];
            if !rules.is_null() && !rules.is_array() {
                return Ok(Some(HookObstacle::Settings(format!(
                    "Claude Code will skip the hook; make `permissions.{key}` in {} a list",
                    self.settings_path(hook.project).display()
                ))));
            }
        }
        hooks::disabled_by_settings(self, "Claude Code", hook)
    }

    fn obstacle_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        if script.has_flag("--bare") {
            return Some(
                "Claude Code skips hooks when it is given --bare; take that out of the script",
            );
        }
        let sources = script.flag_value("--setting-sources")?;
        if sources.contains("local") || sources.contains('$') {
            return None;
        }
        Some(
            "the hook is in Claude Code's local settings; add `local` to --setting-sources in \
             the script",
        )
    }
}
