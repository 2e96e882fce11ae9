//! `init` and `doctor` with several agents.

use crate::harness::{Night, shows};
use crate::setup::{MEND, ready, stand_in};

const TRUSTED: &str = "export GEMINI_CLI_TRUST_WORKSPACE=true";

/// A project that is ready for a night of Gemini CLI, and then Claude Code.
fn ready_for_two(flags: &str) -> Night {
    let night = ready(MEND);
    night.ok(&format!(
        "rm nightshift.toml night.sh
        nightkit init {flags} --agent gemini --agent Claude --agent gemini
        sed -i.old '/min_free_disk/s/1G/1M/' nightshift.toml; rm *.old
        git add -A; git commit -qm two"
    ));
    night
}

#[test]
fn the_files_that_init_writes_hand_a_night_to_the_second_agent() {
    for flags in ["", "--branch"] {
        let night = ready_for_two(flags);
        let limited = "#!/bin/sh\nprintf '<%s>' \"$@\" > \"$OUT/first\"\n\
                       echo 'usage limit reached, try again in 2 hours'; exit 1\n";
        stand_in(&night, "gemini", limited);
        let ran = night.exits(0, &format!("{TRUSTED}; nightkit doctor && ./night.sh"));
        shows(
            &ran.out,
            &[
                "gemini: the hook is installed",
                "claude: the hook is installed",
            ],
        );
        assert_eq!(night.reason(), "complete", "{ran:#?}");
        shows(&night.mark("first"), &["<-p><Begin your shift.>"]);
        shows(&night.mark("calls"), &["Bash(git add:*)"]);
        assert_eq!(night.status()["agents"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn init_offers_the_other_agents_that_are_installed_and_adds_none_unasked() {
    let night = ready("");
    let said = night
        .exits(0, "rm nightshift.toml night.sh; nightkit init")
        .err;
    shows(
        &said,
        &["nightkit init --agent claude --agent codex --agent gemini"],
    );
    assert!(!night.read("nightshift.toml").contains("[[agent]]") && !night.has(".codex"));
}

#[test]
fn for_files_that_are_there_init_prints_changes_that_work() {
    let night = ready("");
    let both = "nightkit init --agent claude --agent gemini";
    let said = night.exits(0, both).err;
    night.ok("git diff --exit-code night.sh nightshift.toml");

    let (_, tables) = said.split_once("add:\n").unwrap();
    let (tables, _) = tables.split_once("Under [gate], add to `protect`").unwrap();
    night.write("nightshift.toml", night.read("nightshift.toml") + tables);
    shows(&night.ok("nightkit doctor"), &["names its own agent"]);
    let script = night.read("night.sh").replace(r#" -- "${agent[@]}""#, "");
    night.write("night.sh", script);
    let found = night.ok(&format!("{TRUSTED}; nightkit doctor"));
    shows(&found, &["gemini: the agent is"]);
    assert!(!night.exits(0, both).err.contains("changes"));
}

#[test]
fn init_fits_a_new_script_and_the_hooks_to_the_agents_of_the_config() {
    let night = ready_for_two("");
    night.ok("rm -r night.sh .gemini; nightkit init; git diff --exit-code night.sh");
    assert!(night.has(".gemini/settings.json"));
}

#[test]
fn init_sees_the_trust_that_a_table_gives_to_its_agent() {
    let night = Night::repo(&[]);
    let said = night
        .exits(0, "nightkit init --agent copilot --agent pi")
        .err;
    assert!(
        said.contains("added the hook") && !said.contains("skips the hook"),
        "{said}"
    );
}

#[test]
fn doctor_checks_each_agent_and_names_it() {
    let night = ready_for_two("");
    let config = night.read("nightshift.toml");
    let claude = "name = \"claude\"";
    for (old, new, code, finding) in [
        (
            "\"claude\", ",
            "\"cloud\", ",
            1,
            "claude: the agent `cloud`",
        ),
        ("\"--verbose\", ", "", 1, "claude: Claude Code refuses"),
        ("\"--verbose\"", "\"--verbose\", \"--bare\"", 1, "--bare"),
        (
            "\"gemini\", ",
            "\"gemini\", \"-m\", \"new\", ",
            0,
            "gemini: new has no price, so its tokens will count",
        ),
        (
            claude,
            &format!("{claude}\nfrom_try = 4"),
            0,
            "parked after 3 tries",
        ),
        (&config, "limits.max_iters = 1", 1, "runs no agent"),
    ] {
        night.write("nightshift.toml", config.replace(old, new));
        let ran = night.exits(code, &format!("{TRUSTED}; nightkit doctor"));
        shows(&ran.out, &[finding]);
    }
    night.write("nightshift.toml", &config);
    shows(
        &night.exits(1, "nightkit doctor").out,
        &["gemini: Gemini CLI will skip the hook"],
    );
}

#[test]
fn doctor_tells_the_value_of_a_flag_from_a_command() {
    let night = ready_for_two("");
    let script = night.read("night.sh");
    for (flags, uses_the_config) in [
        ("--timeout 5m -i --allow-overage", true),
        ("-i --grace \"$GRACE\" --", true),
        ("-i claude", false),
        ("-i --allow-overage -- claude", false),
    ] {
        let call = format!("episode {flags}");
        night.write("night.sh", script.replace("episode -i", &call));
        let found = night.sh("nightkit doctor").out;
        assert_eq!(found.contains("gemini: "), uses_the_config, "{found}");
    }
}
