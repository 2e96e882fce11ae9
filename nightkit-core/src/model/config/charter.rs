//! `[charter]`: how much the agent may change.

use clap::ValueEnum;
use serde::{Deserialize, Deserializer, Serialize};

use super::limits::on;
use super::patterns::Globs;
use super::words::one_of;
use crate::base::units::Count;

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
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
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

    /// The most lines that may differ from the good tree.
    pub fn line_limit(&self) -> Option<u64> {
        match self.tier() {
            Some(Authority::Fix) => on(self.max_changed_lines),
            _ => None,
        }
    }
}
