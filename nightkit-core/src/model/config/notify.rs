//! `[[notify]]`: where `deadman` sends a page. No error here quotes a value, since any of them may be a secret.

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// One channel, with the keys that its kind needs and no others.
#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Channel {
    /// The service.
    pub kind: ChannelKind,
    /// Its URL, which is a secret.
    pub url: Option<String>,
    /// The variable that holds its URL.
    pub url_env: Option<String>,
    /// The addresses that an email goes to.
    pub to: Option<String>,
    /// The address that an email comes from.
    pub from: Option<String>,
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

impl ChannelKind {
    /// Its word in the config.
    pub fn word(self) -> &'static str {
        [
            "webhook", "slack", "discord", "ntfy", "email", "desktop", "command",
        ][self as usize]
    }

    /// Says what would be right, unless `url` has a scheme that this kind speaks.
    pub fn check_scheme(self, url: &str) -> Result<(), String> {
        let plain = if self == Self::Email { "smtp" } else { "http" };
        let scheme = url
            .trim()
            .split_once("://")
            .map(|(scheme, _)| scheme.to_lowercase());
        let fits =
            scheme.is_some_and(|scheme| scheme.strip_suffix('s').unwrap_or(&scheme) == plain);
        if fits {
            Ok(())
        } else {
            Err(format!("the URL must begin with {plain}s:// or {plain}://"))
        }
    }
}

impl Channel {
    /// The channels that can still be read from a config that as a whole cannot, so that a page can say so.
    pub fn salvage(config: &str) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Part {
            notify: Vec<Channel>,
        }
        let mut tables = vec![String::new()];
        for line in config.split_inclusive('\n') {
            match tables.last_mut() {
                Some(table) if !line.trim_start().starts_with('[') => table.push_str(line),
                _ => tables.push(line.into()),
            }
        }
        tables
            .iter()
            .filter_map(|table| toml::from_str::<Part>(table).ok())
            .flat_map(|part| part.notify)
            .collect()
    }

    fn check(&self) -> Result<(), String> {
        let (needs, takes): (&[&str], &[&str]) = match self.kind {
            ChannelKind::Email => (&["to"], &["from", "url", "url_env"]),
            ChannelKind::Desktop => (&[], &[]),
            ChannelKind::Command => (&["run"], &[]),
            _ => (&["url", "url_env"], &[]),
        };
        let keys = [
            ("url", &self.url),
            ("url_env", &self.url_env),
            ("to", &self.to),
            ("from", &self.from),
            ("run", &self.run),
        ];
        for (key, value) in keys
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
        {
            if !needs.contains(key) && !takes.contains(key) {
                return Err(format!("it has no use for `{key}`; take that out"));
            }
            if value.trim().is_empty() {
                return Err(format!("`{key}` is empty; fill it in"));
            }
        }
        if !needs.is_empty()
            && !keys
                .iter()
                .any(|(key, value)| needs.contains(key) && value.is_some())
        {
            return Err(format!("it needs `{}`", needs.join("` or `")));
        }
        match (&self.url, &self.url_env) {
            (Some(_), Some(_)) => Err("give `url` or `url_env`, not both".into()),
            (Some(url), None) => self.kind.check_scheme(url),
            (None, Some(name)) if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                Err("`url_env` takes the name of a variable, such as PAGER_URL; a URL itself goes in `url`".into())
            }
            _ => Ok(()),
        }
    }
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        struct Table;
        impl<'de> Visitor<'de> for Table {
            type Value = Channel;
            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("a [[notify]] table")
            }
            /// An error raised in here gets this table's line. One raised later would get the first table's.
            fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Channel, M::Error> {
                let channel = Channel::deserialize(MapAccessDeserializer::new(keys))?;
                let kind = channel.kind.word();
                channel.check().map_err(|problem| {
                    M::Error::custom(format!("this {kind} channel: {problem}"))
                })?;
                Ok(channel)
            }
        }
        source.deserialize_map(Table)
    }
}

impl<'de> Deserialize<'de> for ChannelKind {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        super::one_of(source)
    }
}
