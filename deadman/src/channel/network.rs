//! What HTTP and SMTP share.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use nightkit_core::model::config::ChannelKind;
use nix::sys::signal::{SigSet, Signal};
use percent_encoding::percent_decode_str;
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

/// The value of a channel's variable.
pub fn variable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).unwrap_or_default();
    if value.trim().is_empty() {
        return Err(format!(
            "${name} is not set; set it here (cron has its own environment)"
        ));
    }
    Ok(value.trim().to_owned())
}

/// The URL in the variable `name`.
pub fn url_in(kind: ChannelKind, name: &str) -> Result<Url, String> {
    parse_url(kind, &variable(name)?).map_err(|why| format!("in ${name}, {why}"))
}

/// Once `--progress` has run, SIGCHLD has a handler, and the end of another channel's command would
/// break off a read on this thread's socket.
pub fn block_child_signal() {
    let _ = SigSet::from(Signal::SIGCHLD).thread_block();
}

/// The URL's login as HTTP's basic scheme has it. ureq would send it as it is written, with its
/// percent-encoding still in it.
pub fn encoded_login(url: &Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password()?);
    let decoded: Vec<u8> = percent_decode_str(&login).collect();
    Some(BASE64_STANDARD.encode(decoded))
}

/// A library's or a server's error, without any part of the URL that it may quote.
pub fn without_url(error: impl std::fmt::Display, url: &Url) -> String {
    let mut message = error.to_string();
    for part in private_parts(url) {
        message = message.replace(&part, "[hidden]");
    }
    quote(&message)
}

/// The longest come first. Each is there as it is written, and decoded.
fn private_parts(url: &Url) -> Vec<String> {
    /// A shorter piece, such as `api` or `me`, is no secret and is part of many words.
    const SHORTEST_PIECE: usize = 6;
    let query = url.query().unwrap_or_default();
    let mut written = vec![url.as_str(), url.path(), query];
    written.extend(url.password());
    written.extend(url.host_str());
    written.retain(|part| part.len() > 1);

    let pieces = url.path().split('/').chain(query.split(['&', '=']));
    let pieces = pieces.chain([url.username()]);
    written.extend(pieces.filter(|piece| piece.len() >= SHORTEST_PIECE));

    let mut parts = Vec::from_iter(encoded_login(url));
    for part in written {
        parts.push(part.to_owned());
        parts.push(percent_decode_str(part).decode_utf8_lossy().into_owned());
    }
    parts.sort_by_key(|part| Reverse(part.len()));
    parts.dedup();
    parts
}
