//! The ways that a page can go. A new kind of channel is one more `Route`.

mod email;
mod http;
mod network;
mod program;
mod proxy;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nightkit_core::base::text;
use nightkit_core::model::config::{Channel, ChannelKind};
use serde_json::json;
use url::Url;

use crate::deliveries::{Deadline, Deliveries, DeliveryId, DeliveryResult};
use crate::notification::Notification;
use email::Email;
pub use http::Ping;

/// What is wrong with each channel that could not carry a page from this environment. It sends
/// nothing.
pub fn faults(channels: &[Channel]) -> Vec<String> {
    let recipients = Recipient::all(channels, Path::new("."), None);
    recipients.iter().filter_map(Recipient::fault).collect()
}

/// One receiver of pages: a channel of the config, or `--exec`.
pub struct Recipient {
    /// What the watch's state knows it by, wherever it stands in the config.
    pub key: String,
    /// What a message calls it.
    name: String,
    route: Result<Route, String>,
}

#[derive(Clone)]
enum Route {
    Webhook(Url),
    Slack(Url),
    Discord(Url),
    Ntfy(Url),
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
            let identity = json!([kind, channel.url, channel.url_env, channel.to, channel.run]);
            recipients.push(Self {
                key: text::digest(identity.to_string()),
                name: format!("channel {} ({kind})", index + 1),
                route: Route::new(channel, project_root),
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
            });
        }
        let mut keys = HashSet::new();
        recipients.retain(|recipient| keys.insert(recipient.key.clone()));
        recipients
    }

    /// Why it cannot work, as far as can be known without sending.
    pub fn fault(&self) -> Option<String> {
        let why = self.route.as_ref().err()?;
        Some(format!("{} cannot be paged: {why}", self.name))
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
    let Some(variable) = &channel.url_env else {
        return Ok(None);
    };
    let url = std::env::var(variable).unwrap_or_default();
    if url.trim().is_empty() {
        return Err(format!(
            "${variable} is not set; set it here (cron has its own environment)"
        ));
    }
    match network::parse_url(channel.kind, &url) {
        Ok(url) => Ok(Some(url)),
        Err(why) => Err(format!("in ${variable}, {why}")),
    }
}
