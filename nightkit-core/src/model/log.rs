//! One entry of `night.log`, and its line.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::base::clock::{self, Time};
use crate::base::text;
use crate::base::units::Money;
use crate::model::ids::{TaskId, WorkerId};
use crate::model::run::Verdict;
use crate::model::tasks::NewTask;

/// The most bytes that a message may have.
pub const MESSAGE_LIMIT: usize = 1 << 20;
const GATE_PASS: &str = "gate pass: ";
const GATE_FAIL: &str = "gate FAIL: ";

/// What kind of thing an entry says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A piece of work is finished
    Done,
    /// A person has to decide something
    Blocked,
    /// Anything worth knowing
    Note,
    /// Money or tokens were spent
    Cost,
    /// Where the work stands
    Checkpoint,
    /// Something for later nights to know
    Lesson,
    /// The run should end
    Stop,
}

impl Level {
    const ALL: [Self; 7] = [
        Self::Done,
        Self::Blocked,
        Self::Note,
        Self::Cost,
        Self::Checkpoint,
        Self::Lesson,
        Self::Stop,
    ];

    /// The level's word in the log.
    #[inline]
    pub fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::Note => "note",
            Self::Cost => "cost",
            Self::Checkpoint => "checkpoint",
            Self::Lesson => "lesson",
            Self::Stop => "stop",
        }
    }

    /// The level of a word in any letter case.
    #[inline]
    pub fn of(word: &[u8]) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|level| level.word().as_bytes().eq_ignore_ascii_case(word))
    }
}

/// The optional fourth column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    /// The subagent or step that speaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Dollars for the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<Money>,
    /// Tokens for the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Tells apart two equal amounts of the same second, so that merging two copies of a log drops
    /// neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// On a `stop`: end the running episode too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub now: bool,
    /// On a `blocked`: the question can wait, so it parks no task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub can_wait: bool,
    /// On a `note`: the task that is claimed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<TaskId>,
    /// On a `note`: the reason why old tests no longer pass, or why no work was needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// On a `note`: a task that the agent proposes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<NewTask>,
    /// The worker in whose tree it was written, unless that is the first.
    #[serde(skip_serializing_if = "WorkerId::is_first")]
    pub worker: WorkerId,
}

/// One entry. Its text is decoded only when asked for, since most readers pass over most entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<'a> {
    /// When it was written.
    pub at: Time,
    /// What kind it is.
    pub level: Level,
    /// The rest of the line.
    pub body: Cow<'a, [u8]>,
}

impl<'a> Entry<'a> {
    /// A new entry.
    pub fn new(at: Time, level: Level, message: &str, extra: &Extra) -> Self {
        let mut body = text::one_line(message);
        if *extra != Extra::default() {
            body = format!("{body}\t{}", serde_json::json!(extra));
        }
        Self {
            at,
            level,
            body: body.into_bytes().into(),
        }
    }

    /// The entry that the gate logs for a check.
    pub fn of_check(at: Time, name: &str, verdict: Verdict, extra: &Extra) -> Self {
        let (level, prefix) = if verdict == Verdict::Pass {
            (Level::Note, GATE_PASS)
        } else {
            (Level::Blocked, GATE_FAIL)
        };
        Self::new(
            at,
            level,
            &format!("{prefix}{}", text::clip(name, 10_000)),
            extra,
        )
    }

    /// Reads one line, without its line end.
    #[inline]
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (stamp, rest) = split_at_tab(line)?;
        let (level, body) = split_at_tab(rest)?;
        Some(Self {
            at: parse_stamp(stamp)?,
            level: Level::of(level)?,
            body: body.into(),
        })
    }

    /// The line that holds this entry, with its line end.
    pub fn line(&self) -> Vec<u8> {
        [
            clock::stamp(self.at).as_bytes(),
            b"\t",
            self.level.word().as_bytes(),
            b"\t",
            &self.body,
            b"\n",
        ]
        .concat()
    }

    /// The message and the fourth column. A fourth column that is not ours is part of the message.
    pub fn parts(&self) -> (String, Extra) {
        let as_text = |bytes: &[u8]| text::one_line(String::from_utf8_lossy(bytes).trim());
        if let Some((message, json)) = split_at_tab(&self.body)
            && let Ok(extra) = serde_json::from_slice(json)
        {
            return (as_text(message), extra);
        }
        (as_text(&self.body), Extra::default())
    }

    /// The worker in whose tree it was written.
    #[inline]
    pub fn worker(&self) -> WorkerId {
        // Most entries have no fourth column, and need not be decoded.
        if !self.body.ends_with(b"}") {
            return WorkerId::FIRST;
        }
        self.parts().1.worker
    }

    /// The same entry, marked as that of `worker`.
    pub fn marked_for(&self, worker: WorkerId) -> Entry<'static> {
        let (message, extra) = self.parts();
        Entry::new(self.at, self.level, &message, &Extra { worker, ..extra })
    }

    /// The message.
    pub fn message(&self) -> String {
        self.parts().0
    }

    /// The message, borrowed when it is plain ASCII, which spares a long log an allocation for each
    /// line.
    pub fn text(&self) -> Cow<'_, str> {
        let is_plain = self
            .body
            .iter()
            .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
        match str::from_utf8(self.body.trim_ascii()) {
            Ok(text) if is_plain => text.into(),
            _ => self.message().into(),
        }
    }

    /// Whether this has the form of the gate's entries, and if so whether it says that the check
    /// passed.
    #[inline]
    pub fn check_passed(&self) -> Option<bool> {
        match self.level {
            Level::Note => self.body.starts_with(GATE_PASS.as_bytes()).then_some(true),
            Level::Blocked => self.body.starts_with(GATE_FAIL.as_bytes()).then_some(false),
            _ => None,
        }
    }

    /// The check that an entry of the gate is about.
    pub(crate) fn check_name(&self) -> Cow<'_, str> {
        match self.text() {
            Cow::Borrowed(text) => text.get(GATE_PASS.len()..).unwrap_or_default().into(),
            Cow::Owned(text) => text
                .get(GATE_PASS.len()..)
                .unwrap_or_default()
                .to_owned()
                .into(),
        }
    }

    /// Whether this counts as a checkpoint.
    #[inline]
    pub fn is_checkpoint(&self) -> bool {
        matches!(self.level, Level::Checkpoint | Level::Done)
    }

    /// An entry that outlives the line it was read from.
    pub fn to_owned(&self) -> Entry<'static> {
        Entry {
            at: self.at,
            level: self.level,
            body: self.body.to_vec().into(),
        }
    }
}

#[inline]
fn split_at_tab(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'\t', bytes).map(|tab| (&bytes[..tab], &bytes[tab + 1..]))
}

/// The kit's own form is read by position, which halves the time for a long log. Any other RFC 3339
/// time is read too.
#[inline]
fn parse_stamp(stamp: &[u8]) -> Option<Time> {
    let [
        y0,
        y1,
        y2,
        y3,
        b'-',
        m0,
        m1,
        b'-',
        d0,
        d1,
        b'T',
        h0,
        h1,
        b':',
        n0,
        n1,
        b':',
        s0 @ ..b'6',
        s1,
        b'Z',
    ] = *stamp
    else {
        let time = DateTime::parse_from_rfc3339(str::from_utf8(stamp).ok()?)
            .ok()?
            .to_utc();
        return (0..=9999).contains(&time.year()).then_some(time);
    };
    let two = |tens: u8, ones: u8| {
        Some(char::from(tens).to_digit(10)? * 10 + char::from(ones).to_digit(10)?)
    };
    let day = NaiveDate::from_ymd_opt(
        (two(y0, y1)? * 100 + two(y2, y3)?) as i32,
        two(m0, m1)?,
        two(d0, d1)?,
    )?;
    Some(
        day.and_hms_opt(two(h0, h1)?, two(n0, n1)?, two(s0, s1)?)?
            .and_utc(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn an_entry_reads_back_as_it_was_written(
            seconds in 0..4_000_000_000i64, level in 0..7usize, message: String, from: Option<String>, tokens: Option<u64>
        ) {
            let (at, extra) = (Time::from_timestamp(seconds, 0).unwrap(), Extra { from, tokens, ..Extra::default() });
            let line = Entry::new(at, Level::ALL[level], &message, &extra).line();
            assert_eq!(line.iter().filter(|&&byte| byte == b'\n').count(), 1);
            let read = Entry::parse(&line[..line.len() - 1]).unwrap();
            assert_eq!((read.at, read.level), (at, Level::ALL[level]));
            assert_eq!(read.text(), read.message());
            assert_eq!(read.parts(), (text::one_line(&message).trim().into(), extra));
        }
    }

    #[test]
    fn a_leap_second_is_read_in_every_form() {
        let [utc, offset] = ["2016-12-31T23:59:60Z", "2017-01-01T00:59:60+01:00"]
            .map(|stamp| parse_stamp(stamp.as_bytes()));
        assert_eq!(utc.unwrap(), offset.unwrap());
    }

    #[test]
    fn lines_of_other_programs_are_entries_only_in_this_form() {
        let entry = Entry::parse(b"2026-12-25T04:04:05+01:00\tDONE\tone\ttwo").unwrap();
        assert_eq!(
            (clock::stamp(entry.at), entry.message()),
            ("2026-12-25T03:04:05Z".into(), "one two".into())
        );
        for line in [
            "2026-13-25T03:04:05Z\tdone\tx",
            "2026-12-25T03:04:05Z\tshout\tx",
            "2026-12-25T03:04:05Z\tdone",
        ] {
            assert_eq!(Entry::parse(line.as_bytes()), None, "{line}");
        }
    }
}
