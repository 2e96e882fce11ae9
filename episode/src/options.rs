//! What the command line asks for, ready to use.

use std::ffi::OsString;
use std::path::Path;

use nightkit_core::base::home;
use nightkit_core::base::units::{Money, Span};
use nightkit_core::model::config::{AgentConfig, EpisodeConfig};
use nightkit_core::sys::agents::Agent;

pub struct Options {
    /// Without one, the agent is chosen from the config's.
    pub agent: Option<AgentCommand>,
    pub prompt: PromptSource,
    pub overrides: Overrides,
}

#[derive(Clone)]
pub struct AgentCommand {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The name of its `[[agent]]`, unless it comes from the command line.
    pub listed_as: Option<String>,
}

impl AgentCommand {
    pub fn of_command_line(words: Vec<OsString>) -> Option<Self> {
        let mut words = words.into_iter();
        Some(Self {
            program: words.next()?,
            arguments: words.collect(),
            listed_as: None,
        })
    }

    /// The agent that it runs, through a wrapper such as `env` or not, if the kit knows that.
    pub fn known_agent(&self) -> Option<Agent> {
        let mut words = std::iter::once(&self.program).chain(&self.arguments);
        words.find_map(|word| Agent::named(Path::new(word).file_name()?.to_str()?))
    }

    /// No shell reads these words, so a path in the home folder is spelled out here.
    pub fn of_config(agent: &AgentConfig) -> Self {
        let mut words = agent.run.iter().map(|word| home::expand(word).into());
        Self {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            listed_as: Some(agent.name.clone()),
        }
    }
}

/// What the agent gets as its stdin.
#[derive(Clone, Copy)]
pub enum PromptSource {
    Stdin,
    Nothing,
}

// The flags that are also keys of `[episode]`. A doc comment here would replace the command's own
// in `--help`.
#[derive(clap::Args, Clone)]
pub struct Overrides {
    /// Cut it after this long [default: 60m]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Cut it after this long with no output, log entry or file change [default: 20m, if it streams
    /// JSON]
    #[arg(long, value_name = "D")]
    stall: Option<Span>,
    /// End it this long after its result [default: 30s]
    #[arg(long, value_name = "D")]
    linger: Option<Span>,
    /// The time from the start of a cut to SIGKILL [default: 10s]
    #[arg(long, value_name = "D")]
    grace: Option<Span>,
    /// Cut it before this episode's own spend would pass N dollars
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_usd: Option<Money>,
    /// The model to price by, when the agent names none
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Go on when a subscription moves to paid overage
    #[arg(long)]
    allow_overage: bool,
    /// After an ok end, spare the processes that it started
    #[arg(long)]
    keep_children: bool,
    /// Have the system hide the record and the hidden checks, and lock the protected files and the
    /// config
    #[arg(long)]
    isolate: bool,
    /// In a file or a pipe, leave out the agent's own output, and say in plain lines what it does
    #[arg(long)]
    quiet: bool,
}

impl Overrides {
    pub fn apply_to(&self, config: &mut EpisodeConfig) {
        config.timeout = self.timeout.or(config.timeout);
        config.stall = self.stall.or(config.stall);
        config.linger = self.linger.or(config.linger);
        config.grace = self.grace.or(config.grace);
        config.max_usd = self.max_usd.or(config.max_usd);
        if self.model.is_some() {
            config.model.clone_from(&self.model);
        }
        config.allow_overage |= self.allow_overage;
        config.keep_children |= self.keep_children;
        config.isolate |= self.isolate;
        config.quiet |= self.quiet;
    }
}
