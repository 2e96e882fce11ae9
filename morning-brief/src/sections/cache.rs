//! How well the night fitted the provider's prompt cache.

use std::time::Duration;

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::model::run::{CacheUse, Tokens};

use crate::layout::{Row, Tone};
use crate::night::RunHistory;

pub fn rows(history: &RunHistory) -> Vec<Row> {
    let uses: Vec<&CacheUse> = history
        .endings()
        .filter_map(|ending| ending.cache.as_ref())
        .collect();
    let mut total = Tokens::default();
    for cache in &uses {
        total = total.plus(cache.tokens);
    }
    if total.all_input() == 0 {
        return Vec::new();
    }
    let percent = u128::from(total.cache_read) * 100 / u128::from(total.all_input());
    let lifetime = lifetime_in_words(total);
    let text = format!("{percent}% of input came from the cache; {lifetime}");
    let mut rows = vec![Row::new(Tone::Plain, "Cache", text)];
    rows.extend(expiry_warning(&uses, total));
    rows
}

fn lifetime_in_words(tokens: Tokens) -> &'static str {
    match (tokens.cache_write_5m, tokens.cache_write_1h) {
        (0, 0) => "nothing was written to it, so its lifetime is unknown",
        (_, 0) => "its lifetime was 5 minutes",
        (0, _) => "its lifetime was 1 hour",
        (short, long) if short > long => "its lifetime was mostly 5 minutes, and in part 1 hour",
        _ => "its lifetime was mostly 1 hour, and in part 5 minutes",
    }
}

/// The lifetime of most of what was written to the cache, if anything was.
fn usual_lifetime(tokens: Tokens) -> Option<Duration> {
    match (tokens.cache_write_5m, tokens.cache_write_1h) {
        (0, 0) => None,
        (short, long) if short > long => Some(Duration::from_mins(5)),
        _ => Some(Duration::from_hours(1)),
    }
}

fn expiry_warning(uses: &[&CacheUse], total: Tokens) -> Option<Row> {
    let mut too_long = Vec::new();
    for cache in uses {
        // The lifetime can change in the night, as when a subscription runs into overage, so each
        // episode has its own.
        let Some(lifetime) = usual_lifetime(cache.tokens).or(usual_lifetime(total)) else {
            continue;
        };
        let gaps = cache.long_gaps.iter().copied().map(Duration::from_secs);
        too_long.extend(gaps.filter(|&gap| gap > lifetime));
    }
    let longest = clock::length(*too_long.iter().max()?);
    let gaps = count(too_long.len(), "gap");
    let text = format!("{gaps} between calls outlasted the cache, so input was paid for again");
    Some(Row::new(Tone::Warning, "Warning", text).with_aside(format!("the longest {longest}")))
}
