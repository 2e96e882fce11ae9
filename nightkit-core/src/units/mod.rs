//! The quantities of flags and config. Each is read by one `FromStr`, whose error says what would be right.

mod money;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use chrono::NaiveTime;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

pub use money::Money;

/// Reads a string or a number of TOML or JSON just as the same characters would be read from a flag.
pub(crate) fn from_scalar<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(source: D) -> Result<T, D::Error> {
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
    text.parse().map_err(|problem| de::Error::custom(format!("invalid value `{text}`: {problem}")))
}

macro_rules! stored_as_text {
    ($($unit:ty),*) => {$(
        impl<'de> Deserialize<'de> for $unit {
            fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                from_scalar(source)
            }
        }
        impl Serialize for $unit {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }
    )*};
}
stored_as_text!(Count, Span, Size, Percent, TimeOfDay);

/// A decimal without a sign, such as `1.5`, times `scale`, rounded down.
fn scaled(decimal: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    if !decimal.bytes().any(|byte| byte.is_ascii_digit()) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(12)];
    let digits: u128 = format!("0{whole}{fraction}").parse().ok()?;
    (digits.checked_mul(scale.into())? / 10u128.pow(fraction.len() as u32)).try_into().ok()
}

/// A whole number. A leading zero does not make it octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u64);

impl FromStr for Count {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| "give a whole number that is not negative, such as 40".into())
    }
}

impl Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A length of time, of at most ten years.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        // humantime knows more units, and would read `5M` as five months.
        let mut units = text.split(|c: char| !c.is_alphabetic());
        let known = units.all(|unit| ["", "ms", "s", "m", "h", "d"].contains(&unit));
        let span = humantime::parse_duration(text).ok().filter(|span| known && span.as_secs() <= 3660 * 86400);
        span.map(Self).ok_or("give a number with a lower-case s, m, h or d, such as 90s, 45m or 1h30m".into())
    }
}

impl Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_zero() {
            return out.write_str("0s");
        }
        let mut left = self.0.as_millis().max(1);
        for (unit, size) in [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)] {
            if left >= size {
                write!(out, "{}{unit}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}

/// A number of bytes. `K`, `M`, `G` and `T` are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

const SIZES: [(&str, u64); 5] = [("T", 1 << 40), ("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10), ("", 1)];

impl Size {
    /// The size to one decimal, for a person.
    pub fn rounded(self) -> String {
        let (unit, scale) = SIZES.into_iter().find(|&(_, scale)| self.0 >= scale).unwrap_or(("", 1));
        format!("{:.1}{unit}", self.0 as f64 / scale as f64)
    }
}

impl FromStr for Size {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_uppercase();
        let text = text.strip_suffix("IB").or(text.strip_suffix('B')).unwrap_or(&text);
        let size = SIZES.iter().find_map(|(unit, scale)| scaled(text.strip_suffix(unit)?.trim(), *scale));
        size.map(Self).ok_or("give a size such as 500M or 1G".into())
    }
}

impl Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (unit, scale) = SIZES.into_iter().find(|&(_, scale)| self.0.is_multiple_of(scale)).unwrap_or(("", 1));
        write!(out, "{}{unit}", self.0 / scale)
    }
}

/// A share from 0% to 100%, in whole percents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(pub u8);

impl FromStr for Percent {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let percent = text.trim().trim_end_matches('%').parse().ok().filter(|&percent| percent <= 100);
        percent.map(Self).ok_or("give a whole percentage up to 100, such as 80%".into())
    }
}

impl Display for Percent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}%", self.0)
    }
}

/// A reading of the local clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay(pub NaiveTime);

impl FromStr for TimeOfDay {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| "give a time on the 24-hour clock, such as 07:00".into())
    }
}

impl Display for TimeOfDay {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_take_only_the_four_units() {
        assert_eq!("1h30m".parse(), Ok(Span(Duration::from_secs(5400))));
        assert_eq!("1.5h".parse::<Span>().unwrap().to_string(), "1h30m");
        for bad in ["5M", "5", "-1s", "", "2w", "9999999999999999999d"] {
            assert!(bad.parse::<Span>().is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_and_shares_read_as_people_type_them() {
        assert_eq!(["1G", "1gb", "1024 MiB", "1073741824"].map(str::parse), [const { Ok(Size(1 << 30)) }; 4]);
        assert!("1X".parse::<Size>().is_err() && "0.8".parse::<Percent>().is_err());
    }
}
