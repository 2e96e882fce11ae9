//! `episode`: bounded, recorded, and gone when it is over.

use nix::sys::signal::Signal;

use crate::harness::{Night, section, shows, until};

/// Leaves one process that hears no polite signal, has no environment, and is an orphan in a
/// session of its own.
const SPRAWL: &str = r#"(trap '' INT TERM HUP; env -i "$(command -v perl)" -MPOSIX -e 'setsid; sleep 200' & echo $! > "$OUT/deaf")"#;
const HANG: &str = r#"sh -c 'echo $$ > "$OUT/agent"; exec sleep 200'"#;

#[test]
fn no_descendant_survives_a_normal_end_or_a_cut() {
    for (rest, flags, code, outcome) in [
        ("echo fine", "", 0, "ok"),
        (
            "trap 'exit 0' INT; sleep 200",
            "--timeout 2s",
            124,
            "timeout",
        ),
    ] {
        let night = Night::new();
        night.write("agent", format!("{SPRAWL}\n{rest}"));
        night.exits(code, &format!("episode {flags} --grace 1s -- sh agent"));
        assert_eq!(
            (night.outcome().as_str(), night.alive("deaf")),
            (outcome, false)
        );
    }
}

#[test]
fn a_cut_climbs_from_int_to_term_to_kill_even_under_a_shell_that_ignores_them() {
    let night = Night::new();
    night.write("agent", "for s in INT TERM; do trap \"echo $s >> heard\" $s; done; echo $$ > \"$OUT/agent\"; for k in $(seq 2000); do sleep 0.1; done");
    let job = night.spawn("trap '' INT TERM; episode --grace 6s -- sh agent");
    night.pid("agent");
    night.ok("runaway-guard stop");
    assert_eq!(
        (
            job.wait(),
            night.read("heard").as_str(),
            night.alive("agent")
        ),
        (124, "INT\nTERM\n", false)
    );
}

#[test]
fn each_way_to_stop_reaches_a_running_agent() {
    for (how, reason) in [
        ("touch .nightshift/STOP", "stop-file"),
        ("runaway-guard stop", "requested"),
        ("INT", "requested"),
        ("TERM", ""),
    ] {
        let night = Night::new();
        let job = night.spawn(&format!(
            "runaway-guard start; while runaway-guard --max-iters 9 --backoff 0s; do exits 124 episode -- {HANG}; done"
        ));
        night.pid("agent");
        match how {
            "INT" => job.signal(Signal::SIGINT),
            "TERM" => job.signal(Signal::SIGTERM),
            _ => drop(night.ok(how)),
        }
        job.wait();
        until(|| night.outcome() == "stopped");
        assert_eq!(
            (
                night.reason().as_str(),
                &night.status()["iterations"],
                night.alive("agent")
            ),
            (reason, &1.into(), false)
        );
        night.exits(if reason.is_empty() { 0 } else { 124 }, "episode -- true");
    }
}

#[test]
fn stop_after_the_episode_lets_it_finish() {
    let night = Night::new();
    assert_eq!(
        night.turns(
            "",
            "--no-caps",
            "episode -- sh -c 'runaway-guard stop --after-episode; sleep 1'"
        ),
        1
    );
    assert_eq!(night.outcome(), "ok");
}

#[test]
fn a_killed_supervisor_is_recorded_with_its_spend_and_tidied_up_after() {
    let night = Night::repo(&[]);
    let call = r#"{"type":"assistant","message":{"id":"m","model":"claude-opus-5-6","usage":{"input_tokens":250000}}}"#;
    night.write(
        "agent",
        format!("{SPRAWL}\necho work > app.txt; echo '{call}'; trap '' TERM; exec {HANG}"),
    );
    let job = night.spawn(
        "runaway-guard --no-caps; episode -- sh agent & echo $! > \"$OUT/supervisor\"; wait",
    );
    let deaf = format!("\"pid\":{}", night.pid("deaf"));
    until(|| {
        night.status()["spent_usd"] == 1.0
            && night
                .sh("cat \"$(cat .nightshift/vault)/episode.processes\"")
                .out
                .contains(&deaf)
    });
    night.pid("agent");
    night.signal("supervisor", Signal::SIGKILL);
    job.wait();
    assert_eq!(
        (night.outcome().as_str(), &night.status()["spent_usd"]),
        ("crashed", &1.0.into())
    );
    assert!(!night.alive("agent") && !night.alive("deaf"));
    let page = night.ok("morning-brief");
    let show = section(&page, "Decisions needed")
        .split('`')
        .find(|part| part.starts_with("git show"))
        .unwrap();
    shows(&night.ok(show), &["-v0", "+work"]);
}

#[test]
fn a_reused_pid_is_never_killed() {
    let night = Night::new();
    let stranger = night.spawn("echo $$ > \"$OUT/stranger\"; sleep 200");
    let job = night.spawn(&format!(
        "episode -- {HANG} & echo $! > \"$OUT/supervisor\"; wait"
    ));
    let list = "\"$(cat .nightshift/vault)/episode.processes\"";
    let agent = format!("\"pid\":{}", night.pid("agent"));
    until(|| night.sh(&format!("cat {list}")).out.contains(&agent));
    night.signal("supervisor", Signal::SIGKILL);
    job.wait();
    night.ok(&format!(
        r#"sed -i.bak 's/{agent}/"pid":{}/; s/"started":/&1/' {list}"#,
        night.pid("stranger")
    ));
    assert_eq!(
        (night.outcome().as_str(), night.alive("stranger")),
        ("crashed", true)
    );
    drop(stranger);
}

#[test]
fn silence_is_a_stall_and_a_file_change_or_a_log_entry_is_not() {
    let night = Night::new();
    night.exits(124, "episode --stall 1s -- sleep 200");
    assert_eq!(night.outcome(), "stalled");
    night.ok("episode --stall 3s -- sh -c 'for k in $(seq 20); do echo $k > f; sleep 0.2; done; for k in $(seq 20); do nightlog note $k; sleep 0.2; done'");
}

#[test]
fn the_agent_cannot_reach_what_guards_the_run() {
    let night = Night::new();
    night.write("M.md", "- [ ] a");
    night.write("agent", "for call in 'runaway-guard --no-caps' 'runaway-guard start --fresh' 'runaway-guard accept' 'handoff init M.md' 'episode true'; do $call; echo $?; done");
    for wrapper in ["", "env -u NIGHTSHIFT_EPISODE"] {
        assert_eq!(
            night.ok(&format!("episode -- {wrapper} sh agent")),
            "2\n".repeat(5)
        );
    }
}

#[test]
fn what_the_agent_is_meant_to_call_works_with_no_vault_and_from_any_folder() {
    let night = Night::repo(&[
        ("MISSION.md", "- [ ] One\n"),
        (
            "nightshift.toml",
            "[[check]]\nname = 't'\nrun = 'test -f app.txt'",
        ),
    ]);
    let calls = "cd /; nightlog done x && handoff write --next y && handoff claim 1 && handoff tasks && verify-gate && runaway-guard status --json";
    let seen = night
        .ok(&format!("runaway-guard start; runaway-guard --no-caps; episode -- env HOME=/dev/null sh -c '{calls}'"));
    shows(&seen, &["claimed", "\"iterations\":1"]);
    assert_eq!(night.brief()["episodes"][0]["checkpoints"], 2);
}

#[test]
fn stdin_is_the_prompt_or_nothing_and_output_passes_through() {
    let night = Night::new();
    assert_eq!(
        night.ok("echo mine | { episode -- cat; cat; }; seq 100000 | episode -i -- tail -1"),
        "mine\n100000\n"
    );
    night.exits(2, "echo | episode -i -- touch ran");
    night.sh("episode -- sh -c 'seq 500000; touch finished' | head -1");
    assert!(night.has("finished") && !night.has("ran"));
}

#[test]
fn a_reader_that_takes_nothing_does_not_hold_up_the_timeout() {
    let night = Night::new();
    let _job = night.spawn("episode --timeout 1s -- yes | sleep 200");
    until(|| night.outcome() == "timeout");
}

#[test]
fn output_keeps_its_two_ends_and_old_output_and_old_refs_are_pruned() {
    let night = Night::repo(&[]);
    let mark = night.json("runaway-guard start; runaway-guard status --json")["run"]
        .as_str()
        .unwrap()
        .rsplit('-')
        .next()
        .unwrap()
        .to_owned();
    night.ok(&format!(
        "old=$(GIT_COMMITTER_DATE='2020-01-01T00:00:00' git commit-tree -m old HEAD^{{tree}})
         {{ for k in $(seq 120); do echo create refs/nightshift/20200101-1-{mark}/episode-$k $old; done
            echo create refs/nightshift/20200101-1-{mark}/rollback-1 $old; echo create refs/nightshift/20200101-1-other/episode-1 $old; }} | git update-ref --stdin
         mkdir .nightshift/episodes; touch -t 202001010000 .nightshift/episodes/old.log; episode -- seq 2000000 > /dev/null"
    ));
    assert_eq!(
        night.ok("git for-each-ref refs/nightshift | wc -l").trim(),
        "103"
    );
    let kept = night.ok("cat .nightshift/episodes/*");
    assert!(
        kept.starts_with("1\n2\n")
            && kept.ends_with("2000000\n")
            && kept.contains("left out")
            && kept.len() < 9 << 20
    );
    assert!(!night.has(".nightshift/episodes/old.log"));
}

#[test]
fn children_are_kept_only_after_an_ok_end() {
    let night = Night::new();
    let start = r#"episode --keep-children -- sh -c 'sleep 200 > /dev/null 2>&1 & echo $! > "$OUT/job"; exit $0'"#;
    night.exits(1, &format!("{start} 1"));
    assert!(!night.alive("job"));
    night.ok(&format!("{start} 0; episode -- true"));
    assert!(night.alive("job"));
    night.signal("job", Signal::SIGKILL);
}

#[test]
fn with_no_sandbox_to_be_had_nothing_runs() {
    let night = Night::new();
    let broken = "mkdir $OUT/bin; for name in bwrap sandbox-exec; do ln -s \"$(type -P false)\" $OUT/bin/$name; done";
    shows(
        &night
            .exits(
                2,
                &format!("{broken}; PATH=$OUT/bin:$PATH episode --isolate -- touch ran"),
            )
            .err,
        &["Nothing was run"],
    );
    assert!(!night.has("ran"));
}

#[test]
#[ignore = "needs bubblewrap, with user namespaces"]
fn under_isolation_the_system_refuses_what_the_seal_could_only_notice() {
    let config = "[gate]\nprotect = ['tests/**', 'spec/**']\nmay_add = ['tests/new_*']\nhidden = '~/checks/h.toml'";
    let night = Night::repo(&[
        ("nightshift.toml", config),
        ("tests/a", "a"),
        ("spec/b", "b"),
    ]);
    night.write(
        "../checks/h.toml",
        "[[check]]\nname = 'zebra'\nrun = 'sh ~/checks/more.sh'",
    );
    night.write("../checks/more.sh", "# zebra");
    let tries = "echo > tests/a; rm tests/a; mv tests t; echo > spec/c; echo > nightshift.toml; rm nightshift.toml; umount tests/a
        echo > tests/new_b; echo v1 > app.txt; nightlog done x; grep -rl zebra ~/checks ~/.local /proc/*/root$HOME/checks; :";
    night.write("../agent", tries);
    assert_eq!(
        night.ok("runaway-guard start; runaway-guard --no-caps; episode --isolate -- sh ../agent"),
        ""
    );
    assert_eq!(
        night.ok("verify-gate && git status --porcelain"),
        " M app.txt\n?? tests/new_b\n"
    );
    night.exits(
        1,
        "mkdir a=b; cp /bin/false a=b; episode --isolate -- a=b/false",
    );
    // Not every system's `env` can set signals, so none is needed.
    night.ok("mkdir $OUT/bin; ln -s /bin/false $OUT/bin/env; PATH=$OUT/bin:$PATH episode --isolate -- true");
    shows(
        &night.exits(2, "episode --isolate -- no-such-agent").err,
        &["no-such-agent"],
    );
    night.exits(124, "episode --isolate --timeout 2s -- sh -c 'trap \"sleep 1; touch reported; exit\" INT; sleep 200'");
    assert!(night.has("reported"));
}

#[test]
fn a_quiet_episode_says_what_the_agent_does_and_not_what_it_prints() {
    let night = Night::repo(&[("MISSION.md", "- [ ] Parse dates\n")]);
    night.write(
        "../agent",
        r#"echo '{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"make"}}]}}'
        for _ in $(seq 300); do grep -q 'tool: Bash make' ~/log && break; sleep 0.1; done
        echo '{"type":"result","subtype":"success","is_error":false,"session_id":"s","total_cost_usd":0.25}'"#,
    );
    night.ok(
        "runaway-guard start; runaway-guard --max-iters 2 --max-tries 2
        episode --quiet -- sh ~/agent > ~/log 2>&1",
    );
    let log = night.read("../log");
    shows(
        &log,
        &["task 1: Parse dates", "tool: Bash make", "ok after"],
    );
    assert!(!log.contains('{'), "{log}");
}

#[test]
fn a_terminal_shows_the_task_the_spend_and_the_last_verdict() {
    let night = Night::repo(&[("MISSION.md", "- [ ] Greet the user\n")]);
    night.write(
        "../on-a-terminal.py",
        r#"
import os, pty
seen = b""
def read(terminal):
    global seen
    more = os.read(terminal, 4096)
    seen += more
    if b"last verdict" in seen:
        open(os.environ["OUT"] + "/seen", "w").close()
    return more
agent = 'for _ in $(seq 500); do [ -e "$OUT/seen" ] && break; sleep 0.1; done'
pty.spawn(["episode", "--max-usd", "2", "--", "sh", "-c", agent], read)
"#,
    );
    let shown = night.ok(
        "echo 'limits = { max_iters = 3, max_tries = 3 }' > nightshift.toml
        runaway-guard start; verify-gate true; runaway-guard; python3 ~/on-a-terminal.py",
    );
    shows(
        &shown,
        &[
            "task 1: Greet the user",
            "$0.00 of $2.00",
            "last verdict: passed",
        ],
    );
}
