//! `deadman`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Raises the alarm
#[derive(Parser)]
#[command(name = "deadman", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("deadman", || Err(Error::refused("this tool is not built yet")))
}
