//! Looking into JSON without losing where in the text each value stands.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::text;

/// The fields of an object. Each value is a part of the text that was read.
#[derive(Default)]
pub struct Object<'a>(pub BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    /// What is no object has no fields.
    pub fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    /// The JSON under `name`, or under it in another letter case. A null is nothing.
    pub fn json(&self, name: &str) -> Option<&'a str> {
        let mut fields = self.0.get_key_value(name).into_iter().chain(&self.0);
        let (_, value) =
            fields.find(|(key, value)| key.eq_ignore_ascii_case(name) && value.get() != "null")?;
        Some(value.get())
    }

    /// The same as a value. One that is nested more than 128 deep is nothing.
    pub fn value(&self, name: &str) -> Option<Value> {
        serde_json::from_str(self.json(name)?).ok()
    }

    /// A field that is a string, and not a blank one.
    pub fn text(&self, name: &str) -> Option<String> {
        let text: String = serde_json::from_str(self.json(name)?).ok()?;
        (!text.trim().is_empty()).then_some(text)
    }
}

/// A string without its quotes, or any other value as JSON.
pub fn as_line(value: &Value) -> String {
    match value {
        Value::String(text) => text::one_line(text.trim()),
        // Some programs write 12 as 12.0.
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        other => other.to_string(),
    }
}

/// The JSON of each element, if `json` is an array.
pub fn elements(json: &str) -> Option<Vec<&str>> {
    let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

/// Where `part`, which was taken from `text`, stands in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
