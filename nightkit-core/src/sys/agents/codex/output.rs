//! What `codex exec --json` prints. It has neither the model nor the counts of each call.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Codex;
use super::rollouts::{self, legible_tokens};
use crate::sys::agents::events::{AgentEvent, AgentFailure, ToolCall};
use crate::sys::agents::json;
use crate::sys::agents::reading::{
    OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents,
};

impl ReadOutput for Codex {
    fn is_own_output(&self, object: &Value) -> bool {
        matches!(
            object["type"].as_str(),
            Some("thread.started" | "turn.completed" | "turn.failed")
        )
    }

    fn continues_own_output(&self, object: &Value) -> bool {
        let kind = object["type"].as_str().unwrap_or_default();
        ["thread.", "turn.", "item.", "error"]
            .iter()
            .any(|start| kind.starts_with(start))
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let events = match object["type"].as_str() {
            Some("thread.started" | "turn.started") => vec![AgentEvent::Working],
            Some("error") => Vec::from_iter(json::text(&object["message"]).map(AgentEvent::Error)),
            Some("turn.failed") => {
                let words =
                    json::text(&object["error"]["message"]).unwrap_or("the turn failed".into());
                vec![AgentEvent::Failed(AgentFailure {
                    words,
                    ..AgentFailure::default()
                })]
            }
            Some("turn.completed") => {
                let total = legible_tokens(&object["usage"]).map(AgentEvent::ConversationTokens);
                let mut events = Vec::from_iter(total);
                events.extend([AgentEvent::Answered, AgentEvent::Succeeded]);
                events
            }
            _ => read_item(&object["item"]),
        };
        OutputEvents {
            session: object["thread_id"].as_str().map(String::from),
            is_streamed: true,
            events,
        }
    }

    fn result_marks(&self) -> &'static [&'static str] {
        &[r#""type":"turn.failed""#]
    }

    /// It ends with "tokens used", and the number on a line of its own.
    fn read_plain_line(&self, line: &str) -> Option<PlainLine> {
        let is_number = line
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b',');
        (is_number || line == "tokens used").then_some(PlainLine::SignOff)
    }

    fn transcript_folders(&self, _cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        rollouts::folders(sessions)
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        rollouts::read_line(line, transcript, context)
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
