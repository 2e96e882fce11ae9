//! `[tasks] plan`.

use super::in_turn;
use crate::harness::{Night, shows};
use crate::suite;

fn project(more_config: &str) -> Night {
    suite::project(
        "Greet in French.\n",
        &format!("tasks.plan = 3\n{more_config}"),
    )
}

#[test]
fn the_plan_becomes_the_tasks_of_all_workers_in_its_order() {
    let night = project("branch = {}");
    let plan = r#"first=$(handoff add Base --verify 'test -f file1'); touch stray
        handoff add Left --after $first; handoff add Right --after $first --verify 'test -f sum'"#;
    night.play_goal(3, &in_turn(&[plan]));
    assert_eq!((night.reason().as_str(), night.episodes()), ("complete", 4));
    assert_eq!(night.unmerged_subjects()[0], "Base");
    let proofs = [1, 2, 3].map(|number| night.task(number)["proof"].clone());
    assert_eq!(proofs, ["own-check", "suite", "suite"]);
    night.ok("nightbranch merge; test -f file3 -a ! -e stray");

    shows(
        &night.mark("prompt.1"),
        &["Greet in French.", "up to 3 tasks"],
    );
    shows(&night.mark("prompt.2"), &["Greet in French.", "Do task 1"]);
    let brief = night.ok("morning-brief");
    shows(
        &brief,
        &["The agent wrote the tasks", "did not fail before the work"],
    );
}

#[test]
fn a_check_that_passed_before_the_work_does_not_stand_in_for_work() {
    let night = project("");
    let claim = "handoff claim 1";
    night.play_goal(
        1,
        &in_turn(&["handoff add Nothing --verify true", claim, claim]),
    );
    assert_eq!(night.task_states(), "parked");
}

#[test]
fn a_plan_that_cannot_be_used_goes_back_with_the_reason() {
    let night = project("");
    night.ok("sed -i 's/max_tries = 2/max_tries = 9/' nightshift.toml");
    let too_many = r#"for task in A B C D; do handoff add $task 2> "$OUT/said"; done"#;
    let circle = "handoff add X --after 2; handoff add Y --after 1";
    night.play_goal(
        1,
        &in_turn(&[":", circle, "handoff add Half; exit 1", too_many]),
    );
    shows(&night.mark("prompt.2"), &["it was empty"]);
    shows(&night.mark("prompt.3"), &["no circle can form"]);
    shows(&night.mark("prompt.4"), &["ended early"]);
    shows(&night.mark("said"), &["too many tasks"]);
    assert_eq!(night.ok("handoff tasks | cut -f3 | xargs"), "A B C\n");
    assert_eq!(night.brief()["proposals"][2], "D");
}

#[test]
fn a_mission_whose_plans_keep_failing_is_worked_on_without_one() {
    let night = project("branch = {}");
    night.play_goal(
        1,
        &in_turn(&[
            ":",
            ":",
            "touch work; nightlog done Bonjour; nightlog stop done",
        ]),
    );
    assert_eq!(night.unmerged_subjects(), ["Bonjour"]);
    shows(&night.ok("morning-brief"), &["no plan that could be used"]);
}

#[test]
fn the_next_night_goes_on_with_the_plan_unless_the_goal_is_another() {
    let night = project("");
    night.ok("handoff add Mine");
    night.play_goal(
        1,
        &in_turn(&["a=$(handoff add A); handoff add B --after $a; nightlog stop enough"]),
    );
    night.ok("runaway-guard start");
    assert_eq!(
        night.ok("handoff tasks | cut -f1,3 | xargs"),
        "1 Mine 2 A 3 B\n"
    );
    shows(&night.ok("handoff skip 2 2>&1"), &["3 (\"B\")"]);

    night.write("MISSION.md", "Greet in Welsh.\n");
    night.ok("runaway-guard stop");
    night.play_goal(1, &in_turn(&["handoff add C"]));
    assert_eq!(
        night.ok("handoff tasks | cut -f2,3 | xargs"),
        "verified Mine verified C\n"
    );
}

#[test]
fn a_mission_with_tasks_is_not_planned() {
    let night = suite::project("- [ ] One\n", "tasks.plan = 3");
    night.play_goal(1, "handoff add Extra; finish");
    assert_eq!(night.task_states(), "verified");
    assert_eq!(night.brief()["proposals"][0], "Extra");
}
