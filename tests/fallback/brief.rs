//! What the brief says of several agents.

use serde_json::json;

use super::{ITERATION, MISSING, NO_LOGIN, UNPRICED, WORKS, agent, column, limited_for, played};
use crate::harness::{section, shows};
use crate::suite::{THREE_TASKS, project};

#[test]
fn each_agent_has_what_it_finished_and_cost() {
    let then_limited = format!("if [ -e file1 ]; then {}; fi; {WORKS}", limited_for(7200));
    let night = played(&[
        &agent("a", &then_limited),
        &agent("b", WORKS),
        &agent("c", WORKS),
    ]);
    let brief = night.brief();
    assert_eq!(
        column(&brief["episodes"], "agent"),
        json!(["a", "a", "b", "b"])
    );
    let agents = &brief["agents"];
    assert_eq!(column(agents, "finished"), json!([["1"], ["2", "3"], []]));
    assert_eq!(column(agents, "cost_usd"), json!([0.1, 0.2, 0.0]));
    assert_eq!(brief["needed"], false);
    let page = night.ok("morning-brief");
    shows(
        section(&page, "Agents"),
        &[
            "a finished 1 task (1), for",
            "2 episodes, 1 turned away",
            "b finished 2 tasks (2, 3)",
            "c ran no episode",
        ],
    );
    shows(section(&page, "Episodes"), &["Episode 3, with b"]);
    assert!(!page.contains("unknown"), "{page}");
}

#[test]
fn an_episode_with_a_command_has_the_name_of_its_cli_and_no_share() {
    let night = project("", &agent("a", WORKS));
    night.ok(&format!(
        "exits 2 episode -- sh -c '{NO_LOGIN}'; episode true"
    ));
    let brief = night.brief();
    assert_eq!(column(&brief["episodes"], "agent"), json!(["claude", null]));
    assert_eq!(brief["agents"], json!([]));
}

#[test]
fn a_model_with_no_price_is_called_an_estimate_in_each_format() {
    let night = played(&["limits.max_usd = 9000\n", &agent("a", UNPRICED)]);
    assert_eq!(night.reason(), "complete");
    let brief = night.brief();
    assert_eq!(brief["spent_is_estimate"], true);
    assert_eq!(brief["agents"][0]["cost_usd"], brief["spent_usd"]);
    assert_eq!(brief["episodes"][0]["cost_is_estimate"], true);
    for flags in ["", "--summary", "--format html"] {
        let page = night.ok(&format!("morning-brief {flags}"));
        assert!(
            page.contains("n estimated") && !page.contains("unknown"),
            "{page}"
        );
    }
}

#[test]
fn an_agent_that_is_out_is_a_decision_until_it_is_answered() {
    let night = played(&[&agent("a", NO_LOGIN), MISSING, &agent("b", WORKS)]);
    let brief = night.brief();
    assert_eq!(
        column(&brief["decisions"], "kind"),
        json!(["agent", "agent"])
    );
    shows(
        brief["verdict"].as_str().unwrap(),
        &["2 agents that are out"],
    );
    shows(
        &night.ok("morning-brief"),
        &["Invalid API key", "less .nightshift/", "no-such-agent"],
    );
    for id in column(&brief["decisions"], "id").as_array().unwrap() {
        night.ok(&format!("nightlog resolve {id} seen"));
    }
    assert_eq!(night.brief()["needed"], false);
}

#[test]
fn a_mended_command_brings_an_agent_back_and_ends_the_decision() {
    let night = project(THREE_TASKS, &(agent("a", NO_LOGIN) + &agent("b", WORKS)));
    night.ok(&format!("runaway-guard start; runaway-guard; {ITERATION}"));
    assert_eq!(
        column(&night.brief()["decisions"], "kind"),
        json!(["agent"])
    );
    let config = night.read("nightshift.toml");
    let mended = config.replace(&agent("a", NO_LOGIN), &agent("a", WORKS));
    night.write("nightshift.toml", mended);
    night.turns("runaway-guard accept", "", ITERATION);
    assert_eq!(night.mark("who"), "a a a a ");
    assert_eq!(night.brief()["decisions"], json!([]));
}
