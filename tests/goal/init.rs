//! `init --goal`.

use crate::harness::{Night, shows};

/// Plans one task, and does it. With a metric, it halves the number once.
const AGENT: &str = r#"case $(cat) in
  *"plans the night"*) handoff add "Write $(tail -1 MISSION.md)" >&2 ;;
  *"one idea"*) echo 50 > cost ;;
  *) touch "$(tail -1 MISSION.md)"; handoff claim 1 >&2 ;;
esac"#;

/// A project with a `make test`, where `claude` is the shell script `agent`.
pub fn with_claude(files: &[(&str, &str)], agent: &str) -> Night {
    let mut night = Night::repo(files);
    let result = r#"{"type":"result","subtype":"success","result":"ok","total_cost_usd":0.1}"#;
    let script = format!("#!/bin/sh\ntest \"$1\" = -p || exit 0\n{agent}\necho '{result}'\n");
    night.write("../bin/claude", script);
    night.env[0].1 = format!("{}/bin:{}", night.home.display(), night.env[0].1);
    night.ok("chmod +x ../bin/claude");
    night
}

fn project() -> Night {
    let files = [
        ("Makefile", "test:\n\ttest -f app.txt\n"),
        ("bench.sh", "cat cost\n"),
        ("cost", "100\n"),
    ];
    with_claude(&files, AGENT)
}

#[test]
fn each_night_is_one_line_and_the_persons_config_and_script_stay() {
    let night = project();
    night.ok("nightkit init --goal one && ./night.sh; nightbranch merge; test -f one");
    night
        .ok("echo '# mine' >> night.sh; sed -i 's/^max_iters = 20/max_iters = 2/' nightshift.toml");
    let script = night.read("night.sh");

    night.ok(
        "nightkit init --goal Faster --minimize 'sh bench.sh' && ./night.sh; nightbranch merge",
    );
    assert_eq!(night.read("cost"), "50\n");
    shows(
        &night.read("nightshift.toml"),
        &["inputs = [\"bench.sh\"]", "\nmax_iters = 2\n"],
    );

    night.ok("nightkit init --goal two && ./night.sh; nightbranch merge; test -f two");
    assert!(night.brief()["metric"].is_null());
    assert_eq!(night.read("night.sh"), script);
    assert_eq!(night.ok("ls MISSION*"), "MISSION.md\n");
}

#[test]
fn a_mission_and_a_bound_of_the_persons_are_kept() {
    let night = project();
    night.write("MISSION.md", "Mine.\n");
    night.write("PLAN.md", "- [ ] Old\n");
    night.ok(r#"nightkit init --branch; handoff init PLAN.md
        printf '[metric]\nrun = "sh bench.sh"\nbetter = "lower"\n' >> nightshift.toml
        sed -i 's/$/\r/' nightshift.toml"#);
    let config = night.read("nightshift.toml");
    night.ok("nightkit init --goal one && ./night.sh; nightbranch merge; test -f one");
    assert!(night.read("nightshift.toml").starts_with(&config));
    assert_eq!(night.ok("cat MISSION.2*.md"), "Mine.\n");
    assert_eq!(night.brief()["metric"]["first"], 100.0);
}

#[test]
fn a_goal_that_would_not_be_taken_up_is_refused_and_changes_nothing() {
    let night = project();
    night.ok(
        "exits 2 nightkit init --goal ' '; exits 2 nightkit init --minimize true
        test ! -e MISSION.md; nightkit init --goal one; runaway-guard start",
    );
    shows(
        &night.exits(2, "nightkit init --goal two").err,
        &["is unfinished"],
    );

    night.ok("runaway-guard stop; echo 'tasks.plan = 3' > nightshift.toml");
    night.exits(2, "nightkit init --goal two --maximize true");
    assert_eq!(night.read("nightshift.toml"), "tasks.plan = 3\n");
    shows(&night.read("MISSION.md"), &["one"]);
}

#[test]
fn what_is_to_be_improved_is_not_protected_as_what_measures_it() {
    let night = project();
    for (goal, command) in [
        ("Faster", "hyperfine ./bench.sh"),
        ("Tune bench.sh", "sh bench.sh"),
    ] {
        night.ok(&format!(
            "nightkit init --goal '{goal}' --minimize '{command}'"
        ));
        shows(&night.read("nightshift.toml"), &["\ninputs = []"]);
    }
}

#[test]
fn a_target_that_is_met_already_leaves_the_night_nothing_to_do() {
    let night = project();
    night.ok("nightkit init --goal Less --minimize 'echo 5'; sed -i '/^\\[metric]/a target = 7' nightshift.toml");
    let said = night.ok("nightkit doctor");
    shows(&said, &["set another `target`", "has nothing to do"]);
}
