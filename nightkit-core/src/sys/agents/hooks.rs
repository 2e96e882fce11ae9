//! Where an agent's hooks are set, what they are called with, and why it might skip one.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::setup::NightScript;
use crate::Result;
use crate::sys::project::Project;

/// The name of the hook's program. Each of its answers begins with this and a colon.
pub const HOOK_NAME: &str = "nighthook";

/// The hooks of one agent. Its settings have the shape `{"hooks": {EVENT: [{"hooks": [HANDLER, …]},
/// …]}}`, unless it has a [plugin](Hooks::plugin).
pub trait Hooks: Sync {
    /// The file that holds the hook, from the project's folder.
    fn settings_file(&self) -> &'static str;

    /// The JavaScript that hands its events to the hook, if it runs no commands as hooks. That is
    /// then the whole of the settings file, after a function `askHook(event, fields)` that gives
    /// the hook's message.
    fn plugin(&self) -> Option<&'static str> {
        None
    }

    /// What a night needs in the settings file beside the hook.
    fn needed_setting(&self) -> Option<NeededSetting> {
        None
    }

    /// The settings that the whole team shares, where those are another file.
    fn shared_config_file(&self) -> Option<&'static str> {
        None
    }

    /// The user's settings for every project.
    fn user_config(&self) -> PathBuf;

    /// Whether its JSON settings may have comments.
    fn allows_comments(&self) -> bool {
        false
    }

    /// Whether, in a linked work tree, it takes its hooks and its trust from the main one.
    fn reads_main_work_tree(&self) -> bool {
        false
    }

    /// The events to hook.
    fn events(&self) -> &'static [HookEvent];

    /// What a handler has beside `type` and `command`, as keys and values.
    fn extra_handler_fields(&self, _point: HookPoint) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What one of its tools does, if that is something that the hook judges.
    fn tool_kind(&self, tool: &str) -> Option<ToolKind>;

    /// The answer that denies a tool call.
    fn denial(&self, reason: &str) -> Value;

    /// The answer that carries a remark, if `call` is this agent's and the usual answer would not
    /// reach its model.
    fn own_remark(&self, _call: &Value, _message: &str) -> Option<Value> {
        None
    }

    /// Why it will skip a hook that is installed. Trust is only read here: to grant it is the
    /// person's business.
    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>>;

    /// Why the command that `script` gives it will make it skip the hook, and what to do about
    /// that.
    fn obstacle_in_command(&self, _script: &dyn NightScript) -> Option<&'static str> {
        None
    }

    /// The file in `project` that holds the hook.
    fn settings_path(&self, project: &Project) -> PathBuf {
        project.root.join(self.settings_file())
    }

    /// Every file that can turn its hooks off, the strongest first.
    fn config_files(&self, project: &Project) -> Vec<PathBuf> {
        let mut files = vec![self.settings_path(project)];
        files.extend(
            self.shared_config_file()
                .map(|file| project.root.join(file)),
        );
        files.push(self.user_config());
        files
    }
}

/// The point in the agent's work at which it calls a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookPoint {
    /// The call can still be denied.
    BeforeTool,
    /// A remark reaches the model.
    AfterTool,
    /// The agent can be sent back to work.
    Stop,
    /// Hooked only to show that the hook fires, in an episode that never gets to a tool.
    SessionStart,
}

/// An event that an agent calls its hooks at.
pub struct HookEvent {
    /// Its name in the settings and in a call.
    pub name: &'static str,
    /// What it stands for.
    pub point: HookPoint,
}

/// The events that Claude Code began and others have taken over.
pub(super) const USUAL_EVENTS: &[HookEvent] = &[
    HookEvent {
        name: "PreToolUse",
        point: HookPoint::BeforeTool,
    },
    HookEvent {
        name: "PostToolUse",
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
];

/// A number in the settings. It is installed with the hook, unless the person has set it.
pub struct NeededSetting {
    /// The keys of the objects that lead to it.
    pub tables: &'static [&'static str],
    /// Its own key.
    pub key: &'static str,
    /// Its value.
    pub value: u64,
}

/// What a tool does, with the keys of its input under which the hook finds the details. The first
/// that is there counts.
#[derive(Clone, Copy)]
pub enum ToolKind {
    /// It runs a shell line.
    Shell(&'static [&'static str]),
    /// It runs a shell line if it is given one.
    OptionalShell(&'static [&'static str]),
    /// It applies a patch in the format of `apply_patch`.
    Patch(&'static [&'static str]),
    /// It makes or changes one file.
    FileWrite(&'static [&'static str]),
}

impl ToolKind {
    /// The keys of its input.
    pub fn keys(self) -> &'static [&'static str] {
        let (Self::Shell(keys)
        | Self::OptionalShell(keys)
        | Self::Patch(keys)
        | Self::FileWrite(keys)) = self;
        keys
    }
}

/// Why a hook that is installed will not fire. It displays as the cause and the way out.
#[derive(Debug, PartialEq, Eq)]
pub enum HookObstacle {
    /// The settings have to be changed.
    Settings(String),
    /// The agent does not trust it yet, which a script can make up for.
    Untrusted {
        /// The cause and the way out.
        message: &'static str,
        /// The flag or the variable by which a script grants the trust.
        granted_by: &'static str,
    },
}

impl HookObstacle {
    /// Whether `script` itself grants the trust that the settings lack.
    pub fn is_lifted_by(&self, script: &dyn NightScript) -> bool {
        match self {
            Self::Settings(_) => false,
            Self::Untrusted { granted_by, .. } => script.mentions(granted_by),
        }
    }
}

impl std::fmt::Display for HookObstacle {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Settings(message) => out.write_str(message),
            Self::Untrusted { message, .. } => out.write_str(message),
        }
    }
}

/// The hook as it stands in an agent's settings.
pub struct InstalledHook<'a> {
    /// The project whose settings the agent reads.
    pub project: &'a Project,
    /// The folder in which the agent will run: the project's, or that of the night's work tree.
    pub workplace: &'a Path,
    /// The content of the file that holds the hook.
    pub settings: Value,
    /// Whether that file begins with a byte order mark.
    pub has_byte_order_mark: bool,
    /// The hook's handler of each event.
    pub handlers: Vec<InstalledHandler>,
    /// Reads another JSON file as strictly as the agent does. One that is missing has no keys.
    pub read_json: &'a dyn Fn(&Path) -> Result<Value>,
}

/// The entry `hooks.EVENT[group_index].hooks[index]` of a settings file.
pub struct InstalledHandler {
    /// The event's name.
    pub event: String,
    /// The entry itself.
    pub fields: Value,
    /// Its position in its group.
    pub index: usize,
    /// The object that holds its list.
    pub group: Value,
    /// The group's position in the event's list.
    pub group_index: usize,
}

/// The obstacle of a `disableAllHooks` in the strongest file that has that key.
pub(super) fn disabled_by_settings(
    hooks: &dyn Hooks,
    title: &str,
    hook: &InstalledHook,
) -> Result<Option<HookObstacle>> {
    for file in hooks.config_files(hook.project) {
        match (hook.read_json)(&file)?["disableAllHooks"].as_bool() {
            Some(true) => {
                return Ok(Some(HookObstacle::Settings(format!(
                    "{title} will skip the hook; take `disableAllHooks` out of {}",
                    file.display()
                ))));
            }
            Some(false) => break,
            None => {}
        }
    }
    Ok(None)
}

/// The denial of a tool call in the form that Claude Code began and others have taken over.
pub(super) fn permission_denial(reason: &str) -> Value {
    serde_json::json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}
