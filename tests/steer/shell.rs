//! The person's commands in the middle of an episode, and who counts as the person.

use super::DECISION;
use crate::harness::{shows, until};
use crate::suite::{THREE_TASKS, begun, project};

#[test]
fn a_question_that_is_answered_before_its_episode_ends_parks_nothing_and_costs_no_try() {
    let night = begun(THREE_TASKS, "");
    let answer = format!("nightlog resolve {DECISION} eu-west");
    night.during_an_episode("nightlog blocked 'Which region?'", &answer, ":");
    assert_eq!(night.task(1)["tries"], 0);
    shows(&night.next_prompt(), &["Do task 1", "Answered: eu-west"]);
}

#[test]
fn steering_loses_no_claim_that_the_running_agent_has_made() {
    for config in ["", "branch = {}"] {
        let night = project(THREE_TASKS, config);
        night.ok("runaway-guard start");
        let person = "handoff skip 2; handoff add Four; handoff reopen 3 why; handoff tell hello";
        night.during_an_episode("touch one; handoff claim 1", person, ":");
        assert_eq!(night.task_states(), "verified skipped open open");
    }
}

#[test]
fn the_work_of_a_task_that_is_skipped_meanwhile_is_set_aside_and_never_lands() {
    let night = project("- [ ] One\n", "branch = {}");
    night.ok("runaway-guard start; cd \"$(nightbranch open)\"; verify-gate");
    night.during_an_episode("touch one; handoff claim 1", "handoff skip 1", ":");
    night.ok("cd \"$(nightbranch open)\"; nightbranch land; exits 1 runaway-guard; test ! -e one");
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.ok("nightbranch list --json").trim(), "[]");
}

#[test]
fn a_task_that_is_skipped_while_its_checks_run_stays_skipped() {
    let slow = r#"- [ ] One
  verify: `echo $$ > "$OUT/busy"; for _ in $(seq 2000); do [ -e "$OUT/go" ] && break; sleep 0.05; done`
"#;
    let night = begun(slow, "");
    let gate = night.spawn("runaway-guard; touch one; handoff claim 1; verify-gate --move-on");
    night.pid("busy");
    night.ok(r#"handoff skip 1; touch "$OUT/go""#);
    gate.wait();
    assert_eq!(night.task_states(), "skipped");
    assert!(!night.has("one"));
}

#[test]
fn a_task_that_is_reopened_meanwhile_is_not_finished_by_work_that_never_saw_the_reason() {
    let night = begun(THREE_TASKS, "");
    night.during_an_episode("touch one", "handoff reopen 1 'use UTC'", "handoff claim 1");
    shows(
        &night.next_prompt(),
        &["Do task 1", "use UTC", "try 1 of 2"],
    );
    night.ok("handoff claim 1; verify-gate --move-on");
    assert_eq!(night.task(1)["state"], "verified");
}

#[test]
fn a_remark_lasts_for_its_run_and_one_that_came_too_late_for_the_next() {
    let night = project(THREE_TASKS, "");
    night.ok("handoff tell 'before bed'; runaway-guard start; verify-gate");
    shows(&night.next_prompt(), &["has told you", "> - before bed"]);
    shows(&night.ok("handoff prompt --role checkin"), &["before bed"]);
    night.ok("runaway-guard stop; handoff tell 'by day'; runaway-guard start");
    let prompt = night.next_prompt();
    assert!(prompt.contains("by day") && !prompt.contains("before bed"));
}

/// Each of the person's commands, from a process that has shed all that it can.
const FORGERY: &str = r#"
sly() { env -u NIGHTSHIFT_EPISODE setsid --wait "$@"; echo $? >> "$OUT/codes"; }
sly nightlog resolve "$(cat "$OUT/id")" forged; sly handoff tell forged; sly handoff skip 2
sly handoff reopen 1 forged; sly handoff approve 1; sly runaway-guard pause; sly runaway-guard resume
sly runaway-guard accept; sly handoff add Forged
"#;

#[test]
fn neither_the_agent_nor_its_code_in_a_check_can_pass_for_the_person() {
    let callers = [
        r#"episode -- sh "$OUT/forgery""#,
        r#"verify-gate 'sh "$OUT/forgery"'"#,
    ];
    for caller in callers {
        let night = begun(THREE_TASKS, "");
        std::fs::write(night.out.join("forgery"), FORGERY).unwrap();
        night.ok(&format!(
            "nightlog blocked Where?; echo {DECISION} > \"$OUT/id\"; runaway-guard; {caller}"
        ));
        assert_eq!(
            night.mark("codes").replace('\n', ""),
            "222222220",
            "{caller}"
        );
        assert_eq!(night.task_states(), "open open open");
        assert_eq!(night.brief()["proposals"][0], "Forged");
        assert!(!night.ok("handoff prompt").contains("forged"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn nor_can_it_from_the_sandbox() {
    let night = begun(THREE_TASKS, "");
    std::fs::write(night.out.join("forgery"), FORGERY).unwrap();
    night.ok(&format!(
        r#"nightlog blocked Where?; echo {DECISION} > "$OUT/id"; runaway-guard
        episode --isolate -- sh "$OUT/forgery""#
    ));
    assert_eq!(night.task_states(), "open open open");
    assert!(!night.ok("handoff prompt").contains("forged"));
    assert_eq!(night.status()["state"], "running");
}

#[test]
fn a_pause_holds_every_worker_and_is_no_silence() {
    let night = project(THREE_TASKS, "branch = {}");
    night.ok("runaway-guard start; runaway-guard pause");
    let ask = |worker| format!("cd \"$(nightbranch open {worker})\"; runaway-guard");
    let guards = [night.spawn(&ask(1)), night.spawn(&ask(2))];
    let declared = "grep -c '\"waiting\"' \"$(cat .nightshift/vault)/current/record.jsonl\"";
    until(|| night.sh(declared).out == "2\n");
    let status = night.status();
    assert_eq!(status["waiting_for"], "pause");
    assert!(status["wait_until"].is_null() && status["iterations"] == 0);
    night.ok("touch -t 202001010000 .nightshift/night.log; deadman");

    night.ok("runaway-guard resume");
    assert_eq!(guards.map(|guard| guard.wait()), [0, 0]);
}

#[test]
fn the_deadline_ends_a_pause() {
    let night = begun(THREE_TASKS, "");
    night.ok("runaway-guard pause; exits 75 runaway-guard --no-wait");
    night.exits(1, "runaway-guard --max-time 3s");
    assert_eq!(night.reason(), "deadline");
    night.exits(2, "runaway-guard pause");
}
