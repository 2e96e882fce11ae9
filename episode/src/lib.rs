//! `episode`: run the agent once, within bounds. This crate serves the binary: it has no stable
//! API.
//!
//! | step | files |
//! |---|---|
//! | take the flags, and run the steps in order | `options`, `episode` |
//! | choose one of the config's agents | `choice` |
//! | collect the output and the transcripts | `listener`, `transcripts`, `split`, `saved_output` |
//! | turn them into events | the core's `agents` |
//! | fold the events | `report`, with `progress`, `plain_output`, `sessions`, `ledger`, `prices`, `price_table`, `subscription` and `refusals` |
//! | decide when to cut, and what the end means | `bounds`, `outcome`, with `diagnosis`, `error_words` and `reset` |
//! | act | `supervisor`, `isolate` with `sandbox_steps`, `live`, `errands` |
//! | read and write the run's record | `recorder` |

mod bounds;
mod choice;
mod diagnosis;
mod episode;
mod errands;
mod error_words;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod isolate;
mod ledger;
mod listener;
mod live;
mod options;
mod outcome;
mod pattern;
mod plain_output;
mod price_table;
mod prices;
mod progress;
mod recorder;
mod refusals;
mod report;
mod reset;
mod sandbox_steps;
mod saved_output;
mod sessions;
mod split;
mod subscription;
mod supervisor;
mod transcripts;
mod zone;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use nightkit_core::base::cli;
use nightkit_core::store::locate::FolderFlag;

pub use isolate::{sandbox_problem, sandbox_words};
use options::{AgentCommand, Options, Overrides, PromptSource};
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
    place: FolderFlag,
    /// Give this stdin to the agent as its prompt; without, it gets none
    #[arg(short = 'i')]
    prompt: bool,
    #[command(flatten)]
    overrides: Overrides,
    /// The agent's command [default: the first [[agent]] of nightshift.toml that is neither resting
    /// nor out]
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Cli {
    fn into_options(self) -> Options {
        Options {
            agent: AgentCommand::of_command_line(self.command),
            prompt: if self.prompt {
                PromptSource::Stdin
            } else {
                PromptSource::Nothing
            },
            overrides: self.overrides,
        }
    }
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    if let Some(failure) = sandbox_steps::take_if_asked() {
        return failure;
    }
    let args = Cli::parse();
    cli::main("episode", || {
        let project = args.place.enter()?;
        episode::run(&project, &args.into_options())
    })
}
