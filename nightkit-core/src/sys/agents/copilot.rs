//! GitHub Copilot CLI. `--output-format json` prints its events without their counts, which are in
//! its session's file.
//!
//! The output names that session only in its last line. So each prompt is taken for a conversation
//! of its own, known by the id of its event, which the output and the file have in common.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, Blocker, ModelCall, ToolCall};
use super::hooks::{self, HookEvent, HookObstacle, Hooks, InstalledHook, ToolKind};
use super::json::{self, count};
use super::reading::{
    OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents,
    subfolders,
};
use super::setup::{self, NightCommand, NightNeeds, NightScript, Permission, SetUp};
use crate::Result;
use crate::base::{home, text};
use crate::model::run::{Outcome, Tokens};

/// A session's folder that has been left alone for this long is not searched.
const OLD_SESSION: Duration = Duration::from_hours(1);

pub struct Copilot;

impl AgentCli for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for Copilot {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let first_line = "copilot --output-format json --trust-folder --no-ask-user --no-auto-update --allow-tool write";
        NightCommand::with_listed_commands(first_line, self, needs)
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        let rule = match permission {
            Permission::Command(prefix) => format!("shell({prefix}:*)"),
            Permission::Tool("create" | "edit" | "apply_patch") => "write".into(),
            Permission::Tool(_) => return None,
        };
        Some(format!("--allow-tool {}", text::shell_word(&rule)))
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let grants = ["--allow-all", "--allow-tool", "--yolo", "COPILOT_ALLOW_ALL"];
        if grants.iter().any(|grant| script.mentions(grant)) {
            return None;
        }
        Some("Copilot CLI denies every command that it would ask about; add --allow-tool for each")
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &["**/.github/hooks/nighthook.json"]
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("COPILOT_MODEL")
    }
}

fn config_folder() -> PathBuf {
    home::folder("COPILOT_HOME", ".copilot")
}

impl Hooks for Copilot {
    fn settings_file(&self) -> &'static str {
        ".github/hooks/nighthook.json"
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("settings.json")
    }

    fn allows_comments(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [HookEvent] {
        hooks::USUAL_EVENTS
    }

    /// It gives its tools the names of Claude Code's, and keeps its own input.
    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "Bash" => Some(ToolKind::Shell(&["command"])),
            "Write" | "Edit" => Some(ToolKind::FileWrite(&["path"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    /// The other agents call a tool's result `tool_response`.
    fn own_remark(&self, call: &Value, message: &str) -> Option<Value> {
        call.get("tool_result")?;
        Some(json!({"additionalContext": message}))
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        if let Some(obstacle) = hooks::disabled_by_settings(self, self.title(), hook)? {
            return Ok(Some(obstacle));
        }
        Ok(Some(HookObstacle::Untrusted {
            message: "Copilot CLI skips the hook in a folder that it does not trust; give it \
                      --trust-folder for the night",
            granted_by: "--trust-folder",
        }))
    }
}

impl ReadOutput for Copilot {
    fn is_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("user.message" | "assistant.message" | "session.error") => {
                object["data"].is_object()
            }
            Some("result") => object["sessionId"].is_string() && object["exitCode"].is_number(),
            _ => false,
        }
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        matches!(
            object["type"].as_str(),
            Some("assistant.turn_start" | "tool.execution_start" | "tool.execution_complete")
        )
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let data = &object["data"];
        let events = match object["type"].as_str() {
            Some("user.message" | "assistant.turn_start") => vec![AgentEvent::Working],
            Some("assistant.message") => vec![AgentEvent::Answered],
            Some("tool.execution_start") => {
                let tool = data["toolName"].as_str().unwrap_or_default();
                let call = ToolCall::new(&data["toolCallId"], tool, &data["arguments"]);
                vec![AgentEvent::Answered, AgentEvent::ToolCalled(call)]
            }
            Some("tool.execution_complete") => Vec::from_iter(read_blocked_tool(data)),
            Some("session.error") if !is_subagents(object) => vec![read_error(data)],
            Some("result") if object["exitCode"] == 0 => {
                vec![AgentEvent::Answered, AgentEvent::Succeeded]
            }
            _ => Vec::new(),
        };
        OutputEvents {
            session: prompt_id(object),
            is_streamed: true,
            events,
        }
    }

    fn read_plain_line(&self, line: &str) -> Option<PlainLine> {
        (line == "Error: No authentication information found.").then_some(PlainLine::NotLoggedIn)
    }

    fn call_mark(&self) -> Option<&'static str> {
        Some(r#"{"type":"session.usage_record""#)
    }

    fn transcript_folders(&self, _cwd: &Path, _sessions: &[&str]) -> Vec<PathBuf> {
        let sessions = config_folder().join("session-state");
        let mut folders = subfolders(&sessions);
        folders.retain(|folder| !is_old(&folder.join("events.jsonl")));
        folders.push(sessions);
        folders
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        if let Some(cwd) = line["data"]["context"]["cwd"].as_str() {
            transcript.is_in_this_folder = Path::new(cwd) == context.cwd;
        }
        let at = json::time(&line["timestamp"]);
        if context.is_old(at) {
            return None;
        }
        if let Some(id) = prompt_id(line) {
            let is_known = context.sessions.iter().any(|known| known.id == id);
            transcript.session = (is_known || transcript.is_in_this_folder).then_some(id);
        }
        if line["type"] != "session.usage_record" {
            return None;
        }
        let call = model_call(line).map(|call| ModelCall { at, ..call });
        Some(TranscriptEvents {
            session: transcript.session.clone()?,
            events: vec![AgentEvent::call(call)],
        })
    }
}

/// A file that is missing may be about to appear.
fn is_old(file: &Path) -> bool {
    let Ok(modified) = file.metadata().and_then(|file| file.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|age| age > OLD_SESSION)
}

fn is_subagents(event: &Value) -> bool {
    event["agentId"].is_string()
}

fn prompt_id(event: &Value) -> Option<String> {
    if event["type"] != "user.message" || is_subagents(event) {
        return None;
    }
    json::text(&event["id"])
}

fn read_blocked_tool(data: &Value) -> Option<AgentEvent> {
    if data["error"]["code"] != "denied" {
        return None;
    }
    let reason = data["error"]["message"].as_str().unwrap_or_default();
    let by = if reason.starts_with("Denied by preToolUse hook") {
        Blocker::hook_that_said(reason)
    } else {
        Blocker::Permissions
    };
    let id = json::id(&data["toolCallId"]);
    Some(AgentEvent::ToolBlocked { id, by })
}

/// It comes once its retries are used up.
fn read_error(data: &Value) -> AgentEvent {
    let words = json::text(&data["message"]).unwrap_or("it ended with an error".into());
    let outcome = match data["errorType"].as_str() {
        Some("authentication") => Some(Outcome::Fatal),
        Some("rate_limit") => Some(Outcome::RateLimited),
        _ if words.starts_with("Could not connect to ") => Some(Outcome::Overloaded),
        _ => None,
    };
    AgentEvent::Failed(AgentFailure {
        outcome,
        status: data["statusCode"].as_u64(),
        words,
    })
}

/// The input includes what was cached, and the output includes the reasoning.
fn model_call(record: &Value) -> Option<ModelCall> {
    let used = &record["data"]["usage"];
    let cached = Tokens {
        cache_read: count(&used["cacheReadTokens"]),
        cache_write_5m: count(&used["cacheWriteTokens"]),
        ..Tokens::default()
    };
    let tokens = Tokens {
        input: json::needed_count(&used["inputTokens"])?.saturating_sub(cached.total()),
        output: json::needed_count(&used["outputTokens"])?,
        ..cached
    };
    let id = json::text(&record["id"])?;
    Some(ModelCall {
        by_subagent: is_subagents(record),
        ..ModelCall::new(id, json::text(&used["model"]), tokens)
    })
}
