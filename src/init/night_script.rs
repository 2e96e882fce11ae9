//! The text of a new `night.sh`.

use super::folder::Workplace;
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

/// The lines that only a night on a branch has, each with its slot in the template.
const BRANCH_LINES: [(&str, &str); 4] = [
    ("{{remember_home}}", "checkout=$PWD\n"),
    ("{{go_home}}", "  cd \"$checkout\" || exit\n"),
    (
        "{{open}}",
        "tree=$(nightbranch open) && cd \"$tree\" || exit # the night leaves your checkout alone\n",
    ),
    (
        "{{land}}",
        "  nightbranch land # one commit for each finished task\n",
    ),
];

pub fn render(stacks: &[Stack], agent: Agent, has_git: bool, workplace: Workplace) -> String {
    let commands = allowed_commands(stacks);
    let command = agent.night_command(&NightNeeds {
        commands: &commands,
        has_git,
    });
    let mut lines = vec![command.first_line];
    lines.extend(wrap::lines(command.permissions));
    let mut script = include_str!("../templates/night.sh.in").to_owned();
    for (slot, line) in BRANCH_LINES {
        script = script.replace(
            slot,
            if workplace == Workplace::Branch {
                line
            } else {
                ""
            },
        );
    }
    let preparation = match (workplace, agent.line_for_a_work_tree()) {
        (Workplace::Branch, Some(line)) => format!("{line}\n"),
        _ => String::new(),
    };
    script
        .replace("{{prepare_agent}}", &preparation)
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
