//! The hook's place in each agent's settings.

mod check;
mod codex;
mod file;

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject};
use nightkit_core::project::{self, Project};
use nightkit_core::{Doing, Error, Result, home, snapshot, text};

pub use check::{Readiness, readiness};
use file::Settings;

const PROGRAM: &str = "nighthook";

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
    /// The agent's command, which is also its name here.
    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini"][self as usize]
    }

    /// The project's file that holds its hooks.
    pub fn settings(self, project: &Project) -> PathBuf {
        project.root.join(snapshot::hook_settings(self.name()).unwrap_or_default())
    }

    /// The events to hook, the one before a tool call first. `SessionStart` shows that the hook fires in an episode
    /// that never gets to a tool.
    fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionStart"],
            Self::Codex => &["PreToolUse", "PostToolUse", "Stop", "SessionStart"],
            Self::Gemini => &["BeforeTool", "AfterTool", "AfterAgent", "SessionStart"],
        }
    }

    /// The files that can turn its hooks off, the strongest first.
    fn switches(self, project: &Project) -> Vec<PathBuf> {
        let (shared, users) = match self {
            Self::Claude => {
                (Some(".claude/settings.json"), home::folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"))
            }
            Self::Codex => (Some(".codex/config.toml"), home::folder("CODEX_HOME", ".codex").join("config.toml")),
            Self::Gemini => (None, home::folder("GEMINI_CLI_HOME", "").join(".gemini/settings.json")),
        };
        [self.settings(project)].into_iter().chain(shared.map(|file| project.root.join(file))).chain([users]).collect()
    }

    /// The handler for `event`. It names the program in full, since Codex and cron each have a `PATH` of their own.
    fn handler(self, event: &str, program: &Path, always: bool) -> CstInputValue {
        let guards = event == self.events()[0];
        // Exit 2 denies a tool call. At any other event it would hide a result, or keep the agent from ever stopping.
        let on_failure = match (guards, always) {
            (true, true) => "exit 2",
            (true, false) => "test -z \"$NIGHTSHIFT_EPISODE\" || exit 2",
            (false, _) => "exit 1",
        };
        let flag = if always { " --always" } else { "" };
        let command = format!("{}{flag} || {on_failure}", text::shell_word(&program.to_string_lossy()));
        let mut fields = vec![("type", "command"), ("command", &command)];
        match self {
            Self::Claude if guards => fields.push(("onFailure", "block")),
            Self::Gemini => fields.push(("name", PROGRAM)),
            _ => {}
        }
        CstInputValue::Object(fields.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// Every file by which an agent could be rid of the hook.
pub fn switches(project: &Project) -> Vec<PathBuf> {
    [Agent::Claude, Agent::Codex, Agent::Gemini].iter().flat_map(|agent| agent.switches(project)).collect()
}

/// Merges the hook into the project's settings for `agent`, and says whether that changed them. With `always` it
/// also answers outside episodes.
pub fn install(project: &Project, agent: Agent, always: bool) -> Result<bool> {
    let program = std::env::current_exe().doing("find", PROGRAM)?.with_file_name(PROGRAM);
    program.metadata().doing("find", &program)?;
    let settings = open_to_change(project, agent)?;
    for event in agent.events() {
        let (handler, mut ours) = (agent.handler(event, &program, always), settings.handlers(event).into_iter());
        match ours.next() {
            // Where it stands, and with what the person has added: Codex's trust goes by position.
            Some(installed) => file::merge(&installed.object, handler),
            None => settings.add(event, handler)?,
        }
        ours.for_each(file::Handler::remove);
    }
    settings.save()
}

/// Takes the hook out of the project's settings for `agent`, and says whether it was there.
pub fn uninstall(project: &Project, agent: Agent) -> Result<bool> {
    let settings = open_to_change(project, agent)?;
    settings.remove_all();
    settings.save()
}

fn open_to_change(project: &Project, agent: Agent) -> Result<Settings> {
    if project::inside_episode() {
        return Err(Error::refused("only a person may change the hook; log what you need with `nightlog blocked`"));
    }
    Settings::read(&agent.settings(project), agent)
}

/// The program that a handler runs, if it is this one.
fn our_program(handler: &CstObject) -> Option<PathBuf> {
    let command = handler.to_serde_value()?["command"].as_str()?.to_owned();
    let tokens = Some(command).filter(|it| it.len() < 8192).and_then(|it| brush_parser::tokenize_str(&it).ok())?;
    Some(PathBuf::from(brush_parser::unquote_str(tokens.first()?.to_str()))).filter(|path| path.ends_with(PROGRAM))
}
