//! Each real agent under the `night.sh` that `init` writes for it.

use serde_json::{Value, json};

use super::bye;
use super::rig::{ALL, aider_edit, chosen, for_30_cents, run, set_up};
use crate::harness::{Night, binaries, shows, until};

/// The agents with a shell, beside the first three.
const LATER: [&str; 4] = ["opencode", "copilot", "pi", "qwen"];

fn finishing(agent: &str) -> Vec<Value> {
    if agent == "aider" {
        let rest = "<run>handoff claim 1</run>\n<run>nightlog checkpoint 'mended'</run>";
        return vec![aider_edit("v0", "mended", rest)];
    }
    let lines = [
        "echo mended > app.txt",
        "handoff claim 1",
        "nightlog checkpoint mended",
    ];
    let mut steps = Vec::from(lines.map(|line| run(agent, line)));
    steps.push(bye());
    steps
}

fn requests(night: &Night) -> usize {
    night.mark("requests").lines().count()
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn each_finishes_a_task_in_place_and_is_billed_for_each_call() {
    for agent in chosen(&ALL) {
        let mut steps = finishing(agent);
        for step in &mut steps {
            step["tokens"] = 10.into();
        }
        let (night, _model) = set_up(&format!("--agent {agent}"), steps);
        // Only a person can trust Codex's hook.
        if agent != "codex" {
            night.ok("nightkit doctor");
        }
        let before = night.ok("git status -s");
        let ran = night.sh("./night.sh");
        assert_eq!(night.reason(), "complete", "{agent}: {ran:#?}");
        assert_eq!(night.outcome(), "ok", "{agent}: {ran:#?}");
        let status = night.status();
        assert_eq!(status["tokens"], 10 * requests(&night), "{agent}: {ran:#?}");
        assert!(
            status["last_episode"]["cost_usd"].as_f64() > Some(0.0),
            "{agent}"
        );
        let after = night.ok("git status -s | grep -v 'app.txt\\|MISSION.md\\|HANDOFF.md'");
        assert_eq!(after, before, "{agent} left something behind");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn each_finishes_a_task_on_a_branch() {
    for agent in chosen(&ALL) {
        let (night, _model) = set_up(&format!("--branch --agent {agent}"), finishing(agent));
        let ran = night.sh("./night.sh");
        assert_eq!(night.reason(), "complete", "{agent}: {ran:#?}");
        let changed = night.ok("git diff --name-only main $(git branch --list 'night/*')");
        assert_eq!(changed, "app.txt\n", "{agent}");
        assert_eq!(night.read("app.txt"), "v0\n", "{agent}");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn the_hook_denies_nudges_and_sends_back() {
    for agent in chosen(&LATER) {
        let write = match agent {
            "opencode" => {
                json!({"tool": "write", "input": {"filePath": "Makefile", "content": ""}})
            }
            "copilot" => {
                json!({"tool": "edit", "input": {"path": "Makefile", "old_str": "-s", "new_str": "-e"}})
            }
            "pi" => json!({"tool": "write", "input": {"path": "Makefile", "content": ""}}),
            _ => run(agent, "echo > Makefile"),
        };
        let steps = vec![
            run(agent, "rm tests/run.sh Makefile"),
            write,
            run(agent, "make slow"),
            bye(),
        ];
        let (night, _model) = set_up(&format!("--branch --agent {agent}"), steps);
        night.ok("printf '[episode]\\ncheckpoint_every = \"2s\"\\n' >> nightshift.toml");
        let ran = night.sh("./night.sh");
        assert_eq!(night.outcome(), "failed", "{agent}: {ran:#?}");
        shows(&ran.err, &["it did nothing, and had 2 tool calls denied"]);

        let heard = night.mark("requests");
        let last = heard.lines().last().unwrap();
        assert_eq!(
            last.matches("`Makefile` is protected").count(),
            2,
            "{agent}"
        );
        assert!(last.contains("no checkpoint for"), "{agent}");
        assert_eq!(
            last.contains("you are leaving with no checkpoint"),
            agent != "opencode",
            "{agent}"
        );
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn a_subagents_calls_are_counted() {
    for agent in chosen(&["opencode", "copilot", "qwen"]) {
        let input = match agent {
            "opencode" => {
                json!({"description": "Look", "prompt": "Look.", "subagent_type": "general"})
            }
            "copilot" => {
                json!({"description": "Look", "prompt": "Look.", "agent_type": "general-purpose", "name": "look"})
            }
            _ => {
                json!({"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose", "run_in_background": false})
            }
        };
        let steps = vec![
            json!({"tool": if agent == "qwen" { "agent" } else { "task" }, "input": input}),
            run(agent, "nightlog checkpoint looking"),
            json!({"text": "Looked.", "tokens": 100}),
            json!({"text": "Done.", "tokens": 1000}),
        ];
        let (night, _model) = set_up(&format!("--agent {agent}"), steps);
        let ran = night.sh("./night.sh");
        let status = night.status();
        assert_eq!(status["tokens"], 1102, "{agent}: {ran:#?}");
        assert_eq!(status["last_episode"]["cost_usd"], 0.3306, "{agent}");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn a_limit_of_an_hour_is_not_waited_out() {
    for agent in chosen(&["opencode", "copilot", "pi", "qwen", "aider"]) {
        let limit = json!({"status": 429, "headers": {"retry-after": "3600"}});
        let (night, _model) = set_up(&format!("--agent {agent}"), vec![limit]);
        let _script = night.spawn("./night.sh");
        night.ok("until runaway-guard status --json | grep -q '\"outcome\"'; do sleep 2; done");
        assert_eq!(night.outcome(), "rate-limited", "{agent}");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn a_cut_leaves_neither_the_agent_nor_its_command() {
    for agent in chosen(&LATER) {
        let (night, _model) = set_up(&format!("--agent {agent}"), vec![run(agent, "make hang")]);
        let script = night.spawn("./night.sh");
        night.pid("command");
        // One that has ended may wait a while to be reaped.
        let list = "ps -o stat=,args= -p $(xargs < \"$OUT/tree\") | grep -v '^Z'";
        let living = || night.sh(list).out;
        shows(&living(), &["make hang", agent]);
        night.ok("runaway-guard stop");
        script.wait();
        assert_eq!(night.outcome(), "stopped", "{agent}");
        assert_eq!(living(), "", "{agent}");
    }
}

/// Calls of 30 cents that never end: a command that takes no time, or an edit that does not apply.
fn runaway(agent: &str) -> Vec<Value> {
    let step = |number| {
        let mut step = match agent {
            "aider" => aider_edit("no such line", "new", ""),
            _ => run(agent, &format!("echo {number}")),
        };
        step["delay"] = 2.into();
        for_30_cents(agent, step)
    };
    (0..20).map(step).collect()
}

/// Plays the night, and gives the most memory that its `episode` has had, in kB.
fn peak_memory_of_the_night(night: &Night) -> u64 {
    let episode = binaries().join("episode");
    let shim = format!(
        "#!/bin/sh\necho $$ > \"$OUT/episode\"; exec '{}' \"$@\"\n",
        episode.display()
    );
    night.write("../bin/episode", shim);
    let script = night.spawn("chmod +x ~/bin/episode; PATH=~/bin:$PATH ./night.sh");
    let status = format!("/proc/{}/status", night.pid("episode"));
    let mut peak = 0;
    until(|| {
        let status = std::fs::read_to_string(&status).unwrap_or_default();
        let Some((_, rest)) = status.split_once("VmHWM:") else {
            return true;
        };
        peak = rest.split_whitespace().next().unwrap().parse().unwrap();
        false
    });
    script.wait();
    peak
}

#[test]
#[ignore = "needs the real agent CLIs, and Linux"]
fn a_runaway_is_cut_at_the_dollar_cap() {
    for agent in chosen(&ALL) {
        let (night, _model) = set_up(&format!("--agent {agent}"), runaway(agent));
        let peak = peak_memory_of_the_night(&night);
        let (spent, calls) = (night.status()["spent_usd"].clone(), requests(&night));
        eprintln!("{agent}: ${spent} in the ledger, {calls} calls begun, {peak} kB");
        assert_eq!(
            (night.outcome().as_str(), spent),
            ("budget", 0.9.into()),
            "{agent}"
        );
        assert!(calls <= 4, "{agent} began {calls} calls");
        assert!((1..64 << 10).contains(&peak), "{agent}: {peak} kB");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn doctor_finds_an_agent_that_is_not_logged_in() {
    for agent in chosen(&["claude", "codex", "gemini", "pi", "qwen"]) {
        let night = Night::repo(&[]);
        night.ok(&format!("nightkit init --branch --agent {agent}"));
        shows(&night.exits(1, "nightkit doctor").out, &["not logged in"]);
    }
}
