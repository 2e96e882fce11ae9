//! The ways that a page can go. A new kind of channel is one more `Route`.

mod email;
mod http;
mod incoming;
mod network;
mod program;
mod proxy;
mod telegram;
mod topic;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nightkit_core::base::text;
use nightkit_core::model::config::{Channel, ChannelKind};
use serde_json::json;
use url::Url;

use crate::deliveries::{Deadline, Deliveries, DeliveryId, DeliveryResult};
use crate::notification::Notification;
use email::Email;
pub use http::{Failure, Ping};
pub use incoming::{Incoming, RepliesTo};
pub use telegram::Bot;
pub use topic::Topic;

/// One receiver of pages: a channel of the config, or `--exec`.
#[derive(Clone)]
pub struct Recipient {
    /// What the watch's state knows it by, wherever it stands in the config.
    pub key: String,
    /// What a message calls it.
    pub name: String,
    route: Result<Route, String>,
    /// Where the person writes back, if they can.
    pub inbox: Option<Result<Inbox, String>>,
}

/// The ways that a message can come.
#[derive(Clone)]
pub enum Inbox {
    Telegram(Bot),
    Ntfy(Topic),
}

impl Inbox {
    fn of(channel: &Channel) -> Option<Result<Self, String>> {
        if channel.chat.is_some() {
            return Some(Bot::of(channel).map(Self::Telegram));
        }
        let variable = channel.replies_env.as_ref()?;
        Some(Topic::of(channel, variable).map(Self::Ntfy))
    }
}

#[derive(Clone)]
enum Route {
    Webhook(Url),
    Slack(Url),
    Discord(Url),
    Ntfy(Url),
    Telegram(Bot),
    Email(Box<Email>),
    Desktop { program: PathBuf },
    Command { line: String, folder: PathBuf },
}

impl Recipient {
    /// Every channel once, and `--exec`. A channel's command runs in `project_root`, and `--exec`
    /// in the current folder.
    pub fn all(channels: &[Channel], project_root: &Path, exec: Option<&str>) -> Vec<Self> {
        let mut recipients = Vec::new();
        for (index, channel) in channels.iter().enumerate() {
            let kind = channel.kind.word();
            let identity = match channel.kind {
                ChannelKind::Telegram => {
                    json!([kind, channel.url, channel.token_env, channel.chat])
                }
                _ => json!([kind, channel.url, channel.url_env, channel.to, channel.run]),
            };
            recipients.push(Self {
                key: text::digest(identity.to_string()),
                name: format!("channel {} ({kind})", index + 1),
                route: Route::new(channel, project_root),
                inbox: Inbox::of(channel),
            });
        }
        if let Some(line) = exec {
            recipients.push(Self {
                key: text::digest(line),
                name: "--exec".into(),
                route: Ok(Route::Command {
                    line: line.into(),
                    folder: ".".into(),
                }),
                inbox: None,
            });
        }
        let mut keys = HashSet::new();
        recipients.retain(|recipient| keys.insert(recipient.key.clone()));
        recipients
    }

    /// Why it cannot work, as far as can be known without sending.
    pub fn fault(&self) -> Option<String> {
        if let Err(why) = &self.route {
            return Some(format!("{} cannot be paged: {why}", self.name));
        }
        let why = self.inbox.as_ref()?.as_ref().err()?;
        Some(format!("{} takes no replies: {why}", self.name))
    }

    /// Sends on this thread.
    pub fn send_now(&self, notification: &Notification, deadline: Deadline) -> DeliveryResult {
        self.route.clone()?.send(notification, deadline)
    }

    pub fn send(&self, notification: Notification, deliveries: &mut Deliveries) -> DeliveryId {
        let route = self.route.clone();
        deliveries.start(&format!("page {}", self.name), move |deadline| {
            route?.send(&notification, deadline)
        })
    }
}

impl Route {
    fn new(channel: &Channel, project_root: &Path) -> Result<Self, String> {
        let url = url_of(channel)?;
        let needed_url = || {
            let url = url.clone().ok_or("it needs `url` or `url_env`")?;
            proxy::for_url(&url)?;
            Ok::<Url, String>(url)
        };
        Ok(match channel.kind {
            ChannelKind::Webhook => Self::Webhook(needed_url()?),
            ChannelKind::Slack => Self::Slack(needed_url()?),
            ChannelKind::Discord => Self::Discord(needed_url()?),
            ChannelKind::Ntfy => Self::Ntfy(needed_url()?),
            ChannelKind::Telegram if channel.chat.is_none() => {
                Bot::of(channel)?;
                return Err("it needs `chat`, which `nightkit doctor` helps to find".into());
            }
            ChannelKind::Telegram => Self::Telegram(Bot::of(channel)?),
            ChannelKind::Email => Self::Email(Box::new(Email::new(channel, url)?)),
            ChannelKind::Desktop => Self::Desktop {
                program: program::find(program::NOTIFIER)?,
            },
            ChannelKind::Command => Self::Command {
                line: channel.run.clone().ok_or("it needs `run`")?,
                folder: project_root.to_owned(),
            },
        })
    }

    fn send(self, notification: &Notification, deadline: Deadline) -> DeliveryResult {
        match self {
            Self::Webhook(url) => http::webhook(url, notification).send(deadline),
            Self::Slack(url) => http::slack(url, notification).send(deadline),
            Self::Discord(url) => http::discord(url, notification).send(deadline),
            Self::Ntfy(url) => http::ntfy(url, notification).send(deadline),
            Self::Telegram(bot) => Ok(bot.send(notification, deadline)?),
            Self::Email(email) => email.send(notification, deadline),
            Self::Desktop { program } => program::notify_desktop(&program, notification, deadline),
            Self::Command { line, folder } => {
                program::run_user_command(&line, &folder, notification, deadline)
            }
        }
    }
}

fn url_of(channel: &Channel) -> Result<Option<Url>, String> {
    if let Some(url) = &channel.url {
        return network::parse_url(channel.kind, url).map(Some);
    }
    match &channel.url_env {
        Some(variable) => network::url_in(channel.kind, variable).map(Some),
        None => Ok(None),
    }
}
