//! Codex: `codex exec --json`, and its rollout files, which alone have the model and the count of each call.

use std::path::{Path, PathBuf};

use chrono::{Local, TimeDelta};
use nightkit_core::clock::{self, Time};
use nightkit_core::home;
use nightkit_core::run::{Conversation, Tokens};
use serde_json::Value;

use super::{Agent, Transcript, count, text, time};
use crate::ledger::Call;
use crate::report::{Failure, Report};

const NAME: &str = "codex";

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn event(&self, event: &Value, report: &mut Report) -> bool {
        let kind = event["type"].as_str().unwrap_or_default();
        let is_ours = match kind {
            "thread.started" | "turn.completed" | "turn.failed" => true,
            _ if report.has_begun(NAME) => ["thread.", "turn.", "item.", "error"].iter().any(|it| kind.starts_with(it)),
            _ => false,
        };
        if !is_ours {
            return false;
        }
        let (id, item) = (report.named(NAME, event["thread_id"].as_str()), &event["item"]);
        (report.streams, report.last_error) = (true, text(&event["message"]).filter(|_| kind == "error"));
        match kind {
            "thread.started" | "turn.started" => report.result = None,
            "turn.failed" => {
                let words = text(&event["error"]["message"]).unwrap_or("the turn failed".into());
                report.result = Some(Err(Failure { words, ..Failure::default() }));
            }
            "turn.completed" => {
                // The usage runs on over a resumed thread. One that has not grown is not the same thread's.
                let (total, before) = (tokens(&event["usage"]), report.before(NAME, &id).tokens);
                let new = if total.total() > before.total() { total.zip(before, u64::saturating_sub) } else { total };
                let session = report.session(NAME, &id);
                (session.totals.tokens, session.worked) = (total, true);
                session.ledger.totals = vec![(session.model.clone(), new)];
                report.result = Some(Ok(()));
            }
            // An item of type error is only a warning.
            _ if item.is_object() && item["type"] != "error" => {
                report.session(NAME, &id).worked = true;
                match item["type"].as_str() {
                    Some("command_execution") => report.tool("", item),
                    Some("file_change") => report.tool("edit", &item["changes"][0]),
                    _ => {}
                }
            }
            _ => {}
        }
        true
    }

    /// A rollout lies in the folder of the day on which its thread began, which the thread's id holds.
    fn transcript_folders(&self, _: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let born =
            |id: &&str| Time::from_timestamp_millis(i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?);
        let (root, now) = (home::folder("CODEX_HOME", ".codex").join("sessions"), clock::now());
        let times = sessions.iter().filter_map(born).chain([now, now - TimeDelta::days(1)]);
        let days = times.flat_map(|time| [time.date_naive(), time.with_timezone(&Local).date_naive()]);
        days.map(|day| root.join(day.format("%Y/%m/%d").to_string())).collect()
    }

    fn transcript_line(&self, line: &Value, transcript: &mut Transcript, report: &mut Report) {
        let payload = &line["payload"];
        if line["type"] == "session_meta" && transcript.session.is_none() {
            return adopt(payload, transcript, report);
        }
        let named = report
            .sessions
            .iter()
            .find(|it| it.named && transcript.path.to_string_lossy().ends_with(&format!("-{}.jsonl", it.id)));
        let Some(id) = transcript.session.clone().or(named.map(|session| session.id.clone())) else { return };
        if line["type"] == "turn_context" {
            transcript.model = text(&payload["model"]);
            if !transcript.is_subagent {
                report.session(NAME, &id).model.clone_from(&transcript.model);
            }
        }
        if payload["type"] != "token_count" {
            return;
        }
        let (at, total) = (time(&line["timestamp"]), tokens(&payload["info"]["total_token_usage"]));
        let is_old = at.is_some_and(|at| at < report.began);
        if total.total() > 0 && !transcript.is_subagent {
            let session = report.session(NAME, &id);
            session.totals.tokens = session.totals.tokens.zip(total, u64::max);
            session.before = if is_old {
                Some(Conversation { tokens: total, ..Conversation::default() })
            } else {
                session.before.take()
            };
        }
        if is_old {
            return;
        }
        for name in ["primary", "secondary"] {
            let window = &payload["rate_limits"][name];
            report.window(name, window["used_percent"].as_f64(), time(&window["resets_at"]));
        }
        // The same count is written again when only the limits have changed, so the total tells one call from another.
        let is_repeat =
            !transcript.is_subagent && report.session(NAME, &id).before.as_ref().is_some_and(|it| it.tokens == total);
        if total.total() > 0 && !is_repeat {
            let name = format!("{} {}", transcript.path.file_name().unwrap_or_default().display(), total.total());
            let call = Call::new(name, transcript.model.clone(), tokens(&payload["info"]["last_token_usage"]), at);
            report.count(NAME, &id, Call { by_subagent: transcript.is_subagent, ..call });
        }
    }
}

/// A rollout is a known thread's, or its subagent's, or that of a `codex exec` in this folder.
fn adopt(meta: &Value, transcript: &mut Transcript, report: &Report) {
    let source = meta["source"].to_string();
    let is_kin =
        |id: &String| !id.is_empty() && (meta["id"] == **id || meta["session_id"] == **id || source.contains(id));
    let kin =
        report.sessions.iter().filter(|session| session.agent == NAME).map(|session| &session.id).find(|id| is_kin(id));
    let is_here =
        meta["originator"] == "codex_exec" && meta["cwd"].as_str().is_some_and(|cwd| Path::new(cwd) == transcript.cwd);
    transcript.session = kin.cloned().or(text(&meta["session_id"]).or(text(&meta["id"])).filter(|_| is_here));
    transcript.is_subagent = transcript.session != text(&meta["id"]);
}

/// Its input includes what was cached, and its output includes the reasoning.
fn tokens(usage: &Value) -> Tokens {
    let (cache_read, cache_write_5m) =
        (count(&usage["cached_input_tokens"]), count(&usage["cache_write_input_tokens"]));
    let input = count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write_5m);
    Tokens { input, output: count(&usage["output_tokens"]), cache_read, cache_write_5m, cache_write_1h: 0 }
}
