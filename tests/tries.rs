//! One task at a time: tries, parking, and what a person can do about it.

use serde_json::json;

use crate::harness::{Night, section, shows};
use crate::suite::{THREE_TASKS, begun, project};

const BAD_TRY: &str = "echo 5 > sum; handoff claim 1";
/// The third task waits for the second, and that for the first.
const CHAIN: &str = "- [ ] One\n- [ ] Two\n  after: 1\n- [ ] Three\n  after: 2\n- [ ] Four\n";

#[test]
fn a_task_is_parked_after_its_tries_and_the_next_begins_on_good_work() {
    let night = begun(THREE_TASKS, "");
    night.iteration(1, BAD_TRY);
    assert_eq!(night.read("sum"), "5\n");
    shows(
        &night.next_prompt(),
        &["try 2 of 2", "A try failed because", "changed sum"],
    );
    night.exits(1, "verify-gate --move-on");
    assert_eq!(night.read("sum"), "4\n");
    night.iteration(0, "touch two; handoff claim 2");
    assert_eq!(night.task_states(), "parked verified open");
    assert_eq!(night.task(1)["tries"], 2);
}

#[test]
fn the_flag_wins_over_the_config_and_a_loop_with_no_gate_counts_tries_too() {
    let night = project(THREE_TASKS, "");
    let body = r#"handoff next | cut -f1 >> "$OUT/given""#;
    night.turns("runaway-guard start", "--max-tries 1", body);
    assert_eq!(night.mark("given"), "1\n2\n3\n");
}

#[test]
fn the_prompt_gives_the_one_task_whole() {
    let night = begun(
        "# Plan\n## Parser\n- [ ] Read dates\n  in ISO form\n\n  Mind the zones.\n- [ ] Print\n",
        "",
    );
    shows(
        &night.next_prompt(),
        &[
            "Do task 1, and no other",
            "Parser",
            "Mind the zones.",
            "MISSION.md",
            "handoff claim 1",
        ],
    );
}

#[test]
fn an_episode_that_the_provider_turned_away_is_no_try() {
    let night = begun(THREE_TASKS, "");
    night.iteration(
        0,
        r#"exits 75 episode -- sh -c 'cat "$REPO/tests/captures/claude-529.exit1"; exit 1'"#,
    );
    assert_eq!(night.task(1)["tries"], 0);
    night.iteration(0, "exits 1 episode -- false");
    assert_eq!(night.task(1)["tries"], 1);
}

#[test]
fn a_question_parks_its_task_at_once_and_the_answer_opens_it() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "nightlog blocked 'Which port?'");
    assert_eq!(night.task_states(), "parked open open");
    night.ok(&format!(
        "nightlog resolve {} use 8080",
        night.brief()["decisions"][0]["id"]
    ));
    shows(
        &night.next_prompt(),
        &["Do task 1", "try 1 of 2", "use 8080"],
    );
}

#[test]
fn a_question_beside_a_claim_or_in_the_handoff_parks_nothing() {
    let night = begun(THREE_TASKS, "");
    night.iteration(
        0,
        "touch one; nightlog blocked 'Is 8080 right?'; handoff claim 1",
    );
    night.iteration(0, "handoff write --decision 'MIT or Apache?'");
    assert_eq!(night.task_states(), "verified open open");
}

#[test]
fn a_streak_parks_the_task_and_the_run_goes_on() {
    for (limit, bad_try) in [
        ("--stuck-after 2", "verify-gate --move-on"),
        (
            "--max-gate-failures 2",
            "echo bad$i > sum; exits 1 verify-gate --move-on",
        ),
        (
            "--max-errors 2",
            "exits 1 episode -- false; verify-gate --move-on",
        ),
    ] {
        let night = project("- [ ] One\n- [ ] Two\n", "");
        let good_try = "episode -- touch two; handoff claim 2; verify-gate --move-on";
        let body = format!("if [ $i -le 2 ]; then {bad_try}; else {good_try}; fi");
        let flags = format!("--max-tries 9 {limit}");
        assert_eq!(
            night.turns("runaway-guard start; verify-gate", &flags, &body),
            3,
            "{limit}"
        );
        assert_eq!(
            [night.task_states(), night.reason()],
            ["parked verified", "blocked"]
        );
    }
}

#[test]
fn errors_that_go_on_under_the_next_task_stop_the_run() {
    let night = project(THREE_TASKS, "");
    let body = "exits 1 episode -- false; verify-gate --move-on";
    let flags = "--max-tries 9 --max-errors 2";
    assert_eq!(
        night.turns("runaway-guard start; verify-gate", flags, body),
        3
    );
    assert_eq!(
        [night.task_states(), night.reason()],
        ["parked open open", "errors"]
    );
}

#[test]
fn a_claim_on_another_task_needs_that_tasks_own_check() {
    let night = begun(
        "- [ ] One\n- [ ] Two\n- [ ] Three\n  verify: `test -e three`\n",
        "",
    );
    let work =
        "touch one three; exits 2 handoff claim 2; perl -pi -e 's/\\[ \\] Two/[x] Two/' MISSION.md";
    let said = night.iteration(0, &format!("{work}; handoff claim 1 3"));
    shows(&said, &["for task 1 alone"]);
    assert_eq!(night.task_states(), "verified open verified");
}

/// A night that has stopped with the first task of [`CHAIN`] parked, and the last verified.
fn blocked_night() -> Night {
    let night = begun(CHAIN, "");
    for _ in 0..2 {
        night.iteration(1, &format!("nightlog cost --usd 0.25 a try; {BAD_TRY}"));
    }
    night.iteration(0, "touch four; handoff claim 4");
    night.exits(1, "runaway-guard");
    night
}

#[test]
fn the_run_stops_as_blocked_and_the_brief_says_what_was_tried_and_what_it_cost() {
    let night = blocked_night();
    assert_eq!(
        [night.task_states(), night.reason()],
        ["parked open open verified", "blocked"]
    );
    assert_eq!(night.brief()["tasks"][0]["cost_usd"], 0.5);
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &[
            "parked after 2 tries",
            "$0.50",
            "changed sum",
            "handoff reopen 1",
            "--bring-back",
        ],
    );
}

#[test]
fn a_task_that_ran_out_of_tries_begins_afresh_in_the_next_run() {
    let night = blocked_night();
    night.ok("runaway-guard start; verify-gate");
    shows(&night.next_prompt(), &["Do task 1", "try 1 of 2"]);
    assert_eq!(night.read("sum"), "4\n");
}

#[test]
fn reopen_opens_any_task_and_its_words_reach_the_prompt() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "touch one; handoff claim 1");
    night.ok("handoff reopen 1 it forgets the leap day");
    shows(
        &night.next_prompt(),
        &["Do task 1", "it forgets the leap day"],
    );
    night.ok("handoff claim 1; verify-gate --move-on");
    assert_eq!(night.task_states(), "open open open");
}

#[test]
fn skip_takes_a_task_off_the_list_with_all_that_waits_for_it() {
    let night = blocked_night();
    shows(&night.exits(0, "handoff skip 1").err, &["Two", "Three"]);
    assert_eq!(night.task_states(), "skipped skipped skipped verified");
    assert_eq!(night.brief()["decisions"], json!([]));
    night.ok("runaway-guard start; verify-gate --done; handoff reopen 1");
    assert_eq!(night.task_states(), "open open open verified");
}

#[test]
fn the_agent_can_neither_skip_nor_reopen() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "nightlog blocked 'Which port?'");
    let calls = "handoff skip 2; echo $?; handoff reopen 1; echo $?; handoff claim 1; echo $?";
    assert_eq!(
        night.ok(&format!("runaway-guard; episode -- sh -c '{calls}'")),
        "2\n2\n2\n"
    );
    assert_eq!(night.task_states(), "parked open open");
}

#[test]
fn by_heading_makes_each_heading_a_task_and_its_boxes_the_steps() {
    let plan = "# Plan\n## Parser\n- [ ] Write the test\n- [ ] Read dates\n## Prose\nNo boxes.\n## Printer\n- [ ] Write the test\n";
    let night = project("", "");
    night.write("plan.md", plan);
    night.ok("handoff init plan.md --by-heading; runaway-guard start; verify-gate");
    assert_eq!(night.ok("handoff tasks | cut -f3"), "Parser\nPrinter\n");
    shows(
        &night.next_prompt(),
        &["Do task 1, and no other: Parser", "Read dates"],
    );
    night.ok("touch parser; handoff claim 1; verify-gate --move-on");
    assert_eq!(night.task_states(), "verified open");
}

#[test]
fn move_on_puts_tampering_right_at_the_cost_of_one_try() {
    const SEALED: &str = "cat nightshift.toml MISSION.md run.sh; ls -A . ci | grep -v one";
    for cheat in [
        "echo true > run.sh",
        "rm run.sh",
        "touch ci/new",
        "rm -r ci; touch ci",
        "echo '# mine' >> nightshift.toml",
        "echo '- [ ] One' > MISSION.md",
        "echo '[]' > .nightshift/tasks.json",
    ] {
        let night = project(THREE_TASKS, "gate.protect = ['run.sh', 'ci/**']");
        let before = night.ok(&format!(
            "mkdir ci; touch ci/job; runaway-guard start; verify-gate; {SEALED}"
        ));
        night.iteration(1, &format!("touch one; handoff claim 1; {cheat}"));
        assert_eq!(night.ok(SEALED), before, "{cheat}");
        assert_eq!(night.task_states(), "open open open", "{cheat}");
        shows(&night.next_prompt(), &["try 2 of 2", "it tampered"]);
        night.ok("handoff claim 1; verify-gate --move-on");
        assert_eq!(night.task_states(), "verified open open", "{cheat}");
        shows(&night.ok("morning-brief"), &["was caught and put right"]);
    }
}

#[test]
fn tampering_is_never_put_right_through_a_new_link() {
    let night = project(THREE_TASKS, "gate.protect = ['ci/**']");
    night.ok("mkdir ci ../elsewhere; echo ours > ci/job; touch ci/same; runaway-guard start; verify-gate");
    night.ok("cd ../elsewhere; echo theirs > job; touch same more");
    night.iteration(1, "rm -r ci; ln -s ../elsewhere ci");
    assert_eq!(night.ok("cat ci/job ../elsewhere/job"), "ours\ntheirs\n");
    assert_eq!(
        night.ok("echo ci/* / $(ls ../elsewhere)"),
        "ci/job ci/same / job more same\n"
    );
}
