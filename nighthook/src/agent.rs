//! What differs between the agents' settings. `call` has what differs between their protocols.

use std::path::PathBuf;

use nightkit_core::home;
use nightkit_core::project::Project;

/// The name of the hook's program, and of its entry where an agent names them.
pub const HOOK_NAME: &str = "nighthook";

/// An agent whose hooks the tool can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
}

impl Agent {
    pub(crate) const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// The agent's command, which is also its name here.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// The project's file that holds its hooks.
    pub fn settings(self, project: &Project) -> PathBuf {
        let hooks =
            nightkit_core::agents::Agent::named(self.name()).and_then(|agent| agent.hooks());
        hooks
            .map(|hooks| hooks.settings_path(project))
            .unwrap_or_default()
    }

    /// The settings that the whole team shares, where those are another file.
    pub(crate) fn shared_config(self, project: &Project) -> Option<PathBuf> {
        match self {
            Self::Claude => Some(project.root.join(".claude/settings.json")),
            Self::Codex => Some(project.root.join(".codex/config.toml")),
            Self::Gemini => None,
        }
    }

    /// The user's settings for every project.
    pub(crate) fn user_config(self) -> PathBuf {
        match self {
            Self::Claude => home::folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
            Self::Codex => home::folder("CODEX_HOME", ".codex").join("config.toml"),
            Self::Gemini => home::folder("GEMINI_CLI_HOME", "").join(".gemini/settings.json"),
        }
    }

    /// Every file that can turn its hooks off, the strongest first.
    pub(crate) fn config_files(self, project: &Project) -> Vec<PathBuf> {
        let mut files = vec![self.settings(project)];
        files.extend(self.shared_config(project));
        files.push(self.user_config());
        files
    }

    /// Whether its JSON settings may have comments.
    pub(crate) fn allows_comments(self) -> bool {
        self == Self::Gemini
    }

    /// The events to hook. `SessionStart` shows that the hook fires in an episode that never gets
    /// to a tool.
    pub(crate) fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[
                "PreToolUse",
                "PostToolUse",
                "PostToolUseFailure",
                "Stop",
                "SessionStart",
            ],
            Self::Codex => &["PreToolUse", "PostToolUse", "Stop", "SessionStart"],
            Self::Gemini => &["BeforeTool", "AfterTool", "AfterAgent", "SessionStart"],
        }
    }

    /// The event at which a tool call can be denied.
    pub(crate) fn before_tool_event(self) -> &'static str {
        match self {
            Self::Claude | Self::Codex => "PreToolUse",
            Self::Gemini => "BeforeTool",
        }
    }

    /// What its handler of `event` has beside `type` and `command`, as keys and values.
    pub(crate) fn extra_handler_fields(
        self,
        event: &str,
    ) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Claude if event == self.before_tool_event() => &[("onFailure", "block")],
            Self::Claude | Self::Codex => &[],
            Self::Gemini => &[("name", HOOK_NAME)],
        }
    }
}
