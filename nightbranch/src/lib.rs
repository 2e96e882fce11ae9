//! `nightbranch`: give each finished task a commit, to keep or drop. This crate serves the binary:
//! it has no stable API.
//!
//! `night.rs` has the two commands of the loop. The others are the morning's, and each has a file.

mod clean;
mod drop;
mod list;
mod merge;
mod morning;
mod night;
mod review;
mod trial;

use std::process::ExitCode;

use clap::{Parser, Subcommand, value_parser};
use nightkit_core::base::cli;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::{Exit, Result};

use drop::Dependents;

const EXAMPLES: &str = "\
Examples:
  cd \"$(nightbranch open)\"          before the loop
  nightbranch land                  in the loop, after the gate
  nightbranch review                in the morning: keep or drop each task
  nightbranch drop 2 'too clever'
  nightbranch merge

Exit 0: done, or nothing to do. Exit 1: no, and nothing was changed. Exit 2: could not tell.";

/// Give each finished task a commit on the night's branch, to keep or drop in the morning
#[derive(Parser)]
#[command(name = "nightbranch", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    folder: FolderFlag,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Set a worker's work tree up, and print its path
    #[command(after_help = "Example:\n  tree=$(nightbranch open) && cd \"$tree\" || exit")]
    Open {
        /// Whose work tree, from 1 to 64. Each loop of a night has a number of its own
        #[arg(default_value = "1", value_parser = value_parser!(u32).range(1..=i64::from(WorkerId::MOST)))]
        worker: u32,
    },
    /// Make one commit of what the last gate finished, if it finished anything; exit 1 if it is sent back
    #[command(after_help = "Example:\n  verify-gate --move-on; nightbranch land")]
    Land,
    /// List the commits, each with its task, state, proof, size and cost
    #[command(after_help = "Example:\n  nightbranch list --json | jq -r '.[].commit'")]
    List {
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Show one task's commit
    #[command(after_help = "Example:\n  nightbranch show 2")]
    Show {
        /// The task's id, or the commit's
        id: String,
    },
    /// Walk through the commits on a terminal, and keep or drop each
    #[command(after_help = "Example:\n  nightbranch review")]
    Review,
    /// Take a task's commit out, and open the task again; exit 1 if later work needs it
    #[command(after_help = "Example:\n  nightbranch drop 2 'too clever: use a plain loop'")]
    Drop {
        /// The task's id, or the commit's
        id: String,
        /// What the next try should know
        why: Vec<String>,
        /// Drop the later work that needs it too
        #[arg(long)]
        with_dependents: bool,
    },
    /// Run the gate on the merged result, then merge into the current branch and tick the tasks
    #[command(after_help = "Example:\n  nightbranch merge && git push")]
    Merge,
    /// Remove the work trees, merged branches and old kept work, and never unmerged work
    #[command(after_help = "Example:\n  nightbranch clean")]
    Clean,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("nightbranch", || run(args))
}

fn run(args: Cli) -> Result<Exit> {
    let project = args.folder.enter()?;
    let home = project.home();
    match args.command {
        Command::Open { worker } => night::open(home, WorkerId(worker)),
        Command::Land => night::land(&project),
        Command::List { json: true } => list::list_as_json(home),
        Command::List { json: false } => list::list(home),
        Command::Show { id } => list::show(home, &id),
        Command::Review => review::review(home),
        Command::Drop {
            id,
            why,
            with_dependents,
        } => {
            let dependents = if with_dependents {
                Dependents::DropToo
            } else {
                Dependents::Refuse
            };
            drop::drop(home, &id, &why.join(" "), dependents)
        }
        Command::Merge => merge::merge(home),
        Command::Clean => clean::clean(home),
    }
}
