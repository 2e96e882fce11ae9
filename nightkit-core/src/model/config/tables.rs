//! The tables of `nightshift.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::agent::AgentConfig;
use super::branch::BranchConfig;
use super::charter::Charter;
use super::goal::{MetricConfig, TasksConfig};
use super::limits::Limits;
use super::notify::Channel;
use super::patterns::{Expression, Globs};
use crate::base::units::{Count, Money, Span};
use crate::model::ids::Digest;

/// The whole config. `docs/config.md` explains each key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Config {
    pub limits: Limits,
    pub episode: EpisodeConfig,
    /// Never written anywhere, since an agent's arguments may hold secrets.
    #[serde(rename = "agent", skip_serializing)]
    pub agents: Vec<AgentConfig>,
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
    pub gate: GateConfig,
    pub charter: Charter,
    pub branch: Option<BranchConfig>,
    pub tasks: TasksConfig,
    pub metric: Option<MetricConfig>,
    pub prices: BTreeMap<String, Price>,
    /// Never written anywhere, since a channel's URL is a secret.
    #[serde(skip_serializing)]
    pub notify: Vec<Channel>,
}

/// `[episode]`: the flags of `episode`, and the timers of the hook.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct EpisodeConfig {
    pub timeout: Option<Span>,
    pub stall: Option<Span>,
    pub linger: Option<Span>,
    pub grace: Option<Span>,
    pub max_usd: Option<Money>,
    pub model: Option<String>,
    pub allow_overage: bool,
    pub keep_children: bool,
    pub isolate: bool,
    pub quiet: bool,
    pub limit_patterns: Vec<String>,
    checkpoint_every: Option<Span>,
    nudge_every: Option<Span>,
    max_sleep: Option<Span>,
}

impl EpisodeConfig {
    /// How long an episode may take, unless a zero has turned that off.
    pub fn timeout(&self) -> Option<Duration> {
        match self.timeout {
            None => Some(Duration::from_hours(1)),
            Some(Span(Duration::ZERO)) => None,
            Some(Span(timeout)) => Some(timeout),
        }
    }

    /// How often the agent should leave a checkpoint.
    pub fn checkpoint_every(&self) -> Duration {
        self.checkpoint_every
            .map_or(Duration::from_mins(25), |span| span.0)
    }

    /// How often a late checkpoint is asked for again.
    pub fn nudge_every(&self) -> Duration {
        self.nudge_every
            .map_or(Duration::from_mins(5), |span| span.0)
    }

    /// The shortest sleep that the hook denies.
    pub fn max_sleep(&self) -> Duration {
        self.max_sleep
            .map_or(Duration::from_mins(10), |span| span.0)
    }
}

/// One `[[check]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Check {
    #[serde(deserialize_with = "not_blank")]
    pub name: String,
    #[serde(deserialize_with = "not_blank")]
    pub run: String,
    pub timeout: Option<Span>,
    pub expect: Option<Expression>,
    pub scope: Option<String>,
    /// How to read its tests, such as `junit` or `junit:reports/*.xml`.
    pub results: Option<String>,
    pub retries: Option<Count>,
}

impl Check {
    /// The check of a bare command, which is its own name.
    pub fn of_command(command: &str) -> Self {
        Self {
            name: command.into(),
            run: command.into(),
            timeout: None,
            expect: None,
            scope: None,
            results: None,
            retries: None,
        }
    }
}

/// `[gate]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct GateConfig {
    /// Once the config is parsed, this has the patterns of `keep_out` too.
    pub protect: Globs,
    /// Protected patterns that are meant to match nothing.
    #[serde(skip_serializing)]
    pub keep_out: Globs,
    pub may_add: Globs,
    pub watch: Globs,
    /// The files that decide what the checks check. They may change, and still count as they were.
    pub tests: Globs,
    /// Whether to try a task's new tests without the rest of its change.
    pub prove: bool,
    /// Never written anywhere, since the state folder must not lead to the hidden checks.
    #[serde(skip_serializing)]
    pub hidden: Option<PathBuf>,
}

/// `[prices.MODEL]`, in dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Price {
    pub input: Money,
    pub output: Money,
    pub cache_read: Option<Money>,
    pub cache_write: Option<Money>,
    pub cache_write_1h: Option<Money>,
}

/// The texts of the config, so that a run can keep them as they were when it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigText {
    /// `nightshift.toml`, if there is one.
    pub config: Option<String>,
    /// The file of hidden checks, if the config names one.
    pub hidden: Option<String>,
}

impl ConfigText {
    /// Stands for these checks in evidence, so that a pass under others is not taken for a pass
    /// under these. `config` is the one that the text holds.
    pub fn suite(&self, config: &Config) -> Digest {
        let mut checks = Vec::new();
        for check in &config.checks {
            checks.push((&check.run, &check.expect));
        }
        Digest::of(serde_json::json!([checks, self.hidden]).to_string())
    }
}

fn not_blank<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let text = String::deserialize(source)?;
    if text.trim().is_empty() {
        return Err(D::Error::custom(
            "a check needs a name and a command to run",
        ));
    }
    Ok(text)
}
