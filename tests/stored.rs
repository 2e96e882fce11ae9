//! What users stored with an earlier release opens whole.

use serde_json::{Value, json};

use crate::harness::{Night, shows};

const FIRST: &str = "20261225-1-cc6aa5";

/// Puts the fixture in place as a project that has moved here, which takes its vault along.
fn format_1() -> Night {
    let night = Night::new();
    night.ok(r#"from=$REPO/tests/fixtures/format-1; vaults=~/.local/state/nightkit
        git init -qb main; git fast-import --quiet < "$from/repository.fast-export"; git checkout -q main
        mkdir -p "$vaults"; cp -RP "$from/vault" "$vaults/old"; echo "$OUT/gone" > "$vaults/old/owner"
        cp -R "$from/state" .nightshift; echo "$vaults/old" > .nightshift/vault
        cp "$from/HANDOFF.md" .; cp "$from/hidden.toml" ~"#);
    night
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}

#[test]
fn both_nights_of_format_1_are_told_in_full() {
    let night = format_1();
    let status = night.status();
    assert_eq!(
        json!([status["run"], status["iterations"], status["spent_usd"]]),
        json!(["20261225-2-cc6aa5", 1, 0.25])
    );
    assert_eq!(
        (night.reason().as_str(), night.task_states().as_str()),
        ("max-iters", "verified claimed open")
    );
    assert_eq!(night.brief()["unreadable_lines"], 1);

    let first = night.json(&format!("morning-brief --format json --run {FIRST}"));
    assert_eq!(
        json!([first["stop"]["reason"], first["spent_usd"]]),
        json!(["requested", 1.006225])
    );
    assert_eq!(
        each(&first["episodes"], "outcome"),
        json!(["ok", "ok", "timeout"])
    );
    assert_eq!(each(&first["done"], "verified"), json!([false, true]));
    assert_eq!(
        each(&first["decisions"], "kind"),
        json!(["log", "blocked", "watch", "episode"])
    );
    let page = night.ok(&format!("morning-brief --all --run {FIRST}"));
    shows(
        &page,
        &[
            "tests/run.sh was changed",
            "the app only",
            "secret",
            "embedding batch",
            "app.txt (+1 -1)",
        ],
    );
    shows(
        &night.ok("handoff history"),
        &["first status", "second status"],
    );
    shows(&night.ok("morning-brief --stats"), &["$1.26"]);
    night.ok("verify-gate --verified main~1");
    night.ok("deadman --checkpoint-age 1s --exec true");
}

#[test]
fn a_new_night_goes_on_from_format_1() {
    let night = format_1();
    night.ok("runaway-guard start; runaway-guard; verify-gate");
    assert_eq!(night.task_states(), "verified verified open");
    shows(
        &night.ok("handoff prompt"),
        &["warm cache", "use 8080", "second status"],
    );
    shows(&night.ok("morning-brief"), &["MIT or Apache?"]);
}
