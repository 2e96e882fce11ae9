//! One worker dies, fails or is cut, and the others go on.

use nix::sys::signal::Signal;

use super::{project, tasks};
use crate::harness::{shows, until};

#[test]
fn a_dead_workers_task_goes_to_another_with_its_work() {
    let night = project(&tasks(2));
    night.ok("runaway-guard start");
    let agent = "task_1() { if [ $try = 1 ]; then echo precious > draft; hold busy; fi; finish; }";
    let doomed = night.spawn_worker(1, agent);
    night.pid("busy");
    let heir = night.spawn_worker(2, agent);
    until(|| night.mark("said").contains("waiting for the other workers"));
    drop(doomed);
    assert_eq!(heir.wait(), 0);
    assert_eq!(night.green_line(), ["Task 2", "Task 1"]);
    assert_eq!(night.on_the_branch("draft"), "precious\n");
    shows(&night.ok("morning-brief"), &["Worker 1 left its task"]);
}

#[test]
fn an_episode_that_dies_with_no_figure_is_counted_and_stops_nobody_else() {
    let night = crate::suite::project(&tasks(2), "branch = {}\nlimits.max_usd = 9");
    night.ok("runaway-guard start");
    let agent = r#"any_task() {
      if [ $id$try = 11 ]; then episode -- sh -c 'echo $$ > "$OUT/busy"; exec sleep 100'; fi
      episode -- echo '{"type":"result","subtype":"success","total_cost_usd":0.5}'; finish
    }"#;
    let doomed = night.spawn_worker(1, agent);
    night.pid("busy");
    let heir = night.spawn_worker(2, agent);
    until(|| night.mark("said").contains("waiting for the other workers"));
    drop(doomed);
    assert_eq!(heir.wait(), 0);
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.status()["spent_usd"], 1.5);
    shows(
        &night.ok("morning-brief"),
        &["1 episode that died with no figure"],
    );
}

#[test]
fn a_worker_that_dies_before_its_episode_and_is_started_again_leaves_no_cost_unknown() {
    let night = crate::suite::project(&tasks(2), "branch = {}\nlimits.max_usd = 9");
    night.ok("runaway-guard start; nightbranch open 2");
    let agent = r#"any_task() {
      if [ $id$try = 21 ]; then hold busy; fi
      episode -- echo '{"type":"result","subtype":"success","total_cost_usd":0.5}'; finish
    }"#;
    let doomed = night.spawn_worker(1, agent);
    night.pid("busy");
    drop(doomed);
    assert_eq!(night.spawn_worker(1, agent).wait(), 0);
    assert_eq!(night.reason(), "complete");
}

#[test]
fn a_worker_that_dies_in_the_queue_holds_nobody_up_and_loses_nothing() {
    let night = project(&tasks(3));
    night.write(
        "tests/slow",
        "if [ -e file1 -a -e file2 -a ! -e \"$OUT/merged\" ]; then echo $$ > \"$OUT/merged\"; sleep 100; fi\n",
    );
    night.ok("git add -A; git commit -qm slow; runaway-guard start");
    let agent = "task_1() { meet 3; finish; }
        task_2() { if [ $try = 1 ]; then meet 3; landed \"'Task 1'\"; touch precious; fi; finish; }
        task_3() { meet 3; await 'test -e \"$OUT/merged\"'; finish; }";
    let mut loops = Vec::new();
    for worker in 1..=3 {
        loops.push(night.spawn_worker(worker, agent));
        until(|| night.mark("calls").lines().count() == worker as usize);
    }
    night.pid("merged");
    night.until_worker_is(3, "landing");
    drop(loops.remove(1));
    night.signal("merged", Signal::SIGKILL);
    for job in loops {
        assert_eq!(job.wait(), 0, "{}", night.mark("said"));
    }
    assert_eq!(night.green_line(), ["Task 1", "Task 3", "Task 2"]);
    night.on_the_branch("precious");
}

#[test]
fn one_workers_cut_leaves_the_others_processes_alone() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        r#"task_1() {
          await 'test -s "$OUT/helper"'
          exits 124 episode --timeout 0.3s -- sleep 100; touch "$OUT/cut"; finish
        }
        task_2() {
          episode -- sh -c 'setsid sleep 100 & echo $! > "$OUT/helper"
            for _ in $(seq 1000); do test -e "$OUT/cut" && break; sleep 0.1; done
            ps -o stat= -p $! | grep -qv Z'
          finish
        }"#,
    );
    assert_eq!(night.task_states(), "verified verified");
    assert!(!night.alive("helper"));
}

#[test]
fn a_worker_whose_agent_cannot_run_stops_alone() {
    let night = project(&tasks(3));
    let said = night.play_with(
        2,
        "any_task() { meet 2; if [ $worker = 2 ]; then episode -- no-such-agent || :; else finish; fi; }",
    );
    shows(
        &said,
        &[
            "[worker 2] runaway-guard: stop (fatal)",
            "The other workers go on",
        ],
    );
    assert_eq!(night.task_states(), "verified verified verified");
    shows(
        &night.ok("morning-brief"),
        &["You are needed", "Worker 2 stopped alone"],
    );
}

#[test]
fn tampering_is_put_right_in_its_own_tree_and_closes_no_other_gate() {
    let night = project(&tasks(2));
    night.play_with(
        2,
        "task_1() { if [ $try = 1 ]; then echo '# mine' >> nightshift.toml; meet 2; landed \"'Task 2'\"; fi; finish; }
        task_2() { meet 2; finish; }",
    );
    assert_eq!(night.calls(), "1 1 2");
    assert_eq!(night.green_line(), ["Task 2", "Task 1"]);
}

#[test]
fn a_stop_cuts_every_episode_and_work_that_is_finished_still_lands() {
    let night = project(&tasks(4));
    night.ok("runaway-guard start");
    let agent = r#"task_1() { finish; hold finished; }
        any_task() { echo draft > "draft$id"; episode -- sh -c "echo \$\$ > \"\$OUT/busy$id\"; exec sleep 100" || :; }"#;
    let loops = [1, 2, 3].map(|worker| night.spawn_worker(worker, agent));
    for name in ["finished", "busy2", "busy3"] {
        night.pid(name);
    }
    night.ok("runaway-guard stop");
    until(|| !night.alive("busy2") && !night.alive("busy3"));
    night.release("finished");
    assert_eq!(loops.map(|job| job.wait()), [0, 0, 0]);
    assert_eq!(night.reason(), "requested");
    assert_eq!(night.green_line(), ["Task 1"]);

    night.play_with(1, "");
    assert_eq!(night.on_the_branch("draft3"), "draft\n");
}

#[test]
fn a_night_whose_workers_all_died_goes_on_with_fewer() {
    let night = project(&tasks(3));
    night.ok("runaway-guard start");
    let loops = [1, 2, 3]
        .map(|worker| night.spawn_worker(worker, "any_task() { touch draft$id; hold busy$id; }"));
    for name in ["busy1", "busy2", "busy3"] {
        night.pid(name);
    }
    drop(loops);
    night.play_with(1, "any_task() { test -e draft$id; finish; }");
    assert_eq!(night.green_line().len(), 3);
    assert_eq!(night.reason(), "complete");
}
