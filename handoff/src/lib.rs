//! `handoff`: carry the work from one episode to the next. This crate serves the binary: it has no
//! stable API.
//!
//! Each command has a module. `document` and `markdown` edit HANDOFF.md, and `task_list` finds the
//! tasks as they stand.

mod add;
mod check;
mod claim;
mod document;
mod history;
mod markdown;
mod memory;
mod prompt;
mod task_list;
mod tasks;
mod verified_section;
mod write;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::base::cli;
use nightkit_core::model::tasks::{Layout, NewTask};
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::store::steering;
use nightkit_core::store::view::View;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Exit, Result};

const EXAMPLES: &str = "\
Examples:
  handoff write --status 'dates parse; money does not' --next 'parse \"1,234.50\"'
  handoff claim 2
  handoff prompt | episode -i -- claude -p --output-format stream-json --verbose

Exit 0: done. 1: git disagrees (check), or there is nothing to give (next, show). 2: cannot tell.";

/// Carry the work from one episode to the next
#[derive(Parser)]
#[command(name = "handoff", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: FolderFlag,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Replace the given sections of HANDOFF.md, and keep all others
    Write(write::WriteArgs),
    /// Print the handoff, or an earlier version
    #[command(after_help = "Example:\n  diff <(handoff show 3) HANDOFF.md")]
    Show {
        /// A number from `handoff history`
        version: Option<usize>,
    },
    /// List every version of the handoff
    #[command(after_help = "Example:\n  handoff history | tail -5")]
    History,
    /// Exit 1 where git disagrees with the handoff
    #[command(after_help = "Example:\n  handoff check || nightlog note 'the handoff is behind'")]
    Check,
    /// Freeze a file's Markdown checkboxes, or a task JSON, as the task list
    #[command(after_help = "Example:\n  handoff init PLAN.md --section Tasks")]
    Init {
        /// The task file
        file: PathBuf,
        /// Only the tasks under this heading, or under this tag of Task Master's
        #[arg(long, value_name = "HEADING")]
        section: Option<String>,
        /// Make each heading directly over boxes one task, and those boxes its steps
        #[arg(long)]
        by_heading: bool,
    },
    /// Say that tasks are done. The gate decides whether they are
    #[command(after_help = "Example:\n  handoff claim 2")]
    Claim {
        /// Ids from `handoff tasks`
        #[arg(required_unless_present = "why", value_name = "ID")]
        ids: Vec<String>,
        /// Why old tests no longer pass, or why no work was needed. A person then reviews the task
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
    },
    /// Add a task to the list, and print its id. From the agent it is a part of its plan, or a proposal
    #[command(
        after_help = "Example:\n  handoff add 'Reject empty titles' --verify 'pytest -k empty' --after 2"
    )]
    Add {
        /// What to do
        #[arg(required = true)]
        text: Vec<String>,
        /// A command that passes once it is done
        #[arg(long, value_name = "CMD")]
        verify: Option<String>,
        /// A task that must be finished first. It may be repeated
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        after: Vec<String>,
    },
    /// Tell the agent something, which every later prompt of the run carries
    #[command(after_help = "Example:\n  handoff tell 'all dates are UTC'")]
    Tell {
        /// What it should know
        #[arg(required = true, allow_hyphen_values = true)]
        text: Vec<String>,
    },
    /// Accept a task that is in review, which makes it verified
    #[command(after_help = "Example:\n  handoff approve 2")]
    Approve {
        /// An id from `handoff tasks`
        id: String,
    },
    /// Open a task again, with fresh tries
    #[command(after_help = "Example:\n  handoff reopen 2 'use the staging database'")]
    Reopen {
        /// An id from `handoff tasks`
        id: String,
        /// What the agent should know, which its prompt carries
        #[arg(allow_hyphen_values = true)]
        why: Vec<String>,
    },
    /// Take a task off the list, with whatever waits for it
    #[command(after_help = "Example:\n  handoff skip 2")]
    Skip {
        /// An id from `handoff tasks`
        id: String,
    },
    /// List the tasks and their states
    #[command(after_help = "Example:\n  handoff tasks --json | jq -r '.[].state'")]
    Tasks {
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the task to work on, as ID<TAB>description; exit 1 if there is none
    #[command(after_help = "Example:\n  task=$(handoff next) && echo \"now: $task\"")]
    Next,
    /// Print the prompt for the agent
    #[command(after_help = "Example:\n  handoff prompt --role review | claude -p")]
    Prompt {
        /// What the agent is there for
        #[arg(long, default_value = "worker", ignore_case = true)]
        role: prompt::Role,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("handoff", || run(args))
}

/// With a branch, the handoff is in the work tree, and so are the tasks for as long as the run goes
/// on.
fn place_for(command: &Command, project: Project) -> Project {
    if project::inside_episode() {
        return project;
    }
    // A record that cannot be read is reported by the commands that need it.
    let view = View::as_recorded(&project).unwrap_or_default();
    let is_about_the_handoff = matches!(
        command,
        Command::Write(_)
            | Command::Show { .. }
            | Command::History
            | Command::Check
            | Command::Prompt { .. }
    );
    if is_about_the_handoff || view.run.is_going_on_a_branch() {
        return view.place_of_the_work(&project);
    }
    project.home().clone()
}

fn run(args: Cli) -> Result<Exit> {
    let project = &place_for(&args.command, args.place.enter()?);
    match args.command {
        Command::Write(flags) => write::write(project, &flags.into_update()),
        Command::Show { version } => history::show(project, version),
        Command::History => history::list(project),
        Command::Check => check::check(project),
        Command::Init {
            file,
            section,
            by_heading,
        } => {
            let layout = Layout {
                section,
                by_heading,
                ..Layout::default()
            };
            tasks::init(project, &file, layout)
        }
        Command::Claim { ids, why } => claim::claim(project, &ids, why.as_deref()),
        Command::Add {
            text,
            verify,
            after,
        } => {
            let new = NewTask {
                description: text.join(" "),
                verify,
                after,
            };
            add::add(project, new)
        }
        Command::Tell { text } => steering::take(project, "`handoff tell`", |night| {
            steering::tell(night, &text.join(" "))
        }),
        Command::Approve { id } => steering::take(project, "`handoff approve`", |night| {
            steering::approve(night, &id)
        }),
        Command::Reopen { id, why } => steering::take(project, "`handoff reopen`", |night| {
            steering::reopen(night, &id, &why.join(" "))
        }),
        Command::Skip { id } => steering::take(project, "`handoff skip`", |night| {
            steering::skip(night, &id)
        }),
        Command::Tasks { json: true } => tasks::list_as_json(project),
        Command::Tasks { json: false } => tasks::list(project),
        Command::Next => tasks::next(project),
        Command::Prompt { role } => prompt::print(project, role),
    }
}
