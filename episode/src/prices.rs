//! What a model's tokens cost: `prices.json`, and the config's `[prices]` on top of it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use nightkit_core::config::{Config, Price};
use nightkit_core::run::Tokens;
use nightkit_core::text;
use nightkit_core::units::Money;
use regex_lite::Regex;
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
struct Model {
    price: Price,
    /// The price of a call whose input is longer than this many tokens.
    above: Option<(u64, Price)>,
}

static BUILT_IN: LazyLock<BTreeMap<String, Model>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Source {
        models: BTreeMap<String, Model>,
    }
    let sources: Vec<Source> = serde_json::from_str(include_str!("../prices.json")).expect("a test reads this file");
    sources.into_iter().flat_map(|source| source.models).collect()
});

/// What a provider puts around a model's name without changing its price.
static DRESSING: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^.*(/|anthropic\.)|([-@]\d{4}-?\d\d-?\d\d)?(-v\d+:\d+)?(\[1m\])?$"));

#[derive(Clone, Default)]
pub struct Prices {
    configured: BTreeMap<String, Price>,
    /// The model to assume when the agent names none.
    assumed: Option<String>,
}

/// Whether a dollar cap can be held for `model` from its tokens alone, for `nightkit doctor`.
pub fn has_price(config: &Config, model: &str) -> bool {
    Prices::of(config).find(model).is_some()
}

impl Prices {
    pub fn of(config: &Config) -> Self {
        let configured = config.prices.iter().map(|(name, price)| (name.to_lowercase(), *price)).collect();
        Self { configured, assumed: config.episode.model.clone() }
    }

    fn find(&self, name: &str) -> Option<Model> {
        let exact = |name: &str| {
            self.configured.get(name).map(|&price| Model { price, above: None }).or_else(|| BUILT_IN.get(name).copied())
        };
        let name = name.to_lowercase();
        exact(&name).or_else(|| exact(&DRESSING.replace_all(&name, "")))
    }

    /// The cost, and whether it is known. If not, it is that of the dearest model. `one_call` says that the tokens
    /// are those of a single call, whose length may raise its price.
    pub fn cost(&self, model: Option<&str>, tokens: Tokens, one_call: bool) -> (Money, bool) {
        match model.or(self.assumed.as_deref()).and_then(|name| self.find(name)) {
            Some(model) => {
                let long = model.above.filter(|(length, _)| one_call && tokens.all_input() > *length);
                (charge(long.map_or(model.price, |(_, price)| price), tokens), true)
            }
            None => {
                let all = BUILT_IN.values().map(|model| &model.price).chain(self.configured.values());
                (all.map(|&price| charge(price, tokens)).max().unwrap_or_default(), tokens.total() == 0)
            }
        }
    }
}

/// A rate that is not given errs on the high side: a read costs as input, and a write as Anthropic charges it.
fn charge(price: Price, tokens: Tokens) -> Money {
    let parts = [
        (price.input, tokens.input),
        (price.output, tokens.output),
        (price.cache_read.unwrap_or(price.input), tokens.cache_read),
        (price.cache_write.unwrap_or(price.input.times(5, 4)), tokens.cache_write_5m),
        (price.cache_write_1h.unwrap_or(price.input.times(2, 1)), tokens.cache_write_1h),
    ];
    parts.into_iter().map(|(rate, count)| rate.times(count, 1_000_000)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(model: &str, input: u64) -> (String, bool) {
        let (cost, known) = Prices::default().cost(Some(model), Tokens { input, ..Tokens::default() }, true);
        (cost.to_string(), known)
    }

    #[test]
    fn a_model_is_known_under_any_providers_name_and_a_new_one_is_never_cheap() {
        for name in ["claude-sonnet-4-5", "claude-sonnet-4-5-20250929", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"]
        {
            assert_eq!(cost(name, 1_000_000), ("$3.00".into(), true), "{name}");
        }
        assert_eq!(cost("claude-sonnet-4-55", 1_000_000), ("$10.00".into(), false));
    }

    #[test]
    fn a_long_call_pays_the_higher_tier() {
        assert_eq!([100_000, 200_000].map(|input| cost("claude-haiku-5-5", input).0), ["$0.01", "$0.10"]);
    }
}
