//! What the night took: episodes, money, waiting, and how well it fitted the prompt cache.

use std::collections::BTreeMap;
use std::time::Duration;

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;
use nightkit_core::model::run::{Outcome, Tokens, WaitCause};

use crate::brief::Brief;
use crate::page::{Part, Row, Tone, listed};
use crate::story::Episode;
use crate::tally::Pile;

/// How many episodes a folded page lists. Of more, those that went wrong come first.
const SHOWN: u64 = 8;

pub fn episodes(brief: &Brief, all: bool) -> Vec<Part> {
    let mut episodes = Vec::from_iter(&brief.story.episodes);
    let mut outcomes = BTreeMap::<Outcome, u64>::new();
    episodes
        .iter()
        .for_each(|episode| *outcomes.entry(episode.ending.outcome).or_default() += 1);
    let outcomes = Vec::from_iter(
        outcomes
            .iter()
            .map(|(outcome, number)| format!("{number} {outcome}")),
    );
    let time = clock::length(episodes.iter().map(|episode| episode.length()).sum());
    let mut sentences = Vec::new();
    if !episodes.is_empty() {
        sentences.push(format!(
            "{} in {time}: {}.",
            count(episodes.len(), "episode"),
            listed(&outcomes)
        ));
    }
    sentences.extend(brief.run.episode.as_ref().map(|running| {
        format!(
            "Episode {} has been running since {}.",
            running.beginning.number,
            clock::local(running.at, brief.now)
        )
    }));
    let hooks = episodes.iter().map(|episode| episode.ending.hook);
    let (denials, nudges) = hooks.fold((0u64, 0u64), |sum, it| {
        (
            sum.0.saturating_add(it.denials),
            sum.1.saturating_add(it.nudges),
        )
    });
    if (denials, nudges) != (0, 0) {
        sentences.push(format!(
            "The hook denied {} and gave {}.",
            count(denials, "call"),
            count(nudges, "nudge")
        ));
    }
    if !all && episodes.len() > SHOWN as usize {
        episodes.sort_by_key(|it| {
            (
                it.ending.outcome == Outcome::Ok,
                std::cmp::Reverse(it.ending.number),
            )
        });
    }
    let lead = (!sentences.is_empty()).then(|| Part::say(sentences.join(" ")));
    lead.into_iter()
        .chain(Part::list(
            "episode",
            SHOWN,
            episodes.iter().map(|it| episode_row(brief, it)),
        ))
        .collect()
}

fn episode_row(brief: &Brief, episode: &Episode) -> Row {
    let ending = &episode.ending;
    let cost = ending
        .spend
        .cost()
        .map_or("cost unknown".into(), |usd| usd.to_string());
    let (at, length) = (
        clock::local(episode.from, brief.now),
        clock::length(episode.length()),
    );
    let detail =
        Some(&ending.detail).filter(|detail| ending.outcome != Outcome::Ok && !detail.is_empty());
    let text = format!(
        "Episode {}{}",
        ending.number,
        detail.map(|it| format!(": {it}")).unwrap_or_default()
    );
    Row::new(ending.outcome.into(), ending.outcome.to_string(), text).aside(format!(
        "{at}, {length}, {cost}, {}",
        count(ending.checkpoints, "checkpoint")
    ))
}

pub fn cost(brief: &Brief) -> Vec<Part> {
    let facts = [spent(brief), loop_count(brief), waited(brief)]
        .into_iter()
        .flatten()
        .chain(cache(brief));
    Part::facts(facts.collect())
        .into_iter()
        .chain(Part::pile("cost marker", 4, brief, Pile::Costs))
        .collect()
}

fn spent(brief: &Brief) -> Option<Row> {
    let (spend, cap) = (brief.spend(), brief.run.limits.dollar_cap());
    let unpriced = brief
        .story
        .episodes
        .iter()
        .filter(|episode| !episode.ending.spend.priced)
        .count();
    let doubt = match &brief.run.cost_unknown {
        _ if unpriced > 0 => format!(
            "uncertain: the cost of {} is unknown",
            count(unpriced, "episode")
        ),
        Some(why) => format!("may be too low: {why}"),
        None => String::new(),
    };
    let is_blank = spend.usd == Money::ZERO && unpriced == brief.story.episodes.len();
    if is_blank && spend.tokens == 0 && cap.is_none() {
        return None;
    }
    let cap = cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let tokens = match spend.tokens {
        0 => String::new(),
        1..1_000_000 => format!(", {}", count(spend.tokens, "token")),
        many => format!(", {:.1} million tokens", many as f64 / 1e6),
    };
    let tone = if doubt.is_empty() {
        Tone::Plain
    } else {
        Tone::Doubt
    };
    Some(Row::new(tone, "Spent", format!("{}{cap}{tokens}", spend.usd)).aside(doubt))
}

fn loop_count(brief: &Brief) -> Option<Row> {
    let (run, (from, to)) = (&brief.run, brief.window()?);
    let text = format!(
        "{} in {}",
        count(run.iterations, "iteration"),
        clock::length(clock::between(from, to))
    );
    let excused = if run.excused > 0 {
        format!("{} turned away by the provider", run.excused)
    } else {
        String::new()
    };
    (run.iterations > 0).then(|| Row::new(Tone::Plain, "Ran", text).aside(excused))
}

fn waited(brief: &Brief) -> Option<Row> {
    let mut causes = BTreeMap::<WaitCause, Duration>::new();
    brief
        .story
        .waits
        .iter()
        .for_each(|wait| *causes.entry(wait.cause).or_default() += wait.length());
    let each = causes
        .iter()
        .rev()
        .map(|(cause, time)| format!("{} for {}", clock::length(*time), cause.words()));
    (!causes.is_empty()).then(|| Row::new(Tone::Plain, "Waited", listed(&Vec::from_iter(each))))
}

fn cache(brief: &Brief) -> Vec<Row> {
    let uses = || {
        brief
            .story
            .episodes
            .iter()
            .filter_map(|episode| episode.ending.cache.as_ref())
    };
    let tokens = uses().fold(Tokens::default(), |sum, cache| {
        sum.zip(cache.tokens, u64::saturating_add)
    });
    if tokens.all_input() == 0 {
        return Vec::new();
    }
    let lifetime = match (tokens.cache_write_5m, tokens.cache_write_1h) {
        (0, 0) => "nothing was written to it, so its lifetime is unknown",
        (_, 0) => "its lifetime was 5 minutes",
        (0, _) => "its lifetime was 1 hour",
        (short, long) if short > long => "its lifetime was mostly 5 minutes, and in part 1 hour",
        _ => "its lifetime was mostly 1 hour, and in part 5 minutes",
    };
    let share = u128::from(tokens.cache_read) * 100 / u128::from(tokens.all_input());
    let mut rows = vec![Row::new(
        Tone::Plain,
        "Cache",
        format!("{share}% of input came from the cache; {lifetime}"),
    )];
    // The lifetime can change in the night, as when a subscription runs into overage, so each episode has its own.
    let seconds = |tokens: Tokens| match (tokens.cache_write_5m, tokens.cache_write_1h) {
        (0, 0) => None,
        (short, long) => Some(if short > long { 300 } else { 3600 }),
    };
    let outlasting = uses().flat_map(|cache| {
        let lifetime = seconds(cache.tokens).or(seconds(tokens));
        cache
            .long_gaps
            .iter()
            .filter(move |&&gap| lifetime.is_some_and(|lifetime| gap > lifetime))
    });
    let gaps = Vec::from_iter(outlasting);
    rows.extend(gaps.iter().max().map(|&&longest| {
        let text = format!(
            "{} between calls outlasted the cache, so input was paid for again",
            count(gaps.len(), "gap")
        );
        Row::new(Tone::Doubt, "Warning", text).aside(format!(
            "the longest {}",
            clock::length(Duration::from_secs(longest))
        ))
    }));
    rows
}
