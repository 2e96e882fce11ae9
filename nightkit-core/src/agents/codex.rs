//! Codex. `codex exec --json` prints events, but only its rollout files have the model and the counts of each call.

use std::path::{Path, PathBuf};

use chrono::{Local, TimeDelta};
use serde_json::Value;

use super::events::{AgentEvent, AgentFailure, ModelCall, ToolCall, Usage};
use super::json::{self, count};
use super::reading::{OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents};
use super::traits::AgentCli;
use crate::clock::{self, Time};
use crate::home;
use crate::run::Tokens;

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

    fn hook_settings(&self) -> &'static str {
        ".codex/hooks.json"
    }
}

fn config_folder() -> PathBuf {
    home::folder("CODEX_HOME", ".codex")
}

impl ReadOutput for Codex {
    fn is_own_output(&self, object: &Value) -> bool {
        matches!(object["type"].as_str(), Some("thread.started" | "turn.completed" | "turn.failed"))
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        let kind = object["type"].as_str().unwrap_or_default();
        ["thread.", "turn.", "item.", "error"].iter().any(|start| kind.starts_with(start))
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let events = match object["type"].as_str() {
            Some("thread.started" | "turn.started") => vec![AgentEvent::Working],
            Some("error") => Vec::from_iter(json::text(&object["message"]).map(AgentEvent::Error)),
            Some("turn.failed") => {
                let words = json::text(&object["error"]["message"]).unwrap_or("the turn failed".into());
                vec![AgentEvent::Failed(AgentFailure { words, ..AgentFailure::default() })]
            }
            Some("turn.completed") => {
                let total = AgentEvent::ConversationTokens(tokens(&object["usage"]));
                vec![total, AgentEvent::Answered, AgentEvent::Succeeded]
            }
            _ => read_item(&object["item"]),
        };
        OutputEvents { session: object["thread_id"].as_str().map(String::from), is_streamed: true, events }
    }

    fn result_marks(&self) -> &'static [&'static str] {
        &[r#""type":"turn.failed""#]
    }

    /// It ends with "tokens used", and the number on a line of its own.
    fn read_plain_line(&self, line: &str) -> Option<PlainLine> {
        let is_number = line.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
        (is_number || line == "tokens used").then_some(PlainLine::SignOff)
    }

    /// A rollout lies in the folder of the day on which its thread began.
    fn transcript_folders(&self, _cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let now = clock::now();
        let mut times = vec![now, now - TimeDelta::days(1)];
        times.extend(sessions.iter().filter_map(|id| start_of_thread(id)));
        let root = config_folder().join("sessions");
        let mut folders = Vec::new();
        for time in times {
            for day in [time.date_naive(), time.with_timezone(&Local).date_naive()] {
                folders.push(root.join(day.format("%Y/%m/%d").to_string()));
            }
        }
        folders
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        let payload = &line["payload"];
        if line["type"] == "session_meta" && transcript.session.is_none() {
            transcript.session = owning_thread(payload, context);
            transcript.is_subagent = transcript.session != json::text(&payload["id"]);
            return None;
        }
        let session = transcript.session.clone().or_else(|| thread_in_file_name(&transcript.path, context))?;
        let mut events = Vec::new();
        if line["type"] == "turn_context" {
            transcript.model = json::text(&payload["model"]);
            if !transcript.is_subagent {
                events.push(AgentEvent::Model(transcript.model.clone()));
            }
        }
        if payload["type"] == "token_count" {
            events.extend(read_token_count(line, transcript, context));
        }
        Some(TranscriptEvents { session, events })
    }
}

fn read_item(item: &Value) -> Vec<AgentEvent> {
    // An item of type error is only a warning.
    if !item.is_object() || item["type"] == "error" {
        return Vec::new();
    }
    let call = match item["type"].as_str() {
        Some("command_execution") => ToolCall::new(&item["id"], "", item),
        Some("file_change") => ToolCall::new(&item["id"], "edit", &item["changes"][0]),
        _ => return vec![AgentEvent::Answered],
    };
    vec![AgentEvent::Answered, AgentEvent::ToolCalled(call)]
}

/// A thread's id is a UUID that begins with the time in milliseconds.
fn start_of_thread(id: &str) -> Option<Time> {
    let digits = id.get(..13)?.replace('-', "");
    Time::from_timestamp_millis(i64::from_str_radix(&digits, 16).ok()?)
}

/// A rollout is a known thread's, or its subagent's, or that of a `codex exec` in this folder.
fn owning_thread(meta: &Value, context: &TranscriptContext) -> Option<String> {
    let source = meta["source"].to_string();
    for known in &context.sessions {
        let is_related = meta["id"] == known.id || meta["session_id"] == known.id || source.contains(known.id);
        if is_related && !known.id.is_empty() {
            return Some(known.id.into());
        }
    }
    let is_here = meta["cwd"].as_str().is_some_and(|cwd| Path::new(cwd) == context.cwd);
    if is_here && meta["originator"] == "codex_exec" {
        return json::text(&meta["session_id"]).or(json::text(&meta["id"]));
    }
    None
}

fn thread_in_file_name(path: &Path, context: &TranscriptContext) -> Option<String> {
    let path = path.to_string_lossy();
    let mut named = context.sessions.iter().filter(|known| known.is_named);
    named.find(|known| path.ends_with(&format!("-{}.jsonl", known.id))).map(|known| known.id.into())
}

fn read_token_count(line: &Value, transcript: &mut Transcript, context: &TranscriptContext) -> Vec<AgentEvent> {
    let payload = &line["payload"];
    let at = json::time(&line["timestamp"]);
    let total = tokens(&payload["info"]["total_token_usage"]);
    let mut events = Vec::new();
    if total.total() > 0 && !transcript.is_subagent {
        events.push(AgentEvent::ConversationTokensSoFar(total));
        if context.is_old(at) {
            transcript.earlier_tokens = Some(total);
            events.push(AgentEvent::EarlierUsage(Some(Usage { tokens: total, ..Usage::default() })));
        }
    }
    if context.is_old(at) {
        return events;
    }
    for name in ["primary", "secondary"] {
        let window = &payload["rate_limits"][name];
        events.extend(AgentEvent::window(name, window["used_percent"].as_f64(), json::time(&window["resets_at"])));
    }
    // The same count is written again when only the limits have changed, so the total tells one call from another.
    if total.total() > 0 && transcript.earlier_tokens != Some(total) {
        let id = format!("{} {}", transcript.path.file_name().unwrap_or_default().display(), total.total());
        let call = ModelCall::new(id, transcript.model.clone(), tokens(&payload["info"]["last_token_usage"]));
        events.push(AgentEvent::ModelCalled(ModelCall { at, by_subagent: transcript.is_subagent, ..call }));
    }
    events
}

/// Its input includes what was cached, and its output includes the reasoning.
fn tokens(used: &Value) -> Tokens {
    let cache_read = count(&used["cached_input_tokens"]);
    let cache_write_5m = count(&used["cache_write_input_tokens"]);
    let input = count(&used["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write_5m);
    Tokens { input, output: count(&used["output_tokens"]), cache_read, cache_write_5m, cache_write_1h: 0 }
}
