//! `handoff`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Carries the work from one episode to the next
#[derive(Parser)]
#[command(name = "handoff", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("handoff", || Err(Error::refused("this tool is not built yet")))
}
