//! The three agents' hook protocols: what they send, and the answers that they understand.

use std::path::{Path, PathBuf};

use nightkit_core::{Error, Result, home};
use serde_json::{Value, json};

use crate::act::{self, Act};
use crate::shell;

/// The most bytes that an event may have. `serde_json` holds its nesting to 128 levels.
pub const SIZE_LIMIT: u64 = 16 << 20;

/// The point in the agent's work at which it calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Stop,
    Other,
}

/// One call of the hook.
pub struct Event {
    name: String,
    fields: Value,
}

impl Event {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let fields: Value = serde_json::from_slice(bytes).map_err(unreadable)?;
        let name = fields["hook_event_name"].as_str().ok_or_else(|| unreadable("it has no hook_event_name"))?;
        Ok(Self { name: name.into(), fields })
    }

    pub fn moment(&self) -> Moment {
        match self.name.as_str() {
            "PreToolUse" | "BeforeTool" => Moment::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Moment::AfterTool,
            "Stop" | "AfterAgent" => Moment::Stop,
            _ => Moment::Other,
        }
    }

    pub fn session(&self) -> &str {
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

    /// What the tool call would do. `project` is the folder of an event that names none.
    pub fn acts(&self, project: &Path) -> Result<Vec<Act>> {
        let tool = self.fields["tool_name"].as_str().ok_or_else(|| unreadable("it has no tool_name"))?;
        let input = &self.fields["tool_input"];
        let given = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        let needed = |keys: &[&str]| given(keys).ok_or_else(|| unreadable(format!("it has no text in {}", keys[0])));
        let mut folder: PathBuf = project.join(self.folder().unwrap_or(project));
        folder.extend(given(&["dir_path", "workdir"]));
        match tool {
            "Bash" | "run_shell_command" => shell::acts(needed(&["command"])?, folder),
            "Monitor" => shell::acts(given(&["command"]).unwrap_or_default(), folder),
            "apply_patch" => Ok(act::of_patch(needed(&["command", "input", "patch"])?, &folder)),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" => {
                Ok(vec![Act::Write(folder.join(home::expand(needed(&["file_path", "notebook_path"])?)))])
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The answer that makes the agent heed `words`: a denial before a tool, a remark after one, a refusal to stop.
    pub fn answer(&self, words: &str) -> Value {
        let (name, words) = (&self.name, format!("nighthook: {words}"));
        match name.as_str() {
            "PreToolUse" => json!({"hookSpecificOutput":
                {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": words}}),
            "BeforeTool" => json!({"decision": "deny", "reason": words}),
            "Stop" | "AfterAgent" => json!({"decision": "block", "reason": words}),
            _ => json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": words}}),
        }
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::refused(format!("cannot read the event: {why}. Make the call again, in a smaller or plainer form"))
}
