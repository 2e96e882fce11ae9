//! The channels that are one POST: webhook, Slack, Discord and ntfy, and the ping.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use nightkit_core::Error;
use nightkit_core::base::text;
use nightkit_core::model::config::ChannelKind;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use ureq::Body;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::network;
use crate::deliveries::{Deadline, Deliveries, DeliveryResult};
use crate::notification::Notification;
use crate::wording::escape_markup;

// The limits are held in bytes, which is never more characters however a service counts them.
const SLACK_LIMIT: usize = 4000;
const DISCORD_LIMIT: usize = 2000;
/// ntfy turns a message past 4,096 bytes into an attachment, or refuses it.
const NTFY_LIMIT: usize = 4000;
/// Discord's flag that keeps a link from growing a preview.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// How often in one look a service that names a pause is asked again.
const RETRIES: usize = 2;
/// The time that must be left after a pause for another request to be worth it.
const TIME_TO_RETRY: Duration = Duration::from_secs(2);

pub fn webhook(url: Url, notification: &Notification) -> Post {
    let body = json!({
        "event": notification.kind,
        "project": notification.project,
        "host": notification.host,
        "text": notification.text(),
    });
    Post::json(url, &body)
}

pub fn slack(url: Url, notification: &Notification) -> Post {
    let text = escape_markup(&notification.text());
    let body = json!({
        "text": text::clip(&text, SLACK_LIMIT),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    });
    Post::json(url, &body)
}

pub fn discord(mut url: Url, notification: &Notification) -> Post {
    // Otherwise Discord says yes before it has saved the message.
    if !url.query_pairs().any(|(key, _)| key == "wait") {
        url.query_pairs_mut().append_pair("wait", "true");
    }
    // Discord reads no Markdown in a code block. The text loses its backticks, so that it cannot
    // close the block.
    let text = notification.text().replace('`', "'");
    let text = text::clip(&text, DISCORD_LIMIT - "```\n\n```".len());
    let body = json!({
        "content": format!("```\n{text}\n```"),
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    });
    Post::json(url, &body)
}

pub fn ntfy(url: Url, notification: &Notification) -> Post {
    let priority = if notification.kind.is_urgent() {
        "high"
    } else {
        "default"
    };
    let mut post = Post::text(url, text::clip(&notification.text(), NTFY_LIMIT).into());
    post.headers.push(("Title", "deadman"));
    post.headers.push(("Priority", priority));
    post
}

/// The URL that watches the watcher.
pub struct Ping(Url);

impl Ping {
    pub fn parse(url: &str) -> nightkit_core::Result<Self> {
        match network::parse_url(ChannelKind::Webhook, url) {
            Ok(url) => Ok(Self(url)),
            Err(why) => Err(Error::refused(format!("--ping: {why}"))),
        }
    }

    pub fn send(self, alarm: Option<String>, deliveries: &mut Deliveries) {
        let Self(mut url) = self;
        if alarm.is_some() {
            url.set_path(&format!("{}/fail", url.path().trim_end_matches('/')));
        }
        let post = Post::text(url, alarm.unwrap_or_default());
        deliveries.start("ping", move |deadline| {
            // Healthchecks answers 200 to a ping that it drops, and says so only in the body.
            match post.send_for_answer(deadline)?.trim() {
                "OK (not found)" => Err("the service knows no such check; check the URL".into()),
                "OK (rate limited)" => Err("the service dropped it; look less often".into()),
                _ => Ok(()),
            }
        });
    }
}

pub struct Post {
    url: Url,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
}

impl Post {
    fn json(url: Url, body: &Value) -> Self {
        Self {
            url,
            headers: vec![("Content-Type", "application/json")],
            body: body.to_string(),
        }
    }

    fn text(url: Url, body: String) -> Self {
        Self {
            url,
            headers: vec![("Content-Type", "text/plain; charset=utf-8")],
            body,
        }
    }

    pub fn send(&self, deadline: Deadline) -> DeliveryResult {
        self.send_for_answer(deadline)?;
        Ok(())
    }

    /// Gives the start of the answer. Only a refusal that names a pause is tried again here: after
    /// any other failure the page may have arrived, and the next look is soon enough.
    fn send_for_answer(&self, deadline: Deadline) -> Result<String, String> {
        network::block_child_signal();
        let mut response = self.send_once(deadline)?;
        for _ in 0..RETRIES {
            let Some(pause) = requested_pause(&response) else {
                break;
            };
            if pause >= deadline.time_left().saturating_sub(TIME_TO_RETRY) {
                break;
            }
            std::thread::sleep(pause);
            response = self.send_once(deadline)?;
        }

        let status = response.status();
        match status.as_u16() {
            200..=299 => {
                let mut answer = String::new();
                let _ = response
                    .into_body()
                    .into_reader()
                    .take(64)
                    .read_to_string(&mut answer);
                Ok(answer)
            }
            401 | 403 => Err(format!("HTTP {status}; check the URL's login or token")),
            300..=399 | 404 | 410 => Err(format!("HTTP {status}; check the URL")),
            _ => Err(format!("HTTP {status}")),
        }
    }

    fn send_once(&self, deadline: Deadline) -> Result<Response<Body>, String> {
        let timeout = deadline.time_left().min(REQUEST_TIMEOUT);
        let mut request = client(timeout).post(self.url.as_str());
        for &(name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(authorization) = basic_authorization(&self.url) {
            request = request.header("Authorization", authorization);
        }
        request
            .send(&self.body)
            .map_err(|error| network::without_url(error, &self.url))
    }
}

/// The `Retry-After` of a service that is too busy.
fn requested_pause(response: &Response<Body>) -> Option<Duration> {
    if !matches!(response.status().as_u16(), 429 | 503) {
        return None;
    }
    let seconds = response.headers().get("retry-after")?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

/// ureq would send the URL's login as it is written, with its percent-encoding still in it.
fn basic_authorization(url: &Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password()?);
    let decoded: Vec<u8> = percent_decode_str(&login).collect();
    Some(format!("Basic {}", BASE64_STANDARD.encode(decoded)))
}

/// It follows no redirect, which would turn the POST into a GET that succeeds and says nothing.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but lettre uses it too and it is quick to build"
)]
fn client(timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_global(Some(timeout))
        .user_agent(concat!("nightkit-deadman/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .into()
}
