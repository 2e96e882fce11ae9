//! `episode`: run the agent once, within bounds. This crate serves the binary: it has no stable API.
//!
//! Output is split into events (`split`), which each agent's reader (`agents`) turns into a `report` with a `ledger`.
//! The `supervisor` cuts the agent when a `bound` is reached, and `outcome` says what the end means.

mod agents;
mod bounds;
mod episode;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod isolate;
mod ledger;
mod listener;
mod live;
mod outcome;
mod output;
mod prices;
mod refusals;
mod report;
mod reset;
mod split;
mod supervisor;
mod transcripts;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use nightkit_core::cli::{self, Place};
use nightkit_core::units::{Money, Span};

pub use isolate::sandbox_problem;
pub use prices::has_price;

const EXAMPLE: &str = "\
Example:
  handoff prompt | episode -i --timeout 45m -- claude -p --output-format stream-json --verbose

Each long flag is also a key of [episode] in nightshift.toml. A time of 0 turns --timeout or --stall off.
Exit 0: ok. 1: failed. 2: fatal, or refused. 75: rate-limited or overloaded. 124: timeout, stalled, budget or stopped.";

/// Run the agent once, within bounds, and leave nothing running
#[derive(Parser)]
#[command(name = "episode", version, after_help = EXAMPLE)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    /// Give this stdin to the agent as its prompt; without, it gets none
    #[arg(short = 'i')]
    prompt: bool,
    /// Cut it after this long [default: 60m]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Cut it after this long with no output, log entry or file change [default: 20m, if it streams JSON]
    #[arg(long, value_name = "D")]
    stall: Option<Span>,
    /// End it this long after its result [default: 30s]
    #[arg(long, value_name = "D")]
    linger: Option<Span>,
    /// The time from the start of a cut to SIGKILL [default: 10s]
    #[arg(long, value_name = "D")]
    grace: Option<Span>,
    /// Cut it before this episode's own spend would pass N dollars
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_usd: Option<Money>,
    /// The model to price by, when the agent names none
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Go on when a subscription moves to paid overage
    #[arg(long)]
    allow_overage: bool,
    /// After an ok end, spare the processes that it started
    #[arg(long)]
    keep_children: bool,
    /// Have the system hide the vault and the hidden checks, and lock the protected files and the config
    #[arg(long)]
    isolate: bool,
    /// The agent's command
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("episode", || episode::episode(&args.place.enter()?, &args))
}
