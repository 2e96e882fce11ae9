//! `nightkit`: what happens before a night. This crate serves the binary: it has no stable API.
//!
//! `init` writes the person's files, `doctor` reads them back as the tools will, and `manual`
//! writes what the tools' own definitions say. None of it runs during a night.

mod args;
mod doctor;
mod init;
mod manual;
mod script;

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::base::cli;
use nightkit_core::model::config::Better;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Result};

use args::{Cli, Command};
use doctor::TestMessage;
use init::{Goal, GoalMetric, Workplace};

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("nightkit", || {
        let project = args.folder.enter()?;
        match args.command {
            Command::Init {
                agents,
                branch,
                workers,
                goal,
                minimize,
                maximize,
            } => {
                let lower = minimize.map(|command| GoalMetric {
                    command,
                    better: Better::Lower,
                });
                let higher = maximize.map(|command| GoalMetric {
                    command,
                    better: Better::Higher,
                });
                let metric = lower.or(higher);
                let goal = goal.map(|text| Goal { text, metric });
                let workplace = if branch || workers.is_some() || goal.is_some() {
                    Workplace::Branch
                } else {
                    Workplace::InPlace
                };
                init::init(
                    for_a_person(&project)?,
                    &agents,
                    workplace,
                    workers.unwrap_or(1),
                    goal.as_ref(),
                )
            }
            Command::Doctor {
                script,
                test_message,
            } => {
                let test = if test_message {
                    TestMessage::Send
                } else {
                    TestMessage::None
                };
                doctor::doctor(for_a_person(&project)?, &script, test)
            }
            Command::Man { folder } => manual::man(&folder),
            Command::Completions { shell, folder } => manual::completions(shell, folder.as_deref()),
        }
    })
}

/// `init` writes the rules and `doctor` names the hidden checks, so neither is the agent's to call.
fn for_a_person(project: &Project) -> Result<&Project> {
    if project::inside_episode() {
        return Err(Error::refused(
            "this is refused inside an episode; log what you need with `nightlog blocked`",
        ));
    }
    Ok(project.home())
}
