//! The ways that a page can go.

mod email;
mod http;
mod program;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nightkit_core::config::{Channel, ChannelKind};
use nightkit_core::process::Signal;
use nightkit_core::text;
use nix::sys::signal::SigSet;
use url::Url;

use crate::errands::{Deadline, Done, Errands};
use crate::page::Page;
use email::Email;
pub use http::Ping;

/// What is wrong with each channel that could not carry a page from this environment. It sends nothing.
pub fn faults(channels: &[Channel]) -> Vec<String> {
    Pager::all(channels, ".".as_ref(), None).iter().filter_map(Pager::fault).collect()
}

/// One receiver of pages.
pub struct Pager {
    /// What the memory knows it by, wherever it stands in the config.
    pub key: String,
    /// What a message calls it.
    name: String,
    route: Result<Route, String>,
}

#[derive(Clone)]
enum Route {
    Http(ChannelKind, Url),
    Email(Box<Email>),
    Desktop(PathBuf),
    Command { line: String, folder: PathBuf },
}

impl Pager {
    /// Every channel once, and `--exec`. A channel's command runs in `root`, and `--exec` in the current folder.
    pub fn all(channels: &[Channel], root: &Path, exec: Option<&str>) -> Vec<Self> {
        let configured = channels.iter().zip(1..).map(|(it, number)| Self {
            key: text::digest(serde_json::json!([it.kind.word(), it.url, it.url_env, it.to, it.run]).to_string()),
            name: format!("channel {number} ({})", it.kind.word()),
            route: Route::of(it, root),
        });
        let given = exec.map(|line| Self {
            key: text::digest(line),
            name: "--exec".into(),
            route: Ok(Route::Command { line: line.into(), folder: ".".into() }),
        });
        let mut seen = HashSet::new();
        configured.chain(given).filter(|pager| seen.insert(pager.key.clone())).collect()
    }

    /// Why it cannot work, as far as can be known without sending.
    pub fn fault(&self) -> Option<String> {
        self.route.as_ref().err().map(|why| format!("{} cannot be paged: {why}", self.name))
    }

    pub fn send<R>(&self, page: Page, errands: &mut Errands<R>, receipt: R) {
        let route = self.route.clone();
        errands.begin(format!("page {}", self.name), receipt, move |deadline| route?.carry(&page, deadline));
    }
}

impl Route {
    fn of(channel: &Channel, root: &Path) -> Result<Self, String> {
        let url = match (&channel.url, &channel.url_env) {
            (Some(url), _) => Some(parse_url(channel.kind, url)?),
            (_, Some(name)) => {
                let url = std::env::var(name).ok().filter(|url| !url.trim().is_empty());
                let url =
                    url.ok_or_else(|| format!("${name} is not set; set it here (cron has its own environment)"))?;
                Some(parse_url(channel.kind, &url).map_err(|why| format!("in ${name}, {why}"))?)
            }
            _ => None,
        };
        Ok(match channel.kind {
            ChannelKind::Email => Self::Email(Email::of(channel, url)?.into()),
            ChannelKind::Desktop => Self::Desktop(program::find(program::DESKTOP)?),
            ChannelKind::Command => {
                Self::Command { line: channel.run.clone().ok_or("it needs `run`")?, folder: root.into() }
            }
            kind => Self::Http(kind, url.ok_or("it needs `url` or `url_env`")?),
        })
    }

    fn carry(&self, page: &Page, deadline: Deadline) -> Done {
        match self {
            Self::Http(kind, url) => http::page(*kind, url, page, deadline),
            Self::Email(email) => email.send(page, deadline),
            Self::Desktop(program) => program::desktop(program, page, deadline),
            Self::Command { line, folder } => program::shell(line, folder, page, deadline),
        }
    }
}

fn parse_url(kind: ChannelKind, url: &str) -> Result<Url, String> {
    kind.check_scheme(url)?;
    let url = Url::parse(url.trim()).map_err(|error| format!("the URL cannot be read: {error}"))?;
    if url.has_host() { Ok(url) } else { Err("the URL names no host".into()) }
}

/// Once a probe has run, SIGCHLD has a handler, and the end of another channel's command would break off a read on
/// this thread's socket.
fn ignore_children() {
    let _ = SigSet::from(Signal::SIGCHLD).thread_block();
}

/// A library's or a server's words, without any part of the URL that they may quote.
fn without_url(words: &str, url: &Url) -> String {
    let parts =
        [Some(url.as_str()), Some(url.path()), url.query(), url.password(), Some(url.username()), url.host_str()];
    let parts = parts.into_iter().flatten().filter(|part| part.len() > 1);
    crate::page::quote(&parts.fold(words.into(), |words: String, part| words.replace(part, "[hidden]")))
}

/// Text for a reader that takes `&`, `<` and `>` as markup.
fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
