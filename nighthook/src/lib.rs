//! `nighthook`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Answers the agent's hook calls
#[derive(Parser)]
#[command(name = "nighthook", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("nighthook", || Err(Error::refused("this tool is not built yet")))
}
