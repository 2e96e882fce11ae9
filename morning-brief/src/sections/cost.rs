//! "Cost and usage": the money, the iterations and the waiting that the night took.

use std::collections::BTreeMap;
use std::time::Duration;

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;
use nightkit_core::model::run::{Wait, WaitCause};

use super::cache;
use crate::layout::{Block, Row, Tone};
use crate::night::{Brief, Category, Certainty};
use crate::wording::join_with_and;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let mut facts = Vec::new();
    facts.extend(spend_row(brief));
    facts.extend(iterations_row(brief));
    facts.extend(waits_row(brief.history.waits.all()));
    facts.extend(cache::rows(&brief.history));

    let mut blocks = Vec::new();
    blocks.extend(Block::facts(facts));
    blocks.extend(Block::log_entries("cost marker", 4, brief, Category::Cost));
    blocks
}

fn spend_row(brief: &Brief) -> Option<Row> {
    let spend = brief.spend();
    let cap = brief.dollar_cap();
    let unpriced = brief.history.episodes_whose_cost_is(Certainty::Unknown);
    let has_dollar_figure = spend.usd != Money::ZERO || unpriced < brief.history.episodes.len();
    if !has_dollar_figure && spend.tokens == 0 && cap.is_none() {
        return None;
    }

    let mut text = spend.usd.to_string();
    if let Some(cap) = cap {
        text += &format!(" of {cap}");
    }
    if spend.tokens > 0 {
        text += &format!(", {}", tokens_in_words(spend.tokens));
    }

    let mut caveats = Vec::new();
    if unpriced > 0 {
        let episodes = count(unpriced, "episode");
        caveats.push(format!("uncertain: the cost of {episodes} is unknown"));
    } else if let Some(why) = &brief.run.ledger.cost_unknown {
        caveats.push(format!("may be too low: {why}"));
    }
    let endings = brief.history.endings();
    let borrowed = endings.filter(|ending| ending.spend_is_borrowed).count();
    if borrowed > 0 {
        caveats.push(format!(
            "an estimate: for {} that died with no figure, the dearest call is counted",
            count(borrowed, "episode")
        ));
    }
    let estimated = brief.history.episodes_whose_cost_is(Certainty::Estimated) - borrowed;
    if estimated > 0 {
        caveats.push(format!(
            "an estimate: {} used a model with no price, which counts at the dearest known rate",
            count(estimated, "episode")
        ));
    }
    if caveats.is_empty() {
        return Some(Row::new(Tone::Plain, "Spent", text));
    }
    Some(Row::new(Tone::Warning, "Spent", text).with_aside(caveats.join("; ")))
}

fn tokens_in_words(tokens: u64) -> String {
    if tokens < 1_000_000 {
        return count(tokens, "token");
    }
    format!("{:.1} million tokens", tokens as f64 / 1e6)
}

fn iterations_row(brief: &Brief) -> Option<Row> {
    let run = &brief.run;
    if run.ledger.iterations == 0 {
        return None;
    }
    let iterations = count(run.ledger.iterations, "iteration");
    let length = clock::length(brief.period()?.length());
    let mut row = Row::new(Tone::Plain, "Ran", format!("{iterations} in {length}"));
    if run.ledger.uncounted_iterations > 0 {
        row = row.with_aside(format!(
            "{} turned away by the provider",
            run.ledger.uncounted_iterations
        ));
    }
    Some(row)
}

fn waits_row(waits: &[Wait]) -> Option<Row> {
    if waits.is_empty() {
        return None;
    }
    let mut time_by_cause = BTreeMap::<WaitCause, Duration>::new();
    for wait in waits {
        *time_by_cause.entry(wait.cause).or_default() += wait.length();
    }
    let mut items = Vec::new();
    for (cause, time) in time_by_cause.into_iter().rev() {
        items.push(format!("{} for {}", clock::length(time), cause.words()));
    }
    Some(Row::new(Tone::Plain, "Waited", join_with_and(&items)))
}
