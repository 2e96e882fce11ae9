//! `morning-brief`: render the night. This crate serves the binary: it has no stable API.
//!
//! A `source` is read once, into a `story` of the record and a `tally` of the log. Together they are a `brief`, which
//! is laid out as a `page` of `sections` that Markdown and HTML both render.

mod brief;
mod html;
mod json;
mod log;
mod markdown;
mod page;
mod sections;
mod source;
mod stats;
mod story;
mod summary;
mod tally;
mod verdict;
mod verified;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use nightkit_core::base::cli;
use nightkit_core::base::clock;
use nightkit_core::store::place::Place;
use nightkit_core::store::vault::Vault;
use nightkit_core::{Error, Exit, Result};

use crate::brief::Brief;
use crate::page::Page;
use crate::source::Source;

const EXAMPLES: &str = "\
Examples:
  morning-brief
  morning-brief --format html > MORNING-BRIEF.html
  morning-brief --summary | deadman page -
  morning-brief --stats

Exit 0: the page is whole, whatever it says. Exit 1: there is no log.
Exit 2: bad usage, or a part of the night could not be read, which the page then says at its top.";

/// Render the night on one page: whether you are needed, for what, and what was done
#[derive(Parser)]
#[command(name = "morning-brief", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    /// Read this log alone, with no record, so that nothing in it is verified. A lone - reads stdin
    #[arg(conflicts_with = "run")]
    log: Option<PathBuf>,
    /// The form of the page
    #[arg(long, value_enum, default_value = "md", ignore_case = true)]
    format: Format,
    /// A few lines of plain text, for a notification
    #[arg(long, conflicts_with_all = ["format", "all"])]
    summary: bool,
    /// Fold nothing
    #[arg(long)]
    all: bool,
    /// An earlier run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Figures across all of the project's runs, as text or JSON
    #[arg(long, conflicts_with_all = ["log", "run", "summary", "all"])]
    stats: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Markdown that also reads well raw
    Md,
    /// One JSON object
    Json,
    /// One file with a timeline, which needs no network
    Html,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("morning-brief", || run(&args))
}

fn run(args: &Cli) -> Result<Exit> {
    let project = args.place.enter()?;
    match (args.stats, args.format) {
        (true, Format::Html) => {
            return Err(Error::refused(
                "--stats has no HTML form; give --format json, or no format",
            ));
        }
        (true, format) => return stats::show(&project, format == Format::Json),
        (false, _) => {}
    }
    let source = match (&args.log, &args.run) {
        (Some(path), _) => Source::of_log(path)?,
        (_, Some(id)) => Source::of_run(&project, id)?,
        _ => Source::of_tonight(&project),
    };
    let Some(source) = source else {
        let path = args.log.clone().unwrap_or_else(|| project.log());
        let kept = Vault::of(&project)
            .and_then(|vault| vault.current())
            .ok()
            .flatten()
            .filter(|_| args.log.is_none());
        let way_on = kept.map_or("`nightlog` and `runaway-guard` begin one".into(), |run| {
            format!(
                "`morning-brief --run {}` shows the last night, from the vault",
                run.id
            )
        });
        cli::say(format!("there is no log at {}. {way_on}", path.display()));
        return Ok(Exit::No);
    };
    let brief = Brief::read(&project, source, clock::now())?;
    brief.troubles.iter().for_each(cli::say);
    let written = cli::stream(|out| match args.format {
        _ if args.summary => summary::write(&brief, out),
        Format::Md => markdown::write(&Page::of(&brief, args.all), out),
        Format::Html => html::write(&Page::of(&brief, args.all), out),
        Format::Json => json::write(&brief, out),
    });
    match written {
        Ok(()) | Err(Error::ClosedPipe) => Ok(if brief.troubles.is_empty() {
            Exit::Yes
        } else {
            Exit::Unknown
        }),
        Err(error) => Err(error),
    }
}
