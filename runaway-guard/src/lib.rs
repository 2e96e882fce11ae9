//! `runaway-guard`: say whether the loop may go on. This crate serves the binary: it has no stable
//! API.

mod ask;
mod control;
mod observe;
mod start;
mod status;
mod wait;
mod worker_status;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::cli;
use nightkit_core::model::config::Limits;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::store::steering;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use control::Urgency;
use start::StartMode;
use status::Status;

const EXAMPLE: &str = "\
Example:
  while runaway-guard --max-iters 40 --max-time 8h --max-usd 50; do ...; done

Each flag is also a key of [limits] in nightshift.toml.
Exit 0: go on. 1: stop. 2: cannot tell, so stop. 75: with --no-wait, ask again later.";

/// Say whether the loop may go on
#[derive(Parser)]
#[command(name = "runaway-guard", version, after_help = EXAMPLE, args_override_self = true)]
pub struct Cli {
    #[command(flatten)]
    place: FolderFlag,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Subcommand)]
enum Command {
    /// Resume the run if it is unfinished, or else begin a new one
    #[command(after_help = "Example:\n  runaway-guard start || exit")]
    Start {
        /// Remove STOP, and begin a new run even if this one is unfinished
        #[arg(long, conflicts_with = "resume")]
        fresh: bool,
        /// Never begin a run; exit 1 if there is none to resume
        #[arg(long)]
        resume: bool,
    },
    /// End this run, and its episode
    #[command(after_help = "Example:\n  runaway-guard stop --after-episode 'enough for tonight'")]
    Stop {
        /// Let the running episode finish first
        #[arg(long)]
        after_episode: bool,
        /// Why, for the brief
        reason: Vec<String>,
    },
    /// Let the work under way finish, and begin no more until `resume`. The deadline runs on
    #[command(after_help = "Example:\n  runaway-guard pause")]
    Pause,
    /// Go on after `pause`
    #[command(after_help = "Example:\n  runaway-guard resume")]
    Resume,
    /// Take the changes to the config, the protected files and the mission as your own
    #[command(after_help = "Example:\n  git diff tests/ && runaway-guard accept")]
    Accept,
    /// Show where the run stands
    #[command(after_help = "Example:\n  runaway-guard status --json | jq .spent_usd")]
    Status {
        /// As JSON
        #[arg(long)]
        json: bool,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("runaway-guard", || {
        let project = args.place.enter()?;
        match args.command {
            None => ask::ask(&project, &args.limits),
            Some(_) if args.limits != Limits::default() => Err(Error::refused(
                "limits go on the bare call, as in `while runaway-guard --max-iters 40`",
            )),
            Some(command) => serve(&project, command),
        }
    })
}

fn serve(project: &Project, command: Command) -> Result<Exit> {
    match command {
        Command::Start { fresh: true, .. } => start::start(project, StartMode::Fresh),
        Command::Start { resume: true, .. } => start::start(project, StartMode::ResumeOnly),
        Command::Start { .. } => start::start(project, StartMode::ResumeOrBegin),
        Command::Stop {
            after_episode,
            reason,
        } => {
            let urgency = if after_episode {
                Urgency::AfterEpisode
            } else {
                Urgency::Now
            };
            control::stop(project, &reason.join(" "), urgency)
        }
        Command::Pause => steering::take(project, "`runaway-guard pause`", steering::pause),
        Command::Resume => steering::take(project, "`runaway-guard resume`", steering::resume),
        Command::Accept => control::accept(project),
        Command::Status { json } => {
            let status = Status::read(project)?;
            if json {
                cli::print_json(&status.to_json())?;
            } else {
                status.print()?;
            }
            Ok(Exit::Yes)
        }
    }
}
