//! What a person sees of several workers.

use super::{project, tasks};
use crate::harness::{shows, until};

#[test]
fn status_shows_who_does_what_and_at_what_cost() {
    let night = project(&tasks(1));
    night.ok("runaway-guard start");
    let agent = "any_task() { nightlog cost --usd 0.25 thinking; hold busy; }";
    let _second = night.spawn_worker(2, agent);
    night.pid("busy");
    let _first = night.spawn_worker(1, agent);
    until(|| night.mark("said").contains("waiting for the other workers"));
    shows(
        &night.ok("runaway-guard status"),
        &[
            "worker 1 is waiting; it has spent $0.00",
            "worker 2 is working, with task 1 (Task 1) for ",
            "and $0.25; it has spent $0.25",
        ],
    );
    let second = &night.status()["workers"][1];
    assert_eq!(second["task"], "1");
    assert_eq!(second["task_usd"], 0.25);
}

#[test]
fn deadman_notices_one_silent_worker_beside_a_busy_one() {
    let night = project(&tasks(2));
    night.ok("runaway-guard start");
    let agent = "any_task() { pwd > \"$OUT/tree$worker\"; hold busy$worker; }";
    let _loops = [1, 2].map(|worker| night.spawn_worker(worker, agent));
    night.pid("busy1");
    night.pid("busy2");
    night.ok("deadman");
    let look = "(cd \"$(cat \"$OUT/tree1\")\"; nightlog note busy); deadman --max-age 3s";
    until(|| {
        let said = night.sh(look).out;
        said.starts_with("worker 2 has been silent") && !said.contains("worker 1")
    });
}

#[test]
fn the_page_has_a_lane_for_each_worker_and_no_gate_speaks_for_another() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        "task_1() { meet 2; episode -- true; nightlog done honest; await 'test -e \"$OUT/lied\"'; finish; }
        task_2() { meet 2; episode -- true; nightlog done untrue; touch \"$OUT/lied\"; echo 5 > sum; }",
    );
    shows(
        &night.ok("morning-brief --format html"),
        &["<b>Worker 1</b>", "<b>Worker 2</b>"],
    );
    let brief = night.brief();
    for entry in brief["done"].as_array().unwrap() {
        assert_eq!(entry["verified"], entry["text"] == "honest", "{entry}");
    }
    let episodes = brief["episodes"].as_array().unwrap();
    assert!(episodes.iter().any(|episode| episode["worker"] == 2));
    assert_eq!(brief["checks"][0]["status"], "pass");
}
