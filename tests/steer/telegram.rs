//! Messages from a phone, through the stand-in for the Bot API.

use serde_json::json;

use super::project;
use crate::harness::shows;
use crate::suite::THREE_TASKS;

#[test]
fn each_question_has_a_page_with_its_task_and_a_reply_answers_that_one() {
    let night = project(
        "- [ ] Deploy\n  It holds *customers'* data.\n- [ ] Index\n",
        "",
    );
    let phone = night.phone();
    night.ok("runaway-guard start; verify-gate");
    night.iteration(0, "nightlog blocked 'Which region?'");
    night.ok("runaway-guard; nightlog blocked 'Which column?'; exits 1 deadman --on-blocked");
    shows(&phone.page_with("Which column?"), &["Task 2: Index"]);
    let page = phone.page_with("Which region?");
    shows(&page, &["Task 1: Deploy", "It holds *customers'* data."]);

    phone.reply(&page, "add one in 東京 🙂");
    night.ok("deadman --on-blocked; deadman --on-blocked");
    assert_eq!(phone.sent().len(), 3);
    shows(&phone.sent()[2], &["closed: Which region?", "task 1"]);
    assert_eq!(night.task_states(), "open open");
    shows(
        &night.ok("handoff prompt"),
        &["Answered: add one in 東京 🙂"],
    );
}

#[test]
fn every_command_is_confirmed_and_none_is_given_to_a_shell() {
    let night = project(THREE_TASKS, "");
    let phone = night.phone();
    night.ok("runaway-guard start");
    let exchanges = [
        ("Add $(touch ran) --verify 'touch ran'", "added task 4"),
        ("TELL `touch ran`", "will read that"),
        ("skip 2", "task 2 is skipped"),
        ("skip 9", "Not done: no task has the id `9`"),
        ("/pause", "is paused"),
        ("Status", "waiting for you to resume it"),
        ("resume", "goes on"),
        ("good night", "not understood"),
        ("Stop.", "has stopped"),
    ];
    for (text, _) in exchanges {
        phone.write(text);
    }
    night.ok("deadman; handoff claim 4; verify-gate");
    assert_eq!(phone.sent().len(), exchanges.len());
    for (sent, (_, confirmation)) in phone.sent().iter().zip(exchanges) {
        shows(sent, &[confirmation]);
    }
    assert_eq!(night.reason(), "requested");
    assert!(!night.has("ran"));
}

#[test]
fn only_fresh_words_of_the_named_chat_are_obeyed_however_many_others_come() {
    let night = project(THREE_TASKS, "");
    let phone = night.phone();
    night.ok("runaway-guard start");
    for _ in 0..150 {
        phone.arrive("message", &json!({"text": "stop", "chat": {"id": 7}}));
    }
    phone.arrive("edited_message", &json!({"text": "stop"}));
    phone.arrive(
        "message",
        &json!({"text": "stop", "from": {"is_bot": true}}),
    );
    phone.arrive("message", &json!({"text": "stop", "forward_origin": {}}));
    phone.arrive("message", &json!({"text": "stop", "date": 1_700_000_000}));
    phone.write("skip 3");
    night.ok("deadman");
    assert_eq!(night.status()["state"], "running");
    assert_eq!(night.task_states(), "open open skipped");
    assert_eq!(phone.sent().len(), 3);
    shows(&phone.sent()[1], &["sent before this run began"]);
}

#[test]
fn a_service_in_trouble_changes_no_verdict_and_loses_nothing() {
    let night = project(THREE_TASKS, "");
    let phone = night.phone();
    night.ok("runaway-guard start; nightlog blocked Where?");
    phone.write("add Four");
    let faults = [
        ("down", "502"),
        ("nonsense", "not that of the Bot API"),
        ("conflict", "a bot of its own"),
    ];
    for (fault, words) in faults {
        let said = night
            .exits(0, &format!("echo {fault} > \"$OUT/fault\"; deadman"))
            .err;
        shows(&said, &[words]);
        night.sh("deadman --on-blocked");
    }
    assert!(phone.sent().is_empty());
    night.ok("echo busy-once > \"$OUT/fault\"; deadman --on-blocked");
    assert_eq!(night.task_states(), "open open open open");
    assert_eq!(phone.sent().len(), 2);
}

#[test]
fn the_longest_message_arrives_whole_and_a_page_that_is_cut_says_so() {
    let night = project(&format!("- [ ] Big\n  {}\n", "🙂".repeat(2000)), "");
    let phone = night.phone();
    night.ok(
        "runaway-guard start; runaway-guard; nightlog blocked Why?; exits 1 deadman --on-blocked",
    );
    let page = phone.page_with("Why?");
    shows(&page, &["[cut to fit]", "Reply with your answer"]);
    let longest = "語".repeat(4096);
    phone.reply(&page, &longest);
    night.ok("deadman");
    shows(&night.ok("handoff prompt"), &[&longest]);
}

#[test]
fn the_token_reaches_no_agent_no_check_and_no_error() {
    let config = r#"branch.setup = 'env >> "$OUT/seen"'
limits.stuck_after = 9
limits.progress = 'env >> "$OUT/seen"'"#;
    let night = project("- [ ] One\n  verify: `env >> \"$OUT/seen\"`\n", config);
    let _phone = night.phone();
    night.ok(
        r#"runaway-guard start; cd "$(nightbranch open)"; runaway-guard
        episode -- sh -c 'env >> "$OUT/seen"; touch one; handoff claim 1'; verify-gate"#,
    );
    let seen = night.mark("seen");
    assert_eq!(
        seen.matches("\nOUT=").count() + usize::from(seen.starts_with("OUT=")),
        4
    );
    let said = night.exits(0, "BOT=123:made-up-wrong deadman").err;
    shows(&said, &["401"]);
    assert!(!seen.contains("made-up") && !said.contains("made-up"));
}

#[test]
fn the_agent_cannot_have_deadman_act_for_it() {
    let night = project(THREE_TASKS, "");
    let phone = night.phone();
    night.ok("runaway-guard start; runaway-guard");
    phone.write("skip 1");
    night.ok("episode -- env -u NIGHTSHIFT_EPISODE BOT=123:made-up-token deadman");
    assert_eq!(night.task_states(), "open open open");
}

#[test]
fn doctor_finds_the_chat_tries_it_and_uses_up_no_message() {
    let night = project(THREE_TASKS, "");
    let phone = night.phone();
    let doctor = |before: &str| night.sh(&format!("{before}; nightkit doctor")).out;
    shows(
        &doctor("sed -i /^chat/d nightshift.toml"),
        &["Send your bot any message"],
    );
    phone.write("hello");
    shows(&doctor(":"), &["chat = 42 # Me"]);
    shows(&doctor(":"), &["chat = 42 # Me"]);
    shows(
        &doctor("echo 'chat = 43' >> nightshift.toml"),
        &["chat not found"],
    );
    let said = doctor("sed -i 's/= 43/= \"42\"/' nightshift.toml");
    shows(
        &said,
        &["takes your replies", "no deadline", "deadman --on-blocked"],
    );
    assert!(phone.sent().is_empty());

    shows(
        &night.sh("nightkit doctor --test-message").out,
        &["took a test message"],
    );
    assert_eq!(phone.sent().len(), 1);
}
