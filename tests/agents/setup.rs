//! What `init` writes for OpenCode, Copilot CLI, pi, Qwen Code and Aider, and what `doctor` finds.

use crate::harness::{Night, shows};
use crate::setup::{staffed, stand_in};

const AGENTS: [&str; 5] = ["opencode", "copilot", "pi", "qwen", "aider"];

fn set_up(flags: &str) -> Night {
    let files = [
        ("Makefile", "test:\n\ttrue\n"),
        ("MISSION.md", "- [ ] One\n"),
    ];
    let night = staffed(Night::repo(&files), "");
    for agent in AGENTS {
        stand_in(&night, agent, "#!/bin/sh\nexit 1\n");
    }
    night.ok(&format!("nightkit init {flags}"));
    edit(&night, "nightshift.toml", "\"1G\"", "\"1M\"");
    night
}

#[track_caller]
fn edit(night: &Night, file: &str, from: &str, to: &str) {
    let text = night.read(file);
    shows(&text, &[from]);
    night.write(file, text.replace(from, to));
}

#[test]
fn what_init_writes_is_ready_alone_and_together() {
    for agent in AGENTS {
        set_up(&format!("--agent {agent}")).ok("nightkit doctor");
    }
    let all = AGENTS.map(|agent| format!("--agent {agent}")).join(" ");
    let night = set_up(&format!("--branch {all}"));
    let said = night.ok("nightkit doctor");
    assert_eq!(said.matches("the hook is installed").count(), 4, "{said}");
    shows(
        &night.read("nightshift.toml"),
        &["\"--max-chat-history-tokens\",", "\"1000000\""],
    );
}

#[test]
fn doctor_finds_a_command_that_would_not_work_unattended() {
    for (agent, from, to, words) in [
        ("opencode", " --format json", "", "only with --format json"),
        ("opencode", " --auto", "", "add --auto"),
        ("opencode", " --auto", " --auto --pure", "skips the hook"),
        ("copilot", "--allow-tool", "--deny-tool", "add --allow-tool"),
        ("copilot", " --trust-folder", "", "give it --trust-folder"),
        ("pi", " --mode json", "", "only with --mode json"),
        ("pi", " --approve", "", "give it --approve"),
        ("qwen", "--a", "--no-a", "add --approval-mode"),
        ("qwen", "(qwen ", "(qwen --bare ", "skips hooks"),
        (
            "aider",
            " --message-file /dev/stdin",
            "",
            "add --message-file",
        ),
        ("aider", " --yes-always", "", "add --yes-always"),
        ("aider", " --no-stream", "", "add --no-stream"),
    ] {
        let night = set_up(&format!("--agent {agent}"));
        edit(&night, "night.sh", from, to);
        shows(&night.exits(1, "nightkit doctor").out, &[words]);
    }
}

#[test]
fn doctor_finds_a_plugin_that_is_changed_or_whose_program_is_gone() {
    for (from, to, words) in [
        ("tool_call", "no_call", "has been changed"),
        ("/nighthook\"]", "/gone/nighthook\"]", "which is gone"),
    ] {
        let night = set_up("--agent pi");
        edit(&night, ".pi/extensions/nighthook.js", from, to);
        shows(&night.exits(1, "nightkit doctor").out, &[words]);
        night.ok("nighthook install pi; nightkit doctor");
    }
}

#[test]
fn a_dollar_cap_may_rest_on_the_agents_own_prices() {
    for (agent, code, words) in [
        ("pi", 0, "rests on pi's own prices"),
        ("copilot", 1, "the dollar cap cannot be held"),
    ] {
        let night = set_up(&format!("--agent {agent}"));
        edit(
            &night,
            "nightshift.toml",
            "\nmax_iters",
            "\nmax_usd = 5\nmax_iters",
        );
        shows(&night.exits(code, "nightkit doctor").out, &[words]);
    }
}
