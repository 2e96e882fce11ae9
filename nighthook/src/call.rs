//! One call of the hook and its answer. A call does not say which agent makes it, so the names of
//! its event and its tool are looked up among all agents'.

use std::path::Path;

use nightkit_core::base::home;
use nightkit_core::sys::agents::{self, HOOK_NAME, HookPoint, Hooks, ToolKind};
use nightkit_core::{Error, Result};
use serde_json::{Value, json};

use crate::effect::Effect;
use crate::{patch, shell};

/// The most bytes that a call may have. `serde_json` holds its nesting to 128 levels.
pub const SIZE_LIMIT: u64 = 16 << 20;

/// An event that some agent has, and that agent's hooks.
struct KnownEvent {
    point: HookPoint,
    hooks: &'static dyn Hooks,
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

    fn known_event(&self) -> Option<KnownEvent> {
        for hooks in agents::all_hooks() {
            for event in hooks.events() {
                if event.name == self.event_name {
                    return Some(KnownEvent {
                        point: event.point,
                        hooks,
                    });
                }
            }
        }
        None
    }

    /// There is none for an event that is not hooked for any agent.
    pub fn point(&self) -> Option<HookPoint> {
        Some(self.known_event()?.point)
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
        if let Some(tool_folder) = self.input(&["dir_path", "workdir", "directory"]) {
            folder.push(tool_folder);
        }
        if let Some(text) = self.fields["tool_input"].as_str()
            && text.trim_start().starts_with("*** Begin Patch")
        {
            // Copilot CLI calls its `apply_patch` an edit, and gives it nothing but the patch.
            return Ok(patch::effects(text, &folder));
        }
        match self.tool_kind(tool) {
            Some(ToolKind::Shell(keys)) => shell::effects(self.required_input(keys)?, folder),
            Some(ToolKind::OptionalShell(keys)) => {
                shell::effects(self.input(keys).unwrap_or_default(), folder)
            }
            Some(ToolKind::Patch(keys)) => Ok(patch::effects(self.required_input(keys)?, &folder)),
            Some(ToolKind::FileWrite(keys)) => {
                let file = self.required_input(keys)?;
                Ok(vec![Effect::Write(folder.join(home::expand(file)))])
            }
            None => Ok(Vec::new()),
        }
    }

    /// Agents may give one name to tools whose inputs differ, so the input tells them apart.
    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        let kinds: Vec<ToolKind> = agents::all_hooks()
            .filter_map(|hooks| hooks.tool_kind(tool))
            .collect();
        let fitting = kinds.iter().find(|kind| self.input(kind.keys()).is_some());
        fitting.or(kinds.first()).copied()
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
        let message = format!("{HOOK_NAME}: {message}");
        match self.known_event() {
            Some(event) if event.point == HookPoint::BeforeTool => event.hooks.denial(&message),
            Some(event) if event.point == HookPoint::Stop => {
                json!({"decision": "block", "reason": message})
            }
            _ => self.remark(&message),
        }
    }

    fn remark(&self, message: &str) -> Value {
        if let Some(remark) =
            agents::all_hooks().find_map(|hooks| hooks.own_remark(&self.fields, message))
        {
            return remark;
        }
        json!({"hookSpecificOutput": {
            "hookEventName": self.event_name,
            "additionalContext": message,
        }})
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::refused(format!(
        "cannot read the event: {why}. Make the call again, in a smaller or plainer form"
    ))
}
