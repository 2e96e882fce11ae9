//! Tasks as Markdown checkboxes.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

use super::{Odd, Task};
use crate::{Error, Result, text};

const DEPTH_LIMIT: usize = 64;

/// A box, with the marks that people use for "under way" and "set aside", and the star of an optional task.
static BOX: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\[([xX✓✔]|[ ~/>?!-]?) ?\](?:\*?\s+|$)"));
/// `verify:` or `after:` at the start of a line, in bold or not.
static TERM: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)^[*_]{0,2}(verify|after)[*_]{0,2} ?:[*_]{0,2}\s*"));
/// `verify:` further on in a line.
static LATE_VERIFY: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)[\s(]verify:\s*`"));

/// A list item that the reader is inside.
struct Item {
    /// The task that it is, or else that it stands under.
    task: Option<usize>,
    part: Part,
}

#[derive(PartialEq)]
enum Part {
    /// Nothing has been read, so a box may come.
    Start,
    /// The paragraph of the box, where a wrapped line goes on with the description.
    Description,
    Rest,
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    section: Option<&'a str>,
    odd: Odd,
    /// The level of the wanted heading, while the reader is under it.
    under: Option<HeadingLevel>,
    found_section: bool,
    items: Vec<Item>,
    tasks: Vec<Task>,
}

pub fn parse(path: &Path, text: &str, section: Option<&str>, odd: Odd) -> Result<Vec<Task>> {
    let mut reader =
        Reader { path, text, section, odd, under: None, found_section: false, items: vec![], tasks: vec![] };
    let front_matter =
        text.starts_with("---\n") && text.lines().nth(1).is_some_and(|line| !line.starts_with(['-', '*', '#']));
    let options = if front_matter { Options::ENABLE_YAML_STYLE_METADATA_BLOCKS } else { Options::empty() };
    let (mut line, mut in_code) = (None::<Range<usize>>, false);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        if is_inline(&event) {
            if !in_code {
                // The range of a span takes in all its lines, so only its two ends count.
                let end = if matches!(event, Event::Start(_)) { range.start } else { range.end };
                let start = if matches!(event, Event::End(_)) { range.end } else { range.start };
                line = Some(line.map_or(start, |line| line.start)..end);
            }
            continue;
        }
        let ended = line.take().unwrap_or(range.start..range.start);
        match event {
            Event::End(TagEnd::Heading(level)) if reader.items.is_empty() => reader.heading(level, ended),
            _ if !ended.is_empty() => reader.line(ended)?,
            _ => {}
        }
        match event {
            Event::SoftBreak | Event::HardBreak => continue,
            Event::Start(Tag::Item) => reader.enter(range.start)?,
            Event::End(TagEnd::Item) => drop(reader.items.pop()),
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
        if let Some(item) = reader.items.last_mut().filter(|item| item.part == Part::Description) {
            item.part = Part::Rest;
        }
    }
    match section {
        Some(section) if !reader.found_section => Err(Error::input(path, format!("it has no heading `{section}`"))),
        _ => Ok(reader.tasks),
    }
}

fn is_inline(event: &Event) -> bool {
    let is_span = |tag: TagEnd| matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image);
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        _ => matches!(event, Event::Text(_) | Event::Code(_) | Event::InlineHtml(_)),
    }
}

impl Reader<'_> {
    fn heading(&mut self, level: HeadingLevel, title: Range<usize>) {
        let title = self.text.get(title).unwrap_or_default();
        self.under = self.under.filter(|&wanted| level > wanted);
        if self.under.is_none() && self.section.is_some_and(|section| text::gist(section) == text::gist(title)) {
            (self.under, self.found_section) = (Some(level), true);
        }
    }

    fn enter(&mut self, offset: usize) -> Result<()> {
        if self.items.len() == DEPTH_LIMIT {
            return Err(self.error(offset, format!("lists are nested more than {DEPTH_LIMIT} deep")));
        }
        self.items.push(Item { task: self.items.last().and_then(|item| item.task), part: Part::Start });
        Ok(())
    }

    fn line(&mut self, range: Range<usize>) -> Result<()> {
        let wanted = self.section.is_none() || self.under.is_some();
        let Some(item) = self.items.last_mut().filter(|_| wanted) else { return Ok(()) };
        let mut line = self.text.get(range.clone()).unwrap_or_default().trim();
        if item.part == Part::Start {
            item.part = Part::Rest;
            let escaped = self.text[..range.start].ends_with('\\');
            if let Some(found) = BOX.captures(line).filter(|found| !escaped && found[0].len() < line.len()) {
                (item.task, item.part) = (Some(self.tasks.len()), Part::Description);
                self.tasks.push(Task { ticked: ["x", "X", "✓", "✔"].contains(&&found[1]), ..Task::default() });
                line = &line[found[0].len()..];
                return self.describe(line, range.start);
            }
        }
        match item.task {
            Some(task) if TERM.is_match(line) => {
                item.part = Part::Rest;
                self.term(task, line, range.start)
            }
            _ if item.part == Part::Description => self.describe(line, range.start),
            _ => Ok(()),
        }
    }

    /// Adds a line to the description of the newest task.
    fn describe(&mut self, line: &str, offset: usize) -> Result<()> {
        let task = self.tasks.len() - 1;
        let late = LATE_VERIFY.find(line);
        self.tasks[task].description.extend([" ", late.map_or(line, |late| &line[..late.start()])]);
        late.map_or(Ok(()), |late| self.term(task, &line[late.start() + 1..], offset))
    }

    fn term(&mut self, task: usize, line: &str, offset: usize) -> Result<()> {
        let Some(found) = TERM.captures(line) else { return Ok(()) };
        let value = &line[found[0].len()..];
        if found[1].eq_ignore_ascii_case("after") {
            let ids = value.split([',', ' ', ';']).map(|id| id.trim_matches(['#', '`', '.']));
            let ids: Vec<String> = ids.filter(|id| !["", "and"].contains(id)).map(String::from).collect();
            if self.odd == Odd::Refuse || ids.iter().all(|id| id.bytes().all(|byte| byte.is_ascii_digit())) {
                self.tasks[task].after.extend(ids);
            }
            return Ok(());
        }
        let mut spans = Parser::new(value).filter_map(|event| match event {
            Event::Code(command) if !command.trim().is_empty() => Some(command.trim().to_owned()),
            _ => None,
        });
        match (spans.next(), spans.next(), &self.tasks[task].verify) {
            (Some(command), None, None) if value.starts_with('`') => self.tasks[task].verify = Some(command),
            _ if self.odd == Odd::Skip => {}
            (_, _, None) => return Err(self.error(offset, "write verify: `COMMAND`, with one command in backticks")),
            _ => return Err(self.error(offset, "a task has one verify:; join the two commands with &&")),
        }
        Ok(())
    }

    fn error(&self, offset: usize, problem: impl Into<String>) -> Error {
        Error::input_at(self.path, self.text, offset, problem)
    }
}
