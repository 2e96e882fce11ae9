//! What HTTP and SMTP share.

use nightkit_core::model::config::ChannelKind;
use nix::sys::signal::{SigSet, Signal};
use url::Url;

use crate::wording::quote;

pub fn parse_url(kind: ChannelKind, url: &str) -> Result<Url, String> {
    kind.check_scheme(url)?;
    let url = Url::parse(url.trim()).map_err(|error| format!("the URL cannot be read: {error}"))?;
    if !url.has_host() {
        return Err("the URL names no host".into());
    }
    Ok(url)
}

/// Once `--progress` has run, SIGCHLD has a handler, and the end of another channel's command would
/// break off a read on this thread's socket.
pub fn block_child_signal() {
    let _ = SigSet::from(Signal::SIGCHLD).thread_block();
}

/// A library's or a server's error, without any part of the URL that it may quote.
pub fn without_url(error: impl std::fmt::Display, url: &Url) -> String {
    let parts = [
        Some(url.as_str()),
        Some(url.path()),
        url.query(),
        url.password(),
        Some(url.username()),
        url.host_str(),
    ];
    let mut message = error.to_string();
    for part in parts.into_iter().flatten() {
        if part.len() > 1 {
            message = message.replace(part, "[hidden]");
        }
    }
    quote(&message)
}
