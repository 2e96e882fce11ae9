//! Secrets that the name before them gives away, as in `API_KEY=…`, `"password": "…"` and
//! `Bearer …`.

use std::ops::Range;

use super::words::{self, is_one_of};

/// The ends of names that promise a secret. `PGPASSWORD` has no joint, so they need none.
const SECRET_ENDINGS: [&str; 6] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "apikey",
    "authorization",
];
/// Last words of names that often hold a secret, and often something else.
const DOUBTFUL_WORDS: [&str; 7] = [
    "auth",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "pass",
    "pwd",
];
/// What makes a key a secret one, where `primary_key` and `cache_key` are not.
const SECRET_KINDS_OF_KEY: [&str; 14] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "signing",
    "subscription",
];
const PUBLIC_KINDS_OF_KEY: [&str; 8] = [
    "cache",
    "foreign",
    "idempotency",
    "partition",
    "primary",
    "public",
    "publishable",
    "sort",
];
/// What may stand between `Authorization:` and the secret.
const SCHEMES: [&str; 4] = ["Basic ", "Bearer ", "Token ", "Bot "];
/// A quoted value with one of these is a message about a secret, such as a form's.
const WORDS_OF_MESSAGES: [&str; 10] = [
    "a", "be", "enter", "invalid", "is", "must", "not", "the", "too", "your",
];
/// How many bytes of a value are enough to judge it by. The limit keeps the time linear.
const SAMPLE: usize = 128;
/// A shorter value of a variable would mask ordinary text wherever it stands.
const SHORTEST_TOKEN: usize = 8;
const SHORTEST_PASSWORD: usize = 4;

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Promise {
    /// `password`, `api_key`, `NPM_TOKEN`: even a word may be the secret.
    Secret,
    /// `token`, `auth`: a secret, unless it is words or a number.
    Likely,
    /// `SECRET_KEY_BASE`, `MAX_TOKENS`: a secret only if it looks generated.
    Possible,
}

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// `NAME=value`, or quotes: it is meant letter for letter.
    Literal,
    /// `name: value`, `name = value`: it may be prose or code.
    Loose,
    /// `name value`: it is most likely prose.
    Space,
}

struct Value<'a> {
    /// The text from the value's first character on.
    onward: &'a str,
    tie: Tie,
    quote: Option<char>,
    is_in_url: bool,
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut read_to = 0;
    for place in words::places(text) {
        if place.start < read_to {
            continue;
        }
        let name = &text[place.clone()];
        let is_in_url = text[..place.start].ends_with(['?', '&']);
        let Some(value) = Value::after(name, &text[place.end..], is_in_url) else {
            continue;
        };
        let promise = if is_in_url && is_one_of(name, &["key", "sig", "X-Amz-Signature"]) {
            Some(Promise::Likely)
        } else {
            promise_of(name)
        };
        if promise.is_some_and(|promise| value.is_secret(name, promise)) {
            let start = text.len() - value.onward.len();
            read_to = start + value.within(usize::MAX).len();
            found.push(start..read_to);
        }
    }
    found
}

/// Whether a variable's value is to be masked wherever it stands. A word or a number never is,
/// whatever its name.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    if name.contains("WEBHOOK") || name.contains("PAGER_URL") {
        return value.contains("://");
    }
    if value.len() < SHORTEST_TOKEN || words::is_number(value) || words::is_stand_in(value) {
        return false;
    }
    match promise_of(&name) {
        Some(Promise::Secret) => words::parts(value).count() > 2 || !words::is_ordinary(value),
        Some(Promise::Likely) => !words::is_ordinary(value),
        Some(Promise::Possible) => words::looks_generated(value),
        None => false,
    }
}

fn promise_of(name: &str) -> Option<Promise> {
    let (mut before_last, mut last) = ("", "");
    for part in words::parts(name) {
        (before_last, last) = (last, part);
    }
    let is_variable = !name.contains(|letter: char| letter.is_ascii_lowercase());
    let is_key = is_one_of(last, &["key"]);
    let is_token = ends_with(last, "token");

    if SECRET_ENDINGS.iter().any(|ending| ends_with(last, ending))
        || is_key && is_one_of(before_last, &SECRET_KINDS_OF_KEY)
        || is_variable && !before_last.is_empty() && is_one_of(last, &["pass", "pwd"])
    {
        return Some(Promise::Secret);
    }
    if is_key && is_one_of(before_last, &PUBLIC_KINDS_OF_KEY) || name == "PASS" || name == "PWD" {
        return None;
    }
    if is_token || is_key && is_variable || is_one_of(last, &DOUBTFUL_WORDS) {
        return Some(Promise::Likely);
    }
    let mentions_secret = words::parts(name).any(|part| {
        is_one_of(part, &["secret", "secrets", "password"])
            || is_variable && is_one_of(part, &["key", "keys", "token", "tokens"])
    });
    mentions_secret.then_some(Promise::Possible)
}

fn ends_with(word: &str, ending: &str) -> bool {
    let start = word.len().saturating_sub(ending.len());
    word[start..].eq_ignore_ascii_case(ending)
}

impl<'a> Value<'a> {
    /// The value that `rest` gives to the `name` before it.
    fn after(name: &str, rest: &'a str, is_in_url: bool) -> Option<Self> {
        let (mut tie, mut onward) = tie_at(rest)?;
        if name.eq_ignore_ascii_case("authorization") {
            onward = without_scheme(onward);
        }
        let unescaped = onward.strip_prefix('\\').unwrap_or(onward);
        let quote = unescaped
            .chars()
            .next()
            .filter(|sign| "\"'`".contains(*sign));
        if let Some(quote) = quote {
            onward = without_scheme(&unescaped[1..]);
            if quote != '`' && tie == Tie::Loose {
                tie = Tie::Literal;
            }
        }
        if tie == Tie::Space && name.starts_with("--") {
            tie = Tie::Loose;
        }
        Some(Self {
            onward,
            tie,
            quote,
            is_in_url,
        })
    }

    /// The value, as far as it lies in the next `most` bytes.
    fn within(&self, most: usize) -> &'a str {
        let text = &self.onward[..self.onward.floor_char_boundary(most)];
        let is_end = |sign: char| match self.quote {
            Some(quote) => sign == quote || sign.is_control(),
            None if self.is_in_url && sign == '&' => true,
            None => sign.is_whitespace() || sign.is_control() || "\"'`\\".contains(sign),
        };
        let value = text.split(is_end).next().unwrap_or_default();
        match self.quote {
            Some(_) => value.trim_end_matches('\\'),
            None => value.trim_end_matches([',', ';', ':', '.', ')', ']', '}']),
        }
    }

    fn is_secret(&self, name: &str, promise: Promise) -> bool {
        let value = self.within(SAMPLE);
        if value.len() < SHORTEST_PASSWORD || words::is_stand_in(value) || self.is_code(name) {
            return false;
        }
        let is_prose = value.contains(' ');
        match (promise, self.tie) {
            (Promise::Secret, Tie::Literal) => {
                let mut spoken = value.split(' ');
                !(is_prose && spoken.any(|word| is_one_of(word, &WORDS_OF_MESSAGES)))
            }
            _ if is_prose => false,
            (Promise::Secret, Tie::Loose) => !words::is_ordinary(value),
            (Promise::Likely, Tie::Literal | Tie::Loose) => {
                value.len() >= SHORTEST_TOKEN && !words::is_ordinary(value)
            }
            (Promise::Possible, Tie::Space) => false,
            (Promise::Possible, _) | (_, Tie::Space) => words::looks_generated(value),
        }
    }

    /// Whether it is an expression, as in `login(password=new_password)` or `token = next(x)`.
    fn is_code(&self, name: &str) -> bool {
        let is_variable = !name.contains(|letter: char| letter.is_ascii_lowercase());
        if self.quote.is_some() || self.is_in_url || is_variable && self.tie == Tie::Literal {
            return false;
        }
        let sample = &self.onward[..self.onward.floor_char_boundary(SAMPLE)];
        let sample = sample.trim_start_matches(['&', '*']);
        let length = words::count(sample.as_bytes(), |byte| {
            byte.is_ascii_alphanumeric() || b"_.".contains(&byte)
        });
        let (identifier, rest) = sample.split_at(length);
        let is_whole = rest.is_empty() || rest.starts_with(char::is_whitespace);
        let is_reference =
            is_whole && (identifier.contains(['_', '.']) || self.tie != Tie::Literal);
        let goes_on_as_code = ["(", ")", "[", "<", ",", "::", "!(", "!["]
            .iter()
            .any(|sign| rest.starts_with(sign));
        let is_call = self.tie != Tie::Literal && rest.starts_with('(');
        is_call || words::is_ordinary(identifier) && (is_reference || goes_on_as_code)
    }
}

/// The tie with which `text` begins, and what follows it.
fn tie_at(text: &str) -> Option<(Tie, &str)> {
    if let Some(rest) = text.strip_prefix('=')
        && !rest.starts_with(['=', '>', ' '])
    {
        return Some((Tie::Literal, rest));
    }
    // The name may have been in quotes or brackets.
    let after_name = text.trim_start_matches(['\\', '"', '\'', ']']);
    let spaced = after_name.trim_start_matches([' ', '\t']);
    if spaced.starts_with("::") || spaced.starts_with("==") {
        return None;
    }
    for sign in ["=>", ":=", "=", ":", "is "] {
        if let Some(rest) = spaced.strip_prefix(sign) {
            return Some((Tie::Loose, rest.trim_start_matches([' ', '\t'])));
        }
    }
    text.strip_prefix(' ').map(|rest| (Tie::Space, rest))
}

fn without_scheme(value: &str) -> &str {
    for scheme in SCHEMES {
        if let Some((start, rest)) = value.split_at_checked(scheme.len())
            && start.eq_ignore_ascii_case(scheme)
        {
            return rest;
        }
    }
    value
}
