//! `morning-brief`: render the night. This crate serves the binary: it has no stable API.
//!
//! `night` reads the record and the log once, into a `Brief`. `assessment` makes its first line.
//! `sections` turns it into the rows and blocks of `layout`, and `page` folds those to fit.
//! `formats` writes the result.

mod args;
mod assessment;
mod formats;
mod layout;
mod night;
mod page;
mod sections;
mod stats;
mod wording;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use nightkit_core::base::waiting::Patience;
use nightkit_core::base::{cli, clock};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

pub use crate::args::Cli;
use crate::args::{Action, Output};
use crate::formats::{html, json, markdown, pull_request, summary};
use crate::night::{Brief, Source, Topic};
use crate::page::Page;

/// A bad night is when the page matters most, so it is written without whatever is stuck.
const PATIENCE: Patience = Patience {
    lock: Duration::from_secs(2),
    git: Duration::from_secs(10),
};

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("morning-brief", || PATIENCE.apply(|| run(args)))
}

fn run(args: Cli) -> Result<Exit> {
    let project = args.place.enter()?;
    match args.into_action()? {
        Action::Brief { subject, output } => show_brief(&project, &subject, output),
        Action::Stats(format) => stats::show(&project, format),
    }
}

fn show_brief(project: &Project, subject: &Topic, output: Output) -> Result<Exit> {
    let Some(source) = Source::open(project, subject)? else {
        cli::say(subject.why_missing(project));
        return Ok(Exit::No);
    };
    let brief = Brief::read(project, source, clock::now())?;
    brief.problems.report();
    if matches!(output, Output::PullRequest) && brief.delivery.is_none() {
        return Err(Error::refused(
            "this night worked in place, so it has no branch for a pull request; `nightkit init \
             --branch` shows how to have one",
        ));
    }
    let written = cli::stream(|out| match output {
        Output::Markdown(detail) => markdown::write(&Page::new(&brief, detail), out),
        Output::Html(detail) => html::write(&Page::new(&brief, detail), out),
        Output::PullRequest => pull_request::write(&brief, out),
        Output::Json => json::write(&brief, out),
        Output::Summary => summary::write(&brief, out),
    });
    match written {
        Ok(()) | Err(Error::ClosedPipe) => Ok(brief.problems.exit()),
        Err(error) => Err(error),
    }
}
