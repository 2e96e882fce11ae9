//! What Gemini CLI prints, which is `stream-json`, or `json` with its errors on stderr, and the
//! chat files that it keeps.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Gemini, config_folder};
use crate::base::text;
use crate::model::run::{Outcome, Tokens};
use crate::sys::agents::events::{
    AgentEvent, AgentFailure, Blocker, ModelCall, ModelTokens, ToolCall,
};
use crate::sys::agents::json::{self, count};
use crate::sys::agents::reading::{
    OutputEvents, ReadOutput, Transcript, TranscriptContext, TranscriptEvents, is_safe_in_path,
    subfolders,
};

impl ReadOutput for Gemini {
    fn is_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("init") => object["session_id"].is_string() && object["model"].is_string(),
            Some("result") => object["status"].is_string() && object["stats"].is_object(),
            Some(_) => false,
            None => {
                let is_error = object["session_id"].is_string() && object["error"].is_object();
                is_error || object["stats"]["models"].is_object()
            }
        }
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("message" | "tool_use") => true,
            Some("tool_result") => read_blocked_tool(object).is_some(),
            Some("error") => object["message"].is_string(),
            Some("result") => object["status"].is_string(),
            _ => false,
        }
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let events = match object["type"].as_str() {
            Some("init") => vec![
                AgentEvent::Model(json::text(&object["model"])),
                AgentEvent::Working,
            ],
            Some("message") if object["role"] == "assistant" => {
                vec![AgentEvent::Working, AgentEvent::Answered]
            }
            Some("message") => Vec::new(),
            Some("tool_use") => {
                let tool = object["tool_name"].as_str().unwrap_or_default();
                let call = ToolCall::new(&object["tool_id"], tool, &object["parameters"]);
                vec![
                    AgentEvent::Working,
                    AgentEvent::Answered,
                    AgentEvent::ToolCalled(call),
                ]
            }
            Some("tool_result") => Vec::from_iter(read_blocked_tool(object)),
            Some("error") => Vec::from_iter(read_error(object)),
            _ => read_result(object),
        };
        OutputEvents {
            session: object["session_id"].as_str().map(String::from),
            is_streamed: object["type"].is_string(),
            events,
        }
    }

    fn result_marks(&self) -> &'static [&'static str] {
        &[r#""type":"result""#]
    }

    /// The exit code of an API error is its status modulo 256.
    fn status_of_exit(&self, code: i32) -> Option<u64> {
        [401, 403, 404, 429, 500, 502, 503, 504]
            .into_iter()
            .find(|status| *status % 256 == code as u64)
    }

    fn transcript_folders(&self, _cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let projects = config_folder().join("tmp");
        let mut folders = vec![projects.clone()];
        for project in subfolders(&projects) {
            let chats = project.join("chats");
            for session in sessions {
                if is_safe_in_path(session) && chats.join(session).is_dir() {
                    folders.push(chats.join(session));
                }
            }
            folders.push(chats);
        }
        folders
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        read_chat_header(line, transcript, context);
        let used = &line["tokens"];
        let at = json::time(&line["timestamp"]);
        if !used.is_object() || context.is_old(at) {
            return None;
        }
        let counts = TokenCounts {
            prompt: count(&used["input"]),
            cached: count(&used["cached"]),
            output: count(&used["output"]).saturating_add(count(&used["thoughts"])),
            total: count(&used["total"]),
        };
        let call = ModelCall::new(
            json::text(&line["id"])?,
            json::text(&line["model"]),
            // Counts that cannot be read are left to the result's totals.
            Some(counts.tokens()).filter(|tokens| tokens.total() > 0)?,
        );
        let call = ModelCall {
            at,
            by_subagent: transcript.is_subagent,
            ..call
        };
        Some(TranscriptEvents {
            session: transcript.session.clone()?,
            events: vec![AgentEvent::ModelCalled(call)],
        })
    }
}

/// The main chat lies in `chats`, and a subagent's in a folder that is named for the main chat's
/// session.
fn read_chat_header(line: &Value, transcript: &mut Transcript, context: &TranscriptContext) {
    let Some(own_id) = json::text(&line["sessionId"]) else {
        return;
    };
    let folder = transcript
        .path
        .parent()
        .and_then(Path::file_name)
        .map(|name| name.to_string_lossy());
    transcript.is_subagent = folder.as_deref() != Some("chats");
    let session = match folder {
        Some(folder) if transcript.is_subagent => folder.into_owned(),
        _ => own_id,
    };
    let hash_of_cwd = text::digest(context.cwd.as_os_str().as_encoded_bytes());
    let is_here = line["projectHash"]
        .as_str()
        .is_some_and(|hash| hash.starts_with(&hash_of_cwd));
    let is_known = context.sessions.iter().any(|known| known.id == session);
    transcript.session = (is_here || is_known).then_some(session);
}

fn read_blocked_tool(result: &Value) -> Option<AgentEvent> {
    let reason = result["error"]["message"].as_str().unwrap_or_default();
    let by = match result["error"]["type"].as_str()? {
        "policy_violation" if reason.starts_with("Tool execution blocked") => {
            Blocker::hook_that_said(reason)
        }
        // Without a rule that allows any of it, the shell is not among its tools at all.
        "tool_not_registered" if reason.contains("run_shell_command") => Blocker::Permissions,
        "policy_violation" => Blocker::Permissions,
        _ => return None,
    };
    Some(AgentEvent::ToolBlocked {
        id: json::id(&result["tool_id"]),
        by,
    })
}

/// The result that follows such an event has no words of its own, and may even be a success. A
/// warning is none, unless it is for a loop, which ends the work.
fn read_error(event: &Value) -> Option<AgentEvent> {
    let words = json::text(&event["message"])?;
    if event["severity"] == "warning" && !words.starts_with("Loop detected") {
        return None;
    }
    Some(AgentEvent::Setback(AgentFailure {
        outcome: words
            .starts_with("Maximum session turns")
            .then_some(Outcome::Budget),
        status: None,
        words,
    }))
}

fn read_result(result: &Value) -> Vec<AgentEvent> {
    let totals = AgentEvent::EpisodeTokens(tokens_by_model(&result["stats"]));
    let error = &result["error"];
    let has_failed = error.is_object()
        || result["status"]
            .as_str()
            .is_some_and(|status| status != "success");
    if !has_failed {
        return vec![totals, AgentEvent::Finished];
    }
    let outcome = match error["type"].as_str() {
        Some("FatalTurnLimitedError") => Some(Outcome::Budget),
        Some("FatalAuthenticationError") => Some(Outcome::Fatal),
        _ => None,
    };
    let words = json::text(&error["message"]).unwrap_or_default();
    vec![
        totals,
        AgentEvent::Failed(AgentFailure {
            outcome,
            status: error["code"].as_u64(),
            words,
        }),
    ]
}

fn tokens_by_model(stats: &Value) -> Vec<ModelTokens> {
    let Some(models) = stats["models"].as_object() else {
        return vec![ModelTokens {
            model: None,
            tokens: tokens_in_stats(stats),
        }];
    };
    models
        .iter()
        .map(|(model, used)| ModelTokens {
            model: Some(model.clone()),
            tokens: tokens_in_stats(used),
        })
        .collect()
}

/// `json` has the counts under `tokens`, and `stream-json` beside the other figures.
fn tokens_in_stats(stats: &Value) -> Tokens {
    let counts = match stats.get("tokens") {
        Some(used) => TokenCounts {
            prompt: count(&used["prompt"]),
            cached: count(&used["cached"]),
            output: count(&used["candidates"]),
            total: count(&used["total"]),
        },
        None => TokenCounts {
            prompt: count(&stats["input_tokens"]),
            cached: count(&stats["cached"]),
            output: count(&stats["output_tokens"]),
            total: count(&stats["total_tokens"]),
        },
    };
    counts.tokens()
}

/// The prompt includes what was cached. Thinking is billed as output, and may show only in the
/// total.
struct TokenCounts {
    prompt: u64,
    cached: u64,
    output: u64,
    total: u64,
}

impl TokenCounts {
    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.prompt.saturating_sub(self.cached),
            output: self.output.max(self.total.saturating_sub(self.prompt)),
            cache_read: self.cached,
            ..Tokens::default()
        }
    }
}
