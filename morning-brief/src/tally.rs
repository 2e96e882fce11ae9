//! The one pass over the log. It keeps counts and offsets, never text, so a long night takes no more memory.

use std::io;

use nightkit_core::base::clock::Time;
use nightkit_core::model::decisions::Desk;
use nightkit_core::model::run::Spend;
use nightkit_core::sys::log::{Entry, Level};

use crate::log::Log;
use crate::verified::Verified;

/// How many of each pile's newest entries can be shown on a folded page.
pub const NEWEST: u64 = 12;
/// The most checkpoints that are kept for the timeline.
const MARKS: usize = 512;

/// Where on the page an entry belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pile {
    Verified,
    Claimed,
    Costs,
    Notes,
    Checkpoints,
    Lessons,
    GateLines,
}

impl Pile {
    /// A `blocked` entry is in none, since it is the desk's.
    pub fn of(offset: u64, entry: &Entry, verified: &Verified) -> Option<Self> {
        Some(match entry.level {
            _ if entry.check_passed().is_some() => Self::GateLines,
            Level::Done if verified.covers(offset) => Self::Verified,
            Level::Done => Self::Claimed,
            Level::Cost => Self::Costs,
            Level::Note | Level::Stop => Self::Notes,
            Level::Checkpoint => Self::Checkpoints,
            Level::Lesson => Self::Lessons,
            Level::Blocked => return None,
        })
    }
}

#[derive(Default)]
pub struct Tally {
    levels: [u64; 7],
    /// Each pile's count, and a ring of its newest offsets.
    piles: [(u64, [u64; NEWEST as usize]); 7],
    /// The times of the earliest entry and the latest.
    pub window: Option<(Time, Time)>,
    pub unreadable: u64,
    /// What the `cost` entries add up to, where no record has added them up.
    pub spend: Spend,
    /// The times of checkpoints, in seconds, thinned out so that no two are within `gap`.
    pub marks: Vec<i64>,
    gap: u64,
}

impl Tally {
    pub fn read(
        log: &Log,
        verified: &Verified,
        desk: &mut Desk,
        add_costs: bool,
    ) -> io::Result<Self> {
        let (mut tally, mut lines) = (Self::default(), log.lines(0));
        while let Some(line) = lines.next_line()? {
            let Some(entry) = &line.entry else {
                tally.unreadable += 1;
                continue;
            };
            // The desk would sort lessons for the next night, which the page has no use for.
            if entry.level != Level::Lesson {
                desk.entry(line.offset, entry);
            }
            tally.levels[entry.level as usize] += 1;
            let (first, last) = tally.window.unwrap_or((entry.at, entry.at));
            tally.window = Some((first.min(entry.at), last.max(entry.at)));
            if let Some(pile) = Pile::of(line.offset, entry, verified) {
                let (count, ring) = &mut tally.piles[pile as usize];
                ring[(*count % NEWEST) as usize] = line.offset;
                *count += 1;
            }
            if entry.is_checkpoint() {
                tally.mark(entry.at.timestamp());
            } else if add_costs && entry.level == Level::Cost && entry.body.ends_with(b"}") {
                let (_, extra) = entry.parts();
                let (usd, tokens) = (extra.usd.unwrap_or_default(), extra.tokens.unwrap_or(0));
                tally.spend = tally.spend.and(Spend {
                    usd,
                    tokens,
                    ..Spend::default()
                });
            }
        }
        Ok(tally)
    }

    fn mark(&mut self, second: i64) {
        if self
            .marks
            .last()
            .is_some_and(|last| last.abs_diff(second) <= self.gap)
        {
            return;
        }
        self.marks.push(second);
        while self.marks.len() > MARKS {
            self.gap = 2 * self.gap + 1;
            self.marks
                .dedup_by(|next, kept| next.abs_diff(*kept) <= self.gap);
        }
    }

    pub fn of_level(&self, level: Level) -> u64 {
        self.levels[level as usize]
    }

    pub fn count(&self, pile: Pile) -> u64 {
        self.piles[pile as usize].0
    }

    /// The offsets of a pile's newest entries, the oldest first. `most` is [`NEWEST`] or less.
    pub fn newest(&self, pile: Pile, most: u64) -> impl Iterator<Item = u64> {
        let (count, ring) = self.piles[pile as usize];
        (count.saturating_sub(most)..count).map(move |place| ring[(place % NEWEST) as usize])
    }
}
