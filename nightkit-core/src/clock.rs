//! Wall-clock time, and how it is shown.

use std::time::Duration;

use chrono::{DateTime, Local, NaiveDateTime, NaiveTime, SecondsFormat, SubsecRound, TimeDelta, TimeZone, Utc};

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

/// `Fri 03:04` in the local zone, with the date instead of the day unless it is within five days of `now`.
pub fn local(time: Time, now: Time) -> String {
    let format = if (time - now).num_days().abs() < 5 { "%a %H:%M" } else { "%Y-%m-%d %H:%M" };
    time.with_timezone(&Local).format(format).to_string()
}

/// The time from `from` to `to`, which is zero if the clock went back.
pub fn between(from: Time, to: Time) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

/// `span` after `time`, or the end of time.
pub fn after(time: Time, span: Duration) -> Time {
    TimeDelta::from_std(span).ok().and_then(|span| time.checked_add_signed(span)).unwrap_or(Time::MAX_UTC)
}

/// A length of time in its two largest units: `2h 5m`.
pub fn length(span: Duration) -> String {
    let seconds = span.as_secs();
    let (large, small) = match seconds {
        0..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86400 => ((seconds / 3600, 'h'), (seconds % 3600 / 60, 'm')),
        _ => ((seconds / 86400, 'd'), (seconds % 86400 / 3600, 'h')),
    };
    match small {
        (0, _) => format!("{}{}", large.0, large.1),
        _ => format!("{}{} {}{}", large.0, large.1, small.0, small.1),
    }
}

/// How long before `now` something was: `2h 5m ago`.
pub fn ago(time: Time, now: Time) -> String {
    match between(time, now) {
        span if span.as_secs() == 0 => "just now".into(),
        span => format!("{} ago", length(span)),
    }
}

/// The first moment after `after` at which the clocks of `zone` show `time`.
pub fn next_time_of_day(after: Time, time: NaiveTime, zone: &impl TimeZone) -> Option<Time> {
    let days = after.with_timezone(zone).date_naive().iter_days().take(3);
    days.flat_map(|day| moments(day.and_time(time), zone)).filter(|&moment| moment > after).min()
}

/// The moments at which the clocks of `zone` show `reading`: two, in either order, when they go back over it. When
/// they skip it, the moment of the jump.
pub fn moments(reading: NaiveDateTime, zone: &impl TimeZone) -> Vec<Time> {
    let readings = (0..=24 * 60).filter_map(|minutes| reading.checked_add_signed(TimeDelta::minutes(minutes)));
    let shown = |reading: NaiveDateTime| {
        let found = zone.from_local_datetime(&reading);
        // `Local` also offers the edge of a jump as a reading, so each candidate is read back.
        let candidates = [found.clone().earliest(), found.latest()].into_iter().flatten().map(|time| time.to_utc());
        candidates.filter(|time| time.with_timezone(zone).naive_local() == reading).collect::<Vec<Time>>()
    };
    readings.map(shown).find(|moments| !moments.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(after: &str, time: &str) -> String {
        stamp(next_time_of_day(after.parse().unwrap(), time.parse().unwrap(), &chrono_tz::Europe::Berlin).unwrap())
    }

    #[test]
    fn a_time_of_day_is_the_first_to_come_across_both_clock_changes() {
        assert_eq!(next("2026-03-28T22:00:00Z", "07:00"), "2026-03-29T05:00:00Z");
        assert_eq!(next("2026-03-28T22:00:00Z", "02:30"), "2026-03-29T01:00:00Z");
        assert_eq!(next("2026-10-24T22:00:00Z", "02:30"), "2026-10-25T00:30:00Z");
        assert_eq!(next("2026-10-25T00:45:00Z", "02:30"), "2026-10-25T01:30:00Z");
    }

    #[test]
    fn lengths_keep_two_units() {
        let shown = [59, 60, 3725, 90000].map(|seconds| length(Duration::from_secs(seconds)));
        assert_eq!(shown, ["59s", "1m", "1h 2m", "1d 1h"]);
    }
}
