//! What OpenCode, Copilot CLI, pi, Qwen Code and Aider have used: each call once, and none for free.

use serde_json::{Value, json};

use super::{assert_spent, lines, replay};
use crate::harness::{Night, repository};

/// The scripted model's prices, at which its two calls in each `success` cost this much.
const PRICE: &str = "input = 2\noutput = 8\ncache_read = 0.5";
const DOLLARS: f64 = 0.00974;
const TOKENS: u64 = 10_630;

fn priced() -> Night {
    let night = Night::new();
    let mut config = "[episode]\nmodel = 'm1'\n".to_owned();
    for model in ["m1", "gpt-4.1", "qwen3-coder-plus"] {
        config += &format!("[prices.'{model}']\n{PRICE}\n");
    }
    night.write("nightshift.toml", config);
    night
}

fn capture(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/captures").join(name)).unwrap()
}

/// Plays an agent that writes `transcript` to a file in the home folder, and prints `output`.
fn play(night: &Night, output: &str, file: &str, transcript: &str) {
    night.write("out", output);
    // What was written before the episode would not count.
    night.write("transcript", transcript.replace("\"2026-", "\"2126-"));
    night.sh(&format!(
        "mkdir -p \"$(dirname ~/{file})\"; episode -- sh -c 'cat transcript > ~/{file}; cat out'"
    ));
}

fn play_copilot(night: &Night, transcript: &str) {
    let file = ".copilot/session-state/s/events.jsonl";
    play(night, &capture("copilot-success.exit0"), file, transcript);
}

fn is_cost_known(night: &Night) -> bool {
    !night.status()["last_episode"]["cost_usd"].is_null()
}

#[test]
fn the_agents_own_dollars_need_no_price() {
    for (name, dollars, tokens) in [
        ("opencode-success", DOLLARS, TOKENS),
        ("pi-success", DOLLARS, TOKENS),
        ("opencode-context-mid-run", DOLLARS + 0.00217, TOKENS + 854),
        ("aider-success", 0.006, 5250),
    ] {
        let night = Night::new();
        night.ok(&replay(name));
        assert_spent(&night, dollars);
        assert_eq!(night.status()["tokens"], tokens, "{name}");
        assert!(is_cost_known(&night), "{name}");
    }
}

#[test]
fn a_cost_of_nothing_is_no_price() {
    let night = Night::new();
    night.ok(&replay("opencode-success-noprice"));
    assert!(!is_cost_known(&night));

    let night = priced();
    night.ok(&replay("opencode-success-noprice"));
    assert_spent(&night, DOLLARS);
}

#[test]
fn an_event_that_is_repeated_or_unknown_adds_nothing() {
    for name in ["opencode", "pi"] {
        let night = Night::new();
        let unknown = r#"{"type":"new","sessionID":"s","usage":{"input":7}}"#;
        night.ok(&format!(
            "episode -- sed 'p; 1a {unknown}' \"$REPO/tests/captures/{name}-success.exit0\""
        ));
        assert_spent(&night, DOLLARS);
    }
}

#[test]
fn copilot_is_counted_from_its_own_session_and_no_other() {
    let transcript = capture("copilot-success.transcript");
    let night = priced();
    play_copilot(&night, &transcript);
    assert_spent(&night, DOLLARS);
    assert_eq!(night.status()["tokens"], TOKENS);

    let night = priced();
    play_copilot(&night, &transcript.replace("\"id\":\"", "\"id\":\"other"));
    assert_eq!(night.status()["tokens"], 0);
    assert!(!is_cost_known(&night));
}

fn qwen_call(id: &str, at: &str, input: u64, cached: u64, output: u64) -> Value {
    let record = json!({"event.name": "qwen-code.api_response", "model": "qwen3-coder-plus", "input_token_count": input, "cached_content_token_count": cached, "output_token_count": output});
    json!({"uuid": id, "timestamp": at, "sessionId": "6b61d77a-fb6e-4930-8fc3-23c867420ae0", "systemPayload": {"uiEvent": record}})
}

#[test]
fn qwens_stream_chat_file_and_result_count_a_call_once_between_them() {
    let file = ".qwen/projects/p/chats/6b61d77a-fb6e-4930-8fc3-23c867420ae0.jsonl";
    let whole = capture("qwen-success.exit0");
    let (cut, _result) = whole.trim_end().rsplit_once('\n').unwrap();
    let (now, before) = ("2026-01-01T00:00:00Z", "2020-01-01T00:00:00Z");
    let first = qwen_call("1", now, 5000, 4000, 250);
    let second = qwen_call("2", now, 5300, 5000, 80);
    let subagents = qwen_call("3", now, 1000, 0, 0);
    let resumed = whole.replace("\"input_tokens\":10300", "\"input_tokens\":17300");
    for (output, chat, tokens) in [
        (&*whole, vec![], TOKENS),
        (cut, vec![], TOKENS),
        (&whole, vec![first.clone(), second.clone()], TOKENS),
        (
            cut,
            vec![first.clone(), subagents, second.clone()],
            TOKENS + 1000,
        ),
        (
            &resumed,
            vec![qwen_call("0", before, 7000, 0, 0), first, second],
            TOKENS,
        ),
    ] {
        let night = priced();
        play(&night, output, file, &lines(&chat));
        assert_eq!(night.status()["tokens"], tokens);
        assert_spent(&night, DOLLARS + (tokens - TOKENS) as f64 * 2e-6);
    }
}

#[test]
fn opencodes_subagent_is_counted_by_the_hook_or_makes_the_cost_unknown() {
    let night = Night::new();
    night.ok(&replay("opencode-subagent"));
    assert!(!is_cost_known(&night));

    let step = json!({"type": "nighthook_subagent_step", "sessionID": "ses_d4ccaa6d9ffeXDIrYb6jahNfTc", "part": {"id": "p", "cost": 0.5, "tokens": {"input": 9, "output": 1}}});
    let marked = capture("opencode-subagent.exit0")
        .replace("\"truncated\"", "\"nighthook\":true,\"truncated\"");
    let night = Night::new();
    night.write("out", lines(&[step]) + &marked);
    night.ok("episode -- cat out");
    assert_spent(&night, DOLLARS + 0.5);
    assert!(is_cost_known(&night));
}

#[test]
fn pis_compactions_and_tools_that_call_a_model_are_counted() {
    let usage = json!({"input": 9, "output": 1, "cost": {"total": 0.25}});
    let more = lines(&[
        json!({"type": "compaction_end", "result": {"usage": usage}}),
        json!({"type": "message_end", "message": {"role": "toolResult", "usage": usage}}),
    ]);
    let night = Night::new();
    night.write("out", capture("pi-success.exit0") + &more);
    night.ok("episode -- cat out");
    assert_spent(&night, DOLLARS + 0.5);
}

#[test]
fn aiders_cost_is_read_wherever_its_line_is_wrapped() {
    let night = Night::new();
    night.write(
        "out",
        "Aider v0.86.2\r\nTokens: 12k sent, 2.0k cache write, 4.0k cache hit, 1.5k received.\r\n\
         Cost: $0.25 message, $0.25 session.\r\n\
         Tokens: 100k sent, 90k cache hit, 500 received. Cost: \r\n$1.50 message, $1.75 session.\r\n",
    );
    night.ok("episode -- cat out");
    assert_spent(&night, 1.75);
    assert_eq!(night.status()["tokens"], 114_000);
}

/// Each change hides the counts of the first call, and leaves those of the second.
#[test]
fn a_call_whose_counts_are_torn_or_renamed_is_not_free() {
    for (name, from, to) in [
        ("opencode-success", "\"input\":1000", "\"in\":1000"),
        ("opencode-success", "\"input\":1000", "\"input\":\"1000\""),
        ("opencode-success", "\"input\":1000", "\n"),
        ("pi-success", "\"output\":250", "\"out\":250"),
        ("pi-success", "\"output\":250", "\n"),
        (
            "pi-success",
            "ant\",\"content\":[{\"type\":\"text\",\"text\":\"Work",
            "\n",
        ),
        ("aider-success", "5.0k sent", "5.0M sent"),
    ] {
        let night = priced();
        night.write("out", capture(&format!("{name}.exit0")).replace(from, to));
        night.ok("episode -- cat out");
        assert!(!is_cost_known(&night), "{name} with {to:?}");
    }
    for to in ["\"in\":5000", "\n"] {
        let night = priced();
        play_copilot(
            &night,
            &capture("copilot-success.transcript").replace("\"inputTokens\":5000", to),
        );
        assert!(!is_cost_known(&night), "copilot with {to:?}");
    }
}

#[test]
fn a_huge_line_is_still_counted() {
    let night = Night::new();
    let huge = "x".repeat(20 << 20);
    let output = capture("pi-success.exit0")
        .replace("\"text\":\"Working.\"", &format!("\"text\":\"{huge}\""));
    night.write("out", output);
    night.ok("episode -- cat out > /dev/null");
    assert_spent(&night, DOLLARS);
}
