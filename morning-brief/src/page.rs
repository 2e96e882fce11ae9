//! The page apart from its markup, and how it is folded to fit.

use std::io;

use nightkit_core::base::{clock, text};
use nightkit_core::model::run::{self, Outcome};
use nightkit_core::sys::log::{Entry, Level};

use crate::brief::Brief;
use crate::sections;
use crate::tally::{NEWEST, Pile};
use crate::verdict::Verdict;

/// The lines of Markdown that the sections may fill.
const ROOM: u64 = 90;
/// The most bytes of one row's text on a folded page.
const ROW_LIMIT: usize = 240;

pub struct Page<'a> {
    pub brief: &'a Brief,
    pub verdict: Verdict,
    pub sections: Vec<Section>,
    all: bool,
}

pub struct Section {
    pub title: &'static str,
    pub parts: Vec<Part>,
}

pub enum Part {
    /// A sentence, and perhaps the command that it leads up to.
    Prose(String, Option<String>),
    List(List),
}

pub struct List {
    rows: Rows,
    /// What one row is, for saying how many were folded.
    noun: &'static str,
    total: u64,
    shown: u64,
    /// How many are shown however little room there is.
    least: u64,
}

enum Rows {
    /// The most important first, since folding takes from the end.
    Held(Vec<Row>),
    /// Read from the log as they are written. Folding takes the oldest.
    Logged(Pile),
}

#[derive(Clone, Default)]
pub struct Row {
    pub tone: Tone,
    /// A word or a time of ours, which comes first.
    pub label: String,
    pub text: String,
    /// What there is to add, more quietly.
    pub aside: String,
    /// A decision's id.
    pub id: Option<String>,
    /// Each after the words that say what it does.
    pub commands: Vec<(&'static str, String)>,
    /// The last lines of a check's output.
    pub output: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Doubt,
    Bad,
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Ok => Self::Good,
            Outcome::RateLimited | Outcome::Overloaded => Self::Plain,
            Outcome::Timeout | Outcome::Stalled | Outcome::Budget | Outcome::Stopped => Self::Doubt,
            Outcome::Failed | Outcome::Fatal | Outcome::Crashed => Self::Bad,
        }
    }
}

impl From<run::Verdict> for Tone {
    fn from(verdict: run::Verdict) -> Self {
        [Self::Good, Self::Bad, Self::Doubt][verdict as usize]
    }
}

/// Anyone's text as one line that steers no terminal and gives no secret away.
pub fn shown(words: &str) -> String {
    text::printable(&text::one_line(&text::without_secrets(words))).into()
}

/// As [`shown`]. Secrets are masked before the cut, which would leave half of one unrecognised.
pub fn clipped(words: &str, most: usize) -> String {
    text::clip(&shown(words), most).into()
}

/// `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

impl Row {
    pub fn new(tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            tone,
            label: label.into(),
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn aside(self, aside: impl Into<String>) -> Self {
        Self {
            aside: aside.into(),
            ..self
        }
    }

    fn lines(&self) -> u64 {
        let output = if self.output.is_empty() {
            0
        } else {
            self.output.len() + 2
        };
        (1 + self.commands.len() + output) as u64
    }
}

impl Part {
    pub fn say(words: impl Into<String>) -> Self {
        Self::Prose(words.into(), None)
    }

    pub fn command(words: impl Into<String>, command: impl Into<String>) -> Self {
        Self::Prose(words.into(), Some(command.into()))
    }

    /// A list of which a folded page shows `most` rows at most, unless there are none.
    pub fn list(
        noun: &'static str,
        most: u64,
        rows: impl IntoIterator<Item = Row>,
    ) -> Option<Self> {
        let rows = Vec::from_iter(rows);
        List::part(noun, most, rows.len() as u64, Rows::Held(rows))
    }

    /// A few rows that are never folded.
    pub fn facts(rows: Vec<Row>) -> Option<Self> {
        let total = rows.len() as u64;
        (total > 0).then_some(Self::List(List {
            rows: Rows::Held(rows),
            noun: "fact",
            total,
            shown: total,
            least: total,
        }))
    }

    /// As [`Self::list`], of the log's entries.
    pub fn pile(noun: &'static str, most: u64, brief: &Brief, pile: Pile) -> Option<Self> {
        List::part(
            noun,
            most.min(NEWEST),
            brief.tally.count(pile),
            Rows::Logged(pile),
        )
    }
}

impl Section {
    /// Its lines in Markdown, where lists that follow one another have no blank line between them.
    fn lines(&self) -> u64 {
        let blocks = self
            .parts
            .chunk_by(|one, next| matches!((one, next), (Part::List(_), Part::List(_))));
        let lines = self.parts.iter().map(|part| {
            if let Part::List(list) = part {
                list.lines()
            } else {
                1
            }
        });
        2 + blocks.count() as u64 + lines.sum::<u64>()
    }
}

impl List {
    fn part(noun: &'static str, most: u64, total: u64, rows: Rows) -> Option<Part> {
        (total > 0).then(|| {
            Part::List(Self {
                rows,
                noun,
                total,
                shown: total.min(most),
                least: 1,
            })
        })
    }

    fn lines(&self) -> u64 {
        u64::from(self.shown < self.total)
            + match &self.rows {
                Rows::Held(rows) => rows.iter().take(self.shown as usize).map(Row::lines).sum(),
                Rows::Logged(_) => self.shown,
            }
    }

    /// What was folded, if anything.
    pub fn folded(&self) -> Option<String> {
        let which = if matches!(self.rows, Rows::Held(_)) {
            "more"
        } else {
            "earlier"
        };
        let number = self.total - self.shown;
        (number > 0).then(|| {
            format!(
                "{} folded",
                text::count(number, &format!("{which} {}", self.noun))
            )
        })
    }
}

impl<'a> Page<'a> {
    pub fn of(brief: &'a Brief, all: bool) -> Self {
        let mut page = Self {
            brief,
            verdict: Verdict::of(brief),
            sections: sections::of(brief, all),
            all,
        };
        if all {
            page.lists().for_each(|(_, list)| list.shown = list.total);
        } else {
            page.fold();
        }
        page
    }

    /// Each list, after the place of its section.
    fn lists(&mut self) -> impl Iterator<Item = (usize, &mut List)> {
        self.sections
            .iter_mut()
            .enumerate()
            .flat_map(|(place, section)| {
                section.parts.iter_mut().filter_map(move |part| match part {
                    Part::List(list) => Some((place, list)),
                    Part::Prose(..) => None,
                })
            })
    }

    /// Shortens the longest list until the page fits. The decisions, which come first, give way last.
    fn fold(&mut self) {
        while self.sections.iter().map(Section::lines).sum::<u64>() > ROOM {
            let foldable = self.lists().filter(|(_, list)| list.shown > list.least);
            let longest =
                foldable.max_by_key(|(place, list)| list.lines() * if *place == 0 { 1 } else { 4 });
            let Some((_, list)) = longest else { return };
            list.shown -= 1;
        }
    }

    /// The line that scripts of the bash kit look for. It counts entries, whatever became of them.
    pub fn counts(&self) -> String {
        let [done, blocked, cost, notes] = [Level::Done, Level::Blocked, Level::Cost, Level::Note]
            .map(|level| self.brief.tally.of_level(level));
        format!("Done: {done} | Blocked: {blocked} | Cost markers: {cost} | Notes: {notes}")
    }

    /// Visits the rows that are shown, with their text fit to be shown.
    pub fn rows(
        &self,
        list: &List,
        mut visit: impl FnMut(Row) -> io::Result<()>,
    ) -> io::Result<()> {
        let Brief {
            log,
            tally,
            verified,
            ..
        } = self.brief;
        let mut show = |row: Row| visit(self.tidy(row));
        match list.rows {
            Rows::Held(ref rows) => rows
                .iter()
                .take(list.shown as usize)
                .cloned()
                .try_for_each(show),
            Rows::Logged(pile) if self.all => {
                log.each(|offset, entry| match Pile::of(offset, entry, verified) {
                    Some(found) if found == pile => show(self.row_of(pile, entry)),
                    _ => Ok(()),
                })
            }
            Rows::Logged(pile) => tally.newest(pile, list.shown).try_for_each(|offset| {
                log.entry_at(offset)?
                    .map_or(Ok(()), |entry| show(self.row_of(pile, &entry)))
            }),
        }
    }

    fn row_of(&self, pile: Pile, entry: &Entry) -> Row {
        let (message, extra) = entry.parts();
        let level = (!matches!(
            entry.level,
            Level::Done | Level::Cost | Level::Note | Level::Blocked
        ))
        .then(|| entry.level.word().into());
        let from = extra.from.map(|from| format!("from {from}"));
        let asides = [
            level,
            from,
            extra.usd.map(|usd| usd.to_string()),
            extra.tokens.map(|it| text::count(it, "token")),
        ];
        let tone = match pile {
            Pile::Verified => Tone::Good,
            Pile::Claimed => Tone::Doubt,
            _ => Tone::Plain,
        };
        Row::new(tone, clock::local(entry.at, self.brief.now), message)
            .aside(Vec::from_iter(asides.into_iter().flatten()).join(", "))
    }

    fn tidy(&self, row: Row) -> Row {
        // A decision is read in order to be answered, so it gets more room.
        let most = if self.all {
            usize::MAX
        } else {
            ROW_LIMIT * if row.id.is_some() { 4 } else { 1 }
        };
        Row {
            text: clipped(&row.text, most),
            aside: clipped(&row.aside, most),
            commands: row
                .commands
                .iter()
                .map(|(purpose, command)| (*purpose, shown(command)))
                .collect(),
            output: row
                .output
                .iter()
                .map(|line| clipped(line, most.min(ROW_LIMIT)))
                .collect(),
            ..row
        }
    }
}
