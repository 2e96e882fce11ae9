//! Filling in the templates of the config and the script.

use nightkit_nighthook::Agent;

use super::stacks::Stack;
use crate::script;

/// What any agent needs beside its project's own commands.
const KIT: [&str; 4] = ["nightlog", "handoff", "verify-gate", "runaway-guard status"];
const GIT: [&str; 5] = ["git status", "git diff", "git log", "git add", "git commit"];
const WIDTH: usize = 100;

/// Where a project of no known kind most likely has its tests.
const TESTS: [&str; 1] = ["**/tests/**"];

/// The patterns to protect, beside the script.
pub fn protected(stacks: &[Stack]) -> Vec<&str> {
    if stacks.is_empty() { TESTS.into() } else { stacks.iter().flat_map(Stack::protected).collect() }
}

/// `idle` are those of the protected patterns that match no file yet.
pub fn config(stacks: &[Stack], agent: Agent, idle: &[String]) -> String {
    let spend = match agent {
        Agent::Claude => "max_usd = 20            # at list prices, on a subscription too",
        // They report no dollars, and the model that they pick for themselves may have no known price.
        Agent::Codex | Agent::Gemini => {
            "max_tokens = 30_000_000 # cached ones too; for max_usd, name a --model in night.sh"
        }
    };
    let checks = if stacks.is_empty() {
        "# [[check]]\n# name = \"tests\"\n# run = \"./run-tests\"\n# expect = '[1-9][0-9]* passed'\n".into()
    } else {
        Vec::from_iter(stacks.iter().map(check)).join("\n")
    };
    let list = |first: &[&str], of: fn(&Stack) -> Vec<&str>| {
        array(first.iter().copied().chain(stacks.iter().flat_map(of)).collect())
    };
    let patterns = [script::NAME].into_iter().chain(protected(stacks));
    let (absent, present) = patterns.partition(|pattern| idle.iter().any(|it| it == pattern));
    include_str!("../templates/nightshift.toml.in")
        .replace("{{spend}}", spend)
        .replace("{{checks}}", &checks)
        .replace("{{may_add}}", &list(if stacks.is_empty() { &TESTS } else { &[] }, |stack| stack.may_add.into()))
        .replace("{{watch}}", &list(&[], |stack| stack.watch.into()))
        .replace("{{deny}}", &list(&["git push"], |stack| stack.deny.into()))
        .replace("{{protect}}", &array(present))
        .replace("{{keep_out}}", &array(absent))
}

fn check(stack: &Stack) -> String {
    let expect = match stack.expect {
        Some(expect) => format!("expect = '{expect}'"),
        None => "# expect = '[1-9][0-9]* passed'  # make this fit, so that running no tests is no pass".into(),
    };
    format!("[[check]]\nname = \"{}\"\nrun = \"{}\"\n{expect}\n", stack.name, stack.run)
}

/// A TOML array of `items`, each once. None of them needs an escape.
fn array(items: Vec<&str>) -> String {
    let quoted = once_each(items).into_iter().map(|item| format!("\"{item}\","));
    match wrap(quoted).as_slice() {
        [] => "[]".into(),
        [line] if line.len() < WIDTH - 20 => format!("[{}]", line.trim_end_matches(',')),
        lines => format!("[\n  {}\n]", lines.join("\n  ")),
    }
}

pub fn script(stacks: &[Stack], agent: Agent, has_git: bool) -> String {
    let own = stacks.iter().flat_map(|stack| stack.commands.iter().map(String::as_str));
    let commands = once_each(own.chain(KIT).chain(GIT).collect());
    let allowing = |head: &str, flag: Option<&str>, rule: fn(&str) -> String| {
        let rules = flag.map(String::from).into_iter().chain(commands.iter().map(|command| rule(command)));
        format!("{head}\n  {}", wrap(rules).join("\n  "))
    };
    let listed = "The agent may edit files here, and run the commands listed. Add any that the mission needs.";
    let (about, command) = match agent {
        Agent::Claude => {
            let head = "claude -p --output-format stream-json --verbose --permission-mode acceptEdits";
            (listed, allowing(head, Some("--allowedTools"), |command| format!("'Bash({command}:*)'")))
        }
        Agent::Gemini => {
            let head = "gemini -p 'Begin your shift.' -o stream-json --approval-mode auto_edit";
            // It takes a second value after one flag for a prompt.
            (listed, allowing(head, None, |command| format!("--allowed-tools 'run_shell_command({command})'")))
        }
        Agent::Codex => (
            "The agent may run any command, in a sandbox that has no network and writes only here, outside .git.",
            // A login shell may set a PATH of its own, without the kit's commands.
            format!(
                "codex exec --json --sandbox workspace-write -c allow_login_shell=false{} -",
                if has_git { "" } else { " --skip-git-repo-check" }
            ),
        ),
    };
    include_str!("../templates/night.sh.in").replace("{{about}}", about).replace("{{agent}}", &command)
}

fn once_each(mut items: Vec<&str>) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(*item));
    items
}

/// Lines of whole `words`.
fn wrap(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line = format!("{line} {word}"),
            _ => lines.push(word),
        }
    }
    lines
}
