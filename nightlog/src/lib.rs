//! `nightlog`: append to the log. This crate serves the binary: it has no stable API.

mod resolve;
mod show;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::cli::{self, Place};
use nightkit_core::log::{self, Entry, Extra, Level};
use nightkit_core::project::Project;
use nightkit_core::units::{Count, Money};
use nightkit_core::{Error, Exit, Result, clock, files};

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
    place: Place,
    /// The subagent or step that speaks
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Dollars for the ledger, on a cost entry
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    usd: Option<Money>,
    /// Tokens for the ledger, on a cost entry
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
    Show(show::Filter),
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse_from(words::set_apart(std::env::args_os().collect()));
    cli::main("nightlog", || {
        let project = args.place.enter()?;
        match (&args.command, args.level) {
            (Some(Command::Resolve { id, answer }), _) => resolve::resolve(&project, id, &answer.join(" ")),
            (Some(Command::Show(filter)), _) => show::show(&project, filter, args.from.as_deref()),
            (None, level) => append(&project, level.unwrap_or(Level::Note), &args),
        }?;
        Ok(Exit::Yes)
    })
}

fn append(project: &Project, level: Level, args: &Cli) -> Result<()> {
    let has_amount = args.usd.is_some() || args.tokens.is_some();
    if has_amount && level != Level::Cost {
        return Err(Error::refused("only a cost entry reaches the ledger; write `nightlog cost --usd N WORDS`"));
    }
    let bytes = match args.words.as_slice() {
        [word] if word == "-" => files::decode(&cli::read_stdin(log::MESSAGE_LIMIT as u64)?).into_bytes(),
        words => words.join(" ".as_ref()).into_encoded_bytes(),
    };
    let message = String::from_utf8_lossy(bytes.trim_ascii());
    if message.is_empty() || bytes.len() > log::MESSAGE_LIMIT {
        return Err(Error::refused("a message must have some words, and at most 1M bytes"));
    }
    let now = clock::now();
    let extra = Extra {
        from: args.from.clone(),
        usd: args.usd,
        tokens: args.tokens.map(|tokens| tokens.0),
        id: has_amount.then(|| format!("{}.{}", std::process::id(), now.timestamp_subsec_millis())),
        now: false,
    };
    log::append(project, &[Entry::new(now, level, &message, &extra)])
}
