//! OpenCode. `run --format json` prints each step of the main conversation. Its subagents' steps,
//! its model and its waits show only through the hook, which is the plugin in `opencode.js`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, Blocker, ModelCall, ToolCall};
use super::hooks::{self, HOOK_NAME, HookEvent, HookObstacle, Hooks, InstalledHook, ToolKind};
use super::json::{self, count};
use super::reading::{OutputEvents, ReadOutput};
use super::setup::{self, NightCommand, NightNeeds, NightScript, SetUp};
use crate::Result;
use crate::base::{home, text};
use crate::model::run::{Outcome, Tokens};

pub struct OpenCode;

impl AgentCli for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn headless_subcommand(&self) -> Option<&'static str> {
        Some("run")
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for OpenCode {
    /// With no title it asks a model for one, in a call that it reports nowhere.
    fn night_command(&self, _needs: &NightNeeds) -> NightCommand {
        NightCommand::unrestricted("opencode run --format json --auto --title night")
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        if !setup::has_value(script, "--format", "json") {
            return Some("OpenCode reports its cost only with --format json; add that");
        }
        if !script.has_flag("--auto") {
            return Some(
                "OpenCode stops at the first permission that it would ask for; add --auto",
            );
        }
        None
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &["**/.opencode/plugins/nighthook.js"]
    }

    fn prices_known_models(&self) -> bool {
        true
    }
}

impl Hooks for OpenCode {
    fn settings_file(&self) -> &'static str {
        ".opencode/plugins/nighthook.js"
    }

    fn plugin(&self) -> Option<&'static str> {
        Some(include_str!("opencode.js"))
    }

    fn user_config(&self) -> PathBuf {
        home::folder("XDG_CONFIG_HOME", ".config").join("opencode/opencode.json")
    }

    fn events(&self) -> &'static [HookEvent] {
        hooks::USUAL_EVENTS
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "bash" => Some(ToolKind::Shell(&["command"])),
            "write" | "edit" => Some(ToolKind::FileWrite(&["filePath"])),
            "apply_patch" => Some(ToolKind::Patch(&["patchText"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    fn obstacle_in_settings(&self, _hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        Ok(None)
    }

    fn obstacle_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        script.has_flag("--pure").then_some(
            "OpenCode skips the hook when it is given --pure; take that out of the script",
        )
    }
}

impl ReadOutput for OpenCode {
    fn is_own_output(&self, object: &Value) -> bool {
        object["sessionID"].is_string() && object["type"].is_string()
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        object["type"] == "step_finish"
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let part = &object["part"];
        let events = match object["type"].as_str() {
            Some("step_start") => vec![AgentEvent::Working],
            Some("text" | "reasoning") => vec![AgentEvent::Working, AgentEvent::Answered],
            Some("tool_use") => read_tool_use(part),
            Some("step_finish") => read_step(part),
            Some("error") => vec![AgentEvent::Working, read_error(&object["error"])],
            Some("nighthook_call") => vec![
                AgentEvent::Model(json::text(&object["model"])),
                AgentEvent::Working,
            ],
            Some("nighthook_subagent_step") => vec![read_subagent_step(object)],
            Some("nighthook_retry") => read_retry(object),
            _ => Vec::new(),
        };
        OutputEvents {
            session: json::text(&object["sessionID"]),
            is_streamed: true,
            events,
        }
    }

    fn call_mark(&self) -> Option<&'static str> {
        Some(r#"{"type":"step_finish""#)
    }
}

/// It comes when the tool has ended.
fn read_tool_use(part: &Value) -> Vec<AgentEvent> {
    let state = &part["state"];
    let tool = part["tool"].as_str().unwrap_or_default();
    let call = ToolCall::new(&part["callID"], tool, &state["input"]);
    let id = call.id.clone();
    let mut events = vec![AgentEvent::Answered, AgentEvent::ToolCalled(call)];

    let error = state["error"].as_str().unwrap_or_default();
    if error.starts_with("The user rejected permission")
        || error.starts_with("The user has specified a rule")
    {
        let by = Blocker::Permissions;
        events.push(AgentEvent::ToolBlocked { id, by });
    }
    // The plugin marks the subagents whose steps it has reported.
    if tool == "task" && state["status"] == "completed" && state["metadata"][HOOK_NAME] != true {
        events.push(AgentEvent::UncountedCall);
    }
    events
}

fn read_step(part: &Value) -> Vec<AgentEvent> {
    let mut events = vec![AgentEvent::call(model_call(part))];
    match part["reason"].as_str() {
        Some("stop" | "other") => events.push(AgentEvent::Succeeded),
        Some(reason @ ("length" | "content-filter")) => {
            events.push(AgentEvent::Setback(AgentFailure::reply_cut_short(reason)))
        }
        _ => {}
    }
    events
}

fn read_subagent_step(object: &Value) -> AgentEvent {
    AgentEvent::call(model_call(&object["part"]).map(|call| ModelCall {
        model: json::text(&object["model"]),
        by_subagent: true,
        ..call
    }))
}

/// The input leaves out what was cached, and the output leaves out the reasoning.
fn model_call(part: &Value) -> Option<ModelCall> {
    let used = &part["tokens"];
    let tokens = Tokens {
        input: json::needed_count(&used["input"])?,
        output: json::needed_count(&used["output"])?.saturating_add(count(&used["reasoning"])),
        cache_read: count(&used["cache"]["read"]),
        cache_write_5m: count(&used["cache"]["write"]),
        cache_write_1h: 0,
    };
    let id = json::text(&part["id"]).unwrap_or_else(|| text::digest(part.to_string()));
    Some(ModelCall {
        own_price: json::price(&part["cost"]),
        ..ModelCall::new(id, None, tokens)
    })
}

/// No error is final: after a full context it compacts and goes on.
fn read_error(error: &Value) -> AgentEvent {
    let outcome = match error["name"].as_str() {
        Some("ProviderAuthError") => Some(Outcome::Fatal),
        Some("ContextOverflowError" | "MessageAbortedError") => Some(Outcome::Failed),
        _ => None,
    };
    let words = json::text(&error["data"]["message"])
        .or(json::text(&error["name"]))
        .unwrap_or("it ended with an error".into());
    AgentEvent::Setback(AgentFailure {
        outcome,
        status: error["data"]["statusCode"].as_u64(),
        words,
    })
}

/// Its own waits are short. A long one is the provider's `retry-after`, whatever the words say.
fn read_retry(object: &Value) -> Vec<AgentEvent> {
    let failure = AgentFailure {
        outcome: Some(Outcome::RateLimited),
        status: None,
        words: json::text(&object["message"]).unwrap_or_default(),
    };
    let wait = Duration::from_millis(count(&object["delayMs"]));
    vec![AgentEvent::Setback(failure), AgentEvent::RetriesIn(wait)]
}
