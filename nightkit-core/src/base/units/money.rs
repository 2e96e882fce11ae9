//! Dollars, counted exactly.

use std::fmt::{self, Display};
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::parse;

const DOLLAR: u64 = 1_000_000_000;
const CENT: u64 = DOLLAR / 100;
const MAX: u64 = 1_000_000_000 * DOLLAR;

/// An amount in billionths of a dollar, so that the cheapest token is a whole number. Sums stop at
/// a billion dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(u64);

impl Money {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// A hundredth of a dollar.
    pub const CENT: Self = Self(CENT);

    /// This amount, changed as `from` changes into `to`.
    pub fn scaled(self, to: Self, from: Self) -> Self {
        self.times(to.0, from.0)
    }

    /// This amount times `numerator / denominator`, rounded up.
    pub fn times(self, numerator: u64, denominator: u64) -> Self {
        let amount =
            (u128::from(self.0) * u128::from(numerator)).div_ceil(denominator.max(1).into());
        Self(amount.min(MAX.into()) as u64)
    }

    /// The amount as JSON and charts want it. No decision is made on this.
    pub fn as_dollars(self) -> f64 {
        self.0 as f64 / DOLLAR as f64
    }
}

impl FromStr for Money {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let dollars = text.strip_prefix('$').unwrap_or(text);
        // One digit more is read than is kept, to round what a float printed: 0.017999999999999999.
        if let Some(tenths) = parse::decimal_times(dollars, DOLLAR * 10) {
            let amount = tenths.saturating_add(5) / 10;
            if amount <= MAX {
                return Ok(Self(amount));
            }
        }
        Err("give dollars as a decimal that is not negative, such as 12.50".into())
    }
}

/// `$12.50`, and four decimals for an amount that would otherwise show as nothing.
impl Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if (1..CENT).contains(&self.0) {
            return write!(out, "$0.{:04}", self.0.div_ceil(CENT / 100));
        }
        let cents = (self.0 + CENT / 2) / CENT;
        write!(out, "${}.{:02}", cents / 100, cents % 100)
    }
}

impl Add for Money {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).min(MAX))
    }
}

/// Never less than nothing.
impl Sub for Money {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// A JSON number, which reads back exactly up to a million dollars.
impl Serialize for Money {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_f64(self.as_dollars())
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        parse::from_scalar(source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_dimes_are_a_dollar() {
        let dime: Money = "$0.10".parse().unwrap();
        assert_eq!([dime; 10].into_iter().sum::<Money>(), "1".parse().unwrap());
        assert_eq!(dime.times(1, 25).to_string(), "$0.0040");
    }

    #[test]
    fn nonsense_is_refused() {
        for bad in [
            "nan",
            "inf",
            "-1",
            "",
            "$",
            ".",
            "1,50",
            "1e3",
            "1.2.3",
            "+1",
            "99999999999999999999",
        ] {
            assert!(bad.parse::<Money>().is_err(), "{bad}");
        }
    }

    proptest::proptest! {
        #[test]
        fn an_amount_reads_back_from_json_exactly(amount in 0..1_000_000 * DOLLAR) {
            let json = serde_json::to_string(&Money(amount)).unwrap();
            assert_eq!(serde_json::from_str::<Money>(&json).unwrap(), Money(amount));
        }
    }
}
