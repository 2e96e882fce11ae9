//! Man pages and completions, from each tool's own definition of its flags.

use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};
use nightkit_core::base::cli;
use nightkit_core::{Context, Exit, Result};

/// Every command of the kit.
pub fn commands() -> [Command; 10] {
    [
        crate::args::Cli::command(),
        nightkit_runaway_guard::Cli::command(),
        nightkit_verify_gate::Cli::command(),
        nightkit_nightlog::Cli::command(),
        nightkit_morning_brief::Cli::command(),
        nightkit_handoff::Cli::command(),
        nightkit_deadman::Cli::command(),
        nightkit_episode::Cli::command(),
        nightkit_nighthook::Cli::command(),
        nightkit_nightbranch::Cli::command(),
    ]
}

pub fn man(folder: &Path) -> Result<Exit> {
    fs::create_dir_all(folder).context("create", folder)?;
    for command in commands() {
        clap_mangen::generate_to(command, folder).context("write in", folder)?;
    }
    Ok(Exit::Yes)
}

pub fn completions(shell: Shell, folder: Option<&Path>) -> Result<Exit> {
    for mut command in commands() {
        let name = command.get_name().to_owned();
        // Into memory first, since the generator panics when a write fails.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        let Some(folder) = folder else {
            cli::print(script)?;
            continue;
        };
        let file = folder.join(shell.file_name(&name));
        fs::create_dir_all(folder).context("create", folder)?;
        fs::write(&file, script).context("write", &file)?;
    }
    Ok(Exit::Yes)
}
