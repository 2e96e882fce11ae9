//! `episode`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Runs the agent once, within bounds
#[derive(Parser)]
#[command(name = "episode", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("episode", || Err(Error::refused("this tool is not built yet")))
}
