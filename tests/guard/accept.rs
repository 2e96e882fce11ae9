//! `runaway-guard accept` in mid-run takes the sealed files that it names, and nothing else.

use crate::harness::{Night, section, shows};
use crate::suite::{self, THREE_TASKS};

const LONGER_NIGHT: &str = "sed -i s/20/30/ nightshift.toml";

/// Runs `test` on a night in place and on one on a branch. Its scripts run where the work is, and
/// `$checkout` is where the person edits the config.
fn in_both_places(config: &str, test: impl Fn(&Night, &dyn Fn(&str) -> String)) {
    for (branch, enter) in [("", ":"), ("branch = {}", "cd \"$(nightbranch open)\"")] {
        let night = suite::project(THREE_TASKS, &format!("{config}\n{branch}"));
        night.ok("runaway-guard start");
        let at_work = |script: &str| {
            night.ok(&format!(
                "checkout=$PWD; {enter}
                 accept() {{ (cd \"$checkout\"; {LONGER_NIGHT}; runaway-guard accept 2>&1); }}
                 {script}"
            ))
        };
        at_work("verify-gate; runaway-guard");
        test(&night, &at_work);
    }
}

#[test]
fn it_never_makes_a_red_tree_the_good_one() {
    in_both_places("gate.protect = ['run.sh']", |_, at_work| {
        let said = at_work("echo 5 > sum; echo '# mine' >> run.sh; accept");
        shows(&said, &["nightshift.toml", "run.sh"]);
        assert!(!said.contains("sum"), "{said}");
        at_work("exits 1 verify-gate --rollback; verify-gate");
        at_work("grep -x 4 sum; grep mine run.sh; grep 30 nightshift.toml");
    });
}

#[test]
fn a_parked_task_goes_back_to_where_it_began_but_for_the_accepted_files() {
    in_both_places("", |night, at_work| {
        at_work("echo 5 > sum; accept; exits 1 verify-gate --move-on");
        at_work("runaway-guard; exits 1 verify-gate --move-on");
        assert_eq!(night.task_states(), "parked open open");
        at_work("grep -x 4 sum; grep 30 nightshift.toml; verify-gate");
    });
}

#[test]
fn it_never_erases_a_breach_of_the_charter() {
    let charter = "charter.may_edit = ['src']\ncharter.max_changed_lines = 3";
    in_both_places(charter, |night, at_work| {
        at_work("seq 9 > outside; exits 1 verify-gate; accept; exits 1 verify-gate");
        let page = night.ok("morning-brief");
        let decisions = section(&page, "Decisions needed");
        shows(decisions, &["`may_edit", "outside", "3 lines"]);
        assert!(!decisions.contains("nightshift.toml"), "{page}");
        at_work("rm outside; verify-gate");
    });
}

#[test]
fn it_takes_no_weakened_test_even_with_other_patterns() {
    for edit in [":", r#"sed -i 's|"tests/\*\*"|&, "spec"|' nightshift.toml"#] {
        let night = suite::begun(THREE_TASKS, "");
        night.ok("runaway-guard; echo 5 > sum; echo true > tests/sum; handoff claim 1");
        night.ok(&format!("{edit}; runaway-guard accept"));
        night.exits(1, "verify-gate");
        night.ok("echo 4 > sum; verify-gate");
    }
}

#[test]
fn what_it_takes_is_no_work_behind_a_claim() {
    in_both_places("gate.protect = ['run.sh']", |night, at_work| {
        at_work("echo '# mine' >> run.sh; accept; handoff claim 1; verify-gate || :");
        assert_eq!(night.task_states(), "claimed open open");
    });
}

#[test]
fn a_claim_from_before_it_is_still_undone_with_its_work() {
    let night = suite::begun(THREE_TASKS, "");
    night.ok("runaway-guard; echo 5 > sum; handoff claim 1; runaway-guard accept");
    night.exits(1, "verify-gate --rollback");
    assert_eq!(night.task_states(), "open open open");
}

#[test]
fn a_file_that_the_agent_was_welcome_to_add_stays_its_work() {
    let night = suite::begun(
        "",
        "gate.protect = ['tests']\ngate.may_add = ['tests/new*']",
    );
    night.ok("runaway-guard; echo false > tests/new; runaway-guard accept");
    night.ok("exits 1 verify-gate --rollback; verify-gate");
    assert!(!night.has("tests/new"));
}

#[test]
fn it_names_what_a_new_pattern_seals() {
    let night = suite::begun("", "");
    night.ok("runaway-guard; echo v1 > app.txt; echo 5 > sum");
    let accept = "echo \"gate.protect = ['app.txt']\" >> nightshift.toml; runaway-guard accept";
    shows(&night.exits(0, accept).err, &["app.txt has changed"]);
    night.ok("exits 1 verify-gate --rollback; verify-gate; grep v1 app.txt");
}

#[test]
fn a_rollback_leaves_the_persons_commit_of_an_accepted_file() {
    let night = suite::begun("", "");
    night.ok(&format!(
        "runaway-guard; {LONGER_NIGHT}; git commit -qam mine; echo 5 > sum; runaway-guard accept"
    ));
    night.exits(1, "verify-gate --rollback");
    assert_eq!(night.ok("git log -1 --format=%s; git status -s"), "mine\n");
}
