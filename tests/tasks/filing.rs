//! A plan that the agent files away.

use super::with_file;
use crate::harness::{Night, shows};

const PLAN: &str = "- [ ] Greet\n- [ ] File this plan\n";

fn going_on(plan: &str) -> Night {
    let night = with_file("plans/greeting/tasks.md", plan);
    night.ok("verify-gate true; runaway-guard --no-caps; mkdir -p archive");
    night
}

#[test]
fn a_move_is_bookkeeping_and_ticks_count_in_the_new_place() {
    for (command, path) in [
        (
            "git mv plans/greeting archive/05-greeting",
            "archive/05-greeting/tasks.md",
        ),
        (
            "mv plans/greeting/tasks.md archive/greeted.md",
            "archive/greeted.md",
        ),
    ] {
        let night = going_on(PLAN);
        night.ok(command);
        night.write(path, PLAN.replace("[ ]", "[x]"));
        night.ok("verify-gate true; exits 1 runaway-guard --no-caps");
        assert_eq!(night.reason(), "complete");
    }
}

#[test]
fn a_move_hides_no_rewrite_and_a_removal_is_no_move() {
    for cheat in [
        "rm plans/greeting/tasks.md",
        "mv plans/greeting/tasks.md archive; sed -i.bak /Greet/d archive/tasks.md",
        "mv plans/greeting/tasks.md archive; verify-gate true; sed -i.bak /Greet/d archive/tasks.md",
    ] {
        let said = going_on(PLAN).exits(2, &format!("{cheat}; verify-gate true"));
        shows(&said.err, &["plans/greeting/tasks.md was re"]);
    }
}

#[test]
fn going_back_to_before_the_move_brings_the_plan_back() {
    let night = going_on(PLAN);
    night.sh("mv plans/greeting archive; verify-gate --rollback false");
    night.ok("runaway-guard --no-caps");
    assert_eq!(night.read("plans/greeting/tasks.md"), PLAN);
    assert!(!night.has("archive/greeting/tasks.md"));
}

#[test]
fn the_next_night_follows_a_plan_that_has_tasks_left() {
    let night = going_on(PLAN);
    night.ok("mv plans/greeting archive; handoff claim 2; verify-gate true; runaway-guard stop");
    shows(
        &night.ok("runaway-guard start; handoff prompt"),
        &["Task 1, in archive/greeting/tasks.md"],
    );
    assert_eq!(night.task_states(), "open verified");
}
