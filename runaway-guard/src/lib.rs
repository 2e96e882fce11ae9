//! `runaway-guard`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Says whether the loop may go on
#[derive(Parser)]
#[command(name = "runaway-guard", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("runaway-guard", || Err(Error::refused("this tool is not built yet")))
}
