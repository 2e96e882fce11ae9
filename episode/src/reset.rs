//! When a limit lifts, read from the words that announce it.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{Datelike, Month, NaiveDate, NaiveTime, TimeDelta, Weekday};
use nightkit_core::base::clock::{self, Time};
use regex::{Captures, Regex};

use crate::pattern::pattern;
use crate::zone::Zone;

const LONGEST_SPAN: Duration = Duration::from_hours(3660 * 24);
/// A time of day that is no further past than this means now, not tomorrow.
const JUST_PAST: TimeDelta = TimeDelta::minutes(15);

/// The ways to name a day. It is a macro so that `concat!` takes it.
macro_rules! day {
    () => {
        r"tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d?-\d\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d\d?(?:st|nd|rd|th)?\b(?:,? \d{4})?"
    };
}

static EPOCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:\||resets?_?(?: ?at)?[": =]+)(\d{10})(?:\d{3})?\b"#));
static DAY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?:",
        day!(),
        r"|\d\d? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b)"
    ))
});
/// What comes before any of these words is not about the reset.
static CUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"reset|again|retry|until|access|available|renew|refresh|wait"));
static SPAN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\b(?:in|after|wait|for)|-after)[: ]+(?:about |~)?(\d.*)"));
static SPAN_TERM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[ ,]|and )*(\d+(?:\.\d+)?) ?([a-z]+)"));
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?:(?P<weekday>mon|tue|wed|thu|fri|sat|sun|tomorrow)[a-z]*,? )?",
        r"(?:(?P<iso>\d{4}-\d\d?-\d\d?)[t, ]+",
        r"|(?:(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?",
        r"|(?P<day2>\d\d?)(?:st|nd|rd|th)? (?P<month2>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)",
        r",? (?:(?P<year>\d{4}),? )?)?",
        r"(?:at )?(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?(?P<half>[ap])\.?m\b\.?)?| ?(?P<half2>[ap])\.?m\b\.?)",
        r"(?: ?\((?P<zone>[\w/+: -]+)\)| ?(?P<zone2>(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|z\b|[a-z]+/[\w/-]+|(?:utc|gmt|[pmce][sd]?t|[cew]es?t|[bijk]st|(?:ae|nz)[sd]t|sgt|hkt)\b))?"
    ))
});

/// Other ways to say a span or a moment, each with the way that [`SPAN`] or [`MOMENT`] knows.
static REWORDINGS: LazyLock<[(Regex, &str); 12]> = LazyLock::new(|| {
    [
        (r"\bmidnight", "12am"),
        (r"\bnoon", "12pm"),
        (r"\ban? (minute|hour|day|week)\b", "1 $1"),
        (r"\bin (\d+):(\d\d):(\d\d)\b", "in ${1}h ${2}m ${3}s"),
        (r"\bin (\d+):(\d\d) ?h", "in ${1}h ${2}m "),
        // Of the two readings, this is the one that costs little if it is wrong.
        (r"\bin (\d+):(\d\d)\b", "in ${1}m ${2}s"),
        (r"\bcentral european(?: summer| standard)? time", "cet"),
        (r"\baustralian eastern(?: standard| daylight)? time", "australia/sydney"),
        (r"\b(?:(p)acific|(m)ountain|(c)entral|(e)astern)(?: standard| daylight)? time", "$1$2$3${4}t"),
        (r"\b(\d\d?)/(\d\d?)/(\d{4})\b", "$3-$1-$2"),
        (r"\b(\d{4}-\d\d?-\d\d?) at\b", "$1"),
        // The day after the time.
        (
            concat!(r"(?:at )?\b(\d\d?(?::\d\d)?(?: ?[ap]m)?(?: [a-z]{1,3}[tc]| \([^)]*\))?),? (?:on )?(", day!(), ")"),
            "$2 $1",
        ),
    ]
    .map(|(from, to)| (pattern(from), to))
});

/// A time with no zone is local.
pub fn reset_time(words: &str, now: Time) -> Option<Time> {
    let words = normalize(words);
    if let Some(epoch) = EPOCH.captures(&words) {
        return Time::from_timestamp(epoch[1].parse().ok()?, 0);
    }
    let words = &words[CUE.find(&words)?.start()..];
    if let Some(found) = SPAN.captures(words)
        && let Some(span) = read_span(&found[1])
    {
        return Some(clock::after(now, span));
    }
    if let Some(found) = MOMENT.captures(words) {
        return read_moment(&found, now);
    }
    // A day with no time means its start.
    let with_time = DAY.replace(words, "$0 12am");
    read_moment(&MOMENT.captures(&with_time)?, now)
}

fn normalize(words: &str) -> String {
    let mut words = words
        .to_lowercase()
        .split_whitespace()
        .collect::<Vec<&str>>()
        .join(" ");
    for (from, to) in REWORDINGS.iter() {
        words = from.replace_all(&words, *to).into_owned();
    }
    words
}

/// Adds up the terms at the start of `words`, such as "1 day, 2h and 5 minutes".
fn read_span(mut words: &str) -> Option<Duration> {
    let mut terms = Vec::new();
    while let Some(term) = SPAN_TERM.captures(words) {
        let Some(unit) = seconds_in_unit(&term[2]) else {
            break;
        };
        terms.push(term[1].parse::<f64>().ok()? * unit);
        words = &words[term[0].len()..];
    }
    if terms.is_empty() {
        return None;
    }
    let span = Duration::try_from_secs_f64(terms.iter().sum()).ok()?;
    (span < LONGEST_SPAN).then_some(span)
}

fn seconds_in_unit(unit: &str) -> Option<f64> {
    match unit {
        "ms" | "milliseconds" => Some(0.001),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(1.0),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hs" | "hr" | "hrs" | "hour" | "hours" => Some(3600.0),
        "d" | "day" | "days" => Some(86400.0),
        "w" | "week" | "weeks" => Some(604800.0),
        _ => None,
    }
}

/// The group `name` of [`MOMENT`], or its twin in the pattern's other branch.
fn group<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    let group = found.name(name).or(found.name(&format!("{name}2")))?;
    Some(group.as_str())
}

fn number(found: &Captures, name: &str) -> Option<u32> {
    group(found, name)?.parse().ok()
}

/// The first moment that fits the words and is still to come. If none is, the limit has lifted
/// already.
fn read_moment(found: &Captures, now: Time) -> Option<Time> {
    let zone = match group(found, "zone") {
        Some(name) => Zone::named(name)?,
        None => Zone::Local,
    };
    let time = time_of_day(found)?;
    let mut moments = Vec::new();
    for day in possible_days(found, zone.date_at(now)?)? {
        moments.extend(zone.moments(day.and_time(time)));
    }
    let to_come = moments
        .iter()
        .filter(|&&moment| moment > now - JUST_PAST - TimeDelta::seconds(1))
        .min();
    let moment = to_come.or(moments.first())?;
    Some(now.max(*moment))
}

fn time_of_day(found: &Captures) -> Option<NaiveTime> {
    let hour = number(found, "hour")?;
    let hour = match group(found, "half") {
        None => hour,
        Some(_) if hour > 12 => return None,
        Some("p") => hour % 12 + 12,
        Some(_) => hour % 12,
    };
    NaiveTime::from_hms_opt(
        hour,
        number(found, "minute").unwrap_or(0),
        number(found, "second").unwrap_or(0),
    )
}

fn possible_days(found: &Captures, today: NaiveDate) -> Option<Vec<NaiveDate>> {
    if let Some(date) = group(found, "iso") {
        return Some(vec![date.parse().ok()?]);
    }
    if let Some(month) = group(found, "month") {
        return Some(vec![day_of_month(found, month.parse().ok()?, today)?]);
    }
    match group(found, "weekday") {
        Some("tomorrow") => Some(vec![today.succ_opt()?]),
        Some(weekday) => {
            let weekday: Weekday = weekday.parse().ok()?;
            Some(
                today
                    .iter_days()
                    .take(8)
                    .filter(|day| day.weekday() == weekday)
                    .collect(),
            )
        }
        // Just after midnight, a time that has just passed is yesterday's.
        None => Some(today.pred_opt()?.iter_days().take(4).collect()),
    }
}

fn day_of_month(found: &Captures, month: Month, today: NaiveDate) -> Option<NaiveDate> {
    let day = number(found, "day")?;
    let in_year = |year| NaiveDate::from_ymd_opt(year, month.number_from_month(), day);
    if let Some(year) = number(found, "year") {
        return in_year(year as i32);
    }
    // Of the same day in three years, the nearest is meant, even if it has just passed.
    let days = (today.year() - 1..=today.year() + 1).filter_map(in_year);
    days.min_by_key(|day| (*day - today).abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wording_lands_on_its_minute() {
        let now: Time = "2026-12-31T22:00:00Z".parse().unwrap();
        for (words, wanted) in [
            ("usage limit reached|1798761600", "2027-01-01T00:00:00Z"),
            (
                "You've hit your 5-hour limit · resets 11:30pm (UTC)",
                "2026-12-31T23:30:00Z",
            ),
            ("resets 9:50pm (UTC)", "2026-12-31T22:00:00Z"),
            ("resets 9pm (UTC)", "2027-01-01T21:00:00Z"),
            (
                "resets 12am (America/Argentina/Buenos_Aires)",
                "2027-01-01T03:00:00Z",
            ),
            ("resets Jan 2, 5:41pm (Asia/Tokyo)", "2027-01-02T08:41:00Z"),
            ("resets Mon 9:00 AM PT", "2027-01-04T17:00:00Z"),
            ("reset at 07:00 (Etc/GMT+5)", "2027-01-01T12:00:00Z"),
            (
                "try again at Mar 17th, 2030 5:46 PM UTC+5:30.",
                "2030-03-17T12:16:00Z",
            ),
            (
                "regain access on 2027-01-01 at 00:00 UTC.",
                "2027-01-01T00:00:00Z",
            ),
            (
                "resets at 2027-01-01T03:00:00+01:00",
                "2027-01-01T02:00:00Z",
            ),
            ("Resets in 02:30:00", "2027-01-01T00:30:00Z"),
            ("Resets in 1:30 hours", "2026-12-31T23:30:00Z"),
            ("resets 3pm Central European Time", "2027-01-01T14:00:00Z"),
            (
                "Try again tomorrow. Resets at 9am UTC",
                "2027-01-01T09:00:00Z",
            ),
            ("Resets on 5 January (UTC)", "2027-01-05T00:00:00Z"),
            ("try again in an hour", "2026-12-31T23:00:00Z"),
            ("resets in 2 weeks", "2027-01-14T22:00:00Z"),
            ("resets 3pm IST", "2027-01-01T09:30:00Z"),
            ("resets 3pm Pacific Time", "2026-12-31T23:00:00Z"),
            ("resets at 11pm UTC tomorrow", "2027-01-01T23:00:00Z"),
            ("resets 5pm (UTC) on Jan 3.", "2027-01-03T17:00:00Z"),
            ("resets 9am UTC Monday", "2027-01-04T09:00:00Z"),
            ("resets 1/5/2027 5:00 PM UTC", "2027-01-05T17:00:00Z"),
            ("will reset after 2h29m30s.", "2027-01-01T00:29:30Z"),
            (
                "Try again in 1 day, 2 hours and 5 minutes.",
                "2027-01-02T00:05:00Z",
            ),
        ] {
            assert_eq!(
                reset_time(words, now).map(clock::stamp).as_deref(),
                Some(wanted),
                "{words}"
            );
        }
        assert_eq!(
            reset_time("resets Jan 5.", now),
            Some(reset_time("resets Jan 5, 12am", now).unwrap())
        );
        for words in [
            "Try again in a moment",
            "resets 7pm (Mars/Olympus)",
            "resets 25:00",
            "limit of 30,000 per minute",
        ] {
            assert_eq!(reset_time(words, now), None, "{words}");
        }
    }
}
