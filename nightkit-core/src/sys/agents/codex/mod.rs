//! Codex, and how it is run unattended.

mod hooks;
mod output;
mod rollouts;
mod sandbox;

use std::path::PathBuf;

use super::agent_cli::AgentCli;
use super::hooks::Hooks;
use super::setup::{self, LoginQuestion, NightCommand, NightNeeds, NightScript, OwnSandbox, SetUp};
use crate::base::home;

pub struct Codex;

impl AgentCli for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn headless_subcommand(&self) -> Option<&'static str> {
        Some("exec")
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

fn config_folder() -> PathBuf {
    home::folder("CODEX_HOME", ".codex")
}

impl SetUp for Codex {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let mut flags = Vec::new();
        if !needs.has_git {
            flags.push("--skip-git-repo-check".to_owned());
        }
        flags.extend(sandbox::flags_for_caches(needs));
        // A login shell may set a PATH of its own, without the kit's commands.
        let mut first_line =
            "codex exec --json --sandbox workspace-write -c allow_login_shell=false".to_owned();
        for words in flags.iter().map(String::as_str).chain(["-"]) {
            first_line += &format!(" {words}");
        }
        NightCommand {
            comment: "The agent may run any command, with no network. It writes only here (not in .git) \
                 and in any --add-dir.",
            first_line,
            permissions: Vec::new(),
        }
    }

    fn own_sandbox(&self, script: &dyn NightScript) -> Option<OwnSandbox> {
        sandbox::of(script)
    }

    fn key_variables(&self) -> &'static [&'static str] {
        &["CODEX_API_KEY"]
    }

    fn has_login(&self) -> bool {
        setup::json_file_has_key(&config_folder().join("auth.json"), "tokens")
    }

    /// Its answer is about its stored login alone, whatever key or provider it would use.
    fn login_question(&self, script: &dyn NightScript) -> Option<LoginQuestion> {
        let config = setup::read_toml(&self.user_config()).ok()?;
        let has_key = ["CODEX_API_KEY", "OPENAI_API_KEY"]
            .into_iter()
            .any(|name| setup::variable(name).is_some());
        let has_other_provider = ["model_provider", "profile"]
            .into_iter()
            .any(|key| !config[key].is_null() || script.mentions(key));
        if has_key || has_other_provider || script.has_flag("--oss") || script.has_flag("-p") {
            return None;
        }
        Some(LoginQuestion {
            arguments: &["login", "status"],
            denial: "Not logged in",
            login: "run `codex login`",
        })
    }

    fn default_model(&self) -> Option<String> {
        let config = setup::read_toml(&self.user_config()).ok()?;
        config["model"].as_str().map(String::from)
    }
}
