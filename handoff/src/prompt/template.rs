//! Filling a template's `{{slots}}` within the size that a prompt may have.

use nightkit_core::base::text;

const SIZE_LIMIT: usize = 64_000;
/// What the ordinary slots have between them, however long the mission is.
const RESERVE: usize = 12_000;
const CUT: &str = "[cut to fit the prompt]";

/// What gives way when there is too much.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    /// Short, and served first.
    Always,
    /// Served next, and may take all but the reserve.
    Task,
    /// Served after that, on the same terms.
    Mission,
    /// Shares what is left, and loses its end.
    Start,
    /// Shares what is left, and loses its start.
    End,
}

pub struct Slot {
    name: &'static str,
    keep: Keep,
    text: String,
}

pub fn slot(name: &'static str, keep: Keep, text: impl AsRef<str>) -> Slot {
    Slot {
        name,
        keep,
        text: text::printable(text.as_ref().trim_end()).into(),
    }
}

/// Someone's words, set off so that no line of them reads as part of the notes themselves.
pub fn quoted(text: &str) -> String {
    text.trim()
        .lines()
        .map(|line| format!("> {line}").trim_end().to_owned() + "\n")
        .collect()
}

pub fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| format!("- {}\n", text::one_line(&line)))
        .collect()
}

/// A `## section` of the template whose slots are all empty is left out.
pub fn fill(template: &str, mut slots: Vec<Slot>) -> String {
    slots.sort_by_key(|slot| (slot.keep.min(Keep::Start), slot.text.len()));
    let (mut room, total) = (SIZE_LIMIT - template.len(), slots.len());
    let wanted: usize = slots
        .iter()
        .filter(|slot| slot.keep >= Keep::Start)
        .map(|slot| slot.text.len())
        .sum();
    for (index, slot) in slots.iter_mut().enumerate() {
        let share = match slot.keep {
            Keep::Always => room / 6,
            Keep::Task | Keep::Mission => room.saturating_sub(wanted.min(RESERVE)),
            Keep::Start | Keep::End => room / (total - index),
        };
        slot.cut_to(share);
        room = room.saturating_sub(slot.text.len());
    }
    let sections = template.split("\n## ").filter_map(|section| {
        let mut pieces = section.split("{{");
        let (mut filled, mut used) = (pieces.next()?.to_owned(), !section.contains("{{"));
        for (name, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
            let text = slots
                .iter()
                .find(|slot| slot.name == name)
                .map_or("", |slot| &slot.text);
            used |= !text.is_empty();
            filled.extend([text, rest]);
        }
        used.then(|| filled.trim_end().to_owned() + "\n")
    });
    sections.collect::<Vec<String>>().join("\n## ")
}

impl Slot {
    fn cut_to(&mut self, most: usize) {
        let text = &self.text;
        if text.len() <= most {
            return;
        }
        let room = most.saturating_sub(CUT.len() + 3);
        self.text = if self.keep == Keep::End {
            let end = &text[text.ceil_char_boundary(text.len() - room)..];
            end.split_once('\n')
                .map_or(format!("{CUT}\n> {end}"), |(_, lines)| {
                    format!("{CUT}\n{lines}")
                })
        } else {
            format!("{}\n{CUT}", &text[..text.floor_char_boundary(room)])
        };
    }
}
