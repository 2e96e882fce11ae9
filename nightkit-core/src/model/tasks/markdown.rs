//! Tasks as Markdown checkboxes.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

use super::{Layout, Odd, Origin, Task};
use crate::base::text;
use crate::{Error, Result};

const DEPTH_LIMIT: usize = 64;

/// A box, with the marks that people use for "under way" and "set aside", and the star of an optional task.
static BOX: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\[([xX✓✔]|[ ~/>?!-]?) ?\](?:\*?\s+|$)"));
/// `verify:` or `after:` at the start of a line, in bold or not.
static TERM: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)^[*_]{0,2}(verify|after)[*_]{0,2} ?:[*_]{0,2}\s*"));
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
    headings: Vec<Heading>,
}

/// A heading, with what stands between it and the next.
struct Heading {
    title: String,
    /// Where in the text it begins.
    start: usize,
    /// The place in the list of the first box after it.
    first_task: usize,
    /// Its own `verify:` and `after:` lines, with their offsets.
    terms: Vec<(String, usize)>,
}

pub fn parse(path: &Path, text: &str, layout: &Layout, odd: Odd) -> Result<Vec<Task>> {
    let section = layout.section.as_deref();
    let mut reader = Reader {
        path,
        text,
        section,
        odd,
        under: None,
        found_section: false,
        items: vec![],
        tasks: vec![],
        headings: vec![],
    };
    let front_matter = text.starts_with("---\n")
        && text
            .lines()
            .nth(1)
            .is_some_and(|line| !line.starts_with(['-', '*', '#']));
    let options = if front_matter {
        Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
    } else {
        Options::empty()
    };
    let (mut line, mut in_code) = (None::<Range<usize>>, false);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        if is_inline(&event) {
            if !in_code {
                // The range of a span takes in all its lines, so only its two ends count.
                let end = if matches!(event, Event::Start(_)) {
                    range.start
                } else {
                    range.end
                };
                let start = if matches!(event, Event::End(_)) {
                    range.end
                } else {
                    range.start
                };
                line = Some(line.map_or(start, |line| line.start)..end);
            }
            continue;
        }
        let ended = line.take().unwrap_or(range.start..range.start);
        match event {
            Event::End(TagEnd::Heading(level)) if reader.items.is_empty() => {
                reader.heading(level, ended, range.start)
            }
            _ if !ended.is_empty() => reader.line(ended)?,
            _ => {}
        }
        match event {
            Event::SoftBreak | Event::HardBreak => continue,
            Event::Start(Tag::Item) => reader.enter(range.start)?,
            Event::End(TagEnd::Item) => reader.leave(range),
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
        if let Some(item) = reader
            .items
            .last_mut()
            .filter(|item| item.part == Part::Description)
        {
            item.part = Part::Rest;
        }
    }
    match section {
        Some(section) if !reader.found_section => {
            Err(Error::input(path, format!("it has no heading `{section}`")))
        }
        _ if layout.by_heading => reader.tasks_by_heading(),
        _ => Ok(reader.tasks_by_box()),
    }
}

/// A task with steps is ticked when they all are, and must pass every `verify:` that they have.
fn add_steps(task: &mut Task, steps: &[Task]) {
    task.ticked = steps.iter().all(|step| step.ticked);
    let mut commands = Vec::from_iter(task.verify.take());
    for step in steps {
        let words = Vec::from_iter(step.description.split_whitespace()).join(" ");
        task.steps.push(words.replace("~~", ""));
        task.after.extend(step.after.iter().cloned());
        commands.extend(step.verify.clone());
    }
    task.verify = match commands.as_slice() {
        [] | [_] => commands.pop(),
        several => {
            Some(Vec::from_iter(several.iter().map(|command| format!("({command})"))).join(" && "))
        }
    };
}

fn is_inline(event: &Event) -> bool {
    let is_span = |tag: TagEnd| {
        matches!(
            tag,
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image
        )
    };
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        _ => matches!(
            event,
            Event::Text(_) | Event::Code(_) | Event::InlineHtml(_)
        ),
    }
}

impl Reader<'_> {
    fn heading(&mut self, level: HeadingLevel, title: Range<usize>, start: usize) {
        let title = self.text.get(title).unwrap_or_default();
        let first_task = self.tasks.len();
        self.headings.push(Heading {
            title: text::one_line(title.trim()),
            start,
            first_task,
            terms: Vec::new(),
        });
        self.under = self.under.filter(|&wanted| level > wanted);
        if self.under.is_none()
            && self
                .section
                .is_some_and(|section| text::gist(section) == text::gist(title))
        {
            (self.under, self.found_section) = (Some(level), true);
        }
    }

    fn enter(&mut self, offset: usize) -> Result<()> {
        if self.items.len() == DEPTH_LIMIT {
            return Err(self.error(
                offset,
                format!("lists are nested more than {DEPTH_LIMIT} deep"),
            ));
        }
        self.items.push(Item {
            task: self.items.last().and_then(|item| item.task),
            part: Part::Start,
        });
        Ok(())
    }

    fn leave(&mut self, range: Range<usize>) {
        let Some(Item {
            task: Some(task), ..
        }) = self.items.pop()
        else {
            return;
        };
        let is_the_box_itself = self
            .items
            .last()
            .is_none_or(|outer| outer.task != Some(task));
        if is_the_box_itself {
            self.tasks[task].origin = Origin::Markdown {
                section: range.clone(),
                item: range,
            };
        }
    }

    /// Gives each task the section that it stands in.
    fn tasks_by_box(mut self) -> Vec<Task> {
        for (index, heading) in self.headings.iter().enumerate() {
            let next = self.headings.get(index + 1);
            let last = next.map_or(self.tasks.len(), |next| next.first_task);
            for task in &mut self.tasks[heading.first_task..last] {
                if let Origin::Markdown { section, .. } = &mut task.origin {
                    *section = heading.start..next.map_or(self.text.len(), |next| next.start);
                }
            }
        }
        self.tasks
    }

    /// Makes each heading directly over boxes one task. A box above every heading stays a task of its own.
    fn tasks_by_heading(mut self) -> Result<Vec<Task>> {
        let headings = std::mem::take(&mut self.headings);
        let boxes = std::mem::take(&mut self.tasks);
        let first_under_a_heading = headings
            .first()
            .map_or(boxes.len(), |first| first.first_task);
        self.tasks
            .extend_from_slice(&boxes[..first_under_a_heading]);
        for (index, heading) in headings.iter().enumerate() {
            let next = headings.get(index + 1);
            let steps =
                &boxes[heading.first_task..next.map_or(boxes.len(), |next| next.first_task)];
            if steps.is_empty() {
                continue;
            }
            let end = next.map_or(self.text.len(), |next| next.start);
            self.tasks.push(Task {
                description: heading.title.clone(),
                origin: Origin::Markdown {
                    item: heading.start..end,
                    section: heading.start..end,
                },
                ..Task::default()
            });
            let task = self.tasks.len() - 1;
            for (line, offset) in &heading.terms {
                self.term(task, line, *offset)?;
            }
            add_steps(&mut self.tasks[task], steps);
        }
        Ok(self.tasks)
    }

    fn line(&mut self, range: Range<usize>) -> Result<()> {
        let wanted = self.section.is_none() || self.under.is_some();
        let words = self.text.get(range.clone()).unwrap_or_default().trim();
        if self.items.last().is_none_or(|item| item.task.is_none())
            && TERM.is_match(words)
            && let Some(heading) = self.headings.last_mut()
        {
            heading.terms.push((words.into(), range.start));
        }
        let Some(item) = self.items.last_mut().filter(|_| wanted) else {
            return Ok(());
        };
        let mut line = self.text.get(range.clone()).unwrap_or_default().trim();
        if item.part == Part::Start {
            item.part = Part::Rest;
            let escaped = self.text[..range.start].ends_with('\\');
            if let Some(found) = BOX
                .captures(line)
                .filter(|found| !escaped && found[0].len() < line.len())
            {
                (item.task, item.part) = (Some(self.tasks.len()), Part::Description);
                self.tasks.push(Task {
                    ticked: ["x", "X", "✓", "✔"].contains(&&found[1]),
                    heading: self
                        .headings
                        .last()
                        .map(|heading| text::clip(&heading.title, 200).into()),
                    ..Task::default()
                });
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
        self.tasks[task]
            .description
            .extend([" ", late.map_or(line, |late| &line[..late.start()])]);
        late.map_or(Ok(()), |late| {
            self.term(task, &line[late.start() + 1..], offset)
        })
    }

    fn term(&mut self, task: usize, line: &str, offset: usize) -> Result<()> {
        let Some(found) = TERM.captures(line) else {
            return Ok(());
        };
        let value = &line[found[0].len()..];
        if found[1].eq_ignore_ascii_case("after") {
            let ids = value
                .split([',', ' ', ';'])
                .map(|id| id.trim_matches(['#', '`', '.']));
            let ids: Vec<String> = ids
                .filter(|id| !["", "and"].contains(id))
                .map(String::from)
                .collect();
            if self.odd == Odd::Refuse
                || ids
                    .iter()
                    .all(|id| id.bytes().all(|byte| byte.is_ascii_digit()))
            {
                self.tasks[task].after.extend(ids);
            }
            return Ok(());
        }
        let mut spans = Parser::new(value).filter_map(|event| match event {
            Event::Code(command) if !command.trim().is_empty() => Some(command.trim().to_owned()),
            _ => None,
        });
        match (spans.next(), spans.next(), &self.tasks[task].verify) {
            (Some(command), None, None) if value.starts_with('`') => {
                self.tasks[task].verify = Some(command)
            }
            _ if self.odd == Odd::Skip => {}
            (_, _, None) => {
                return Err(self.error(
                    offset,
                    "write verify: `COMMAND`, with one command in backticks",
                ));
            }
            _ => {
                return Err(self.error(
                    offset,
                    "a task has one verify:; join the two commands with &&",
                ));
            }
        }
        Ok(())
    }

    fn error(&self, offset: usize, problem: impl Into<String>) -> Error {
        Error::input_at(self.path, self.text, offset, problem)
    }
}
