//! `nightkit`: what happens before a night. This crate serves the binary: it has no stable API.
//!
//! `init` writes the person's files, `doctor` reads them back as the tools will, and `manual` writes what the tools'
//! own definitions say. None of it runs during a night.

mod doctor;
mod init;
mod manual;
mod script;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::cli;
use nightkit_core::store::place::Place;
use nightkit_core::sys::agents::Agent;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Result};

const EXAMPLE: &str = "\
Example:
  nightkit init; $EDITOR MISSION.md; nightkit doctor && ./night.sh

Exit 0: done, or ready for the night. Exit 1: doctor found something to mend. Exit 2: could not tell.";

/// Set a project up for a night of unattended work, and check it before bed
#[derive(Parser)]
#[command(name = "nightkit", version, after_help = EXAMPLE)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write nightshift.toml, MISSION.md and night.sh, and install the hook. Nothing is overwritten
    #[command(
        after_help = "Example:\n  nightkit init --agent codex\n\nExit 0: all is in place. Exit 2: it is not."
    )]
    Init {
        /// The agent to use [default: the one in night.sh, or else the first that is installed]
        #[arg(long, ignore_case = true)]
        agent: Option<Agent>,
    },
    /// Find what would spoil tonight. It runs the checks, and never the agent
    #[command(after_help = "Example:\n  nightkit doctor && ./night.sh\n\n\
                            Exit 0: ready, perhaps with notes. Exit 1: something must be mended first.")]
    Doctor {
        /// The script that holds the loop, from the project's folder
        #[arg(long, value_name = "FILE", default_value = script::NAME)]
        script: PathBuf,
    },
    /// Write the man pages of all nine commands
    #[command(
        after_help = "Example:\n  nightkit man ~/.local/share/man/man1\n\nExit 0: written. Exit 2: not."
    )]
    Man {
        /// The folder to write them in
        folder: PathBuf,
    },
    /// Write a shell's completions for all nine commands
    #[command(
        after_help = "Example:\n  nightkit completions fish ~/.config/fish/completions\n\n\
                            Exit 0: written. Exit 2: not."
    )]
    Completions {
        /// Whose completions
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
        /// The folder to write them in, a file for each command [default: all to stdout]
        folder: Option<PathBuf>,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("nightkit", || {
        let project = args.place.enter()?;
        match args.command {
            Command::Init { agent } => init::init(for_a_person(&project)?, agent),
            Command::Doctor { script } => doctor::doctor(for_a_person(&project)?, &script),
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
    Ok(project)
}
