//! What one conversation has cost in this episode: each model call once, until the agent gives its own figure.

use std::collections::{HashMap, VecDeque};
use std::ops::Add;

use nightkit_core::clock::Time;
use nightkit_core::run::{CacheUse, Spend, Tokens};
use nightkit_core::units::Money;

use crate::prices::Prices;

/// How many calls are remembered, so that one which is reported again is not counted again.
const CALLS_KEPT: usize = 20_000;
const MODELS_KEPT: usize = 100;
const SHORT_CACHE_LIFE: i64 = 300;

/// One report of one model call. A later one may have higher counts.
pub struct Call {
    pub id: String,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// What it costs as a share of the list price.
    pub percent: u64,
    /// What it costs beside its tokens.
    pub fees: Money,
    /// When it was made, if a transcript says so. Otherwise it is being made now.
    pub at: Option<Time>,
    pub by_subagent: bool,
}

impl Call {
    pub fn new(id: String, model: Option<String>, tokens: Tokens, at: Option<Time>) -> Self {
        Self { id, model, tokens, percent: 100, fees: Money::ZERO, at, by_subagent: false }
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    usd: Money,
    tokens: u64,
    unpriced: bool,
}

impl Add for Tally {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            usd: self.usd + other.usd,
            tokens: self.tokens.saturating_add(other.tokens),
            unpriced: self.unpriced || other.unpriced,
        }
    }
}

#[derive(Default)]
struct Counted {
    tokens: Tokens,
    usd: Money,
    /// How many figures had come before the call was made.
    figures: u64,
}

#[derive(Default)]
pub struct Ledger {
    calls: HashMap<String, Counted>,
    order: VecDeque<String>,
    by_model: HashMap<Option<String>, Tokens>,
    /// The calls that the agent's figure covers, and those since.
    covered: Tally,
    since: Tally,
    figure: Option<(Time, Tally)>,
    figures: u64,
    /// The agent's own token totals for this episode, by model.
    pub totals: Vec<(Option<String>, Tokens)>,
    dearest: Tally,
    last_call_at: Option<Time>,
    cache: CacheUse,
}

impl Ledger {
    pub fn count(&mut self, call: Call, prices: &Prices, now: Time) {
        if !self.calls.contains_key(&call.id) {
            let is_covered = call.at.zip(self.figure).is_some_and(|(made, (figured, _))| made <= figured);
            self.calls.insert(
                call.id.clone(),
                Counted { figures: self.figures - u64::from(is_covered), ..Counted::default() },
            );
            self.order.push_back(call.id.clone());
            if !call.by_subagent {
                self.note_gap(call.at.unwrap_or(now));
            }
        }
        let Some(counted) = self.calls.get_mut(&call.id) else { return };
        let tokens = raised(counted.tokens, call.tokens);
        let (cost, known) = prices.cost(call.model.as_deref(), tokens, true);
        let usd = (cost.times(call.percent, 100) + call.fees).max(counted.usd);
        let more = Tally {
            usd: usd - counted.usd,
            tokens: tokens.total().saturating_sub(counted.tokens.total()),
            unpriced: !known,
        };
        let tally = if counted.figures < self.figures { &mut self.covered } else { &mut self.since };
        *tally = *tally + more;
        let model = call
            .model
            .filter(|model| self.by_model.len() < MODELS_KEPT || self.by_model.contains_key(&Some(model.clone())));
        for sum in [self.by_model.entry(model).or_default(), &mut self.cache.tokens] {
            *sum = sum.zip(counted.tokens, u64::saturating_sub).zip(tokens, u64::saturating_add);
        }
        (counted.tokens, counted.usd) = (tokens, usd);
        (self.dearest.usd, self.dearest.tokens) = (self.dearest.usd.max(usd), self.dearest.tokens.max(tokens.total()));
        if self.order.len() > CALLS_KEPT {
            self.order.pop_front().map(|oldest| self.calls.remove(&oldest));
        }
    }

    fn note_gap(&mut self, at: Time) {
        let gap = self.last_call_at.replace(at).map_or(0, |last| (at - last).num_seconds());
        if gap > SHORT_CACHE_LIFE && self.cache.long_gaps.len() < 1000 {
            self.cache.long_gaps.push(gap.unsigned_abs());
        }
    }

    /// Takes the agent's own figure for all of this episode so far.
    pub fn figure(&mut self, usd: Money, tokens: u64, now: Time) {
        self.covered = self.covered + std::mem::take(&mut self.since);
        self.figure = Some((now, Tally { usd, tokens, unpriced: false }));
        self.figures += 1;
    }

    /// What the totals hold that no call accounts for.
    fn rest(&self, prices: &Prices) -> Tally {
        let unseen = |(model, total): &(Option<String>, Tokens)| {
            let seen = if self.totals.len() == 1 { Some(&self.cache.tokens) } else { self.by_model.get(model) };
            let tokens = total.zip(seen.copied().unwrap_or_default(), u64::saturating_sub);
            let (usd, known) = prices.cost(model.as_deref(), tokens, false);
            Tally { usd, tokens: tokens.total(), unpriced: !known }
        };
        self.totals.iter().map(unseen).fold(Tally::default(), Add::add)
    }

    pub fn has_counts(&self) -> bool {
        self.figure.is_some() || !self.calls.is_empty() || self.totals.iter().any(|(_, tokens)| tokens.total() > 0)
    }

    pub fn cache(&self) -> &CacheUse {
        &self.cache
    }

    pub fn spend(&self, prices: &Prices) -> Spend {
        // A figure of nothing for calls that we saw being made is no figure.
        let figure =
            self.figure.map(|(_, figure)| figure).filter(|it| it.usd > Money::ZERO || self.covered.tokens == 0);
        let figure = figure.map(|figure| Tally { tokens: figure.tokens.max(self.covered.tokens), ..figure });
        let all = figure.unwrap_or(self.covered) + self.since + self.rest(prices);
        // The guess for a model with no price was too high by as much as the figure shows.
        let guessed = figure.filter(|_| self.covered.unpriced);
        let dearest_usd = guessed.map_or(self.dearest.usd, |it| self.dearest.usd.scaled(it.usd, self.covered.usd));
        Spend {
            usd: all.usd,
            tokens: all.tokens,
            priced: !all.unpriced,
            dearest_usd: dearest_usd.min(all.usd),
            dearest_tokens: self.dearest.tokens,
        }
    }
}

/// The higher of two reports of one call. A report that does not say how long its cache writes live has them all as
/// short ones, so those two fields are taken together.
fn raised(old: Tokens, new: Tokens) -> Tokens {
    let writes = |it: &Tokens| (it.cache_write_5m.saturating_add(it.cache_write_1h), it.cache_write_1h);
    let Tokens { cache_write_5m, cache_write_1h, .. } = std::cmp::max_by_key(old, new, writes);
    Tokens { cache_write_5m, cache_write_1h, ..old.zip(new, u64::max) }
}
