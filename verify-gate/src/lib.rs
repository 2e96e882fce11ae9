//! `verify-gate`: say whether the work passes. This crate serves the binary: it has no stable API.
//!
//! `gate.rs` tells one gate from beginning to end, and names the file that does each step.

mod aside;
mod base;
mod before;
mod branch_losses;
mod bring_back;
mod charter;
mod check;
mod check_output;
mod conclusion;
mod findings;
mod gate;
mod inline_tests;
mod inner_repositories;
mod judge;
mod losses;
mod merged;
mod metric;
mod old_tests;
mod own_checks;
mod plan;
mod prove;
mod put_right;
mod rehearsal;
mod report;
mod request;
mod rollback;
mod swapped;
mod tally;
mod verified;
mod work;

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::units::Span;
use nightkit_core::model::run::Gate;
use nightkit_core::store::caller;
use nightkit_core::store::locate::FolderFlag;

use check::Echo;
pub use check::try_out;
pub use metric::{TriedMetric, try_out as try_metric};
pub use own_checks::{own_check, scripts_of};
use request::{AfterFailure, BaseRequest, CheckOptions, GateRequest, Question, Reply, Request};

const EXAMPLES: &str = "\
Examples:
  verify-gate 'cargo test' 'cargo clippy'   these commands
  verify-gate                               the [[check]]s of nightshift.toml
  verify-gate --move-on                     in a loop: a bad episode costs one try, and not the night
  verify-gate --verified HEAD               did they pass on exactly this commit?
  verify-gate --base origin/main            for CI: main's checks and tests, on this branch

Exit 0: all passed. 1: a check failed or timed out, old tests were lost with no reason, or a rule of [charter] was broken.
Exit 2, which wins: no checks, a command not found, `expect` unmet, results that cannot be read, tampering, or
nothing could be recorded.";

/// Say whether the work passes its checks, and record that
#[derive(Parser)]
#[command(name = "verify-gate", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    folder: FolderFlag,
    /// The longest that each check may take [default: the check's own, or 30m]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Leave out what the checks print, but for the end of a failure
    #[arg(long)]
    quiet: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit 0 only if the tree is accepted and every task is finished; 1 if work remains
    #[arg(long)]
    done: bool,
    /// Put tampering right, and when a task is parked, keep its work and go back to where it began
    #[arg(long, conflicts_with = "rollback")]
    move_on: bool,
    /// If the tree is not good, keep the work under a ref and go back to the good tree
    #[arg(long)]
    rollback: bool,
    /// Run nothing; exit 0 only if the configured checks passed on REV, or on the working tree
    #[arg(long, value_name = "REV", conflicts_with_all = ["done", "move_on", "rollback", "base", "commands", "timeout"])]
    verified: Option<Option<String>>,
    /// Run the checks that REV configures, hold the branch to its tests, and refuse a change to a
    /// protected file
    #[arg(long, value_name = "REV", conflicts_with_all = ["done", "move_on", "rollback", "commands"])]
    base: Option<String>,
    /// With --base: why REV's tests no longer pass
    #[arg(
        long,
        value_name = "TEXT",
        requires = "base",
        allow_hyphen_values = true
    )]
    why: Option<String>,
    /// Run nothing; put work that was set aside into the files again
    #[arg(long, value_name = "REF")]
    #[arg(conflicts_with_all = ["done", "move_on", "rollback", "verified", "base", "commands", "timeout", "json"])]
    bring_back: Option<String>,
    /// For `nightbranch land`: judge the merge that it has put into the work tree
    #[arg(long, hide = true, exclusive = true)]
    merged: bool,
    /// Shell commands to run instead of the configured checks
    #[arg(value_name = "COMMAND")]
    commands: Vec<String>,
}

impl Cli {
    fn into_request(self) -> Request {
        if self.merged {
            return Request::Merged;
        }
        if let Some(kept) = self.bring_back {
            return Request::BringBack { kept };
        }
        if let Some(revision) = self.verified {
            return Request::Verified { revision };
        }
        let options = CheckOptions {
            timeout: self.timeout,
            echo: if self.quiet {
                Echo::Nowhere
            } else {
                Echo::ToStderr
            },
        };
        if let Some(revision) = self.base {
            let why = self.why.filter(|why| !why.trim().is_empty());
            return Request::Base(BaseRequest {
                revision,
                why,
                options,
            });
        }
        let after_failure = if self.rollback {
            AfterFailure::RollBack
        } else if self.move_on {
            AfterFailure::MoveOn
        } else {
            AfterFailure::Leave
        };
        let question = if self.done {
            Question::IsAllDone
        } else {
            Question::DoesItPass
        };
        Request::Gate(GateRequest {
            commands: self.commands,
            options,
            question,
            after_failure,
        })
    }
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("verify-gate", || {
        let wants_json = args.json;
        let answer = serve(args);
        if wants_json {
            match &answer {
                Ok(answer) => report::json(&answer.gate)?,
                // A script that asked for JSON gets it even when the gate could not run.
                Err(_) => report::json(&Gate::default())?,
            }
        }
        Ok(answer?.exit)
    })
}

fn serve(args: Cli) -> Result<Reply> {
    let project = &args.folder.enter()?;
    let request = args.into_request();
    let _runner = match request {
        Request::Gate(_) | Request::Merged => Some(caller::run_agents_code(project)?),
        _ => None,
    };
    match request {
        Request::Gate(request) => gate::gate(project, &request),
        Request::Verified { revision } => verified::verified(project, revision.as_deref()),
        Request::Merged => merged::gate(project),
        Request::Base(request) => base::base(project, &request),
        Request::BringBack { kept } => bring_back::bring_back(project, &kept),
    }
}
