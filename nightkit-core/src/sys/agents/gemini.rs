//! Gemini CLI. It prints `stream-json`, or `json` with its errors on stderr, and keeps chat files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, Blocker, ModelCall, ModelTokens, ToolCall};
use super::hooks::{HOOK_NAME, HookEvent, HookObstacle, HookPoint, Hooks, InstalledHook, ToolKind};
use super::json::{self, count};
use super::reading::{
    OutputEvents, ReadOutput, Transcript, TranscriptContext, TranscriptEvents, is_safe_in_path,
    subfolders,
};
use super::setup::{self, NightCommand, NightNeeds, Permission, SetUp};
use crate::Result;
use crate::base::{home, text};
use crate::model::run::{Outcome, Tokens};
use crate::sys::project;

pub struct Gemini;

impl AgentCli for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Self)
    }
}

/// It has no key variables, since it goes by the way of signing in that its settings select.
impl SetUp for Gemini {
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        NightCommand {
            comment: setup::LISTED_COMMANDS_ONLY,
            first_line: "gemini -p 'Begin your shift.' -o stream-json --approval-mode auto_edit"
                .into(),
            permissions: needs
                .commands
                .iter()
                .map(|command| allow_flag(Permission::Command(command)))
                .collect(),
        }
    }

    fn line_for_a_work_tree(&self) -> Option<&'static str> {
        Some(
            "export GEMINI_CLI_TRUST_WORKSPACE=true # the work tree is a folder that it has never seen",
        )
    }

    fn allow(&self, permission: Permission) -> Option<String> {
        Some(allow_flag(permission))
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("GEMINI_MODEL")
    }
}

/// Each rule has a flag of its own, since a second value after one flag is taken for a prompt.
fn allow_flag(permission: Permission) -> String {
    let rule = match permission {
        Permission::Command(prefix) => format!("run_shell_command({prefix})"),
        Permission::Tool(name) => name.into(),
    };
    format!("--allowed-tools {}", text::shell_word(&rule))
}

fn config_folder() -> PathBuf {
    home::folder("GEMINI_CLI_HOME", "").join(".gemini")
}

impl Hooks for Gemini {
    fn settings_file(&self) -> &'static str {
        ".gemini/settings.json"
    }

    fn user_config(&self) -> PathBuf {
        config_folder().join("settings.json")
    }

    fn allows_comments(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [HookEvent] {
        &[
            HookEvent {
                name: "BeforeTool",
                point: HookPoint::BeforeTool,
            },
            HookEvent {
                name: "AfterTool",
                point: HookPoint::AfterTool,
            },
            HookEvent {
                name: "AfterAgent",
                point: HookPoint::Stop,
            },
            HookEvent {
                name: "SessionStart",
                point: HookPoint::SessionStart,
            },
        ]
    }

    fn extra_handler_fields(&self, _point: HookPoint) -> &'static [(&'static str, &'static str)] {
        &[("name", HOOK_NAME)]
    }

    fn tool_kind(&self, tool: &str) -> Option<ToolKind> {
        match tool {
            "run_shell_command" => Some(ToolKind::Shell(&["command"])),
            "write_file" | "replace" => Some(ToolKind::FileWrite(&["file_path"])),
            _ => None,
        }
    }

    fn denial(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn obstacle_in_settings(&self, hook: &InstalledHook) -> Result<Option<HookObstacle>> {
        let mut enabled = None;
        for file in self.config_files(hook.project) {
            let hooks_config = &(hook.read_json)(&file)?["hooksConfig"];
            enabled = enabled.or(hooks_config["enabled"].as_bool());
            if enabled == Some(false)
                || json::elements(&hooks_config["disabled"]).contains(&HOOK_NAME.into())
            {
                return Ok(Some(HookObstacle::Settings(format!(
                    "Gemini CLI will skip the hook; `hooksConfig` in {} turns it off",
                    file.display()
                ))));
            }
        }
        if is_project_trusted(hook)? {
            return Ok(None);
        }
        Ok(Some(HookObstacle::Untrusted {
            message: if hook.workplace == hook.project.root {
                "Gemini CLI will skip the hook until this folder is trusted, and `--skip-trust` \
                 does not load it. Run `gemini` here and trust the folder, or set \
                 GEMINI_CLI_TRUST_WORKSPACE=true for the night"
            } else {
                "Gemini CLI does not trust the night's work tree, and will not work there. Put \
                 `export GEMINI_CLI_TRUST_WORKSPACE=true` in the script"
            },
            granted_by: "GEMINI_CLI_TRUST_WORKSPACE=true",
        }))
    }
}

fn is_project_trusted(hook: &InstalledHook) -> Result<bool> {
    if setup::variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true") {
        return Ok(true);
    }
    let user = (hook.read_json)(&Gemini.user_config())?;
    if user["security"]["folderTrust"]["enabled"] == false {
        return Ok(true);
    }
    let rules_file = home::path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or_else(|| config_folder().join("trustedFolders.json"));
    let rules = (hook.read_json)(&rules_file)?;
    // Of the rules that cover the folder, the one with the longest path decides.
    let covering =
        json::fields(&rules).filter(|(path, level)| trust_rule_covers(path, level, hook.workplace));
    let nearest = covering.max_by_key(|(path, _)| path.len());
    Ok(nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

fn trust_rule_covers(path: &str, level: &Value, folder: &Path) -> bool {
    let mut covered = project::resolve(Path::new(path));
    if level == "TRUST_PARENT" {
        covered.pop();
    }
    folder.starts_with(covered)
}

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
            Some("message") if object["role"] == "assistant" => vec![AgentEvent::Answered],
            Some("message") => Vec::new(),
            Some("tool_use") => {
                let tool = object["tool_name"].as_str().unwrap_or_default();
                let call = ToolCall::new(&object["tool_id"], tool, &object["parameters"]);
                vec![AgentEvent::Answered, AgentEvent::ToolCalled(call)]
            }
            Some("tool_result") => Vec::from_iter(read_blocked_tool(object)),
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
            counts.tokens(),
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
        "policy_violation" => Blocker::Permissions,
        _ => return None,
    };
    Some(AgentEvent::ToolBlocked {
        id: json::id(&result["tool_id"]),
        by,
    })
}

fn read_result(result: &Value) -> Vec<AgentEvent> {
    let totals = AgentEvent::EpisodeTokens(tokens_by_model(&result["stats"]));
    let error = &result["error"];
    let has_failed = error.is_object()
        || result["status"]
            .as_str()
            .is_some_and(|status| status != "success");
    if !has_failed {
        return vec![totals, AgentEvent::Answered, AgentEvent::Succeeded];
    }
    let outcome = match error["type"].as_str() {
        Some("FatalTurnLimitedError") => Some(Outcome::Budget),
        Some("FatalAuthenticationError") => Some(Outcome::Fatal),
        _ => None,
    };
    let words = json::text(&error["message"]).unwrap_or("it ended with an error".into());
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
