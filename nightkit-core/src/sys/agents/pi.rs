//! pi. `--mode json` prints each call with its price, and exits 0 whatever has happened. Its hook
//! is the extension in `pi.js`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, ModelCall, ToolCall};
use super::hooks::{self, HookEvent, HookObstacle, Hooks, InstalledHook, ToolKind};
use super::json::{self, count};
use super::reading::{OutputEvents, PlainLine, ReadOutput};
use super::setup::{self, LoginQuestion, NightCommand, NightNeeds, NightScript, SetUp};
use crate::Result;
use crate::base::{home, text};
use crate::model::run::Tokens;

pub struct Pi;

impl AgentCli for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for Pi {
    fn night_command(&self, _needs: &NightNeeds) -> NightCommand {
        NightCommand::unrestricted("pi -p --mode json --approve")
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        if setup::has_value(script, "--mode", "json") {
            return None;
        }
        Some("pi reports its cost only with --mode json; add that")
    }

    /// An extension may bring a provider of its own, and the project's load only with `--approve`.
    fn login_question(&self, script: &dyn NightScript) -> Option<LoginQuestion> {
        let other_ways_in = ["--api-key", "--extension", "-e"];
        if other_ways_in.iter().any(|flag| script.has_flag(flag)) {
            return None;
        }
        let arguments: &[&str] = if script.has_flag("--approve") {
            &["--approve", "--list-models"]
        } else {
            &["--list-models"]
        };
        Some(LoginQuestion {
            arguments,
            denial: "No models available",
            login: "run `pi`, and there `/login`",
        })
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &["**/.pi/extensions/nighthook.js"]
    }

    fn prices_known_models(&self) -> bool {
        true
    }
}

impl Hooks for Pi {
    fn settings_file(&self) -> &'static str {
        ".pi/extensions/nighthook.js"
    }

    fn plugin(&self) -> Option<&'static str> {
        Some(include_str!("pi.js"))
    }

    fn user_config(&self) -> PathBuf {
        home::folder("PI_CODING_AGENT_DIR", ".pi/agent").join("settings.json")
    }

    fn events(&self) -> &'static [HookEvent] {
        hooks::USUAL_EVENTS
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "bash" => Some(ToolKind::Shell(&["command"])),
            "write" | "edit" => Some(ToolKind::FileWrite(&["path"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    fn obstacle_in_settings(&self, _hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        Ok(Some(HookObstacle::Untrusted {
            message: "pi skips the hook in a folder that it does not trust; give it --approve for \
                      the night",
            granted_by: "--approve",
        }))
    }

    fn obstacle_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let skips = script.has_flag("--no-extensions") || script.has_flag("-ne");
        skips.then_some(
            "pi skips the hook when it is given --no-extensions; take that out of the script",
        )
    }
}

impl ReadOutput for Pi {
    fn is_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("session") => object["id"].is_string() && object["cwd"].is_string(),
            Some("message_end") => object["message"]["stopReason"].is_string(),
            _ => false,
        }
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        matches!(
            object["type"].as_str(),
            Some(
                "turn_start"
                    | "message_end"
                    | "tool_execution_start"
                    | "compaction_end"
                    | "auto_retry_start"
                    | "agent_settled"
            )
        )
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let mut session = None;
        let events = match object["type"].as_str() {
            Some("session") => {
                session = json::text(&object["id"]);
                vec![AgentEvent::Working]
            }
            Some("turn_start") => vec![AgentEvent::Working],
            Some("message_end") => read_message(&object["message"]),
            Some("tool_execution_start") => {
                let tool = object["toolName"].as_str().unwrap_or_default();
                let call = ToolCall::new(&object["toolCallId"], tool, &object["args"]);
                vec![AgentEvent::Answered, AgentEvent::ToolCalled(call)]
            }
            Some("compaction_end") => read_side_call(&object["result"]),
            Some("auto_retry_start") => {
                let wait = Duration::from_millis(count(&object["delayMs"]));
                vec![AgentEvent::RetriesIn(wait)]
            }
            Some("agent_settled") if object["aborted"] != true => vec![AgentEvent::Finished],
            _ => Vec::new(),
        };
        OutputEvents {
            session,
            is_streamed: true,
            events,
        }
    }

    fn read_plain_line(&self, line: &str) -> Option<PlainLine> {
        line.starts_with("No API key found for ")
            .then_some(PlainLine::NotLoggedIn)
    }

    fn call_mark(&self) -> Option<&'static str> {
        Some(r#"{"type":"message_end","message":{"role":"assistant""#)
    }
}

/// Other events repeat a message, and only this one counts.
fn read_message(message: &Value) -> Vec<AgentEvent> {
    if message["role"] != "assistant" {
        return read_side_call(message);
    }
    let mut events = vec![AgentEvent::Model(json::text(&message["model"]))];
    let call = model_call(message);
    match message["stopReason"].as_str() {
        Some(reason @ ("error" | "aborted")) => {
            // A call that was turned away has no counts, and one that broke off may have some.
            let billed = call.filter(|call| call.tokens.total() > 0);
            events.extend(billed.map(AgentEvent::ModelCalled));
            let words = message["errorMessage"].as_str().unwrap_or(reason);
            let failure = AgentFailure::with_leading_status(words);
            events.push(AgentEvent::Setback(failure));
        }
        Some(reason @ "length") => events.extend([
            AgentEvent::call(call),
            AgentEvent::Setback(AgentFailure::reply_cut_short(reason)),
        ]),
        _ => events.push(AgentEvent::call(call)),
    }
    events
}

/// What a compaction has used, or a tool that calls a model, as a subagent does.
fn read_side_call(holder: &Value) -> Vec<AgentEvent> {
    if holder["usage"].is_null() {
        return Vec::new();
    }
    let call = model_call(holder).map(|call| ModelCall {
        by_subagent: true,
        ..call
    });
    vec![AgentEvent::call(call)]
}

/// The input leaves out what was cached, and the output includes the reasoning.
fn model_call(holder: &Value) -> Option<ModelCall> {
    let used = &holder["usage"];
    let tokens = Tokens {
        input: json::needed_count(&used["input"])?,
        output: json::needed_count(&used["output"])?,
        cache_read: count(&used["cacheRead"]),
        cache_write_5m: count(&used["cacheWrite"]),
        cache_write_1h: 0,
    };
    // Not every provider gives a reply an id, but each message has its own time.
    let id = text::digest(holder.to_string());
    Some(ModelCall {
        own_price: json::price(&used["cost"]["total"]),
        ..ModelCall::new(id, json::text(&holder["model"]), tokens)
    })
}
