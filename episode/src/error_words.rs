//! What an error's words mean. Wordings change every few weeks, so each pattern is for a family of
//! them.

use std::sync::LazyLock;

use nightkit_core::model::run::Outcome;
use regex::{Regex, RegexBuilder};

use crate::pattern::pattern;

/// The account has no money left, which waiting does not mend.
static NO_MONEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"credit balance|insufficient[ _](quota|credits?|funds|balance)|out of credits|payment required",
        r"|spend(ing)? (limit|cap)|specified api usage limit|billing (details|error|hard limit)"
    ))
});

/// A limit that the person has set on their own spending. Its date is that of the next bill.
static OWN_SPEND_LIMIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"specified api usage limit"));

/// Words that name some limit, if not in a wording that is known.
static ANY_LIMIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(limits?|quotas?|allowance|credits?|usage)\b"));

/// A web page, which comes from something in front of the provider.
static WEB_PAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"<(!doctype|html|head|title|body)\b|just a moment|attention required",
        r"|enable javascript|cf-(chl|mitigated)|blocked by cloudflare"
    ))
});

/// An agent's error, in the form that several print even when they go on to exit with 0.
static API_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\W*\[?API Error\b ?[:(]"));

/// The first that matches decides. A limit comes before a bad login, since an agent may put "Failed
/// to authenticate" before whatever came with a 403.
static WORDINGS: LazyLock<[(Outcome, Regex); 4]> = LazyLock::new(|| {
    let budget =
        r"reached (the )?max(imum)?( number of)? (session )?(turns|budget)|exceeded usd budget";
    let fatal = concat!(
        r"(invalid|incorrect|missing|expired|no) (x-)?api[ _-]?key|api[ _-]?key (is |was )?(not valid|invalid|expired|missing)",
        r"|not logged in|please (run /login|log ?in|sign in|set an auth)|failed to authenticate|authentication[ _](failed|error)",
        r"|invalid authentication|token (has )?(been )?(revoked|expired)|missing environment variable",
        r"|(organization|account) (has been|is) (disabled|suspended)|issue with the selected model",
        r"|token could not be refreshed|your (session|login|credentials?) (has |have )?expired|\b(sign|log) ?in again",
        r"|model[ _]not[ _]found|(unknown|unsupported) model",
        r#"|(the model\b|model:? \S*[\d/"'`-]|models/|model:? (does|is)\b).{0,60}(not exist|not (found|supported))"#
    );
    let limited = concat!(
        r"(hit|reached|exceeded|exhausted|used up|out of) (all of )?your\b.{0,50}\b(limit|quota|capacity|usage|allowance)",
        r"|(hit|reached|exceeded) (the|a|its) (\S+ )?(usage|rate|weekly|daily|monthly) limit|rate limit[:.,].{0,40}\b(retry|wait)",
        r"|(usage|rate|session|weekly|daily|monthly|hour|opus|sonnet)[ _-]limit[ _](has been |was |is )?(reached|exceeded|exhausted|hit|error)",
        r"|exceed.{0,40}rate limit|rate[ -]limited|too many requests|resource[ _](has been )?exhausted|quota (exceeded|exhausted)",
        r"|out of (extra )?usage|\blimit\b.{0,60}\b(resets?|try again) (at |in |on |after )?(\d|[a-z]{3,9} \d)"
    );
    let overloaded = concat!(
        r"\boverloaded(_error| errors?\b|[.!:]|$)|high demand|(is|are) (at|over) capacity|(service|temporarily) unavailable|bad gateway",
        r"|internal server error|gateway time-?out|econn(refused|reset)|enotfound|etimedout|eai_again|fetch failed",
        r"|stream disconnected|error sending request|(api error|unable to connect).{0,40}(connect|timed out|api)|request timed out"
    );
    [
        (Outcome::Budget, budget),
        (Outcome::RateLimited, limited),
        (Outcome::Fatal, fatal),
        (Outcome::Overloaded, overloaded),
    ]
    .map(|(outcome, source)| (outcome, pattern(source)))
});

/// A status counts only where it is plainly given as one: "HTTP 429 is now handled" is not.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:\bstatus(?: code)?|\bapi error|^error|\brejected)[:= (]+([45]\d\d)\b")
});

/// A full context is called a limit too, and no wait lifts it.
static CONTEXT_LIMIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"context( window| length)?( token)? limit"));

/// Whether the words say that the money has run out. One that tells when to retry is a rate limit
/// in disguise.
pub fn is_out_of_money(words: &str) -> bool {
    let words = words.to_lowercase();
    let says_when_to_retry = ["retry in", "retry after", "try again in"]
        .iter()
        .any(|hint| words.contains(hint));
    NO_MONEY.is_match(&words) && !says_when_to_retry
}

pub fn outcome_of_status(status: u64) -> Option<Outcome> {
    match status {
        401..=404 => Some(Outcome::Fatal),
        429 => Some(Outcome::RateLimited),
        408 | 500..=599 => Some(Outcome::Overloaded),
        _ => None,
    }
}

/// What a known wording means, whatever status comes with it.
pub fn outcome_of_wording(words: &str) -> Option<Outcome> {
    let words = words.to_lowercase();
    let words = CONTEXT_LIMIT.replace_all(&words, "context");
    let mut known = WORDINGS.iter();
    let (outcome, _) = known.find(|(_, wordings)| wordings.is_match(&words))?;
    Some(*outcome)
}

pub fn status_in(words: &str) -> Option<u64> {
    STATUS.captures(&words.to_lowercase())?[1].parse().ok()
}

/// Whether a time in these words would be that of a limit's end.
pub fn speaks_of_a_passing_limit(words: &str) -> bool {
    let words = words.to_lowercase();
    let words = CONTEXT_LIMIT.replace_all(&words, "context");
    ANY_LIMIT.is_match(&words) && !OWN_SPEND_LIMIT.is_match(&words)
}

pub fn is_web_page(words: &str) -> bool {
    WEB_PAGE.is_match(&words.to_lowercase())
}

pub fn is_api_error(line: &str) -> bool {
    API_ERROR.is_match(line)
}

/// Whether the words match one of the user's `limit_patterns`.
pub fn is_users_limit(words: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .any(|source| matches_as_text_or_expression(words, source))
}

fn matches_as_text_or_expression(words: &str, source: &str) -> bool {
    if source.trim().is_empty() {
        return false;
    }
    if words.to_lowercase().contains(&source.to_lowercase()) {
        return true;
    }
    let expression = RegexBuilder::new(source).case_insensitive(true).build();
    expression.is_ok_and(|expression| expression.is_match(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_is_read_and_ordinary_failures_are_not() {
        for (wanted, lines) in [
            (
                Some(Outcome::RateLimited),
                &[
                    "5-hour limit reached ∙ resets 3am",
                    "You’ve hit your Opus limit",
                    "You're out of extra usage · resets 1pm",
                    "API Error: Request rejected (429)",
                    "You have reached the usage limit for this period",
                    "Your usage limit is exhausted until 9am",
                    "Rate limit: please retry in 30s",
                    "You've hit your 5-hour limit · run /login to switch accounts",
                    "Rate limit exceeded for the 1M context window",
                ][..],
            ),
            (
                Some(Outcome::Fatal),
                &[
                    "Invalid API key · Fix external API key",
                    "unexpected status 401 Unauthorized",
                ],
            ),
            (
                Some(Outcome::Fatal),
                &[
                    "Your session has expired. Run /login",
                    "The model `gpt-9` does not exist",
                ],
            ),
            (
                Some(Outcome::Fatal),
                &[
                    "The model sonnet does not exist",
                    "Model \"opus\" is not supported",
                ],
            ),
            (
                Some(Outcome::Overloaded),
                &[
                    "API Error: 503 upstream",
                    "API Error: Connection error.",
                    "Overloaded",
                ],
            ),
            (Some(Outcome::Budget), &["Error: Reached max turns (2)"]),
            (
                None,
                &[
                    "HTTP 429 is now handled.",
                    "test rate_limit::resets ... FAILED",
                    "error: no overloaded function fits",
                    "3 failed",
                    "Error: MCP session expired",
                    "I added the rate limit handler with retry, but 2 tests fail",
                    "FieldError: model Order does not exist",
                    "You exceeded your context window token limit",
                ],
            ),
        ] {
            for line in lines {
                let by_status = || outcome_of_status(status_in(line)?);
                assert_eq!(
                    outcome_of_wording(line).or_else(by_status),
                    wanted,
                    "{line}"
                );
            }
        }
    }
}
