//! The channels that are one POST: webhook, Slack, Discord and ntfy, and the ping.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use nightkit_core::config::ChannelKind;
use nightkit_core::{Error, text};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::{entities, ignore_children, parse_url, without_url};
use crate::errands::{Deadline, Done, Errands};
use crate::page::Page;

// The limits are held in bytes, which is never more characters however a service counts them.
const SLACK_LIMIT: usize = 4000;
const DISCORD_LIMIT: usize = 2000;
/// ntfy turns a message past 4,096 bytes into an attachment, or refuses it.
const NTFY_LIMIT: usize = 4000;
/// Discord's flag that keeps a link from growing a preview.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

const REQUEST_LIMIT: Duration = Duration::from_secs(15);
/// How often in one look a service that names a pause is asked again.
const RETRIES: usize = 2;

struct Post {
    url: Url,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
}

pub fn page(kind: ChannelKind, url: &Url, page: &Page, deadline: Deadline) -> Done {
    let (mut url, text) = (url.clone(), page.text());
    let post = match kind {
        ChannelKind::Slack => {
            let text = entities(&text);
            let text = text::clip(&text, SLACK_LIMIT);
            Post::json(url, &json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}))
        }
        ChannelKind::Discord => {
            // Otherwise Discord says yes before it has saved the message.
            if !url.query_pairs().any(|(key, _)| key == "wait") {
                url.query_pairs_mut().append_pair("wait", "true");
            }
            Post::json(
                url,
                &json!({"content": fenced(&text), "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS}),
            )
        }
        ChannelKind::Ntfy => {
            let mut post = Post::text(url, text::clip(&text, NTFY_LIMIT).into());
            post.headers
                .extend([("Title", "deadman"), ("Priority", if page.tone.is_urgent() { "high" } else { "default" })]);
            post
        }
        _ => Post::json(url, &json!({"event": page.tone, "project": page.project, "host": page.host, "text": text})),
    };
    post.send(deadline).map(drop)
}

/// A code block, in which Discord reads no Markdown. The text loses its backticks, so that it cannot close the block.
fn fenced(text: &str) -> String {
    format!("```\n{}\n```", text::clip(&text.replace('`', "'"), DISCORD_LIMIT - "```\n\n```".len()))
}

/// The URL that watches the watcher.
pub struct Ping(Url);

impl Ping {
    pub fn to(url: &str) -> nightkit_core::Result<Self> {
        parse_url(ChannelKind::Webhook, url).map(Self).map_err(|why| Error::refused(format!("--ping: {why}")))
    }

    pub fn send<R>(self, alarm: Option<String>, errands: &mut Errands<R>, receipt: R) {
        let Self(mut url) = self;
        if alarm.is_some() {
            url.set_path(&format!("{}/fail", url.path().trim_end_matches('/')));
        }
        let post = Post::text(url, alarm.unwrap_or_default());
        // Healthchecks answers 200 to a ping that it drops, and says so only in the body.
        errands.begin("ping".into(), receipt, move |deadline| match post.send(deadline)?.trim() {
            "OK (not found)" => Err("the service knows no such check; check the URL".into()),
            "OK (rate limited)" => Err("the service dropped it; look less often".into()),
            _ => Ok(()),
        });
    }
}

impl Post {
    fn json(url: Url, body: &Value) -> Self {
        Self { url, headers: vec![("Content-Type", "application/json")], body: body.to_string() }
    }

    fn text(url: Url, body: String) -> Self {
        Self { url, headers: vec![("Content-Type", "text/plain; charset=utf-8")], body }
    }

    /// Gives the start of the answer. Only a refusal that names a pause is tried again here: after any other failure
    /// the page may have arrived, and the next look is soon enough.
    fn send(&self, deadline: Deadline) -> Result<String, String> {
        ignore_children();
        let mut retries = 0..RETRIES;
        loop {
            let request = agent(deadline.left().min(REQUEST_LIMIT)).post(self.url.as_str());
            let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
            let request = login(&self.url).iter().fold(request, |request, it| request.header("Authorization", it));
            let response = request.send(&self.body).map_err(|error| without_url(&error.to_string(), &self.url))?;
            let status = response.status();
            if status.is_success() {
                let mut answer = String::new();
                let _ = response.into_body().into_reader().take(64).read_to_string(&mut answer);
                return Ok(answer);
            }
            let pause = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = pause.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            let fits = |pause: &Duration| *pause < deadline.left().saturating_sub(Duration::from_secs(2));
            match (status.as_u16(), pause.filter(fits)) {
                (429 | 503, Some(pause)) if retries.next().is_some() => std::thread::sleep(pause),
                (401 | 403, _) => return Err(format!("HTTP {status}; check the URL's login or token")),
                (300..=399 | 404 | 410, _) => return Err(format!("HTTP {status}; check the URL")),
                _ => return Err(format!("HTTP {status}")),
            }
        }
    }
}

/// ureq would send the URL's login as it is written, with its percent-encoding still in it.
fn login(url: &Url) -> Option<String> {
    let login: Vec<u8> = percent_decode_str(&format!("{}:{}", url.username(), url.password()?)).collect();
    Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
}

/// It follows no redirect, which would turn the POST into a GET that succeeds and says nothing.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but lettre uses it too and it is quick to build")]
fn agent(timeout: Duration) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder().tls_config(tls.build()).timeout_global(Some(timeout));
    let config = config.user_agent(concat!("nightkit-deadman/", env!("CARGO_PKG_VERSION")));
    config.http_status_as_error(false).max_redirects(0).build().into()
}
