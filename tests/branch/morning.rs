//! Keeping and dropping.

use super::{HOME_STATE, IN_REVIEW, played, project};
use crate::harness::shows;
use crate::suite;

#[test]
fn the_list_has_each_commit_with_its_task() {
    let night = played(IN_REVIEW);
    let list = night.json("nightbranch list --json");
    assert_eq!(
        (&list[1]["id"], &list[1]["state"]),
        (&"2".into(), &"review".into())
    );
    assert_eq!(list[2]["commit"], night.task(3)["commit"]);
    shows(&night.ok("nightbranch list"), &["1 file, +1 -0", "Three"]);
    shows(&night.ok("nightbranch show 2"), &["+hi"]);
    night.exits(2, "nightbranch show -- --help");
}

#[test]
fn a_drop_keeps_the_rest_and_tells_the_next_try() {
    let night = played("");
    night.ok("nightbranch drop 1 too clever");
    assert_eq!(night.subjects(), "Two, Three");
    assert_eq!(
        night.task(3)["commit"],
        night
            .ok(&format!("git rev-parse {}", night.branch()))
            .trim()
    );
    night.ok(&format!("verify-gate --verified {}; git show $(git for-each-ref --format='%(refname)' 'refs/nightshift/*/dropped-*'):file1", night.branch()));
    night.play(r#"task_1() { handoff prompt | grep 'too clever'; touch plain; handoff claim 1; }"#);
    assert_eq!(night.subjects(), "Two, Three, One");
}

#[test]
fn later_work_needs_a_commit_by_its_lines_its_tests_its_own_check_or_its_order() {
    let edit = "task_3() { echo more >> file1; handoff claim 3; }";
    let test = "task_3() { echo 'test -e file1' > tests/needs; handoff claim 3; }";
    for (terms, tasks) in [
        ("", edit),
        ("", test),
        ("  verify: `test -e file1 -a -e file3`\n", ""),
        ("  after: 1\n", ""),
    ] {
        let night = suite::project(&format!("{}{terms}", suite::THREE_TASKS), "branch = {}");
        night.play(tasks);
        shows(
            &night.exits(1, "nightbranch drop 1").err,
            &["task 3 (\"Three\")"],
        );
        assert_eq!(night.task_states(), "verified verified verified");
        night.ok("nightbranch drop 1 --with-dependents");
        assert_eq!(night.subjects(), "Two");
        assert_eq!(night.task_states(), "open verified open");
    }
}

#[test]
fn a_test_that_only_the_dropped_work_had_mended_may_fail_again() {
    let night = project();
    night.ok("echo 5 > sum; git commit -qam red");
    night.play("task_1() { echo 4 > sum; handoff claim 1; }");
    night.ok("nightbranch drop 1; nightbranch merge; test -e file3");
}

#[test]
fn a_drop_leaves_a_branch_that_is_checked_out_as_it_is() {
    let night = played("");
    night.ok(&format!("git switch -q {}", night.branch()));
    let before = night.ok(HOME_STATE);
    night.ok("nightbranch drop 2");
    assert_eq!(night.ok(HOME_STATE), before);
    night.ok("git switch -q main");
    assert_eq!(night.subjects(), "One, Three");
}

#[test]
fn a_merge_that_is_refused_changes_nothing() {
    let night = played(IN_REVIEW);
    let refused = |cause: &str, words: &str| {
        night.ok(cause);
        let before = night.ok(HOME_STATE);
        shows(&night.exits(1, "nightbranch merge").err, &[words]);
        assert_eq!(night.ok(HOME_STATE), before);
    };
    refused("true", "in review");
    refused("handoff approve 2; echo mine > file1", "uncommitted file1");
    refused("git add file1; git commit -qm clash", "file1 conflicts");
    refused(
        "git rm -q file1; echo 'test ! -e file3' > tests/day; git add tests; git commit -qm day",
        "day",
    );
    refused(
        "git rm -q tests/day; git commit -qm undo; handoff reopen 3",
        "is open",
    );

    night.ok("nightbranch drop 3; echo mine >> app.txt; nightbranch merge; test -e file1 -a ! -e file3; nightbranch merge");
    assert_eq!(
        night.read("MISSION.md"),
        "- [x] One\n- [x] Two\n- [ ] Three\n"
    );
    assert_eq!(night.read("app.txt"), "v0\nmine\n");
    night.ok("verify-gate --verified HEAD");
}

#[test]
fn the_morning_waits_for_the_night_to_end() {
    let night = project();
    night.ok("runaway-guard start; nightbranch list");
    for command in ["merge", "drop 1", "clean"] {
        shows(
            &night.exits(2, &format!("nightbranch {command}")).err,
            &["runaway-guard stop"],
        );
    }
}

#[test]
fn no_hook_runs_and_nothing_is_signed() {
    let night = project();
    night.ok(r#"for hook in pre-commit commit-msg post-checkout post-merge reference-transaction; do
          printf '#!/bin/sh\necho ran >> "$OUT/hooks"\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done; git config commit.gpgsign true; git config gpg.program false"#);
    night.play("");
    night.ok("nightbranch drop 1; nightbranch merge; nightbranch clean");
    assert_eq!(night.mark("hooks"), "");
}

#[test]
fn review_takes_the_task_in_review_first_and_ends_in_a_merge() {
    let night = played(IN_REVIEW);
    night.exits(2, "nightbranch review");
    let shown = night.ok(r#"GIT_PAGER=cat python3 -c '
import os, pty, subprocess
ours, terminal = pty.openpty()
os.write(ours, b"k\nwhat\nd\nnot so\nK\ny\n")
subprocess.run(["nightbranch", "review"], stdin=terminal, check=True, timeout=100)' 2>&1"#);
    shows(&shown, &["1 of 3: task 2", "+hi", "merged 2 commits"]);
    assert_eq!(night.task_states(), "open verified verified");
    assert!(night.has("file3") && !night.has("file1"));
}

#[test]
fn clean_removes_only_what_is_merged() {
    let night = played("");
    let branch = night.branch();
    shows(
        &night.exits(0, "nightbranch clean").err,
        &["frees", "3 commits that you have not merged"],
    );
    assert_eq!(night.ok("git worktree list | wc -l").trim(), "1");
    night.ok(&format!(
        "git merge -q --squash {branch}; git commit -qm all; nightbranch clean"
    ));
    assert_eq!(night.ok("git branch --list 'night/*'"), "");
    night.ok("runaway-guard start");
    assert_eq!(night.task_states(), "verified verified verified");
}
