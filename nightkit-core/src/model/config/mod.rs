//! `nightshift.toml`, and the file of hidden checks that it may name.

mod limits;
mod notify;
mod patterns;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::units::{Count, Money, Span};
use crate::base::{files, home, text};
use crate::sys::project::{self, Project};
use crate::{Error, Result};

pub use limits::{Limits, on};
pub use notify::{Channel, ChannelKind};
pub use patterns::{Expression, Globs};

/// The most bytes that a config or a file of hidden checks may have.
pub const SIZE_LIMIT: u64 = 128 << 10;

/// The whole config. `docs/config.md` explains each key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Config {
    pub limits: Limits,
    pub episode: EpisodeConfig,
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
    pub gate: GateConfig,
    pub charter: Charter,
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
    pub limit_patterns: Vec<String>,
    checkpoint_every: Option<Span>,
    nudge_every: Option<Span>,
    max_sleep: Option<Span>,
}

impl EpisodeConfig {
    /// How long an episode may take, unless a zero has turned that off.
    pub fn timeout(&self) -> Option<Duration> {
        Some(self.timeout.map_or(Duration::from_hours(1), |span| span.0))
            .filter(|timeout| !timeout.is_zero())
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
    #[serde(default, deserialize_with = "results_format")]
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

impl GateConfig {
    /// Whether `path` is one of the tests, which may change. `protect` wins over `tests`, but for a file that
    /// `may_add` welcomes, which is not sealed.
    pub fn is_test(&self, path: &Path) -> bool {
        self.tests.covers(path) && (!self.protect.covers(path) || self.may_add.covers(path))
    }
}

/// `[charter]`: what the agent may do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Charter {
    pub authority: Option<Authority>,
    pub may_edit: Option<Globs>,
    pub max_changed_lines: Option<Count>,
    pub deny_commands: Vec<String>,
}

/// The charter's tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    /// Change no project file but the kit's own.
    Restart,
    /// Change `may_edit` files, up to `max_changed_lines`.
    Fix,
    /// Change `may_edit` files.
    Rewrite,
}

impl<'de> Deserialize<'de> for Authority {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        one_of(source)
    }
}

impl std::fmt::Display for Authority {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Charter {
    /// The tier in force. A charter that limits edits and names no tier is at `fix`.
    pub fn tier(&self) -> Option<Authority> {
        let limited = self.may_edit.is_some() || self.max_changed_lines.is_some();
        self.authority.or(limited.then_some(Authority::Fix))
    }

    /// Whether a project file that is not the kit's own may change.
    pub fn lets_edit(&self, path: &Path) -> bool {
        self.tier() != Some(Authority::Restart)
            && self
                .may_edit
                .as_ref()
                .is_none_or(|globs| globs.covers(path))
    }

    /// The most lines that may differ from the good tree.
    pub fn line_limit(&self) -> Option<u64> {
        on(self.max_changed_lines).filter(|_| self.tier() == Some(Authority::Fix))
    }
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

/// The texts that a run's terms come from, so that a run can keep them as they were when it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigText {
    /// `nightshift.toml`, if there is one.
    pub config: Option<String>,
    /// The file of hidden checks, if the config names one.
    pub hidden: Option<String>,
}

impl ConfigText {
    /// Reads and checks both files as they stand.
    pub fn read(project: &Project) -> Result<Self> {
        Self::with_hidden(
            project,
            files::read_text(&project.root.join(project::CONFIG), SIZE_LIMIT)?,
        )
    }

    /// Checks the text of a config, and reads and checks the hidden checks that it names.
    pub fn with_hidden(project: &Project, config: Option<String>) -> Result<Self> {
        let mut texts = Self {
            config,
            hidden: None,
        };
        if let Some(path) = texts.parse(project)?.hidden_path(project) {
            if project::resolve(&path).starts_with(&project.root) {
                return Err(Error::input(
                    &path,
                    "the agent can read hidden checks in the project; move them outside",
                ));
            }
            let missing = || {
                Error::input(
                    &path,
                    "there is no such file; create it, or take `hidden` out of [gate]",
                )
            };
            texts.hidden = Some(files::read_text(&path, SIZE_LIMIT)?.ok_or_else(missing)?);
            if texts.hidden_checks(&path)?.is_empty() {
                return Err(Error::input(
                    &path,
                    "it has no [[check]]; add one, or take `hidden` out of [gate]",
                ));
            }
        }
        Ok(texts)
    }

    /// The config that the text holds.
    pub fn parse(&self, project: &Project) -> Result<Config> {
        let Some(text) = &self.config else {
            return Ok(Config::default());
        };
        let path = project.root.join(project::CONFIG);
        let mut config: Config = parse_toml(&path, text)?;
        refuse_twins(&path, text, &config.checks)?;
        config.gate.protect = config.gate.protect.and(&config.gate.keep_out);
        Ok(config)
    }

    /// The hidden checks. `path` names their file in an error.
    pub fn hidden_checks(&self, path: &Path) -> Result<Vec<Check>> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Hidden {
            #[serde(default)]
            check: Vec<Check>,
        }
        let Some(text) = &self.hidden else {
            return Ok(Vec::new());
        };
        let checks = parse_toml::<Hidden>(path, text)?.check;
        refuse_twins(path, text, &checks)?;
        Ok(checks)
    }

    /// Stands for these terms in evidence, so that a pass under other checks is not taken for a pass under these.
    pub fn suite(&self, config: &Config) -> String {
        let checks = config
            .checks
            .iter()
            .map(|check| (&check.run, &check.expect))
            .collect::<Vec<_>>();
        text::digest(serde_json::json!([checks, self.hidden]).to_string())
    }
}

impl Config {
    /// The config as it stands in the project, without a look at the hidden checks.
    pub fn read(project: &Project) -> Result<Self> {
        let config = files::read_text(&project.root.join(project::CONFIG), SIZE_LIMIT)?;
        ConfigText {
            config,
            hidden: None,
        }
        .parse(project)
    }

    /// Where the hidden checks are.
    pub fn hidden_path(&self, project: &Project) -> Option<PathBuf> {
        self.gate
            .hidden
            .as_ref()
            .map(|path| project.root.join(home::expand(path)))
    }
}

/// The parser's own report quotes the line, which may hold a secret, so only its message and place are used.
fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let problem = text::without_secrets(
            &text::pattern(r#"\w+://[^\s"`]+"#).replace_all(error.message(), "[URL]"),
        );
        Error::input_at(
            path,
            text,
            error.span().map_or(0, |span| span.start),
            problem,
        )
    })
}

fn refuse_twins(path: &Path, text: &str, checks: &[Check]) -> Result<()> {
    let mut names = HashSet::new();
    let Some(twin) = checks.iter().find(|check| !names.insert(&check.name)) else {
        return Ok(());
    };
    let offset = text.rfind(&format!("\"{}\"", twin.name)).unwrap_or(0);
    Err(Error::input_at(
        path,
        text,
        offset,
        format!(
            "two checks are named `{}`; give each its own name",
            twin.name
        ),
    ))
}

fn not_blank<'de, D: Deserializer<'de>>(source: D) -> std::result::Result<String, D::Error> {
    let text = String::deserialize(source)?;
    if text.trim().is_empty() {
        Err(D::Error::custom(
            "a check needs a name and a command to run",
        ))
    } else {
        Ok(text)
    }
}

fn results_format<'de, D: Deserializer<'de>>(
    source: D,
) -> std::result::Result<Option<String>, D::Error> {
    let Some(results) = Option::<String>::deserialize(source)? else {
        return Ok(None);
    };
    crate::sys::results::check_format(&results).map_err(D::Error::custom)?;
    Ok(Some(results))
}

/// One of a few words, in any letter case.
fn one_of<'de, D: Deserializer<'de>, T: ValueEnum>(source: D) -> std::result::Result<T, D::Error> {
    let word = String::deserialize(source)?;
    T::from_str(word.trim(), true).map_err(|_| {
        let words = T::value_variants()
            .iter()
            .filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
        D::Error::custom(format!(
            "invalid value `{word}`: give one of {}",
            words.collect::<Vec<_>>().join(", ")
        ))
    })
}
