//! Reading a value that is one of a few words.

use clap::ValueEnum;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// One of the words of `T`, in any letter case.
pub fn one_of<'de, D: Deserializer<'de>, T: ValueEnum>(source: D) -> Result<T, D::Error> {
    let given = String::deserialize(source)?;
    if let Ok(value) = T::from_str(given.trim(), true) {
        return Ok(value);
    }
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    let words: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
    Err(D::Error::custom(format!(
        "invalid value `{given}`: give one of {}",
        words.join(", ")
    )))
}
