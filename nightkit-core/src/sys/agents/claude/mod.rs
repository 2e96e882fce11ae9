//! Claude Code, and how it is run unattended.

mod hooks;
mod output;
mod transcripts;
mod usage;

use std::path::PathBuf;

use super::agent_cli::AgentCli;
use super::hooks::Hooks;
use super::setup::{self, LoginQuestion, NightCommand, NightNeeds, NightScript, Permission, SetUp};
use crate::base::{home, text};
use crate::sys::process;

pub struct Claude;

impl AgentCli for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for Claude {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let mut permissions = vec!["--allowedTools".to_owned()];
        permissions.extend(
            needs
                .commands
                .iter()
                .map(|command| permission_rule(Permission::Command(command))),
        );
        NightCommand {
            comment: setup::LISTED_COMMANDS_ONLY,
            first_line:
                "claude -p --output-format stream-json --verbose --permission-mode acceptEdits"
                    .into(),
            permissions,
        }
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        Some(format!("--allowedTools {}", permission_rule(permission)))
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let streams = script
            .flag_value("--output-format")
            .is_some_and(|format| format == "stream-json");
        if streams && !script.mentions("--verbose") {
            return Some("Claude Code refuses stream-json without --verbose; add that");
        }
        let skips_permissions = script.has_flag("--dangerously-skip-permissions")
            || script.flag_value("--permission-mode").as_deref() == Some("bypassPermissions");
        let claims_a_sandbox =
            setup::variable("IS_SANDBOX").is_some() || script.mentions("IS_SANDBOX");
        if skips_permissions && process::is_root() && !claims_a_sandbox {
            return Some(
                "Claude Code refuses to skip its permissions for root; run as another user, or put \
                 `--permission-mode acceptEdits` instead",
            );
        }
        None
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &["**/.claude/settings.local.json"]
    }

    fn key_variables(&self) -> &'static [&'static str] {
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
    }

    fn has_login(&self) -> bool {
        setup::variable("CLAUDE_CODE_OAUTH_TOKEN").is_some()
            || setup::json_file_has_key(&config_folder().join(".credentials.json"), "claudeAiOauth")
            // On macOS the login itself is in the keychain.
            || setup::json_file_has_key(&home::folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"), "oauthAccount")
    }

    fn login_question(&self, script: &dyn NightScript) -> Option<LoginQuestion> {
        if script.flag_value("--settings").is_some() {
            return None;
        }
        Some(LoginQuestion {
            // A release without this command refuses the flag, and does not take it for a prompt.
            arguments: &["auth", "status", "--json"],
            denial: r#""loggedIn": false"#,
            login: "run `claude auth login`",
        })
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("ANTHROPIC_MODEL")
    }

    fn prices_own_models(&self) -> bool {
        true
    }

    fn is_priced_alias(&self, model: &str) -> bool {
        let aliases = [
            "default", "best", "fable", "opus", "opusplan", "sonnet", "haiku",
        ];
        aliases.contains(&model.trim_end_matches("[1m]"))
    }
}

fn permission_rule(permission: Permission) -> String {
    match permission {
        Permission::Command(prefix) => text::shell_word(&format!("Bash({prefix}:*)")).into(),
        Permission::Tool(name) => text::shell_word(name).into(),
    }
}

fn config_folder() -> PathBuf {
    home::folder("CLAUDE_CONFIG_DIR", ".claude")
}
