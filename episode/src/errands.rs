//! Running the kit's commands for an agent that has no shell, and asks for them in its reply.
//!
//! A line is split into words and never given to a shell. It runs as the agent, so it can do only
//! what an agent with a shell could.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nightkit_core::base::{cli, secrets, text};

const LONGEST_QUOTE: usize = 100;

/// Runs each line in turn, with the agent's `variables`. One that fails is reported, and
/// the task then simply stays as it was.
pub fn run(lines: &[String], variables: &BTreeMap<String, PathBuf>) {
    for line in lines {
        if let Err(why) = run_one(line, variables) {
            let line = text::one_line(&secrets::mask(line));
            let line = text::printable(&line);
            cli::say(format!(
                "warning: the agent asked for `{}`, but {why}",
                text::clip(&line, LONGEST_QUOTE)
            ));
        }
    }
}

fn run_one(line: &str, variables: &BTreeMap<String, PathBuf>) -> Result<(), String> {
    let words = shell_words::split(line).map_err(|_| "a quote is left open")?;
    let Some((tool, arguments)) = words.split_first().filter(|_| is_allowed(&words)) else {
        return Err(
            "only `handoff claim`, `write` and `add`, and `nightlog`, are run for it".into(),
        );
    };
    let cannot_run = |error: io::Error| format!("{tool} cannot be run: {error}");
    let program = std::env::current_exe()
        .map_err(cannot_run)?
        .with_file_name(tool);
    let mut command = Command::new(program);
    command.args(arguments).envs(variables).stdin(Stdio::null());
    if !command.status().map_err(cannot_run)?.success() {
        return Err(format!("{tool} refused that"));
    }
    Ok(())
}

/// `-C` would lead to another project.
fn is_allowed(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_known = matches!(
        words[..],
        ["handoff", "claim" | "write" | "add", ..] | ["nightlog", ..]
    );
    is_known && !words.iter().any(|word| word.starts_with("-C"))
}
