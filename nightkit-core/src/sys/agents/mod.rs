//! All that differs between agent CLIs. A new agent is one file here, and one line in [`ALL`].
//!
//! | an agent's file implements | to say | for |
//! |---|---|---|
//! | [`AgentCli`] | its name, and how a call of it is known | all |
//! | [`ReadOutput`] | what its output and transcripts mean, as [`AgentEvent`]s | `episode` |
//! | [`SetUp`] | its command, how to allow more, and who pays | `init`, `doctor` |
//! | [`Hooks`], if it has any | their settings, events and tools, and why one is skipped | `nighthook` |

mod agent_cli;
mod aider;
mod claude;
mod codex;
mod copilot;
mod events;
mod gemini;
mod hooks;
mod json;
mod opencode;
mod pi;
mod qwen;
mod reading;
mod setup;

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::files;
use crate::sys::project::Project;

pub use agent_cli::AgentCli;
pub use events::{
    AgentEvent, AgentFailure, Blocker, DollarTotals, ModelCall, ModelTokens, ToolCall, Usage,
};
pub use hooks::{
    HOOK_NAME, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHandler, InstalledHook,
    NeededSetting, ToolKind,
};
pub use reading::{
    KnownSession, OutputEvents, PlainLine, ReadOutput, ReadText, Transcript, TranscriptContext,
    TranscriptEvents,
};
pub use setup::{
    LoginQuestion, NightCommand, NightNeeds, NightScript, OwnSandbox, Permission, SetUp,
};

/// The agents that the kit knows. `init` takes the first one that is installed. An event goes to
/// the last one that recognizes it, so one that imitates another's output stands after it.
#[rustfmt::skip]
pub static ALL: &[Agent] = &[
    Agent(&claude::Claude),
    Agent(&codex::Codex),
    Agent(&gemini::Gemini),
    Agent(&opencode::OpenCode),
    Agent(&copilot::Copilot),
    Agent(&pi::Pi),
    Agent(&qwen::Qwen),
    Agent(&aider::Aider),
];

/// One line of [`ALL`].
#[derive(Clone, Copy)]
pub struct Agent(&'static dyn AgentCli);

impl Agent {
    /// The agent whose command is `name`.
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().copied().find(|agent| agent.name() == name)
    }

    /// Whether the project's settings for this agent name `nighthook`.
    pub fn has_hook(self, project: &Project) -> bool {
        let Some(hooks) = self.hooks() else {
            return false;
        };
        let settings = files::read_text(&hooks.settings_path(project), 1 << 20);
        matches!(settings, Ok(Some(text)) if text.contains(HOOK_NAME))
    }
}

impl std::ops::Deref for Agent {
    type Target = dyn AgentCli;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl std::fmt::Debug for Agent {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl clap::ValueEnum for Agent {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.name()).help(self.title()))
    }
}

/// The hooks of every agent that has any.
pub fn all_hooks() -> impl Iterator<Item = &'static dyn Hooks> {
    ALL.iter().filter_map(|agent| agent.hooks())
}

/// Whether a shell line plainly runs one of the agents: as a command's first word, or anywhere
/// before a flag or a subcommand that makes it headless.
pub fn is_called_in(line: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let names: Vec<&str> = ALL.iter().map(|agent| agent.name()).collect();
        let names = names.join("|");
        let mut pattern =
            format!(r#"(?m)(^|[;|&(`])\s*(\S*/)?({names})(\s|$)|[\s/'"]({names})\s+-"#);
        for agent in ALL {
            if let Some(subcommand) = agent.headless_subcommand() {
                pattern += &format!(r#"|[\s/'"]{}\s+{subcommand}\b"#, agent.name());
            }
        }
        Regex::new(&pattern).expect("the agents' names are plain words")
    });
    CALL.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A hook call does not say which agent makes it.
    #[test]
    fn agents_that_share_a_hook_event_mean_the_same_by_it() {
        for one in all_hooks() {
            for other in all_hooks() {
                for event in one.events() {
                    let Some(twin) = other.events().iter().find(|twin| twin.name == event.name)
                    else {
                        continue;
                    };
                    assert_eq!(event.point, twin.point, "{}", event.name);
                    if event.point == HookPoint::BeforeTool {
                        assert_eq!(one.denial("no"), other.denial("no"), "{}", event.name);
                    }
                }
            }
        }
    }

    #[test]
    fn a_call_of_an_agent_is_told_from_a_mention() {
        for line in [
            "claude",
            "echo go | /usr/bin/gemini",
            "timeout 5 codex exec -",
            "sh -c 'claude -p hi'",
        ] {
            assert!(is_called_in(line), "{line}");
        }
        for line in [
            "grep claude README.md",
            "cat .codex/hooks.json",
            "echo codex executes",
        ] {
            assert!(!is_called_in(line), "{line}");
        }
    }
}
