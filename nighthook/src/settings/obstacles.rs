//! Each agent's own reasons for skipping a hook that is installed.
//!
//! Trust is only read here. To grant it is the person's business.

use std::path::Path;

use nightkit_core::git::Repo;
use nightkit_core::project::{self, Project};
use nightkit_core::{Error, Result, files, text};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::file::{Handler, SIZE_LIMIT, SettingsFile};
use crate::agent::{Agent, HOOK_NAME};

/// Why `agent` will skip the `handlers` in `settings`, and what to do about it.
pub fn find(
    project: &Project,
    agent: Agent,
    settings: &SettingsFile,
    handlers: &[Handler],
) -> Result<Option<String>> {
    match agent {
        Agent::Claude => in_claude(project, settings),
        Agent::Codex => in_codex(project, settings, handlers),
        Agent::Gemini => in_gemini(project),
    }
}

/// The same project in the main work tree, if `agent` takes its hooks and its trust from there.
/// Codex does so in a linked work tree.
pub fn project_read_instead(project: &Project, agent: Agent) -> Result<Option<Project>> {
    if agent != Agent::Codex {
        return Ok(None);
    }
    let Some(repo) = Repo::of(project)? else {
        return Ok(None);
    };
    if !repo.top.join(".git").is_file() {
        return Ok(None);
    }
    let common_dir = repo.git("rev-parse --git-common-dir").text()?;
    let common_dir = project::resolve(&repo.top.join(common_dir));
    let Some(main_top) = common_dir.parent() else {
        return Ok(None);
    };
    if !common_dir.ends_with(".git") || main_top == repo.top {
        return Ok(None);
    }
    let mut main = project.clone();
    // Joining an empty prefix would leave a slash at the end.
    main.root = main_top.iter().chain(&repo.prefix).collect();
    main.git_top = Some(main_top.to_owned());
    Ok(Some(main))
}

/// What to say of a hook that is installed, but not in the project `main` that the agent reads.
pub fn wrong_work_tree(main: &Project) -> String {
    format!(
        "Codex will skip the hook, since it reads only the main work tree's. Run \
         `nighthook -C {} install codex`",
        text::shell_word(&main.root.to_string_lossy())
    )
}

fn in_claude(project: &Project, settings: &SettingsFile) -> Result<Option<String>> {
    // One key of the wrong type makes it drop the whole file. People type these ones by hand.
    let permissions = &settings.value()["permissions"];
    for key in ["allow", "ask", "deny"] {
        if !permissions[key].is_null() && !permissions[key].is_array() {
            return Ok(Some(format!(
                "Claude Code will skip the hook; make `permissions.{key}` in {} a list",
                settings.path.display()
            )));
        }
    }
    for file in Agent::Claude.config_files(project) {
        let config = SettingsFile::read(&file, Agent::Claude)?.value();
        match config["disableAllHooks"].as_bool() {
            Some(true) => {
                return Ok(Some(format!(
                    "Claude Code will skip the hook; take `disableAllHooks` out of {}",
                    file.display()
                )));
            }
            Some(false) => break,
            None => {}
        }
    }
    Ok(None)
}

/// Codex has two kinds of trust, in the project and in each handler. Both are kept in the user's
/// `config.toml`:
///
/// ```toml
/// [projects."/the/project"]
/// trust_level = "trusted"
///
/// [hooks.state."/the/project/.codex/hooks.json:pre_tool_use:0:0"]
/// trusted_hash = "sha256:…"
/// ```
fn in_codex(
    project: &Project,
    settings: &SettingsFile,
    handlers: &[Handler],
) -> Result<Option<String>> {
    let shared = match Agent::Codex.shared_config(project) {
        Some(path) => read_toml(&path)?,
        None => Value::Null,
    };
    let user = read_toml(&Agent::Codex.user_config())?;

    let hooks_enabled = |config: &Value| config["features"]["hooks"].as_bool();
    let trust_level =
        |folder: &Path| user["projects"][&*folder.to_string_lossy()]["trust_level"].as_str();
    let project_trust =
        trust_level(&project.root).or_else(|| trust_level(project.git_top.as_ref()?));

    let why = if hooks_enabled(&shared).or(hooks_enabled(&user)) == Some(false) {
        "while `features.hooks` is false in its config.toml; take that out"
    } else if settings.has_byte_order_mark {
        "while hooks.json begins with a byte order mark; save it without one"
    } else if project_trust != Some("trusted") {
        "until both the project and the hook are trusted. Run `codex` here, trust the folder, then \
         trust each entry under /hooks"
    } else if !handlers
        .iter()
        .all(|handler| codex_trusts(&user, &settings.path, handler))
    {
        "until it is trusted and enabled. Run `codex` here and trust each entry under /hooks, or \
         give `codex exec` --dangerously-bypass-hook-trust"
    } else {
        return Ok(None);
    };
    Ok(Some(format!("Codex will skip the hook {why}")))
}

fn codex_trusts(user_config: &Value, hooks_file: &Path, handler: &Handler) -> bool {
    let event = snake_case(&handler.event);
    let key = format!(
        "{}:{event}:{}:{}",
        hooks_file.display(),
        handler.group_index,
        handler.index
    );
    let state = &user_config["hooks"]["state"][key];
    let fields = handler.object.to_serde_value().unwrap_or_default();
    let group = handler.group.to_serde_value().unwrap_or_default();
    state["enabled"] != false && state["trusted_hash"] == codex_hash(&event, &fields, &group)
}

/// Codex's name for what the person trusted: the digest of the handler, with its defaults, as JSON
/// with sorted keys.
fn codex_hash(event: &str, handler: &Value, group: &Value) -> String {
    let mut hook = json!({"async": false, "timeout": 600});
    for key in ["async", "command", "statusMessage", "timeout", "type"] {
        if !handler[key].is_null() {
            hook[key] = handler[key].clone();
        }
    }
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    if group["matcher"].is_string() && event != "stop" {
        identity["matcher"] = group["matcher"].clone();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

/// The parser's own report quotes the line, which may hold a key, so only its message is used.
fn read_toml(path: &Path) -> Result<Value> {
    let text = files::read_text(path, SIZE_LIMIT)?.unwrap_or_default();
    toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        Error::input_at(path, &text, offset, error.message())
    })
}

fn in_gemini(project: &Project) -> Result<Option<String>> {
    let mut enabled = None;
    for file in Agent::Gemini.config_files(project) {
        let hooks_config = &SettingsFile::read(&file, Agent::Gemini)?.value()["hooksConfig"];
        enabled = enabled.or(hooks_config["enabled"].as_bool());
        let disabled = hooks_config["disabled"].as_array();
        let names_this_hook = disabled.is_some_and(|names| names.contains(&HOOK_NAME.into()));
        if enabled == Some(false) || names_this_hook {
            return Ok(Some(format!(
                "Gemini CLI will skip the hook; `hooksConfig` in {} turns it off",
                file.display()
            )));
        }
    }
    if gemini_trusts(&project.root)? {
        return Ok(None);
    }
    let why = "Gemini CLI will skip the hook until this folder is trusted, and `--skip-trust` does \
               not load it. Run `gemini` here and trust the folder, or set \
               GEMINI_CLI_TRUST_WORKSPACE=true for the night";
    Ok(Some(why.to_owned()))
}

fn gemini_trusts(folder: &Path) -> Result<bool> {
    if std::env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|value| value == "true") {
        return Ok(true);
    }
    let user_file = Agent::Gemini.user_config();
    let user = SettingsFile::read(&user_file, Agent::Gemini)?.value();
    if user["security"]["folderTrust"]["enabled"] == false {
        return Ok(true);
    }

    let rules_file = project::path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or_else(|| user_file.with_file_name("trustedFolders.json"));
    let Value::Object(rules) = SettingsFile::read(&rules_file, Agent::Gemini)?.value() else {
        return Ok(false);
    };
    // Of the rules that cover the folder, the one with the longest path decides.
    let nearest = rules
        .iter()
        .filter(|(path, level)| gemini_rule_covers(path, level, folder))
        .max_by_key(|(path, _)| path.len());
    Ok(nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

fn gemini_rule_covers(path: &str, level: &Value, folder: &Path) -> bool {
    let mut covered = project::resolve(Path::new(path));
    if level == "TRUST_PARENT" {
        covered.pop();
    }
    folder.starts_with(covered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_0_177_reports() {
        let handler = json!({"type": "command", "command": "nighthook"});
        assert_eq!(
            codex_hash("stop", &handler, &json!({})),
            "sha256:b032a058f5988e8236641961dc34a0ffe6f75b2a60f91429c282bc314fd6642c"
        );
    }
}
