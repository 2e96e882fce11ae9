//! Errors that are not what they seem, and usage in shapes that are not expected.

use serde_json::{Value, json};

use super::{assert_spent, in_seconds, init, limit, lines, reply, result};
use crate::harness::{Night, shows};

fn refusal(status: u64, words: &str) -> Value {
    json!({"type": "result", "is_error": true, "api_error_status": status, "total_cost_usd": 0, "result": words})
}

fn gemini_init() -> Value {
    json!({"type": "init", "session_id": "s1", "model": "gemini-2.5-pro"})
}

fn gemini_result(status: &str) -> Value {
    json!({"type": "result", "status": status, "stats": {"input_tokens": 100, "output_tokens": 1}})
}

fn codex_start() -> Value {
    json!({"type": "thread.started", "thread_id": "t1"})
}

/// Has Codex print its first event, write `rollout`, and go on with `then`.
fn with_rollout(rollout: &[Value], then: &str) -> Night {
    let night = Night::new();
    night.write("start", lines(&[codex_start()]));
    night.write("rollout", lines(rollout));
    let folder = "~/.codex/sessions/$(date +%Y/%m/%d)";
    let agent =
        format!("cat start; mkdir -p {folder}; cp rollout {folder}/rollout-t1.jsonl; {then}");
    night.write("agent", agent);
    night
}

#[test]
fn a_known_reset_is_waited_for_whatever_the_status_or_the_words() {
    let resets_at = in_seconds(3600);
    let reached = limit(json!({"status": "rejected", "resetsAt": resets_at}));
    for refused in [
        refusal(429, "monthly spend limit"),
        refusal(403, "Forbidden"),
    ] {
        let night = Night::new();
        night.write("out", lines(&[init(), reached.clone(), refused]));
        night.exits(75, "episode -- cat out");
        let until = night.status()["wait_until"].as_str().unwrap().to_owned();
        let until = chrono::DateTime::parse_from_rfc3339(&until)
            .unwrap()
            .timestamp();
        assert!((resets_at..resets_at + 300).contains(&until), "{until}");
    }
}

#[test]
fn a_gateways_error_is_an_outage_until_it_comes_three_times_in_a_row() {
    let night = Night::new();
    night.write("ok", lines(&[init(), result(0.1)]));
    night.write(
        "no",
        lines(&[
            init(),
            refusal(404, "There's an issue with the selected model"),
        ]),
    );
    for (out, code) in [
        ("ok", 0),
        ("no", 75),
        ("no", 75),
        ("ok", 0),
        ("no", 75),
        ("no", 75),
    ] {
        night.exits(code, &format!("episode -- cat {out}"));
    }
    shows(
        &night.exits(2, "episode -- cat no").err,
        &["fatal", "refused 3 times in a row"],
    );
}

#[test]
fn an_error_counts_even_under_a_success_or_exit_0() {
    let success = |words: &str, output: u64| json!({"type": "result", "subtype": "success", "is_error": false, "result": words, "usage": {"input_tokens": 0, "output_tokens": output}});
    let error = |severity: &str, words: &str| json!({"type": "error", "severity": severity, "message": words});
    let call = json!({"type": "tool_use", "tool_id": "c", "tool_name": "run_shell_command", "parameters": {"command": "make"}});
    let denial =
        json!({"type": "tool_result", "tool_id": "c", "error": {"type": "policy_violation"}});
    let cases = [
        (
            lines(&[success("So far.[API Error: 401 status code]", 5)]),
            2,
            "[API Error: 401",
        ),
        (
            lines(&[success("You've hit your weekly limit", 0)]),
            75,
            "weekly limit",
        ),
        (
            lines(&[success("The page says: You've hit your weekly limit", 9)]),
            0,
            "ok",
        ),
        (
            lines(&[
                gemini_init(),
                error("error", "Invalid stream"),
                gemini_result("error"),
            ]),
            1,
            "Invalid stream",
        ),
        (
            lines(&[
                gemini_init(),
                error("warning", "Loop detected"),
                gemini_result("success"),
            ]),
            1,
            "Loop detected",
        ),
        (
            lines(&[
                gemini_init(),
                error("warning", "Blocked"),
                gemini_result("success"),
            ]),
            0,
            "ok",
        ),
        (
            lines(&[gemini_init(), call, denial, gemini_result("success")]),
            1,
            "1 tool call denied",
        ),
        ("API Error: 429 slow down\n".into(), 75, "slow down"),
        ("Fixed: API Error: 429 is retried\n".into(), 0, "ok"),
    ];
    for (out, code, words) in cases {
        let night = Night::new();
        night.write("out", &out);
        shows(&night.exits(code, "episode -- cat out").err, &[words]);
    }
}

#[test]
fn an_unknown_commands_error_is_read_from_its_json() {
    let night = Night::new();
    night.write(
        "out",
        lines(&[json!({"error": {"message": "Rate limit exceeded"}})]),
    );
    night.exits(75, "episode -- sh -c 'cat out; exit 1'");
}

#[test]
fn under_a_token_cap_usage_is_read_or_the_run_stops() {
    let ended = |usage: Value| json!({"type": "result", "is_error": false, "total_cost_usd": 0, "usage": usage});
    let mut garbled = reply("b", 0, 0);
    garbled["message"]["usage"] = json!({"prompt": 400});
    let turn = json!({"type": "turn.completed", "usage": {"input_tokens": 9, "completion": 400}});
    let cases = [
        (
            vec![ended(json!({"inputTokens": 400, "outputTokens": 20}))],
            "",
            2,
            "budget",
        ),
        (
            vec![ended(json!({"in": 400, "out": 20}))],
            "",
            1,
            "cost-unknown",
        ),
        (vec![result(0.5)], "", 1, "cost-unknown"),
        (
            vec![init(), reply("a", 1, 1), garbled],
            "",
            1,
            "cost-unknown",
        ),
        (vec![codex_start(), turn], "", 1, "cost-unknown"),
        (vec![], "", 1, "cost-unknown"),
        (vec![], "nightlog cost --tokens 420 x", 2, "budget"),
        (
            vec![init(), refusal(400, "Bad request")],
            "",
            4,
            "max-iters",
        ),
    ];
    for (events, logged, turns, reason) in cases {
        let night = Night::new();
        night.write("out", lines(&events));
        let body = format!("episode -- cat out || [ $? = 1 ]\n{logged}");
        let made = night.turns("", "--max-tokens 500 --max-iters 4 --backoff 0s", &body);
        assert_eq!((made, &*night.reason()), (turns, reason), "{events:?}");
    }
}

#[test]
fn a_call_of_codex_is_counted_at_once_and_once_in_its_service_tier() {
    let used = json!({"input_tokens": 100_000, "output_tokens": 0});
    let settings = json!({"type": "event_msg", "payload": {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}});
    let context = json!({"type": "turn_context", "payload": {"model": "gpt-5.5"}});
    let record = json!({"type": "token_usage_record", "payload": {"response_id": "r", "usage": used, "thread_token_usage": used}});
    let count = json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": used, "last_token_usage": used}}});
    for calls in [
        vec![record.clone()],
        vec![record, count.clone()],
        vec![count],
    ] {
        let night = with_rollout(
            &[vec![context.clone(), settings.clone()], calls].concat(),
            "",
        );
        night.exits(1, "episode -- sh agent");
        assert_spent(&night, 1.25);
    }
}

#[test]
fn codex_with_a_sandbox_that_cannot_start_is_fatal() {
    let output =
        "Process exited with code 1\nOutput:\nbwrap: setting up uid map: Operation not permitted\n";
    let failed = json!({"type": "response_item", "payload": {"type": "function_call_output", "output": output}});
    let night = with_rollout(&[failed], r#"echo '{"type":"turn.completed"}'"#);
    shows(
        &night.exits(2, "episode -- sh agent").err,
        &["could run no command", "uid map"],
    );
}

#[test]
fn gemini_gets_a_prompt_that_it_leaves_alone_and_variables_that_it_passes_on() {
    let night = Night::repo(&[("nightshift.toml", "gate.protect = ['app.txt']")]);
    let call = json!({"hook_event_name": "BeforeTool", "session_id": "s", "tool_name": "run_shell_command", "tool_input": {"command": "rm app.txt"}});
    night.write("../call", call.to_string());
    night.write(
        "../gemini",
        "cat; env -u NIGHTSHIFT_EPISODE -u NIGHTSHIFT_PROJECT nighthook < ~/call",
    );
    let out = night
        .sh("runaway-guard start; echo 'a@1.3 @app.txt' | episode -i -- sh ~/gemini")
        .out;
    shows(&out, &["a@1.3 \\@app.txt\n", "is protected"]);
}

#[test]
fn the_empty_git_folder_of_codexs_sandbox_is_no_repository() {
    let night = Night::new();
    night.ok("mkdir .git; episode -- true");
    assert_eq!(night.outcome(), "ok");
}
