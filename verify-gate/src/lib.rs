//! `verify-gate`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Says whether the work passes
#[derive(Parser)]
#[command(name = "verify-gate", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("verify-gate", || Err(Error::refused("this tool is not built yet")))
}
