//! The text of a new `night.sh`.

use nightkit_core::sys::agents::{Agent, NightNeeds};

use super::folder::Workplace;
use super::lineup::Lineup;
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

/// How a script that names its agent hands it to `episode`.
pub const AGENT_ARGUMENTS: &str = r#" -- "${agent[@]}""#;
const AGENTS_OF_THE_CONFIG: &str =
    "# `episode` runs the first [[agent]] of nightshift.toml that is neither resting nor out.";

pub fn render(lineup: &Lineup, needs: &NightNeeds, workplace: Workplace, workers: u32) -> String {
    let template = if workers > 1 {
        include_str!("../templates/workers.sh.in")
    } else {
        include_str!("../templates/night.sh.in")
    };
    let mut script = template
        .replace("{{workers}}", &workers.to_string())
        .replace("{{watch}}", include_str!("../templates/watch.sh.in"));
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
    let mut preparation = String::new();
    for agent in lineup.agents() {
        if let (Workplace::Branch, Some(line)) = (workplace, agent.line_for_a_work_tree()) {
            preparation += &format!("{line}\n");
        }
    }
    let (agent, arguments) = match lineup {
        Lineup::InScript(agent) => (agent_array(*agent, needs), AGENT_ARGUMENTS),
        Lineup::InConfig(_) => (AGENTS_OF_THE_CONFIG.to_owned(), ""),
    };
    script
        .replace("{{prepare_agent}}", &preparation)
        .replace("{{agent_arguments}}", arguments)
        .replace("{{agent}}", &agent)
}

fn agent_array(agent: Agent, needs: &NightNeeds) -> String {
    let command = agent.night_command(needs);
    let mut lines = vec![command.first_line];
    lines.extend(wrap::lines(command.permissions));
    format!("# {}\nagent=({})", command.comment, lines.join("\n  "))
}

pub fn allowed_commands(stacks: &[Stack]) -> Vec<String> {
    let mut commands: Vec<String> = stacks
        .iter()
        .flat_map(|stack| stack.allow.clone())
        .collect();
    commands.extend(KIT.iter().map(|command| command.to_string()));
    commands.extend(GIT.iter().map(|verb| format!("git {verb}")));
    commands.extend(FILES.iter().map(|command| command.to_string()));
    commands
}
