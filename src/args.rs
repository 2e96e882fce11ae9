//! The flags of `nightkit`.

use std::path::PathBuf;

use clap::{Parser, Subcommand, value_parser};
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::paths::SCRIPT;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::sys::agents::Agent;

const EXAMPLE: &str = "\
Examples:
  nightkit init --goal 'Support YAML config files' && ./night.sh
  nightkit init; $EDITOR MISSION.md; nightkit doctor && ./night.sh

Exit 0: done, or ready for the night. Exit 1: doctor found something to mend. Exit 2: could not tell.";

/// Set a project up for a night of unattended work, and check it before bed
#[derive(Parser)]
#[command(name = "nightkit", version, after_help = EXAMPLE)]
pub struct Cli {
    #[command(flatten)]
    pub(crate) folder: FolderFlag,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write nightshift.toml, MISSION.md and night.sh, and install the hook. Files that are there stay
    #[command(
        after_help = "Example:\n  nightkit init --agent claude --agent codex\n\nExit 0: all is in place. Exit 2: it is \
             not."
    )]
    Init {
        /// The agent to use. Repeat it for others, which take over in that order when one hits a
        /// limit [default: those that are set up, or else the first that is installed]
        #[arg(long = "agent", value_name = "AGENT", ignore_case = true)]
        agents: Vec<Agent>,
        /// Have the night work on a branch, away from your checkout, with one commit for each task
        #[arg(long)]
        branch: bool,
        /// Work on this many tasks at once, up to 64, within one budget. It implies --branch
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(WorkerId::MOST)))]
        workers: Option<u32>,
        /// The whole mission, which the agent plans into tasks. It implies --branch, and replaces an earlier goal
        #[arg(long, value_name = "TEXT")]
        goal: Option<String>,
        /// With --goal: make no plan, and keep only changes that lower the last number which CMD prints
        #[arg(
            long,
            value_name = "CMD",
            requires = "goal",
            conflicts_with = "maximize"
        )]
        minimize: Option<String>,
        /// The same for a number that should rise
        #[arg(long, value_name = "CMD", requires = "goal")]
        maximize: Option<String>,
    },
    /// Find what would spoil tonight. It runs the checks, and calls no model
    #[command(
        after_help = "Example:\n  nightkit doctor && ./night.sh\n\nExit 0: ready, perhaps with notes. \
             Exit 1: something must be mended first."
    )]
    Doctor {
        /// The script that holds the loop, from the project's folder
        #[arg(long, value_name = "FILE", default_value = SCRIPT)]
        script: PathBuf,
        /// Send a test message to each channel
        #[arg(long)]
        test_message: bool,
    },
    /// Write the man pages of all ten commands
    #[command(
        after_help = "Example:\n  nightkit man ~/.local/share/man/man1\n\nExit 0: written. Exit 2: not."
    )]
    Man {
        /// The folder to write them in
        folder: PathBuf,
    },
    /// Write a shell's completions for all ten commands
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
