//! `nighthook`: answer the agent's hook calls. This crate serves the binaries: it has no stable API.
//!
//! An `event` is turned into the `act`s that its tool call would do, which the `rules` judge. Between tool calls,
//! `pace` keeps the checkpoint rule.

mod act;
mod edits;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod notes;
mod pace;
mod past;
mod rules;
mod settings;
mod shell;
mod shift;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nightkit_core::cli::{self, Place};
use nightkit_core::project::{self, Project};
use nightkit_core::{Error, Exit, Result, clock};

use event::{Event, Moment};
pub use settings::{Agent, Readiness, install, readiness};
use shift::Shift;

const EXAMPLES: &str = r#"Examples:
  nighthook install claude
  echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "sleep 1h"}}' |
    nighthook --always

Exit 0: done; the answer, if there is one, is on stdout. Exit 2: the event or the settings cannot be read,
which an agent takes as a denial."#;

/// Answer one hook call of Claude Code, Codex or Gemini CLI, given as JSON on stdin
#[derive(Parser)]
#[command(name = "nighthook", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    place: Place,
    /// Answer outside an episode too
    #[arg(long, global = true)]
    always: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Merge the hook into the project's settings for an agent
    #[command(
        after_help = "Example:\n  nighthook install codex\n\nExit 0: it is installed. Exit 2: nothing was changed."
    )]
    Install {
        /// Whose settings
        #[arg(ignore_case = true)]
        agent: Agent,
    },
    /// Take the hook out of those settings
    #[command(after_help = "Example:\n  nighthook uninstall codex\n\nExit 0: it is gone. Exit 2: nothing was changed.")]
    Uninstall {
        /// Whose settings
        #[arg(ignore_case = true)]
        agent: Agent,
    },
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let args = Cli::parse();
    cli::main("nighthook", || {
        match args.command {
            Some(Command::Install { agent }) => report_install(&args.place.enter()?, agent, args.always),
            Some(Command::Uninstall { agent }) => report_uninstall(&args.place.enter()?, agent),
            None if io::stdin().is_terminal() => {
                Err(Error::refused("give an event on stdin, or see `nighthook --help`"))
            }
            // The exit code of a panic would let the tool run.
            None if args.always || project::inside_episode() => std::panic::catch_unwind(|| answer(&args.place))
                .unwrap_or_else(|_| Err(Error::refused("the hook failed on this call; make it in a plainer form"))),
            // An agent whose write to a hook breaks off reports an error.
            None => io::copy(&mut io::stdin(), &mut io::sink()).map(drop).or(Ok(())),
        }?;
        Ok(Exit::Yes)
    })
}

fn answer(place: &Place) -> Result<()> {
    let event = Event::parse(&cli::read_stdin(event::SIZE_LIMIT)?)?;
    if let Some(folder) = event.folder() {
        // If the agent has removed its folder, the one that the hook was started in will do.
        let _ = std::env::set_current_dir(folder);
    }
    let ((shift, config), now) = (Shift::of(&event, place.enter()?), clock::now());
    let words = if event.moment() == Moment::BeforeTool {
        let judged = config.and_then(|config| rules::denial(&event.acts(&shift.project.root)?, &shift, &config));
        let denial =
            judged.unwrap_or_else(|error| Some(format!("{error}. If that is not yours to mend, {}.", rules::ASK)));
        let counted = notes::update(&shift, now, |notes| {
            notes.used.denials = notes.used.denials.saturating_add(denial.is_some().into());
            Ok(())
        });
        counted.unwrap_or_else(|error| cli::say(error.to_string()));
        denial
    } else {
        let timers = config.unwrap_or_default().episode;
        let said = notes::update(&shift, now, |notes| {
            notes.own.look(&shift.project, now)?;
            Ok(match event.moment() {
                Moment::AfterTool => {
                    let nudge = notes.own.nudge(&timers, shift.episode.as_ref().and_then(|it| it.cut_at), now);
                    nudge.inspect(|_| notes.used.nudges = notes.used.nudges.saturating_add(1))
                }
                Moment::Stop if !event.was_sent_back() => notes.own.send_back(),
                _ => None,
            })
        });
        // What cannot be noted is not said, or it would be said for ever.
        said.inspect_err(|error| cli::say(error.to_string())).unwrap_or_default()
    };
    words.map_or(Ok(()), |words| cli::print_json(&event.answer(&words)))
}

fn report_install(project: &Project, agent: Agent, always: bool) -> Result<()> {
    let done = if install(project, agent, always)? { "installed" } else { "already installed" };
    cli::say(format!("{done} in {}", agent.settings(project).display()));
    match readiness(project, agent) {
        Ok(Readiness::Skipped(why)) => cli::say(why),
        Err(error) => cli::say(format!("cannot tell whether it will fire: {error}")),
        Ok(_) => {}
    }
    Ok(())
}

fn report_uninstall(project: &Project, agent: Agent) -> Result<()> {
    let done = if settings::uninstall(project, agent)? { "removed from" } else { "not installed in" };
    cli::say(format!("{done} {}", agent.settings(project).display()));
    Ok(())
}
