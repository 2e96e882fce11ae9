//! Codex. `codex exec --json` prints events, but only its rollout files have the model and the
//! counts of each call.

use std::path::{Path, PathBuf};

use chrono::{Local, TimeDelta};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, ModelCall, ToolCall, Usage};
use super::hooks::{
    self, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHandler, InstalledHook, ToolKind,
};
use super::json::{self, count};
use super::reading::{
    OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents,
};
use super::setup::{self, NightCommand, NightNeeds, SetUp};
use crate::Result;
use crate::base::clock::{self, Time};
use crate::base::home;
use crate::model::run::Tokens;

const SHARED_CONFIG: &str = ".codex/config.toml";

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

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

fn config_folder() -> PathBuf {
    home::folder("CODEX_HOME", ".codex")
}

impl SetUp for Codex {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let outside_git = if needs.has_git {
            ""
        } else {
            " --skip-git-repo-check"
        };
        NightCommand {
            comment: "The agent may run any command, in a sandbox that has no network and writes only \
                 here, outside .git.",
            // A login shell may set a PATH of its own, without the kit's commands.
            first_line: format!(
                "codex exec --json --sandbox workspace-write -c \
                 allow_login_shell=false{outside_git} -"
            ),
            permissions: Vec::new(),
        }
    }

    fn key_variables(&self) -> &'static [&'static str] {
        &["CODEX_API_KEY"]
    }

    fn has_login(&self) -> bool {
        setup::json_file_has_key(&config_folder().join("auth.json"), "tokens")
    }

    fn default_model(&self) -> Option<String> {
        let config = setup::read_toml(&self.user_config()).ok()?;
        config["model"].as_str().map(String::from)
    }
}

impl Hooks for Codex {
    fn settings_file(&self) -> &'static str {
        ".codex/hooks.json"
    }

    fn shared_config_file(&self) -> Option<&'static str> {
        Some(SHARED_CONFIG)
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("config.toml")
    }

    fn reads_main_work_tree(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [HookEvent] {
        &[
            HookEvent {
                name: "PreToolUse",
                point: HookPoint::BeforeTool,
            },
            HookEvent {
                name: "PostToolUse",
                point: HookPoint::AfterTool,
            },
            HookEvent {
                name: "Stop",
                point: HookPoint::Stop,
            },
            HookEvent {
                name: "SessionStart",
                point: HookPoint::SessionStart,
            },
        ]
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "Bash" => Some(ToolKind::Shell(&["command"])),
            "apply_patch" => Some(ToolKind::Patch(&["command", "input", "patch"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    /// It has two kinds of trust, in the project and in each handler. Both are kept in the user's
    /// `config.toml`:
    ///
    /// ```toml
    /// [projects."/the/project"]
    /// trust_level = "trusted"
    ///
    /// [hooks.state."/the/project/.codex/hooks.json:pre_tool_use:0:0"]
    /// trusted_hash = "sha256:…"
    /// ```
    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        let project = hook.project;
        let shared = setup::read_toml(&project.root.join(SHARED_CONFIG))?;
        let user = setup::read_toml(&self.user_config())?;
        let skipped = |why: &str| {
            Ok(Some(HookObstacle::Settings(format!(
                "Codex will skip the hook {why}"
            ))))
        };

        let hooks_enabled = |config: &Value| config["features"]["hooks"].as_bool();
        if hooks_enabled(&shared).or(hooks_enabled(&user)) == Some(false) {
            return skipped("while `features.hooks` is false in its config.toml; take that out");
        }
        if hook.has_byte_order_mark {
            return skipped("while hooks.json begins with a byte order mark; save it without one");
        }
        let trust_level =
            |folder: &Path| user["projects"][&*folder.to_string_lossy()]["trust_level"].as_str();
        if trust_level(&project.root).or_else(|| trust_level(project.git_top.as_ref()?))
            != Some("trusted")
        {
            return skipped(
                "until both the project and the hook are trusted. Run `codex` here, trust the \
                 folder, then trust each entry under /hooks",
            );
        }
        let file = self.settings_path(project);
        if hook
            .handlers
            .iter()
            .all(|handler| is_trusted(handler, &file, &user))
        {
            return Ok(None);
        }
        Ok(Some(HookObstacle::Untrusted {
            message: "Codex will skip the hook until it is trusted and enabled. Run `codex` here and \
                 trust each entry under /hooks, or give `codex exec` \
                 --dangerously-bypass-hook-trust",
            granted_by: "--dangerously-bypass-hook-trust",
        }))
    }
}

fn is_trusted(handler: &InstalledHandler, hooks_file: &Path, user_config: &Value) -> bool {
    let event = snake_case(&handler.event);
    let key = format!(
        "{}:{event}:{}:{}",
        hooks_file.display(),
        handler.group_index,
        handler.index
    );
    let state = &user_config["hooks"]["state"][key];
    state["enabled"] != false
        && state["trusted_hash"] == trust_hash(&event, &handler.fields, &handler.group)
}

/// Its name for what the person trusted: the digest of the handler, with its defaults, as JSON with
/// sorted keys.
fn trust_hash(event: &str, handler: &Value, group: &Value) -> String {
    let mut hook = json!({"async": false, "timeout": 600});
    for key in ["async", "command", "statusMessage", "timeout", "type"] {
        if !handler[key].is_null() {
            hook[key] = handler[key].clone();
        }
    }
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    if group["matcher"].is_string() && event != "stop" {
        identity["matcher"] = group["matcher"].clone();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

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
                let total = AgentEvent::ConversationTokens(tokens(&object["usage"]));
                vec![total, AgentEvent::Answered, AgentEvent::Succeeded]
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
        let session = transcript
            .session
            .clone()
            .or_else(|| thread_in_file_name(&transcript.path, context))?;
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
    if total.total() > 0 && transcript.earlier_tokens != Some(total) {
        let id = format!(
            "{} {}",
            transcript.path.file_name().unwrap_or_default().display(),
            total.total()
        );
        let call = ModelCall::new(
            id,
            transcript.model.clone(),
            tokens(&payload["info"]["last_token_usage"]),
        );
        events.push(AgentEvent::ModelCalled(ModelCall {
            at,
            by_subagent: transcript.is_subagent,
            ..call
        }));
    }
    events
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_0_177_reports() {
        let handler = json!({"type": "command", "command": "nighthook"});
        assert_eq!(
            trust_hash("stop", &handler, &json!({})),
            "sha256:b032a058f5988e8236641961dc34a0ffe6f75b2a60f91429c282bc314fd6642c"
        );
    }
}
