//! Reading that the quantities share.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserializer, Visitor};

/// More digits after the point are dropped.
const DECIMALS_KEPT: usize = 12;

/// Reads a string or a number of TOML or JSON just as the same characters would be read from a
/// flag.
pub fn from_scalar<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(
    source: D,
) -> Result<T, D::Error> {
    struct Scalar;
    impl Visitor<'_> for Scalar {
        type Value = String;
        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a number, or text in quotes")
        }
        fn visit_str<E>(self, value: &str) -> Result<String, E> {
            Ok(value.into())
        }
        fn visit_i64<E>(self, value: i64) -> Result<String, E> {
            Ok(value.to_string())
        }
        fn visit_u64<E>(self, value: u64) -> Result<String, E> {
            Ok(value.to_string())
        }
        fn visit_f64<E>(self, value: f64) -> Result<String, E> {
            Ok(value.to_string())
        }
    }
    let text = source.deserialize_any(Scalar)?;
    text.parse()
        .map_err(|problem| de::Error::custom(format!("invalid value `{text}`: {problem}")))
}

/// A decimal without a sign, such as `1.5`, times `scale`, rounded down.
pub fn decimal_times(decimal: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let has_no_digits = whole.is_empty() && fraction.is_empty();
    if has_no_digits || !is_digits(whole) || !is_digits(fraction) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(DECIMALS_KEPT)];
    let without_point: u128 = format!("{whole}{fraction}").parse().ok()?;
    let product = without_point.checked_mul(scale.into())?;
    u64::try_from(product / 10u128.pow(fraction.len() as u32)).ok()
}
