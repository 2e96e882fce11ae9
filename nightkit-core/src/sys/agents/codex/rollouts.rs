//! Codex's rollout files, which have the model and the counts of each call.

use std::path::{Path, PathBuf};

use chrono::{Local, TimeDelta};
use serde_json::Value;

use super::config_folder;
use crate::base::clock::{self, Time};
use crate::model::run::Tokens;
use crate::sys::agents::events::{AgentEvent, ModelCall, Usage};
use crate::sys::agents::json::{self, count};
use crate::sys::agents::reading::{Transcript, TranscriptContext, TranscriptEvents};

/// A rollout lies in the folder of the day on which its thread began.
pub fn folders(sessions: &[&str]) -> Vec<PathBuf> {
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

pub fn read_line(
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
    let session = transcript
        .session
        .clone()
        .or_else(|| thread_in_file_name(&transcript.path, context))?;
    let mut events = Vec::new();
    let is_old = context.is_old(json::time(&line["timestamp"]));
    match (line["type"].as_str(), payload["type"].as_str()) {
        (Some("turn_context"), _) => {
            transcript.model = json::text(&payload["model"]);
            if !transcript.is_subagent {
                events.push(AgentEvent::Model(transcript.model.clone()));
            }
        }
        (_, Some("thread_settings_applied")) => {
            transcript.service_tier = json::text(&payload["thread_settings"]["service_tier"]);
        }
        (Some("token_usage_record"), _) if !is_old => {
            events.extend(read_usage_record(line, transcript));
        }
        (_, Some("token_count")) => events.extend(read_token_count(line, transcript, context)),
        (_, Some("function_call_output")) if !is_old => {
            events.extend(read_sandbox_failure(&payload["output"]));
        }
        _ => {}
    }
    Some(TranscriptEvents { session, events })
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
        let is_related =
            meta["id"] == known.id || meta["session_id"] == known.id || source.contains(known.id);
        if is_related && !known.id.is_empty() {
            return Some(known.id.into());
        }
    }
    let is_here = meta["cwd"]
        .as_str()
        .is_some_and(|cwd| Path::new(cwd) == context.cwd);
    if is_here && meta["originator"] == "codex_exec" {
        return json::text(&meta["session_id"]).or(json::text(&meta["id"]));
    }
    None
}

fn thread_in_file_name(path: &Path, context: &TranscriptContext) -> Option<String> {
    let path = path.to_string_lossy();
    let mut named = context.sessions.iter().filter(|known| known.is_named);
    named
        .find(|known| path.ends_with(&format!("-{}.jsonl", known.id)))
        .map(|known| known.id.into())
}

fn read_token_count(
    line: &Value,
    transcript: &mut Transcript,
    context: &TranscriptContext,
) -> Vec<AgentEvent> {
    let payload = &line["payload"];
    let at = json::time(&line["timestamp"]);
    let total = tokens(&payload["info"]["total_token_usage"]);
    let mut events = Vec::new();
    if total.total() > 0 && !transcript.is_subagent {
        events.push(AgentEvent::ConversationTokensSoFar(total));
        if context.is_old(at) {
            transcript.earlier_tokens = Some(total);
            events.push(AgentEvent::EarlierUsage(Some(Usage {
                tokens: total,
                ..Usage::default()
            })));
        }
    }
    if context.is_old(at) {
        return events;
    }
    for name in ["primary", "secondary"] {
        let window = &payload["rate_limits"][name];
        events.extend(AgentEvent::window(
            name,
            window["used_percent"].as_f64(),
            json::time(&window["resets_at"]),
        ));
    }
    // The same count is written again when only the limits have changed, so the total tells one
    // call from another.
    let is_new = total.total() > 0 && transcript.earlier_tokens != Some(total);
    if is_new && !transcript.records_each_call {
        let used = &payload["info"]["last_token_usage"];
        let call = model_call(line, transcript, &total.total().to_string(), used);
        events.push(call.map_or(AgentEvent::UncountedCall, AgentEvent::ModelCalled));
    }
    events
}

/// This line is written as soon as a call is answered, and `token_count` only when the call's
/// command has ended. Older versions have only that.
fn read_usage_record(line: &Value, transcript: &mut Transcript) -> Option<AgentEvent> {
    let payload = &line["payload"];
    let total = tokens(&payload["thread_token_usage"]).total();
    let name = format!("{total} {}", json::id(&payload["response_id"]));
    let mut call = model_call(line, transcript, &name, &payload["usage"])?;
    call.model = json::text(&payload["model"]).or(call.model);
    call.service_tier = json::text(&payload["service_tier"]).or(call.service_tier);
    transcript.records_each_call = true;
    Some(AgentEvent::ModelCalled(call))
}

/// `name` tells the call from the others of its file.
fn model_call(
    line: &Value,
    transcript: &Transcript,
    name: &str,
    used: &Value,
) -> Option<ModelCall> {
    let file = transcript.path.file_name().unwrap_or_default();
    let id = format!("{} {name}", file.display());
    Some(ModelCall {
        at: json::time(&line["timestamp"]),
        by_subagent: transcript.is_subagent,
        service_tier: transcript.service_tier.clone(),
        ..ModelCall::new(id, transcript.model.clone(), legible_tokens(used)?)
    })
}

/// When its sandbox cannot start, only the model is told, in place of the command's output.
fn read_sandbox_failure(output: &Value) -> Option<AgentEvent> {
    let (_, printed) = output.as_str()?.split_once("Output:\n")?;
    let line = printed.lines().next()?;
    let is_the_sandboxes = line.starts_with("bwrap: ") || line.starts_with("sandbox-exec: ");
    is_the_sandboxes.then(|| AgentEvent::SandboxFailed(line.into()))
}

/// Its tokens, if they can be read.
pub fn legible_tokens(used: &Value) -> Option<Tokens> {
    let others = ["cached_input_tokens", "cache_write_input_tokens"];
    json::is_legible(used, &["input_tokens"], &["output_tokens"], &others).then(|| tokens(used))
}

/// Its input includes what was cached, and its output includes the reasoning.
fn tokens(used: &Value) -> Tokens {
    let cache_read = count(&used["cached_input_tokens"]);
    let cache_write_5m = count(&used["cache_write_input_tokens"]);
    let input = count(&used["input_tokens"])
        .saturating_sub(cache_read)
        .saturating_sub(cache_write_5m);
    Tokens {
        input,
        output: count(&used["output_tokens"]),
        cache_read,
        cache_write_5m,
        cache_write_1h: 0,
    }
}
