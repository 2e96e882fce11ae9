//! What the next night makes of the last one's branch.

use super::{IN_REVIEW, played};
use crate::harness::{Night, shows};

/// Task 3 edits the line that task 1 wrote, and task 2 is in review.
fn after(day: &str) -> Night {
    let night = played(&format!(
        "task_3() {{ echo three > file1; handoff claim 3; }}\n{IN_REVIEW}"
    ));
    night.ok(&format!(
        "night={}\n{day}\nrunaway-guard start",
        night.branch()
    ));
    night
}

#[track_caller]
fn assert_next_night(day: &str, carried: &str, states: &str) {
    let night = after(day);
    assert_eq!(night.subjects(), carried, "after {day}");
    assert_eq!(night.task_states(), states, "after {day}");
}

const MERGED: &str = "verified verified verified";

#[test]
fn unmerged_work_is_carried_onto_the_new_head() {
    let night = after("touch day; git add day; git commit -qm day");
    assert_eq!(night.subjects(), "One, Two, Three");
    assert_eq!(night.task_states(), "verified review verified");
    assert_eq!(
        night.task(3)["commit"],
        night
            .ok(&format!("git rev-parse {}", night.branch()))
            .trim()
    );
    night.in_work_tree("test -e day -a -e file1");
}

#[test]
fn merged_work_is_approved_and_not_carried_however_it_was_merged() {
    let squash = "git merge -q --squash $night";
    for day in [
        "git merge -q $night; git branch -qd $night".to_owned(),
        format!("{squash}; git commit -qm all; git branch -qD $night"),
        format!("{squash}; git commit -qm all; echo later > file1; git commit -qam later"),
        format!("{squash}; echo touched > file1; morning-brief --format pr | git commit -qaF -"),
    ] {
        assert_next_night(&day, "", MERGED);
    }
    assert_next_night("git cherry-pick $night~", "One, Three", MERGED);
}

#[test]
fn work_that_is_nowhere_is_open_again() {
    let merge = "git merge -q --no-ff --no-edit $night";
    assert_next_night("git branch -qD $night", "", "open open open");
    assert_next_night(
        "git branch -qf $night $night~",
        "One, Two",
        "verified review open",
    );
    assert_next_night(
        &format!("{merge}; git revert --no-edit $night"),
        "",
        "verified verified open",
    );
    assert_next_night(
        &format!("{merge}; git revert --no-edit -m 1 HEAD"),
        "",
        "open open open",
    );
    assert_next_night(
        &format!("{merge}; git revert --no-edit $night; git revert --no-edit HEAD"),
        "",
        MERGED,
    );
}

#[test]
fn a_revert_nights_later_opens_a_ticked_task() {
    let day = "handoff approve 2; nightbranch merge; runaway-guard start; runaway-guard stop; git revert --no-edit $night";
    assert_next_night(day, "", "verified verified open");
}

#[test]
fn work_that_no_longer_applies_stays_behind_and_is_a_decision() {
    let night = after("echo mine > file1; git add file1; git commit -qm day");
    assert_eq!(night.subjects(), "Two");
    assert_eq!(night.task_states(), "open review open");
    shows(
        &night.ok("morning-brief"),
        &["2 commits left on an old branch", "git cherry-pick"],
    );
}
