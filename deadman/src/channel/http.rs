//! One HTTP request, and the channels that are no more than that: webhook, Slack, Discord and ntfy,
//! and the ping.

use std::fmt;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use nightkit_core::Error;
use nightkit_core::base::text;
use nightkit_core::model::config::ChannelKind;
use serde_json::{Value, json};
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Body, Proxy, RequestBuilder};
use url::Url;

use super::{network, proxy};
use crate::deliveries::{Deadline, Deliveries, DeliveryResult};
use crate::notification::Notification;
use crate::wording::{cut_with_a_note, escape_markup};

// The limits are held in bytes, which is never more characters however a service counts them.
const SLACK_LIMIT: usize = 4000;
const DISCORD_LIMIT: usize = 2000;
/// ntfy turns a message past 4,096 bytes into an attachment, or refuses it.
const NTFY_LIMIT: usize = 4000;
/// What tells the kit's own messages from the person's, where both share a topic.
pub const NTFY_TITLE: &str = "deadman";
/// Discord's flag that keeps a link from growing a preview.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

/// How many bytes of an answer are read, where its status tells all, and where it holds messages.
const SHORT_ANSWER: u64 = 4096;
const LONG_ANSWER: u64 = 16 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// How often in one look a service that names a pause is asked again.
const RETRIES: usize = 2;
/// The time that must be left after a pause for another request to be worth it.
const TIME_TO_RETRY: Duration = Duration::from_secs(2);

pub fn webhook(url: Url, notification: &Notification) -> Request {
    let body = json!({
        "event": notification.kind,
        "project": notification.project,
        "host": notification.host,
        "text": notification.text(),
    });
    Request::json(url, &body)
}

pub fn slack(url: Url, notification: &Notification) -> Request {
    let text = escape_markup(&notification.text());
    let body = json!({
        "text": text::clip(&text, SLACK_LIMIT),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    });
    Request::json(url, &body)
}

pub fn discord(mut url: Url, notification: &Notification) -> Request {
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
    Request::json(url, &body)
}

pub fn ntfy(url: Url, notification: &Notification) -> Request {
    let priority = if notification.kind.is_urgent() {
        "high"
    } else {
        "default"
    };
    let mut request = Request::text(url, cut_with_a_note(&notification.text(), NTFY_LIMIT));
    request.headers.push(("Title", NTFY_TITLE));
    request.headers.push(("Priority", priority));
    request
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
        let request = Request::text(url, alarm.unwrap_or_default());
        deliveries.start("ping", move |deadline| {
            // Healthchecks answers 200 to a ping that it drops, and says so only in the body.
            match request.answer(deadline, SHORT_ANSWER)?.trim() {
                "OK (not found)" => Err("the service knows no such check; check the URL".into()),
                "OK (rate limited)" => Err("the service dropped it; look less often".into()),
                _ => Ok(()),
            }
        });
    }
}

/// Why a request came to nothing, in words that hold no URL.
pub enum Failure {
    /// The service said no, and will again.
    Refused(String),
    /// It is down, busy or not itself.
    Unreachable(String),
}

impl Failure {
    pub fn nonsense(service: &str) -> Self {
        Self::Unreachable(format!("the answer is not that of {service}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Refused(why) | Self::Unreachable(why)) = self;
        out.write_str(why)
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.to_string()
    }
}

/// A POST, or with no body a GET.
pub struct Request {
    url: Url,
    headers: Vec<(&'static str, &'static str)>,
    body: Option<String>,
}

/// What a service has answered.
struct Answer {
    status: StatusCode,
    /// As much of it as was wanted and arrived in time.
    body: String,
    /// How long a service that is too busy asks to be left alone.
    pause: Option<Duration>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self {
            url,
            headers: Vec::new(),
            body: None,
        }
    }

    pub fn json(url: Url, body: &Value) -> Self {
        Self {
            url,
            headers: vec![("Content-Type", "application/json")],
            body: Some(body.to_string()),
        }
    }

    fn text(url: Url, body: String) -> Self {
        Self {
            url,
            headers: vec![("Content-Type", "text/plain; charset=utf-8")],
            body: Some(body),
        }
    }

    pub fn send(&self, deadline: Deadline) -> DeliveryResult {
        self.answer(deadline, SHORT_ANSWER)?;
        Ok(())
    }

    pub fn long_answer(&self, deadline: Deadline) -> Result<String, Failure> {
        self.answer(deadline, LONG_ANSWER)
    }

    /// Gives up to `limit` bytes of the answer. Only a refusal that names a pause is tried again
    /// here: after any other failure the page may have arrived, and the next look is soon enough.
    fn answer(&self, deadline: Deadline, limit: u64) -> Result<String, Failure> {
        network::block_child_signal();
        let send = || {
            self.send_once(deadline, limit)
                .map_err(Failure::Unreachable)
        };
        let mut answer = send()?;
        for _ in 0..RETRIES {
            let Some(pause) = answer.pause else {
                break;
            };
            if pause >= deadline.time_left().saturating_sub(TIME_TO_RETRY) {
                break;
            }
            std::thread::sleep(pause);
            answer = send()?;
        }
        if answer.status.is_success() {
            return Ok(answer.body);
        }
        Err(self.failure(&answer))
    }

    fn failure(&self, Answer { status, body, .. }: &Answer) -> Failure {
        // A web page's markup would bury the advice, and says nothing that the status does not.
        let reason = if body.trim_start().starts_with('<') {
            String::new()
        } else {
            text::in_brackets(&network::without_url(body.trim(), &self.url))
        };
        let advice = match status.as_u16() {
            401 | 403 => "; check the URL's login or token",
            300..=399 | 404 | 410 => "; check the URL",
            409 if self.url.path().ends_with("/getUpdates") => {
                "; another program reads this bot's messages, so give the night a bot of its own"
            }
            _ => "",
        };
        let why = format!("HTTP {status}{reason}{advice}");
        if status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS {
            Failure::Unreachable(why)
        } else {
            Failure::Refused(why)
        }
    }

    fn send_once(&self, deadline: Deadline, limit: u64) -> Result<Answer, String> {
        let timeout = deadline.time_left().min(REQUEST_TIMEOUT);
        let (proxy, route) = match proxy::for_url(&self.url)? {
            Some(named) => (
                Some(named.proxy),
                format!(", through the proxy of ${}", named.variable),
            ),
            None => (None, String::new()),
        };
        let client = client(timeout, proxy);
        let url = self.url.as_str();
        let response = match &self.body {
            Some(body) => self.with_headers(client.post(url)).send(body),
            None => self.with_headers(client.get(url)).call(),
        };
        match response {
            Ok(response) => Ok(Answer::read(response, limit)),
            Err(error) => Err(network::without_url(error, &self.url) + &route),
        }
    }

    fn with_headers<B>(&self, mut request: RequestBuilder<B>) -> RequestBuilder<B> {
        for &(name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(login) = network::encoded_login(&self.url) {
            request = request.header("Authorization", format!("Basic {login}"));
        }
        request
    }
}

impl Answer {
    fn read(response: Response<Body>, limit: u64) -> Self {
        let status = response.status();
        let header = response.headers().get("retry-after");
        let seconds: Option<f64> = header.and_then(|value| value.to_str().ok()?.parse().ok());

        let limit = if status.is_success() {
            limit
        } else {
            SHORT_ANSWER
        };
        let mut body = Vec::new();
        let reader = response.into_body().into_reader();
        let _ = reader.take(limit).read_to_end(&mut body);
        let body = String::from_utf8_lossy(&body).into_owned();

        let mut pause = None;
        if matches!(status.as_u16(), 429 | 503)
            && let Some(seconds) = seconds.or_else(|| telegrams_pause(&body))
        {
            pause = Duration::try_from_secs_f64(seconds).ok();
        }
        Self {
            status,
            body,
            pause,
        }
    }
}

/// The Bot API names its pause in the body.
fn telegrams_pause(body: &str) -> Option<f64> {
    let refusal: Value = serde_json::from_str(body).ok()?;
    refusal["parameters"]["retry_after"].as_f64()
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
