//! One episode from end to end: record its beginning, start the agent, watch it, and record its end.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::config::{Config, EpisodeConfig};
use nightkit_core::files::{self, Durability};
use nightkit_core::night::Night;
use nightkit_core::process::{self, Child, Leftovers, Signal, Signals, Wiring};
use nightkit_core::project::{self, Project};
use nightkit_core::run::{Ending, Event, Opener, Outcome, Run, Spend};
use nightkit_core::snapshot::{self, Snapshot};
use nightkit_core::{Doing, Error, Exit, Result, cli, text};

use crate::isolate::Sandbox;
use crate::listener::Listener;
use crate::live::Screen;
use crate::output::Keeper;
use crate::prices::Prices;
use crate::report::Report;
use crate::supervisor::Supervisor;
use crate::transcripts::Transcripts;
use crate::{Cli, bounds, outcome};

const PROMPT_LIMIT: u64 = 16 << 20;
const DEFAULT_GRACE: Duration = Duration::from_secs(10);

pub fn episode(project: &Project, args: &Cli) -> Result<Exit> {
    let prompt = args.prompt.then(read_prompt).transpose()?;
    let cwd = std::env::current_dir().doing("find", "the current folder")?;
    let mut night = Night::open_outside_episode(project, "another episode in this work tree")?;
    let mut config = night.config()?;
    args.override_in(&mut config.episode);
    let sandbox = config.episode.isolate.then(|| Sandbox::plan(&night, &config)).transpose()?;
    if night.run().begun.is_none() {
        night.begin(Opener::Episode)?;
    }
    if night.run().terms.is_none() {
        night.limit(config.limits.clone())?;
    }
    if let Some(why) = why_not(project, night.run(), clock::now()) {
        night.commit()?;
        cli::say(format!("nothing was started: {why}. `runaway-guard start` begins another run."));
        return Ok(Exit::Cut);
    }

    let (signals, began) = (Signals::watch()?, clock::now());
    let program = args.command[0].to_string_lossy();
    let (beginning, running) = night.begin_episode(&program)?;
    let snapshot = leave_snapshot(&night, &config, &beginning.marker, began)?;
    let mut command = match &sandbox {
        Some(sandbox) => sandbox.wrap(&args.command, Some(&snapshot::path(project))),
        None => plain(args),
    };
    command.stdin(prompt.map_or(Stdio::null(), Stdio::from));
    command.env(project::EPISODE_VARIABLE, &beginning.marker).env(project::PROJECT_VARIABLE, &project.root);
    command.envs(project::path_variable(project::STATE_VARIABLE).map(|_| (project::STATE_VARIABLE, &project.state)));

    let report = Report {
        prices: Prices::of(&config),
        earlier: night.run().conversations.clone(),
        began,
        now: began,
        ..Report::default()
    };
    let (keeper, screen) = (Keeper::new(project.episode_output(&night.run().id, beginning.number)), Screen::open());
    let listener = Listener::new(report, Transcripts::new(cwd), keeper, screen.is_none());
    let mut supervisor = Supervisor::new(&night, project, &config.episode, &signals, listener, screen, snapshot);
    drop(night);

    let leftovers = if config.episode.keep_children { Leftovers::Spare } else { Leftovers::End };
    let mut child =
        Child::spawn(command, Wiring::Apart, config.episode.grace.map_or(DEFAULT_GRACE, |span| span.0), leftovers);
    let mut ending = match &mut child {
        Ok(child) => {
            let cut = supervisor.watch(child)?;
            outcome::ending(&config.episode, &supervisor.listener.report, cut, child.death())
        }
        Err(error) => never_ran(&program, error),
    };
    let mut end_spared = |supervisor: &mut Supervisor| match &mut child {
        Ok(child) if leftovers == Leftovers::Spare => {
            child.terminate();
            supervisor.watch(child).map(drop)
        }
        _ => Ok(()),
    };
    if ending.outcome != Outcome::Ok {
        end_spared(&mut supervisor)?;
    }
    let was_ok = ending.outcome == Outcome::Ok;
    let recorded = record_end(project, &mut supervisor, &mut ending, &signals);
    drop(running);
    if was_ok && ending.outcome != Outcome::Ok {
        end_spared(&mut supervisor)?;
    }

    // Dropping the supervisor lets the agent's output drain, so that our own last word comes after it.
    let (interrupted, trouble) = (supervisor.interrupted, supervisor.trouble.take());
    drop(supervisor);
    tell(&ending, clock::between(began, clock::now()));
    if interrupted {
        recorded.err().into_iter().for_each(|error| cli::say(error.to_string()));
        process::die_by(Signal::SIGINT);
    }
    recorded.and(trouble.map_or(Ok(outcome::exit(ending.outcome)), Err))
}

impl Cli {
    fn override_in(&self, config: &mut EpisodeConfig) {
        config.timeout = self.timeout.or(config.timeout);
        config.stall = self.stall.or(config.stall);
        config.linger = self.linger.or(config.linger);
        config.grace = self.grace.or(config.grace);
        config.max_usd = self.max_usd.or(config.max_usd);
        config.model = self.model.clone().or(config.model.take());
        config.allow_overage |= self.allow_overage;
        config.keep_children |= self.keep_children;
        config.isolate |= self.isolate;
    }
}

/// The prompt, in a file with no name: an agent that never reads it cannot block us, as it could on a pipe.
fn read_prompt() -> Result<File> {
    let prompt = cli::read_stdin(PROMPT_LIMIT)?;
    if prompt.trim_ascii().is_empty() {
        return Err(Error::refused(
            "the prompt on stdin is empty, so nothing was started; did the command before the pipe fail?",
        ));
    }
    let fill = |mut file: File| file.write_all(&prompt).and_then(|()| file.rewind()).map(|()| file);
    tempfile::tempfile().and_then(fill).doing("write in", std::env::temp_dir())
}

fn plain(args: &Cli) -> Command {
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    command
}

fn why_not(project: &Project, run: &Run, now: Time) -> Option<String> {
    project
        .stop_file_notice()
        .or(run.stop.as_ref().map(|(_, stop)| format!("the run has stopped ({})", stop.reason)))
        .or(run.request.as_ref().map(|request| format!("the run was asked to stop ({})", request.text)))
        .or_else(|| bounds::run_is_over(run, run.spend(), now).map(|(_, why)| why))
}

/// Writes the snapshot, and gives its bytes.
fn leave_snapshot(night: &Night, config: &Config, marker: &str, began: Time) -> Result<Vec<u8>> {
    let mut run = night.run().clone();
    // The texts hold the hidden checks and the channels.
    run.terms.iter_mut().for_each(|terms| terms.texts = Default::default());
    run.seen.clear();
    let cut_at =
        config.episode.timeout().map(|timeout| clock::after(began, timeout)).into_iter().chain(run.deadline()).min();
    let (log_length, mission) = (run.log_read, run.mission().map(Into::into));
    let snapshot = Snapshot { marker: marker.into(), began, cut_at, log_length, mission, config: config.clone(), run };
    let path = snapshot::path(&night.project);
    let bytes = serde_json::to_vec(&snapshot).doing("write", &path)?;
    files::replace(&path, &bytes, Durability::Lazy).map(|()| bytes)
}

fn never_ran(program: &str, error: &std::io::Error) -> Ending {
    use std::io::ErrorKind::{NotFound, PermissionDenied};
    let outcome = if matches!(error.kind(), NotFound | PermissionDenied) { Outcome::Fatal } else { Outcome::Failed };
    let detail =
        format!("cannot run `{}`: {error}; check its name and PATH", text::clip(&text::without_secrets(program), 100));
    Ending { outcome, detail, spend: Spend { priced: true, ..Spend::default() }, ..Ending::default() }
}

fn record_end(project: &Project, supervisor: &mut Supervisor, ending: &mut Ending, signals: &Signals) -> Result<()> {
    let mut night = Night::open(project)?;
    if let Err(error) = supervisor.listener.keeper.finish() {
        cli::say(format!("warning: the output could not be kept: {error}"));
    }
    let kept = night.complete_ending(ending);
    let report = &supervisor.listener.report;
    outcome::reconsider(ending, report.denied_calls);
    let should_have_fired = report.last_tool.is_some() || ending.outcome == Outcome::Ok;
    ending.hook_skipped = should_have_fired
        && !ending.hook.fired
        && ending.agent.as_ref().is_some_and(|agent| snapshot::has_hook(project, agent));
    night.add(Event::EpisodeEnded(ending.clone().into()))?;
    night.commit()?;
    supervisor.interrupted |= signals.take() == Some(Signal::SIGINT);
    if supervisor.interrupted {
        night.interrupt("Ctrl-C during an episode")?;
    }
    kept
}

fn tell(ending: &Ending, took: Duration) {
    let cost = ending.spend.cost().map(|cost| format!(", {cost}")).unwrap_or_default();
    let detail = if ending.outcome == Outcome::Ok { String::new() } else { format!(": {}", ending.detail) };
    let output = ending
        .output
        .as_ref()
        .filter(|_| ending.outcome != Outcome::Ok)
        .map(|path| format!("\nits output is in {path}"));
    cli::say(format!("{} after {}{cost}{detail}{}", ending.outcome, clock::length(took), output.unwrap_or_default()));
}
