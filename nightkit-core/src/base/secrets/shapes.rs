//! Secrets that their own shape gives away.

use std::ops::Range;

use super::words;

/// How the keys of well-known services begin.
#[rustfmt::skip]
const KEY_PREFIXES: [&str; 41] = [
    "sk-", "xai-", "gsk_", "hf_", "pplx-", "r8_",                         // models
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", // forges
    "npm_", "pypi-", "dckr_pat_",                                         // registries
    "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "dop_v1_", "hvs.", "sbp_", // clouds
    "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "shpat_",   // payments
    "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "SG.", "tk_",   // messages
    "lin_api_", "AGE-SECRET-KEY-",
];
const SHORTEST_KEY_BODY: usize = 12;
const LONG_KEY_BODY: usize = 16;
/// Whoever knows what follows one of these in a URL can post there.
const WEBHOOK_PLACES: [&str; 5] = [
    "hooks.slack.com/",
    "/api/webhooks/",
    "api.telegram.org/bot",
    "hc-ping.com/",
    ".webhook.office.com/",
];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = keys(text);
    found.extend(url_passwords(text));
    found.extend(webhooks(text));
    found.extend(private_keys(text));
    found
}

fn keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut read_to = 0;
    for word in words::places(text) {
        // A key may have dots in it, so the words between them are read as one.
        if word.start < read_to {
            continue;
        }
        let rest = &text[word.start..];
        let length = words::count(rest.as_bytes(), |byte| {
            words::is_word_byte(byte) || byte == b'.'
        });
        read_to = word.start + length;
        let candidate = rest[..length].trim_end_matches('.');
        if let Some(offset) = start_of_key(candidate) {
            found.push(word.start + offset..word.start + candidate.len());
        }
    }
    found
}

/// A key may be joined to what stands before it, as in `...sk-…`.
fn start_of_key(word: &str) -> Option<usize> {
    /// How much of a key is enough to know it by.
    const SAMPLE: usize = 256;
    let after_joints = word.match_indices(['-', '.']).map(|(at, _)| at + 1);
    std::iter::once(0)
        .chain(after_joints)
        .take_while(|start| word.len() - start > SHORTEST_KEY_BODY)
        .find(|&start| is_key(&word[start..word.len().min(start + SAMPLE)]))
}

fn is_key(word: &str) -> bool {
    let is_web_token = word.starts_with("eyJ") && word.contains(".eyJ");
    let body = KEY_PREFIXES
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix));
    is_web_token || body.is_some_and(is_body_of_key)
}

fn is_body_of_key(body: &str) -> bool {
    let is_unbroken = body.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_long = body.len() >= LONG_KEY_BODY;
    words::looks_generated(body) || is_long && (is_unbroken || !words::is_ordinary(body))
}

/// The password in `scheme://user:password@host`, or a token that stands there alone.
fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        let length = words::count(&text.as_bytes()[start..], |byte| {
            !byte.is_ascii_whitespace() && !b"/\"'<>".contains(&byte)
        });
        let Some((login, _host)) = text[start..start + length].rsplit_once('@') else {
            continue;
        };
        let secret = match login.split_once(':') {
            Some((_user, password)) if !words::is_stand_in(password) => password,
            None if words::looks_generated(login) => login,
            _ => continue,
        };
        let end = start + login.len();
        found.push(end - secret.len()..end);
    }
    found
}

fn webhooks(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for place in WEBHOOK_PLACES {
        let mut read_to = 0;
        for (at, _) in text.match_indices(place) {
            if at < read_to {
                continue;
            }
            let start = at + place.len();
            let length = words::count(&text.as_bytes()[start..], |byte| {
                words::is_word_byte(byte) || b"/:@".contains(&byte)
            });
            read_to = start + length;
            if !words::is_ordinary(&text[start..read_to]) {
                found.push(start..read_to);
            }
        }
    }
    found
}

/// The lines of base64 under `-----BEGIN … PRIVATE KEY-----`, as far as they go.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    const SHORTEST_LINE: usize = 16;
    let mut found = Vec::new();
    for block in text.split("-----BEGIN ").skip(1) {
        let Some((title, rest)) = block.split_once("-----") else {
            continue;
        };
        if !title.contains("PRIVATE KEY") {
            continue;
        }
        let body = match rest.split_once("-----END") {
            Some((body, _)) => body.trim(),
            None => leading_base64(rest.trim_start()),
        };
        if body.len() >= SHORTEST_LINE && !words::is_ordinary(body) {
            let start = body.as_ptr().addr() - text.as_ptr().addr();
            found.push(start..start + body.len());
        }
    }
    found
}

fn leading_base64(text: &str) -> &str {
    let pieces = text.split_inclusive(char::is_whitespace);
    let base64 = pieces.take_while(|piece| piece.trim().is_empty() || !words::is_ordinary(piece));
    text[..base64.map(str::len).sum()].trim_end()
}
