//! Claude Code: `stream-json`, `json` with or without `--verbose`, and its transcripts.

use std::path::{Path, PathBuf};

use nightkit_core::home;
use nightkit_core::run::{Conversation, Outcome, Tokens};
use nightkit_core::units::Money;
use serde::Deserialize;
use serde_json::Value;

use super::{Agent, Transcript, count, text, time};
use crate::ledger::Call;
use crate::report::{Failure, Report};

const NAME: &str = "claude";

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        NAME
    }

    fn event(&self, event: &Value, report: &mut Report) -> bool {
        let (kind, subtype) = (event["type"].as_str().unwrap_or_default(), event["subtype"].as_str());
        let is_ours = match kind {
            "system" => subtype.is_some() && event["session_id"].is_string(),
            "assistant" => event["message"].is_object(),
            "result" => subtype.is_some() || event["is_error"].is_boolean(),
            "rate_limit_event" => event["rate_limit_info"].is_object(),
            "stream_event" => event["event"].is_object(),
            _ => false,
        };
        if !is_ours {
            return false;
        }
        let id = report.named(NAME, event["session_id"].as_str());
        report.streams |= kind != "result";
        match (kind, subtype) {
            ("system", Some("init")) => {
                (report.session(NAME, &id).model, report.result) = (text(&event["model"]), None)
            }
            ("system", Some("background_tasks_changed")) => {
                report.background_tasks = event["tasks"].as_array().map_or(0, Vec::len)
            }
            ("assistant", _) => assistant(event, &id, report),
            ("rate_limit_event", _) => limits(&event["rate_limit_info"], report),
            ("result", _) => {
                figure(event, &id, report);
                report.denied_calls += event["permission_denials"].as_array().map_or(0, Vec::len);
                report.result = Some(failure(event, report.error_kind.take()).map_or(Ok(()), Err));
            }
            // With partial messages the stream has the final count of output tokens too.
            ("stream_event", _) if event["event"]["type"] == "message_delta" => {
                let call = text(&event["api_message_id"])
                    .map(|call| Call::new(call, None, tokens(&event["event"]["usage"]), None));
                call.into_iter().for_each(|call| report.count(NAME, &id, call));
            }
            _ => {}
        }
        true
    }

    fn transcript_folders(&self, cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
        let projects = home::folder("CLAUDE_CONFIG_DIR", ".claude").join("projects");
        let slug: String = cwd
            .to_string_lossy()
            .encode_utf16()
            .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from))
            .collect();
        let usual = projects.join(slug);
        let mut folders = vec![projects.clone(), usual.clone()];
        for session in sessions.iter().filter(|session| super::is_plain(session)) {
            // The command may have moved to another folder, and a long name is shortened.
            let holds_it =
                |folder: &PathBuf| folder.join(format!("{session}.jsonl")).exists() || folder.join(session).exists();
            let folder = Some(usual.clone())
                .filter(holds_it)
                .or_else(|| super::subfolders(&projects).into_iter().find(holds_it));
            let folder = folder.unwrap_or(usual.clone());
            let subagents = folder.join(session).join("subagents");
            let nested =
                super::subfolders(&subagents).into_iter().flat_map(|it| [super::subfolders(&it), vec![it]].concat());
            folders.extend(nested.chain([folder.join(session), folder, subagents]));
        }
        folders
    }

    fn transcript_line(&self, line: &Value, transcript: &mut Transcript, report: &mut Report) {
        let parent = transcript.path.ancestors().find(|it| it.ends_with("subagents")).and_then(Path::parent);
        let Some(id) = parent.unwrap_or(&transcript.path).file_stem().and_then(|id| id.to_str()) else { return };
        // A person's own conversation in this folder is never ours, unless the stream says that it was resumed.
        if line["entrypoint"] == "cli" && !report.session(NAME, id).named {
            return;
        }
        let at = time(&line["timestamp"]);
        let is_old = at.is_some_and(|at| at < report.began);
        match line["type"].as_str() {
            Some("assistant") if !is_old => {
                transcript.session = Some(id.into());
                let call = call(&line["message"]).map(|call| Call { at, by_subagent: parent.is_some(), ..call });
                call.into_iter().for_each(|call| report.count(NAME, id, call));
            }
            // This line has no time, and one is written at each exit. It is an old one if no new line came before it.
            Some("cost-state") if transcript.session.is_none() && parent.is_none() => {
                report.session(NAME, id).before = totals(&line["totalCostUSD"], &line["modelUsage"]);
            }
            _ if at.is_some() && !is_old => transcript.session = Some(id.into()),
            _ => {}
        }
    }
}

fn assistant(event: &Value, id: &str, report: &mut Report) {
    let message = &event["message"];
    report.error_kind = match event["error"].as_str() {
        Some("authentication_failed" | "billing_error" | "model_not_found") => Some(Outcome::Fatal),
        Some("rate_limit") => Some(Outcome::RateLimited),
        Some("server_error") => Some(Outcome::Overloaded),
        _ => None,
    };
    if message["model"] == "<synthetic>" {
        return;
    }
    (report.result, report.session(NAME, id).worked) = (None, true);
    let mut blocks = message["content"].as_array().into_iter().flatten();
    if let Some(tool) = blocks.rfind(|block| block["type"] == "tool_use") {
        report.tool(tool["name"].as_str().unwrap_or_default(), &tool["input"]);
    }
    let call = call(message).map(|call| Call { by_subagent: event["parent_tool_use_id"].is_string(), ..call });
    call.into_iter().for_each(|call| report.count(NAME, id, call));
}

fn call(message: &Value) -> Option<Call> {
    let usage = message.get("usage").filter(|usage| usage.is_object() && message["model"] != "<synthetic>")?;
    let percent =
        if usage["speed"] == "fast" { 200 } else { 100 } * if usage["inference_geo"] == "us" { 110 } else { 100 } / 100;
    let fees = Money::CENT.times(count(&usage["server_tool_use"]["web_search_requests"]), 1);
    let id = text(&message["id"]).unwrap_or_else(|| nightkit_core::text::digest(message.to_string()));
    Some(Call { percent, fees, ..Call::new(id, text(&message["model"]), tokens(usage), None) })
}

fn tokens(usage: &Value) -> Tokens {
    let [short, long] =
        ["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"].map(|key| count(&usage["cache_creation"][key]));
    Tokens {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write_5m: count(&usage["cache_creation_input_tokens"]).saturating_sub(long).max(short),
        cache_write_1h: long,
    }
}

/// Dollars, with the tokens of a table of usage by model.
fn totals(usd: &Value, by_model: &Value) -> Option<Conversation> {
    let sum = |key: &str| {
        by_model.as_object().into_iter().flatten().map(|(_, it)| count(&it[key])).fold(0, u64::saturating_add)
    };
    let tokens = Tokens {
        input: sum("inputTokens"),
        output: sum("outputTokens"),
        cache_read: sum("cacheReadInputTokens"),
        cache_write_5m: sum("cacheCreationInputTokens"),
        cache_write_1h: 0,
    };
    Some(Conversation { id: String::new(), usd: Money::deserialize(usd).ok()?, tokens })
}

/// The total of a result runs on over resumed conversations. Only `stream-json` also gives what is new in it.
fn figure(result: &Value, id: &str, report: &mut Report) {
    let (before, now) = (report.before(NAME, id), report.now);
    let session = report.session(NAME, id);
    let Some(total) = totals(&result["total_cost_usd"], &result["modelUsage"]) else {
        session.worked |= result["is_error"] == false;
        return;
    };
    let recent = &result["model_usage_since_last_result"];
    let costs = recent
        .as_object()
        .and_then(|models| models.values().map(|it| Money::deserialize(&it["costUSD"]).ok()).sum::<Option<Money>>());
    let made_no_call = result["usage"].is_object() && tokens(&result["usage"]).total() == 0;
    let is_first = session.figured.usd == Money::ZERO;
    match costs.filter(|&new| new > Money::ZERO || made_no_call || !is_first).zip(totals(&0.into(), recent)) {
        Some((usd, new)) => {
            session.figured.usd = session.figured.usd + usd;
            session.figured.tokens = session.figured.tokens.zip(new.tokens, u64::saturating_add);
        }
        None => {
            // A total that has not grown, though a call was made, is not the same conversation's.
            let is_resumed = total.usd > before.usd || (total.usd == before.usd && made_no_call);
            let before = if is_resumed { before } else { Conversation::default() };
            session.figured.usd = total.usd - before.usd;
            session.figured.tokens = total.tokens.zip(before.tokens, u64::saturating_sub);
        }
    }
    let used = if result["modelUsage"].is_object() { session.figured.tokens } else { tokens(&result["usage"]) };
    session.ledger.figure(session.figured.usd, used.total(), now);
    session.totals = total;
}

fn failure(result: &Value, kind: Option<Outcome>) -> Option<Failure> {
    let subtype = result["subtype"].as_str().unwrap_or("success");
    if result["is_error"] != true && subtype == "success" {
        return None;
    }
    let outcome = match (result["terminal_reason"].as_str(), result["api_error"].as_str()) {
        _ if subtype.starts_with("error_max_turns") || subtype.starts_with("error_max_budget") => Some(Outcome::Budget),
        (Some("max_turns" | "budget_exhausted"), _) => Some(Outcome::Budget),
        (Some("prompt_too_long" | "aborted_tools" | "aborted_streaming"), _) => Some(Outcome::Failed),
        (_, Some("no_credential" | "token_revoked")) => Some(Outcome::Fatal),
        (_, Some("usage_limit_reached")) => Some(Outcome::RateLimited),
        (_, Some("connection_failed")) => Some(Outcome::Overloaded),
        _ => kind,
    };
    let words = text(&result["result"]).or(text(&result["errors"][0])).unwrap_or(subtype.replace('_', " "));
    Some(Failure { outcome, status: result["api_error_status"].as_u64(), words })
}

/// Healthy runs send these too, and may say that overage is "rejected". Only `status` means a limit.
fn limits(info: &Value, report: &mut Report) {
    let is_overage = info["isUsingOverage"] == true;
    report.on_overage |= is_overage;
    report.resets_at = if is_overage || info["status"] == "rejected" {
        time(&info["resetsAt"])
    } else {
        report.resets_at.filter(|_| report.on_overage)
    };
    let windows =
        info["unifiedWindows"].as_object().into_iter().flatten().map(|(name, window)| (name.as_str(), window));
    for (name, window) in info["rateLimitType"].as_str().map(|name| (name, info)).into_iter().chain(windows) {
        report.window(name, window["utilization"].as_f64().map(|share| share * 100.0), time(&window["resetsAt"]));
    }
}
