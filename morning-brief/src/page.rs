//! The page that Markdown and HTML both render: its sections, folded, and their rows made safe to
//! show.

use std::io;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::model::log::{Entry, Level};

use crate::assessment::Assessment;
use crate::layout::{self, Detail, List, Row, Rows, Section, Tone};
use crate::night::{Brief, Category};
use crate::sections;
use crate::wording::{clipped_line, safe_line};

/// The most bytes of one row's text on a folded page.
const ROW_LIMIT: usize = 240;
/// A decision is read in order to be answered, so it gets more room.
const DECISION_LIMIT: usize = 4 * ROW_LIMIT;

pub struct Page<'a> {
    pub brief: &'a Brief,
    pub assessment: Assessment,
    /// What was delivered comes first, and then the decisions, which are always there.
    pub sections: Vec<Section>,
    detail: Detail,
}

impl<'a> Page<'a> {
    pub fn new(brief: &'a Brief, detail: Detail) -> Self {
        let mut sections = sections::all(brief, detail);
        match detail {
            Detail::Folded => layout::fold_to_fit(&mut sections),
            Detail::Full => {
                for list in sections.iter_mut().flat_map(Section::lists_mut) {
                    list.show_all();
                }
            }
        }
        Self {
            brief,
            assessment: Assessment::of(brief),
            sections,
            detail,
        }
    }

    /// The line that scripts of the bash kit look for. It counts entries, whatever became of them.
    pub fn counts_line(&self) -> String {
        let levels = &self.brief.log_index.levels;
        format!(
            "Done: {} | Blocked: {} | Cost markers: {} | Notes: {}",
            levels.done, levels.blocked, levels.cost, levels.notes
        )
    }

    /// What that line means, where a reader would take its figures for others on the page.
    pub fn note_on_the_counts(&self) -> Option<String> {
        let brief = self.brief;
        let levels = &brief.log_index.levels;
        let mut facts = Vec::new();
        let finished = brief.tasks_finished();
        if !brief.tasks().is_empty() && levels.done != finished as u64 {
            facts.push(format!("{} finished", text::count(finished, "task")));
        }
        let questions = brief.open_questions();
        if levels.blocked != questions {
            facts.push(text::count(questions, "open question"));
        }
        if facts.is_empty() {
            return None;
        }
        let mut note = "That line counts entries of the log".to_owned();
        if levels.failed_checks > 0 {
            let failures = text::count(levels.failed_checks, "failure");
            note += &format!(", with {failures} of a check among the blocked");
        }
        Some(format!("{note}. The run has {}.", facts.join(" and ")))
    }

    /// Visits the rows that are shown, with their text fit to be shown.
    pub fn for_each_row(
        &self,
        list: &List,
        mut visit: impl FnMut(Row) -> io::Result<()>,
    ) -> io::Result<()> {
        let brief = self.brief;
        let mut show = |row: Row| visit(self.made_safe(row));
        match (&list.rows, self.detail) {
            (Rows::InMemory(rows), _) => {
                for row in rows.iter().take(list.shown as usize) {
                    show(row.clone())?;
                }
            }
            (&Rows::InLog(category), Detail::Folded) => {
                for offset in brief.log_index.newest(category, list.shown) {
                    if let Some(entry) = brief.log.entry_at(offset)? {
                        show(entry_row(&entry, category, brief.now))?;
                    }
                }
            }
            (&Rows::InLog(category), Detail::Full) => {
                brief.log.for_each_entry(|offset, entry| {
                    if Category::of(offset, entry, &brief.verified_spans) == Some(category) {
                        show(entry_row(entry, category, brief.now))?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn made_safe(&self, mut row: Row) -> Row {
        let limit = match self.detail {
            Detail::Full => usize::MAX,
            Detail::Folded if row.decision_id.is_some() => DECISION_LIMIT,
            Detail::Folded => ROW_LIMIT,
        };
        row.text = clipped_line(&row.text, limit);
        row.aside = clipped_line(&row.aside, limit);
        for suggestion in &mut row.suggestions {
            suggestion.command = safe_line(&suggestion.command);
        }
        for line in &mut row.output {
            *line = clipped_line(line, ROW_LIMIT);
        }
        row
    }
}

fn entry_row(entry: &Entry, category: Category, now: Time) -> Row {
    let (message, extra) = entry.parts();
    let mut asides = Vec::new();
    // These share their section with the notes, so each says what it is.
    if matches!(entry.level, Level::Checkpoint | Level::Lesson | Level::Stop) {
        asides.push(entry.level.word().to_owned());
    }
    if let Some(author) = extra.from {
        asides.push(format!("from {author}"));
    }
    if let Some(usd) = extra.usd {
        asides.push(usd.to_string());
    }
    if let Some(tokens) = extra.tokens {
        asides.push(text::count(tokens, "token"));
    }
    let tone = match category {
        Category::VerifiedClaim => Tone::Good,
        Category::UnverifiedClaim => Tone::Warning,
        _ => Tone::Plain,
    };
    Row::new(tone, clock::local(entry.at, now), message).with_aside(asides.join(", "))
}
