//! The text of a new `night.sh`.

use nightkit_core::sys::agents::{Agent, NightNeeds};

use super::stack::Stack;
use super::wrap;

/// What any agent needs beside its project's own commands.
const KIT: &[&str] = &["nightlog", "handoff", "verify-gate", "runaway-guard status"];
const GIT: &[&str] = &[
    "status", "diff", "log", "show", "blame", "grep", "ls-files", "add", "commit", "mv", "rm",
    "restore",
];
const FILES: &[&str] = &[
    "cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep", "find", "diff", "sort", "sed", "echo",
    "mkdir", "touch", "mv", "cp", "rm", "chmod",
];

pub fn render(stacks: &[Stack], agent: Agent, has_git: bool) -> String {
    let commands = allowed_commands(stacks);
    let command = agent.night_command(&NightNeeds {
        commands: &commands,
        has_git,
    });
    let mut lines = vec![command.first_line];
    lines.extend(wrap::lines(command.permissions));
    include_str!("../templates/night.sh.in")
        .replace("{{about}}", command.comment)
        .replace("{{agent}}", &lines.join("\n  "))
}

fn allowed_commands(stacks: &[Stack]) -> Vec<String> {
    let mut commands: Vec<String> = stacks
        .iter()
        .flat_map(|stack| stack.allow.clone())
        .collect();
    commands.extend(KIT.iter().map(|command| command.to_string()));
    commands.extend(GIT.iter().map(|verb| format!("git {verb}")));
    commands.extend(FILES.iter().map(|command| command.to_string()));
    commands
}
