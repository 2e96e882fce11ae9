//! `nighthook`: answer the agent's hook calls. This crate serves the binaries: it has no stable
//! API.
//!
//! Begin at `respond`. A `call` is turned into the `effect`s that its tool would have, which
//! `rules` and `edits` judge. Between tool calls, `pace` asks for checkpoints. `settings` installs
//! the hook.

mod baseline;
mod call;
mod changes;
mod edits;
mod effect;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod notes;
mod pace;
mod patch;
mod respond;
mod rules;
mod session;
mod settings;
mod shell;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::cli;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::sys::agents::{Agent, Hooks};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Exit, Result};

pub use settings::{HookScope, Readiness, install, readiness};
pub use shell::{ShellArray, ShellOutline, shell_outline};

const EXAMPLES: &str = r#"Examples:
  nighthook install claude
  echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "sleep 1h"}}' |
    nighthook --always

Exit 0: done; the answer, if there is one, is on stdout. Exit 2: the event or the settings cannot be read,
which an agent takes as a denial."#;

const INSTALL_EXAMPLE: &str = "Example:
  nighthook install codex

Exit 0: it is installed. Exit 2: nothing was changed.";

const UNINSTALL_EXAMPLE: &str = "Example:
  nighthook uninstall codex

Exit 0: it is gone. Exit 2: nothing was changed.";

/// Answer one hook call of an agent, given as JSON on stdin
#[derive(Parser)]
#[command(name = "nighthook", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: FolderFlag,
    /// Answer outside an episode too
    #[arg(long, global = true)]
    always: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Merge the hook into the project's settings for an agent
    #[command(after_help = INSTALL_EXAMPLE)]
    Install {
        /// Whose settings
        #[arg(ignore_case = true)]
        agent: Agent,
    },
    /// Take the hook out of those settings
    #[command(after_help = UNINSTALL_EXAMPLE)]
    Uninstall {
        /// Whose settings
        #[arg(ignore_case = true)]
        agent: Agent,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    let scope = if args.always {
        HookScope::Always
    } else {
        HookScope::Episodes
    };
    cli::main("nighthook", || {
        match args.command {
            Some(Command::Install { agent }) => run_install(&args.place.enter()?, agent, scope)?,
            Some(Command::Uninstall { agent }) => run_uninstall(&args.place.enter()?, agent)?,
            None => run_hook(&args.place, scope)?,
        }
        Ok(Exit::Yes)
    })
}

fn run_hook(place: &FolderFlag, scope: HookScope) -> Result<()> {
    if io::stdin().is_terminal() {
        return Err(Error::refused(
            "give an event on stdin, or see `nighthook --help`",
        ));
    }
    if scope == HookScope::Episodes && !project::inside_episode() {
        // The call is still read, since an agent whose write to a hook breaks off reports an error.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        return Ok(());
    }
    // The exit code of a panic would let the tool run.
    match std::panic::catch_unwind(|| respond::to_stdin(place)) {
        Ok(result) => result,
        Err(_) => Err(Error::refused(
            "the hook failed on this call; make it in a plainer form",
        )),
    }
}

fn hooks_of(agent: Agent) -> Result<&'static dyn Hooks> {
    agent.hooks().ok_or_else(|| {
        Error::refused(format!(
            "{} has no hooks that nighthook can answer; the gate holds without them",
            agent.title()
        ))
    })
}

fn run_install(project: &Project, agent: Agent, scope: HookScope) -> Result<()> {
    let hooks = hooks_of(agent)?;
    let changed = install(project, hooks, scope)?;
    let done = if changed {
        "installed"
    } else {
        "already installed"
    };
    cli::say(format!(
        "{done} in {}",
        hooks.settings_path(project).display()
    ));
    match readiness(project, agent) {
        Ok(Readiness::Skipped(obstacle)) => cli::say(obstacle.to_string()),
        Ok(Readiness::Ready | Readiness::NotInstalled) => {}
        Err(error) => cli::say(format!("cannot tell whether it will fire: {error}")),
    }
    Ok(())
}

fn run_uninstall(project: &Project, agent: Agent) -> Result<()> {
    let hooks = hooks_of(agent)?;
    let changed = settings::uninstall(project, hooks)?;
    let done = if changed {
        "removed from"
    } else {
        "not installed in"
    };
    cli::say(format!("{done} {}", hooks.settings_path(project).display()));
    Ok(())
}
