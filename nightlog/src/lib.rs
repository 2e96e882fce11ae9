//! `nightlog`: append to the log. This crate serves the binary: it has no stable API.

mod append;
mod show;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::cli;
use nightkit_core::base::units::{Count, Money};
use nightkit_core::model::decisions::Audience;
use nightkit_core::model::log::Level;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::store::steering;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use append::NewEntry;

const EXAMPLES: &str = "\
Examples:
  nightlog done 'the parser reads dates'
  nightlog blocked 'Postgres or SQLite?'
  nightlog cost --usd 0.42 'embedding batch'
  nightlog --from loader checkpoint 'row 10200 of 50000'

Exit 0: the entry is on the disk. Exit 2: it is not.";

/// Append one entry to the night's log
#[derive(Parser)]
#[command(name = "nightlog", version, after_help = EXAMPLES, subcommand_negates_reqs = true)]
#[command(override_usage = "nightlog [OPTIONS] <LEVEL> <WORDS>...\n       nightlog <COMMAND>")]
pub struct Cli {
    #[command(flatten)]
    place: FolderFlag,
    /// The subagent or step that speaks
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Dollars spent, on a cost entry
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    usd: Option<Money>,
    /// Tokens spent, on a cost entry
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    tokens: Option<Count>,
    /// What kind of entry, in any letter case
    #[arg(required = true, ignore_case = true)]
    level: Option<Level>,
    /// The message. Words may start with a dash; a lone - reads stdin
    #[arg(required = true)]
    words: Vec<OsString>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Close an open decision with your answer
    #[command(after_help = "Example:\n  nightlog resolve 3fa9c1 'use Postgres'")]
    Resolve {
        /// The decision's id, as the brief shows it
        id: String,
        /// Your answer, which later prompts carry
        #[arg(required = true, allow_hyphen_values = true)]
        answer: Vec<String>,
    },
    /// Print entries
    Show(show::ShowFlags),
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse_from(words::put_options_first(std::env::args_os().collect()));
    cli::main("nightlog", || {
        run(args)?;
        Ok(Exit::Yes)
    })
}

fn run(args: Cli) -> Result<()> {
    let project = args.place.enter()?;
    match args.command {
        Some(Command::Resolve { id, answer }) => resolve(&project, &id, &answer.join(" ")),
        Some(Command::Show(flags)) => show::show(&project, &flags.into_query(args.from)),
        None => {
            let entry = NewEntry {
                level: args.level.unwrap_or(Level::Note),
                words: args.words,
                from: args.from,
                usd: args.usd,
                tokens: args.tokens.map(|tokens| tokens.0),
            };
            append::append(&project, entry)
        }
    }
}

fn resolve(project: &Project, id: &str, answer: &str) -> Result<()> {
    steering::take(project, "`nightlog resolve`", |night| {
        steering::resolve(night, id, answer, Audience::Person)
    })?;
    Ok(())
}
