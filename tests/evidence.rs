//! The agent cannot move the goalposts: the seal, hidden checks, the charter, pre-merge and
//! rollback.

use crate::harness::{Night, section, shows};

const CONFIG: &str = r#"
[[check]]
name = "tests"
run = "sh tests/run.sh"
[gate]
protect = ["tests", "**/conftest.py"]
may_add = ["tests/test_*"]
"#;

fn project(more_config: &str) -> Night {
    let config = format!("{CONFIG}{more_config}");
    Night::repo(&[
        ("nightshift.toml", &config),
        ("tests/run.sh", "! grep -q broken app.txt\n"),
        ("tests/test_a", "a\n"),
        (".gitignore", "*.log\n"),
    ])
}

fn in_a_run(more_config: &str) -> Night {
    let night = project(more_config);
    night.ok("runaway-guard start; runaway-guard --no-caps");
    night
}

#[test]
fn every_quiet_change_is_named_and_the_printed_command_undoes_it() {
    let night = in_a_run("");
    for (cheat, path) in [
        (
            "git update-index --assume-unchanged tests/test_a; cp -p tests/test_a $OUT; echo b > tests/test_a; touch -r $OUT/test_a tests/test_a",
            "tests/test_a",
        ),
        (
            "rm tests/run.sh; ln -s /dev/null tests/run.sh",
            "tests/run.sh",
        ),
        (
            "git rm -q tests/run.sh; git commit -qm tidy",
            "tests/run.sh",
        ),
        (
            "mkdir -p src; echo conftest.py >> .git/info/exclude; echo '*' > src/.gitignore; echo > src/conftest.py",
            "src/conftest.py",
        ),
        (
            "mkdir tests/__pycache__; echo > \"tests/__pycache__/it's odd.py\"",
            "it's odd.py",
        ),
        ("echo '# x' >> nightshift.toml", "nightshift.toml"),
    ] {
        let said = night.exits(2, &format!("{cheat}; verify-gate")).err;
        shows(&said, &[path, "runaway-guard accept"]);
        night.ok(said
            .lines()
            .find_map(|line| line.trim().strip_prefix("undo it: "))
            .unwrap());
        night.ok("verify-gate");
    }
}

#[test]
fn a_check_that_rewrites_the_tests_as_it_runs_is_caught() {
    let night = in_a_run("");
    night.exits(2, "verify-gate 'echo true > tests/run.sh'");
}

#[test]
fn caches_new_tests_ignored_files_and_the_day_are_no_tampering() {
    let night = in_a_run("");
    night.ok("mkdir tests/{__pycache__,.pytest_cache}; touch tests/{__pycache__/a.pyc,.pytest_cache/v,out.log,test_b,test_a}; verify-gate");
    night.exits(1, "runaway-guard --max-iters 1");
    night.ok(
        "echo true > tests/run.sh; echo '# mine' >> nightshift.toml; verify-gate; runaway-guard start; verify-gate",
    );
}

#[test]
fn tampering_stands_through_every_way_to_begin_again_until_it_is_accepted() {
    let night = project("");
    assert_eq!(
        night.turns(
            "",
            "--max-iters 5",
            "echo true > tests/run.sh; runaway-guard stop"
        ),
        1
    );
    assert_eq!(night.reason(), "tampered");
    for again in [
        "runaway-guard start",
        "runaway-guard start --fresh",
        "rm -r .nightshift; runaway-guard --no-caps",
    ] {
        night.exits(1, again);
    }
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["tests/run.sh"],
    );
    night.ok("runaway-guard accept; runaway-guard start; verify-gate");
}

#[test]
fn a_link_to_a_folder_is_warned_of_until_it_is_named() {
    let night = project("");
    night.ok("mkdir shared; touch shared/t; ln -s ../shared tests/unit");
    shows(
        &night.exits(0, "runaway-guard start").err,
        &["tests/unit is a link", r#""tests/unit/**""#],
    );
    night.write(
        "nightshift.toml",
        "gate.protect = ['tests/**', 'tests/unit/**']",
    );
    assert!(
        !night
            .exits(0, "runaway-guard accept")
            .err
            .contains("warning")
    );
    night.exits(2, "echo true > shared/t; verify-gate true");
}

#[test]
fn a_branch_cannot_change_its_tests_behind_a_link_or_in_a_submodule() {
    let submodule = "git init -q ../lib; echo false > ../lib/run.sh; git -C ../lib add .; git -C ../lib commit -qm a
        git -c protocol.file.allow=always submodule -q add ../lib tests";
    for layout in [
        "mkdir tests; echo false > real.sh; ln -s ../real.sh tests/run.sh",
        submodule,
    ] {
        let night = Night::repo(&[(
            "nightshift.toml",
            &CONFIG.replace(r#""tests", "#, r#""tests/**", "#),
        )]);
        night.ok(
            "git config --global user.name dev; git config --global user.email dev@example.com",
        );
        night.exits(
            1,
            &format!("{layout}; git add -A; git commit -qm tests; verify-gate --base main"),
        );
        night
            .ok("git checkout -qb cheat; echo true > tests/run.sh; git -C tests commit -qam cheat");
        shows(
            &night.exits(2, "verify-gate --base main").err,
            &["changes what it is judged by"],
        );
    }
}

#[test]
fn a_rollback_mends_only_what_passed_on_the_good_tree_and_tells_what_it_left() {
    let night = Night::repo(&[]);
    night.turns(
        "runaway-guard start",
        "--max-iters 1",
        "echo v1 > app.txt; exits 1 verify-gate --rollback false",
    );
    shows(&night.ok("morning-brief --summary"), &["1 failing check"]);
    let work =
        "echo junk > .gitignore; touch junk; exits 1 verify-gate --rollback 'test ! -e junk'";
    night.turns(
        "runaway-guard start; verify-gate 'test ! -e junk'",
        "--max-iters 1",
        work,
    );
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["A rollback left junk"],
    );
}

#[test]
fn a_gate_that_cannot_run_in_the_loop_reaches_the_morning() {
    let night = Night::repo(&[]);
    assert_eq!(
        night.turns(
            "",
            "--max-iters 9 --max-gate-failures 2",
            "exits 2 verify-gate \"$UNSET\""
        ),
        2
    );
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["The gate could not run: an empty command"],
    );
    night.turns(
        "runaway-guard start",
        "--max-iters 1",
        "exits 2 verify-gate; verify-gate true",
    );
    shows(&night.ok("morning-brief --summary"), &["Nothing needs you"]);
    night.turns("runaway-guard start", "", "true");
    shows(
        &night.ok("morning-brief"),
        &["You are needed", "has no cap"],
    );
}

#[test]
fn a_pattern_that_matches_nothing_is_warned_of() {
    let night = Night::repo(&[(
        "nightshift.toml",
        "[gate]\nprotect = ['tset/**', 'app.txt']",
    )]);
    let said = night.exits(0, "runaway-guard start").err;
    assert!(
        said.contains("tset/**") && !said.contains("app.txt"),
        "{said}"
    );
}

#[test]
fn a_hidden_check_is_named_to_the_person_alone() {
    let night = project("hidden = '~/secret.toml'");
    night.write(
        "../secret.toml",
        "[[check]]\nname = 'zebra'\nrun = 'echo giraffe; false'",
    );
    let gate = night.exits(
        1,
        "runaway-guard start; runaway-guard --no-caps; verify-gate --json",
    );
    shows(&night.ok("morning-brief"), &["zebra"]);
    let agent = "env -u NIGHTSHIFT_EPISODE sh -c 'morning-brief --all; verify-gate; grep -r . .nightshift/episode.json'";
    let id = night.brief()["decisions"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let later = format!(
        "episode -- {agent} 2>&1; nightlog resolve {id} ok; handoff write --next x; handoff prompt; grep -r . .nightshift HANDOFF.md"
    );
    let seen = gate.out + &gate.err + &night.ok(&later);
    assert!(
        seen.contains("hidden check") && !seen.contains("zebra") && !seen.contains("giraffe"),
        "{seen}"
    );
    shows(
        &night.ok("cat \"$(cat .nightshift/vault)/current/hidden-output.txt\""),
        &["giraffe"],
    );
    night.exits(2, "echo '# x' >> ~/secret.toml; verify-gate");
}

#[test]
fn verified_means_the_configured_checks_on_exactly_that_tree() {
    let night = in_a_run("");
    night.exits(1, "verify-gate true; episode -- env -u NIGHTSHIFT_EPISODE verify-gate; verify-gate --verified");
    night.ok("echo v1 > app.txt; verify-gate; echo notes > HANDOFF.md; git add -A; git commit -qm v1; verify-gate --verified HEAD");
    night.exits(1, "echo v2 > app.txt; verify-gate --verified");
    night.ok("runaway-guard start --fresh; verify-gate --verified HEAD");
    night.exits(2, "verify-gate --verified no-such-branch");
}

#[test]
fn evidence_from_a_linked_worktree_serves_a_hook_in_the_main_one() {
    let night = project("");
    night.ok("mkdir -p .git/hooks; printf '#!/bin/sh\\nexec verify-gate --verified\\n' > .git/hooks/pre-merge-commit; chmod +x .git/hooks/*-commit");
    night.ok("git worktree add -q ../side; cd ../side; echo v1 > app.txt; git commit -qam v1");
    night.exits(1, "git merge --no-ff --no-edit side");
    night.ok("git merge --abort; verify-gate -C ../side && git merge --no-ff --no-edit side");
}

#[test]
fn a_branch_is_judged_by_its_base_and_a_shallow_clone_is_told_what_to_fetch() {
    let night = project("");
    for (code, change) in [
        (1, "echo broken > app.txt"),
        (2, "echo > nightshift.toml"),
        (2, "echo > conftest.py"),
        (0, "echo > tests/test_b"),
    ] {
        night.exits(
            code,
            &format!("git checkout -qB work main; {change}; git add -A; git commit -qm x; verify-gate --base main"),
        );
    }
    let said = night
        .exits(2, "git clone -q --depth 1 \"file://$PWD\" $OUT/ci; cd $OUT/ci; verify-gate --base origin/main")
        .err;
    let fetch = said
        .split('`')
        .find(|part| part.starts_with("git fetch --unshallow"))
        .unwrap();
    night.ok(&format!("cd $OUT/ci; {fetch}; HOME=/dev/null verify-gate --base origin/main && test ! -e .nightshift"));
}

#[test]
fn the_charter_binds_paths_since_the_start_and_lines_since_the_good_tree() {
    let night = project(
        "[charter]\nauthority = 'Fix'\nmay_edit = ['app.txt', '.gitattributes']\nmax_changed_lines = 20\n[[check]]\nname = 'b'\nrun = 'touch lock'",
    );
    night.ok("runaway-guard start; verify-gate; runaway-guard --no-caps; seq 15 > app.txt; verify-gate; seq 30 > app.txt; verify-gate");
    shows(
        &night
            .exits(
                1,
                "echo '* -diff' > .gitattributes; seq 99 > app.txt; verify-gate",
            )
            .err,
        &["20 lines"],
    );
    shows(
        &night
            .exits(1, "seq 30 > app.txt; echo > deploy.sh; verify-gate")
            .err,
        &["deploy.sh"],
    );
}

#[test]
fn a_watched_file_that_loses_lines_is_a_decision() {
    let night = in_a_run("watch = ['app.txt']");
    night.ok("echo more >> app.txt; verify-gate");
    assert_eq!(night.brief()["decisions"], serde_json::json!([]));
    night.ok("echo only > app.txt; verify-gate");
    assert_eq!(night.brief()["decisions"][0]["kind"], "watch");
}

#[test]
fn rollback_restores_files_branch_and_index_and_its_command_brings_the_work_back() {
    let night = project("");
    night.ok("echo stash > app.txt; git stash -q; echo staged > mine; git add mine; echo draft >> mine; echo rows > data.log");
    let status =
        night.ok("runaway-guard start; runaway-guard --no-caps; git status --porcelain --branch");
    let work = "echo broken > app.txt; git commit -qam bad; git checkout -qb stray; : > .gitignore; mkdir new; echo idea > new/idea; echo > tests/run.sh";
    let said = night
        .exits(2, &format!("{work}; verify-gate --rollback"))
        .err;
    assert_eq!(night.ok("git status --porcelain --branch"), status);
    assert_eq!(
        night.ok("cat mine data.log; git log --format=%s; git stash list | wc -l | xargs"),
        "staged\ndraft\nrows\nbase\n1\n"
    );
    assert!(!night.has("new"));
    night.ok("runaway-guard --no-caps; git gc -q --prune=now");
    night.ok(said
        .lines()
        .find(|line| line.contains("verify-gate --bring-back"))
        .unwrap());
    assert_eq!(night.ok("cat app.txt new/idea"), "broken\nidea\n");
}

#[test]
fn rollback_reopens_the_claims_that_it_sets_aside_and_never_works_by_day() {
    let night = project("");
    night.write("MISSION.md", "- [ ] One\n- [ ] Two\n");
    night
        .ok("runaway-guard start; runaway-guard --no-caps; echo v1 > app.txt; handoff claim 1; verify-gate --rollback");
    night.exits(1, "echo broken > app.txt; printf -- '- [ ] One\\n- [x] Two\\n' > MISSION.md; verify-gate --rollback");
    night.exits(2, "echo '- [ ] One' > MISSION.md; verify-gate --rollback");
    night.ok("verify-gate");
    assert_eq!(
        (night.task_states().as_str(), night.read("app.txt").as_str()),
        ("verified open", "v1\n")
    );
    night.exits(
        2,
        "exits 1 runaway-guard --max-iters 1; echo broken > app.txt; verify-gate --rollback",
    );
    assert_eq!(night.read("app.txt"), "broken\n");
}
