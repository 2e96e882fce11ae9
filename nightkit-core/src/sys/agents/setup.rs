//! What `init` writes for an agent, and what `doctor` has to know of it.

use std::path::Path;

use serde_json::Value;

use crate::base::files;
use crate::{Error, Result};

/// Some agents keep their history in the file that holds their login.
const SETTINGS_LIMIT: u64 = 64 << 20;

/// What `night.sh` says of an agent that is given a list of commands.
pub(super) const LISTED_COMMANDS_ONLY: &str =
    "The agent may edit files here, and run the commands listed. Add any that the mission needs.";

/// How an agent is run unattended, and who pays for it.
pub trait SetUp {
    /// The command that runs it unattended, with the prompt on stdin.
    fn night_command(&self, needs: &NightNeeds) -> NightCommand;

    /// What `night.sh` has to do before the agent will run in a night's work tree.
    fn line_for_a_work_tree(&self) -> Option<&'static str> {
        None
    }

    /// The prompt as it has to be given in `cwd`, if the agent would rewrite it or cannot
    /// work as it says.
    fn adapt_prompt(&self, _prompt: &str, _cwd: &Path) -> Option<String> {
        None
    }

    /// The project's file that lists what it may run, if its command cannot.
    fn permissions_file(&self) -> Option<&'static str> {
        None
    }

    /// What `init` writes into that file.
    fn permissions_text(&self, _needs: &NightNeeds) -> String {
        String::new()
    }

    /// The sandbox in which it runs commands under `script`, if that can be tried with no model.
    fn own_sandbox(&self, _script: &dyn NightScript) -> Option<OwnSandbox> {
        None
    }

    /// The shell words to add to its command so that it has `permission`, if it takes such words.
    fn allow(&self, _permission: Permission) -> Option<String> {
        None
    }

    /// Why it will refuse the command that `script` gives it.
    fn problem_in_command(&self, _script: &dyn NightScript) -> Option<&'static str> {
        None
    }

    /// Patterns of its files in a project that are one person's, and stay out of git.
    fn personal_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// The variables whose key it takes over a login, without asking.
    fn key_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the person is logged in to a subscription.
    fn has_login(&self) -> bool {
        false
    }

    /// How to ask it whether it is logged in, unless `script` may give it another way in.
    fn login_question(&self, _script: &dyn NightScript) -> Option<LoginQuestion> {
        None
    }

    /// The model that the person has set for it outside the script.
    fn default_model(&self) -> Option<String> {
        None
    }

    /// Whether it reports dollars for the models of a price list of its own, and none for others.
    fn prices_known_models(&self) -> bool {
        false
    }

    /// Whether it reports dollars for any model that it picks for itself.
    fn prices_own_models(&self) -> bool {
        false
    }

    /// Whether it resolves this name for itself, to a model that it reports dollars for.
    fn is_priced_alias(&self, _model: &str) -> bool {
        false
    }
}

/// Something that an agent may be allowed to use.
#[derive(Clone, Copy)]
pub enum Permission<'a> {
    /// The shell commands that begin with these words.
    Command(&'a str),
    /// One of the agent's own tools, by its name.
    Tool(&'a str),
}

/// A call of an agent's program that reaches no model, and tells whether it is logged in.
pub struct LoginQuestion {
    /// The program's arguments.
    pub arguments: &'static [&'static str],
    /// What it prints if it is not.
    pub denial: &'static str,
    /// What a person does to log it in.
    pub login: &'static str,
}

/// A sandbox that belongs to an agent.
pub struct OwnSandbox {
    /// With these arguments the agent's program runs the command that follows them there.
    pub arguments: Vec<String>,
    /// A clause on how to allow more in it.
    pub how_to_widen: &'static str,
    /// The flag that does without it.
    pub how_to_turn_off: &'static str,
}

/// What a project asks of the agent's command.
pub struct NightNeeds<'a> {
    /// The beginnings of the shell commands that the agent must be able to run.
    pub commands: &'a [String],
    /// Whether the project is in a git repository.
    pub has_git: bool,
}

/// The agent's command in `night.sh`.
pub struct NightCommand {
    /// A sentence on what the command lets the agent do.
    pub comment: &'static str,
    /// The command's first line.
    pub first_line: String,
    /// The shell words that follow it, which may be spread over lines.
    pub permissions: Vec<String>,
}

impl NightCommand {
    /// A command that allows `agent` each command that the project needs.
    pub(super) fn with_listed_commands(
        first_line: &str,
        agent: &dyn SetUp,
        needs: &NightNeeds,
    ) -> Self {
        let allow = |command: &String| agent.allow(Permission::Command(command));
        Self {
            comment: LISTED_COMMANDS_ONLY,
            first_line: first_line.into(),
            permissions: needs.commands.iter().filter_map(allow).collect(),
        }
    }

    /// A command that lets the agent do anything.
    pub(super) fn unrestricted(line: &str) -> Self {
        Self {
            comment: "The agent may run any command, with your rights. `episode --isolate` narrows that.",
            first_line: line.into(),
            permissions: Vec::new(),
        }
    }
}

/// What can be learned of the person's script without running it.
pub trait NightScript {
    /// Whether the agent's command has this flag.
    fn has_flag(&self, flag: &str) -> bool;

    /// The value of a flag of the agent's command, each time that it is given.
    fn flag_values(&self, flag: &str) -> Vec<String>;

    /// The first of those.
    fn flag_value(&self, flag: &str) -> Option<String> {
        self.flag_values(flag).into_iter().next()
    }

    /// Whether `text` stands anywhere in the script's code.
    fn mentions(&self, text: &str) -> bool;
}

/// Whether the agent's command gives `flag` this value, or a variable that may hold it.
pub(super) fn has_value(script: &dyn NightScript, flag: &str, wanted: &str) -> bool {
    let value = script.flag_value(flag);
    value.is_some_and(|value| value == wanted || value.contains('$'))
}

/// The value of a variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether a JSON file has `key`. The value is a secret, and goes nowhere.
pub(super) fn json_file_has_key(file: &Path, key: &str) -> bool {
    let Ok(Some(text)) = files::read_text(file, SETTINGS_LIMIT) else {
        return false;
    };
    serde_json::from_str::<Value>(&text).is_ok_and(|json| !json[key].is_null())
}

/// A file that is missing is empty.
pub(super) fn read_toml(path: &Path) -> Result<Value> {
    let text = files::read_text(path, 1 << 20)?.unwrap_or_default();
    toml::from_str(&text).map_err(|error| {
        // The parser's own report quotes the line, which may hold a key, so only its message is
        // used.
        let offset = error.span().map_or(0, |span| span.start);
        Error::input_at(path, &text, offset, error.message())
    })
}
