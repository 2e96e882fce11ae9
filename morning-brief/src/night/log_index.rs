//! What one pass over the log keeps: counts and offsets, never text, so a long night takes no more
//! memory.

use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::log::{Entry, Level};
use nightkit_core::model::run::Spend;

use super::verified_spans::VerifiedSpans;

/// How many of each category's newest entries can be shown on a folded page.
pub const NEWEST_KEPT: u64 = 12;
/// The most checkpoints that are kept for the timeline.
const CHECKPOINTS_KEPT: usize = 512;

/// Where on the page an entry belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    VerifiedClaim,
    UnverifiedClaim,
    Cost,
    Note,
    Checkpoint,
    Lesson,
    GateLine,
}

impl Category {
    const COUNT: usize = 7;

    /// A `blocked` entry is in none, since it is shown as a decision.
    pub fn of(offset: u64, entry: &Entry, verified: &VerifiedSpans) -> Option<Self> {
        if entry.check_passed().is_some() {
            return Some(Self::GateLine);
        }
        match entry.level {
            Level::Done if verified.covers(offset, entry) => Some(Self::VerifiedClaim),
            Level::Done => Some(Self::UnverifiedClaim),
            Level::Cost => Some(Self::Cost),
            Level::Note | Level::Stop => Some(Self::Note),
            Level::Checkpoint => Some(Self::Checkpoint),
            Level::Lesson => Some(Self::Lesson),
            Level::Blocked => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Period {
    pub from: Time,
    pub to: Time,
}

impl Period {
    pub fn length(self) -> Duration {
        clock::between(self.from, self.to)
    }
}

#[derive(Default)]
pub struct LogIndex {
    pub levels: LevelCounts,
    categories: [NewestOffsets; Category::COUNT],
    /// From the earliest entry to the latest.
    pub period: Option<Period>,
    pub unreadable_lines: u64,
    /// What the `cost` entries add up to, where no record has added them up.
    pub spend: Spend,
    checkpoints: ThinnedTimes,
}

/// How many entries there are of the levels that the page counts.
#[derive(Default)]
pub struct LevelCounts {
    pub done: u64,
    pub blocked: u64,
    /// Those of the blocked entries in which a gate says that a check failed.
    pub failed_checks: u64,
    pub cost: u64,
    pub notes: u64,
}

impl LogIndex {
    /// This runs for each of millions of lines, and must not allocate for each.
    pub fn add(&mut self, offset: u64, entry: &Entry, verified: &VerifiedSpans) {
        match entry.level {
            Level::Done => self.levels.done += 1,
            Level::Blocked => {
                self.levels.blocked += 1;
                self.levels.failed_checks += u64::from(entry.check_passed().is_some());
            }
            Level::Cost => self.levels.cost += 1,
            Level::Note => self.levels.notes += 1,
            Level::Checkpoint | Level::Lesson | Level::Stop => {}
        }
        let period = self.period.get_or_insert(Period {
            from: entry.at,
            to: entry.at,
        });
        period.from = period.from.min(entry.at);
        period.to = period.to.max(entry.at);
        if let Some(category) = Category::of(offset, entry, verified) {
            self.categories[category as usize].push(offset);
        }
        if entry.is_checkpoint() {
            self.checkpoints.push(entry.at.timestamp());
        }
    }

    /// Adds the figures of a `cost` entry to the spend.
    pub fn add_cost(&mut self, entry: &Entry) {
        // The figures are in a JSON object at the end of the line, and parsing is slow.
        if !entry.body.ends_with(b"}") {
            return;
        }
        let (_, extra) = entry.parts();
        self.spend = self.spend.and(Spend {
            usd: extra.usd.unwrap_or_default(),
            tokens: extra.tokens.unwrap_or(0),
            ..Spend::default()
        });
    }

    pub fn count(&self, category: Category) -> u64 {
        self.categories[category as usize].total
    }

    /// How many claims there are, verified or not.
    pub fn claims(&self) -> u64 {
        self.count(Category::VerifiedClaim) + self.count(Category::UnverifiedClaim)
    }

    /// The offsets of a category's newest entries, the oldest first. `most` is [`NEWEST_KEPT`] or
    /// less.
    pub fn newest(&self, category: Category, most: u64) -> impl Iterator<Item = u64> {
        self.categories[category as usize].newest(most)
    }

    /// When checkpoints were logged. Of very many, only some.
    pub fn checkpoint_times(&self) -> impl Iterator<Item = Time> {
        let seconds = self.checkpoints.seconds.iter();
        seconds.filter_map(|&second| Time::from_timestamp(second, 0))
    }
}

/// Counts offsets, and keeps the newest in a ring.
#[derive(Default)]
struct NewestOffsets {
    total: u64,
    ring: [u64; NEWEST_KEPT as usize],
}

impl NewestOffsets {
    fn push(&mut self, offset: u64) {
        self.ring[(self.total % NEWEST_KEPT) as usize] = offset;
        self.total += 1;
    }

    fn newest(&self, most: u64) -> impl Iterator<Item = u64> {
        let numbers = self.total.saturating_sub(most)..self.total;
        numbers.map(|number| self.ring[(number % NEWEST_KEPT) as usize])
    }
}

/// Times of which no two in a row are within `gap` seconds. The gap grows whenever there are too
/// many.
#[derive(Default)]
struct ThinnedTimes {
    seconds: Vec<i64>,
    gap: u64,
}

impl ThinnedTimes {
    fn push(&mut self, second: i64) {
        if let Some(last) = self.seconds.last()
            && last.abs_diff(second) <= self.gap
        {
            return;
        }
        self.seconds.push(second);
        while self.seconds.len() > CHECKPOINTS_KEPT {
            self.gap = 2 * self.gap + 1;
            self.seconds
                .dedup_by(|next, kept| next.abs_diff(*kept) <= self.gap);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ring_counts_all_and_gives_the_newest_in_order() {
        let mut offsets = NewestOffsets::default();
        for offset in 0..26 {
            offsets.push(offset);
        }
        assert_eq!(offsets.total, 26);
        assert_eq!(offsets.newest(3).collect::<Vec<_>>(), [23, 24, 25]);
    }

    #[test]
    fn thinned_times_still_span_the_night() {
        let mut times = ThinnedTimes::default();
        for second in 0..30_000 {
            times.push(second);
        }
        assert!(times.seconds.len() <= CHECKPOINTS_KEPT);
        assert_eq!(times.seconds[0], 0);
        assert!(*times.seconds.last().unwrap() > 29_800);
    }
}
