//! A night that has only questions left.

use super::{DECISION, project};
use crate::harness::{Job, Night, shows, until};

const TWO_TASKS: &str = "- [ ] One\n- [ ] Two\n";
const WITH_A_DEADLINE: &str = "branch = {}\nlimits.max_time = '1h'";
/// Asks about task 2 until its prompt has the answer.
const AGENT: &str = r#"prompt=$(cat); id=$(handoff next | cut -f1)
case $id$prompt in
  2*eu-west* | [!2]*) touch "file$id"; handoff claim "$id" >&2 ;;
  *) nightlog blocked 'Which region?' ;;
esac
echo '{"type":"result","subtype":"success","result":"ok","total_cost_usd":0.1}'"#;

fn start_the_loop(night: &Night) -> Job {
    night.write("../agent", AGENT);
    night.spawn(
        r#"runaway-guard start; cd "$(nightbranch open)"; verify-gate
        for _ in $(seq 9); do
          runaway-guard || break
          handoff prompt | episode -i -- sh ~/agent; verify-gate --move-on; nightbranch land
        done"#,
    )
}

#[test]
fn under_the_script_a_question_is_paged_answered_and_finished_with_no_terminal() {
    for flags in ["--branch", "--workers 2"] {
        let mut night = project(TWO_TASKS, WITH_A_DEADLINE);
        night.write(
            "../bin/claude",
            format!("#!/bin/sh\ntest \"$1\" = -p || exit 0\n{AGENT}"),
        );
        night.env[0].1 = format!("{}/bin:{}", night.home.display(), night.env[0].1);
        let phone = night.phone();
        night.ok(&format!(
            "chmod +x ../bin/claude; nightkit init {flags} --agent claude
            sed -i 's/sleep 10/sleep 0.3/' night.sh"
        ));
        let script = night.spawn("exec ./night.sh");
        phone.page_with("The run is waiting for your answer");
        shows(
            &night.read("MORNING-BRIEF.md"),
            &["Which region?", "1 commit to merge"],
        );
        phone.reply(&phone.page_with("Reply with your answer"), "eu-west");
        assert_eq!(script.wait(), 0);
        shows(&night.read("MORNING-BRIEF.md"), &["2 of 2 tasks verified"]);
        phone.page_with("your answer: eu-west");
    }
}

#[test]
fn the_work_can_be_merged_during_the_wait_and_the_night_then_goes_on() {
    let night = project(TWO_TASKS, WITH_A_DEADLINE);
    let _phone = night.phone();
    let the_loop = start_the_loop(&night);
    until(|| night.status()["waiting_for"] == "answer");
    night.ok("touch mine; git add mine; git commit -qm mine; nightbranch merge; test -e file1");
    assert_eq!(night.status()["waiting_for"], "answer");

    night.ok(&format!("nightlog resolve {DECISION} eu-west"));
    assert_eq!(the_loop.wait(), 0);
    assert_eq!(night.reason(), "complete");
    night.ok("nightbranch merge; test -e file2; nightbranch clean");
    assert_eq!(night.read("MISSION.md"), "- [x] One\n- [x] Two\n");
    assert_eq!(night.ok("git worktree list | wc -l").trim(), "1");
}

#[test]
fn a_drop_ends_the_wait() {
    let night = project(TWO_TASKS, WITH_A_DEADLINE);
    let _phone = night.phone();
    let the_loop = start_the_loop(&night);
    until(|| night.status()["waiting_for"] == "answer");
    night.ok("nightbranch drop 1");
    assert_eq!(the_loop.wait(), 0);
    assert_eq!(night.reason(), "blocked");
    assert_eq!(night.task_states(), "open parked");
}

#[test]
fn it_does_not_wait_with_no_deadline_or_with_nothing_left_to_spend() {
    for (config, change) in [
        ("branch = {}", ""),
        (WITH_A_DEADLINE, "s/max_iters = 20/max_iters = 2/"),
    ] {
        let night = project(TWO_TASKS, config);
        let _phone = night.phone();
        night.ok(&format!("sed -i '{change}' nightshift.toml"));
        assert_eq!(start_the_loop(&night).wait(), 0);
        assert_eq!(night.reason(), "blocked");
    }
}

#[test]
fn the_deadline_ends_the_wait_as_blocked() {
    let night = project("- [ ] One\n", "");
    let _phone = night.phone();
    night.ok("runaway-guard start; verify-gate");
    night.iteration(0, "nightlog blocked Where?");
    night.ok("exits 75 runaway-guard --max-time 1h --no-wait; exits 1 runaway-guard --max-time 4s");
    assert_eq!(night.reason(), "blocked");
}
