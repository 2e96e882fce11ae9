//! Nudges, the send-back, and what the hook takes from an episode.

use serde_json::{Value, json};

use super::{denial_by, event, project, shell};
use crate::harness::{Night, ago, shows};

/// A project with a file for each event, and an episode that began `minutes` ago and is cut after
/// an hour.
fn late(minutes: i64) -> Night {
    let mut night = Night::new();
    for name in [
        "PostToolUse",
        "PostToolUseFailure",
        "AfterTool",
        "Stop",
        "AfterAgent",
    ] {
        night.write(name, event(&night, name, "Bash", json!({"command": "ls"})));
    }
    let (began, cut_at) = (ago(minutes * 60), ago((minutes - 60) * 60));
    let snapshot = json!({"marker": "1", "began": began, "cut_at": cut_at, "log_length": 0, "config": {}, "run": {}});
    night.write(".nightshift/episode.json", snapshot.to_string());
    night.env.push(("NIGHTSHIFT_EPISODE".into(), "1".into()));
    night
}

fn used(night: &Night) -> Value {
    night.json("cat .nightshift/hook.json")["used"].clone()
}

#[test]
fn a_nudge_comes_in_each_agents_protocol_with_the_time_used_and_left() {
    assert_eq!(late(20).ok("nighthook < PostToolUse"), "");
    for name in ["PostToolUse", "PostToolUseFailure", "AfterTool"] {
        let answer = &late(24).json(&format!("nighthook < {name}"))["hookSpecificOutput"];
        assert_eq!(answer["hookEventName"], name);
        shows(
            answer["additionalContext"].as_str().unwrap(),
            &["used 2", "is left", "nightlog checkpoint"],
        );
    }
}

#[test]
fn calls_side_by_side_nudge_once_and_count_every_denial() {
    let night = late(30);
    night.write("before", shell(&night, "sleep 1h"));
    let out = night
        .ok("for i in $(seq 12); do nighthook < PostToolUse & nighthook < before & done; wait");
    assert_eq!(out.matches("additionalContext").count(), 1);
    assert_eq!(
        used(&night),
        json!({"fired": true, "nudges": 1, "denials": 12})
    );
}

#[test]
fn only_a_checkpoint_of_this_episode_counts() {
    for (step, counts) in [
        ("nightlog checkpoint x".into(), true),
        ("nightlog done x".into(), true),
        ("echo x > HANDOFF.md".into(), true),
        ("nightlog note x".into(), false),
        ("touch -t 202001010000 HANDOFF.md".into(), false),
        (
            format!(
                "printf '{}\\tcheckpoint\\tx\\n' > .nightshift/night.log",
                ago(3600)
            ),
            false,
        ),
    ] {
        let out = late(30).ok(&format!(
            "{step}; nighthook < PostToolUse; nighthook < Stop"
        ));
        assert_eq!(out.lines().count(), if counts { 0 } else { 2 }, "{step}");
    }
}

#[test]
fn an_agent_is_sent_back_once_in_each_episode() {
    let night = late(1);
    assert_eq!(night.json("nighthook < AfterAgent")["decision"], "block");
    assert_eq!(night.ok("nighthook < AfterAgent"), "");
    assert_eq!(
        night.json("NIGHTSHIFT_EPISODE=2 nighthook < Stop")["decision"],
        "block"
    );
}

#[test]
fn without_its_notes_it_still_denies_and_never_holds_the_agent() {
    let night = late(30);
    assert_eq!(
        night.ok("mkdir .nightshift/hook.json; nighthook < Stop; nighthook < PostToolUse"),
        ""
    );
    assert!(
        denial_by(
            &night,
            r#"nighthook < "$OUT/event""#,
            &shell(&night, "sleep 1h")
        )
        .is_some()
    );
}

#[test]
fn with_the_state_folder_cleaned_away_the_config_still_binds() {
    let night = project();
    let command = r#"NIGHTSHIFT_EPISODE=1 NIGHTSHIFT_PROJECT=$PWD nighthook < "$OUT/event""#;
    assert!(denial_by(&night, command, &shell(&night, "rm tests/a")).is_some());
}
