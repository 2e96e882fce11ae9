//! `runaway-guard`: a cap that caps, whatever the agent or the machine does.

mod accept;
mod new_mission;
mod unusable_config;

use nix::sys::signal::Signal;

use crate::harness::{Night, shows, until};

const RECORD: &str = "record=$(cat .nightshift/vault)/current/record.jsonl";

#[test]
fn each_reason_ends_the_loop_on_the_right_turn() {
    for (before, flags, body, turns, reason) in [
        ("", "--max-iters 03", ":", 3, "max-iters"),
        (
            "",
            "--no-caps",
            "[ $i = 2 ] && touch .nightshift/STOP",
            2,
            "stop-file",
        ),
        (
            "",
            "--max-iters 9",
            "[ $i = 2 ] && nightlog stop enough",
            2,
            "requested",
        ),
        ("", "--max-iters 9", "runaway-guard stop", 1, "requested"),
        ("", "--max-time 2s", "sleep 2", 1, "deadline"),
        (
            "",
            "--max-usd '$0.30'",
            "nightlog cost --usd 0.1 call",
            3,
            "budget",
        ),
        (
            "",
            "--max-tokens 100",
            "nightlog cost --tokens 40 call",
            3,
            "budget",
        ),
        (
            "",
            "--max-usd 5",
            "[ $i = 1 ] && nightlog cost --usd 1 call",
            2,
            "cost-unknown",
        ),
        (
            "",
            "--max-iters 9 --max-gate-failures 2",
            "exits $((i != 2)) verify-gate \"test $i = 2\"",
            4,
            "gate-failures",
        ),
        (
            "",
            "--max-iters 9 --stuck-after 2",
            "nightlog checkpoint \"0$i:15 Step $((i > 1)).\"",
            4,
            "stuck",
        ),
        (
            "",
            "--max-iters 9 --stuck-after 2 --progress 'echo $RANDOM; false'",
            ":",
            2,
            "stuck",
        ),
        (
            "echo 0 > n",
            "--max-iters 9 --stuck-after 2 --progress 'cat n'",
            "echo $((i % 3)) > n",
            4,
            "stuck",
        ),
        ("", "--max-iters 9 --min-free-disk 9000T", ":", 0, "disk"),
        (
            "",
            "--max-iters 9 --max-errors 2 --backoff 0s",
            "exits 1 episode -- false",
            2,
            "errors",
        ),
        (
            "",
            "--max-iters 9",
            "exits 2 episode -- no-such-agent",
            1,
            "fatal",
        ),
    ] {
        let night = Night::new();
        assert_eq!(
            (night.turns(before, flags, body), night.reason().as_str()),
            (turns, reason),
            "{flags}: {body}"
        );
    }
}

#[test]
fn in_git_only_the_tree_is_progress() {
    let night = Night::repo(&[]);
    let body = "nightlog done $i; handoff write --next $i; [ $i -le 2 ] && echo > new$i; git commit -q --allow-empty -m busy";
    assert_eq!(
        (
            night.turns("", "--max-iters 9 --stuck-after 2", body),
            night.reason().as_str()
        ),
        (4, "stuck")
    );
}

#[test]
fn bad_limits_name_the_value_its_place_and_what_is_right() {
    let night = Night::new();
    shows(
        &night.exits(2, "runaway-guard --max-iters 0").err,
        &["no cap", "--no-caps"],
    );
    shows(
        &night.exits(2, "runaway-guard --max-time 5M").err,
        &["5M", "lower-case"],
    );
    for (line, parts) in [
        ("max_usd = \"lots\"", ["lots", "12.50"]),
        ("max_iter = 3", ["max_iter", "max_iters"]),
        ("until = \"7\"", ["`7`", "07:00"]),
    ] {
        night.write(
            "nightshift.toml",
            format!("\u{feff}# mine\r\n[limits]\r\n{line}\r\n"),
        );
        shows(
            &night.exits(2, "runaway-guard --max-iters 1").err,
            &[&["nightshift.toml, line 3"][..], &parts].concat(),
        );
    }
}

#[test]
fn flags_win_over_the_config_and_a_higher_cap_lets_the_run_go_on() {
    let night = Night::new();
    night.write(
        "nightshift.toml",
        "[limits]\nmax_iters = 4\nmax_time = \"1ms\"\n",
    );
    assert_eq!(night.turns("", "--max-iters 2 --max-minutes 60", ":"), 2);
    assert_eq!(night.turns("", "--max-minutes 60", ":"), 2);
}

#[test]
fn nothing_that_happens_to_the_state_folder_refills_the_cap() {
    for body in [
        "git clean -fdxq",
        "rm -rf .nightshift",
        "for f in .nightshift/*; do : > $f; done",
    ] {
        assert_eq!(
            Night::repo(&[]).turns("", "--max-iters 3", body),
            3,
            "{body}"
        );
    }
    let night = Night::new();
    let turns = "n=0; while [ $n -lt 9 ] && out=$(timeout 60 runaway-guard --max-iters 3 2>&1; exit $?); do n=$((n+1)); rm -r .nightshift; done; echo $n";
    assert_eq!(night.ok(turns), "3\n");
    assert_eq!(
        Night::new().turns(
            "",
            "--max-usd 1",
            "rm -r .nightshift; nightlog cost --usd 0.25 same"
        ),
        4
    );
}

#[test]
fn a_clean_that_takes_the_uncommitted_config_and_mission_does_not_end_the_night() {
    let night = Night::repo(&[]);
    night.write("nightshift.toml", "[limits]\nmax_iters = 2\n");
    night.write("MISSION.md", "- [ ] One\n");
    assert_eq!(
        (
            night.turns(
                "handoff write --goal g; runaway-guard start",
                "",
                "git clean -fdxq"
            ),
            night.reason().as_str()
        ),
        (2, "max-iters")
    );
    assert!(
        ["nightshift.toml", "MISSION.md", "HANDOFF.md"]
            .iter()
            .all(|file| night.has(file))
    );
}

#[test]
fn deleting_the_folder_begins_afresh_only_without_start() {
    let night = Night::new();
    night.turns("", "--max-iters 2", ":");
    assert_eq!(night.turns("rm -r .nightshift", "--max-iters 2", ":"), 2);
    night.turns("runaway-guard start", "--max-iters 2", ":");
    assert_eq!(night.turns("rm -r .nightshift", "--max-iters 2", ":"), 0);
}

#[test]
fn loops_side_by_side_share_exact_counts() {
    let night = Night::new();
    night.ok("for w in 1 2 3 4; do (for k in $(seq 30); do runaway-guard --max-iters 40 --max-usd 99 || break; nightlog cost --usd 0.01 x; done) & done; wait");
    let status = night.status();
    assert_eq!(
        (
            &status["iterations"],
            &status["spent_usd"],
            night.reason().as_str()
        ),
        (&40.into(), &0.4.into(), "max-iters")
    );
}

#[test]
fn a_torn_record_goes_on_and_a_ruined_one_says_how_to_recover() {
    let night = Night::new();
    night.ok(&format!("runaway-guard --max-iters 3; nightlog blocked kept; {RECORD}; printf '{{\"at\":\"20' >> $record; runaway-guard --max-iters 3"));
    assert_eq!(night.status()["iterations"], 2);
    let ruined = night.exits(
        2,
        &format!("{RECORD}; sed -i.bak '2s/^./x/' $record; runaway-guard --max-iters 3"),
    );
    shows(&ruined.err, &["record.jsonl", "line 2", "start --fresh"]);
    night.exits(2, "runaway-guard start");
    assert_eq!(
        night.turns("runaway-guard start --fresh", "--max-iters 3", ":"),
        3
    );
    assert_eq!(night.brief()["decisions"][0]["text"], "kept");
}

#[test]
fn a_vault_that_is_deleted_or_another_one_is_never_a_fresh_start() {
    let night = Night::new();
    night.ok("runaway-guard --max-iters 3");
    shows(
        &night
            .exits(2, "NIGHTSHIFT_VAULT=$OUT runaway-guard --max-iters 3")
            .err,
        &["NIGHTSHIFT_VAULT="],
    );
    shows(
        &night
            .exits(2, "rm -r ~/.local/state; runaway-guard --max-iters 3")
            .err,
        &["deleted", "--fresh"],
    );
    night.ok("runaway-guard start --fresh");
}

#[test]
fn a_project_that_moves_keeps_its_run() {
    let night = Night::new();
    night.turns("", "--max-iters 2", ":");
    night.exits(
        1,
        "mkdir ~/moved; mv .nightshift ~/moved; cd ~/moved; runaway-guard --max-iters 2",
    );
}

#[test]
fn start_resumes_after_a_crash_and_archives_after_a_stop() {
    let night = Night::new();
    night.exits(1, "runaway-guard start --resume");
    night.sh("runaway-guard start; runaway-guard --max-iters 3; nightlog note monday; kill -9 $$");
    assert_eq!(night.turns("runaway-guard start", "--max-iters 3", ":"), 2);
    night.exits(1, "runaway-guard start --resume");
    assert_eq!(night.turns("runaway-guard start", "--max-iters 3", ":"), 3);
    assert_eq!(night.read(".nightshift/night.log"), "");
}

#[test]
fn start_is_refused_by_stop_by_a_living_driver_and_by_a_bad_mission() {
    let night = Night::new();
    let first = night.spawn(
        "runaway-guard start && runaway-guard --no-caps && echo $$ > \"$OUT/first\" && sleep 100",
    );
    shows(
        &night
            .exits(
                1,
                &format!(": {}; runaway-guard start --fresh", night.pid("first")),
            )
            .err,
        &["still driving"],
    );
    drop(first);
    shows(
        &night
            .exits(1, "touch .nightshift/STOP; runaway-guard start")
            .err,
        &["STOP"],
    );
    let run = night.status()["run"].clone();
    night.exits(
        2,
        "printf -- '- [ ] a\\n  after: 9\\n' > MISSION.md; runaway-guard start --fresh",
    );
    assert_eq!(night.status()["run"], run);
    night.ok("rm MISSION.md; runaway-guard start --fresh; runaway-guard --no-caps");
}

#[test]
fn a_wait_is_declared_and_ends_for_each_kind_of_stop() {
    for (how, reason) in [
        ("touch .nightshift/STOP", "stop-file"),
        ("runaway-guard stop", "requested"),
        ("", "requested"),
    ] {
        let night = Night::new();
        let job = night
            .spawn("while runaway-guard --max-iters 9 --cooldown 1h 2> \"$OUT/said\"; do :; done");
        until(|| night.mark("said").contains("waiting for the cooldown"));
        assert_eq!(night.status()["state"], "waiting");
        night.exits(75, "runaway-guard --max-iters 9 --cooldown 1h --no-wait");
        if how.is_empty() {
            job.signal(Signal::SIGINT)
        } else {
            drop(night.ok(how))
        }
        job.wait();
        assert_eq!(
            (night.reason().as_str(), &night.status()["iterations"]),
            (reason, &1.into())
        );
    }
}

#[test]
fn a_clean_loses_neither_a_new_handoff_nor_what_is_then_logged_from_a_subfolder() {
    let night = Night::repo(&[("src/a", "")]);
    let work =
        "handoff write --status precious; git clean -fdxq; (cd src; nightlog cost --usd 9 spent)";
    assert_eq!(night.turns("runaway-guard start", "--max-usd 5", work), 1);
    assert_eq!(
        (
            night.reason().as_str(),
            night.read("HANDOFF.md").contains("precious")
        ),
        ("budget", true)
    );
}

#[test]
fn a_vault_inside_the_repository_is_refused() {
    shows(
        &Night::repo(&[])
            .exits(2, "NIGHTSHIFT_VAULT=.vault runaway-guard --no-caps")
            .err,
        &["inside the project"],
    );
}
