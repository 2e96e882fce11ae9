//! `[tasks]` and `[metric]`: a mission that the agent plans, and one that a number judges.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::patterns::Globs;
use crate::base::units::Span;

/// The most tasks that a plan may be allowed.
const PLAN_LIMIT: u64 = 200;

/// `[tasks]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TasksConfig {
    /// How many tasks the agent may plan for a mission that has none. With 0 it plans nothing.
    #[serde(deserialize_with = "plan_size")]
    pub plan: u64,
}

/// `[metric]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetricConfig {
    /// The command that prints the number.
    #[serde(deserialize_with = "command")]
    pub run: String,
    /// Which way is a gain.
    pub better: Better,
    /// The figure that completes the run.
    #[serde(default, deserialize_with = "target")]
    pub target: Option<f64>,
    /// The difference that is none. Without it, the noise at the baseline is.
    pub margin: Option<Margin>,
    /// The files that do the measuring. Once the config is parsed, `protect` has them too.
    #[serde(default)]
    pub inputs: Globs,
    /// How long one run of the command may take.
    pub timeout: Option<Span>,
}

/// Which way a number should go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Better {
    #[default]
    Lower,
    Higher,
}

/// How far two figures may be apart and still count as the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Margin {
    /// So much.
    Amount(f64),
    /// So many hundredths of the best figure.
    Percent(f64),
}

impl Better {
    /// By how much `figure` is better than `other`. It is negative if it is worse.
    pub fn gain(self, figure: f64, other: f64) -> f64 {
        match self {
            Self::Lower => other - figure,
            Self::Higher => figure - other,
        }
    }
}

impl std::fmt::Display for Better {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Better {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        super::words::one_of(source)
    }
}

/// A number as people write one in TOML: with or without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "write a number")]
enum Written {
    Number(f64),
    Text(String),
}

fn finite(text: &str) -> Option<f64> {
    let number: f64 = text.trim().parse().ok()?;
    number.is_finite().then_some(number)
}

impl Written {
    fn into_text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

impl<'de> Deserialize<'de> for Margin {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let text = Written::deserialize(source)?.into_text();
        let margin = match text.trim().strip_suffix('%') {
            Some(percent) => finite(percent).map(Self::Percent),
            None => finite(&text).map(Self::Amount),
        };
        match margin {
            Some(margin @ (Self::Amount(size) | Self::Percent(size))) if size >= 0.0 => Ok(margin),
            _ => Err(D::Error::custom(
                "`margin` takes a number from 0 up, or a share such as \"2%\"",
            )),
        }
    }
}

impl Serialize for Margin {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Amount(amount) => out.serialize_f64(*amount),
            Self::Percent(percent) => out.serialize_str(&format!("{percent}%")),
        }
    }
}

fn target<'de, D: Deserializer<'de>>(source: D) -> Result<Option<f64>, D::Error> {
    let Some(written) = Option::<Written>::deserialize(source)? else {
        return Ok(None);
    };
    match finite(&written.into_text()) {
        Some(target) => Ok(Some(target)),
        None => Err(D::Error::custom(
            "`target` takes a plain number, in the unit that the command prints",
        )),
    }
}

fn command<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let line = String::deserialize(source)?;
    if line.trim().is_empty() || line.contains('\0') {
        return Err(D::Error::custom(
            "a metric needs a command that prints its number",
        ));
    }
    Ok(line)
}

fn plan_size<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    let size = Written::deserialize(source).map(|written| written.into_text().trim().parse());
    match size {
        Ok(Ok(size)) if size <= PLAN_LIMIT => Ok(size),
        _ => Err(D::Error::custom(format!(
            "`plan` takes the most tasks that the agent may plan, up to {PLAN_LIMIT}"
        ))),
    }
}
