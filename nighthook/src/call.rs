//! The agents' hook protocols: what they send, and the answers that they understand.

use std::path::Path;

use nightkit_core::{Error, Result, home};
use serde_json::{Value, json};

use crate::effect::Effect;
use crate::{patch, shell};

/// The most bytes that a call may have. `serde_json` holds its nesting to 128 levels.
pub const SIZE_LIMIT: u64 = 16 << 20;

/// The point in the agent's work at which it calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookPoint {
    BeforeTool,
    AfterTool,
    Stop,
    Other,
}

/// One call of the hook.
pub struct HookCall {
    event_name: String,
    fields: Value,
}

impl HookCall {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let fields: Value = serde_json::from_slice(bytes).map_err(unreadable)?;
        let Some(event_name) = fields["hook_event_name"].as_str() else {
            return Err(unreadable("it has no hook_event_name"));
        };
        Ok(Self {
            event_name: event_name.to_owned(),
            fields,
        })
    }

    pub fn point(&self) -> HookPoint {
        match self.event_name.as_str() {
            "PreToolUse" | "BeforeTool" => HookPoint::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => HookPoint::AfterTool,
            "Stop" | "AfterAgent" => HookPoint::Stop,
            _ => HookPoint::Other,
        }
    }

    pub fn session_id(&self) -> &str {
        self.fields["session_id"].as_str().unwrap_or_default()
    }

    /// The agent's current folder.
    pub fn folder(&self) -> Option<&Path> {
        self.fields["cwd"].as_str().map(Path::new)
    }

    /// Whether a hook has already sent the agent back from this stop.
    pub fn was_sent_back(&self) -> bool {
        self.fields["stop_hook_active"] == true
    }

    /// What the tool would do. A call that names no folder is made in `project_root`.
    pub fn effects(&self, project_root: &Path) -> Result<Vec<Effect>> {
        let Some(tool) = self.fields["tool_name"].as_str() else {
            return Err(unreadable("it has no tool_name"));
        };
        let mut folder = project_root.to_owned();
        if let Some(agent_folder) = self.folder() {
            folder.push(agent_folder);
        }
        if let Some(tool_folder) = self.input(&["dir_path", "workdir"]) {
            folder.push(tool_folder);
        }
        match tool {
            "Bash" | "run_shell_command" => {
                shell::effects(self.required_input(&["command"])?, folder)
            }
            "Monitor" => shell::effects(self.input(&["command"]).unwrap_or_default(), folder),
            "apply_patch" => {
                let patch = self.required_input(&["command", "input", "patch"])?;
                Ok(patch::effects(patch, &folder))
            }
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" => {
                let file = self.required_input(&["file_path", "notebook_path"])?;
                Ok(vec![Effect::Write(folder.join(home::expand(file)))])
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The text that the tool's input has under the first of `keys` that holds any.
    fn input(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|key| self.fields["tool_input"][key].as_str())
    }

    fn required_input(&self, keys: &[&str]) -> Result<&str> {
        self.input(keys)
            .ok_or_else(|| unreadable(format!("it has no text in {}", keys[0])))
    }

    /// The answer that carries `message`: a denial before a tool, a remark after one, or a refusal
    /// to stop.
    pub fn answer(&self, message: &str) -> Value {
        let message = format!("nighthook: {message}");
        match self.event_name.as_str() {
            "PreToolUse" => json!({"hookSpecificOutput": {
                "hookEventName": self.event_name,
                "permissionDecision": "deny",
                "permissionDecisionReason": message,
            }}),
            "BeforeTool" => json!({"decision": "deny", "reason": message}),
            "Stop" | "AfterAgent" => json!({"decision": "block", "reason": message}),
            _ => json!({"hookSpecificOutput": {
                "hookEventName": self.event_name,
                "additionalContext": message,
            }}),
        }
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::refused(format!(
        "cannot read the event: {why}. Make the call again, in a smaller or plainer form"
    ))
}
