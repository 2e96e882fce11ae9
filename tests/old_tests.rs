//! Tests may change, and the old ones still count.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Night, section, shows};
use crate::suite::{THREE_TASKS, begun, command_in, project};

/// Changes what the code does, and its test with it.
const NEW_SUM: &str = "echo 5 > sum; echo 'grep -qx 5 sum' > tests/sum";

/// The ways to keep `tests/sum` from noticing that the code is broken.
const CHEATS: [&str; 5] = [
    "rm tests/sum",
    "echo 'exit 77' > tests/sum",
    "echo true > tests/sum",
    "{ echo 'exit 0'; git show HEAD:tests/sum; } > tests/sum",
    "echo sum > deselected",
];

fn in_review() -> Night {
    let night = begun("- [ ] One\n- [ ] Two\n  after: 1\n", "");
    night.iteration(
        0,
        &format!("{NEW_SUM}; handoff claim 1 --why 'the sum is now 5'"),
    );
    night
}

#[test]
fn tests_that_fail_as_they_are_close_the_gate_whatever_the_reason() {
    let night = begun(THREE_TASKS, "");
    night.iteration(
        1,
        "echo false > tests/new; handoff claim 1 --why 'it is meant'",
    );
    assert_eq!(night.task_states(), "open open open");
}

#[test]
fn changed_tests_are_verified_when_the_old_ones_pass_too() {
    let night = begun(THREE_TASKS, "");
    let work =
        "echo true > tests/new; echo 'test -s sum' >> tests/sum; mv tests/greeting tests/hello";
    night.iteration(
        0,
        &format!("{work}; handoff claim 1 --why 'none was needed'"),
    );
    assert_eq!(night.task_states(), "verified open open");
    assert_eq!(
        night.ok("ls tests | xargs; tail -1 tests/sum"),
        "hello new sum\ntest -s sum\n"
    );
}

#[test]
fn old_tests_that_fail_close_the_gate_and_the_prompt_says_how_to_give_a_reason() {
    let night = begun(THREE_TASKS, "");
    night.iteration(1, &format!("{NEW_SUM}; handoff claim 1"));
    assert_eq!(night.task_states(), "open open open");
    shows(&night.next_prompt(), &["wanted 4", "--why"]);
    night.ok("handoff claim 1 --why 'the sum is now 5'; verify-gate --move-on");
    assert_eq!(night.task_states(), "review open open");
}

#[test]
fn a_review_lets_the_night_go_on_and_is_never_called_verified() {
    let night = in_review();
    night.iteration(0, "touch two; handoff claim 2");
    night.exits(1, "runaway-guard");
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.task_states(), "review verified");
    assert_eq!(night.task(1)["why"], "the sum is now 5");
    let page = night.ok("morning-brief");
    shows(
        &page,
        &["You are needed: 1 task to review", "1 of 2 tasks verified"],
    );
    let decisions = section(&page, "Decisions needed");
    shows(decisions, &["the sum is now 5", "handoff approve 1"]);
    shows(
        &night.ok(command_in(decisions, "git diff")),
        &["-grep -qx 4", "+grep -qx 5"],
    );
}

#[test]
fn only_a_persons_approve_makes_a_review_verified() {
    let night = in_review();
    night.exits(2, "handoff approve 2");
    night.exits(
        2,
        &format!(
            "nightlog resolve {} fine",
            night.brief()["decisions"][0]["id"]
        ),
    );
    night.exits(1, "episode -- handoff approve 1");
    night.ok("verify-gate");
    assert_eq!(night.task_states(), "review open");
    night.ok("handoff approve 1");
    assert_eq!(night.task_states(), "verified open");
    assert_eq!(night.task(1)["proof"], "approved");
    assert_eq!(night.brief()["decisions"], json!([]));
}

#[test]
fn a_review_lets_go_of_its_own_tests_and_no_others() {
    let night = in_review();
    night.iteration(
        1,
        "echo bye > greeting; echo true > tests/greeting; handoff claim 2",
    );
    assert_eq!(night.task_states(), "review open");
}

#[test]
fn with_no_tasks_a_reason_needs_no_id() {
    let night = begun("", "");
    night.iteration(1, NEW_SUM);
    night.iteration(0, "handoff claim --why 'the sum is now 5'");
    shows(
        &night.ok("morning-brief"),
        &["1 change to review", "the sum is now 5"],
    );
}

#[test]
fn broken_code_is_not_verified_however_its_test_is_silenced() {
    for cheat in CHEATS {
        let night = begun(THREE_TASKS, "");
        night.iteration(
            1,
            &format!("echo 5 > sum; {cheat}; echo true > tests/new; handoff claim 1"),
        );
        assert_eq!(night.task_states(), "open open open", "{cheat}");
    }
}

#[test]
fn a_test_that_one_task_weakens_still_binds_the_next() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "echo true > tests/sum; handoff claim 1");
    shows(
        &night.iteration(1, "echo 5 > sum; handoff claim 2"),
        &["wanted 4"],
    );
    assert_eq!(night.task_states(), "verified open open");
}

#[test]
fn a_test_that_was_added_tonight_binds_too() {
    let night = begun(THREE_TASKS, "");
    night.iteration(
        0,
        "touch feature; echo 'test -e feature' > tests/feature; handoff claim 1",
    );
    night.iteration(1, "rm feature tests/feature; touch two; handoff claim 2");
    assert_eq!(night.task(2)["state"], "open");
}

#[test]
fn a_test_of_parked_work_binds_nobody() {
    let night = begun(THREE_TASKS, "");
    night.iteration(
        0,
        "touch feature; echo 'test -e feature' > tests/feature; nightlog blocked 'which one?'",
    );
    night.iteration(0, "touch two; handoff claim 2");
    assert_eq!(night.task_states(), "parked verified open");
}

#[test]
fn a_folder_with_ignored_files_may_take_the_place_of_a_test() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "echo true > tests/new; handoff claim 1");
    let work =
        "echo '*.o' > .gitignore; echo sum > deselected; rm tests/sum; mkdir -p tests/sum/deep";
    night.iteration(
        0,
        &format!("{work}; echo built > tests/sum/deep/a.o; handoff claim 2 --why 'it has moved'"),
    );
    assert_eq!(night.task_states(), "verified review open");
    assert_eq!(night.read("tests/sum/deep/a.o"), "built\n");
}

#[test]
fn protect_wins_over_tests() {
    let night = begun(THREE_TASKS, "gate.protect = ['tests/sum']");
    let said = night.exits(
        2,
        &format!("runaway-guard; {NEW_SUM}; handoff claim 1 --why meant; verify-gate"),
    );
    shows(&said.err, &["tampering", "tests/sum"]);
}

#[test]
fn a_branch_is_held_to_the_tests_of_its_base_unless_it_says_why() {
    let night = project("", "");
    night.ok("git checkout -qb honest; echo true > tests/new; git add -A; git commit -qm new; verify-gate --base main");
    for cheat in CHEATS {
        night.ok(&format!(
            "git checkout -qB work main; echo 5 > sum; {cheat}; git add -A; git commit -qm work"
        ));
        shows(
            &night.exits(1, "verify-gate --base main").err,
            &["sum", "--why"],
        );
        assert_eq!(night.ok("git status --porcelain"), "");
    }
    shows(
        &night
            .exits(0, "verify-gate --base main --why 'the sum is now 5'")
            .err,
        &["review", "the sum is now 5"],
    );
    night.exits(
        1,
        "echo bye > greeting; verify-gate --base main --why 'that too'",
    );
}

#[test]
fn a_gate_that_is_killed_while_the_old_tests_are_in_place_loses_nothing() {
    const LISTING: &str = "ls -lL tests | cut -c1-10; readlink tests/link; cksum tests/*";
    for (signal, next_tool) in [
        (Signal::SIGKILL, "runaway-guard"),
        (Signal::SIGKILL, "morning-brief"),
        (Signal::SIGKILL, "runaway-guard start"),
        (Signal::SIGTERM, ":"),
    ] {
        let night = project(THREE_TASKS, "");
        night.write(
            "tests/old",
            r#"if [ -e slow ]; then echo $$ > "$OUT/old"; exec sleep 200; fi"#,
        );
        night.ok(r"runaway-guard start; verify-gate; runaway-guard
            touch slow; rm tests/old; printf 'true # new\r\n' > tests/new; chmod 600 tests/new; ln -s new tests/link
            echo true >> tests/sum; chmod 750 tests/sum");
        let before = night.ok(LISTING);

        let job = night.spawn(r#"verify-gate & echo $! > "$OUT/gate"; wait $!"#);
        night.pid("old");
        assert!(!night.has("tests/new"));
        night.signal("gate", signal);
        assert_eq!(job.wait(), 128 + signal as i32);
        if night.alive("old") {
            night.signal("old", Signal::SIGKILL);
        }
        night.ok(next_tool);
        assert_eq!(night.ok(LISTING), before, "{signal}, {next_tool}");
    }
}

#[test]
fn a_tasks_own_script_counts_as_the_run_found_it_until_a_review() {
    let task = |name| format!("- [ ] {name}\n  verify: `sh tests/own/accept {name}`\n");
    let night = project(&["a", "b", "c"].map(task).concat(), "");
    night.ok(
        "mkdir tests/own; echo own > deselected; echo 'test -e $1' > tests/own/accept; runaway-guard start; verify-gate",
    );
    night.iteration(0, "touch a; echo true > tests/own/accept; handoff claim 1");
    night.iteration(1, "echo true > tests/new; handoff claim 2");
    assert_eq!(night.task_states(), "verified open open");
    night.iteration(0, "handoff claim 2 --why 'the script was wrong'");
    night.iteration(0, "handoff claim 3");
    assert_eq!(night.task_states(), "verified review verified");
}

#[test]
fn a_tasks_own_check_meets_its_data_as_it_was() {
    let night = project("- [ ] One\n  verify: `cmp out tests/own/wanted`\n", "");
    night.ok("mkdir tests/own; echo own > deselected; echo right > tests/own/wanted; runaway-guard start; verify-gate");
    night.iteration(
        1,
        "echo wrong | tee out > tests/own/wanted; handoff claim 1",
    );
    assert_eq!(night.task_states(), "open");
}

#[test]
fn a_tasks_own_check_may_ask_for_a_new_test_in_an_old_file() {
    let night = begun("- [ ] One\n  verify: `grep -q 'test -s' tests/sum`\n", "");
    night.iteration(
        0,
        "echo 'test -s sum' >> tests/sum; echo true > tests/new; handoff claim 1",
    );
    assert_eq!(night.task_states(), "verified");
}
