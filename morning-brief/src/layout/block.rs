//! A paragraph or a list, and how much of a list is shown.

use nightkit_core::base::text;

use super::row::Row;
use crate::night::{Brief, Category, NEWEST_KEPT};

/// How much a page shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Long lists and long texts are shortened.
    Folded,
    Full,
}

pub enum Block {
    Paragraph {
        text: String,
        /// The command that the text leads up to.
        command: Option<String>,
    },
    List(List),
}

pub struct List {
    pub rows: Rows,
    /// How many rows are shown.
    pub shown: u64,
    /// How many are shown however little room there is.
    always_shown: u64,
    total: u64,
    /// What one row is, for saying how many were folded.
    noun: &'static str,
}

pub enum Rows {
    /// The most important first, since folding takes from the end.
    InMemory(Vec<Row>),
    /// Read from the log as they are written. Folding takes the oldest.
    InLog(Category),
}

impl Block {
    pub fn paragraph(text: impl Into<String>) -> Self {
        Self::Paragraph {
            text: text.into(),
            command: None,
        }
    }

    pub fn command(text: impl Into<String>, command: impl Into<String>) -> Self {
        Self::Paragraph {
            text: text.into(),
            command: Some(command.into()),
        }
    }

    /// A list of which a folded page shows `most` rows at most. `None` if there are no rows, as
    /// with every list.
    pub fn list(
        noun: &'static str,
        most: u64,
        rows: impl IntoIterator<Item = Row>,
    ) -> Option<Self> {
        let rows: Vec<Row> = rows.into_iter().collect();
        let total = rows.len() as u64;
        List::new(noun, most, total, Rows::InMemory(rows)).map(Self::List)
    }

    /// A list of the log's newest entries in one category.
    pub fn log_entries(
        noun: &'static str,
        most: u64,
        brief: &Brief,
        category: Category,
    ) -> Option<Self> {
        let total = brief.log_index.count(category);
        List::new(noun, most.min(NEWEST_KEPT), total, Rows::InLog(category)).map(Self::List)
    }

    /// A list of a few rows, which is never folded.
    pub fn facts(rows: Vec<Row>) -> Option<Self> {
        let total = rows.len() as u64;
        let mut list = List::new("fact", total, total, Rows::InMemory(rows))?;
        list.always_shown = total;
        Some(Self::List(list))
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    /// Its lines in Markdown.
    pub fn line_count(&self) -> u64 {
        match self {
            Self::Paragraph { .. } => 1,
            Self::List(list) => list.line_count(),
        }
    }
}

impl List {
    fn new(noun: &'static str, most: u64, total: u64, rows: Rows) -> Option<Self> {
        if total == 0 {
            return None;
        }
        Some(Self {
            rows,
            shown: total.min(most),
            always_shown: 1,
            total,
            noun,
        })
    }

    pub fn show_all(&mut self) {
        self.shown = self.total;
    }

    pub fn can_be_shortened(&self) -> bool {
        self.shown > self.always_shown
    }

    /// Its lines in Markdown, with the one that says what was folded.
    pub fn line_count(&self) -> u64 {
        let row_lines = match &self.rows {
            Rows::InMemory(rows) => rows
                .iter()
                .take(self.shown as usize)
                .map(Row::line_count)
                .sum(),
            Rows::InLog(_) => self.shown,
        };
        if self.shown < self.total {
            row_lines + 1
        } else {
            row_lines
        }
    }

    /// What was folded, if anything: `3 more tasks folded`.
    pub fn folded_note(&self) -> Option<String> {
        let folded = self.total - self.shown;
        if folded == 0 {
            return None;
        }
        let noun = match self.rows {
            Rows::InMemory(_) => format!("more {}", self.noun),
            Rows::InLog(_) => format!("earlier {}", self.noun),
        };
        Some(format!("{} folded", text::count(folded, &noun)))
    }
}
