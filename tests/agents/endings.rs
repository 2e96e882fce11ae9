//! How OpenCode, Copilot CLI, pi, Qwen Code and Aider really ended, and when they are waiting.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{in_seconds, lines, replay};
use crate::harness::{Night, shows};

#[test]
fn every_capture_gets_its_outcome_whatever_its_exit_code() {
    let all = "opencode copilot pi qwen aider";
    for (capture, agents, outcome, code) in [
        ("success", all, "ok", 0),
        ("context-mid-run", "opencode qwen", "ok", 0),
        ("401", all, "fatal", 2),
        ("quota", "opencode copilot pi aider", "fatal", 2),
        ("429", all, "rate-limited", 75),
        ("500", all, "overloaded", 75),
        ("conn-refused", all, "overloaded", 75),
        ("context", all, "failed", 1),
        ("denied", "opencode copilot qwen", "failed", 1),
        ("sigterm", "opencode pi aider", "failed", 1),
        ("sigint", "copilot qwen", "failed", 1),
    ] {
        for agent in agents.split(' ') {
            let night = Night::new();
            night.exits(code, &replay(&format!("{agent}-{capture}")));
            assert_eq!(night.outcome(), outcome, "{agent}-{capture}");
        }
    }
}

#[test]
fn an_error_that_is_wrapped_is_read_whole() {
    let said = Night::new().sh(&replay("aider-401")).err;
    shows(&said, &["Incorrect API key provided."]);
}

#[test]
fn an_agent_with_no_login_is_fatal() {
    let qwen = json!({"type": "result", "subtype": "error_during_execution", "session_id": "s", "is_error": true, "error": {"message": "No auth type is selected."}});
    for (out, err) in [
        (
            String::new(),
            "Error: No authentication information found.\n\nRun this.\n",
        ),
        (
            lines(&[pi_session()]),
            "No API key found for the selected model.\n\nSee this.\n",
        ),
        (lines(&[qwen]), ""),
    ] {
        let night = Night::new();
        night.write("out", out);
        night.write("err", err);
        night.exits(2, "episode -- sh -c 'cat out; cat err >&2; exit 1'");
        assert_eq!(night.outcome(), "fatal");
    }
}

fn pi_session() -> Value {
    json!({"type": "session", "id": "s", "cwd": "/project"})
}

fn qwen_init() -> Value {
    json!({"type": "system", "subtype": "init", "session_id": "s", "qwen_code_version": "0.24.4"})
}

fn opencode_retry(delay: u64) -> Value {
    json!({"type": "nighthook_retry", "sessionID": "s", "message": "Slow down.", "delayMs": delay})
}

#[test]
fn a_long_wait_for_the_provider_is_left_to_the_guard() {
    let qwen_retry = json!({"type": "system", "subtype": "retry", "session_id": "s", "data": {"delayMs": 3_600_000}});
    for events in [
        vec![opencode_retry(3_600_000)],
        vec![qwen_init(), qwen_retry],
    ] {
        let night = Night::new();
        night.write("out", lines(&events));
        night.exits(75, "episode -- sh -c 'cat out; sleep 3600'");
        let status = night.status();
        let until: DateTime<Utc> = status["wait_until"].as_str().unwrap().parse().unwrap();
        assert!(
            (in_seconds(3400)..=in_seconds(3800)).contains(&until.timestamp()),
            "{status}"
        );
    }
}

#[test]
fn a_short_wait_is_left_to_the_agent() {
    let night = Night::new();
    night.write("out", lines(&[opencode_retry(60_000)]));
    night.ok(
        "episode -- sh -c 'cat out; sleep 1; cat \"$REPO\"/tests/captures/opencode-success.exit0'",
    );
}

#[test]
fn silence_after_a_refusal_is_a_limit_and_silence_after_a_reply_is_a_stall() {
    let refusal = json!({"sessionId": "s", "systemPayload": {"uiEvent": {"event.name": "qwen-code.api_error", "prompt_id": "s########0", "error_message": "429 Slow down.", "status_code": 429}}});
    let reply = json!({"sessionId": "s", "uuid": "u", "systemPayload": {"uiEvent": {"event.name": "qwen-code.api_response", "input_token_count": 5, "output_token_count": 1}}});
    for (chat, outcome) in [
        (vec![refusal.clone()], "rate-limited"),
        (vec![refusal, reply], "stalled"),
    ] {
        let night = Night::new();
        night.write("out", lines(&[qwen_init()]));
        night.write("chat", lines(&chat));
        night.sh("mkdir -p ~/.qwen/projects/p/chats
             episode --stall 3s -- sh -c 'cat chat > ~/.qwen/projects/p/chats/s.jsonl; cat out; sleep 3600'");
        assert_eq!(night.outcome(), outcome);
    }
}

#[test]
fn what_aiders_model_writes_is_no_error_and_no_event() {
    let night = Night::new();
    night.write(
        "out",
        "Aider v0.86.2\nModel: gpt-5.5 with diff edit format\n\
         litellm.RateLimitError: is what this code catches\n\
         {\"type\":\"result\",\"is_error\":true,\"result\":\"no\"}\n{\"type\":\"result\",\n\
         Tokens: 1.0k sent, 20 received.\n",
    );
    night.ok("episode -- cat out");
    assert_eq!(night.status()["tokens"], 1020);
}

#[test]
fn aider_is_not_left_to_wait_for_a_login() {
    let night = Night::new();
    night.write(
        "out",
        "No LLM model was specified and no API keys were provided.\n",
    );
    night.exits(2, "episode --linger 1s -- sh -c 'cat out; sleep 300'");
    assert_eq!(night.outcome(), "fatal");
}

#[test]
fn aider_has_not_finished_unless_a_model_has_answered() {
    Night::new().exits(1, "episode -- echo Aider v0.86.2");
}
