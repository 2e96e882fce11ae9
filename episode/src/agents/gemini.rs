//! Gemini CLI: `stream-json`, `json` (whose errors go to stderr), and its chat files.

use std::path::{Path, PathBuf};

use nightkit_core::home;
use nightkit_core::run::{Outcome, Tokens};
use serde_json::Value;

use super::{Agent, Transcript, count, text, time};
use crate::ledger::Call;
use crate::report::{Failure, Report};

const NAME: &str = "gemini";

pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        NAME
    }

    fn event(&self, event: &Value, report: &mut Report) -> bool {
        let kind = event["type"].as_str();
        let has_begun = report.has_begun(NAME);
        let is_ours = match kind {
            Some("init") => event["session_id"].is_string() && event["model"].is_string(),
            Some("message" | "tool_use") => has_begun,
            Some("result") => event["status"].is_string() && (has_begun || event["stats"].is_object()),
            None => {
                event["stats"]["models"].is_object() || (event["session_id"].is_string() && event["error"].is_object())
            }
            _ => false,
        };
        if !is_ours {
            return false;
        }
        let id = report.named(NAME, event["session_id"].as_str());
        report.streams |= kind.is_some();
        match kind {
            Some("init") => (report.session(NAME, &id).model, report.result) = (text(&event["model"]), None),
            Some("message") => report.session(NAME, &id).worked |= event["role"] == "assistant",
            Some("tool_use") => {
                report.session(NAME, &id).worked = true;
                report.tool(event["tool_name"].as_str().unwrap_or_default(), &event["parameters"]);
            }
            _ => result(event, &id, report),
        }
        true
    }

    fn transcript_folders(&self, _: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let root = home::folder("GEMINI_CLI_HOME", "").join(".gemini/tmp");
        let mut folders = vec![root.clone()];
        for chats in super::subfolders(&root).into_iter().map(|project| project.join("chats")) {
            folders.extend(
                sessions.iter().filter(|id| super::is_plain(id)).map(|id| chats.join(id)).filter(|it| it.is_dir()),
            );
            folders.push(chats);
        }
        folders
    }

    fn transcript_line(&self, line: &Value, transcript: &mut Transcript, report: &mut Report) {
        if let Some(id) = text(&line["sessionId"]) {
            let folder = transcript.path.parent().and_then(Path::file_name).map(|it| it.to_string_lossy().into_owned());
            transcript.is_subagent = folder.as_deref() != Some("chats");
            let id = folder.filter(|_| transcript.is_subagent).unwrap_or(id);
            let here = nightkit_core::text::digest(transcript.cwd.as_os_str().as_encoded_bytes());
            let is_here = line["projectHash"].as_str().is_some_and(|hash| hash.starts_with(&here));
            transcript.session = (is_here || report.sessions.iter().any(|session| session.id == id)).then_some(id);
        }
        let (used, at) = (&line["tokens"], time(&line["timestamp"]));
        let is_new = used.is_object() && at.is_none_or(|at| at >= report.began);
        if let Some((id, call)) = transcript.session.as_ref().zip(text(&line["id"])).filter(|_| is_new) {
            let output = count(&used["output"]).saturating_add(count(&used["thoughts"]));
            let tokens = tokens(count(&used["input"]), count(&used["cached"]), output, count(&used["total"]));
            report.count(
                NAME,
                id,
                Call { by_subagent: transcript.is_subagent, ..Call::new(call, text(&line["model"]), tokens, at) },
            );
        }
    }

    /// The exit code of an API error is its status modulo 256.
    fn status_of_exit(&self, code: i32) -> Option<u64> {
        [401, 403, 404, 429, 500, 502, 503, 504].into_iter().find(|status| *status % 256 == code as u64)
    }
}

fn result(event: &Value, id: &str, report: &mut Report) {
    let (stats, error) = (&event["stats"], &event["error"]);
    let of = |used: &Value| match used.get("tokens") {
        Some(used) => {
            tokens(count(&used["prompt"]), count(&used["cached"]), count(&used["candidates"]), count(&used["total"]))
        }
        None => tokens(
            count(&used["input_tokens"]),
            count(&used["cached"]),
            count(&used["output_tokens"]),
            count(&used["total_tokens"]),
        ),
    };
    let session = report.session(NAME, id);
    session.ledger.totals = match stats["models"].as_object() {
        Some(models) => models.iter().map(|(model, used)| (Some(model.clone()), of(used))).collect(),
        None => vec![(session.model.clone(), of(stats))],
    };
    let failed = error.is_object() || event["status"].as_str().is_some_and(|status| status != "success");
    session.worked |= !failed;
    let outcome = match error["type"].as_str() {
        Some("FatalTurnLimitedError") => Some(Outcome::Budget),
        Some("FatalAuthenticationError") => Some(Outcome::Fatal),
        _ => None,
    };
    let words = text(&error["message"]).unwrap_or("it ended with an error".into());
    report.result = Some(if failed { Err(Failure { outcome, status: error["code"].as_u64(), words }) } else { Ok(()) });
}

/// Its prompt includes what was cached. Thinking is billed as output, and may show only in the total.
fn tokens(prompt: u64, cache_read: u64, output: u64, total: u64) -> Tokens {
    Tokens {
        input: prompt.saturating_sub(cache_read),
        output: output.max(total.saturating_sub(prompt)),
        cache_read,
        ..Tokens::default()
    }
}
