//! `verify-gate`: say whether the work passes. This crate serves the binary: it has no stable API.

mod base;
mod check;
mod gate;
mod judge;
mod plan;
mod report;
mod rollback;
mod verified;

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::cli::{self, Place};
use nightkit_core::run::Gate;
use nightkit_core::units::Span;

pub use check::try_out;

const EXAMPLES: &str = "\
Examples:
  verify-gate 'cargo test' 'cargo clippy'   these commands
  verify-gate                               the [[check]]s of nightshift.toml
  verify-gate --verified HEAD               did they pass on exactly this commit?
  verify-gate --base origin/main            for CI: main's checks, on this branch

Exit 0: all passed. 1: a check failed or timed out, or the charter was breached.
Exit 2, which wins: no checks, a command not found, `expect` unmet, tampering, or nothing could be recorded.";

/// Say whether the work passes, and record the evidence
#[derive(Parser)]
#[command(name = "verify-gate", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    /// The longest that each check may take [default: the check's own, or 30m]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit 0 only if the gate passes and every task is verified; 1 if work remains
    #[arg(long)]
    done: bool,
    /// If the tree is not good, keep the work under a ref and go back to the good tree
    #[arg(long)]
    rollback: bool,
    /// Run nothing; exit 0 only if the configured checks passed on REV, or on the working tree
    #[arg(long, value_name = "REV", conflicts_with_all = ["done", "rollback", "base", "commands", "timeout"])]
    verified: Option<Option<String>>,
    /// Run the checks that REV configures, and refuse a branch that changed them or a protected file
    #[arg(long, value_name = "REV", conflicts_with_all = ["done", "rollback", "commands"])]
    base: Option<String>,
    /// Shell commands to run instead of the configured checks
    #[arg(value_name = "COMMAND")]
    commands: Vec<String>,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("verify-gate", || {
        let result = args.place.enter().and_then(|project| match (&args.verified, &args.base) {
            (Some(revision), _) => verified::verified(&project, revision.as_deref()),
            (_, Some(revision)) => base::base(&project, revision, args.timeout),
            _ => gate::gate(&project, &args),
        });
        if args.json {
            report::json(result.as_ref().map_or(&Gate::default(), |(gate, _)| gate))?;
        }
        result.map(|(_, exit)| exit)
    })
}
