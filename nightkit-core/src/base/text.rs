//! Keeping other people's text as text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;
use std::sync::LazyLock;

use regex_lite::Regex;
use sha2::{Digest, Sha256};

/// Compiles a pattern that is part of the program.
pub fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// Spells out whatever would steer a terminal or reorder a line. Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Turns tabs and line breaks into spaces.
pub fn one_line(text: &str) -> String {
    text.replace("\r\n", " ")
        .replace(['\t', '\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'], " ")
}

/// The first `most` bytes, with an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(most.saturating_sub('…'.len_utf8()))]
    )
    .into()
}

/// `1 task`, `2 tasks`.
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `1 try`, `2 tries`.
pub fn tries(number: u64) -> String {
    if number == 1 {
        "1 try".into()
    } else {
        format!("{number} tries")
    }
}

/// The first `most` of `total` names: `a, b and 3 more`.
pub fn some_of<'a>(names: impl Iterator<Item = &'a str>, most: usize, total: u64) -> String {
    let named: Vec<String> = names
        .take(most)
        .map(|name| one_line(&clip(name, 200)))
        .collect();
    match total.saturating_sub(named.len() as u64) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// ` (words)`, or nothing if there are none.
pub fn in_brackets(words: &str) -> String {
    if words.is_empty() {
        String::new()
    } else {
        format!(" ({words})")
    }
}

/// One word of a shell command, whatever it holds.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-+:=@,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// What a checkpoint says, with letter case, punctuation and times aside. A date with no time may be how far it has come.
pub fn gist(text: &str) -> String {
    static TIMES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(\d{4}-\d\d-\d\d[t ])?\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m\b)?(z\b|[+-]\d\d:?\d\d| utc\b)?|\b\d\d?[ap]m\b",
        )
    });
    let text = text.to_lowercase();
    let text = TIMES.replace_all(&text, " ");
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<&str>>()
        .join(" ")
}

/// Masks the values of this process's secret-looking variables, and what looks like a key or a password.
pub fn without_secrets(text: &str) -> String {
    static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\b(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AIza|AKIA)[\w-]{12,}",
            r"|(?i:(bearer |[?&](?:api_?)?key=|(?:password|secret|token)=|api-key: |hooks\.slack\.com/|/api/webhooks/))[\w.~+/-]{8,}",
            r"|(://[^\s/:@]+:)[^\s/@]+(@)"
        ))
    });
    /// Every match has one of these. Looking for them is far quicker than the pattern, which shows in a long log.
    const SIGNS: [&str; 9] = [
        "key: ", "sk-", "_", "xox", "aiza", "akia", "bearer ", "=", "://",
    ];
    static VALUES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let is_secret = |name: &OsStr| {
            let name = name.to_string_lossy().to_uppercase();
            ["KEY", "TOKEN", "SECRET", "PASSWORD", "WEBHOOK", "PAGER_URL"]
                .iter()
                .any(|it| name.contains(it))
        };
        let values = std::env::vars_os().filter(|(name, _)| is_secret(name));
        values
            .filter_map(|(_, value)| value.into_string().ok())
            .filter(|value| value.len() >= 8)
            .collect()
    });
    let lower = text.to_ascii_lowercase();
    let suspect = SIGNS.iter().any(|sign| lower.contains(sign));
    let text = if suspect {
        SECRETS.replace_all(text, "$1$2[secret]$3").into_owned()
    } else {
        text.into()
    };
    VALUES
        .iter()
        .fold(text, |text, value| text.replace(value, "[secret]"))
}

/// The first 128 bits of the SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(Sha256::new_with_prefix(bytes))
}

pub(crate) fn hex(hasher: Sha256) -> String {
    hasher
        .finalize()
        .iter()
        .take(16)
        .fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gist_drops_times_and_keeps_numbers() {
        assert_eq!(
            gist("2026-12-25T01:00:00Z Step 4, 10200 rows."),
            gist("step 4 (3:15 PM) 10200 rows")
        );
        assert_ne!(gist("1.5 GB"), gist("15 GB"));
        assert_ne!(gist("up to 2024-01-01"), gist("up to 2024-02-01"));
    }

    #[test]
    fn keys_and_passwords_are_masked() {
        let text = without_secrets(
            "bad key sk-ant-0123456789abcdef at https://me:hunter2@db/x?key=abcdefgh12",
        );
        assert_eq!(
            text,
            "bad key [secret] at https://me:[secret]@db/x?key=[secret]"
        );
    }

    #[test]
    fn each_kind_of_key_is_masked_on_its_own() {
        for start in [
            "sk-",
            "ghp_",
            "github_pat_",
            "xoxb-",
            "AIza",
            "AKIA",
            "BEARER ",
            "?token=",
            "password=",
            "X-Api-Key: ",
            "https://hooks.slack.com/",
        ] {
            assert!(
                without_secrets(&format!("{start}0123456789abc")).ends_with("[secret]"),
                "{start}"
            );
        }
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(clip("ééééé", 8), "éé…");
    }
}
