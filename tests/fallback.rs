//! Several agents behind one `episode`: who works, who rests, who is out, and what it all costs.

use serde_json::{Value, json};

use crate::harness::{Night, shows};
use crate::suite::{THREE_TASKS, project};

mod brief;
mod setup;

/// Finishes the task that the loop holds, for ten cents.
const WORKS: &str = r#"task=$(handoff next | cut -f1); touch "file$task"; handoff claim "$task" >&2
echo '{"type":"result","subtype":"success","is_error":false,"result":"ok","total_cost_usd":0.1}'"#;
const NO_LOGIN: &str = r#"cat "$REPO/tests/captures/claude-401.exit1"; exit 1"#;
const MISSING: &str = "[[agent]]\nname = 'gone'\nrun = ['no-such-agent']\n";
const ITERATION: &str = "handoff prompt | episode -i || true; verify-gate --move-on || true";

/// An `[[agent]]` that adds its name to `$OUT/who`, and then runs `script`.
fn agent(name: &str, script: &str) -> String {
    let script = format!("printf '{name} ' >> \"$OUT/who\"; {script}");
    let run = json!(["bash", "-c", script]);
    format!("[[agent]]\nname = '{name}'\nrun = {run}\n")
}

fn limited_for(seconds: u32) -> String {
    format!("echo \"Claude AI usage limit reached|$(($(date +%s) + {seconds}))\"; exit 1")
}

/// Plays three tasks, until the run stops or has to wait.
fn played(config: &[&str]) -> Night {
    let night = project(THREE_TASKS, &config.concat());
    night.turns("runaway-guard start; verify-gate", "--no-wait", ITERATION);
    night
}

fn column(list: &Value, key: &str) -> Value {
    let items = list.as_array().unwrap();
    items.iter().map(|item| item[key].clone()).collect()
}

#[test]
fn a_limit_hands_the_task_on_and_uses_up_no_try_iteration_or_dollar_cap() {
    let night = played(&[
        "limits.max_usd = 5\n",
        &agent("a", &limited_for(7200)),
        &agent("b", WORKS),
    ]);
    assert_eq!(night.mark("who"), "a b b b ");
    assert_eq!(night.reason(), "complete");
    assert_eq!(night.task(1)["tries"], 0);
    assert_eq!(night.status()["spent_usd"], 0.3);
    assert_eq!(night.brief()["waited_seconds"], 0);
}

#[test]
fn the_guard_waits_when_all_rest_and_the_first_to_reset_goes_on() {
    let once = format!(
        "if mkdir \"$OUT/once\"; then {}; fi; {WORKS}",
        limited_for(3)
    );
    let config = agent("a", &limited_for(7200)) + &agent("b", &once);
    let night = project("- [ ] One\n", &config);
    night.turns("runaway-guard start; verify-gate", "", ITERATION);
    assert_eq!(night.mark("who"), "a b b ");
    assert_eq!(night.reason(), "complete");
}

#[test]
fn status_and_deadman_see_a_wait_only_when_all_rest() {
    let config = agent("a", &limited_for(7200)) + &agent("b", &limited_for(1800));
    let night = project(THREE_TASKS, &config);
    night.exits(75, "runaway-guard start; runaway-guard; episode");
    let status = night.status();
    assert_eq!(status["state"], "running");
    assert_eq!(
        column(&status["agents"], "state"),
        json!(["resting", "ready"])
    );
    let look = "touch -t 202001010000 .nightshift/night.log; deadman --max-age 1m";
    night.exits(1, look);

    night.exits(
        75,
        "runaway-guard; exits 75 episode; runaway-guard --no-wait",
    );
    let status = night.status();
    assert_eq!(status["state"], "waiting");
    assert_eq!(status["wait_until"], status["agents"][1]["rests_until"]);
    assert_eq!(status["last_episode"]["agent"], "b");
    shows(
        &night.ok("runaway-guard status"),
        &["a rests until", "b rests until"],
    );
    night.ok(look);
    shows(&night.exits(75, "episode").err, &["nothing was started"]);
    assert_eq!(night.mark("who"), "a b ");
}

#[test]
fn a_dead_login_puts_one_agent_out_for_this_run_only() {
    let night = played(&[
        "limits.max_errors = 1\n",
        &agent("a", NO_LOGIN),
        &agent("b", WORKS),
    ]);
    assert_eq!(night.mark("who"), "a b b b ");
    assert_eq!(night.reason(), "complete");
    night.exits(2, "runaway-guard start; episode");
    assert_eq!(night.mark("who"), "a b b b a ");
}

#[test]
fn deadman_pages_once_about_an_agent_that_is_out() {
    let channel = "[[notify]]\nkind = 'command'\nrun = 'cat >> \"$OUT/pages\"'\n";
    let config = [&agent("a", NO_LOGIN), &agent("b", WORKS), channel].concat();
    let night = project(THREE_TASKS, &config);
    night.ok("runaway-guard start; runaway-guard; exits 2 episode");
    night.ok("exits 1 deadman --on-blocked; deadman --on-blocked");
    let pages = night.mark("pages");
    assert_eq!(pages.matches("a is out for this run").count(), 1, "{pages}");
}

#[test]
fn a_crash_is_put_down_to_its_agent_which_keeps_its_place() {
    let dies_once = format!("if mkdir \"$OUT/once\"; then kill -9 $PPID; exit; fi; {WORKS}");
    let night = played(&[&agent("a", &dies_once), &agent("b", WORKS)]);
    assert_eq!(night.mark("who"), "a a a a ");
    let first = &night.brief()["episodes"][0];
    assert_eq!([&first["agent"], &first["outcome"]], ["a", "crashed"]);
}

#[test]
fn the_run_is_fatal_when_all_are_out_and_says_why_for_each() {
    let night = played(&[&agent("a", NO_LOGIN), MISSING]);
    let stop = &night.status()["stop"];
    assert_eq!(stop["reason"], "fatal");
    shows(
        stop["detail"].as_str().unwrap(),
        &["a: ", "gone: `no-such-agent` is not installed"],
    );
    assert_eq!(night.task(1)["tries"], 0);
}

#[test]
fn one_that_is_not_installed_is_passed_over_in_the_same_call_with_its_prompt() {
    let night = project("", &format!("{MISSING}{}", agent("b", "cat")));
    let ran = night.exits(0, "echo the prompt | episode -i");
    assert_eq!(ran.out, "the prompt\n");
    shows(&ran.err, &["gone is out for this run", "with b"]);
}

#[test]
fn finding_the_last_agent_missing_costs_no_try_and_waits_for_the_one_that_rests() {
    let night = played(&[
        "limits.max_usd = 5\n",
        &agent("a", &limited_for(7200)),
        MISSING,
    ]);
    assert_eq!(night.status()["state"], "waiting");
    assert_eq!(night.task(1)["tries"], 0);
}

#[test]
fn a_later_try_goes_to_the_stronger_agent_and_the_next_task_does_not() {
    let fails_once = format!("if mkdir \"$OUT/once\"; then exit; fi; {WORKS}");
    let night = played(&[
        &agent("small", &fails_once),
        &agent("large", WORKS),
        "from_try = 2\n",
    ]);
    assert_eq!(night.mark("who"), "small large small small ");
}

/// A million tokens of a model that nobody has a price for.
const UNPRICED: &str = r#"task=$(handoff next | cut -f1); touch "file$task"; handoff claim "$task" >&2
echo '{"type":"thread.started","thread_id":"'$task'"}'
echo '{"type":"turn.completed","usage":{"input_tokens":1000000,"output_tokens":0}}'"#;

#[test]
fn a_model_with_no_price_counts_at_the_dearest_rate_and_the_cap_still_holds() {
    let dearest = "limits.max_usd = 1500\nprices.dear = { input = 1000, output = 1 }\n";
    let night = played(&[dearest, &agent("a", UNPRICED)]);
    assert_eq!(night.reason(), "budget");
    assert_eq!(night.status()["spent_usd"], 2000.0);
}

#[test]
fn an_agent_that_works_and_reports_no_usage_still_ends_a_night_with_a_dollar_cap() {
    let night = played(&["limits.max_usd = 5\n", &agent("a", "touch work")]);
    assert_eq!(night.reason(), "cost-unknown");
}

#[test]
fn a_command_on_the_command_line_passes_the_list_by() {
    let night = project(THREE_TASKS, &agent("b", WORKS));
    let body = format!("exits 2 episode -- sh -c '{NO_LOGIN}'");
    assert_eq!(night.turns("runaway-guard start", "", &body), 1);
    assert_eq!(night.reason(), "fatal");
    assert_eq!(night.mark("who"), "");
    assert_eq!(night.status()["agents"], json!([]));
}

#[test]
fn with_no_command_and_no_agent_nothing_is_begun() {
    let night = Night::repo(&[]);
    shows(&night.exits(2, "episode").err, &["no agent", "[[agent]]"]);
    assert!(!night.has(".nightshift"));
}

#[test]
fn a_wrong_table_is_refused_with_its_line_and_without_its_secrets() {
    for (table, line, problem) in [
        ("name = 'a'\nrun = 'codex --key hunter2'", 3, "is a list"),
        ("name = 'a'\nrun = []", 3, "is a list"),
        ("name = 'a'\nrun = ['', 'x']", 3, "is a list"),
        ("name = ' '\nrun = ['x']", 2, "needs a name"),
        ("name = 'a'", 1, "`run`"),
        ("name = 'a'\nrun = ['x']\nfrom_try = -1", 4, "whole number"),
        ("name = 'a'\nrun = ['x']\nfrom = 1", 4, "`from_try`"),
        (
            "name = 'a'\nrun = ['x']\n[[agent]]\nname = 'a'\nrun = ['y']",
            5,
            "two agents",
        ),
    ] {
        let night = Night::repo(&[("nightshift.toml", &format!("[[agent]]\n{table}\n"))]);
        let said = night.exits(2, "episode").err;
        shows(&said, &[&format!("line {line}:"), problem]);
        assert!(!said.contains("hunter2"), "{said}");
    }
}
