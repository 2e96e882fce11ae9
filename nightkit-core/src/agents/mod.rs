//! All that differs between agent CLIs. A new agent is one file here, and one line in [`ALL`].
//!
//! An agent's file implements the traits that [`AgentCli`] gathers. Its readers turn what the CLI prints and stores
//! into [`AgentEvent`]s, which mean the same for every agent.

mod claude;
mod codex;
mod events;
mod gemini;
mod json;
mod reading;
mod traits;

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::files;
use crate::project::Project;

pub use events::{AgentEvent, AgentFailure, Blocker, DollarTotals, ModelCall, ModelTokens, ToolCall, Usage};
pub use reading::{KnownSession, OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents};
pub use traits::{AgentCli, Permission};

/// The agents that the kit knows. An event goes to the first one that recognizes it.
#[rustfmt::skip]
pub static ALL: &[Agent] = &[
    Agent(&claude::Claude),
    Agent(&codex::Codex),
    Agent(&gemini::Gemini),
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
        let settings = files::read_text(&project.root.join(self.hook_settings()), 1 << 20);
        matches!(settings, Ok(Some(text)) if text.contains("nighthook"))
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

/// Whether a shell line plainly runs one of the agents: as a command's first word, or anywhere before a flag or a
/// subcommand that makes it headless.
pub fn is_called_in(line: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let names: Vec<&str> = ALL.iter().map(|agent| agent.name()).collect();
        let names = names.join("|");
        let mut pattern = format!(r#"(?m)(^|[;|&(`])\s*(\S*/)?({names})(\s|$)|[\s/'"]({names})\s+-"#);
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

    #[test]
    fn a_call_of_an_agent_is_told_from_a_mention() {
        for line in ["claude", "echo go | /usr/bin/gemini", "timeout 5 codex exec -", "sh -c 'claude -p hi'"] {
            assert!(is_called_in(line), "{line}");
        }
        for line in ["grep claude README.md", "cat .codex/hooks.json", "echo codex executes"] {
            assert!(!is_called_in(line), "{line}");
        }
    }
}
