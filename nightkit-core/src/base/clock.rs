//! Wall-clock time, and how it is shown.

use std::time::Duration;

use chrono::{
    DateTime, Local, NaiveDateTime, NaiveTime, SecondsFormat, SubsecRound, TimeDelta, TimeZone, Utc,
};

/// A moment on the wall clock.
pub type Time = DateTime<Utc>;

/// Now, to the millisecond, which is what the record keeps.
pub fn now() -> Time {
    Utc::now().trunc_subsecs(3)
}

/// `2026-12-25T03:04:05Z`.
pub fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// `Fri 03:04` in the local zone, with the date instead of the day unless it is within five days of
/// `now`.
pub fn local(time: Time, now: Time) -> String {
    let format = if (time - now).num_days().abs() < 5 {
        "%a %H:%M"
    } else {
        "%Y-%m-%d %H:%M"
    };
    time.with_timezone(&Local).format(format).to_string()
}

/// The time from `from` to `to`, which is zero if the clock went back.
pub fn between(from: Time, to: Time) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

/// `span` after `time`, or the end of time.
pub fn after(time: Time, span: Duration) -> Time {
    let Ok(span) = TimeDelta::from_std(span) else {
        return Time::MAX_UTC;
    };
    time.checked_add_signed(span).unwrap_or(Time::MAX_UTC)
}

/// A length of time in its two largest units: `2h 5m`.
pub fn length(span: Duration) -> String {
    let seconds = span.as_secs();
    let minutes = seconds / 60;
    let hours = minutes / 60;
    let days = hours / 24;
    if days > 0 {
        two_units(days, 'd', hours % 24, 'h')
    } else if hours > 0 {
        two_units(hours, 'h', minutes % 60, 'm')
    } else if minutes > 0 {
        two_units(minutes, 'm', seconds % 60, 's')
    } else {
        format!("{seconds}s")
    }
}

fn two_units(large: u64, large_unit: char, small: u64, small_unit: char) -> String {
    if small == 0 {
        format!("{large}{large_unit}")
    } else {
        format!("{large}{large_unit} {small}{small_unit}")
    }
}

/// How long before `now` something was: `2h 5m ago`.
pub fn ago(time: Time, now: Time) -> String {
    let span = between(time, now);
    if span.as_secs() == 0 {
        return "just now".into();
    }
    format!("{} ago", length(span))
}

/// The first moment after `after` at which the clocks of `zone` show `time`.
pub fn next_time_of_day(after: Time, time: NaiveTime, zone: &impl TimeZone) -> Option<Time> {
    let today = after.with_timezone(zone).date_naive();
    let mut candidates = Vec::new();
    for day in today.iter_days().take(3) {
        candidates.extend(moments(day.and_time(time), zone));
    }
    candidates
        .into_iter()
        .filter(|&moment| moment > after)
        .min()
}

/// The moments at which the clocks of `zone` show `reading`: two, in either order, when they go
/// back over it. When they skip it, the moment of the jump.
pub fn moments(reading: NaiveDateTime, zone: &impl TimeZone) -> Vec<Time> {
    // No jump skips more than a day.
    for minutes in 0..=24 * 60 {
        let Some(reading) = reading.checked_add_signed(TimeDelta::minutes(minutes)) else {
            break;
        };
        let found = exact_moments(reading, zone);
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

fn exact_moments(reading: NaiveDateTime, zone: &impl TimeZone) -> Vec<Time> {
    let candidates = zone.from_local_datetime(&reading).map(|time| time.to_utc());
    let mut moments = Vec::new();
    moments.extend(candidates.earliest());
    moments.extend(candidates.latest());
    // `Local` also offers the edge of a jump as a reading, so each candidate is read back.
    moments.retain(|time| time.with_timezone(zone).naive_local() == reading);
    moments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(after: &str, time: &str) -> String {
        stamp(
            next_time_of_day(
                after.parse().unwrap(),
                time.parse().unwrap(),
                &chrono_tz::Europe::Berlin,
            )
            .unwrap(),
        )
    }

    #[test]
    fn a_time_of_day_is_the_first_to_come_across_both_clock_changes() {
        assert_eq!(
            next("2026-03-28T22:00:00Z", "07:00"),
            "2026-03-29T05:00:00Z"
        );
        assert_eq!(
            next("2026-03-28T22:00:00Z", "02:30"),
            "2026-03-29T01:00:00Z"
        );
        assert_eq!(
            next("2026-10-24T22:00:00Z", "02:30"),
            "2026-10-25T00:30:00Z"
        );
        assert_eq!(
            next("2026-10-25T00:45:00Z", "02:30"),
            "2026-10-25T01:30:00Z"
        );
    }

    #[test]
    fn lengths_keep_two_units() {
        let shown = [59, 60, 3725, 90000].map(|seconds| length(Duration::from_secs(seconds)));
        assert_eq!(shown, ["59s", "1m", "1h 2m", "1d 1h"]);
    }
}
