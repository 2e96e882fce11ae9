//! Finding the boxes and the headings of a Markdown text.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

use super::directives::{self, ProseLine};
use crate::base::text;
use crate::{Error, Result};

const DEPTH_LIMIT: usize = 64;

/// A box, with the marks that people use for "under way" and "set aside", and Kiro's star for an
/// optional task. The last group is there if a word follows with no space.
static BOX: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(\[([xX✓✔]|[ ~/>?!-]?) ?\])(?:(\\?\*)?(?:\s+|$)|(\b))"));
/// A box that was typed with no space after its bullet.
static CRAMPED_BOX: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m)^([ \t]*[-*+])\[[ xX]\] "));
const CRAMPED_STARTS: [&str; 3] = ["-[", "*[", "+["];
/// Kiro's star, typed after a space or after the task's number.
static LATE_STAR: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(\\?\* +\d+\.\d|\d+(\.\d+)+\\?\* )"));
/// The marks that tick a box.
const TICKS: [&str; 4] = ["x", "X", "✓", "✔"];

/// The boxes that count, and every heading. All ranges are offsets in the text.
#[derive(Default)]
pub struct Outline<'a> {
    pub boxes: Vec<Checkbox<'a>>,
    pub headings: Vec<Heading<'a>>,
}

/// A list item that begins with a box.
pub struct Checkbox<'a> {
    /// The brackets, and what is between them.
    pub brackets: Range<usize>,
    /// The whole item.
    pub item: Range<usize>,
    pub is_ticked: bool,
    pub is_optional: bool,
    pub description: String,
    /// Its `verify:` and `after:` lines.
    pub directives: Vec<ProseLine<'a>>,
    /// The index of the box that it is nested under.
    pub parent: Option<usize>,
    /// How many boxes are nested under it, which are the next ones.
    pub nested: usize,
    /// The index of the heading that it stands under.
    pub heading: Option<usize>,
}

/// A heading, with what stands between it and the next.
pub struct Heading<'a> {
    pub title: String,
    pub level: HeadingLevel,
    /// From its start to the start of the next heading.
    pub section: Range<usize>,
    /// The indexes of the boxes in that section.
    pub boxes: Range<usize>,
    /// Its own `verify:` and `after:` lines.
    pub directives: Vec<ProseLine<'a>>,
    /// The index of the heading that it stands under.
    pub parent: Option<usize>,
}

/// With a `section`, only the boxes under that heading count.
pub fn read<'a>(path: &'a Path, text: &'a str, section: Option<&'a str>) -> Result<Outline<'a>> {
    let mut parser = OutlineParser {
        path,
        text,
        wanted_section: section,
        section_level: None,
        found_section: false,
        in_code_block: false,
        pending_line: None,
        open_items: Vec::new(),
        outline: Outline::default(),
    };
    let markdown = without_cramped_boxes(text);
    for (event, range) in Parser::new_ext(&markdown, markdown_options(text)).into_offset_iter() {
        if is_inline(&event) {
            parser.extend_line(&event, range);
        } else {
            parser.read_block_event(&event, range)?;
        }
    }
    if let Some(section) = section
        && !parser.found_section
    {
        return Err(Error::input(path, format!("it has no heading `{section}`")));
    }
    Ok(parser.outline)
}

/// To Markdown a cramped box is no list item. This makes it one, and keeps every offset.
fn without_cramped_boxes(text: &str) -> Cow<'_, str> {
    // The pattern is slow on a long list.
    if CRAMPED_STARTS.iter().any(|start| text.contains(start)) {
        return CRAMPED_BOX.replace_all(text, "$1 [] ");
    }
    text.into()
}

/// A first line of `---` opens front matter, unless a list or a heading follows it.
fn markdown_options(text: &str) -> Options {
    match text.strip_prefix("---\n") {
        Some(rest) if !rest.is_empty() && !rest.starts_with(['-', '*', '#']) => {
            Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        }
        _ => Options::empty(),
    }
}

fn is_inline(event: &Event) -> bool {
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        Event::Text(_) | Event::Code(_) | Event::InlineHtml(_) => true,
        _ => false,
    }
}

fn is_span(tag: TagEnd) -> bool {
    matches!(
        tag,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image
    )
}

/// Turns Markdown's events into lines, and the lines into an outline.
struct OutlineParser<'a> {
    path: &'a Path,
    text: &'a str,
    /// The heading under which boxes count, if they do not everywhere.
    wanted_section: Option<&'a str>,
    /// The level of that heading, while the parser is under it.
    section_level: Option<HeadingLevel>,
    found_section: bool,
    in_code_block: bool,
    /// What has been read so far of the present line.
    pending_line: Option<Range<usize>>,
    /// The list items that the parser is inside, outermost first.
    open_items: Vec<ListItem>,
    outline: Outline<'a>,
}

struct ListItem {
    range: Range<usize>,
    /// The index of the box that it is, or else that it stands under.
    checkbox: Option<usize>,
    position: ItemPosition,
}

/// How far into a list item the parser has come.
#[derive(PartialEq)]
enum ItemPosition {
    /// Nothing has been read, so a box may come.
    Start,
    /// The paragraph of the box, where a wrapped line goes on with the description.
    Description,
    Rest,
}

impl<'a> OutlineParser<'a> {
    fn extend_line(&mut self, event: &Event, range: Range<usize>) {
        if self.in_code_block {
            return;
        }
        // The range of a span takes in all its lines, so only its two ends count.
        let piece = match event {
            Event::Start(_) => range.start..range.start,
            Event::End(_) => range.end..range.end,
            _ => range,
        };
        match &mut self.pending_line {
            Some(line) => line.end = piece.end,
            None => self.pending_line = Some(piece),
        }
    }

    /// Any event that is not inline ends the present line.
    fn read_block_event(&mut self, event: &Event, range: Range<usize>) -> Result<()> {
        let mut ended = self.pending_line.take().unwrap_or_default();
        // A cramped box begins a byte before the one that stood in for it.
        let before = self.text.get(..ended.start).unwrap_or_default();
        if CRAMPED_STARTS.iter().any(|start| before.ends_with(start)) {
            ended.start -= 1;
        }
        let untrimmed = self.text.get(ended.clone()).unwrap_or_default();
        let line = ProseLine {
            text: untrimmed.trim(),
            offset: ended.start + untrimmed.len() - untrimmed.trim_start().len(),
        };
        if let Event::End(TagEnd::Heading(level)) = event
            && self.open_items.is_empty()
        {
            self.read_heading(*level, line.text, range.start);
        } else if !ended.is_empty() {
            self.read_line(line);
        }

        match event {
            Event::SoftBreak | Event::HardBreak => return Ok(()),
            Event::Start(Tag::Item) => self.enter_item(range)?,
            Event::End(TagEnd::Item) => drop(self.open_items.pop()),
            Event::Start(Tag::CodeBlock(_)) => self.in_code_block = true,
            Event::End(TagEnd::CodeBlock) => self.in_code_block = false,
            _ => {}
        }
        // A description ends with its paragraph.
        if let Some(item) = self.open_items.last_mut()
            && item.position == ItemPosition::Description
        {
            item.position = ItemPosition::Rest;
        }
        Ok(())
    }

    fn read_heading(&mut self, level: HeadingLevel, title: &str, start: usize) {
        let Outline { boxes, headings } = &mut self.outline;
        if let Some(previous) = headings.last_mut() {
            previous.section.end = start;
        }
        let mut parent = headings.len().checked_sub(1);
        while let Some(index) = parent
            && headings[index].level >= level
        {
            parent = headings[index].parent;
        }
        headings.push(Heading {
            title: Vec::from_iter(title.split_whitespace()).join(" "),
            level,
            section: start..self.text.len(),
            boxes: boxes.len()..boxes.len(),
            directives: Vec::new(),
            parent,
        });

        if self.section_level.is_some_and(|section| level > section) {
            return;
        }
        self.section_level = None;
        if let Some(wanted) = self.wanted_section
            && text::gist(wanted) == text::gist(title)
        {
            self.section_level = Some(level);
            self.found_section = true;
        }
    }

    /// The index of the box that the parser is inside.
    fn current_box(&self) -> Option<usize> {
        self.open_items.last()?.checkbox
    }

    fn enter_item(&mut self, range: Range<usize>) -> Result<()> {
        if self.open_items.len() == DEPTH_LIMIT {
            let problem = format!("lists are nested more than {DEPTH_LIMIT} deep");
            return Err(Error::input_at(self.path, self.text, range.start, problem));
        }
        self.open_items.push(ListItem {
            range,
            checkbox: self.current_box(),
            position: ItemPosition::Start,
        });
        Ok(())
    }

    fn read_line(&mut self, line: ProseLine<'a>) {
        if self.current_box().is_none()
            && directives::begins(line.text)
            && let Some(heading) = self.outline.headings.last_mut()
        {
            heading.directives.push(line);
        }
        if self.wanted_section.is_some() && self.section_level.is_none() {
            return;
        }
        let Some(item) = self.open_items.last_mut() else {
            return;
        };

        if item.position == ItemPosition::Start {
            let is_escaped = self.text[..line.offset].ends_with('\\');
            if !is_escaped && let Some(checkbox) = Checkbox::at_the_start_of(line, item) {
                item.checkbox = Some(self.outline.add(checkbox));
                item.position = ItemPosition::Description;
                return;
            }
            item.position = ItemPosition::Rest;
        }
        let Some(index) = item.checkbox else {
            return;
        };
        let checkbox = &mut self.outline.boxes[index];
        if directives::begins(line.text) {
            item.position = ItemPosition::Rest;
            checkbox.directives.push(line);
        } else if item.position == ItemPosition::Description {
            checkbox.extend_description(line);
        }
    }
}

impl<'a> Outline<'a> {
    /// Puts a box under the last heading, and gives its index.
    fn add(&mut self, mut checkbox: Checkbox<'a>) -> usize {
        let index = self.boxes.len();
        checkbox.heading = self.headings.len().checked_sub(1);
        if let Some(heading) = self.headings.last_mut() {
            heading.boxes.end = index + 1;
        }
        let mut above = checkbox.parent;
        while let Some(ancestor) = above.map(|index| &mut self.boxes[index]) {
            ancestor.nested += 1;
            checkbox.is_optional |= ancestor.is_optional;
            above = ancestor.parent;
        }
        self.boxes.push(checkbox);
        index
    }
}

impl<'a> Checkbox<'a> {
    /// `line` is the first of `item`. A box with nothing after it is no task.
    fn at_the_start_of(line: ProseLine<'a>, item: &ListItem) -> Option<Self> {
        let found = BOX.captures(line.text)?;
        let label = &line.text[found[0].len()..];
        // `[]byte` is a word of Go's.
        let is_one_word = found.get(4).is_some() && &found[1] == "[]";
        if label.is_empty() || is_one_word {
            return None;
        }
        let mut checkbox = Self {
            brackets: line.offset..line.offset + found[1].len(),
            item: item.range.clone(),
            is_ticked: TICKS.contains(&&found[2]),
            is_optional: found.get(3).is_some() || LATE_STAR.is_match(label),
            description: String::new(),
            directives: Vec::new(),
            parent: item.checkbox,
            nested: 0,
            heading: None,
        };
        checkbox.extend_description(ProseLine {
            text: label,
            ..line
        });
        Some(checkbox)
    }

    fn extend_description(&mut self, line: ProseLine<'a>) {
        let (words, verify) = directives::split_late_verify(line);
        self.description.push(' ');
        self.description.push_str(words);
        self.directives.extend(verify);
    }
}
