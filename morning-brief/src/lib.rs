//! `morning-brief`. This crate serves the binary: it has no stable API.

use std::process::ExitCode;

use clap::Parser;
use nightkit_core::{Error, cli};

/// Renders the night
#[derive(Parser)]
#[command(name = "morning-brief", version)]
pub struct Cli {}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    cli::main("morning-brief", || Err(Error::refused("this tool is not built yet")))
}
