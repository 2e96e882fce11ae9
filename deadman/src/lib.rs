//! `deadman`: raise the alarm. This crate serves the binary: it has no stable API.
//!
//! A look takes in a `sight`, `judge`s it, asks its `memory` which `page` each `channel` is owed, and sends them all
//! side by side as `errands` with one deadline.

mod channel;
mod checkpoints;
mod errands;
mod judge;
mod look;
mod memory;
mod page;
mod sight;
mod store;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::cli::{self, Place};
use nightkit_core::project::Project;
use nightkit_core::units::Span;
use nightkit_core::{Error, Exit, Result, files, log};

use channel::Pager;
pub use channel::faults;
use errands::{Deadline, Errands};
use page::{Page, Tone};
use sight::Setting;
use watch::Watch;

const EXAMPLES: &str = "\
Examples:
  deadman -C ~/project --max-age 45m --checkpoint-age 90m --on-blocked
  deadman --file import.log --progress 'wc -l < rows.csv' --exec 'mail -s import me@example.com'
  morning-brief --summary | deadman page -

Exit 0: all is well. Exit 1: there is an alarm, or a new decision. Exit 2: could not tell, which pages too.";

const PAGE_EXAMPLES: &str = "\
Example:
  deadman page 'the import has finished'

Exit 0: every channel took the page. Exit 1: one did not. Exit 2: there is no channel, or the config cannot be read.";

/// Take one look at the night, and page someone if it has gone quiet or wrong
#[derive(Parser)]
#[command(name = "deadman", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    watch: Watch,
    /// Page this command too, with the message on its stdin
    #[arg(long, value_name = "CMD", global = true, value_parser = watch::not_blank)]
    exec: Option<String>,
    /// Page again this often while an incident lasts
    #[arg(long, value_name = "D")]
    remind: Option<Span>,
    /// Report each look to a Healthchecks-style URL, with /fail added on an alarm
    #[arg(long, value_name = "URL")]
    ping: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Send a message to every channel now
    #[command(after_help = PAGE_EXAMPLES)]
    Page {
        /// The message. A lone - reads stdin; with none, a test page is sent
        message: Vec<OsString>,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("deadman", || match (&args.command, args.place.enter()) {
        (Some(Command::Page { message }), project) => page_now(&project?, message, args.exec.as_deref()),
        (None, Ok(project)) => look::look(&project, &args),
        (None, Err(error)) => look::without_project(error, &args),
    })
}

fn page_now(project: &Project, words: &[OsString], exec: Option<&str>) -> Result<Exit> {
    let message = match words {
        [] => "This is a test page.".into(),
        [word] if word == "-" => files::decode(&cli::read_stdin(log::MESSAGE_LIMIT as u64)?),
        words => words.join(" ".as_ref()).to_string_lossy().into_owned(),
    };
    if message.trim().is_empty() {
        return Err(Error::refused("the message is empty; give it some words"));
    }
    let setting = Setting::of(project);
    setting.troubles.iter().for_each(cli::say);
    let pagers = Pager::all(&setting.channels, &project.root, exec);
    if pagers.is_empty() {
        return Err(Error::refused(
            "there is nobody to page; add a [[notify]] table to nightshift.toml, or give --exec",
        ));
    }
    let page = Page::new(&project.name(), Tone::Message, message.trim());
    let mut errands = Errands::until(Deadline::of_a_look());
    pagers.iter().for_each(|pager| pager.send(page.clone(), &mut errands, ()));
    let delivered = errands.finish().len() == pagers.len();
    Ok(if setting.troubles.is_empty() { delivered.into() } else { Exit::Unknown })
}
