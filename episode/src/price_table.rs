//! The list prices that are built in, from the files in `prices/`. They are read when the first
//! model call is priced.

use std::collections::HashMap;
use std::sync::LazyLock;

use nightkit_core::model::config::Price;
use regex::Regex;

use crate::pattern::pattern;

const CLAUDE_CODE: &str = include_str!("../prices/claude-code.tsv");
const LITELLM: &str = include_str!("../prices/litellm.tsv");

/// The service tier of a call that names none.
pub const STANDARD: &str = "standard";

/// One line of a file: a model's price in one service tier.
#[derive(Clone, Copy)]
pub struct Rate {
    pub tier: &'static str,
    /// It holds for a call whose input is longer than this many tokens. With 0 it holds for any.
    pub above: u64,
    pub price: Price,
}

struct Model {
    name: &'static str,
    rates: Vec<Rate>,
}

/// Of two models that go by one name, the first counts.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let mut models = read(CLAUDE_CODE);
    models.extend(read(LITELLM));
    models
});

/// Each model by its own name, and by its plain one where no other model has that. So a model that
/// only a cloud still sells is known by its maker's name too.
static BY_NAME: LazyLock<HashMap<String, &'static [Rate]>> = LazyLock::new(|| {
    let own_names = MODELS.iter().map(|model| (model.name.to_owned(), model));
    let plain_names = MODELS.iter().map(|model| (plain_name(model.name), model));
    let mut by_name = HashMap::new();
    for (name, model) in own_names.chain(plain_names) {
        by_name.entry(name).or_insert(model.rates.as_slice());
    }
    by_name
});

/// The rates of the model with this name, in lower case. It may have a router's path before it, and
/// any cloud's spelling.
pub fn rates_of(name: &str) -> Option<&'static [Rate]> {
    let without_marks = name.trim_end_matches("[1m]");
    let last_part = without_marks.rsplit('/').next()?;
    [without_marks, last_part, &plain_name(name)]
        .iter()
        .find_map(|&name| BY_NAME.get(name).copied())
}

/// The prices of the models that agents pick for themselves. A few special ones cost fifteen times
/// as much, and would make any estimate useless.
pub fn everyday_prices() -> impl Iterator<Item = Price> {
    static EVERYDAY: LazyLock<Vec<Model>> = LazyLock::new(|| read(CLAUDE_CODE));
    EVERYDAY.iter().map(|model| model.rates[0].price)
}

/// A model's name without what routers and clouds put around it: `claude-sonnet-4-5` for
/// `us.anthropic.claude-sonnet-4-5-20250929-v1:0` and for `openrouter/anthropic/claude-sonnet-4.5`.
pub fn plain_name(name: &str) -> String {
    static AFFIXES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^.*(/|anthropic\.|openai\.)",
            r"|([-@][0-9]{4}-?[0-9]{2}-?[0-9]{2}|@default)?(-v1|-v[0-9]+:[0-9]+)?(\[1m\])?$"
        ))
    });
    let plain = AFFIXES.replace_all(name, "");
    if plain.starts_with("claude-") {
        plain.replace('.', "-")
    } else {
        plain.into_owned()
    }
}

fn read(file: &'static str) -> Vec<Model> {
    let mut models: Vec<Model> = Vec::new();
    for line in file.lines().filter(|line| !line.starts_with('#')) {
        let (name, rate) = read_line(line).expect("a test reads every line");
        match models.last_mut() {
            Some(model) if model.name == name => model.rates.push(rate),
            _ => models.push(Model {
                name,
                rates: vec![rate],
            }),
        }
    }
    models
}

fn read_line(line: &'static str) -> Option<(&'static str, Rate)> {
    let cells: Vec<&str> = line.split('\t').collect();
    let [name, tier, above, input, output, read, write, write_1h] = cells[..] else {
        return None;
    };
    // A rate that is not given is a dash.
    let price = Price {
        input: input.parse().ok()?,
        output: output.parse().ok()?,
        cache_read: read.parse().ok(),
        cache_write: write.parse().ok(),
        cache_write_1h: write_1h.parse().ok(),
    };
    let above = above.parse().ok()?;
    Some((name, Rate { tier, above, price }))
}

#[cfg(test)]
mod tests {
    use nightkit_core::base::units::Money;

    use super::*;

    #[test]
    fn every_model_has_a_standard_price_and_none_is_free() {
        assert!(MODELS.len() > 300);
        for Model { name, rates } in MODELS.iter() {
            assert_eq!((rates[0].tier, rates[0].above), (STANDARD, 0), "{name}");
            for Rate { price, .. } in rates {
                assert!(price.input.min(price.output) > Money::ZERO, "{name}");
            }
        }
    }
}
