//! Whether an agent will call the hook. All three skip one in silence.

use std::path::Path;

use nightkit_core::project::{self, Project};
use nightkit_core::{Result, text};
use serde_json::Value;

use super::file::{Handler, Settings};
use super::{Agent, PROGRAM, codex};

/// What will happen when the agent next runs in the project.
#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    /// Its settings do not name the hook.
    NotInstalled,
    /// The hook is installed but will not fire. The text says why, and what to do.
    Skipped(String),
    /// Nothing in the project's or the user's settings stands in its way. The agent's flags are not known.
    Ready,
}

/// Looks at the project's and the user's settings for `agent`.
pub fn readiness(project: &Project, agent: Agent) -> Result<Readiness> {
    let twin = if agent == Agent::Codex { codex::main_twin(project)? } else { None };
    let Some(twin) = twin else { return as_set_in(project, agent) };
    Ok(match as_set_in(&twin, agent)? {
        Readiness::NotInstalled if as_set_in(project, agent)? != Readiness::NotInstalled => {
            Readiness::Skipped(format!(
                "Codex will skip the hook, since it reads only the main work tree's. Run `nighthook -C {} install codex`",
                text::shell_word(&twin.root.to_string_lossy())
            ))
        }
        other => other,
    })
}

fn as_set_in(project: &Project, agent: Agent) -> Result<Readiness> {
    let settings = Settings::read(&agent.settings(project), agent)?;
    let handler = |event: &&'static str| Some((*event, settings.handlers(event).into_iter().next()?));
    let handlers: Vec<(&str, Handler)> = agent.events().iter().filter_map(handler).collect();
    let again = format!("run `nighthook install {}` again", agent.name());
    let gone = handlers.iter().map(|(_, it)| &it.program).find(|program| program.is_absolute() && !program.is_file());
    let obstacle = match (agent, gone) {
        _ if handlers.is_empty() => return Ok(Readiness::NotInstalled),
        _ if handlers.len() < agent.events().len() => Some(format!("the hook is missing from some events; {again}")),
        (_, Some(program)) => Some(format!("the hook runs {}, which is gone; {again}", program.display())),
        (Agent::Claude, _) => in_claude(project, &settings.value())?,
        (Agent::Codex, _) => codex::obstacle(project, &settings, &handlers)?,
        (Agent::Gemini, _) => in_gemini(project)?,
    };
    Ok(obstacle.map_or(Readiness::Ready, Readiness::Skipped))
}

fn in_claude(project: &Project, settings: &Value) -> Result<Option<String>> {
    // One key of the wrong type makes it drop the whole file. These are the ones that people type by hand.
    let rules = ["allow", "ask", "deny"].map(|key| (key, &settings["permissions"][key]));
    if let Some((key, _)) = rules.iter().find(|(_, list)| !list.is_null() && !list.is_array()) {
        let file = Agent::Claude.settings(project);
        return Ok(Some(format!(
            "Claude Code will skip the hook; make `permissions.{key}` in {} a list",
            file.display()
        )));
    }
    for file in Agent::Claude.switches(project) {
        if let Some(off) = Settings::read(&file, Agent::Claude)?.value()["disableAllHooks"].as_bool() {
            let file = file.display();
            return Ok(off.then(|| format!("Claude Code will skip the hook; take `disableAllHooks` out of {file}")));
        }
    }
    Ok(None)
}

fn in_gemini(project: &Project) -> Result<Option<String>> {
    let files = Agent::Gemini.switches(project);
    let (mut enabled, mut users) = (None, Value::Null);
    for file in &files {
        let settings = Settings::read(file, Agent::Gemini)?.value();
        let switches = &settings["hooksConfig"];
        enabled = enabled.or(switches["enabled"].as_bool());
        if enabled == Some(false) || switches["disabled"].as_array().is_some_and(|it| it.contains(&PROGRAM.into())) {
            return Ok(Some(format!(
                "Gemini CLI will skip the hook; `hooksConfig` in {} turns it off",
                file.display()
            )));
        }
        users = settings;
    }
    let list = files.last().map(|file| file.with_file_name("trustedFolders.json"));
    let list = project::path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").or(list).unwrap_or_default();
    let trusted = std::env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|it| it == "true")
        || users["security"]["folderTrust"]["enabled"] == false
        || is_listed(&Settings::read(&list, Agent::Gemini)?.value(), &project.root);
    Ok((!trusted).then(|| {
        "Gemini CLI will skip the hook until this folder is trusted, and `--skip-trust` does not load it. Run `gemini` \
         here and trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true for the night"
            .into()
    }))
}

/// Whether the nearest of Gemini CLI's rules that covers `folder` trusts it.
fn is_listed(rules: &Value, folder: &Path) -> bool {
    let covering = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = project::resolve(Path::new(path));
        folder.starts_with(path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(&path))
    });
    covering.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
