//! Filling a template's `{{slots}}` within the size that a prompt may have.

use nightkit_core::base::text;

const SIZE_LIMIT: usize = 64_000;
/// What the sharing slots have between them, however long the mission is.
const RESERVE: usize = 12_000;
const CUT_MARK: &str = "[cut to fit the prompt]";
const SECTION_START: &str = "\n## ";

/// How a slot is fitted in when there is too much.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Served first, since it takes little.
    Short,
    /// Served next, and may take all but the reserve.
    Task,
    /// Served after that, on the same terms.
    Mission,
    /// Shares what is left, and loses its end.
    KeepStart,
    /// Shares what is left, and loses its start.
    KeepEnd,
}

impl Fit {
    fn serving_order(self) -> u8 {
        match self {
            Self::Short => 0,
            Self::Task => 1,
            Self::Mission => 2,
            Self::KeepStart | Self::KeepEnd => 3,
        }
    }

    fn shares_the_rest(self) -> bool {
        matches!(self, Self::KeepStart | Self::KeepEnd)
    }
}

pub struct Slot {
    name: &'static str,
    fit: Fit,
    text: String,
}

impl Slot {
    pub fn new(name: &'static str, fit: Fit, text: impl AsRef<str>) -> Self {
        let text = text::printable(text.as_ref().trim_end()).into_owned();
        Self { name, fit, text }
    }

    fn cut_to(&mut self, most: usize) {
        if self.text.len() <= most {
            return;
        }
        let room = most.saturating_sub(CUT_MARK.len() + "\n> ".len());
        self.text = if self.fit == Fit::KeepEnd {
            end_of(&self.text, room)
        } else {
            start_of(&self.text, room)
        };
    }
}

fn start_of(text: &str, room: usize) -> String {
    let start = &text[..text.floor_char_boundary(room)];
    format!("{start}\n{CUT_MARK}")
}

/// Whole lines only. If not even one fits, its end is quoted, since the cut has taken its own mark.
fn end_of(text: &str, room: usize) -> String {
    let end = &text[text.ceil_char_boundary(text.len() - room)..];
    match end.split_once('\n') {
        Some((_partial_line, whole_lines)) => format!("{CUT_MARK}\n{whole_lines}"),
        None => format!("{CUT_MARK}\n> {end}"),
    }
}

/// A `## section` of the template whose slots are all empty is left out.
pub fn fill(template: &str, mut slots: Vec<Slot>) -> String {
    cut_to_fit(&mut slots, SIZE_LIMIT - template.len());
    let sections: Vec<String> = template
        .split(SECTION_START)
        .filter_map(|section| fill_section(section, &slots))
        .collect();
    sections.join(SECTION_START)
}

/// Among equals the shortest is served first, so that the longer ones get what it does not need.
fn cut_to_fit(slots: &mut [Slot], mut room: usize) {
    slots.sort_by_key(|slot| (slot.fit.serving_order(), slot.text.len()));
    let sharing = slots.iter().filter(|slot| slot.fit.shares_the_rest());
    let reserve = sharing
        .map(|slot| slot.text.len())
        .sum::<usize>()
        .min(RESERVE);
    let mut unserved = slots.len();
    for slot in slots {
        let share = match slot.fit {
            Fit::Short => room / 6,
            Fit::Task | Fit::Mission => room.saturating_sub(reserve),
            Fit::KeepStart | Fit::KeepEnd => room / unserved,
        };
        slot.cut_to(share);
        room = room.saturating_sub(slot.text.len());
        unserved -= 1;
    }
}

/// `None` if the section has slots, and all of them are empty.
fn fill_section(section: &str, slots: &[Slot]) -> Option<String> {
    let mut filled = String::new();
    let mut has_content = !section.contains("{{");
    let mut rest = section;
    while let Some((before, opened)) = rest.split_once("{{")
        && let Some((name, after)) = opened.split_once("}}")
    {
        filled += before;
        if let Some(slot) = slots.iter().find(|slot| slot.name == name) {
            filled += &slot.text;
            has_content |= !slot.text.is_empty();
        }
        rest = after;
    }
    if !has_content {
        return None;
    }
    filled += rest;
    Some(format!("{}\n", filled.trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "# Title\n\n## One\n\n{{one}}\n\n## Two\n\n{{two}}\n";

    #[test]
    fn an_empty_section_is_left_out_and_a_slots_text_is_not_filled_again() {
        let slots = vec![
            Slot::new("one", Fit::Short, ""),
            Slot::new("two", Fit::Short, "{{one}}"),
        ];
        assert_eq!(fill(TEMPLATE, slots), "# Title\n\n## Two\n\n{{one}}\n");
    }

    #[test]
    fn a_long_mission_leaves_the_reserve_to_the_others() {
        let lessons = format!("oldest\n{}newest", "lesson\n".repeat(10_000));
        let slots = vec![
            Slot::new("one", Fit::Mission, "é".repeat(SIZE_LIMIT)),
            Slot::new("two", Fit::KeepEnd, lessons),
        ];
        let prompt = fill(TEMPLATE, slots);
        assert!(prompt.len() <= SIZE_LIMIT);
        assert!(prompt.ends_with("newest\n") && !prompt.contains("oldest"));
        assert!(prompt.matches("lesson\n").count() > 1600);
    }
}
