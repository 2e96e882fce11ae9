//! Replays of what the real agent CLIs printed, and what must be made of them.

mod aider;
mod counts;
mod endings;
mod errors;
mod hooks;
mod setup;

use serde_json::{Value, json};

use crate::harness::{Night, repository, shows};

/// A script that prints a capture, and exits as the real agent did.
fn replay(capture: &str) -> String {
    let names = std::fs::read_dir(repository().join("tests/captures"))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap());
    let code = names
        .into_iter()
        .find_map(|name| {
            Some(
                name.strip_prefix(capture)?
                    .strip_prefix(".exit")?
                    .to_owned(),
            )
        })
        .unwrap();
    format!("episode -- sh -c 'cat \"$REPO/tests/captures/{capture}.exit{code}\"; exit {code}'")
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn init() -> Value {
    json!({"type": "system", "subtype": "init", "session_id": "s1", "model": "claude-opus-5-6"})
}

/// At $4 and $20 a million.
fn reply(id: &str, input: u64, output: u64) -> Value {
    json!({"type": "assistant", "message": {"id": id, "model": "claude-opus-5-6", "usage": {"input_tokens": input, "output_tokens": output}}})
}

fn result(usd: f64) -> Value {
    json!({"type": "result", "subtype": "success", "is_error": false, "session_id": "s1", "total_cost_usd": usd})
}

fn limit(info: Value) -> Value {
    json!({"type": "rate_limit_event", "rate_limit_info": info})
}

fn in_seconds(seconds: i64) -> i64 {
    chrono::Utc::now().timestamp() + seconds
}

#[track_caller]
fn assert_spent(night: &Night, dollars: f64) {
    let spent = night.status()["spent_usd"].as_f64().unwrap();
    assert!(
        (spent - dollars).abs() < 1e-9,
        "the ledger has {spent}, not {dollars}"
    );
}

#[test]
fn every_capture_gets_its_outcome_and_exit_code() {
    for (outcome, code, captures) in [
        (
            "ok",
            0,
            "claude-success claude-success-json claude-success-text claude-json-verbose claude-429-then-ok claude-usage-warning codex-success gemini-success gemini-success-json",
        ),
        (
            "rate-limited",
            75,
            "claude-429 claude-usage-limit claude-usage-limit-json claude-usage-limit-text codex-429 codex-usage-limit gemini-daily-quota gemini-daily-quota-json",
        ),
        (
            "overloaded",
            75,
            "claude-529 claude-529-text claude-conn-refused codex-500",
        ),
        (
            "fatal",
            2,
            "claude-401 claude-no-key claude-credit-text claude-spend-limit claude-bad-model codex-401 codex-quota gemini-401 gemini-bad-key",
        ),
        (
            "budget",
            124,
            "claude-max-turns claude-max-budget-text gemini-max-turns",
        ),
        (
            "failed",
            1,
            "claude-prompt-too-long claude-refusal claude-sigint claude-sigterm claude-no-permission codex-context codex-sigterm",
        ),
    ] {
        for capture in captures.split(' ') {
            let night = Night::new();
            night.exits(code, &replay(capture));
            assert_eq!(night.outcome(), outcome, "{capture}");
        }
    }
}

#[test]
fn captures_cost_what_the_agent_or_the_table_says() {
    let config =
        "[episode]\nmodel = 'm'\n[prices.m]\ninput = 1000\noutput = 2000\ncache_read = 100";
    for (captures, dollars) in [
        ("claude-multi-turn", 0.1058),
        ("claude-background-short", 0.0092),
        ("claude-usage-limit", 0.004),
        ("claude-resume.1 claude-resume.2 claude-resume.3", 0.042),
        ("codex-resume.1 codex-resume.2", 2.86),
        ("gemini-success", 0.00605),
        ("gemini-success-json", 0.00605),
    ] {
        let night = Night::new();
        night.write("nightshift.toml", config);
        for capture in captures.split(' ') {
            night.sh(&replay(capture));
        }
        assert_spent(&night, dollars);
    }
}

#[test]
fn our_own_pricing_agrees_with_claude_codes_figure() {
    let night = Night::new();
    night.exits(1, "episode -- grep -v total_cost_usd \"$REPO/tests/captures/claude-multi-turn-partial.exit0\"");
    assert_spent(&night, 0.1058);
}

#[test]
fn a_running_total_is_billed_by_its_growth_across_runs() {
    let night = Night::new();
    for total in [1.0, 3.0] {
        night.write("out", lines(&[result(total)]));
        night.ok("runaway-guard start --fresh; episode -- cat out");
    }
    assert_spent(&night, 2.0);
}

#[test]
fn transcripts_add_what_the_stream_lacks_and_nothing_old_or_foreign() {
    let night = Night::new();
    let at = |mut line: Value, time: &str| {
        line["timestamp"] = time.into();
        line
    };
    let (old, new) = ("2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z");
    night.write(
        "main",
        lines(&[
            at(reply("old", 0, 900_000), old),
            at(reply("a", 250_000, 50_000), new),
            at(reply("a", 250_000, 50_000), new),
        ]) + "{\"half",
    );
    night.write("sub", lines(&[at(reply("b", 0, 100_000), new)]));
    night.write("out", lines(&[init(), reply("a", 250_000, 1)]));
    let agent = "d=~/.claude/projects/$(pwd -P | sed 's/[^a-zA-Z0-9]/-/g'); mkdir -p $d/s1/subagents
        cat out; cp main $d/s1.jsonl; cp sub $d/s1/subagents/agent-1.jsonl; cp sub $d/other.jsonl; exit 1";
    night.write("agent", agent);
    night.exits(1, "episode -- sh agent");
    assert_spent(&night, 4.0);
}

#[test]
fn the_budget_cuts_as_soon_as_another_such_call_would_not_fit() {
    for (guard, episode, reason) in [
        ("--max-usd 1", "", "budget"),
        ("--max-tokens 250000", "", "budget"),
        ("--max-iters 1", "--max-usd 1", "max-iters"),
    ] {
        let night = Night::new();
        night.write(
            "out",
            lines(&[init(), reply("a", 100_000, 0), reply("b", 100_000, 0)]),
        );
        assert_eq!(
            night.turns(
                "",
                guard,
                &format!("exits 124 episode {episode} -- sh -c 'cat out; sleep 200'")
            ),
            1
        );
        assert_eq!([night.outcome(), night.reason()], ["budget", reason]);
    }
}

#[test]
fn what_cannot_be_priced_is_unknown_and_never_free() {
    let mut strange = reply("a", 1000, 0);
    strange["message"]["model"] = "next-years".into();
    for (out, turns) in [
        (lines(&[init(), strange]), 1),
        ("plain\n".into(), 1),
        (lines(&[init()]) + "{\"type\":\"resu", 1),
        (lines(&[init()]), 3),
    ] {
        let night = Night::new();
        night.write("out", &out);
        assert_eq!(
            night.turns(
                "",
                "--max-usd 1 --max-iters 3 --backoff 0s",
                "episode -- cat out || [ $? = 1 ]"
            ),
            turns,
            "{out}"
        );
    }
}

#[test]
fn a_huge_or_mangled_result_still_gives_its_failure_and_its_cost() {
    let night = Night::new();
    let huge = [
        br#"{"result":"\ud83d "#.as_slice(),
        &b"\xff\\n".repeat(3 << 20),
        br#"","type":"result","is_error":true,"total_cost_usd":2}"#,
    ]
    .concat();
    night.write(
        "out",
        [b"{\"type\":\"novel\"}\n{oops\n".as_slice(), &huge].concat(),
    );
    night.exits(1, "episode -- cat out > /dev/null");
    assert_spent(&night, 2.0);
}

#[test]
fn a_limit_costs_no_iteration_and_is_waited_out_unless_that_takes_too_long() {
    for (seconds, flags, turns, reason) in [
        (2, "", 3, "max-iters"),
        (7200, "--max-time 1h", 1, "usage-limit"),
        (7200, "--max-wait 1h", 1, "usage-limit"),
    ] {
        let (night, reset) = (Night::new(), in_seconds(seconds));
        night.write("out", format!("Claude AI usage limit reached|{reset}\n"));
        let body = format!(
            "if [ $i = 1 ]; then exits 75 episode -- sh -c 'cat out; exit 1'; elif [ $(date +%s) -lt {reset} ]; then exit 9; fi"
        );
        assert_eq!(
            (
                night.turns("", &format!("--max-iters 2 --backoff 0s {flags}"), &body),
                night.reason().as_str()
            ),
            (turns, reason)
        );
    }
}

#[test]
fn words_count_only_in_a_failure_and_only_on_its_last_line() {
    let night = Night::new();
    night.write(
        "nightshift.toml",
        "[episode]\nlimit_patterns = ['out of juice']",
    );
    for (code, script) in [
        (0, "echo usage limit reached"),
        (1, "echo usage limit reached; echo 3 failed; exit 1"),
        (75, "echo Out of JUICE >&2; exit 1"),
    ] {
        night.exits(code, &format!("episode -- sh -c '{script}'"));
    }
}

#[test]
fn overage_and_a_full_window_are_limits() {
    let night = Night::new();
    night.write(
        "out",
        lines(&[
            init(),
            limit(
                json!({"status": "allowed", "isUsingOverage": true, "resetsAt": in_seconds(600)}),
            ),
        ]),
    );
    night.write("end", lines(&[result(0.0)]));
    shows(
        &night.exits(75, "episode -- sh -c 'cat out; sleep 200'").err,
        &["--allow-overage"],
    );
    assert_eq!(night.status()["state"], "waiting");
    night.ok("episode --allow-overage -- cat out end");
    night.write("out", lines(&[limit(json!({"status": "allowed", "rateLimitType": "seven_day", "utilization": 0.8, "resetsAt": in_seconds(90_000)}))]));
    assert_eq!(
        night.turns(
            "",
            "--max-iters 3 --max-quota 80%",
            "episode -- cat out end"
        ),
        1
    );
    assert_eq!(night.reason(), "usage-limit");
}

#[test]
fn a_hang_after_the_result_is_ok_unless_work_is_open() {
    let night = Night::new();
    let tasks = |tasks: Value| json!({"type": "system", "subtype": "background_tasks_changed", "session_id": "s1", "tasks": tasks});
    night.write("first", lines(&[init(), tasks(json!([{}])), result(1.0)]));
    night.write("rest", lines(&[tasks(json!([])), result(1.5)]));
    night.ok("episode --linger 0s -- sh -c 'cat first; sleep 1; cat rest; sleep 200'");
    assert_spent(&night, 1.5);
}

#[test]
fn a_result_that_is_torn_or_cut_off_from_its_work_is_no_success() {
    let (good, torn) = (
        lines(&[init(), result(1.0)]),
        r#"{"type":"result","subtype":"success","is_error":tr"#,
    );
    let busy = json!({"type": "system", "subtype": "background_tasks_changed", "session_id": "s1", "tasks": [{}]});
    let limited = [
        json!({"type": "thread.started"}),
        json!({"type": "error", "message": "You've hit your usage limit"}),
    ];
    for (output, end, outcome) in [
        (torn.to_owned(), "exit 0", "failed"),
        (format!("{good}{torn}"), "exit 1", "failed"),
        (format!("{good}{busy}\n"), "kill -9 $$", "failed"),
        (format!("{torn}\nbye"), "exit 0", "failed"),
        (
            r#"It now returns {"type":"result"}."#.into(),
            "exit 0",
            "ok",
        ),
        ("Execution error".into(), "exit 0", "failed"),
        (lines(&limited), "exit 1", "rate-limited"),
        (
            "{\"type\": \"item.created\"}\nall done".into(),
            "exit 0",
            "ok",
        ),
    ] {
        let night = Night::new();
        night.write("output", &output);
        night.sh(&format!("episode -- sh -c 'cat output; {end}'"));
        assert_eq!(night.outcome(), outcome, "{output}");
    }
}

#[test]
fn prose_is_no_event_and_an_agent_that_the_agent_runs_is_billed() {
    let prose = [
        json!({"type": "turn.failed", "error": {"message": "Invalid API key"}}),
        json!({"type": "result", "is_error": false, "total_cost_usd": 40}),
    ];
    let call = json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "input": {"command": "echo go | claude"}}]}});
    for (output, dollars) in [
        (lines(&prose), 4.0),
        (format!("A sample:\n{}", lines(&[init(), result(9.0)])), 4.0),
        (lines(&[init(), call, result(1.0)]), 5.0),
        (lines(&[init(), result(1.0)]), 1.0),
    ] {
        let night = Night::new();
        night.write("output", output);
        night.write("transcript", lines(&[reply("m", 1_000_000, 0)]));
        night.ok(
            r#"export TO=~/.claude/projects/$(printf %s "$PWD" | tr -c a-zA-Z0-9 -); mkdir -p $TO
            episode -- sh -c 'cp transcript $TO/other.jsonl; cat output'"#,
        );
        assert_spent(&night, dollars);
    }
}

#[test]
fn refused_calls_are_recorded_once_with_the_words_that_allow_them() {
    let denial = |id: &str, command: &str| json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
    let by_hook = json!({"type": "user", "message": {"content": [
        {"tool_use_id": "own", "is_error": true, "content": "PreToolUse:Bash hook error: nighthook: it is protected"}]}});
    let mut end = result(0.1);
    end["permission_denials"] = json!([
        denial("own", "rm MISSION.md"),
        denial("a", "cd web && npm install 'a;b' 2>&1 | tail -3"),
        denial("b", "cd web && npm install 'a;b' 2>&1 | tail -3"),
        denial("c", "KEY=sk-ant-0123456789abcdef x"),
        denial("d", "a');touch${IFS}x;('"),
    ]);
    let night = Night::new();
    night.write("out", lines(&[init(), by_hook, end]));
    night.exits(1, "episode -- cat out");
    let expected = json!([
        {"call": "cd web && npm install 'a;b' 2>&1 | tail -3",
         "allow_with": "--allowedTools 'Bash(npm install:*)' --allowedTools 'Bash(tail:*)'"},
        {"call": "KEY=[secret] x", "allow_with": null},
        {"call": "a');touch${IFS}x;('", "allow_with": null},
    ]);
    assert_eq!(refused_calls(&night), expected);
}

fn refused_calls(night: &Night) -> Value {
    night.json("find ~ -name record.jsonl -exec grep -h episode-ended {} +")["refused"].clone()
}

#[test]
fn a_refusal_is_recorded_even_if_no_result_follows() {
    let tool = json!({"type": "tool_use", "id": "t", "name": "WebFetch", "input": {"url": "https://example.com"}});
    let claude = vec![
        init(),
        json!({"type": "assistant", "message": {"content": [tool]}}),
        json!({"type": "system", "subtype": "permission_denied", "session_id": "s1", "tool_use_id": "t"}),
    ];
    let mut gemini = vec![json!({"type": "init", "session_id": "s1", "model": "gemini-2.5-pro"})];
    for (command, reason) in [
        ("npm install", "Tool execution denied by policy."),
        ("git push", "Tool execution blocked: nighthook: no"),
        ("make", "Tool execution blocked: not on a Friday"),
    ] {
        let input = json!({"command": command});
        gemini.push(
            json!({"type": "tool_use", "tool_id": command, "tool_name": "run_shell_command", "parameters": input}),
        );
        let error = json!({"type": "policy_violation", "message": reason});
        gemini.push(
            json!({"type": "tool_result", "tool_id": command, "status": "error", "error": error}),
        );
    }
    for (events, expected) in [
        (
            claude,
            json!([{"call": "WebFetch https://example.com", "allow_with": "--allowedTools WebFetch"}]),
        ),
        (
            gemini,
            json!([
                {"call": "npm install", "allow_with": "--allowed-tools 'run_shell_command(npm install)'"},
                {"call": "make", "allow_with": null},
            ]),
        ),
    ] {
        let night = Night::new();
        night.write("out", lines(&events));
        night.exits(1, "episode -- cat out");
        assert_eq!(refused_calls(&night), expected);
    }
}

#[test]
fn the_brief_lists_refused_calls_with_the_words_that_allow_them() {
    let mut end = result(0.1);
    end["permission_denials"] = json!([{"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "npm install left-pad"}}]);
    let night = Night::new();
    night.write("out", lines(&[init(), end]));
    night.turns(
        "",
        "--max-iters 2 --backoff 0s",
        "exits 1 episode -- cat out",
    );
    let page = night.ok("morning-brief");
    shows(&page, &["Refused", "--allowedTools 'Bash(npm install:*)'"]);
    assert_eq!(page.matches("npm install left-pad").count(), 1, "{page}");
}
