//! The command line, and what it asks for.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::{Error, Result};

use crate::layout::Detail;
use crate::night::Topic;
use crate::stats::StatsFormat;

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
    pub(crate) place: FolderFlag,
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
    /// The text of a pull request for the night's branch
    Pr,
}

pub enum Action {
    Brief { subject: Topic, output: Output },
    Stats(StatsFormat),
}

/// The form in which a brief is written.
#[derive(Clone, Copy)]
pub enum Output {
    Markdown(Detail),
    Html(Detail),
    Json,
    Summary,
    PullRequest,
}

impl Cli {
    pub(crate) fn into_action(self) -> Result<Action> {
        if self.stats {
            return match self.format {
                Format::Md => Ok(Action::Stats(StatsFormat::Table)),
                Format::Json => Ok(Action::Stats(StatsFormat::Json)),
                Format::Html | Format::Pr => Err(Error::refused(
                    "--stats has no such form; give --format json, or no format",
                )),
            };
        }
        let output = self.output();
        let subject = match (self.log, self.run) {
            (Some(path), _) => Topic::Log(path),
            (None, Some(id)) => Topic::Run(id),
            (None, None) => Topic::Tonight,
        };
        Ok(Action::Brief { subject, output })
    }

    fn output(&self) -> Output {
        if self.summary {
            return Output::Summary;
        }
        let detail = if self.all {
            Detail::Full
        } else {
            Detail::Folded
        };
        match self.format {
            Format::Md => Output::Markdown(detail),
            Format::Html => Output::Html(detail),
            Format::Json => Output::Json,
            Format::Pr => Output::PullRequest,
        }
    }
}
