//! Reading single values of an agent's JSON, whose types may change from one version to the next.

use serde::Deserialize;
use serde_json::Value;

use crate::base::clock::Time;
use crate::base::text::clip;
use crate::base::units::Money;

/// A count, rounded up. Anything else is 0.
pub fn count(value: &Value) -> u64 {
    if let Some(whole) = value.as_u64() {
        return whole;
    }
    value.as_f64().map_or(0, |count| count.ceil() as u64)
}

/// A count without which the others cannot be trusted.
pub fn needed_count(value: &Value) -> Option<u64> {
    value.as_f64().filter(|&count| count >= 0.0)?;
    Some(count(value))
}

/// Whether the counts of `used` can be trusted. One of `input` and `output` may be left out, unless
/// a number that is none of the `known` ones may be that count under another name.
pub fn is_legible(used: &Value, input: &[&str], output: &[&str], known: &[&str]) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| needed_count(&used[key]).is_some());
    let is_understood = |(key, value): (&String, &Value)| {
        let mut all_known = input.iter().chain(output).chain(known);
        let is_known = all_known.any(|known| known == key);
        if is_known {
            needed_count(value).is_some()
        } else {
            !value.is_number()
        }
    };
    match (has(input), has(output)) {
        (true, true) => true,
        (false, false) => false,
        _ => fields(used).all(is_understood),
    }
}

/// What a call cost. An agent gives 0 for a model whose price it does not know.
pub fn price(value: &Value) -> Option<Money> {
    Money::deserialize(value)
        .ok()
        .filter(|&usd| usd > Money::ZERO)
}

/// A string that is not empty.
pub fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(String::from)
}

/// An id that is short enough to remember, or an empty one.
pub fn id(value: &Value) -> String {
    clip(value.as_str().unwrap_or_default(), 200).into()
}

/// A time as RFC 3339, or as seconds or milliseconds since 1970.
pub fn time(value: &Value) -> Option<Time> {
    let Some(number) = value.as_f64() else {
        return value.as_str()?.parse().ok();
    };
    let seconds = if number > 1e11 {
        number / 1000.0
    } else {
        number
    };
    Time::from_timestamp(seconds as i64, 0)
}

/// The elements of an array. Anything else has none.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object. Anything else has none.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
