//! Nothing waits for ever: not for git, a lock or a reader.

use crate::harness::{Night, shows, until};

/// From now on git hangs when it reads `a.dat`, for as long as `$OUT/hang` exists.
const HANGING_FILTER: &str = r#"echo '*.dat filter=slow' > .git/info/attributes
    git config filter.slow.clean "if [ -f '$OUT/hang' ]; then echo \$\$ > '$OUT/filter'; exec sleep 600; fi; cat""#;

/// Holds the lock of `path` until the job is dropped.
fn hold_lock(night: &Night, path: &str) -> crate::harness::Job {
    let job = night.spawn(&format!(
        r#"perl -e 'open(F, "<", $ARGV[0]) && flock(F, 2) or die; open(M, ">", $ARGV[1]); sleep 600' {path} "$OUT/locked""#
    ));
    until(|| night.out.join("locked").exists());
    std::fs::remove_file(night.out.join("locked")).unwrap();
    job
}

const VAULT: &str = r#""$(cat .nightshift/vault)""#;

#[test]
fn a_git_that_hangs_is_named_and_ended_and_the_bill_is_still_recorded() {
    let night = Night::repo(&[("a.dat", "a\n")]);
    night.ok(HANGING_FILTER);
    night.ok("runaway-guard start; runaway-guard --max-iters 3");
    let ran = night.exits(
        2,
        r#"NIGHTSHIFT_GIT_TIMEOUT=5s episode -- sh -c 'touch "$OUT/hang"; echo b > a.dat'"#,
    );
    shows(&ran.err, &["waiting for `git ", "gave up", "filter"]);
    assert!(!night.alive("filter"));
    assert_eq!(night.outcome(), "ok");

    let ran = night.exits(
        0,
        "runaway-guard stop; NIGHTSHIFT_GIT_TIMEOUT=2s morning-brief",
    );
    shows(
        &ran.out,
        &["The run stopped", "gave up waiting for \\`git "],
    );
    assert_eq!(night.reason(), "requested");
}

#[test]
fn a_lock_that_is_never_let_go_is_named() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start");
    let _holder = hold_lock(&night, VAULT);
    let ran = night.exits(
        2,
        "NIGHTSHIFT_GIT_TIMEOUT=1500ms runaway-guard --max-iters 3",
    );
    shows(&ran.err, &["waiting for the lock of", "gave up", "lsof"]);
    shows(
        &night
            .exits(2, "NIGHTSHIFT_GIT_TIMEOUT=soon verify-gate true")
            .err,
        &["NIGHTSHIFT_GIT_TIMEOUT is no length of time"],
    );
}

#[test]
fn stop_status_and_the_brief_work_while_the_vault_is_locked() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; runaway-guard --max-iters 3; nightlog done 'the parser'");
    let episode = night.spawn(r#"episode -- sh -c 'echo $$ > "$OUT/agent"; exec sleep 600'"#);
    assert!(night.alive("agent"));
    let holder = hold_lock(&night, VAULT);
    shows(
        &night.ok("morning-brief"),
        &["the parser", "as last recorded"],
    );
    assert_eq!(night.status()["state"], "running");

    night.ok("runaway-guard stop enough");
    until(|| !night.alive("agent"));
    drop(holder);
    episode.wait();
    night.exits(1, "runaway-guard --max-iters 3");
    assert_eq!(night.reason(), "requested");
    assert!(!night.has(".nightshift/STOP"));
}

#[test]
fn stop_works_even_while_the_log_is_locked() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; runaway-guard --max-iters 3");
    let holder = hold_lock(&night, ".nightshift/night.log");
    shows(&night.exits(0, "runaway-guard stop").err, &["STOP"]);
    drop(holder);
    night.exits(1, "runaway-guard --max-iters 3");
    assert_eq!(night.reason(), "stop-file");
}

#[test]
fn an_episode_is_cut_on_time_while_the_vault_is_locked() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; runaway-guard --max-iters 3");
    let agent =
        r#"echo $$ > "$OUT/agent"; for _ in $(seq 600); do nightlog note busy; sleep 1; done"#;
    let episode = night.spawn(&format!("episode --timeout 8s -- sh -c '{agent}'"));
    assert!(night.alive("agent"));
    let holder = hold_lock(&night, VAULT);
    until(|| !night.alive("agent"));
    drop(holder);
    assert_eq!(episode.wait(), 124);
    assert_eq!(night.outcome(), "timeout");
}

#[test]
fn output_that_nobody_reads_holds_up_neither_a_check_nor_an_episode() {
    let night = Night::repo(&[]);
    night.ok(r#"mkfifo "$OUT/pipe"; runaway-guard start; runaway-guard --max-iters 3"#);
    let unread = r#"exec 4<> "$OUT/pipe"; exec >&4 2>&4"#;
    night.ok(&format!(
        "{unread}; verify-gate --timeout 100s 'head -c 20000000 /dev/zero'"
    ));
    night.exits(
        124,
        &format!("{unread}; episode --timeout 1s -- sh -c 'yes >&2 & yes'"),
    );
    assert_eq!(night.outcome(), "timeout");
}
