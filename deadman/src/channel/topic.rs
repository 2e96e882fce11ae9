//! The ntfy topic that the person's replies come by.

use nightkit_core::base::clock::Time;
use nightkit_core::model::config::{Channel, ChannelKind};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::{Host, Url};

use super::http::{self, Failure, Request};
use super::incoming::{Incoming, RepliesTo};
use super::{network, proxy};
use crate::deliveries::Deadline;

/// The fewest characters of a name that passes for a secret.
const SHORTEST_SECRET: usize = 16;

#[derive(Clone)]
pub struct Topic(Url);

/// One line of a topic's JSON stream.
#[derive(Deserialize)]
struct Line {
    id: String,
    time: i64,
    event: String,
    title: Option<String>,
    message: Option<String>,
    /// ntfy makes one of a message past 4,096 bytes, and puts words of its own in its place.
    attachment: Option<IgnoredAny>,
}

impl Topic {
    /// The topic in `variable`, unless others could write to it.
    pub fn of(channel: &Channel, variable: &str) -> Result<Self, String> {
        let url = network::url_in(ChannelKind::Ntfy, variable)?;
        proxy::for_url(&url)?;
        let has_login = url.password().is_some() || url.query_pairs().any(|(key, _)| key == "auth");
        if has_login || is_on_this_machine(&url) {
            return Ok(Self(url));
        }
        let name = name_of(&url);
        if name.len() < SHORTEST_SECRET {
            return Err(format!(
                "anyone could guess the topic in ${variable}; give it a random name of \
                 {SHORTEST_SECRET} or more characters, or a login"
            ));
        }
        if channel.url.as_ref().is_some_and(|url| url.contains(name)) {
            return Err(format!(
                "the agent can read the topic of ${variable} in the config's `url`; write `url_env \
                 = \"{variable}\"` in its place"
            ));
        }
        Ok(Self(url))
    }

    /// The messages from the second of `since` on, without the kit's own.
    pub fn messages(&self, since: Time, deadline: Deadline) -> Result<Vec<Incoming>, Failure> {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/json", self.0.path().trim_end_matches('/')));
        url.query_pairs_mut()
            .append_pair("poll", "1")
            .append_pair("since", &since.timestamp().to_string());
        let answer = Request::get(url).long_answer(deadline)?;

        let mut messages = Vec::new();
        for line in answer.lines().filter(|line| !line.trim().is_empty()) {
            let line: Line = serde_json::from_str(line).map_err(|_| Failure::nonsense("ntfy"))?;
            if line.event != "message" || line.title.as_deref() == Some(http::NTFY_TITLE) {
                continue;
            }
            messages.push(Incoming {
                id: line.id,
                sent_at: Time::from_timestamp(line.time, 0).unwrap_or_default(),
                text: line.message.filter(|_| line.attachment.is_none()),
                replies_to: RepliesTo::Unknown,
            });
        }
        Ok(messages)
    }
}

fn name_of(url: &Url) -> &str {
    let path = url.path().trim_end_matches('/');
    path.rsplit('/').next().unwrap_or_default()
}

fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}
