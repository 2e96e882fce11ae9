//! What one conversation has cost in this episode: each model call once, until the agent gives its
//! own bill.

use std::collections::{HashMap, VecDeque};

use nightkit_core::base::clock::Time;
use nightkit_core::base::units::Money;
use nightkit_core::model::run::{CacheUse, Spend, Tokens};
use nightkit_core::sys::agents::{ModelCall, ModelTokens};

use crate::prices::{Cost, Prices, Service, TokensOf};

/// How many calls are remembered, so that one which is reported again is not counted again.
const MOST_CALLS: usize = 20_000;
const MOST_MODELS: usize = 100;
const MOST_GAPS: usize = 1000;
const SHORT_CACHE_LIFE_SECONDS: i64 = 300;

/// What has been counted of one call so far.
#[derive(Clone, Copy, Default)]
struct CountedCall {
    tokens: Tokens,
    usd: Money,
    /// How many bills had come before the call was made.
    bills_before: u64,
}

/// The agent's own figure for all of this episode up to a time.
#[derive(Clone, Copy)]
struct Bill {
    at: Time,
    usd: Money,
    tokens: u64,
}

#[derive(Default)]
pub struct CallLedger {
    calls: HashMap<String, CountedCall>,
    oldest_calls_first: VecDeque<String>,
    /// The tokens of all calls, and the same by model.
    call_tokens: Tokens,
    call_tokens_by_model: HashMap<Option<String>, Tokens>,
    /// Our own estimate of the calls that the latest bill covers, and of those since.
    before_bill: Cost,
    since_bill: Cost,
    latest_bill: Option<Bill>,
    bills: u64,
    /// The agent's own token totals for this episode.
    token_totals: Vec<ModelTokens>,
    largest_call_usd: Money,
    largest_call_tokens: u64,
    last_call_at: Option<Time>,
    last_service_tier: Option<String>,
    long_gaps: Vec<u64>,
}

impl CallLedger {
    /// Counts what this report of a call adds to the earlier ones of the same call.
    pub fn add_call(&mut self, call: ModelCall, prices: &Prices, now: Time) {
        let old = match self.calls.get(&call.id) {
            Some(&counted) => counted,
            None => self.begin_call(&call, now),
        };
        let tokens = higher_counts(old.tokens, call.tokens);
        let service = Service {
            model: call.model.as_deref(),
            tier: call.service_tier.as_deref(),
        };
        let list_price = prices.cost(service, tokens, TokensOf::OneCall);
        let estimate = list_price.usd.times(call.percent_of_list_price, 100) + call.fees;
        let usd = call.own_price.unwrap_or(estimate).max(old.usd);
        let added = Cost {
            usd: usd - old.usd,
            tokens: tokens.total().saturating_sub(old.tokens.total()),
            is_guess: list_price.is_guess && call.own_price.is_none(),
        };
        if old.bills_before < self.bills {
            self.before_bill = self.before_bill + added;
        } else {
            self.since_bill = self.since_bill + added;
        }
        self.last_service_tier = call.service_tier;
        self.replace_tokens(call.model, old.tokens, tokens);
        self.largest_call_usd = self.largest_call_usd.max(usd);
        self.largest_call_tokens = self.largest_call_tokens.max(tokens.total());
        self.calls
            .insert(call.id, CountedCall { tokens, usd, ..old });
    }

    fn begin_call(&mut self, call: &ModelCall, now: Time) -> CountedCall {
        if self.oldest_calls_first.len() >= MOST_CALLS
            && let Some(oldest) = self.oldest_calls_first.pop_front()
        {
            self.calls.remove(&oldest);
        }
        self.oldest_calls_first.push_back(call.id.clone());
        if !call.by_subagent {
            self.note_gap(call.at.unwrap_or(now));
        }
        // A transcript may show a call only after the bill that covers it.
        let bills_before = match (call.at, self.latest_bill) {
            (Some(made), Some(bill)) if made <= bill.at => self.bills - 1,
            _ => self.bills,
        };
        CountedCall {
            bills_before,
            ..CountedCall::default()
        }
    }

    fn note_gap(&mut self, at: Time) {
        let Some(last) = self.last_call_at.replace(at) else {
            return;
        };
        let gap = (at - last).num_seconds();
        if gap > SHORT_CACHE_LIFE_SECONDS && self.long_gaps.len() < MOST_GAPS {
            self.long_gaps.push(gap.unsigned_abs());
        }
    }

    fn replace_tokens(&mut self, mut model: Option<String>, old: Tokens, new: Tokens) {
        if self.call_tokens_by_model.len() >= MOST_MODELS
            && !self.call_tokens_by_model.contains_key(&model)
        {
            model = None;
        }
        for sum in [
            self.call_tokens_by_model.entry(model).or_default(),
            &mut self.call_tokens,
        ] {
            *sum = sum.minus(old).plus(new);
        }
    }

    /// Takes the agent's own figure for all of this episode so far.
    pub fn set_bill(&mut self, usd: Money, tokens: u64, now: Time) {
        self.before_bill = self.before_bill + self.since_bill;
        self.since_bill = Cost::default();
        self.latest_bill = Some(Bill {
            at: now,
            usd,
            tokens,
        });
        self.bills += 1;
    }

    pub fn set_token_totals(&mut self, totals: Vec<ModelTokens>) {
        self.token_totals = totals;
    }

    /// Adds to the one total of a conversation that names one model.
    pub fn add_to_token_total(&mut self, more: ModelTokens) {
        match self.token_totals.first_mut() {
            Some(total) => total.tokens = total.tokens.plus(more.tokens),
            None => self.token_totals.push(more),
        }
    }

    pub fn has_counts(&self) -> bool {
        let has_totals = self
            .token_totals
            .iter()
            .any(|total| total.tokens.total() > 0);
        has_totals || self.latest_bill.is_some() || !self.calls.is_empty()
    }

    pub fn cache_use(&self) -> CacheUse {
        CacheUse {
            tokens: self.call_tokens,
            long_gaps: self.long_gaps.clone(),
        }
    }

    pub fn spend(&self, prices: &Prices) -> Spend {
        let mut billed = self.before_bill;
        let mut largest_call_usd = self.largest_call_usd;
        if let Some(bill) = self.credible_bill() {
            billed = Cost {
                usd: bill.usd,
                tokens: bill.tokens.max(self.before_bill.tokens),
                is_guess: false,
            };
            if self.before_bill.is_guess {
                // The guess for a model with no price was too high by as much as the bill shows.
                largest_call_usd = largest_call_usd.scaled(bill.usd, self.before_bill.usd);
            }
        }
        let all = billed + self.since_bill + self.cost_of_unseen_calls(prices);
        Spend {
            usd: all.usd,
            tokens: all.tokens,
            priced: !all.is_guess,
            has_uncounted_calls: false,
            largest_call_usd: largest_call_usd.min(all.usd),
            largest_call_tokens: self.largest_call_tokens,
        }
    }

    /// A bill of nothing for calls that we saw being made is no bill.
    fn credible_bill(&self) -> Option<Bill> {
        self.latest_bill
            .filter(|bill| bill.usd > Money::ZERO || self.before_bill.tokens == 0)
    }

    /// What the token totals hold that no call accounts for.
    fn cost_of_unseen_calls(&self, prices: &Prices) -> Cost {
        let mut cost = Cost::default();
        for total in &self.token_totals {
            // A single total covers every call, whatever name each gives its model.
            let seen = if self.token_totals.len() == 1 {
                self.call_tokens
            } else {
                self.call_tokens_by_model
                    .get(&total.model)
                    .copied()
                    .unwrap_or_default()
            };
            let unseen = total.tokens.minus(seen);
            let service = Service {
                model: total.model.as_deref(),
                tier: self.last_service_tier.as_deref(),
            };
            cost = cost + prices.cost(service, unseen, TokensOf::ManyCalls);
        }
        cost
    }
}

/// The higher of two reports of one call. A report that does not say how long its cache writes live
/// has them all as short ones, so those two fields are taken together.
fn higher_counts(old: Tokens, new: Tokens) -> Tokens {
    let writes = |tokens: Tokens| tokens.cache_write_5m.saturating_add(tokens.cache_write_1h);
    let old_knows_more = (writes(old), old.cache_write_1h) > (writes(new), new.cache_write_1h);
    let Tokens {
        cache_write_5m,
        cache_write_1h,
        ..
    } = if old_knows_more { old } else { new };
    Tokens {
        cache_write_5m,
        cache_write_1h,
        ..old.larger_of_each(new)
    }
}
