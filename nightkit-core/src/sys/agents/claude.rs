//! Claude Code. It prints `stream-json`, or `json` with or without `--verbose`, and keeps
//! transcripts.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, Blocker, DollarTotals, ModelCall, ToolCall, Usage};
use super::hooks::{self, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHook, ToolKind};
use super::json::{self, count};
use super::reading::{
    OutputEvents, PlainLine, ReadOutput, Transcript, TranscriptContext, TranscriptEvents,
    is_safe_in_path, subfolders,
};
use super::setup::{self, NightCommand, NightNeeds, NightScript, Permission, SetUp};
use crate::Result;
use crate::base::units::Money;
use crate::base::{home, text};
use crate::model::run::{Outcome, Tokens};

/// The model of a message that the CLI made up itself, to carry an error.
const NO_MODEL: &str = "<synthetic>";

pub struct Claude;

impl AgentCli for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

impl SetUp for Claude {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let mut permissions = vec!["--allowedTools".to_owned()];
        permissions.extend(
            needs
                .commands
                .iter()
                .map(|command| permission_rule(Permission::Command(command))),
        );
        NightCommand {
            comment: setup::LISTED_COMMANDS_ONLY,
            first_line:
                "claude -p --output-format stream-json --verbose --permission-mode acceptEdits"
                    .into(),
            permissions,
        }
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        Some(format!("--allowedTools {}", permission_rule(permission)))
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let streams = script
            .flag_value("--output-format")
            .is_some_and(|format| format == "stream-json");
        if streams && !script.mentions("--verbose") {
            return Some("Claude Code refuses stream-json without --verbose; add that");
        }
        None
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &["**/.claude/settings.local.json"]
    }

    fn key_variables(&self) -> &'static [&'static str] {
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
    }

    fn has_login(&self) -> bool {
        setup::variable("CLAUDE_CODE_OAUTH_TOKEN").is_some()
            || setup::json_file_has_key(&config_folder().join(".credentials.json"), "claudeAiOauth")
            // On macOS the login itself is in the keychain.
            || setup::json_file_has_key(&home::folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"), "oauthAccount")
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("ANTHROPIC_MODEL")
    }

    fn prices_own_models(&self) -> bool {
        true
    }

    fn is_priced_alias(&self, model: &str) -> bool {
        let aliases = [
            "default", "best", "fable", "opus", "opusplan", "sonnet", "haiku",
        ];
        aliases.contains(&model.trim_end_matches("[1m]"))
    }
}

fn permission_rule(permission: Permission) -> String {
    match permission {
        Permission::Command(prefix) => text::shell_word(&format!("Bash({prefix}:*)")).into(),
        Permission::Tool(name) => text::shell_word(name).into(),
    }
}

fn config_folder() -> PathBuf {
    home::folder("CLAUDE_CONFIG_DIR", ".claude")
}

impl Hooks for Claude {
    fn settings_file(&self) -> &'static str {
        ".claude/settings.local.json"
    }

    fn shared_config_file(&self) -> Option<&'static str> {
        Some(".claude/settings.json")
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("settings.json")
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
                name: "PostToolUseFailure",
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

    fn extra_handler_fields(&self, point: HookPoint) -> &'static [(&'static str, &'static str)] {
        if point == HookPoint::BeforeTool {
            &[("onFailure", "block")]
        } else {
            &[]
        }
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "Bash" => Some(ToolKind::Shell(&["command"])),
            "Monitor" => Some(ToolKind::OptionalShell(&["command"])),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
                Some(ToolKind::FileWrite(&["file_path", "notebook_path"]))
            }
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::permission_denial(reason)
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        // One key of the wrong type makes it drop the whole file. People type these ones by hand.
        for key in ["allow", "ask", "deny"] {
            let rules = &hook.settings["permissions"][key];
            if !rules.is_null() && !rules.is_array() {
                return Ok(Some(HookObstacle::Settings(format!(
                    "Claude Code will skip the hook; make `permissions.{key}` in {} a list",
                    self.settings_path(hook.project).display()
                ))));
            }
        }
        for file in self.config_files(hook.project) {
            match (hook.read_json)(&file)?["disableAllHooks"].as_bool() {
                Some(true) => {
                    return Ok(Some(HookObstacle::Settings(format!(
                        "Claude Code will skip the hook; take `disableAllHooks` out of {}",
                        file.display()
                    ))));
                }
                Some(false) => break,
                None => {}
            }
        }
        Ok(None)
    }

    fn obstacle_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        if script.has_flag("--bare") {
            return Some(
                "Claude Code skips hooks when it is given --bare; take that out of the script",
            );
        }
        let sources = script.flag_value("--setting-sources")?;
        if sources.contains("local") || sources.contains('$') {
            return None;
        }
        Some(
            "the hook is in Claude Code's local settings; add `local` to --setting-sources in \
             the script",
        )
    }
}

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
        let projects = config_folder().join("projects");
        let usual = projects.join(project_folder_name(cwd));
        let mut folders = vec![projects.clone(), usual.clone()];
        for session in sessions.iter().filter(|session| is_safe_in_path(session)) {
            let project = folder_of_session(session, &usual, &projects);
            let subagents = project.join(session).join("subagents");
            for nested in subfolders(&subagents) {
                folders.extend(subfolders(&nested));
                folders.push(nested);
            }
            folders.extend([project.join(session), project, subagents]);
        }
        folders
    }

    fn read_transcript(
        &self,
        line: &Value,
        transcript: &mut Transcript,
        context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        // The main file is `ID.jsonl`, and a subagent's is below `ID/subagents`.
        let parent = transcript
            .path
            .ancestors()
            .find(|folder| folder.ends_with("subagents"))
            .and_then(Path::parent);
        let is_subagent = parent.is_some();
        let session = parent
            .unwrap_or(&transcript.path)
            .file_stem()?
            .to_str()?
            .to_owned();

        // A person's own conversation in this folder is never ours, unless the output says that it
        // was resumed.
        let is_named = context
            .sessions
            .iter()
            .any(|known| known.is_named && known.id == session);
        if line["entrypoint"] == "cli" && !is_named {
            return None;
        }
        // This line has no time, and one is written at each exit. It is an old one if no new line
        // came before it.
        if line["type"] == "cost-state" && transcript.session.is_none() && !is_subagent {
            let earlier = usage(&line["totalCostUSD"], &line["modelUsage"]);
            return Some(TranscriptEvents {
                session,
                events: vec![AgentEvent::EarlierUsage(earlier)],
            });
        }
        let at = json::time(&line["timestamp"]);
        if context.is_old(at) {
            return None;
        }
        let is_reply = line["type"] == "assistant";
        if is_reply || at.is_some() {
            transcript.session = Some(session.clone());
        }
        if !is_reply {
            return None;
        }
        let call = ModelCall {
            at,
            by_subagent: is_subagent,
            ..model_call(&line["message"])?
        };
        Some(TranscriptEvents {
            session,
            events: vec![AgentEvent::ModelCalled(call)],
        })
    }
}

/// The path, with a dash for each UTF-16 unit that is no ASCII letter or digit.
fn project_folder_name(cwd: &Path) -> String {
    let mut name = String::new();
    for unit in cwd.to_string_lossy().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => name.push(char::from(byte)),
            _ => name.push('-'),
        }
    }
    name
}

/// It need not be the usual one: the command may have moved to another folder, and a long name is
/// shortened.
fn folder_of_session(session: &str, usual: &Path, projects: &Path) -> PathBuf {
    let holds_session = |folder: &Path| {
        folder.join(format!("{session}.jsonl")).exists() || folder.join(session).exists()
    };
    if holds_session(usual) {
        return usual.into();
    }
    subfolders(projects)
        .into_iter()
        .find(|folder| holds_session(folder))
        .unwrap_or(usual.into())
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
    let mut events = Vec::new();
    if let Some(totals) = dollar_totals(result) {
        events.push(AgentEvent::DollarTotals(totals));
    } else if result["is_error"] == false {
        events.push(AgentEvent::Answered);
    }
    let mut denied = Vec::new();
    for denial in json::elements(&result["permission_denials"]) {
        let tool = denial["tool_name"].as_str().unwrap_or_default();
        denied.push(ToolCall::new(
            &denial["tool_use_id"],
            tool,
            &denial["tool_input"],
        ));
    }
    events.push(AgentEvent::ToolsDenied(denied));
    events.push(failure(result).map_or(AgentEvent::Succeeded, AgentEvent::Failed));
    events
}

fn failure(result: &Value) -> Option<AgentFailure> {
    let subtype = result["subtype"].as_str().unwrap_or("success");
    if result["is_error"] != true && subtype == "success" {
        return None;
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
        status: result["api_error_status"].as_u64(),
        words,
    })
}

fn model_call(message: &Value) -> Option<ModelCall> {
    let used = &message["usage"];
    if !used.is_object() || message["model"] == NO_MODEL {
        return None;
    }
    let id = json::text(&message["id"]).unwrap_or_else(|| text::digest(message.to_string()));
    let mut call = ModelCall::new(id, json::text(&message["model"]), tokens(used));
    if used["speed"] == "fast" {
        call.percent_of_list_price *= 2;
    }
    if used["inference_geo"] == "us" {
        call.percent_of_list_price += call.percent_of_list_price / 10;
    }
    call.fees = Money::CENT.times(count(&used["server_tool_use"]["web_search_requests"]), 1);
    Some(call)
}

fn tokens(used: &Value) -> Tokens {
    let short_writes = count(&used["cache_creation"]["ephemeral_5m_input_tokens"]);
    let long_writes = count(&used["cache_creation"]["ephemeral_1h_input_tokens"]);
    let all_writes = count(&used["cache_creation_input_tokens"]);
    Tokens {
        input: count(&used["input_tokens"]),
        output: count(&used["output_tokens"]),
        cache_read: count(&used["cache_read_input_tokens"]),
        cache_write_5m: all_writes.saturating_sub(long_writes).max(short_writes),
        cache_write_1h: long_writes,
    }
}

fn dollar_totals(result: &Value) -> Option<DollarTotals> {
    let own_tokens = tokens(&result["usage"]);
    Some(DollarTotals {
        conversation: usage(&result["total_cost_usd"], &result["modelUsage"])?,
        since_last_result: usage_since_last_result(&result["model_usage_since_last_result"]),
        made_no_call: result["usage"].is_object() && own_tokens.total() == 0,
        tokens_apart: if result["modelUsage"].is_object() {
            None
        } else {
            Some(own_tokens)
        },
    })
}

fn usage(usd: &Value, by_model: &Value) -> Option<Usage> {
    Some(Usage {
        usd: Money::deserialize(usd).ok()?,
        tokens: tokens_of_all_models(by_model),
    })
}

/// Only `stream-json` fills this in.
fn usage_since_last_result(by_model: &Value) -> Option<Usage> {
    let mut usd = Money::ZERO;
    for used in by_model.as_object()?.values() {
        usd = usd + Money::deserialize(&used["costUSD"]).ok()?;
    }
    Some(Usage {
        usd,
        tokens: tokens_of_all_models(by_model),
    })
}

fn tokens_of_all_models(by_model: &Value) -> Tokens {
    let mut sum = Tokens::default();
    for (_, used) in json::fields(by_model) {
        let tokens = Tokens {
            input: count(&used["inputTokens"]),
            output: count(&used["outputTokens"]),
            cache_read: count(&used["cacheReadInputTokens"]),
            cache_write_5m: count(&used["cacheCreationInputTokens"]),
            cache_write_1h: 0,
        };
        sum = sum.plus(tokens);
    }
    sum
}
