//! A heading with its blocks, and folding a page's sections to fit.

use super::block::{Block, List};

/// The lines of Markdown that the sections of a folded page may fill.
const PAGE_LINES: u64 = 90;
/// A list of decisions is shortened only once it is this many times as long as any other.
const DECISIONS_ADVANTAGE: u64 = 4;

/// The titles of the two sections that lead the page.
pub const DELIVERED: &str = "Delivered";
pub const DECISIONS: &str = "Decisions needed";

pub struct Section {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn leads_the_page(&self) -> bool {
        self.title == DELIVERED || self.title == DECISIONS
    }

    pub fn lists_mut(&mut self) -> impl Iterator<Item = &mut List> {
        self.blocks.iter_mut().filter_map(|block| match block {
            Block::List(list) => Some(list),
            Block::Paragraph { .. } => None,
        })
    }

    /// Its lines in Markdown. A blank line comes before the heading and each block, except between
    /// two lists.
    fn line_count(&self) -> u64 {
        let mut lines = 2;
        let mut follows_list = false;
        for block in &self.blocks {
            let continues_list = follows_list && block.is_list();
            if !continues_list {
                lines += 1;
            }
            lines += block.line_count();
            follows_list = block.is_list();
        }
        lines
    }
}

/// Shortens the longest list until the page fits. The sections that lead it give way last.
pub fn fold_to_fit(sections: &mut [Section]) {
    while sections.iter().map(Section::line_count).sum::<u64>() > PAGE_LINES {
        let Some(list) = next_to_shorten(sections) else {
            return;
        };
        list.shown -= 1;
    }
}

/// Of lists that are equally long, the last.
fn next_to_shorten(sections: &mut [Section]) -> Option<&mut List> {
    let mut longest = None;
    let mut greatest_length = 0;
    for section in sections {
        let weight = if section.leads_the_page() {
            1
        } else {
            DECISIONS_ADVANTAGE
        };
        for list in section.lists_mut() {
            let length = list.line_count() * weight;
            if list.can_be_shortened() && length >= greatest_length {
                greatest_length = length;
                longest = Some(list);
            }
        }
    }
    longest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::row::Row;

    fn section_of(rows: usize) -> Section {
        let list = Block::list("row", u64::MAX, vec![Row::default(); rows]).unwrap();
        Section {
            title: "Title",
            blocks: vec![list],
        }
    }

    #[test]
    fn the_decisions_give_way_last() {
        let mut sections = [section_of(60), section_of(60)];
        sections[0].title = DECISIONS;
        fold_to_fit(&mut sections);
        let notes = sections
            .each_mut()
            .map(|section| section.lists_mut().next().unwrap().folded_note());
        assert_eq!(notes, [None, Some("37 more rows folded".into())]);
    }
}
