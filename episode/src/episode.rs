//! One episode from end to end: record its beginning, start the agent, watch it, and record its
//! end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use nightkit_core::base::{cli, clock, home};
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::{EpisodeEnd, Outcome};
use nightkit_core::store::snapshot;
use nightkit_core::sys::agents::Agent;
use nightkit_core::sys::process::{self, Child, Leftovers, Signal, Signals, Wiring};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Context, Error, Exit, Result};

use crate::choice::{self, Choice};
use crate::errands;
use crate::isolate::Sandbox;
use crate::listener::{Listener, Passthrough};
use crate::live::Display;
use crate::options::{AgentCommand, Options, PromptSource};
use crate::outcome;
use crate::prices::Prices;
use crate::recorder::{Admission, Preparation};
use crate::report::EpisodeReport;
use crate::saved_output::SavedOutput;
use crate::supervisor::Supervisor;
use crate::transcripts::Transcripts;

const PROMPT_LIMIT: u64 = 16 << 20;
const DEFAULT_GRACE: Duration = Duration::from_secs(10);

pub fn run(project: &Project, options: &Options) -> Result<Exit> {
    if options.agent.is_none() {
        choice::require_agents(project)?;
    }
    let prompt = match options.prompt {
        PromptSource::Stdin => Some(read_prompt()?),
        PromptSource::Nothing => None,
    };
    let cwd = std::env::current_dir().context("find", "the current folder")?;
    let mut preparation = Preparation::open(project)?;
    let mut config = preparation.config()?;
    options.overrides.apply_to(&mut config.episode);
    let sandbox = if config.episode.isolate {
        Some(Sandbox::plan(project, &config, &preparation)?)
    } else {
        None
    };
    if let Admission::Refused(why) = preparation.join_run(&config)? {
        cli::say(format!(
            "nothing was started: {why}. `runaway-guard start` begins another run."
        ));
        return Ok(Exit::Cut);
    }
    let agent = match &options.agent {
        Some(named) => named.clone(),
        None => match choice::choose(&mut preparation, &config.agents)? {
            Choice::Agent(listed) => listed,
            Choice::AllResting => return Ok(Exit::Later),
            Choice::AllOut => return Ok(Exit::Unknown),
        },
    };

    let stdin = match prompt {
        Some(prompt) => Stdio::from(prompt_file(prompt, &agent, &cwd)?),
        None => Stdio::null(),
    };
    let contact = preparation.contact(&agent);

    let signals = Signals::watch()?;
    let began = clock::now();
    let report = EpisodeReport::new(
        Prices::of(&config),
        preparation.earlier_conversations(),
        began,
    );
    let recorder = preparation.begin_episode(&agent, &config, began)?;
    let variables = agent_variables(project, &agent, recorder.marker());
    let mut command = agent_command(project, &agent, sandbox.as_ref());
    command.envs(&variables).stdin(stdin);

    let display = Display::open(&config.episode);
    let passthrough = if display.is_some() {
        Passthrough::Off
    } else {
        Passthrough::On
    };
    let saved_output = SavedOutput::new(recorder.output_path());
    let listener = Listener::new(report, Transcripts::new(cwd), saved_output, passthrough);
    let mut supervisor = Supervisor::new(
        project,
        &config.episode,
        &signals,
        recorder,
        listener,
        display,
    );

    let recorded;
    let mut ending;
    match spawn(command, &config.episode) {
        Ok(mut child) => {
            let cut = supervisor.watch(&mut child)?;
            errands::run(supervisor.report().errands(), &variables);
            ending = outcome::ending(
                &config.episode,
                contact,
                supervisor.report(),
                cut,
                child.death(),
            );
            let seemed_ok = ending.outcome == Outcome::Ok;
            if !seemed_ok {
                supervisor.end_spared_children(&mut child)?;
            }
            // The record may show that it did nothing, which makes it a failure after all.
            recorded = supervisor.record_end(&mut ending);
            if seemed_ok && ending.outcome != Outcome::Ok {
                supervisor.end_spared_children(&mut child)?;
            }
        }
        Err(error) => {
            ending = outcome::never_ran(&agent.program.to_string_lossy(), &error);
            recorded = supervisor.record_end(&mut ending);
        }
    }

    let aftermath = supervisor.close();
    cli::say(summary(&ending, clock::between(began, clock::now())));
    if aftermath.interrupted {
        if let Err(error) = recorded {
            cli::say(error.to_string());
        }
        process::die_by(Signal::SIGINT);
    }
    recorded?;
    match aftermath.recording_error {
        Some(error) => Err(error),
        None => Ok(outcome::exit(ending.outcome)),
    }
}

fn read_prompt() -> Result<Vec<u8>> {
    let prompt = cli::read_stdin(PROMPT_LIMIT)?;
    if prompt.trim_ascii().is_empty() {
        return Err(Error::refused(
            "the prompt on stdin is empty, so nothing was started; did the command before the \
             pipe fail?",
        ));
    }
    Ok(prompt)
}

/// The prompt, in a file with no name: an agent that never reads it cannot block us, as it could on
/// a pipe.
fn prompt_file(mut prompt: Vec<u8>, agent: &AgentCommand, cwd: &Path) -> Result<File> {
    if let Some(known) = agent.known_agent()
        && let Some(adapted) = known.adapt_prompt(&String::from_utf8_lossy(&prompt), cwd)
    {
        prompt = adapted.into_bytes();
    }
    unnamed_file(&prompt).context("write in", std::env::temp_dir())
}

fn unnamed_file(content: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

fn agent_command(project: &Project, agent: &AgentCommand, sandbox: Option<&Sandbox>) -> Command {
    let mut command = match sandbox {
        Some(sandbox) => sandbox.wrap(&agent.program, Some(&snapshot::path(project))),
        None => Command::new(&agent.program),
    };
    command.args(&agent.arguments);
    command
}

/// What tells the kit's commands that the agent calls them, and from which project.
fn agent_variables(
    project: &Project,
    agent: &AgentCommand,
    marker: &str,
) -> BTreeMap<String, PathBuf> {
    let worker = project.worker().to_string();
    let mut variables = vec![
        (project::WORKER_VARIABLE, Path::new(&worker)),
        (project::EPISODE_VARIABLE, Path::new(marker)),
        (project::PROJECT_VARIABLE, &project.root),
    ];
    if home::path_variable(project::STATE_VARIABLE).is_some() {
        // It may have been a relative path, and the agent may change its folder.
        variables.push((project::STATE_VARIABLE, &project.state));
    }
    // A script may stand between us and Gemini CLI, so what sets it off counts as well.
    let may_be_stripped = agent.known_agent() == Agent::named("gemini")
        || home::path_variable("GITHUB_SHA").is_some();
    let mut all = BTreeMap::new();
    for (name, value) in variables {
        all.insert(name.into(), value.into());
        if may_be_stripped {
            all.insert(format!("{}{name}", home::SPARED_PREFIX), value.into());
        }
    }
    all
}

fn spawn(command: Command, config: &EpisodeConfig) -> io::Result<Child> {
    let grace = config.grace.map_or(DEFAULT_GRACE, |span| span.0);
    let leftovers = if config.keep_children {
        Leftovers::Spare
    } else {
        Leftovers::End
    };
    Child::spawn(command, Wiring::Apart, grace, leftovers)
}

fn summary(ending: &EpisodeEnd, took: Duration) -> String {
    let mut summary = format!("{} after {}", ending.outcome, clock::length(took));
    if let Some(name) = &ending.listed_as {
        summary += &format!(" with {name}");
    }
    if let Some(cost) = ending.spend.cost() {
        summary += &format!(", {cost}");
    } else if ending.is_estimated() {
        summary += &format!(", an estimated {}", ending.spend.usd);
    }
    if ending.outcome != Outcome::Ok {
        summary += &format!(": {}", ending.detail);
        if let Some(path) = &ending.output {
            summary += &format!("\nits output is in {path}");
        }
    }
    summary
}
