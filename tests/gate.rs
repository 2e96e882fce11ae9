//! `verify-gate`: only a real pass opens it.

use crate::harness::{Night, shows};

#[test]
fn each_way_to_end_has_its_exit_code() {
    let night = Night::new();
    for (code, checks) in [
        (0, "true '[[ a == a ]]' 'cd /' 'test -d .nightshift'"),
        (1, "'exit 0' 'false | cat'"),
        (1, "'kill -9 $$'"),
        (1, "--timeout 1s 'sleep 100'"),
        (2, ""),
        (2, "true ' '"),
        (2, "false no-such-runner"),
    ] {
        assert_eq!(night.exits(code, &format!("verify-gate {checks}")).out, "");
    }
    shows(
        &night.read(".nightshift/night.log"),
        &[
            "\tnote\tgate pass: exit 0\n",
            "\tblocked\tgate FAIL: false | cat\n",
        ],
    );
}

#[test]
fn a_check_gets_no_stdin_and_leaves_nothing_behind() {
    let night = Night::new();
    let check = r#"cat; (trap "" TERM; set -m; sleep 100 & echo $! > "$OUT/server")"#;
    assert_eq!(
        night.ok(&format!("echo mine | {{ verify-gate '{check}'; cat; }}")),
        "mine\n"
    );
    assert!(!night.alive("server"));
}

#[test]
fn the_callers_own_helpers_are_no_leftovers() {
    let night = Night::new();
    night.ok("(sleep 100 & echo $! > \"$OUT/elder\"; exec verify-gate 'sleep 100 & :')");
    assert!(night.alive("elder"));
    night.signal("elder", nix::sys::signal::Signal::SIGKILL);
}

#[test]
fn a_gate_that_is_told_to_end_ends_its_check_and_records_no_pass() {
    let night = Night::repo(&[(
        "nightshift.toml",
        "[[check]]\nname = 't'\nrun = 'trap \"exit 0\" TERM; echo $$ > \"$OUT/check\"; sleep 100 & wait'",
    )]);
    let job = night.spawn("verify-gate & echo $! > \"$OUT/gate\"; wait $!");
    night.pid("check");
    night.signal("gate", nix::sys::signal::Signal::SIGTERM);
    assert_eq!((job.wait(), night.alive("check")), (143, false));
    night.exits(1, "verify-gate --verified");
}

#[test]
fn expect_is_found_anywhere_in_a_flood_and_zero_tests_is_no_pass() {
    let night = Night::new();
    night.write(
        "nightshift.toml",
        "[[check]]\nname = 't'\nrun = 'seq 400000; cat result; seq 400000'\nexpect = '^[1-9]\\d* passed$'",
    );
    night.exits(2, "echo '0 passed' > result; verify-gate 2> /dev/null");
    night.ok("echo '10 passed' > result; verify-gate 2> /dev/null");
}

#[test]
fn json_has_every_check_and_gits_own_tree() {
    let night = Night::repo(&[
        ("sub/x", ""),
        (
            "nightshift.toml",
            "[[check]]\nname = 'a'\nrun = 'test -f app.txt'\n[[check]]\nname = 'b'\nrun = 'false'",
        ),
    ]);
    let tree = night.ok("git rev-parse HEAD^{tree}");
    let checks =
        serde_json::json!([{"name": "a", "status": "pass"}, {"name": "b", "status": "fail"}]);
    assert_eq!(
        night.json("cd sub; verify-gate --json"),
        serde_json::json!({"verdict": "fail", "tree": tree.trim(), "checks": checks})
    );
    assert_eq!(night.json("verify-gate --json ''")["verdict"], "unknown");
}

#[test]
fn the_tree_is_what_git_would_commit_and_taking_it_touches_nothing() {
    let night = Night::repo(&[
        ("dir/a", "a"),
        ("gone", ""),
        ("quiet", "1"),
        ("skipped", "1"),
        ("MISSION.md", ""),
        (".gitignore", "*.o"),
    ]);
    night.ok(r"rm -r dir gone; ln -s app.txt dir; echo > $'odd \n\xff name'; echo > -dash; echo > x.o; echo > HANDOFF.md
        git update-index --assume-unchanged quiet; git update-index --skip-worktree skipped; touch -t 202001010000 quiet skipped
        git init -q empty; git init -q sub; git -C sub -c user.name=a -c user.email=a@b commit -q --allow-empty -m x");
    let index = std::fs::read(night.dir.join(".git/index")).unwrap();
    let tree = night.json("verify-gate --json true")["tree"].clone();
    assert_eq!(std::fs::read(night.dir.join(".git/index")).unwrap(), index);
    assert_eq!(
        tree,
        night
            .ok("rm -rf .git/index empty HANDOFF.md MISSION.md; git add -A; git write-tree")
            .trim()
    );
}

#[test]
fn an_edit_that_git_is_told_to_overlook_makes_another_tree() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let night = Night::repo(&[]);
        night.ok(&format!("git update-index {flag} app.txt"));
        let tree_with = |text: &str| {
            night.write("app.txt", text);
            night.json("verify-gate --json true")["tree"].clone()
        };
        let trees = ["v0\n", "v1\n", "v2\n"].map(tree_with);
        assert!(trees[0] != trees[1] && trees[1] != trees[2], "{flag}");
    }
}

#[test]
fn a_repository_in_any_state_has_a_tree() {
    let night = Night::new();
    let turn = "runaway-guard start --fresh; runaway-guard --no-caps; episode -- true; verify-gate --json true";
    for state in [
        "git init -qb main; git config user.name a; git config user.email a@b; echo 0 > f",
        "git add f; git commit -qm 0; git checkout -q --detach",
        "echo 1 > f; git commit -qam 1; git branch side; git checkout -q main; echo 2 > f; git commit -qam 2; exits 1 git merge side",
    ] {
        night.ok(state);
        assert!(night.json(turn)["tree"].is_string(), "{state}");
    }
    shows(
        &night
            .exits(2, "echo 3 > f; verify-gate --rollback false")
            .err,
        &["git merge --abort"],
    );
    assert_eq!(night.read("f"), "3\n");
}

#[test]
fn a_project_in_a_folder_of_a_repository_has_that_folders_tree() {
    let night = Night::repo(&[
        (
            "web/nightshift.toml",
            "[[check]]\nname = 't'\nrun = 'grep good page'",
        ),
        ("web/page", "good"),
    ]);
    assert_eq!(
        night.json("echo elsewhere > app.txt; verify-gate -C web --json")["tree"],
        night.ok("git rev-parse HEAD:web").trim()
    );
    night.exits(
        1,
        "cd web; runaway-guard --no-caps; echo bad > page; verify-gate --rollback",
    );
    assert_eq!(
        [night.read("web/page"), night.read("app.txt")],
        ["good", "elsewhere\n"]
    );
}

#[test]
fn what_is_red_in_the_baseline_closes_no_gate_until_it_has_passed() {
    let night = Night::new();
    let body = "if [ $i = 4 ]; then touch ok; verify-gate 'test -f ok'; rm ok
        else exits 1 verify-gate 'test -f ok'; fi";
    assert_eq!(
        night.turns(
            "runaway-guard start; exits 1 verify-gate 'test -f ok'",
            "--max-iters 9 --max-gate-failures 1",
            body
        ),
        5
    );
}

#[test]
fn a_secret_in_a_command_or_its_output_reaches_no_log_brief_or_prompt() {
    let night = Night::new();
    let seen = night.ok("export MY_TOKEN=hunter2hunter2; runaway-guard --no-caps; exits 1 verify-gate \"echo $MY_TOKEN; false\"; cat .nightshift/night.log; handoff prompt; morning-brief");
    assert!(
        seen.contains("[secret]") && !seen.contains("hunter2"),
        "{seen}"
    );
}

#[test]
fn a_quiet_gate_shows_only_the_end_of_a_failure() {
    let ran = Night::new().exits(1, "verify-gate --quiet 'seq 101 103' 'seq 501 540; false'");
    assert!(
        !ran.err.contains("102") && !ran.err.contains("530"),
        "{ran:#?}"
    );
    shows(&ran.err, &["pass: seq 101 103", "  531\n", "  540\n"]);
}

#[test]
fn a_quiet_gate_says_that_a_slow_check_is_still_running() {
    let night = Night::new();
    let waits_for_the_notice = "for _ in $(seq 500); do grep -q 'still running' \"$OUT/said\" && exit; sleep 0.2; done; false";
    night.write("check", waits_for_the_notice);
    night.ok(r#"verify-gate --quiet 'sh check' 2> "$OUT/said""#);
}

#[test]
fn the_tree_follows_the_index_and_head_from_one_call_to_the_next() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard --no-caps");
    for change in [
        ":",
        "echo 1 > app.txt; git add app.txt",
        "git gc -q --prune=now",
        "git commit -qm one",
        "git reset -q --soft HEAD~; git reflog expire --expire=now --all",
        "git commit -qm again; git pack-refs --all",
        "git switch -q --detach HEAD~",
        "git switch -q --orphan other; echo 2 > app.txt; git add app.txt",
    ] {
        night.ok(change);
        for _ in 0..2 {
            let tree = night.json("verify-gate --json true")["tree"].clone();
            assert_eq!(tree, night.ok("git write-tree").trim(), "{change}");
        }
    }
}

#[test]
fn an_unchanged_tree_is_kept_anew_once_a_mode_or_the_branch_has_changed() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard --no-caps");
    let kept_after = |change: &str| {
        night.ok(&format!(
            "{change}; verify-gate true; git for-each-ref --format='%(parent) %(body)' 'refs/nightshift/*/good'"
        ))
    };
    let first = kept_after(":");
    assert_eq!(kept_after(":"), first);
    shows(&kept_after("chmod 600 app.txt"), &["600"]);
    let moved = kept_after("git commit -q --allow-empty -m more");
    shows(&moved, &[night.ok("git rev-parse HEAD").trim()]);
}
