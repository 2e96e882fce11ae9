//! Work that is finished when other work has landed first.

use super::{project, tasks};
use crate::harness::shows;

/// Task 2 is finished only once task 1 has landed.
fn second_after_first(first: &str, second: &str, again: &str) -> String {
    format!(
        "task_1() {{ meet 2; {first}; finish; }}
        task_2() {{
          if [ $try = 1 ]; then meet 2; landed \"'Task 1'\"; {second}; else {again}; fi
          finish
        }}"
    )
}

#[test]
fn a_conflict_goes_back_with_both_sides_and_costs_no_try() {
    let night = project(&tasks(2));
    night.ok("sed -i 's/max_tries = 2/max_tries = 1/' nightshift.toml");
    night.play_with(
        2,
        &second_after_first(
            "echo one >> app.txt",
            "echo two >> app.txt",
            "sed -i '/^[<=>]\\{7\\}/d' app.txt",
        ),
    );
    assert_eq!(night.task_states(), "verified verified");
    assert_eq!(night.on_the_branch("app.txt"), "v0\none\ntwo\n");
    shows(&night.mark("prompt.2.2"), &["has not landed", "- app.txt"]);
    shows(
        &night.ok("morning-brief"),
        &["Nothing needs you", "Task 2 went back"],
    );
}

#[test]
fn work_that_loses_the_race_for_a_file_again_and_again_is_not_parked() {
    let night = project(&tasks(3));
    night.ok("sed -i 's/max_tries = 2/max_tries = 1/' nightshift.toml");
    night.play_with(
        3,
        r#"task_1() { meet 3; echo one > first; finish; }
        task_2() { meet 3; await '[ -e "$OUT/prompt.3.2" ]'; echo two > second; finish; }
        task_3() {
          case $try in
            1) meet 3; landed "'Task 1'"; echo three > first ;;
            2) echo both > first; landed "'Task 2'"; echo three > second ;;
            3) echo both > second ;;
          esac
          finish
        }"#,
    );
    assert_eq!(night.calls(), "1 2 3 3 3");
    assert_eq!(night.task_states(), "verified verified verified");
}

#[test]
fn work_that_still_has_conflict_markers_is_not_finished() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        &second_after_first("echo one >> app.txt", "echo two >> app.txt", ":"),
    );
    assert_eq!(night.task_states(), "verified parked");
    assert_eq!(night.green_line(), ["Task 1"]);
    shows(&night.mark("prompt.2.3"), &["markers", "app.txt"]);
}

#[test]
fn work_that_is_red_on_the_tip_goes_back_with_the_failure() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        &second_after_first(
            "echo 'test ! -e clash' > tests/no-clash",
            "touch clash; nightlog done 'the first attempt'",
            "rm clash; nightlog done 'the second attempt'",
        ),
    );
    assert_eq!(night.green_line(), ["Task 1", "Task 2"]);
    shows(&night.mark("prompt.2.2"), &["has not landed", "no-clash"]);
    let done = &night.brief()["done"];
    assert_eq!([&done[0]["verified"], &done[1]["verified"]], [false, true]);
}

#[test]
fn work_that_breaks_the_own_check_of_a_task_that_landed_meanwhile_goes_back() {
    let night = project("- [ ] Task 1\n  verify: `test -e file1 -a ! -e clash`\n- [ ] Task 2\n");
    night.play_with(2, &second_after_first(":", "touch clash", "rm clash"));
    assert_eq!(night.calls(), "1 2 2");
    shows(
        &night.mark("prompt.2.2"),
        &["the `verify:` of task 1 does not pass"],
    );
}

#[test]
fn a_task_that_later_work_breaks_is_given_again_only_on_top_of_that_work() {
    let night = project(
        "- [ ] Task 1\n  verify: `test -e file1 -a ! -e clash`\n- [ ] Task 2\n  after: 1\n",
    );
    night.play_with(
        2,
        "task_1() { if [ $try = 2 ]; then rm clash; fi; finish; }
        task_2() { touch clash; finish; verify-gate || :; sleep 1; }",
    );
    assert_eq!(night.calls(), "1 1 2");
    assert_eq!(night.task_states(), "verified verified");
}

#[test]
fn a_test_that_another_worker_added_cannot_be_switched_off_by_a_merge() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        &second_after_first("echo true > tests/new", "echo new > deselected", ":"),
    );
    assert_eq!(night.task_states(), "verified parked");
    shows(&night.mark("prompt.2.2"), &["no longer ran"]);
}

#[test]
fn both_may_add_tests_and_one_may_change_an_old_one_with_a_reason() {
    let night = project(&tasks(4));
    night.play_with(
        3,
        "task_1() { meet 3; sed -i s/hello/hi/ greeting tests/greeting; handoff claim 1 --why shorter; }
        any_task() { meet 3; landed \"'Task 1'\"; echo \"test -e file$id\" > tests/$id; finish; }",
    );
    assert_eq!(night.calls(), "1 2 3 4");
    assert_eq!(night.task_states(), "review verified verified verified");
    assert_eq!(night.green_line().len(), 4);
}

#[test]
fn a_test_that_was_red_before_the_night_holds_nobody_up() {
    let night = project(&tasks(4));
    night.ok("echo false > tests/old; git add -A; git commit -qm red");
    night.play_with(2, "any_task() { meet 2; finish; }");
    assert_eq!(night.calls(), "1 2 3 4");
    assert_eq!(night.task_states(), "verified verified verified verified");
}

#[test]
fn other_tools_work_while_a_merge_is_gated() {
    let night = project(&tasks(2));
    night.write(
        "tests/slow",
        "test -e file1 -a -e file2 || exit 0\necho $$ > \"$OUT/merged\"\n\
         for _ in $(seq 1000); do test -e \"$OUT/merged.go\" && break; sleep 0.1; done\n",
    );
    night.ok("git add -A; git commit -qm slow; runaway-guard start");
    let agent = second_after_first(":", ":", ":");
    let loops = [1, 2].map(|worker| night.spawn_worker(worker, &agent));
    night.pid("merged");
    night.ok("nightlog note here; morning-brief; handoff tasks; nightbranch open 3");
    shows(
        &night.ok("runaway-guard status"),
        &["is landing, with task 2"],
    );
    night.release("merged");
    assert_eq!(loops.map(|job| job.wait()), [0, 0]);
    assert_eq!(night.green_line(), ["Task 1", "Task 2"]);
}
