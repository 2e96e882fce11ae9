//! One task list and one budget.

use super::{project, tasks};
use crate::harness::shows;
use crate::suite;

#[test]
fn each_task_is_given_once_and_lands_once() {
    let night = project(&tasks(7));
    let said = night.play_with(3, "any_task() { meet 3; finish; }");
    assert_eq!(night.calls(), "1 2 3 4 5 6 7");
    assert_eq!(night.green_line().len(), 7);
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.brief()["needed"], false, "{}", night.brief());
    shows(
        &said,
        &[
            "[worker 2] nightbranch: landed",
            "[worker 3] nightbranch: landed",
        ],
    );
    night.ok("nightbranch merge; test -e file7; nightbranch clean");
    assert_eq!(night.ok("git worktree list").lines().count(), 1);
}

#[test]
fn a_task_begins_on_the_work_that_it_comes_after() {
    let night = project("- [ ] Base\n- [ ] Left\n  after: 1\n- [ ] Right\n  after: 1\n");
    let said = night.play_with(
        2,
        "task_1() { await 'runaway-guard status | grep \"is waiting\" > /dev/null'; finish; }
        any_task() { test -e file1; meet 2; finish; }",
    );
    assert_eq!(night.calls(), "1 2 3");
    assert_eq!(night.green_line()[0], "Base");
    shows(&said, &["waiting for the other workers"]);
}

#[test]
fn the_cap_on_iterations_holds_for_the_sum_and_all_under_way_land() {
    let night = project(&tasks(9));
    night.ok("sed -i 's/max_iters = 20/max_iters = 4/' nightshift.toml");
    night.play_with(3, "any_task() { meet 3; finish; }");
    assert_eq!(night.calls(), "1 2 3 4");
    assert_eq!(night.green_line().len(), 4);
    assert_eq!(night.reason(), "max-iters");
}

#[test]
fn the_dollars_of_all_workers_count_against_one_cap() {
    let night = suite::project(&tasks(9), "branch = {}\nlimits.max_usd = 2");
    night.play_with(
        2,
        "any_task() { nightlog cost --usd 1 \"task $id\"; meet 2; finish; }",
    );
    assert_eq!(night.calls(), "1 2");
    assert_eq!(night.reason(), "budget");
    assert_eq!(night.green_line().len(), 2);
}

#[test]
fn a_usage_limit_that_one_worker_hits_holds_the_other_back() {
    let night = project(&tasks(3));
    night.ok("runaway-guard start");
    let limited = r#"task_1() { exits 1 episode -- sh -c 'echo "Claude AI usage limit reached|$(($(date +%s) + 3000))"; exit 1'; }"#;
    let _first = night.spawn_worker(1, limited);
    crate::harness::until(|| night.status()["state"] == "waiting");
    night.exits(75, "cd \"$(nightbranch open 2)\"; runaway-guard --no-wait");
    assert_eq!(night.calls(), "1");
}

#[test]
fn a_claim_on_another_workers_task_is_refused() {
    let night = project(&tasks(2));
    let said = night.play_with(
        2,
        "task_1() { meet 2; exits 2 handoff claim 2; finish; }
        task_2() { meet 2; landed \"'Task 1'\"; finish; }",
    );
    shows(&said, &["another worker"]);
    assert_eq!(night.green_line(), ["Task 1", "Task 2"]);
}

#[test]
fn a_question_parks_only_the_task_of_the_worker_that_asked() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        "task_1() { nightlog blocked 'Which key?'; meet 2; }\ntask_2() { meet 2; finish; }",
    );
    assert_eq!(night.task_states(), "parked verified");
    assert_eq!(night.calls(), "1 2");
}

#[test]
fn the_agent_the_checks_and_setup_know_their_workers_number() {
    let night = suite::project(
        &tasks(2),
        "branch.setup = 'echo setup $NIGHTSHIFT_WORKER | tee -a \"$OUT/numbers\"'",
    );
    night.ok("echo 'echo check $NIGHTSHIFT_WORKER >> \"$OUT/numbers\"' > tests/number; git add -A; git commit -qm more");
    let said = night.play_with(
        2,
        "any_task() { meet 2; episode -- sh -c 'echo agent $NIGHTSHIFT_WORKER >> \"$OUT/numbers\"'; finish; }",
    );
    assert_eq!(
        night.ok("sort -u \"$OUT/numbers\" | xargs").trim(),
        "agent 1 agent 2 check 1 check 2 setup 1 setup 2"
    );
    shows(&said, &["[worker 2] setup 2\n"]);
}

#[test]
fn two_loops_with_one_number_are_refused_and_so_is_a_number_past_the_limit() {
    let night = project(&tasks(2));
    night.ok("runaway-guard start");
    let _first = night.spawn_worker(2, "any_task() { pwd > \"$OUT/tree\"; hold busy; }");
    night.pid("busy");
    shows(&night.exits(2, "nightbranch open 2").err, &["another loop"]);
    shows(
        &night
            .exits(2, "cd \"$(cat \"$OUT/tree\")\"; runaway-guard")
            .err,
        &["another loop"],
    );
    shows(&night.exits(2, "nightbranch open 65").err, &["64"]);
}

#[test]
fn the_next_night_goes_on_in_the_same_trees() {
    let night = project(&tasks(5));
    night.ok("sed -i 's/max_iters = 20/max_iters = 3/' nightshift.toml");
    night.play_with(3, "any_task() { meet 3; finish; }");
    night.ok("rm \"$OUT\"/met.*");
    night.play_with(
        2,
        "any_task() { test -e file1 -a -e file2 -a -e file3; meet 2; finish; }",
    );
    assert_eq!(night.calls(), "1 2 3 4 5");
    assert_eq!(night.green_line().len(), 5);
    assert_eq!(night.reason(), "complete");
}
