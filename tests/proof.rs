//! How well a task is proved, what counts as its work, and what its checks cost.

use serde_json::json;

use crate::harness::{Night, shows};
use crate::suite::{THREE_TASKS, begun, project};

const FEATURE_AND_TEST: &str = "touch feature; echo 'test -e feature' > tests/feature";

#[test]
fn each_task_says_how_it_is_proved_and_the_first_line_keeps_the_kinds_apart() {
    let mission = "- [ ] One\n  verify: `test -e one`\n- [ ] Two\n- [ ] Three\n- [ ] Four\n";
    let night = begun(mission, "gate.prove = true");
    night.iteration(0, "touch one; handoff claim 1");
    night.iteration(0, &format!("{FEATURE_AND_TEST}; handoff claim 2"));
    night.iteration(0, "touch three; handoff claim 3");
    night.iteration(0, "touch four; echo true > tests/four; handoff claim 4");
    let proofs = [1, 2, 3, 4].map(|number| night.task(number)["proof"].clone());
    assert_eq!(proofs, ["own-check", "new-tests", "suite", "suite"]);
    shows(
        night.brief()["verdict"].as_str().unwrap(),
        &[
            "4 of 4 tasks verified",
            "2 proved; the rest only broke nothing",
        ],
    );
    assert!(night.has("feature") && night.has("four"));
}

#[test]
fn without_prove_new_tests_show_only_that_nothing_broke() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, &format!("{FEATURE_AND_TEST}; handoff claim 1"));
    assert_eq!(night.task(1)["proof"], "suite");
}

#[test]
fn a_task_needs_work_of_its_own_or_a_reason() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "touch one; handoff claim 1");
    shows(
        &night.iteration(0, "handoff claim 2"),
        &["no work behind it: task 2"],
    );
    assert_eq!(night.task_states(), "verified open open");
    night.iteration(0, "handoff claim 2 --why 'the first task did it'");
    assert_eq!(night.task_states(), "verified review open");
}

#[test]
fn without_max_tries_an_idle_iteration_verifies_no_task_either() {
    let night = Night::repo(&[("MISSION.md", THREE_TASKS)]);
    let body = "touch one; handoff claim $i; verify-gate true";
    night.turns("runaway-guard start", "--max-iters 3", body);
    assert_eq!(night.task_states(), "verified claimed claimed");
}

#[test]
fn a_done_entry_on_an_unchanged_tree_is_not_verified() {
    let night = Night::repo(&[]);
    night.turns(
        "",
        "--max-iters 2",
        "touch one; nightlog done $i; verify-gate true",
    );
    assert_eq!(
        night.brief()["done"],
        json!([{"text": "1", "verified": true}, {"text": "2", "verified": false}])
    );
}

#[test]
fn a_task_costs_one_run_for_each_version_of_the_tests() {
    let night = begun(&format!("{THREE_TASKS}- [ ] Four\n- [ ] Five\n"), "");
    assert_eq!(night.take_runs(), 1);
    for (work, code, runs) in [
        ("touch one; handoff claim 1", 0, 1),
        ("echo true > tests/two; handoff claim 2", 0, 2),
        ("echo true > tests/three; handoff claim 3", 0, 3),
        ("echo false > tests/four; handoff claim 4", 1, 1),
        ("echo true > tests/four; handoff claim 4", 0, 3),
        ("touch five; handoff claim 5", 0, 2),
    ] {
        night.iteration(code, work);
        assert_eq!(night.take_runs(), runs, "{work}");
    }
}

#[test]
fn prove_costs_one_run_more() {
    let night = begun(THREE_TASKS, "gate.prove = true");
    night.take_runs();
    night.iteration(0, &format!("{FEATURE_AND_TEST}; handoff claim 1"));
    assert_eq!(night.take_runs(), 3);
}

/// Plays a night in which the first task gets work and the second only a claim, and then one in
/// which both get work.
#[track_caller]
fn only_the_agents_files_are_work(prepare: &str, run_the_night: &str) {
    let script = r#"runaway-guard start; verify-gate
        while runaway-guard; do
          task=$(handoff next | cut -f1); echo "at work on $task"; touch $WORK; handoff claim $task
          verify-gate --move-on
        done"#;
    for (work, states, reason) in [
        ("same", "verified parked", "blocked"),
        ("work$task", "verified verified", "complete"),
    ] {
        let night = project("- [ ] One\n- [ ] Two\n", "");
        night.write("../night.sh", script.replace("$WORK", work));
        night.ok(prepare);
        night.ok(run_the_night);
        assert_eq!([night.task_states(), night.reason()], [states, reason]);
    }
}

#[test]
fn the_nights_own_output_is_no_work() {
    only_the_agents_files_are_work(":", "nohup bash ../night.sh >> nohup.out 2>&1");
}

#[test]
#[cfg(target_os = "linux")]
fn nor_is_it_behind_tee() {
    only_the_agents_files_are_work(":", "bash ../night.sh 2>&1 | tee night.txt");
}

#[test]
fn a_report_that_the_checks_rewrite_is_no_work() {
    let rewrite = r#"echo 'wc -l < "$OUT/runs" > report.txt' > tests/report"#;
    only_the_agents_files_are_work(rewrite, "bash ../night.sh");
    let committed = format!("{rewrite}; echo 0 > report.txt; git add -A; git commit -qm report");
    only_the_agents_files_are_work(&committed, "bash ../night.sh");
}
