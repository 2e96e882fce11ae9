//! What Claude Code prints: `stream-json`, or `json` with or without `--verbose`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::usage::{self, NO_MODEL, model_call, tokens};
use super::{Claude, transcripts};
use crate::model::run::Outcome;
use crate::sys::agents::events::{AgentEvent, AgentFailure, Blocker, ModelCall, ToolCall};
use crate::sys::agents::json;
use crate::sys::agents::reading::{
    OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents,
};

impl ReadOutput for Claude {
    fn is_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("system") => object["subtype"].is_string() && object["session_id"].is_string(),
            Some("assistant") => object["message"].is_object(),
            Some("result") => object["subtype"].is_string() || object["is_error"].is_boolean(),
            Some("rate_limit_event") => object["rate_limit_info"].is_object(),
            Some("stream_event") => object["event"].is_object(),
            _ => false,
        }
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        object["type"] == "user" && !read_hook_denials(object).is_empty()
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let events = match object["type"].as_str() {
            Some("system") => read_system(object),
            Some("assistant") => read_reply(object),
            Some("user") => read_hook_denials(object),
            Some("rate_limit_event") => read_limits(&object["rate_limit_info"]),
            Some("stream_event") => read_partial_message(object),
            Some("result") => read_result(object),
            _ => Vec::new(),
        };
        OutputEvents {
            session: object["session_id"].as_str().map(String::from),
            is_streamed: object["type"] != "result",
            events,
        }
    }

    fn result_marks(&self) -> &'static [&'static str] {
        &[
            r#""type":"result""#,
            r#""is_error":"#,
            r#""total_cost_usd":"#,
        ]
    }

    fn read_plain_line(&self, line: &str) -> Option<PlainLine> {
        (line == "Execution error").then_some(PlainLine::Interrupted)
    }

    fn reports_cache_life(&self) -> bool {
        true
    }

    fn transcript_folders(&self, cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        transcripts::folders(cwd, sessions)
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        transcripts::read_line(line, transcript, context)
    }
}

fn read_system(object: &Value) -> Vec<AgentEvent> {
    match object["subtype"].as_str() {
        Some("init") => vec![
            AgentEvent::Model(json::text(&object["model"])),
            AgentEvent::Working,
        ],
        Some("background_tasks_changed") => vec![AgentEvent::BackgroundTasks(
            json::elements(&object["tasks"]).len(),
        )],
        Some("permission_denied") => {
            let by = if object["decision_reason_type"] == "hook" {
                Blocker::hook_that_said(object["message"].as_str().unwrap_or_default())
            } else {
                Blocker::Permissions
            };
            vec![AgentEvent::ToolBlocked {
                id: json::id(&object["tool_use_id"]),
                by,
            }]
        }
        _ => Vec::new(),
    }
}

fn read_reply(object: &Value) -> Vec<AgentEvent> {
    let error = match object["error"].as_str() {
        Some("authentication_failed" | "billing_error" | "model_not_found") => Some(Outcome::Fatal),
        Some("rate_limit") => Some(Outcome::RateLimited),
        Some("server_error") => Some(Outcome::Overloaded),
        _ => None,
    };
    let mut events = vec![AgentEvent::ReplyError(error)];
    let message = &object["message"];
    if message["model"] == NO_MODEL {
        return events;
    }
    events.extend([AgentEvent::Working, AgentEvent::Answered]);
    for block in json::elements(&message["content"]) {
        if block["type"] == "tool_use" {
            let tool = block["name"].as_str().unwrap_or_default();
            events.push(AgentEvent::ToolCalled(ToolCall::new(
                &block["id"],
                tool,
                &block["input"],
            )));
        }
    }
    if let Some(call) = model_call(message) {
        let by_subagent = object["parent_tool_use_id"].is_string();
        events.push(AgentEvent::ModelCalled(ModelCall {
            by_subagent,
            ..call
        }));
    } else if message["usage"].is_object() {
        events.push(AgentEvent::UncountedCall);
    }
    events
}

/// A hook's denial shows only in the tool's result, which goes back to the model as a user's
/// message.
fn read_hook_denials(object: &Value) -> Vec<AgentEvent> {
    let mut events = Vec::new();
    for block in json::elements(&object["message"]["content"]) {
        let reason = block["content"].as_str().unwrap_or_default();
        if block["is_error"] == true && reason.starts_with("PreToolUse:") {
            let by = Blocker::hook_that_said(reason);
            events.push(AgentEvent::ToolBlocked {
                id: json::id(&block["tool_use_id"]),
                by,
            });
        }
    }
    events
}

/// Healthy runs send these too, and may say that overage is "rejected". Only `status` means a
/// limit.
fn read_limits(info: &Value) -> Vec<AgentEvent> {
    let mut events = Vec::new();
    let is_overage = info["isUsingOverage"] == true;
    if is_overage {
        events.push(AgentEvent::Overage);
    }
    if is_overage || info["status"] == "rejected" {
        events.push(AgentEvent::LimitReached {
            resets_at: json::time(&info["resetsAt"]),
        });
    } else {
        events.push(AgentEvent::WithinLimits);
    }
    if let Some(name) = info["rateLimitType"].as_str() {
        events.extend(read_window(name, info));
    }
    for (name, window) in json::fields(&info["unifiedWindows"]) {
        events.extend(read_window(name, window));
    }
    events
}

fn read_window(name: &str, window: &Value) -> Option<AgentEvent> {
    let percent = window["utilization"].as_f64().map(|share| share * 100.0);
    AgentEvent::window(name, percent, json::time(&window["resetsAt"]))
}

/// With partial messages the stream has the final count of output tokens too.
fn read_partial_message(object: &Value) -> Vec<AgentEvent> {
    let partial = &object["event"];
    match json::text(&object["api_message_id"]) {
        Some(id) if partial["type"] == "message_delta" => {
            vec![AgentEvent::ModelCalled(ModelCall::new(
                id,
                None,
                tokens(&partial["usage"]),
            ))]
        }
        _ => Vec::new(),
    }
}

fn read_result(result: &Value) -> Vec<AgentEvent> {
    let mut events = Vec::from_iter(usage::read_totals(result));
    events.push(AgentEvent::denials_of_result(result));
    if let Some(failure) = failure(result) {
        events.push(AgentEvent::Failed(failure));
        return events;
    }
    if result["total_cost_usd"].is_null() {
        events.push(AgentEvent::Answered);
    }
    events.push(AgentEvent::Succeeded);
    if usage::made_no_call(result) {
        // No model wrote these words, so they may be an error's.
        events.extend(json::text(&result["result"]).map(AgentEvent::Error));
    }
    events
}

/// The error with which a result's text ends, as in `…[API Error: 401 no key]`. Some agents that
/// print these events call that a success.
fn trailing_error(text: &str) -> Option<&str> {
    let error = text[text.rfind("[API Error: ")?..].trim_end();
    error.ends_with(']').then_some(error)
}

fn failure(result: &Value) -> Option<AgentFailure> {
    let subtype = result["subtype"].as_str().unwrap_or("success");
    let status = result["api_error_status"].as_u64();
    if result["is_error"] != true && subtype == "success" {
        return Some(AgentFailure {
            outcome: None,
            status,
            words: trailing_error(result["result"].as_str()?)?.into(),
        });
    }
    let outcome = match (
        result["terminal_reason"].as_str(),
        result["api_error"].as_str(),
    ) {
        _ if subtype.starts_with("error_max_turns") || subtype.starts_with("error_max_budget") => {
            Some(Outcome::Budget)
        }
        (Some("max_turns" | "budget_exhausted"), _) => Some(Outcome::Budget),
        (Some("prompt_too_long" | "aborted_tools" | "aborted_streaming"), _) => {
            Some(Outcome::Failed)
        }
        (_, Some("no_credential" | "token_revoked")) => Some(Outcome::Fatal),
        (_, Some("usage_limit_reached")) => Some(Outcome::RateLimited),
        (_, Some("connection_failed")) => Some(Outcome::Overloaded),
        _ => None,
    };
    let words = json::text(&result["result"])
        .or(json::text(&result["errors"][0]))
        .unwrap_or(subtype.replace('_', " "));
    Some(AgentFailure {
        outcome,
        status,
        words,
    })
}
