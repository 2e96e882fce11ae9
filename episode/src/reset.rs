//! When a limit lifts, read from the words that announce it.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{Datelike, FixedOffset, Local, Month, NaiveDate, NaiveTime, TimeDelta, TimeZone, Weekday};
use chrono_tz::Tz;
use nightkit_core::clock::{self, Time};
use nightkit_core::text::pattern;
use regex_lite::{Captures, Regex};

/// A time of day that is no further past than this means now, not tomorrow.
const JUST_PAST: TimeDelta = TimeDelta::minutes(15);

macro_rules! day {
    () => {
        r"tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d?-\d\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d\d?(?:st|nd|rd|th)?\b(?:,? \d{4})?"
    };
}

static EPOCH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\||resets?_?(?: ?at)?[": =]+)(\d{10})(?:\d{3})?\b"#));
static DAY: LazyLock<Regex> = LazyLock::new(|| pattern(concat!(r"\b(?:", day!(), r"|\d\d? [a-z]{3,9}\b)")));
static CUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"reset|again|retry|until|access|available|renew|refresh|wait"));
static SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\b(?:in|after|wait|for)|-after)[: ]+(?:about |~)?(\d.*)"));
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[ ,]|and )*(\d+(?:\.\d+)?) ?([a-z]+)"));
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
    let words = words.to_lowercase().split_whitespace().collect::<Vec<&str>>().join(" ");
    let words = REWORDINGS.iter().fold(words, |words, (from, to)| from.replace_all(&words, *to).into_owned());
    if let Some(epoch) = EPOCH.captures(&words) {
        return Time::from_timestamp(epoch[1].parse().ok()?, 0);
    }
    let words = &words[CUE.find(&words)?.start()..];
    if let Some(span) = SPAN.captures(words).and_then(|found| span(&found[1])) {
        return Some(clock::after(now, span));
    }
    // A day with no time means its start.
    let with_time = DAY.replace(words, "$0 12am");
    let found = MOMENT.captures(words).or_else(|| MOMENT.captures(&with_time))?;
    let Some(zone) = either(&found, "zone") else { return moment(&found, now, &Local) };
    let named = match zone {
        "z" => "UTC",
        "pt" | "pst" | "pdt" => "America/Los_Angeles",
        "mt" | "mst" | "mdt" => "America/Denver",
        "ct" | "cst" | "cdt" => "America/Chicago",
        "et" | "est" | "edt" => "America/New_York",
        "cest" => "CET",
        "eest" => "EET",
        "west" => "WET",
        "bst" => "Europe/London",
        "ist" => "Asia/Kolkata",
        "sgt" | "hkt" => "Asia/Singapore",
        "jst" | "kst" => "Asia/Tokyo",
        "aest" => "Australia/Brisbane",
        "aedt" => "Australia/Sydney",
        "nzst" | "nzdt" => "Pacific/Auckland",
        other => other,
    };
    match Tz::from_str_insensitive(named) {
        Ok(zone) => moment(&found, now, &zone),
        Err(_) => moment(&found, now, &offset(zone)?),
    }
}

/// The group `name`, or its twin in the pattern's other branch.
fn either<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    found.name(name).or(found.name(&format!("{name}2"))).map(|it| it.as_str())
}

fn span(mut words: &str) -> Option<Duration> {
    let mut seconds = None;
    while let Some(part) = PART.captures(words) {
        let unit = match part[2].trim_end_matches('s') {
            "m" | "millisecond" if part[2].ends_with('s') => 0.001,
            "" | "sec" | "second" => 1.0,
            "m" | "min" | "minute" => 60.0,
            "h" | "hr" | "hour" => 3600.0,
            "d" | "day" => 86400.0,
            "w" | "week" => 604800.0,
            _ => break,
        };
        seconds = Some(seconds.unwrap_or(0.0) + part[1].parse::<f64>().ok()? * unit);
        words = &words[part[0].len()..];
    }
    Duration::try_from_secs_f64(seconds?).ok().filter(|span| span.as_secs() < 3660 * 86400)
}

fn offset(zone: &str) -> Option<FixedOffset> {
    let (sign, digits) = zone.trim_start_matches("utc").trim_start_matches("gmt").split_at_checked(1)?;
    let digits = digits.replace(':', "");
    let number = i32::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() > 2 { number / 100 * 60 + number % 100 } else { number * 60 };
    FixedOffset::east_opt(minutes * 60 * if sign == "-" { -1 } else { (sign == "+").then_some(1)? })
}

fn moment(found: &Captures, now: Time, zone: &impl TimeZone) -> Option<Time> {
    let number = |name: &str| either(found, name).and_then(|it| it.parse::<u32>().ok());
    let hour = match either(found, "half") {
        Some(half) => number("hour").filter(|&hour| hour <= 12)? % 12 + if half == "p" { 12 } else { 0 },
        None => number("hour")?,
    };
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), number("second").unwrap_or(0))?;
    let today = now.with_timezone(zone).date_naive();
    let days: Vec<NaiveDate> = match (either(found, "iso"), either(found, "month"), either(found, "weekday")) {
        (Some(date), ..) => vec![date.parse().ok()?],
        (_, Some(month), _) => {
            let (month, day) = (month.parse::<Month>().ok()?.number_from_month(), number("day")?);
            let years = number("year").map_or(today.year() - 1..=today.year() + 1, |year| year as i32..=year as i32);
            // Of the same day in three years, the nearest is meant, even if it has just passed.
            Vec::from_iter(
                years.filter_map(|year| NaiveDate::from_ymd_opt(year, month, day)).min_by_key(|it| (*it - today).abs()),
            )
        }
        (_, _, Some("tomorrow")) => vec![today.succ_opt()?],
        (_, _, Some(weekday)) => {
            today.iter_days().take(8).filter(|day| weekday.parse::<Weekday>() == Ok(day.weekday())).collect()
        }
        _ => return clock::next_time_of_day(now - JUST_PAST - TimeDelta::seconds(1), time, zone).map(|at| at.max(now)),
    };
    let moments: Vec<Time> = days.into_iter().flat_map(|day| clock::moments(day.and_time(time), zone)).collect();
    let to_come = moments.iter().filter(|&&at| at >= now - JUST_PAST).min();
    to_come.or(moments.first()).map(|&at| at.max(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wording_lands_on_its_minute() {
        let now: Time = "2026-12-31T22:00:00Z".parse().unwrap();
        for (words, wanted) in [
            ("usage limit reached|1798761600", "2027-01-01T00:00:00Z"),
            ("You've hit your 5-hour limit · resets 11:30pm (UTC)", "2026-12-31T23:30:00Z"),
            ("resets 9:50pm (UTC)", "2026-12-31T22:00:00Z"),
            ("resets 9pm (UTC)", "2027-01-01T21:00:00Z"),
            ("resets 12am (America/Argentina/Buenos_Aires)", "2027-01-01T03:00:00Z"),
            ("resets Jan 2, 5:41pm (Asia/Tokyo)", "2027-01-02T08:41:00Z"),
            ("resets Mon 9:00 AM PT", "2027-01-04T17:00:00Z"),
            ("reset at 07:00 (Etc/GMT+5)", "2027-01-01T12:00:00Z"),
            ("try again at Mar 17th, 2030 5:46 PM UTC+5:30.", "2030-03-17T12:16:00Z"),
            ("regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:00Z"),
            ("resets at 2027-01-01T03:00:00+01:00", "2027-01-01T02:00:00Z"),
            ("Resets in 02:30:00", "2027-01-01T00:30:00Z"),
            ("Resets in 1:30 hours", "2026-12-31T23:30:00Z"),
            ("resets 3pm Central European Time", "2027-01-01T14:00:00Z"),
            ("Try again tomorrow. Resets at 9am UTC", "2027-01-01T09:00:00Z"),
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
            ("Try again in 1 day, 2 hours and 5 minutes.", "2027-01-02T00:05:00Z"),
        ] {
            assert_eq!(reset_time(words, now).map(clock::stamp).as_deref(), Some(wanted), "{words}");
        }
        assert_eq!(reset_time("resets Jan 5.", now), Some(reset_time("resets Jan 5, 12am", now).unwrap()));
        for words in
            ["Try again in a moment", "resets 7pm (Mars/Olympus)", "resets 25:00", "limit of 30,000 per minute"]
        {
            assert_eq!(reset_time(words, now), None, "{words}");
        }
    }
}
