//! `deadman`: what is an alarm, and when an incident begins and ends.

use nix::sys::signal::Signal;

use crate::harness::{Night, ago, shows, until};

pub const STALE: &str = "touch -d '2000-01-01T00:00:00' .nightshift/night.log";
/// A look that adds its pages to `$OUT/pages`.
const LOOK: &str = r#"deadman --exec 'cat >> "$OUT/pages"'"#;

/// The first word of each page's title.
fn pages(night: &Night) -> Vec<String> {
    let pages = night.mark("pages");
    pages
        .lines()
        .filter_map(|line| Some(line.split_once(": my project on ")?.0.into()))
        .collect()
}

/// Writes a log of entries that are so many seconds old.
fn log(night: &Night, entries: &[(i64, &str)]) {
    let lines = entries
        .iter()
        .map(|(age, entry)| format!("{}\t{entry}\n", ago(*age)));
    night.write(".nightshift/night.log", lines.collect::<String>());
}

fn recorded(night: &Night, words: &str) -> usize {
    night
        .ok("cat ~/.local/state/nightkit/*/current/record.jsonl")
        .matches(words)
        .count()
}

#[test]
fn a_fresh_log_is_silent_and_a_stale_one_says_why() {
    let night = Night::new();
    let quiet = night.exits(0, "nightlog note alive; deadman");
    assert_eq!(quiet.out + &quiet.err, "");
    let alarm = night
        .exits(1, &format!("{STALE}; cd; deadman -C 'my project'"))
        .out;
    shows(
        &alarm,
        &[
            "night.log has been silent for",
            "since 2000-01-01 00:00",
            "limit 45m",
        ],
    );
    assert_eq!(alarm.lines().count(), 1);
}

#[test]
fn a_missing_file_is_an_alarm_and_the_look_creates_nothing() {
    let night = Night::new();
    shows(
        &night.exits(1, "exits 1 deadman; deadman --on-blocked").out,
        &["night.log is missing"],
    );
    assert_eq!(night.ok("ls -A"), "");
    night.exits(
        1,
        "runaway-guard start; runaway-guard --max-iters 5; rm -r .nightshift; deadman",
    );
    assert!(!night.has(".nightshift"));
}

#[test]
fn a_time_in_the_future_is_an_alarm() {
    let night = Night::new();
    shows(
        &night
            .exits(1, "touch -d 2037-01-01T00:00:00 job; deadman --file job")
            .out,
        &["in the future"],
    );
    log(&night, &[(-9000, "checkpoint\tlater")]);
    shows(
        &night.exits(1, "deadman --checkpoint-age 1h").out,
        &["in the future"],
    );
}

#[test]
fn only_a_run_that_ended_badly_is_an_alarm() {
    let night = Night::new();
    night.turns("", "--max-iters 1", "nightlog done x");
    night.ok(&format!("{STALE}; deadman"));
    night.exits(1, "deadman --file .nightshift/night.log");
    night.turns(
        "runaway-guard start",
        "--max-iters 9 --max-gate-failures 1",
        "exits 1 verify-gate false",
    );
    shows(&night.exits(1, "deadman").out, &["gate-failures"]);
    night.ok("touch job; deadman --file job");
}

#[test]
fn a_declared_wait_is_no_alarm() {
    let night = Night::new();
    night.exits(
        75,
        "for i in 1 2; do runaway-guard --max-iters 5 --cooldown 3h --no-wait; done",
    );
    night.ok(&format!("{STALE}; deadman --checkpoint-age 1ms"));
    night.exits(1, "deadman --file .nightshift/night.log");
}

#[test]
fn a_short_cooldown_hides_no_standstill() {
    let night = Night::new();
    night.write(
        ".nightshift/night.log",
        format!("{}\tcheckpoint\tstep 3\n", crate::harness::ago(7200)),
    );
    night.ok("for i in 1 2; do runaway-guard --max-iters 5 --cooldown 1s; done");
    shows(
        &night.exits(1, "deadman --checkpoint-age 90m").out,
        &["no checkpoint"],
    );
}

#[test]
fn a_wait_begins_no_incident_of_repeats_and_ends_none() {
    let (night, guard) = (
        Night::new(),
        "runaway-guard --max-iters 5 --cooldown 3h --no-wait",
    );
    night.exits(
        1,
        &format!("{guard}; for i in 1 2 3; do nightlog checkpoint same; done; {LOOK} --repeats 2"),
    );
    night.exits(1, &format!("exits 75 {guard}; {LOOK} --repeats 2"));
    night.ok(&format!("{LOOK} --repeats 3"));
    assert_eq!(pages(&night), ["ALARM"]);
}

#[test]
fn a_hung_look_and_a_held_vault_silence_no_page() {
    let night = Night::new();
    night.ok("runaway-guard --max-iters 5; nightlog note x; deadman");
    let hold = |pattern: &str| {
        let file = std::fs::File::open(
            night
                .ok(&format!("echo ~/.local/state/nightkit/{pattern}"))
                .trim(),
        )
        .unwrap();
        file.lock().map(|()| file).unwrap()
    };
    let vault = hold("*");
    shows(
        &night.exits(1, &format!("{STALE}; {LOOK}")).err,
        &["could not update the run's record"],
    );
    drop(vault);
    let look = hold("*/alarms/*.lock");
    look.set_modified(std::time::UNIX_EPOCH).unwrap();
    shows(
        &night.exits(2, LOOK).err,
        &["an earlier look has held this lock"],
    );
    assert_eq!(pages(&night), ["ALARM", "ALARM"]);
}

#[test]
fn chatter_is_no_checkpoint_but_a_rewritten_handoff_is() {
    let night = Night::new();
    log(&night, &[(7200, "note\tbegan"), (5, "note\tretrying")]);
    night.ok("deadman --checkpoint-age 3h");
    shows(
        &night.exits(1, "deadman --checkpoint-age 90m").out,
        &["no checkpoint for 2h"],
    );
    night.ok("echo now > HANDOFF.md; deadman --checkpoint-age 90m");
    night.exits(1, "deadman --checkpoint-age 90m --from loader");
}

#[test]
fn a_checkpoint_is_found_behind_much_chatter_and_in_a_named_log() {
    let night = Night::new();
    let chatter = vec![(9000, "note\tstill here, still trying the very same thing"); 30_000];
    log(
        &night,
        &[
            &[(9000, "note\tbegan"), (60, "done\tstep 3")],
            chatter.as_slice(),
        ]
        .concat(),
    );
    night.ok("deadman --checkpoint-age 5m");
    night.ok("mv .nightshift/night.log other.log; deadman --file other.log --checkpoint-age 5m");
    night.exits(1, "deadman --file other.log --checkpoint-age 30s");
}

#[test]
fn repeats_set_aside_case_punctuation_and_times_but_not_numbers() {
    let night = Night::new();
    let mut entries = vec![
        (90, "checkpoint\t01:00 row 5"),
        (60, "checkpoint\t01:30 Row 5."),
        (30, "checkpoint\t02:00 row 5"),
    ];
    log(&night, &entries);
    shows(
        &night.exits(1, "deadman --repeats 3").out,
        &["the last 3 checkpoints say the same"],
    );
    night.ok("deadman --repeats 4");
    entries.push((5, "checkpoint\t02:30 row 6"));
    log(&night, &entries);
    night.ok("deadman --repeats 3");
}

#[test]
fn from_watches_one_speaker() {
    let night = Night::new();
    log(
        &night,
        &[
            (7200, "checkpoint\trow 5\t{\"from\":\"loader\"}"),
            (5, "checkpoint\trow 9\t{\"from\":\"indexer\"}"),
        ],
    );
    night.ok("deadman --from indexer; deadman --from indexer --checkpoint-age 1h");
    night.ok("deadman --from loader --checkpoint-age 3h");
    shows(
        &night.exits(1, "deadman --from loader").out,
        &["loader has been silent"],
    );
    shows(
        &night
            .exits(1, "deadman --from loader --checkpoint-age 1h")
            .out,
        &["no checkpoint from loader"],
    );
}

#[test]
fn progress_must_change_and_a_failing_probe_shows_none() {
    let night = Night::new();
    let look = "sleep 0.1; deadman --progress 'cat rows' --stuck-for 50ms";
    night.ok(&format!("nightlog note alive; echo 1 > rows; {look}"));
    shows(
        &night.exits(1, look).out,
        &["no progress", "prints the same"],
    );
    night.ok(&format!("echo 2 > rows; {look}"));
    shows(&night.exits(1, &format!("rm rows; {look}")).out, &["fails"]);
}

#[test]
fn an_incident_pages_once_and_so_does_its_end() {
    let night = Night::new();
    night.exits(
        1,
        &format!(
            "runaway-guard --max-iters 5; nightlog checkpoint 'row 7'; {STALE}; exits 1 {LOOK}; {LOOK}"
        ),
    );
    shows(
        &night.mark("pages"),
        &[
            "has been silent",
            "since 2000-01-01",
            "Last checkpoint",
            "row 7",
        ],
    );
    assert_eq!(night.ok("find .nightshift/night.log -mtime -1"), "");
    night.ok(&format!("nightlog note back; {LOOK}; {LOOK}"));
    night.exits(1, &format!("{STALE}; {LOOK}"));
    assert_eq!(pages(&night), ["ALARM", "Recovered", "ALARM"]);
    assert_eq!(recorded(&night, "\"event\":\"alarm\""), 2);
}

#[test]
fn a_reminder_comes_only_when_it_is_due() {
    let night = Night::new();
    night.exits(
        1,
        &format!("exits 1 {LOOK} --remind 1h; exits 1 {LOOK} --remind 1h; sleep 0.1; {LOOK} --remind 50ms"),
    );
    assert_eq!(pages(&night), ["ALARM", "STILL IN ALARM"]);
}

#[test]
fn two_watches_keep_their_own_incidents() {
    let night = Night::new();
    night.ok(&format!(
        "touch well; for i in 1 2; do exits 1 {LOOK} --file gone; {LOOK} --file well; done"
    ));
    assert_eq!(pages(&night), ["ALARM"]);
}

#[test]
fn looks_that_overlap_page_once() {
    let night = Night::new();
    night
        .ok(r#"for i in 1 2 3 4; do deadman --exec 'sleep 0.3; cat >> "$OUT/pages"' & done; wait"#);
    assert_eq!(pages(&night), ["ALARM"]);
}

#[test]
fn each_new_decision_pages_once_and_again_if_it_is_asked_anew() {
    let night = Night::new();
    let look = format!("{LOOK} --on-blocked");
    night.ok(&format!(
        "runaway-guard --max-iters 5; exits 1 verify-gate false; {look}"
    ));
    let line = night
        .exits(1, &format!("nightlog blocked 'need a key'; {look}"))
        .out;
    night.ok(&format!("nightlog blocked 'need a key'; {look}"));
    night.exits(1, &format!("nightlog blocked 'which port?'; {look}"));
    assert_eq!(night.mark("pages").matches("need a key").count(), 1);
    night.ok(&format!(
        "nightlog resolve {} here; {look}",
        &line["decision ".len()..][..6]
    ));
    night.exits(1, &format!("nightlog blocked 'need a key'; {look}"));
    assert_eq!(pages(&night), ["Decision needed"; 3]);
}

#[test]
fn a_broken_config_is_exit_2_and_pages_what_is_left_without_hiding_an_alarm() {
    let night = Night::new();
    night.write(
        "nightshift.toml",
        "[limits\n[[notify]]\nkind = 'command'\nrun = 'cat >> \"$OUT/pages\"'\n",
    );
    shows(
        &night
            .exits(2, "nightlog note x; exits 2 deadman; deadman")
            .err,
        &["nightshift.toml, line 1"],
    );
    night.exits(2, &format!("{STALE}; exits 2 deadman; deadman"));
    assert_eq!(pages(&night), ["ALARM", "ALARM"]);
    shows(&night.mark("pages"), &["cannot tell", "has been silent"]);
}

#[test]
fn a_ruined_record_a_wrong_vault_and_a_lost_project_are_exit_2_and_page() {
    for (harm, words) in [
        (
            "echo junk >> ~/.local/state/nightkit/*/current/record.jsonl",
            "cannot read the record",
        ),
        ("export NIGHTSHIFT_VAULT=$OUT/other", "Set NIGHTSHIFT_VAULT"),
        (
            "touch \"$(echo ~/.local/state/nightkit/*)/alarms\"",
            "alarms",
        ),
        (
            "deadman; for file in ~/.local/state/nightkit/*/alarms/*.json; do echo { > $file; done",
            "damaged",
        ),
        ("cd; mv 'my project' moved", "cannot enter"),
    ] {
        let night = Night::new();
        let script = format!(
            "runaway-guard --max-iters 5; nightlog note x; {harm}; {LOOK} -C ~/'my project'"
        );
        shows(&night.exits(2, &script).err, &[words]);
        shows(&night.mark("pages"), &["ALARM", words]);
    }
}

#[test]
fn a_memory_of_this_format_opens_and_a_newer_one_is_left_alone() {
    let night = Night::new();
    night.ok("nightlog note x; deadman");
    let file = night.ok("echo ~/.local/state/nightkit/*/alarms/*.json");
    let kept = r#"{"format":1,"channels":{"EXEC":{"causes":["stalled"],"at":"2026-01-01T00:00:00Z",
        "unfinished":{"since":"2026-01-01T00:00:00Z","text":"long ago","causes":["stalled"]}}}}"#;
    let key = nightkit_core::base::text::digest(r#"cat >> "$OUT/pages""#);
    night.write(file.trim(), kept.replace("EXEC", &key));
    night.ok(LOOK);
    shows(&night.mark("pages"), &["Recovered", "long ago"]);
    night.write(file.trim(), r#"{"format":2}"#);
    shows(&night.exits(2, "deadman").err, &["newer nightkit"]);
    assert_eq!(night.read(file.trim()), r#"{"format":2}"#);
}

#[test]
fn a_look_buries_an_episode_whose_supervisor_died() {
    let night = Night::new();
    let agent =
        r#"trap "" TERM; echo $PPID > "$OUT/episode"; echo $$ > "$OUT/agent"; exec sleep 100"#;
    let job = night.spawn(&format!(
        "runaway-guard --max-iters 5; episode -- bash -c '{agent}'"
    ));
    night.pid("agent");
    night.ok("nightlog note x; deadman");
    night.signal("episode", Signal::SIGKILL);
    job.wait();
    night.exits(1, &format!("{STALE}; deadman"));
    until(|| !night.alive("agent"));
    assert_eq!(recorded(&night, "\"crashed\""), 1);
    night.exits(1, "deadman");
}

#[test]
fn bad_flags_are_exit_2() {
    let night = Night::new();
    for flags in [
        "--max-age 5M",
        "--repeats 1",
        "--stuck-for 1h",
        "--exec ''",
        "--progress ' '",
        "page",
        "page ''",
    ] {
        night.exits(2, &format!("deadman {flags}"));
    }
}

#[test]
fn a_limit_that_no_guard_would_wait_out_excuses_no_silence() {
    for (reset, code) in [("5 hours", 0), ("5 days", 1)] {
        let night = Night::new();
        night.exits(
            75,
            &format!("runaway-guard --no-caps; episode -- sh -c 'echo usage limit reached, resets in {reset}; exit 1'"),
        );
        night.exits(code, "touch -t 200001010000 .nightshift/night.log; deadman");
    }
}
