//! Gemini CLI, and how it is run unattended.

mod hooks;
mod mentions;
mod output;

use std::path::{Path, PathBuf};

use serde_json::json;

use super::agent_cli::AgentCli;
use super::hooks::Hooks;
use super::setup::{self, LoginQuestion, NightCommand, NightNeeds, NightScript, Permission, SetUp};
use crate::base::{home, text};

const POLICY: &str = ".gemini/night-policy.toml";

pub struct Gemini;

impl AgentCli for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

/// It has no key variables, since it goes by the way of signing in that its settings select.
impl SetUp for Gemini {
    /// To name a policy turns the person's own off, so those are named too.
    fn night_command(&self, _needs: &NightNeeds) -> NightCommand {
        NightCommand {
            comment: "The agent may edit files here, and run the commands that its policy lists. Add any \
                 that the mission needs.",
            first_line: "gemini -p 'Begin your shift.' -o stream-json --approval-mode auto_edit"
                .into(),
            permissions: vec![
                format!("--policy {POLICY}"),
                "--policy ~/.gemini/policies".into(),
            ],
        }
    }

    /// With no prompt it looks for a login, and then gives up without a call of its model.
    fn login_question(&self, _script: &dyn NightScript) -> Option<LoginQuestion> {
        Some(LoginQuestion {
            arguments: &[],
            denial: "Please set an Auth method",
            login: "run `gemini` and sign in, or set GEMINI_API_KEY",
        })
    }

    fn permissions_file(&self) -> Option<&'static str> {
        Some(POLICY)
    }

    /// A command that `--allowed-tools` allows is denied as soon as it has a redirection, even
    /// `2>&1`. Only a policy can allow that. Its priority is the lowest, below any of the person's.
    fn permissions_text(&self, needs: &NightNeeds) -> String {
        let mut text = "\
# The commands that Gemini CLI may run at night. Add any that the mission needs.
[[rule]]
toolName = \"run_shell_command\"
decision = \"allow\"
priority = 0
allowRedirection = true
commandPrefix = [
"
        .to_owned();
        for line in needs.commands.chunks(6) {
            let quoted: Vec<String> = line.iter().map(|words| json!(words).to_string()).collect();
            text += &format!("  {},\n", quoted.join(", "));
        }
        text + "]\n"
    }

    fn adapt_prompt(&self, prompt: &str, cwd: &Path) -> Option<String> {
        mentions::escape(prompt, cwd)
    }

    fn line_for_a_work_tree(&self) -> Option<&'static str> {
        Some(
            "export GEMINI_CLI_TRUST_WORKSPACE=true # the work tree is a folder that it has never seen",
        )
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        Some(allow_flag(permission))
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("GEMINI_MODEL")
    }
}

/// Each rule has a flag of its own, since a second value after one flag is taken for a prompt.
fn allow_flag(permission: Permission) -> String {
    let rule = match permission {
        Permission::Command(prefix) => format!("run_shell_command({prefix})"),
        Permission::Tool(name) => name.into(),
    };
    format!("--allowed-tools {}", text::shell_word(&rule))
}

fn config_folder() -> PathBuf {
    home::folder("GEMINI_CLI_HOME", "").join(".gemini")
}
