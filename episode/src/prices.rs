//! What a model's tokens cost: the built-in list prices, and the config's `[prices]` on top of them.

use std::collections::BTreeMap;
use std::ops::Add;

use nightkit_core::base::units::Money;
use nightkit_core::model::config::{Config, Price};
use nightkit_core::model::run::Tokens;

use crate::price_table::{self, Rate, STANDARD};

/// What the priority tier costs, as a share of the standard one, where the table does not say. This
/// is the most that OpenAI asks.
const PRIORITY_PERCENT: u64 = 250;

/// Whose tokens are priced. The length of a single call may raise its price.
#[derive(Clone, Copy, PartialEq)]
pub enum TokensOf {
    OneCall,
    ManyCalls,
}

/// What a price depends on, beside the tokens.
#[derive(Clone, Copy, Default)]
pub struct Service<'a> {
    pub model: Option<&'a str>,
    /// The provider's service tier, such as `priority` or `flex`.
    pub tier: Option<&'a str>,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub usd: Money,
    pub tokens: u64,
    /// Whether some of the tokens have no price, and count at the highest known rate.
    pub is_guess: bool,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usd: self.usd + other.usd,
            tokens: self.tokens.saturating_add(other.tokens),
            is_guess: self.is_guess || other.is_guess,
        }
    }
}

#[derive(Default)]
pub struct Prices {
    configured: BTreeMap<String, Price>,
    /// The model to assume when the agent names none.
    assumed_model: Option<String>,
}

/// Whether a dollar cap can be held for `model` from its tokens alone, for `nightkit doctor`.
pub fn has_price(config: &Config, model: &str) -> bool {
    Prices::of(config).rates_of(model).is_some()
}

impl Prices {
    pub fn of(config: &Config) -> Self {
        Self {
            configured: config
                .prices
                .iter()
                .map(|(name, price)| (name.to_lowercase(), *price))
                .collect(),
            assumed_model: config.episode.model.clone(),
        }
    }

    fn rates_of(&self, model: &str) -> Option<Vec<Rate>> {
        let name = model.to_lowercase();
        let configured = self
            .configured
            .get(&name)
            .or_else(|| self.configured.get(&price_table::plain_name(&name)));
        match configured {
            Some(&price) => Some(vec![Rate {
                tier: STANDARD,
                above: 0,
                price,
            }]),
            None => price_table::rates_of(&name).map(Vec::from),
        }
    }

    pub fn cost(&self, service: Service, tokens: Tokens, whose: TokensOf) -> Cost {
        let model = service.model.or(self.assumed_model.as_deref());
        let rates = model.and_then(|model| self.rates_of(model));
        let length = match whose {
            TokensOf::OneCall => tokens.all_input(),
            TokensOf::ManyCalls => 0,
        };
        let charge_in = |tier| Some(charge(price_in(rates.as_ref()?, tier, length)?, tokens));
        let Some(standard) = charge_in(STANDARD) else {
            return self.highest_cost(tokens);
        };
        let tier = match service.tier {
            None | Some("default" | "auto") => STANDARD,
            Some("fast") => "priority",
            Some(tier) => tier,
        };
        let (usd, is_guess) = match charge_in(tier) {
            Some(usd) => (usd, false),
            None if tier == "flex" => (standard, false),
            None => (standard.times(PRIORITY_PERCENT, 100), tier != "priority"),
        };
        Cost {
            usd,
            tokens: tokens.total(),
            is_guess: is_guess && tokens.total() > 0,
        }
    }

    fn highest_cost(&self, tokens: Tokens) -> Cost {
        let prices = price_table::everyday_prices().chain(self.configured.values().copied());
        let usd = prices
            .map(|price| charge(price, tokens))
            .max()
            .unwrap_or_default();
        Cost {
            usd,
            tokens: tokens.total(),
            is_guess: tokens.total() > 0,
        }
    }
}

/// The price in `tier` of a call whose input has this `length`.
fn price_in(rates: &[Rate], tier: &str, length: u64) -> Option<Price> {
    let applies = |rate: &&Rate| rate.tier == tier && (rate.above == 0 || length > rate.above);
    let rate = rates.iter().filter(applies).max_by_key(|rate| rate.above)?;
    Some(rate.price)
}

/// A rate that is not given errs on the high side: a read costs as input, and a write as Anthropic
/// charges it.
fn charge(price: Price, tokens: Tokens) -> Money {
    let parts = [
        (price.input, tokens.input),
        (price.output, tokens.output),
        (price.cache_read.unwrap_or(price.input), tokens.cache_read),
        (
            price.cache_write.unwrap_or(price.input.times(5, 4)),
            tokens.cache_write_5m,
        ),
        (
            price.cache_write_1h.unwrap_or(price.input.times(2, 1)),
            tokens.cache_write_1h,
        ),
    ];
    parts
        .into_iter()
        .map(|(rate, count)| rate.times(count, 1_000_000))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost of one call's input, with a `?` if that is a guess.
    fn cost_with(prices: &Prices, model: &str, tier: Option<&str>, input: u64) -> String {
        let tokens = Tokens {
            input,
            ..Tokens::default()
        };
        let model = Some(model);
        let cost = prices.cost(Service { model, tier }, tokens, TokensOf::OneCall);
        format!("{}{}", cost.usd, if cost.is_guess { "?" } else { "" })
    }

    #[test]
    fn a_model_is_known_under_any_providers_name_and_a_new_one_is_never_cheap() {
        for (name, wanted) in [
            ("claude-sonnet-4-5", "$0.30"),
            ("Claude-Sonnet-4-5-20250929[1m]", "$0.30"),
            ("claude-sonnet-4-5@20250929", "$0.30"),
            ("openrouter/anthropic/claude-sonnet-4.5", "$0.30"),
            ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", "$0.30"),
            ("claude-sonnet-4-20250514", "$0.30"),
            ("claude-sonnet-5-5", "$0.20"),
            ("us.anthropic.claude-opus-4-6-v1", "$0.55"),
            (
                "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1",
                "$0.55",
            ),
            ("gpt-6.3-astra", "$0.80"),
            ("azure/gpt-5.5-2026-04-23", "$0.50"),
            ("models/gemini-3.1-pro-preview", "$0.20"),
            ("claude-sonnet-4-55", "$1.00?"),
        ] {
            assert_eq!(
                cost_with(&Prices::default(), name, None, 100_000),
                wanted,
                "{name}"
            );
        }
    }

    #[test]
    fn a_long_call_and_a_service_tier_have_their_own_prices() {
        for (model, tier, input, wanted) in [
            ("claude-haiku-5-5", None, 100_000, "$0.01"),
            ("claude-haiku-5-5", None, 200_000, "$0.10"),
            ("qwen3-coder-plus", None, 200_000, "$0.60"),
            ("gpt-5.5", Some("default"), 100_000, "$0.50"),
            ("gpt-5.5", Some("flex"), 100_000, "$0.25"),
            ("gpt-5.5", Some("priority"), 100_000, "$1.25"),
            ("gpt-6.3-astra", Some("fast"), 100_000, "$1.60"),
            ("gpt-6.3-astra", Some("priority"), 300_000, "$9.60"),
            ("gpt-5.5", Some("unheard-of"), 100_000, "$1.25?"),
        ] {
            let cost = cost_with(&Prices::default(), model, tier, input);
            assert_eq!(cost, wanted, "{model} {tier:?}");
        }
    }

    #[test]
    fn a_configured_price_holds_for_every_spelling_and_errs_high_for_priority() {
        let price = serde_json::from_str(r#"{"input": 1, "output": 1}"#).unwrap();
        let prices = Prices {
            configured: BTreeMap::from([("claude-opus-4-6".into(), price)]),
            assumed_model: None,
        };
        let cost = |tier| cost_with(&prices, "us.anthropic.claude-opus-4-6-v1", tier, 1_000_000);
        assert_eq!([cost(None), cost(Some("priority"))], ["$1.00", "$2.50"]);
    }
}
