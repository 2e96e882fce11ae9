//! The quantities of flags and config. Each is read by one `FromStr`, whose error says what would
//! be right.

mod money;
mod parse;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use chrono::NaiveTime;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use money::Money;
pub(crate) use parse::from_scalar;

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

/// A whole number. A leading zero does not make it octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u64);

impl FromStr for Count {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(number) => Ok(Self(number)),
            Err(_) => Err("give a whole number that is not negative, such as 40".into()),
        }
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

const MAX_SPAN_SECONDS: u64 = 3660 * 86400;

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        // humantime knows more units, and would read `5M` as five months.
        let mut units = text.split(|c: char| !c.is_alphabetic());
        let has_known_units = units.all(|unit| ["", "ms", "s", "m", "h", "d"].contains(&unit));
        match humantime::parse_duration(text) {
            Ok(span) if has_known_units && span.as_secs() <= MAX_SPAN_SECONDS => Ok(Self(span)),
            _ => Err(
                "give a number with a lower-case s, m, h or d, such as 90s, 45m or 1h30m".into(),
            ),
        }
    }
}

impl Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_zero() {
            return out.write_str("0s");
        }
        let mut left = self.0.as_millis().max(1);
        for (unit, size) in [
            ("d", 86_400_000),
            ("h", 3_600_000),
            ("m", 60_000),
            ("s", 1000),
            ("ms", 1),
        ] {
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

/// Each unit's letter and its bytes, the largest first.
const SIZE_UNITS: [(&str, u64); 5] = [
    ("T", 1 << 40),
    ("G", 1 << 30),
    ("M", 1 << 20),
    ("K", 1 << 10),
    ("", 1),
];

impl Size {
    /// The size to one decimal, for a person.
    pub fn rounded(self) -> String {
        let (letter, bytes) = largest_unit(|bytes| self.0 >= bytes);
        format!("{:.1}{letter}", self.0 as f64 / bytes as f64)
    }
}

/// The largest unit that `fits`, or else bytes.
fn largest_unit(fits: impl Fn(u64) -> bool) -> (&'static str, u64) {
    SIZE_UNITS
        .into_iter()
        .find(|&(_, bytes)| fits(bytes))
        .unwrap_or(("", 1))
}

impl FromStr for Size {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_uppercase();
        let text = text
            .strip_suffix("IB")
            .or(text.strip_suffix('B'))
            .unwrap_or(&text);
        for (letter, bytes) in SIZE_UNITS {
            if let Some(number) = text.strip_suffix(letter)
                && let Some(size) = parse::decimal_times(number.trim(), bytes)
            {
                return Ok(Self(size));
            }
        }
        Err("give a size such as 500M or 1G".into())
    }
}

impl Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (letter, bytes) = largest_unit(|bytes| self.0.is_multiple_of(bytes));
        write!(out, "{}{letter}", self.0 / bytes)
    }
}

/// A share from 0% to 100%, in whole percents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(pub u8);

impl FromStr for Percent {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().trim_end_matches('%').parse() {
            Ok(percent @ 0..=100) => Ok(Self(percent)),
            _ => Err("give a whole percentage up to 100, such as 80%".into()),
        }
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
        match text.trim().parse() {
            Ok(time) => Ok(Self(time)),
            Err(_) => Err("give a time on the 24-hour clock, such as 07:00".into()),
        }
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
        for gigabyte in ["1G", "1gb", "1024 MiB", "1073741824"] {
            assert_eq!(gigabyte.parse(), Ok(Size(1 << 30)), "{gigabyte}");
        }
        assert!("1X".parse::<Size>().is_err());
        assert_eq!("100%".parse(), Ok(Percent(100)));
        assert!("101".parse::<Percent>().is_err());
        assert!("0.8".parse::<Percent>().is_err());
    }
}
