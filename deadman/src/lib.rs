//! `deadman`: raise the alarm. This crate serves the binary: it has no stable API.
//!
//! Begin at `look`. It takes an `observation`, has `judge` find the alarms in it, and asks the
//! watch's `state` what each `channel` has yet to hear. `notification` puts that into words, and
//! `deliveries` sends it all side by side, with one deadline. Beside that, `inbox` acts on what the
//! person has written back.

mod alarm;
mod channel;
mod checkup;
mod deliveries;
mod inbox;
mod judge;
mod log_tail;
mod look;
mod notification;
mod observation;
mod problems;
mod run_view;
mod state;
mod store;
mod watch;
mod wording;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::units::Span;
use nightkit_core::base::{cli, files};
use nightkit_core::model::log::MESSAGE_LIMIT;
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use channel::Recipient;
pub use checkup::{Finding, check_channels};
use deliveries::{Deadline, Deliveries};
use look::LookOptions;
use notification::{Notification, NotificationKind};
use problems::Problems;
use run_view::RunView;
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

/// Take one look at the night, page someone if it has gone quiet or wrong, and act on their replies
#[derive(Parser)]
#[command(name = "deadman", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: FolderFlag,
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
    cli::main("deadman", || run(args))
}

fn run(args: Cli) -> Result<Exit> {
    let project = args.place.enter();
    if let Some(Command::Page { message }) = &args.command {
        return page_now(&project?, &read_message(message)?, args.exec.as_deref());
    }
    let options = LookOptions {
        watch: args.watch,
        exec: args.exec,
        remind_every: args.remind.map(|span| span.0),
        ping_url: args.ping,
    };
    match project {
        Ok(project) => Ok(look::look(&project, &options)),
        Err(error) => {
            look::page_without_project(&error, &options);
            Err(error)
        }
    }
}

fn read_message(words: &[OsString]) -> Result<String> {
    let message = match words {
        [] => "This is a test page.".to_owned(),
        [word] if word == "-" => files::decode(&cli::read_stdin(MESSAGE_LIMIT as u64)?),
        words => words.join(" ".as_ref()).to_string_lossy().into_owned(),
    };
    if message.trim().is_empty() {
        return Err(Error::refused("the message is empty; give it some words"));
    }
    Ok(message.trim().to_owned())
}

fn page_now(project: &Project, message: &str, exec: Option<&str>) -> Result<Exit> {
    let mut problems = Problems::default();
    let channels = RunView::read(project, &mut problems).channels;
    problems.report();
    let recipients = Recipient::all(&channels, &project.root, exec);
    if recipients.is_empty() {
        return Err(Error::refused(
            "there is nobody to page; add a [[notify]] table to nightshift.toml, or give --exec",
        ));
    }

    let notification = Notification::new(&project.name(), NotificationKind::Message, message);
    let mut deliveries = Deliveries::until(Deadline::for_look());
    for recipient in &recipients {
        recipient.send(notification.clone(), &mut deliveries);
    }
    let all_delivered = deliveries.finish().len() == recipients.len();
    if !problems.is_empty() {
        return Ok(Exit::Unknown);
    }
    Ok(if all_delivered { Exit::Yes } else { Exit::No })
}
