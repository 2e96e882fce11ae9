//! Masking secrets in text that is about to be stored or shown.

use std::ffi::OsStr;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::text::pattern;

/// A variable whose name has one of these in it is taken to hold a secret.
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "WEBHOOK", "PAGER_URL"];
/// A shorter value, such as `true`, would mask ordinary words.
const SHORTEST_SECRET: usize = 8;

/// What looks like a key or a password. The groups are the text around it, which stays.
static LOOKS_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        // A key that its provider's prefix gives away.
        r"\b(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AIza|AKIA)[\w-]{12,}",
        // A value after words that announce a secret.
        r"|(?i:(bearer |[?&](?:api_?)?key=|(?:password|secret|token)=|api-key: ",
        r"|hooks\.slack\.com/|/api/webhooks/))[\w.~+/-]{8,}",
        // The password of a URL.
        r"|(://[^\s/:@]+:)[^\s/@]+(@)"
    ))
});
/// Every match of [`LOOKS_SECRET`] has one of these, in lower case. Looking for them is far quicker
/// than the pattern, which shows in a long log.
const HINTS: [&str; 9] = [
    "key: ", "sk-", "_", "xox", "aiza", "akia", "bearer ", "=", "://",
];

static SECRET_VALUES: LazyLock<Vec<String>> = LazyLock::new(secret_values_of_environment);

/// Masks the values of this process's secret-looking variables, and what looks like a key or a
/// password.
pub fn mask(text: &str) -> String {
    let mut masked = mask_what_looks_secret(text);
    for value in SECRET_VALUES.iter() {
        masked = masked.replace(value, "[secret]");
    }
    masked
}

/// As [`mask`], whatever the environment holds.
pub(crate) fn mask_what_looks_secret(text: &str) -> String {
    let lower_case = text.to_ascii_lowercase();
    if !HINTS.iter().any(|hint| lower_case.contains(hint)) {
        return text.to_owned();
    }
    LOOKS_SECRET
        .replace_all(text, "$1$2[secret]$3")
        .into_owned()
}

fn secret_values_of_environment() -> Vec<String> {
    let mut values = Vec::new();
    for (name, value) in std::env::vars_os() {
        if is_secret_name(&name)
            && let Ok(value) = value.into_string()
            && value.len() >= SHORTEST_SECRET
        {
            values.push(value);
        }
    }
    values
}

fn is_secret_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_passwords_are_masked() {
        let text =
            mask("bad key sk-ant-0123456789abcdef at https://me:hunter2@db/x?key=abcdefgh12");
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
                mask(&format!("{start}0123456789abc")).ends_with("[secret]"),
                "{start}"
            );
        }
    }

    #[test]
    fn a_variable_is_secret_by_its_name_in_any_letter_case() {
        assert!(is_secret_name("npm_token".as_ref()));
        assert!(is_secret_name("OPENAI_API_KEY".as_ref()));
        assert!(!is_secret_name("HOME".as_ref()));
    }
}
