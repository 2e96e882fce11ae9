//! What a model's tokens cost: `prices.json`, and the config's `[prices]` on top of it.

use std::collections::BTreeMap;
use std::ops::Add;
use std::sync::LazyLock;

use nightkit_core::base::units::Money;
use nightkit_core::model::config::{Config, Price};
use nightkit_core::model::run::Tokens;
use regex::Regex;
use serde::Deserialize;

use crate::pattern::pattern;

#[derive(Clone, Copy, Deserialize)]
struct ModelPrice {
    price: Price,
    /// The price of a call whose input is longer than this many tokens.
    above: Option<(u64, Price)>,
}

/// The prices that one source gives.
#[derive(Deserialize)]
struct PriceList {
    models: BTreeMap<String, ModelPrice>,
}

static BUILT_IN: LazyLock<BTreeMap<String, ModelPrice>> = LazyLock::new(|| {
    let lists: Vec<PriceList> =
        serde_json::from_str(include_str!("../prices.json")).expect("a test reads this file");
    lists.into_iter().flat_map(|list| list.models).collect()
});

/// What a provider puts before and after a model's name without changing its price.
static NAME_AFFIXES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^.*(/|anthropic\.)|([-@][0-9]{4}-?[0-9]{2}-?[0-9]{2})?(-v[0-9]+:[0-9]+)?(\[1m\])?$")
});

/// Whose tokens are priced. The length of a single call may raise its price.
#[derive(Clone, Copy, PartialEq)]
pub enum TokensOf {
    OneCall,
    ManyCalls,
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
    Prices::of(config).find(model).is_some()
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

    fn find(&self, name: &str) -> Option<ModelPrice> {
        let name = name.to_lowercase();
        self.find_exact(&name)
            .or_else(|| self.find_exact(&NAME_AFFIXES.replace_all(&name, "")))
    }

    fn find_exact(&self, name: &str) -> Option<ModelPrice> {
        match self.configured.get(name) {
            Some(&price) => Some(ModelPrice { price, above: None }),
            None => BUILT_IN.get(name).copied(),
        }
    }

    pub fn cost(&self, model: Option<&str>, tokens: Tokens, whose: TokensOf) -> Cost {
        let name = model.or(self.assumed_model.as_deref());
        let Some(model) = name.and_then(|name| self.find(name)) else {
            return self.highest_cost(tokens);
        };
        let price = match model.above {
            Some((length, price)) if whose == TokensOf::OneCall && tokens.all_input() > length => {
                price
            }
            _ => model.price,
        };
        Cost {
            usd: charge(price, tokens),
            tokens: tokens.total(),
            is_guess: false,
        }
    }

    fn highest_cost(&self, tokens: Tokens) -> Cost {
        let prices = BUILT_IN
            .values()
            .map(|model| &model.price)
            .chain(self.configured.values());
        let usd = prices
            .map(|&price| charge(price, tokens))
            .max()
            .unwrap_or_default();
        Cost {
            usd,
            tokens: tokens.total(),
            is_guess: tokens.total() > 0,
        }
    }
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

    fn cost(model: &str, input: u64) -> (String, bool) {
        let tokens = Tokens {
            input,
            ..Tokens::default()
        };
        let cost = Prices::default().cost(Some(model), tokens, TokensOf::OneCall);
        (cost.usd.to_string(), !cost.is_guess)
    }

    #[test]
    fn a_model_is_known_under_any_providers_name_and_a_new_one_is_never_cheap() {
        for name in [
            "claude-sonnet-4-5",
            "claude-sonnet-4-5-20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        ] {
            assert_eq!(cost(name, 1_000_000), ("$3.00".into(), true), "{name}");
        }
        assert_eq!(
            cost("claude-sonnet-4-55", 1_000_000),
            ("$10.00".into(), false)
        );
    }

    #[test]
    fn a_long_call_pays_the_higher_tier() {
        assert_eq!(
            [100_000, 200_000].map(|input| cost("claude-haiku-5-5", input).0),
            ["$0.01", "$0.10"]
        );
    }
}
