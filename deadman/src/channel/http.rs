//! The channels that are one POST: webhook, Slack, Discord and ntfy, and the ping.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use nightkit_core::Error;
use nightkit_core::base::text;
use nightkit_core::model::config::ChannelKind;
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Body, Proxy};
use url::Url;

use super::{network, proxy};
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

/// How many bytes of an answer are read.
const ANSWER_LIMIT: u64 = 4096;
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
        let answer = start_of_body(response);
        if status.is_success() {
            return Ok(answer);
        }
        // A web page's markup would bury the advice, and says nothing that the status does not.
        let reason = if answer.trim_start().starts_with('<') {
            String::new()
        } else {
            text::in_brackets(&network::without_url(answer.trim(), &self.url))
        };
        let advice = match status.as_u16() {
            401 | 403 => "; check the URL's login or token",
            300..=399 | 404 | 410 => "; check the URL",
            _ => "",
        };
        Err(format!("HTTP {status}{reason}{advice}"))
    }

    fn send_once(&self, deadline: Deadline) -> Result<Response<Body>, String> {
        let timeout = deadline.time_left().min(REQUEST_TIMEOUT);
        let (proxy, route) = match proxy::for_url(&self.url)? {
            Some(named) => (
                Some(named.proxy),
                format!(", through the proxy of ${}", named.variable),
            ),
            None => (None, String::new()),
        };
        let mut request = client(timeout, proxy).post(self.url.as_str());
        for &(name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(login) = network::encoded_login(&self.url) {
            request = request.header("Authorization", format!("Basic {login}"));
        }
        request
            .send(&self.body)
            .map_err(|error| network::without_url(error, &self.url) + &route)
    }
}

/// As much as arrives in time. The status has already told whether the page was taken.
fn start_of_body(response: Response<Body>) -> String {
    let mut body = Vec::new();
    let reader = response.into_body().into_reader();
    let _ = reader.take(ANSWER_LIMIT).read_to_end(&mut body);
    String::from_utf8_lossy(&body).into_owned()
}

/// The `Retry-After` of a service that is too busy.
fn requested_pause(response: &Response<Body>) -> Option<Duration> {
    if !matches!(response.status().as_u16(), 429 | 503) {
        return None;
    }
    let seconds = response.headers().get("retry-after")?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

/// It follows no redirect, which would turn the POST into a GET that succeeds and says nothing.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but lettre uses it too and it is quick to build"
)]
fn client(timeout: Duration, proxy: Option<Proxy>) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(proxy)
        .timeout_global(Some(timeout))
        .user_agent(concat!("nightkit-deadman/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .into()
}
