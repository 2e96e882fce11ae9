//! Whatever a tool overwrites is kept byte for byte, and no tool moves a person's own work.

use crate::harness::{Night, section, shows};
use crate::set_aside::listing;
use crate::suite::{THREE_TASKS, begun, command_in, project};

/// Files that git would not give back as they are: a notebook whose outputs a filter strips, line
/// ends of both kinds under `autocrlf`, private modes, a secret, and local settings.
const AWKWARD_FILES: &str = r"git config filter.strip.clean 'grep -v ^OUTPUT'; git config filter.strip.smudge cat
    git config core.autocrlf true; echo '*.ipynb filter=strip' > .gitattributes
    printf 'code\nOUTPUT of six hours\n' > a.ipynb; printf 'a\r\nb\nc\r\n' > mixed.csv; echo unix > unix.txt
    mkdir -m 700 keys; echo key > keys/one; chmod 600 keys/one; echo shared > local.conf
    git add -A 2> /dev/null; git commit -qm awkward
    git update-index --skip-worktree local.conf; echo 'password = made-up-local' > local.conf
    echo 'PASSWORD=made-up-env' > .env; chmod 640 .env";
const SPOIL_THEM: &str = r"printf 'broken\nOUTPUT of a minute\n' > a.ipynb; echo more | tee -a mixed.csv unix.txt local.conf .env
    rm -r keys; echo 5 > sum";
const ASK: &str = "nightlog blocked 'Which port?'";
const ALL_OBJECTS: &str = "git cat-file --batch-all-objects --batch";

#[test]
fn going_back_and_bringing_back_are_exact_whatever_git_filters() {
    for gate in [
        "verify-gate --rollback",
        &format!("{ASK}; verify-gate --move-on"),
    ] {
        let night = project(THREE_TASKS, "");
        night.ok(AWKWARD_FILES);
        night.ok("runaway-guard start; verify-gate");
        // The good tree that it goes back to is not the run's first.
        night.iteration(
            0,
            "echo 'OUTPUT of the night' >> a.ipynb; touch one; handoff claim 1",
        );
        let good = listing(&night);
        night.ok(&format!("runaway-guard; {SPOIL_THEM}"));
        let spoiled = listing(&night);

        let said = night.exits(1, gate).err;
        assert_eq!(listing(&night), good, "{gate}");
        night.ok("git gc -q --prune=now");
        night.ok(command_in(&said, "verify-gate --bring-back"));
        assert_eq!(listing(&night), spoiled, "{gate}");

        let objects = night.ok(ALL_OBJECTS);
        assert!(!objects.contains("made-up") && !objects.contains("OUTPUT"));
    }
}

#[test]
fn a_protected_file_is_put_right_with_its_own_line_ends() {
    let night = Night::repo(&[("nightshift.toml", "gate.protect = ['spec/**']")]);
    night.ok(r"git config core.autocrlf input; mkdir spec; printf 'a\r\n' > spec/in; git add -A; git commit -qm spec");
    night.ok("runaway-guard start; runaway-guard --max-iters 9");
    // The second is no change in git's eyes.
    for tampering in ["echo x >> spec/in", "echo a > spec/in"] {
        night.exits(2, &format!("{tampering}; verify-gate --rollback true"));
        assert_eq!(night.read("spec/in"), "a\r\n");
    }
    let said = night.exits(2, "rm -r spec; verify-gate true").err;
    night.ok(command_in(&said, "mkdir -p"));
    night.ok("runaway-guard --max-iters 9");
}

#[test]
fn bulk_stays_out_of_git_and_has_few_copies_and_still_goes_back() {
    let night = project(THREE_TASKS, "");
    let grow = "echo row >> data.db";
    night.ok("head -c 11000000 /dev/urandom > data.db; runaway-guard start; verify-gate");
    for _ in 0..5 {
        night.ok(&format!("runaway-guard --max-tries 0; {grow}; verify-gate"));
    }
    let good = listing(&night);
    night.exits(1, &format!("{grow}; echo 5 > sum; verify-gate --rollback"));
    assert_eq!(listing(&night), good);

    let megabytes = |folder: &str| -> u32 {
        let used = night.ok(&format!("du -sm {folder} | cut -f1"));
        used.trim().parse().unwrap()
    };
    assert!(megabytes(".git") < 10);
    // The first, the good one and the one that was rolled back.
    assert!(megabytes(r#""$(cat .nightshift/vault)""#) < 40);
}

#[test]
fn a_secret_or_bulk_that_the_agent_adds_on_a_branch_is_committed_as_it_is() {
    let night = project(THREE_TASKS, "branch = {}");
    night.ok(r#"runaway-guard start; cd "$(nightbranch open)"; verify-gate; runaway-guard
        echo fixture > test.pem; head -c 11000000 /dev/zero > model.bin; handoff claim 1; verify-gate --move-on
        nightbranch land; git show HEAD:test.pem | cmp - test.pem; git show HEAD:model.bin | cmp - model.bin"#);
}

#[test]
fn an_unchanged_file_is_not_read_again_even_after_git_has_let_go_of_it() {
    let night = Night::repo(&[]);
    night.ok(r#"echo 'data filter=count' > .git/info/attributes; git config filter.count.clean "echo >> '$OUT/reads'; cat"
        echo rows > data; sleep 2.1"#);
    let tree = night.json("verify-gate --json true")["tree"].clone();
    night.ok(r#": > "$OUT/reads"; verify-gate true; verify-gate true"#);
    assert_eq!(night.mark("reads"), "");

    assert_eq!(
        night.json("git gc -q --prune=now; verify-gate --json true")["tree"],
        tree
    );
    let same_size_and_time =
        r#"touch -r data "$OUT/time"; echo cols > data; touch -r "$OUT/time" data"#;
    night.ok(same_size_and_time);
    assert_ne!(night.json("verify-gate --json true")["tree"], tree);
}

#[test]
fn a_rollback_leaves_a_branch_that_somebody_else_has_worked_on() {
    for afterwards in [":", "git worktree remove ../mine"] {
        let night = Night::repo(&[]);
        night.ok("runaway-guard start; runaway-guard --max-iters 3; git switch -qc agent; echo bad > app.txt; git commit -qam bad
            git worktree add -q ../mine main; git -C ../mine commit -q --allow-empty -m hotfix");
        night.exits(1, &format!("{afterwards}; verify-gate --rollback false"));
        assert_eq!(
            night.ok("git log -1 --format=%s main; cat app.txt"),
            "hotfix\nv0\n"
        );
        shows(
            &night.ok("morning-brief"),
            &["The branch main", "left alone"],
        );
    }
}

#[test]
fn past_the_deadline_of_a_dead_loop_no_tool_moves_a_file() {
    let night = project(THREE_TASKS, "");
    night.ok(&format!(
        "runaway-guard start; verify-gate; runaway-guard --max-time 15s; {ASK}"
    ));
    night.ok("sleep 15; echo mine > day; git add -A; git commit -qm day; echo 5 > sum");
    let by_day = listing(&night);
    night.exits(2, "verify-gate --rollback");
    night.exits(1, "verify-gate --move-on");
    night.exits(1, "runaway-guard --max-time 15s");
    assert_eq!(listing(&night), by_day);
    assert_eq!(night.ok("git log -1 --format=%s"), "day\n");
}

#[test]
fn what_the_person_does_while_the_loop_waits_stays_when_the_work_goes_back() {
    for gate in [
        "verify-gate --rollback",
        &format!("{ASK}; verify-gate --move-on"),
    ] {
        let night = begun(THREE_TASKS, "");
        night.exits(
            75,
            "runaway-guard; echo 5 > sum; exits 1 verify-gate; runaway-guard --cooldown 1h --no-wait",
        );
        night.ok("echo fix > hotfix; git add hotfix; git commit -qm mine; echo draft > app.txt");
        night.exits(1, &format!("runaway-guard; touch more; {gate}"));
        assert_eq!(
            night.ok("cat sum hotfix; git log -1 --format=%s; git status --porcelain"),
            "4\nfix\nmine\n M app.txt\n"
        );
    }
}

#[test]
fn no_tool_goes_back_into_a_merge_that_is_over() {
    let conflict =
        "git switch -qc side; echo side > app.txt; git commit -qam side; git switch -q main
        echo main > app.txt; git commit -qam main; exits 1 git merge side";
    for (gate, code) in [
        ("verify-gate --rollback", 2),
        (&format!("{ASK}; verify-gate --move-on"), 1),
    ] {
        let night = project(THREE_TASKS, "");
        night.ok(&format!(
            "{conflict}; runaway-guard start; verify-gate; runaway-guard"
        ));
        night.ok("echo both > app.txt; echo 5 > sum; git commit -qam merged");
        shows(&night.exits(code, gate).err, &["merge"]);
        assert_eq!(
            night.ok("cat app.txt; git log -1 --format=%s"),
            "both\nmerged\n"
        );
    }
}

#[test]
fn a_cherry_pick_in_progress_is_seen_whichever_way_git_stores_its_refs() {
    let night = Night::new();
    // A git before 2.45 has only one way.
    night.ok("git init -qb main --ref-format=reftable || git init -qb main; git config user.name a; git config user.email a@b
        for n in 0 1 2; do echo $n > f; git add f; git commit -qm $n; done; runaway-guard start; runaway-guard --no-caps");
    let ran = night.exits(
        2,
        "exits 1 git cherry-pick HEAD~; verify-gate --rollback false",
    );
    shows(&ran.err, &["git cherry-pick --abort"]);
}

#[test]
fn uncommitted_work_that_the_agent_wipes_is_a_decision_with_the_way_to_get_it_back() {
    let night = project("- [ ] One\n", "");
    night.ok(r"printf 'my afternoon\r\n' >> app.txt; echo draft > draft; echo A=made-up > .env; chmod 600 .env");
    let mine = night.ok("cksum app.txt draft .env; ls -l .env | cut -c1-10");
    shows(
        &night.sh("nightkit doctor").out,
        &[
            "your uncommitted work in",
            "draft",
            "git does not ignore .env",
        ],
    );
    night.ok("runaway-guard start; verify-gate");
    night.iteration(
        0,
        "git reset -q --hard; git clean -qfd; touch one; handoff claim 1",
    );
    night.exits(1, "runaway-guard");

    let page = night.ok("morning-brief");
    shows(&page, &["You are needed", "uncommitted work"]);
    night.ok(command_in(
        section(&page, "Decisions needed"),
        "verify-gate --bring-back",
    ));
    assert_eq!(
        night.ok("cksum app.txt draft .env; ls -l .env | cut -c1-10"),
        mine
    );
    assert_eq!(night.brief()["decisions"], serde_json::json!([]));
}

#[test]
fn wiped_outputs_count_too_and_a_conflict_holds_up_only_its_own_file() {
    let night = project("- [ ] One\n", "");
    night.ok(AWKWARD_FILES);
    night.ok("echo mine > app.txt; runaway-guard start; verify-gate");
    let said = night.iteration(0, "echo code > a.ipynb; echo theirs > app.txt");
    let ran = night.exits(1, command_in(&said, "verify-gate --bring-back"));
    shows(&ran.err, &[".nightshift/yours/app.txt"]);
    shows(&night.read("a.ipynb"), &["OUTPUT of six hours"]);
    assert_eq!(
        night.ok("cat app.txt .nightshift/yours/app.txt"),
        "theirs\nmine\n"
    );
}

#[test]
fn uncommitted_work_that_is_built_on_moved_or_committed_is_not_lost() {
    let night = project("- [ ] One\n", "");
    night.ok("echo mine >> app.txt; echo draft > draft; echo notes > notes; runaway-guard start; verify-gate");
    night.iteration(
        0,
        "echo more >> app.txt; mv draft final; echo notes > .gitignore; git commit -qam all; handoff claim 1",
    );
    night.exits(1, "runaway-guard");
    assert_eq!(night.brief()["decisions"], serde_json::json!([]));
}

#[test]
fn a_night_that_ends_on_failing_work_gives_the_way_back_which_spares_the_days_edits() {
    let night = begun(THREE_TASKS, "");
    night.iteration(0, "touch one; handoff claim 1");
    night.exits(
        1,
        "runaway-guard; echo 5 > sum; touch half; exits 1 verify-gate; runaway-guard --max-iters 2",
    );
    night.write("app.txt", "by day\n");

    let page = night.ok("morning-brief");
    let command = command_in(
        section(&page, "Decisions needed"),
        "verify-gate --bring-back",
    );
    shows(
        &night.sh("nightkit doctor").out,
        &["fails its checks", command],
    );
    shows(&night.exits(2, "verify-gate --rollback").err, &[command]);
    night.ok(&format!(
        "{command}; verify-gate; test -e one; test ! -e half"
    ));
    assert_eq!(night.read("app.txt"), "by day\n");
    assert!(!night.sh("nightkit doctor").out.contains(command));
}

#[test]
fn a_merge_keeps_the_persons_modes_and_what_a_filter_hides_from_git() {
    let night = project("- [ ] One\n", "branch = {}");
    night.ok(r"git config filter.strip.clean 'grep -v ^OUTPUT'; echo '*.ipynb filter=strip' > .gitattributes
        printf 'code\nOUTPUT of six hours\n' > a.ipynb; chmod 600 app.txt; git add -A; git commit -qm notebook");
    night.ok(r#"runaway-guard start; cd "$(nightbranch open)"; verify-gate; runaway-guard
        echo better | tee a.ipynb app.txt; handoff claim 1; verify-gate --move-on; nightbranch land; exits 1 runaway-guard"#);
    let said = night.exits(0, "nightbranch merge").err;
    assert_eq!(
        night.ok("cat a.ipynb; ls -l app.txt | cut -c1-10"),
        "better\n-rw-------\n"
    );
    let copy = said
        .split("copied to ")
        .nth(1)
        .unwrap()
        .split(" first")
        .next();
    let kept = std::fs::read_to_string(copy.unwrap()).unwrap();
    assert_eq!(kept, "code\nOUTPUT of six hours\n");
}

#[test]
#[ignore = "needs faketime"]
fn what_the_person_does_after_the_loop_has_died_stays_when_the_night_resumes() {
    let work = "echo 5 > sum; nightlog blocked why";
    for death in [
        format!("{work}; exits 1 verify-gate"),
        format!("episode -- sh -c '{work}'"),
        format!("exits 137 episode -- sh -c '{work}; kill -9 $PPID'"),
    ] {
        let night = begun(THREE_TASKS, "");
        night.ok(&format!("verify-gate --move-on; runaway-guard; {death}"));
        night.ok("echo draft > app.txt; touch -d '1 hour' app.txt");
        night.ok("NO_FAKE_STAT=1 faketime --exclude-monotonic -f +2h sh -ec 'runaway-guard start --resume; runaway-guard'");
        assert_eq!(night.task_states(), "parked open open", "{death}");
        assert_eq!(night.ok("cat sum app.txt"), "4\ndraft\n", "{death}");
    }
}
