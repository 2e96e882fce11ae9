//! `[[notify]]`: where `deadman` sends a page. No error here quotes a value, since any of them may
//! be a secret.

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
    /// The variable that holds a Telegram bot's token.
    pub token_env: Option<String>,
    /// The Telegram chat that gets the pages, and whose messages are believed.
    #[serde(default, deserialize_with = "chat_id")]
    pub chat: Option<i64>,
    /// The variable that holds the URL of the ntfy topic whose messages are believed.
    pub replies_env: Option<String>,
}

/// The services that a page can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum ChannelKind {
    Webhook,
    Slack,
    Discord,
    Ntfy,
    Telegram,
    Email,
    Desktop,
    Command,
}

impl ChannelKind {
    /// Its word in the config.
    pub fn word(self) -> &'static str {
        match self {
            Self::Webhook => "webhook",
            Self::Slack => "slack",
            Self::Discord => "discord",
            Self::Ntfy => "ntfy",
            Self::Telegram => "telegram",
            Self::Email => "email",
            Self::Desktop => "desktop",
            Self::Command => "command",
        }
    }

    /// Says what would be right, unless `url` has a scheme that this kind speaks.
    pub fn check_scheme(self, url: &str) -> Result<(), String> {
        let plain = if self == Self::Email { "smtp" } else { "http" };
        let secure = format!("{plain}s");
        if let Some((scheme, _)) = url.trim().split_once("://") {
            let scheme = scheme.to_lowercase();
            if scheme == plain || scheme == secure {
                return Ok(());
            }
        }
        Err(format!("the URL must begin with {secure}:// or {plain}://"))
    }

    /// The keys of which a channel of this kind needs one.
    fn needs_one_of(self) -> &'static [&'static str] {
        match self {
            Self::Webhook | Self::Slack | Self::Discord | Self::Ntfy => &["url", "url_env"],
            Self::Telegram => &["token_env"],
            Self::Email => &["to"],
            Self::Command => &["run"],
            Self::Desktop => &[],
        }
    }

    /// The keys that it may have besides.
    fn optional_keys(self) -> &'static [&'static str] {
        match self {
            Self::Email => &["from", "url", "url_env"],
            Self::Ntfy => &["replies_env"],
            // `doctor` helps to find a `chat` that is missing.
            Self::Telegram => &["chat", "url"],
            _ => &[],
        }
    }
}

impl Channel {
    /// The channels that can still be read from a config that as a whole cannot, so that a page can
    /// say so.
    pub fn salvage(config: &str) -> Vec<Self> {
        #[derive(Deserialize)]
        struct OnlyChannels {
            notify: Vec<Channel>,
        }
        let mut channels = Vec::new();
        for table in split_into_tables(config) {
            if let Ok(read) = toml::from_str::<OnlyChannels>(&table) {
                channels.extend(read.notify);
            }
        }
        channels
    }

    /// Whether the person can write back through it.
    pub fn takes_replies(&self) -> bool {
        self.chat.is_some() || self.replies_env.is_some()
    }

    /// The variables that it reads.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        let names = [&self.url_env, &self.token_env, &self.replies_env];
        names.into_iter().flatten()
    }

    /// Whether its variables would let the agent pass for the person. Pages and replies may share
    /// a topic, so that holds for all of them or for none.
    pub fn has_keys_to_the_night(&self) -> bool {
        self.token_env.is_some() || self.replies_env.is_some()
    }

    fn check(&self) -> Result<(), String> {
        self.check_keys()?;
        check_variable_name(
            "url_env",
            &self.url_env,
            "PAGER_URL; a URL itself goes in `url`",
        )?;
        check_variable_name(
            "token_env",
            &self.token_env,
            "BOT_TOKEN, which holds the token",
        )?;
        check_variable_name(
            "replies_env",
            &self.replies_env,
            "REPLIES_URL, which holds the URL",
        )?;
        match (&self.url, &self.url_env) {
            (Some(_), Some(_)) => Err("give `url` or `url_env`, not both".into()),
            (Some(url), None) => self.kind.check_scheme(url),
            (None, _) => Ok(()),
        }
    }

    /// Refuses a key that is of no use, empty or missing.
    fn check_keys(&self) -> Result<(), String> {
        let keys = [
            ("url", &self.url),
            ("url_env", &self.url_env),
            ("to", &self.to),
            ("from", &self.from),
            ("run", &self.run),
            ("token_env", &self.token_env),
            ("chat", &self.chat.map(|chat| chat.to_string())),
            ("replies_env", &self.replies_env),
        ];
        let needed = self.kind.needs_one_of();
        let mut has_what_it_needs = needed.is_empty();
        for (key, value) in keys {
            let Some(value) = value else {
                continue;
            };
            if needed.contains(&key) {
                has_what_it_needs = true;
            } else if !self.kind.optional_keys().contains(&key) {
                return Err(format!("it has no use for `{key}`; take that out"));
            }
            if value.trim().is_empty() {
                return Err(format!("`{key}` is empty; fill it in"));
            }
        }
        if !has_what_it_needs {
            return Err(format!("it needs `{}`", needed.join("` or `")));
        }
        Ok(())
    }
}

fn check_variable_name(key: &str, name: &Option<String>, example: &str) -> Result<(), String> {
    let mut letters = name.iter().flat_map(|name| name.chars());
    if letters.all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        return Ok(());
    }
    Err(format!(
        "`{key}` takes the name of a variable, such as {example}"
    ))
}

/// A chat's id, with or without quotes.
fn chat_id<'de, D: Deserializer<'de>>(source: D) -> Result<Option<i64>, D::Error> {
    let id = match toml::Value::deserialize(source)? {
        toml::Value::Integer(id) => Some(id),
        toml::Value::String(digits) => digits.trim().parse().ok(),
        _ => None,
    };
    if id.is_none() {
        return Err(D::Error::custom(
            "`chat` takes the chat's number; leave it out, and `nightkit doctor` finds that",
        ));
    }
    Ok(id)
}

/// Cuts TOML before each line that opens a table, without parsing it.
fn split_into_tables(config: &str) -> Vec<String> {
    let mut tables = Vec::new();
    let mut table = String::new();
    for line in config.split_inclusive('\n') {
        if line.trim_start().starts_with('[') {
            tables.push(std::mem::take(&mut table));
        }
        table.push_str(line);
    }
    tables.push(table);
    tables
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(ChannelVisitor)
    }
}

/// Checks a channel while its table is being read. An error raised then gets this table's line,
/// where one raised later would get the first table's.
struct ChannelVisitor;

impl<'de> Visitor<'de> for ChannelVisitor {
    type Value = Channel;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a [[notify]] table")
    }

    fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Channel, M::Error> {
        // This is the derived function, which `remote = "Self"` keeps apart from the trait's.
        let channel = Channel::deserialize(MapAccessDeserializer::new(keys))?;
        if let Err(problem) = channel.check() {
            let kind = channel.kind.word();
            return Err(M::Error::custom(format!("this {kind} channel: {problem}")));
        }
        Ok(channel)
    }
}

impl<'de> Deserialize<'de> for ChannelKind {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        super::words::one_of(source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_has_the_keys_of_its_kind_and_no_others() {
        let cases = [
            ("kind = 'slack'", "it needs `url` or `url_env`"),
            ("kind = 'email'\nurl = 'smtp://a'", "it needs `to`"),
            ("kind = 'desktop'\nto = 'a'", "it has no use for `to`"),
            ("kind = 'command'\nrun = ' '", "`run` is empty"),
            ("kind = 'ntfy'\nurl = 'http://a'\nurl_env = 'A'", "not both"),
            ("kind = 'ntfy'\nurl = 'smtp://a'", "begin with https://"),
            ("kind = 'ntfy'\nurl_env = 'http://a'", "name of a variable"),
            ("kind = 'telegram'\nchat = 1", "it needs `token_env`"),
            ("kind = 'telegram'\ntoken_env = '1:a'", "name of a variable"),
            ("kind = 'telegram'\nchat = '@me'", "the chat's number"),
            (
                "kind = 'slack'\nreplies_env = 'A'",
                "no use for `replies_env`",
            ),
        ];
        for (table, problem) in cases {
            let error = toml::from_str::<Channel>(table).unwrap_err();
            assert!(error.message().contains(problem), "{error}");
        }
        toml::from_str::<Channel>("kind = 'email'\nto = 'a'\nurl = 'SMTPS://a'").unwrap();
    }

    #[test]
    fn good_channels_are_salvaged_from_a_broken_config() {
        let config = "[limits\n[[notify]]\nkind = 'slack'\n[[notify]]\nkind = 'desktop'";
        let channels = Channel::salvage(config);
        let kinds: Vec<ChannelKind> = channels.iter().map(|channel| channel.kind).collect();
        assert_eq!(kinds, [ChannelKind::Desktop]);
    }
}
