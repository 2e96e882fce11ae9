//! What users stored with an earlier release opens whole.

use serde_json::{Value, json};

use crate::harness::{Night, shows};

const FIRST: &str = "20261225-1-cc6aa5";
/// The night before the one that was left unfinished.
const EVE: &str = "20261226-1-cc6aa5";

/// Puts a fixture in place as a project that has moved here, which takes its vault along.
fn restored(fixture: &str) -> Night {
    let night = Night::new();
    night.ok(&format!(
        r#"from=$REPO/tests/fixtures/{fixture}; vaults=~/.local/state/nightkit
        git init -qb main; git fast-import --quiet < "$from/repository.fast-export"; git checkout -q main
        mkdir -p "$vaults"; cp -RP "$from/vault" "$vaults/old"; echo "$OUT/gone" > "$vaults/old/owner"
        cp -R "$from/state" .nightshift; echo "$vaults/old" > .nightshift/vault
        cp "$from/hidden.toml" ~; if [ -e "$from/HANDOFF.md" ]; then cp "$from/HANDOFF.md" .; fi"#
    ));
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
    let night = restored("format-1");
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
    let night = restored("format-1");
    night.ok("runaway-guard start; runaway-guard; verify-gate");
    assert_eq!(night.task_states(), "verified verified open");
    shows(
        &night.ok("handoff prompt"),
        &["warm cache", "use 8080", "second status"],
    );
    shows(&night.ok("morning-brief"), &["MIT or Apache?"]);
}

#[test]
fn an_unfinished_night_of_format_1_resumes_with_all_that_it_had() {
    let night = restored("format-1-unfinished");
    night.ok("runaway-guard start --resume");
    let status = night.status();
    assert_eq!(
        json!([status["run"], status["iterations"], status["spent_usd"]]),
        json!(["20261226-2-cc6aa5", 2, 0.75])
    );
    assert_eq!(night.task_states(), "verified claimed open");
    night.ok("verify-gate --verified main~1");
    night.exits(1, "verify-gate --verified main");
    shows(
        &night.ok("runaway-guard; handoff prompt"),
        &[
            "Asked: Which port? Answered: the blocked is known",
            "$4.25 of $5.00",
        ],
    );

    night.ok("git revert --no-commit HEAD; git checkout main tests; touch built.txt; handoff claim 2; verify-gate");
    night.ok("nightlog cost --usd 0.25 the index; runaway-guard; touch notes.txt; handoff claim 3; verify-gate");
    night.exits(1, "runaway-guard");
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.status()["spent_usd"], 1.0);
}

/// The kinds of the open decisions of a run, which `flags` may name.
fn open_decisions(night: &Night, flags: &str) -> String {
    let brief = night.json(&format!("morning-brief --format json {flags}"));
    let kinds: Vec<String> = serde_json::from_value(each(&brief["decisions"], "kind")).unwrap();
    kinds.join(" ")
}

/// Without this, the next test would also pass if the old decisions were simply lost.
#[test]
fn without_its_answers_a_night_of_format_1_has_decisions_of_every_kind() {
    let night = restored("format-1-unfinished");
    night.ok(r#"perl -ni -e 'print unless /"event":"answered"/' ~/.local/state/nightkit/old/runs/*/record.jsonl"#);
    assert_eq!(
        open_decisions(&night, ""),
        "log charter charter snag blocked blocked blocked check check check check check watch watch episode"
    );
    assert_eq!(
        open_decisions(&night, &format!("--run {EVE}")),
        "blocked check check"
    );
}

#[test]
fn decisions_of_every_kind_that_were_answered_in_format_1_stay_answered() {
    let night = restored("format-1-unfinished");
    // That question was answered only in the next night.
    assert_eq!(open_decisions(&night, &format!("--run {EVE}")), "blocked");
    for step in [
        ":",
        "runaway-guard start --resume",
        // These find the same things wrong again.
        "runaway-guard; exits 2 verify-gate ''; exits 2 verify-gate",
        "runaway-guard start --fresh",
    ] {
        night.ok(step);
        assert_eq!(
            each(&night.brief()["decisions"], "text"),
            json!(["MIT or Apache?"]),
            "{step}"
        );
    }
    night.ok(&format!(
        "nightlog resolve {} MIT",
        night.brief()["decisions"][0]["id"]
    ));
    assert_eq!(open_decisions(&night, ""), "");
}

#[test]
fn a_new_repository_at_the_same_path_inherits_nothing() {
    let night = Night::repo(&[
        ("nightshift.toml", "limits.max_iters = 5\n"),
        ("MISSION.md", "- [ ] Old\n"),
    ]);
    night.ok("runaway-guard start; runaway-guard; nightlog blocked 'old question'");
    night.ok("rm -rf .git .nightshift ./*; git init -q; nightlog note 'a new project'");
    assert_eq!(night.ok("handoff tasks"), "");
    assert!(!night.ok("morning-brief").contains("old question"));
    assert!(!night.has("nightshift.toml"));
}
