//! Qwen Code. Its `stream-json` has the events of Claude Code's, with other counts in them. Its
//! chat file has every call, those of its subagents too, and the errors that it waits out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, Blocker, ModelCall, ToolCall, Usage};
use super::hooks::{
    self, HOOK_NAME, HookEvent, HookObstacle, Hooks, InstalledHook, NeededSetting, ToolKind,
};
use super::json::{self, count};
use super::reading::{
    OutputEvents, ReadOutput, Transcript, TranscriptContext, TranscriptEvents, is_safe_in_path,
    project_folder_name, subfolders,
};
use super::setup::{self, LoginQuestion, NightCommand, NightNeeds, NightScript, Permission, SetUp};
use crate::Result;
use crate::base::{home, text};
use crate::model::run::{Outcome, Tokens};

/// How the text of a reply begins that the CLI made up itself, to carry an error.
const ERROR_MARK: &str = "[API Error: ";

pub struct Qwen;

impl AgentCli for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for Qwen {
    /// Partial messages tell a slow reply from a silent wait.
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let first_line = "qwen -o stream-json --include-partial-messages --approval-mode auto-edit";
        NightCommand::with_listed_commands(first_line, self, needs)
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        let rule = match permission {
            Permission::Command(prefix) => format!("run_shell_command({prefix})"),
            Permission::Tool(name) => name.into(),
        };
        Some(format!("--allowed-tools {}", text::shell_word(&rule)))
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let grants = ["--yolo", "-y", "--approval-mode", "--allowed-tools"];
        if grants.iter().any(|grant| script.has_flag(grant)) {
            return None;
        }
        Some(
            "Qwen Code denies every command that it would ask about; add --approval-mode auto-edit, and --allowed-tools for each",
        )
    }

    /// With no prompt it looks for a login, and then gives up without a call of its model.
    fn login_question(&self, script: &dyn NightScript) -> Option<LoginQuestion> {
        if script.mentions("--auth-type") || script.mentions("--openai-") {
            return None;
        }
        Some(LoginQuestion {
            arguments: &[],
            denial: "No auth type is selected",
            login: "run `qwen`, and there `/auth`",
        })
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("OPENAI_MODEL").or_else(|| setup::variable("QWEN_MODEL"))
    }
}

fn config_folder() -> PathBuf {
    home::folder("QWEN_HOME", ".qwen")
}

impl Hooks for Qwen {
    fn settings_file(&self) -> &'static str {
        ".qwen/settings.json"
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

    /// Its HTTP client waits out a `retry-after` with no trace. Its own retries, which stay, leave
    /// each error in the chat file.
    fn needed_setting(&self) -> Option<NeededSetting> {
        Some(NeededSetting {
            tables: &["model", "generationConfig"],
            key: "maxRetries",
            value: 0,
        })
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "run_shell_command" => Some(ToolKind::Shell(&["command"])),
            "monitor" => Some(ToolKind::OptionalShell(&["command"])),
            "write_file" | "edit" | "notebook_edit" => {
                Some(ToolKind::FileWrite(&["file_path", "notebook_path"]))
            }
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        hooks::disabled_by_settings(self, self.title(), hook)
    }

    fn obstacle_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let skips = script.has_flag("--bare") || script.has_flag("--safe-mode");
        skips.then_some(
            "Qwen Code skips hooks when it is given --bare or --safe-mode; take that out of the \
             script",
        )
    }
}

impl ReadOutput for Qwen {
    /// If it cannot start, its result is all that it prints.
    fn is_own_output(&self, object: &Value) -> bool {
        match object["subtype"].as_str() {
            Some("init") => object["qwen_code_version"].is_string(),
            Some("error_during_execution") => object["error"]["message"].is_string(),
            _ => false,
        }
    }

    /// Another `init`, or a result with dollars, is Claude Code's.
    fn continues_own_output(&self, object: &Value) -> bool {
        match object["type"].as_str() {
            Some("system") => object["subtype"] != "init",
            Some("result") => object["total_cost_usd"].is_null(),
            Some("assistant" | "user" | "stream_event") => true,
            _ => false,
        }
    }

    fn read_output(&self, object: &Value) -> OutputEvents {
        let events = match object["type"].as_str() {
            Some("system") => read_system(object),
            Some("assistant") => read_reply(&object["message"]),
            Some("user") => read_hook_denials(&object["message"]),
            Some("stream_event") if object["event"]["type"] == "content_block_delta" => {
                vec![AgentEvent::Working]
            }
            Some("result") => read_result(object),
            _ => Vec::new(),
        };
        OutputEvents {
            session: json::text(&object["session_id"]),
            is_streamed: true,
            events,
        }
    }

    fn call_mark(&self) -> Option<&'static str> {
        Some(r#""event.name":"qwen-code.api_response""#)
    }

    fn transcript_folders(&self, cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let root = home::path_variable("QWEN_RUNTIME_DIR").unwrap_or_else(config_folder);
        let projects = root.join("projects");
        let mut folders = vec![projects.join(project_folder_name(cwd)).join("chats")];
        // The command may have moved to another folder.
        for project in subfolders(&projects) {
            let chats = project.join("chats");
            let holds =
                |id: &&str| is_safe_in_path(id) && chats.join(format!("{id}.jsonl")).exists();
            if sessions.iter().any(holds) {
                folders.push(chats);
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
        let session = json::text(&line["sessionId"])?;
        let is_old = context.is_old(json::time(&line["timestamp"]));
        if !is_old {
            transcript.session = Some(session.clone());
        }
        let is_ours = !is_old && context.is_named(&session);

        let record = &line["systemPayload"]["uiEvent"];
        let event = match record["event.name"].as_str()? {
            "qwen-code.api_response" if is_old => {
                let tokens = transcript.earlier_tokens.get_or_insert_default();
                *tokens = tokens.plus(model_call(&line["uuid"], record)?.tokens);
                AgentEvent::EarlierUsage(Some(Usage {
                    tokens: *tokens,
                    ..Usage::default()
                }))
            }
            // Its errors are in the same file, so the order alone says whether it has got past one.
            "qwen-code.api_response" => AgentEvent::call(model_call(&line["uuid"], record)),
            "qwen-code.api_error" if is_ours && !is_side_call(record) => {
                AgentEvent::Setback(AgentFailure {
                    outcome: None,
                    status: record["status_code"].as_u64(),
                    words: json::text(&record["error_message"])?,
                })
            }
            _ => return None,
        };
        Some(TranscriptEvents {
            session,
            events: vec![event],
        })
    }
}

/// Whether the work goes on without waiting for this call, as for one that updates its memory.
fn is_side_call(record: &Value) -> bool {
    let prompt = record["prompt_id"].as_str().unwrap_or_default();
    !prompt.contains('#')
}

fn read_system(object: &Value) -> Vec<AgentEvent> {
    if object["subtype"] == "init" {
        let model = json::text(&object["model"]);
        return vec![AgentEvent::Model(model), AgentEvent::Working];
    }
    match object["data"]["delayMs"].as_u64() {
        Some(delay) if object["subtype"] == "retry" => {
            vec![AgentEvent::RetriesIn(Duration::from_millis(delay))]
        }
        _ => Vec::new(),
    }
}

/// Each block of a reply is a message, and only the last has counts. They have no id in common
/// with the chat file's, so they are summed apart from those.
fn read_reply(message: &Value) -> Vec<AgentEvent> {
    let used = tokens(&message["usage"]);
    let first_text = message["content"][0]["text"].as_str().unwrap_or_default();
    if used.total() == 0 && first_text.starts_with(ERROR_MARK) {
        return vec![AgentEvent::Setback(api_error(first_text))];
    }
    let mut events = vec![
        AgentEvent::Working,
        AgentEvent::Answered,
        AgentEvent::MoreEpisodeTokens(used),
    ];
    for block in json::elements(&message["content"]) {
        if block["type"] == "tool_use" {
            let tool = block["name"].as_str().unwrap_or_default();
            let call = ToolCall::new(&block["id"], tool, &block["input"]);
            events.push(AgentEvent::ToolCalled(call));
        }
    }
    events
}

/// The result lists these among its denials, and does not say who denied them.
fn read_hook_denials(message: &Value) -> Vec<AgentEvent> {
    let mut events = Vec::new();
    for block in json::elements(&message["content"]) {
        let reason = block["content"].as_str().unwrap_or_default();
        if block["is_error"] == true && reason.starts_with(&format!("{HOOK_NAME}: ")) {
            events.push(AgentEvent::ToolBlocked {
                id: json::id(&block["tool_use_id"]),
                by: Blocker::OwnHook,
            });
        }
    }
    events
}

fn read_result(result: &Value) -> Vec<AgentEvent> {
    let mut events = vec![AgentEvent::denials_of_result(result)];
    let tokens = tokens(&result["usage"]);
    if tokens.total() > 0 {
        events.push(AgentEvent::ConversationTokens(tokens));
    }
    match failure(result) {
        Some(failure) => events.push(AgentEvent::Failed(failure)),
        None => events.extend([AgentEvent::Answered, AgentEvent::Succeeded]),
    }
    events
}

fn failure(result: &Value) -> Option<AgentFailure> {
    let last_reply = result["result"].as_str().unwrap_or_default();
    if last_reply.starts_with(ERROR_MARK) {
        return Some(api_error(last_reply));
    }
    if result["is_error"] != true && result["subtype"] == "success" {
        return None;
    }
    let words = result["error"]["message"].as_str();
    let mut failure = api_error(words.unwrap_or("it ended with an error"));
    if result["subtype"] == "error_max_turns" {
        failure.outcome = Some(Outcome::Budget);
    } else if failure.words.starts_with("No auth type is selected") {
        failure.outcome = Some(Outcome::Fatal);
    }
    Some(failure)
}

/// Reads `[API Error: 401 WORDS]`, or words alone.
fn api_error(words: &str) -> AgentFailure {
    let inside = words.strip_prefix(ERROR_MARK).unwrap_or(words);
    AgentFailure {
        words: words.into(),
        ..AgentFailure::with_leading_status(inside)
    }
}

/// The input includes what was cached, here and in the chat file.
fn tokens(used: &Value) -> Tokens {
    let cache_read = count(&used["cache_read_input_tokens"]);
    Tokens {
        input: count(&used["input_tokens"]).saturating_sub(cache_read),
        output: count(&used["output_tokens"]),
        cache_read,
        ..Tokens::default()
    }
}

/// Some providers have the reasoning only in the total.
fn model_call(id: &Value, record: &Value) -> Option<ModelCall> {
    let prompt = json::needed_count(&record["input_token_count"])?;
    let output = json::needed_count(&record["output_token_count"])?;
    let cache_read = count(&record["cached_content_token_count"]);
    let tokens = Tokens {
        input: prompt.saturating_sub(cache_read),
        output: output.max(count(&record["total_token_count"]).saturating_sub(prompt)),
        cache_read,
        ..Tokens::default()
    };
    Some(ModelCall {
        by_subagent: record["subagent_id"].is_string(),
        ..ModelCall::new(json::text(id)?, json::text(&record["model"]), tokens)
    })
}
