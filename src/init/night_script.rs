//! The text of a new `night.sh`.

use nightkit_nighthook::Agent;

use super::stack::Stack;
use super::wrap;

/// What any agent needs beside its project's own commands.
const KIT: &[&str] = &["nightlog", "handoff", "verify-gate", "runaway-guard status"];
const GIT: &[&str] =
    &["status", "diff", "log", "show", "blame", "grep", "ls-files", "add", "commit", "mv", "rm", "restore"];
const FILES: &[&str] = &[
    "cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep", "find", "diff", "sort", "sed", "echo", "mkdir", "touch",
    "mv", "cp", "rm", "chmod",
];

const LISTED: &str = "The agent may edit files here, and run the commands listed. Add any that the mission needs.";
const SANDBOXED: &str =
    "The agent may run any command, in a sandbox that has no network and writes only here, outside .git.";

pub fn render(stacks: &[Stack], agent: Agent, has_git: bool) -> String {
    let commands = allowed_commands(stacks);
    let (about, command) = match agent {
        Agent::Claude => (LISTED, claude(&commands)),
        Agent::Gemini => (LISTED, gemini(&commands)),
        Agent::Codex => (SANDBOXED, codex(has_git)),
    };
    include_str!("../templates/night.sh.in").replace("{{about}}", about).replace("{{agent}}", &command)
}

fn allowed_commands(stacks: &[Stack]) -> Vec<String> {
    let mut commands: Vec<String> = stacks.iter().flat_map(|stack| stack.allow.clone()).collect();
    commands.extend(KIT.iter().map(|command| command.to_string()));
    commands.extend(GIT.iter().map(|verb| format!("git {verb}")));
    commands.extend(FILES.iter().map(|command| command.to_string()));
    commands
}

fn claude(commands: &[String]) -> String {
    let head = "claude -p --output-format stream-json --verbose --permission-mode acceptEdits";
    let mut words = vec!["--allowedTools".to_owned()];
    words.extend(commands.iter().map(|command| format!("'Bash({command}:*)'")));
    format!("{head}\n  {}", wrap::lines(words).join("\n  "))
}

fn gemini(commands: &[String]) -> String {
    let head = "gemini -p 'Begin your shift.' -o stream-json --approval-mode auto_edit";
    // It takes a second value after one flag for a prompt.
    let words = commands.iter().map(|command| format!("--allowed-tools 'run_shell_command({command})'"));
    format!("{head}\n  {}", wrap::lines(words).join("\n  "))
}

fn codex(has_git: bool) -> String {
    let outside_git = if has_git { "" } else { " --skip-git-repo-check" };
    // A login shell may set a PATH of its own, without the kit's commands.
    format!("codex exec --json --sandbox workspace-write -c allow_login_shell=false{outside_git} -")
}
