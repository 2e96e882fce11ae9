//! The first line, and the figures and hints under it, as a newcomer reads them.

use std::fs;

use serde_json::json;

use super::verdict;
use crate::harness::{Night, section, shows};
use crate::suite::{self, THREE_TASKS};

const CHECK: &str = "check = [{ name = 'unit', run = 'grep -q v0 app.txt' }]\n";
const RESOLVE_FIRST: &str =
    "nightlog resolve $(morning-brief --format json | jq -r '.decisions[0].id') seen";

#[test]
fn a_failing_check_is_not_hidden_by_a_hidden_namesake_that_passes() {
    let config = format!("gate.hidden = '~/hidden.toml'\n{CHECK}");
    let night = Night::repo(&[("nightshift.toml", &config)]);
    let hidden = "check = [{ name = 'unit', run = 'true' }]";
    fs::write(night.home.join("hidden.toml"), hidden).unwrap();
    night.turns("", "--max-iters 1", "echo > app.txt; exits 1 verify-gate");
    shows(&verdict(&night), &["You are needed: 1 failing check."]);
    let checks = &night.brief()["checks"];
    assert_eq!(
        [&checks[0]["status"], &checks[1]["status"]],
        ["fail", "pass"]
    );
}

#[test]
fn a_check_that_was_answered_and_breaks_again_is_a_new_decision() {
    let night = Night::repo(&[("nightshift.toml", CHECK)]);
    let break_it = "echo > app.txt; exits 1 verify-gate";
    night.ok(&format!(
        "runaway-guard --max-iters 9; {break_it}; {RESOLVE_FIRST}"
    ));
    night.ok(break_it);
    shows(
        &verdict(&night),
        &["Nothing new has come up", "1 check still does not pass"],
    );
    night.ok(&format!("echo v0 > app.txt; verify-gate; {break_it}"));
    shows(&verdict(&night), &["You are needed: 1 failing check."]);
}

#[test]
fn so_is_one_of_which_only_the_log_tells() {
    let night = Night::new();
    let fail = "nightlog blocked 'gate FAIL: make'";
    night.ok(&format!("{fail}; {RESOLVE_FIRST}; {fail}"));
    assert_eq!(night.brief()["decisions"], json!([]));
    night.ok(&format!("nightlog note 'gate pass: make'; {fail}"));
    shows(&verdict(&night), &["You are needed: 1 failing check."]);
}

#[test]
fn a_gate_by_day_counts_only_on_the_work_that_the_night_left() {
    let night = Night::repo(&[("nightshift.toml", CHECK)]);
    night.turns("", "--max-iters 1", "verify-gate; echo ungated > app.txt");
    night.exits(1, "echo mine > app.txt; verify-gate");
    assert_eq!(night.brief()["checks"][0]["status"], "pass");
    night.exits(1, "echo ungated > app.txt; verify-gate");
    shows(&verdict(&night), &["1 failing check"]);
}

#[test]
fn a_run_that_finished_no_task_says_so_whatever_earlier_runs_did() {
    let night = suite::begun(THREE_TASKS, "");
    night.iteration(0, "touch one; handoff claim 1");
    night.ok("runaway-guard stop; exits 1 runaway-guard");
    shows(
        &verdict(&night),
        &["Nothing needs you.", "1 of 3 tasks verified."],
    );
    night.ok("runaway-guard start; verify-gate; runaway-guard stop");
    let verdict = verdict(&night);
    assert!(verdict.starts_with("No task was finished."), "{verdict}");
    shows(
        &verdict,
        &["1 of 3 tasks verified, with 1 done before this run."],
    );
    shows(
        &night.ok("morning-brief --format html"),
        &["<h1>No task was finished."],
    );
}

#[test]
fn a_persons_stop_is_no_decision_and_the_work_that_it_cut_can_be_seen() {
    let night = Night::repo(&[]);
    let agent = "echo half > app.txt; touch .nightshift/STOP; exec sleep 60";
    night.turns(
        "",
        "--max-iters 3",
        &format!("exits 124 episode -- sh -c '{agent}'"),
    );
    assert_eq!(night.brief()["needed"], false);
    let page = night.ok("morning-brief");
    shows(&night.ok(suite::command_in(&page, "git show")), &["+half"]);
}

#[test]
fn work_that_no_check_has_seen_is_called_so() {
    let night = Night::repo(&[("nightshift.toml", CHECK)]);
    night.turns("", "--max-iters 1", "verify-gate; touch late");
    let unchecked = "1 file changed. No check has run on the last changes.";
    shows(&verdict(&night), &[unchecked]);
    night.ok("verify-gate");
    assert!(verdict(&night).ends_with("1 file changed."));
}

#[test]
fn a_rename_loses_no_lines_unless_it_leaves_what_is_watched() {
    let lines: String = (1..=65).map(|line| format!("line {line}\n")).collect();
    let night = Night::repo(&[
        ("nightshift.toml", "gate.watch = ['spec']"),
        ("spec/a", &lines),
    ]);
    night.ok("runaway-guard --max-iters 9; git mv spec/a spec/b; verify-gate true");
    let page = night.ok("morning-brief");
    shows(
        &page,
        &[
            "Nothing needs you",
            "1 file changed, +0 -0",
            "renamed: spec/a to spec/b",
        ],
    );
    night.ok("sed -i 1,2d spec/b; verify-gate true");
    shows(
        &night.ok("morning-brief"),
        &["renamed to spec/b, and lost 2 lines"],
    );
    night.ok("mv spec/b elsewhere; verify-gate true");
    shows(
        &night.ok("morning-brief"),
        &["You are needed", "elsewhere, which is not watched"],
    );
}

#[test]
fn the_line_of_counts_is_explained_where_it_is_not_the_number_of_questions() {
    let night = Night::new();
    let body = "nightlog blocked 'Which?'; verify-gate 'test -e ok' || touch ok";
    night.turns("", "--max-iters 2", body);
    shows(
        &night.ok("morning-brief"),
        &[
            "| Blocked: 3 |",
            "1 failure of a check among the blocked",
            "1 open question.",
        ],
    );
}

#[test]
fn only_a_question_is_said_to_be_answered() {
    let night = Night::new();
    night.turns("", "--max-iters 1", "exits 1 verify-gate false");
    let page = night.ok("morning-brief");
    assert!(!page.contains("Answer"), "{page}");
    shows(&page, &["take it off this page with `nightlog resolve "]);

    let page = night.ok("nightlog blocked 'Which?'; morning-brief");
    let decisions = section(&page, "Decisions needed");
    let (before, after) = decisions.split_once("Answer with").unwrap();
    assert!(
        before.contains("Which?") && after.contains("Failing"),
        "{page}"
    );
}
