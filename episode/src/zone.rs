//! The time zone that a limit's message names. Named zones come from the system's database.

use chrono::{Datelike, FixedOffset, Local, NaiveDate, NaiveDateTime, Timelike};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};
use nightkit_core::base::clock::{self, Time};

pub enum Zone {
    Local,
    Fixed(FixedOffset),
    Named(TimeZone),
}

impl Zone {
    /// Reads an abbreviation, a name such as `asia/tokyo`, or an offset such as `utc+5:30`, all in
    /// lower case.
    pub fn named(name: &str) -> Option<Self> {
        if let Some(offset) = read_offset(name) {
            return Some(Self::Fixed(offset));
        }
        TimeZone::get(database_name(name)).ok().map(Self::Named)
    }

    pub fn date_at(&self, time: Time) -> Option<NaiveDate> {
        let date = match self {
            Self::Local => time.with_timezone(&Local).date_naive(),
            Self::Fixed(offset) => time.with_timezone(offset).date_naive(),
            Self::Named(zone) => {
                let offset = zone.to_offset(Timestamp::from_second(time.timestamp()).ok()?);
                time.with_timezone(&FixedOffset::east_opt(offset.seconds())?)
                    .date_naive()
            }
        };
        Some(date)
    }

    /// The moments at which the zone's clocks show `reading`: two when they go back over it. When
    /// they skip it, the moment of the jump.
    pub fn moments(&self, reading: NaiveDateTime) -> Vec<Time> {
        match self {
            Self::Local => clock::moments(reading, &Local),
            Self::Fixed(offset) => clock::moments(reading, offset),
            Self::Named(zone) => {
                let moments = moments_in(zone, reading).unwrap_or_default();
                moments
                    .iter()
                    .filter_map(|moment| Time::from_timestamp(moment.as_second(), 0))
                    .collect()
            }
        }
    }
}

fn moments_in(zone: &TimeZone, reading: NaiveDateTime) -> Option<Vec<Timestamp>> {
    let date = jiff::civil::Date::new(
        reading.year().try_into().ok()?,
        reading.month() as i8,
        reading.day() as i8,
    );
    let time = jiff::civil::Time::new(
        reading.hour() as i8,
        reading.minute() as i8,
        reading.second() as i8,
        0,
    );
    let candidates = zone.to_ambiguous_timestamp(date.ok()?.to_datetime(time.ok()?));
    let earlier = candidates.earlier().ok()?;
    if let AmbiguousOffset::Gap { .. } = candidates.offset() {
        let jump = zone.following(earlier).next()?;
        return Some(vec![jump.timestamp()]);
    }
    Some(vec![earlier, candidates.later().ok()?])
}

fn database_name(name: &str) -> &str {
    match name {
        "pt" | "pst" | "pdt" => "America/Los_Angeles",
        "mt" | "mst" | "mdt" => "America/Denver",
        "ct" | "cst" | "cdt" => "America/Chicago",
        "et" | "est" | "edt" => "America/New_York",
        "cet" | "cest" => "Europe/Brussels",
        "eet" | "eest" => "Europe/Athens",
        "wet" | "west" => "Europe/Lisbon",
        "bst" => "Europe/London",
        // Some systems leave out a zone's older names, which JavaScript still reports.
        "ist" | "asia/calcutta" => "Asia/Kolkata",
        "asia/katmandu" => "Asia/Kathmandu",
        "asia/rangoon" => "Asia/Yangon",
        "asia/saigon" => "Asia/Ho_Chi_Minh",
        "america/buenos_aires" => "America/Argentina/Buenos_Aires",
        "europe/kiev" => "Europe/Kyiv",
        "sgt" | "hkt" => "Asia/Singapore",
        "jst" | "kst" => "Asia/Tokyo",
        "aest" => "Australia/Brisbane",
        "aedt" => "Australia/Sydney",
        "nzst" | "nzdt" => "Pacific/Auckland",
        other => other,
    }
}

/// These need no database, which a container may lack.
fn read_offset(name: &str) -> Option<FixedOffset> {
    if matches!(name, "z" | "utc" | "gmt" | "etc/utc") {
        return FixedOffset::east_opt(0);
    }
    let (sign, digits) = name
        .trim_start_matches("utc")
        .trim_start_matches("gmt")
        .split_at_checked(1)?;
    let digits = digits.replace(':', "");
    let number = i32::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() > 2 {
        number / 100 * 60 + number % 100
    } else {
        number * 60
    };
    match sign {
        "+" => FixedOffset::east_opt(minutes * 60),
        "-" => FixedOffset::west_opt(minutes * 60),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_that_the_clocks_skip_is_the_jump_and_one_that_they_repeat_is_both() {
        let moments = |reading: &str| {
            let moments = Zone::named("europe/berlin")
                .unwrap()
                .moments(reading.parse().unwrap());
            moments
                .into_iter()
                .map(clock::stamp)
                .collect::<Vec<String>>()
        };
        assert_eq!(moments("2026-03-29T02:30:00"), ["2026-03-29T01:00:00Z"]);
        assert_eq!(
            moments("2026-10-25T02:30:00"),
            ["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"]
        );
    }
}
