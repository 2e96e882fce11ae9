//! `handoff add`.

use crate::harness::shows;
use crate::suite::{THREE_TASKS, begun, project};

#[test]
fn an_added_task_has_its_check_and_its_turn_and_changes_no_file() {
    let night = begun("- [ ] One\n", "");
    let id = night.ok("handoff add 'Write two' --verify 'test -f two' --after 1; git diff --quiet");
    assert_eq!(id, "2\n");
    night.iteration(0, "touch one; handoff claim 1");
    shows(&night.next_prompt(), &["Do task 2", "`test -f two` passes"]);
    night.ok("touch two; handoff claim 2; verify-gate --move-on; exits 1 runaway-guard");
    assert_eq!(night.task(2)["proof"], "own-check");
    shows(&night.ok("morning-brief"), &["added by you"]);

    night.ok("runaway-guard start");
    assert_eq!(night.task_states(), "verified");
}

#[test]
fn it_is_kept_through_new_runs_and_a_new_mission_until_it_is_done() {
    let night = project("- [ ] One\n", "");
    assert_eq!(night.ok("handoff add Later"), "2\n");
    night.ok("runaway-guard start; runaway-guard stop");
    night.write("MISSION.md", "- [ ] Red\n- [ ] Green\n");
    night.ok("runaway-guard start; verify-gate");
    assert_eq!(
        night.ok("handoff tasks | cut -f1,3 | xargs"),
        "1 Red 2 Green 3 Later\n"
    );
}

#[test]
fn on_a_branch_it_lands_and_comes_back_if_it_is_dropped_a_night_later() {
    let night = project("", "branch = {}");
    night.ok(r#"handoff add Only; runaway-guard start
        (cd "$(nightbranch open)"; verify-gate; runaway-guard; touch only; handoff claim 1
         verify-gate --move-on; nightbranch land; exits 1 runaway-guard)
        runaway-guard start; runaway-guard stop; nightbranch drop 1"#);
    assert_eq!(night.task_states(), "open");
}

#[test]
fn a_mission_in_prose_goes_on_after_an_added_task() {
    let night = begun("Make it faster.\n", "");
    night.ok("handoff add Aside");
    shows(&night.next_prompt(), &["Make it faster.", "Do task 1"]);
    night.ok("touch aside; handoff claim 1; verify-gate --move-on");
    assert!(!night.next_prompt().contains("No task is left"));
}

#[test]
fn any_words_can_be_a_task_and_be_claimed() {
    let night = begun("- [x] Done\n", "");
    let descriptions = [
        "#17 ~~a~~ `b`",
        "~~~~x~~",
        "T001 [P] 日付 🙂",
        "- [ ] a\n  verify: false",
    ];
    for (index, words) in descriptions.iter().enumerate() {
        night.write("../words", words);
        let id = night.ok("handoff add -- \"$(cat ../words)\"");
        night.iteration(0, &format!("touch file{index}; handoff claim {id}"));
        assert_eq!(night.task(index + 2)["state"], "verified", "{words}");
    }
    assert_eq!(night.brief()["proposals"], serde_json::json!([]));
}

#[test]
fn a_task_that_could_never_be_done_is_refused_and_one_is_never_added_twice() {
    let night = begun(THREE_TASKS, "");
    night.ok(
        "handoff skip 3; exits 2 handoff add ' '; exits 2 handoff add A --verify ''
        exits 2 handoff add A --after 9; exits 2 handoff add A --after 3",
    );
    assert_eq!(night.ok("handoff add Four; handoff add Four"), "4\n4\n");
}
