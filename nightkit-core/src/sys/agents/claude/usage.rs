//! Tokens and dollars, as Claude Code's output and transcripts have them.

use serde::Deserialize;
use serde_json::Value;

use crate::base::text;
use crate::base::units::Money;
use crate::model::run::Tokens;
use crate::sys::agents::events::{AgentEvent, DollarTotals, ModelCall, ModelTokens, Usage};
use crate::sys::agents::json::{self, count};

/// The model of a message that the CLI made up itself, to carry an error.
pub const NO_MODEL: &str = "<synthetic>";

/// The call that gave `message`, if its counts can be read.
pub fn model_call(message: &Value) -> Option<ModelCall> {
    let used = &message["usage"];
    if !is_legible(used) || message["model"] == NO_MODEL {
        return None;
    }
    let id = json::text(&message["id"]).unwrap_or_else(|| text::digest(message.to_string()));
    let mut call = ModelCall::new(id, json::text(&message["model"]), tokens(used));
    if used["speed"] == "fast" {
        call.percent_of_list_price *= 2;
    }
    if used["inference_geo"] == "us" {
        call.percent_of_list_price += call.percent_of_list_price / 10;
    }
    call.fees = Money::CENT.times(count(&used["server_tool_use"]["web_search_requests"]), 1);
    Some(call)
}

/// The names of one count. Agents that print Claude Code's events do not all spell them as it does.
type Spellings = &'static [&'static str];
const INPUT: Spellings = &["input_tokens", "inputTokens"];
const OUTPUT: Spellings = &["output_tokens", "outputTokens"];
const CACHE_READ: Spellings = &[
    "cache_read_input_tokens",
    "cacheReadInputTokens",
    "cacheReadTokens",
];
const CACHE_WRITE: Spellings = &[
    "cache_creation_input_tokens",
    "cacheCreationInputTokens",
    "cacheWriteTokens",
];

fn field(used: &Value, spellings: Spellings) -> Option<u64> {
    spellings
        .iter()
        .find_map(|key| json::needed_count(&used[key]))
}

fn is_legible(used: &Value) -> bool {
    json::is_legible(used, INPUT, OUTPUT, &[CACHE_READ, CACHE_WRITE].concat())
}

pub fn tokens(used: &Value) -> Tokens {
    let count_of = |spellings| field(used, spellings).unwrap_or(0);
    let short_writes = count(&used["cache_creation"]["ephemeral_5m_input_tokens"]);
    let long_writes = count(&used["cache_creation"]["ephemeral_1h_input_tokens"]);
    Tokens {
        input: count_of(INPUT),
        output: count_of(OUTPUT),
        cache_read: count_of(CACHE_READ),
        cache_write_5m: count_of(CACHE_WRITE)
            .saturating_sub(long_writes)
            .max(short_writes),
        cache_write_1h: long_writes,
    }
}

/// Whether a result's counts show that no model answered.
pub fn made_no_call(result: &Value) -> bool {
    is_legible(&result["usage"]) && tokens(&result["usage"]).total() == 0
}

/// What a result says of the cost: the bill, or else the tokens, or else that neither can be read.
pub fn read_totals(result: &Value) -> Option<AgentEvent> {
    let used = &result["usage"];
    let is_garbled = json::fields(used).next().is_some() && !is_legible(used);
    let has_tokens = is_legible(used) && !made_no_call(result);
    // A bill of nothing stands only if no tokens may have been used.
    if let Some(totals) = dollar_totals(result)
        && (totals.conversation.usd > Money::ZERO || !(is_garbled || has_tokens))
    {
        return Some(AgentEvent::DollarTotals(totals));
    }
    if has_tokens {
        let tokens = tokens(used);
        return Some(AgentEvent::EpisodeTokens(vec![ModelTokens {
            model: None,
            tokens,
        }]));
    }
    is_garbled.then_some(AgentEvent::UncountedCall)
}

fn dollar_totals(result: &Value) -> Option<DollarTotals> {
    let own_tokens = tokens(&result["usage"]);
    Some(DollarTotals {
        conversation: usage(&result["total_cost_usd"], &result["modelUsage"])?,
        since_last_result: usage_since_last_result(&result["model_usage_since_last_result"]),
        made_no_call: made_no_call(result),
        tokens_apart: if result["modelUsage"].is_object() {
            None
        } else {
            Some(own_tokens)
        },
    })
}

pub fn usage(usd: &Value, by_model: &Value) -> Option<Usage> {
    Some(Usage {
        usd: Money::deserialize(usd).ok()?,
        tokens: tokens_of_all_models(by_model),
    })
}

/// Only `stream-json` fills this in.
fn usage_since_last_result(by_model: &Value) -> Option<Usage> {
    let mut usd = Money::ZERO;
    for used in by_model.as_object()?.values() {
        usd = usd + Money::deserialize(&used["costUSD"]).ok()?;
    }
    Some(Usage {
        usd,
        tokens: tokens_of_all_models(by_model),
    })
}

fn tokens_of_all_models(by_model: &Value) -> Tokens {
    let mut sum = Tokens::default();
    for (_, used) in json::fields(by_model) {
        sum = sum.plus(tokens(used));
    }
    sum
}
