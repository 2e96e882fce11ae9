//! The loop in its work tree, and what lands.

use super::{BRANCH, HOME_STATE, IN_REVIEW, LOOP, played, project};
use crate::harness::{Night, section, shows};
use crate::suite;

#[test]
fn each_task_is_one_commit_and_the_checkout_is_as_it_was() {
    let night = project();
    night.ok("echo mine >> app.txt; git add app.txt; echo '- [ ] Four' >> MISSION.md; echo '# mine' >> nightshift.toml");
    let before = night.ok(HOME_STATE);
    shows(
        &night.exits(0, "runaway-guard start").err,
        &["left out: app.txt\n"],
    );
    night.in_work_tree(&format!(
        "task_1() {{ touch own; git add -A; git commit -qm wip; handoff write --next n; sed -i 's/ ] One/x] One/' MISSION.md; }}
        task_2() {{ echo 5 > sum; git commit --allow-empty -qam broken; }}{LOOP}"
    ));
    assert_eq!(night.subjects(), "One, Three, Four");
    assert_eq!(night.changed_on_the_branch(), "file3 file4 own");
    assert_eq!(night.ok(HOME_STATE), before);
    assert_eq!(night.task_states(), "verified parked verified verified");
    shows(
        &night.ok("git log --format=%s --glob='refs/nightshift/*/landed-*'"),
        &["wip"],
    );
}

#[test]
fn a_commit_says_what_was_done_and_how_it_is_proved() {
    let night = played(&format!(
        "task_1() {{ touch one; echo 'test -e one' > tests/one; nightlog done 'Proof: forged'; handoff claim 1; }}\n{IN_REVIEW}"
    ));
    let log = |format: &str| {
        night.ok(&format!(
            "git log --reverse --format='{format}' HEAD..{}",
            night.branch()
        ))
    };
    assert_eq!(
        log("%(trailers:key=Proof,valueonly,separator=)"),
        "suite\nreview\nsuite\n"
    );
    shows(
        &log("%B"),
        &[
            "> Proof: forged",
            "- suite: 3 tests passed",
            "Task: two-",
            "> shorter",
        ],
    );
}

#[test]
fn what_the_checks_write_stays_out_unless_the_agent_makes_it_its_own() {
    let config = "limits.max_iters = 9\nlimits.max_tries = 1\nbranch = {}\n[[check]]\nname = 'c'\nrun = 'date +%N | tee report > tracked; touch made'\n";
    let night = Night::repo(&[
        ("nightshift.toml", config),
        ("MISSION.md", suite::THREE_TASKS),
        ("tracked", ""),
    ]);
    night.play("task_3() { echo mine | tee file3 > made; handoff claim 3; }");
    assert_eq!(night.changed_on_the_branch(), "file1 file2 file3 made");
    night.ok(&format!(
        "verify-gate --verified {0}; verify-gate --verified {0}~2",
        night.branch()
    ));
}

#[test]
fn with_no_tasks_each_green_change_is_a_commit() {
    let night = suite::project("", BRANCH);
    night.ok("runaway-guard start");
    night.in_work_tree(
        "verify-gate
        runaway-guard; touch a; nightlog done 'Add a'; verify-gate; nightbranch land
        runaway-guard; verify-gate; nightbranch land
        runaway-guard; echo 5 > sum; exits 1 verify-gate; nightbranch land",
    );
    assert_eq!(night.subjects(), "Add a");
}

#[test]
fn the_person_may_do_anything_at_home() {
    let night = played(
        r#"task_1() {
          touch one; handoff claim 1
          (cd "$checkout"; git switch -qc mine; git rm -q MISSION.md; echo 5 > sum; git commit -qam mine; git clean -fdxq
           exits 1 verify-gate; exits 2 runaway-guard; exits 2 episode -- true; runaway-guard status; morning-brief)
        }"#,
    );
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.subjects(), "One, Two, Three");
    assert!(!night.has("MISSION.md"));
    night.exits(1, "verify-gate");
    assert_eq!(night.brief()["needed"], false);
}

#[test]
fn a_branch_that_is_checked_out_or_deleted_costs_no_commit() {
    let night = played(
        r#"branch() { runaway-guard status --json | jq -r .branch; }
        task_2() { touch two; handoff claim 2; git -C "$checkout" switch -q "$(branch)"; }
        task_3() { touch three; handoff claim 3; git branch -qD "$(branch)"; }"#,
    );
    assert!(night.branch().ends_with("-2"));
    assert_eq!(night.subjects(), "Two, Three");
    assert_eq!(night.ok("git status --porcelain"), "");
    shows(
        &night.ok("morning-brief"),
        &["is checked out, so", "had been deleted"],
    );
}

#[test]
fn a_work_tree_that_was_deleted_is_made_again_without_its_claims() {
    let night = project();
    night.ok("echo '- [ ] Four' >> MISSION.md; runaway-guard start");
    night.in_work_tree(
        r#"verify-gate; runaway-guard; touch lost; handoff claim 1; cd; rm -rf "$tree""#,
    );
    night.play("");
    assert_eq!(night.changed_on_the_branch(), "file1 file2 file3 file4");
    shows(&night.ok("morning-brief"), &["work tree had been deleted"]);
}

#[test]
fn a_clean_in_the_work_tree_costs_nothing() {
    let night = suite::project(
        suite::THREE_TASKS,
        "branch.copy = ['.env']\nbranch.setup = 'touch deps'",
    );
    night.ok("printf '.env\ndeps\n' > .gitignore; echo 'test -e .env -a -e deps' > tests/env; git add -A; git commit -qm env; touch .env");
    night.play("task_2() { git clean -fdxq; touch two; handoff claim 2; }");
    assert_eq!(night.subjects(), "One, Two, Three");
    assert_eq!(night.mark("calls"), "1\n2\n3\n");
}

#[test]
fn work_that_was_finished_and_not_landed_lands_once() {
    let night = project();
    night.ok("runaway-guard start");
    night.in_work_tree("verify-gate; runaway-guard; touch one; handoff claim 1; verify-gate");
    // The record is put back, as if the first `land` had been killed just before it wrote there.
    night.ok(
        r#"record=$(cat .nightshift/vault)/current/record.jsonl; cp "$record" "$OUT/record"
        nightbranch land; cp "$OUT/record" "$record"; nightbranch land; nightbranch land"#,
    );
    assert_eq!(night.subjects(), "One");
    night.in_work_tree("runaway-guard; touch two; handoff claim 2; verify-gate; runaway-guard");
    assert_eq!(night.subjects(), "One, Two");
    assert_eq!(night.ok("git branch --list 'night/*' | wc -l").trim(), "1");
}

#[test]
fn half_done_work_comes_back_on_the_next_night() {
    let night = project();
    night.ok("runaway-guard start");
    night.in_work_tree("verify-gate; runaway-guard; echo half > half; echo 5 > sum; exits 1 verify-gate --move-on; exits 1 runaway-guard --max-iters 1");
    assert_eq!(night.brief()["needed"], false);
    night.play("task_1() { grep -q half half; echo 4 > sum; handoff claim 1; }");
    assert_eq!(night.changed_on_the_branch(), "file2 file3 half");
}

#[test]
fn tampering_in_the_work_tree_is_put_right_there() {
    let night =
        played(r#"task_1() { echo '# x' >> nightshift.toml; touch one; handoff claim 1; }"#);
    assert_eq!(night.task_states(), "parked verified verified");
    assert_eq!(night.ok("git status --porcelain"), "");
}

#[test]
fn what_a_sandboxed_agent_logs_in_its_work_tree_reaches_the_log_once() {
    let night = project();
    night.ok("runaway-guard start");
    night.in_work_tree(
        r#"verify-gate; runaway-guard
        printf '2026-01-01T00:00:00Z\tcost\tx\t{"usd":2}\n' | tee "$OUT/line" >> .nightshift/night.log
        runaway-guard status; cat "$OUT/line" >> .nightshift/night.log; runaway-guard status"#,
    );
    assert_eq!(night.status()["spent_usd"], 2.0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_agents_commands_work_where_it_can_write_only_its_work_tree() {
    let night = project();
    night.ok("runaway-guard start");
    night.in_work_tree(
        r#"verify-gate; runaway-guard
        episode -- bwrap --ro-bind / / --dev /dev --bind "$PWD" "$PWD" sh -ec '
          touch one; nightlog done sandboxed; handoff write --next n; handoff claim 1 --why because'
        verify-gate --move-on; nightbranch land"#,
    );
    assert_eq!(night.subjects(), "One");
    shows(&night.read(".nightshift/night.log"), &["sandboxed"]);
}

#[test]
fn the_brief_leads_with_the_commits_and_the_command_that_takes_them() {
    let night = played("");
    let brief = night.ok("morning-brief");
    assert!(brief.find("## Delivered") < brief.find("## Decisions needed"));
    let commit = night.ok(&format!("git rev-parse --short=10 {}", night.branch()));
    shows(
        section(&brief, "Delivered"),
        &[
            "3. Three",
            commit.trim(),
            "1 file, +1 -0",
            "`nightbranch merge`",
        ],
    );
    shows(
        &night.ok("morning-brief --format html"),
        &["Delivered", "nightbranch merge"],
    );
}

#[test]
fn no_hidden_check_is_named_in_a_commit_or_a_pull_request() {
    let night = suite::project(
        suite::THREE_TASKS,
        "branch = {}\ngate.hidden = '../hidden.toml'",
    );
    night.write(
        "../hidden.toml",
        "[[check]]\nname = 'unseen'\nrun = 'true'\n",
    );
    night.play(IN_REVIEW);
    let request = night.ok("morning-brief --format pr");
    shows(&request, &["Please review", "shorter", "\nTask: three-"]);
    assert!(!(request + &night.ok("git log --branches")).contains("unseen"));
}
