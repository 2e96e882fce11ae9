//! `[[notify]]`: where `deadman` sends a page.

use serde::{Deserialize, Deserializer};

/// One channel, as the config gives it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    /// The service.
    pub kind: ChannelKind,
    /// Its URL, which is a secret.
    pub url: Option<String>,
    /// The variable that holds its URL.
    pub url_env: Option<String>,
    /// The address that an email goes to.
    pub to: Option<String>,
    /// The command that gets the page on its stdin.
    pub run: Option<String>,
}

/// The services that a page can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum ChannelKind {
    Webhook,
    Slack,
    Discord,
    Ntfy,
    Email,
    Desktop,
    Command,
}

impl<'de> Deserialize<'de> for ChannelKind {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        super::one_of(source)
    }
}
