//! Codex's two kinds of trust, both kept in the user's `config.toml`: in the project, and in each handler.
//!
//! ```toml
//! [projects."/the/project"]
//! trust_level = "trusted"
//!
//! [hooks.state."/the/project/.codex/hooks.json:pre_tool_use:0:0"]
//! trusted_hash = "sha256:…"
//! ```
//!
//! They are only read here. To grant them is the person's business.

use std::path::Path;

use nightkit_core::git::Repo;
use nightkit_core::project::{self, Project};
use nightkit_core::{Error, Result, files};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Agent;
use super::file::{Handler, SIZE_LIMIT, Settings};

/// Why Codex will skip `handlers`, each given with its event.
pub fn obstacle(project: &Project, settings: &Settings, handlers: &[(&str, Handler)]) -> Result<Option<String>> {
    let (file, switches) = (Agent::Codex.settings(project), Agent::Codex.switches(project));
    let configs = switches.iter().skip(1).map(|path| read(path)).collect::<Result<Vec<Value>>>()?;
    let users = configs.last().unwrap_or(&Value::Null);
    let mut folders = [&project.root].into_iter().chain(&project.git_top);
    let level = folders.find_map(|it| users["projects"][&*it.to_string_lossy()]["trust_level"].as_str());
    let is_trusted = |(event, handler): &(&str, Handler)| {
        let (event, (group, index)) = (snake_case(event), handler.place);
        let state = &users["hooks"]["state"][format!("{}:{event}:{group}:{index}", file.display())];
        let [given, group] = [&handler.object, &handler.group].map(|it| it.to_serde_value().unwrap_or_default());
        state["enabled"] != false && state["trusted_hash"] == hash(&event, &given, &group)
    };
    let why = if configs.iter().find_map(|config| config["features"]["hooks"].as_bool()) == Some(false) {
        "while `features.hooks` is false in its config.toml; take that out"
    } else if settings.has_mark {
        "while hooks.json begins with a byte order mark; save it without one"
    } else if level != Some("trusted") {
        "until both the project and the hook are trusted. Run `codex` here, trust the folder, then trust each entry \
         under /hooks"
    } else if !handlers.iter().all(is_trusted) {
        "until it is trusted and enabled. Run `codex` here and trust each entry under /hooks, or give `codex exec` \
         --dangerously-bypass-hook-trust"
    } else {
        return Ok(None);
    };
    Ok(Some(format!("Codex will skip the hook {why}")))
}

/// The parser's own report quotes the line, which may hold a key, so only its message is used.
fn read(path: &Path) -> Result<Value> {
    let text = files::read_text(path, SIZE_LIMIT)?.unwrap_or_default();
    toml::from_str(&text)
        .map_err(|error| Error::input_at(path, &text, error.span().map_or(0, |it| it.start), error.message()))
}

/// For a project in a linked work tree, its twin in the main one. Codex takes both hooks and trust from there.
pub fn main_twin(project: &Project) -> Result<Option<Project>> {
    let Some(repo) = Repo::of(project)?.filter(|repo| repo.top.join(".git").is_file()) else { return Ok(None) };
    let common = project::resolve(&repo.top.join(repo.git("rev-parse --git-common-dir").text()?));
    let top = common.parent().filter(|top| common.ends_with(".git") && *top != repo.top);
    let twin = |top: &Path| Project {
        root: top.iter().chain(&repo.prefix).collect(),
        git_top: Some(top.into()),
        ..project.clone()
    };
    Ok(top.map(twin))
}

/// Codex's name for what the person trusted: the digest of the handler, with its defaults, as JSON with sorted keys.
fn hash(event: &str, given: &Value, group: &Value) -> String {
    let mut hook = json!({"async": false, "timeout": 600});
    for key in ["async", "command", "statusMessage", "timeout", "type"].into_iter().filter(|key| !given[key].is_null())
    {
        hook[key] = given[key].clone();
    }
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    if group["matcher"].is_string() && event != "stop" {
        identity["matcher"] = group["matcher"].clone();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    digest.iter().fold("sha256:".into(), |hash: String, byte| format!("{hash}{byte:02x}"))
}

fn snake_case(name: &str) -> String {
    let words = name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() });
    words.collect::<String>().trim_start_matches('_').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_0_177_reports() {
        let handler = json!({"type": "command", "command": "nighthook"});
        assert_eq!(
            hash("stop", &handler, &json!({})),
            "sha256:b032a058f5988e8236641961dc34a0ffe6f75b2a60f91429c282bc314fd6642c"
        );
    }
}
