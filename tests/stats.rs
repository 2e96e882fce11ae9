//! `morning-brief --stats`.

use std::fs;

use serde_json::json;

use crate::brief::past::{Past, bad_night, ending, good_night, run_folder};
use crate::harness::{Night, shows};

#[test]
fn episodes_money_and_stops_add_up_across_runs_and_by_tier() {
    let night = Night::repo(&[]);
    let mut past = Past::begin(&night, 900);
    for minutes in 1..=10 {
        let more = json!({"checkpoints": u64::from(minutes > 2), "hook": {"nudges": 2}});
        past.turn()
            .later(minutes * 60)
            .end_episode(ending(0.5, more))
            .end_turn();
    }
    past.event("alarm", json!({"text": "quiet"}))
        .stop("max-iters", "");
    good_night(&night, None);
    let stats = night.json("morning-brief --stats --format json");
    let (none, fix) = (&stats["by_tier"]["none"], &stats["by_tier"]["fix"]);
    let keys = [
        "episodes",
        "lost_episodes",
        "minutes",
        "lost_minutes",
        "median_minutes",
        "p90_minutes",
        "nudges",
        "alarms",
    ];
    assert_eq!(
        keys.map(|key| none[key].as_f64().unwrap()),
        [10.0, 2.0, 55.0, 3.0, 5.0, 9.0, 20.0, 1.0]
    );
    assert_eq!(none["usd_per_verified_task"], json!(null));
    assert_eq!(
        (&fix["verified_tasks"], &fix["usd_per_verified_task"]),
        (&json!(4), &json!(6.45))
    );
    assert_eq!(
        (&stats["runs"], &stats["spent_usd"]),
        (&json!(2), &json!(30.8))
    );
    assert_eq!(
        stats["stop_reasons"],
        json!({"max-iters": 1, "deadline": 1})
    );
    shows(
        &night.ok("morning-brief --stats"),
        &["Charter tier", "fix", "2 (20%)", "$6.45", "  deadline"],
    );
}

#[test]
fn a_task_counts_only_in_the_run_that_verified_it() {
    let night = Night::repo(&[]);
    good_night(&night, None);
    night.turns("runaway-guard start", "--max-iters 1", "verify-gate");
    let stats = night.json("morning-brief --stats --format json");
    assert_eq!(
        (&stats["runs"], &stats["verified_tasks"]),
        (&json!(2), &json!(4))
    );
}

#[test]
fn a_run_that_cannot_be_read_is_left_out_and_named() {
    let night = Night::repo(&[]);
    bad_night(&night);
    let ruined = run_folder(&night).join("record.jsonl");
    night.turns("runaway-guard start", "--max-iters 1", ":");
    fs::write(&ruined, "rubbish\n").unwrap();
    let ran = night.exits(2, "morning-brief --stats");
    shows(&ran.out, &["max-iters", "Left out: 1 run"]);
    shows(&ran.err, &[ruined.to_str().unwrap()]);
}

#[test]
fn with_no_run_there_are_no_stats() {
    let night = Night::new();
    night.exits(1, "nightlog note hello; morning-brief --stats");
    night.exits(2, "morning-brief --stats --format html");
    night.exits(2, "morning-brief --stats --summary");
}
