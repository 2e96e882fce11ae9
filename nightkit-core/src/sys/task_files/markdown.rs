//! Tasks as Markdown checkboxes.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

use crate::base::text;
use crate::model::ids::TaskId;
use crate::model::tasks::{Layout, Origin, Task};
use crate::{Error, Result};

const DEPTH_LIMIT: usize = 64;

/// A box, with the marks that people use for "under way" and "set aside", and the star of an
/// optional task.
static BOX: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\[([xX✓✔]|[ ~/>?!-]?) ?\](?:\*?\s+|$)"));
/// The marks that tick a box.
const TICKS: [&str; 4] = ["x", "X", "✓", "✔"];
/// A directive: `verify:` or `after:` at the start of a line, in bold or not.
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)^[*_]{0,2}(verify|after)[*_]{0,2} ?:[*_]{0,2}\s*"));
/// `verify:` further on in a line.
static LATE_VERIFY: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)[\s(]verify:\s*`"));

/// What becomes of a line that begins like a `verify:` or an `after:` and is none.
#[derive(Clone, Copy, PartialEq)]
pub enum OnMalformed {
    /// The person meant something by it.
    Refuse,
    /// It is one of the agent's notes, such as "After: 1s".
    Skip,
}

pub fn parse(
    path: &Path,
    text: &str,
    layout: &Layout,
    on_malformed: OnMalformed,
) -> Result<Vec<Task>> {
    let text = &*with_plain_spaces(text);
    let mut parser = ChecklistParser {
        path,
        text,
        on_malformed,
        wanted_section: layout.section.as_deref(),
        section_level: None,
        found_section: false,
        in_code_block: false,
        pending_line: None,
        open_items: Vec::new(),
        tasks: Vec::new(),
        headings: Vec::new(),
    };
    for (event, range) in Parser::new_ext(text, markdown_options(text)).into_offset_iter() {
        if is_inline(&event) {
            parser.extend_line(&event, range);
        } else {
            parser.read_block_event(&event, range)?;
        }
    }
    if let Some(section) = &layout.section
        && !parser.found_section
    {
        return Err(Error::input(path, format!("it has no heading `{section}`")));
    }
    if layout.by_heading {
        parser.tasks_by_heading()
    } else {
        Ok(parser.tasks_by_box())
    }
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

/// Turns Markdown's events into lines, and the lines into one task for each box.
struct ChecklistParser<'a> {
    path: &'a Path,
    text: &'a str,
    on_malformed: OnMalformed,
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
    tasks: Vec<Task>,
    headings: Vec<Heading<'a>>,
}

struct ListItem {
    /// The index of the task that it is, or else that it stands under.
    task: Option<usize>,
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

/// A line of prose, or the end of one.
#[derive(Clone, Copy)]
struct ProseLine<'a> {
    text: &'a str,
    /// Where in the file the line begins.
    offset: usize,
}

/// A heading, with what stands between it and the next.
struct Heading<'a> {
    title: String,
    /// From its start to the start of the next heading.
    section: Range<usize>,
    /// The indexes of the boxes in that section.
    boxes: Range<usize>,
    /// Its own `verify:` and `after:` lines.
    directives: Vec<ProseLine<'a>>,
}

impl<'a> ChecklistParser<'a> {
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
        let ended = self.pending_line.take().unwrap_or_default();
        let line = ProseLine {
            text: self.text.get(ended.clone()).unwrap_or_default().trim(),
            offset: ended.start,
        };
        if let Event::End(TagEnd::Heading(level)) = event
            && self.open_items.is_empty()
        {
            self.read_heading(*level, line.text, range.start);
        } else if !ended.is_empty() {
            self.read_line(line)?;
        }

        match event {
            Event::SoftBreak | Event::HardBreak => return Ok(()),
            Event::Start(Tag::Item) => self.enter_item(range.start)?,
            Event::End(TagEnd::Item) => self.leave_item(range),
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
        if let Some(previous) = self.headings.last_mut() {
            previous.section.end = start;
        }
        self.headings.push(Heading {
            title: text::one_line(title),
            section: start..self.text.len(),
            boxes: self.tasks.len()..self.tasks.len(),
            directives: Vec::new(),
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

    /// The index of the task that the parser is inside.
    fn current_task(&self) -> Option<usize> {
        self.open_items.last()?.task
    }

    fn enter_item(&mut self, offset: usize) -> Result<()> {
        if self.open_items.len() == DEPTH_LIMIT {
            let problem = format!("lists are nested more than {DEPTH_LIMIT} deep");
            return Err(self.error(offset, problem));
        }
        self.open_items.push(ListItem {
            task: self.current_task(),
            position: ItemPosition::Start,
        });
        Ok(())
    }

    fn leave_item(&mut self, range: Range<usize>) {
        let task = self.current_task();
        self.open_items.pop();
        let was_the_box_itself = self.current_task() != task;
        if was_the_box_itself && let Some(task) = task {
            self.tasks[task].origin = Origin::Markdown {
                section: range.clone(),
                item: range,
            };
        }
    }

    fn read_line(&mut self, line: ProseLine<'a>) -> Result<()> {
        if self.current_task().is_none()
            && DIRECTIVE.is_match(line.text)
            && let Some(heading) = self.headings.last_mut()
        {
            heading.directives.push(line);
        }
        if self.wanted_section.is_some() && self.section_level.is_none() {
            return Ok(());
        }
        let Some(item) = self.open_items.last_mut() else {
            return Ok(());
        };

        if item.position == ItemPosition::Start {
            let is_escaped = self.text[..line.offset].ends_with('\\');
            if !is_escaped && let Some(checkbox) = Checkbox::parse(line.text) {
                item.task = Some(self.tasks.len());
                item.position = ItemPosition::Description;
                return self.begin_task(&checkbox, line.offset);
            }
            item.position = ItemPosition::Rest;
        }
        let Some(task) = item.task else {
            return Ok(());
        };
        if DIRECTIVE.is_match(line.text) {
            item.position = ItemPosition::Rest;
            self.read_directive(task, line)?;
        } else if item.position == ItemPosition::Description {
            self.extend_description(task, line)?;
        }
        Ok(())
    }

    fn begin_task(&mut self, checkbox: &Checkbox, offset: usize) -> Result<()> {
        let index = self.tasks.len();
        let mut task = Task {
            ticked: checkbox.is_ticked,
            ..Task::default()
        };
        if let Some(heading) = self.headings.last_mut() {
            task.heading = Some(text::clip(&heading.title, 200).into());
            heading.boxes.end = index + 1;
        }
        self.tasks.push(task);
        let text = checkbox.label;
        self.extend_description(index, ProseLine { text, offset })
    }

    fn extend_description(&mut self, task: usize, line: ProseLine) -> Result<()> {
        let description = &mut self.tasks[task].description;
        description.push(' ');
        let Some(verify) = LATE_VERIFY.find(line.text) else {
            description.push_str(line.text);
            return Ok(());
        };
        description.push_str(&line.text[..verify.start()]);
        // The match begins with the space or the bracket before the word.
        let text = &line.text[verify.start() + 1..];
        self.read_directive(task, ProseLine { text, ..line })
    }

    fn read_directive(&mut self, task: usize, line: ProseLine) -> Result<()> {
        let Some(found) = DIRECTIVE.captures(line.text) else {
            return Ok(());
        };
        let value = &line.text[found[0].len()..];
        if found[1].eq_ignore_ascii_case("after") {
            self.read_after(task, value);
            Ok(())
        } else {
            self.read_verify(task, value, line.offset)
        }
    }

    fn read_after(&mut self, task: usize, value: &str) {
        let ids: Vec<TaskId> = value
            .split([',', ' ', ';'])
            .map(|word| word.trim_matches(['#', '`', '.']))
            .filter(|word| !word.is_empty() && *word != "and")
            .map(TaskId::from)
            .collect();
        let are_numbers = ids
            .iter()
            .all(|id| id.bytes().all(|byte| byte.is_ascii_digit()));
        // An id that names no task is refused later, when all the ids are known.
        if are_numbers || self.on_malformed == OnMalformed::Refuse {
            self.tasks[task].after.extend(ids);
        }
    }

    fn read_verify(&mut self, task: usize, value: &str, offset: usize) -> Result<()> {
        let problem = if self.tasks[task].verify.is_some() {
            "a task has one verify:; join the two commands with &&"
        } else if let Some(command) = sole_command(value) {
            self.tasks[task].verify = Some(command);
            return Ok(());
        } else {
            "write verify: `COMMAND`, with one command in backticks"
        };
        match self.on_malformed {
            OnMalformed::Refuse => Err(self.error(offset, problem)),
            OnMalformed::Skip => Ok(()),
        }
    }

    /// Gives each task the section that it stands in.
    fn tasks_by_box(mut self) -> Vec<Task> {
        for heading in &self.headings {
            for task in &mut self.tasks[heading.boxes.clone()] {
                if let Origin::Markdown { section, .. } = &mut task.origin {
                    *section = heading.section.clone();
                }
            }
        }
        self.tasks
    }

    /// Makes each heading directly over boxes one task. A box above every heading stays a task of
    /// its own.
    fn tasks_by_heading(mut self) -> Result<Vec<Task>> {
        let Some(first) = self.headings.first() else {
            return Ok(self.tasks);
        };
        let boxes = std::mem::take(&mut self.tasks);
        self.tasks = boxes[..first.boxes.start].to_vec();
        for heading in std::mem::take(&mut self.headings) {
            if heading.boxes.is_empty() {
                continue;
            }
            let task = self.tasks.len();
            self.tasks.push(Task {
                description: heading.title,
                origin: Origin::Markdown {
                    item: heading.section.clone(),
                    section: heading.section,
                },
                ..Task::default()
            });
            for line in heading.directives {
                self.read_directive(task, line)?;
            }
            add_steps(&mut self.tasks[task], &boxes[heading.boxes]);
        }
        Ok(self.tasks)
    }

    fn error(&self, offset: usize, problem: impl Into<String>) -> Error {
        Error::input_at(self.path, self.text, offset, problem)
    }
}

/// The box at the start of a list item.
struct Checkbox<'a> {
    is_ticked: bool,
    /// The rest of the line. A box with nothing after it is no task.
    label: &'a str,
}

impl<'a> Checkbox<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let found = BOX.captures(line)?;
        let label = &line[found[0].len()..];
        if label.is_empty() {
            return None;
        }
        let mark = &found[1];
        Some(Self {
            is_ticked: TICKS.contains(&mark),
            label,
        })
    }
}

/// The command in backticks that `value` begins with, unless it has a second.
fn sole_command(value: &str) -> Option<String> {
    if !value.starts_with('`') {
        return None;
    }
    let mut found = None;
    for event in Parser::new(value) {
        if let Event::Code(command) = event
            && !command.trim().is_empty()
        {
            if found.is_some() {
                return None;
            }
            found = Some(command.trim().to_owned());
        }
    }
    found
}

/// Pasted text has no-break spaces, after which Markdown sees no list item and no heading. Each
/// becomes two spaces, so that every offset holds. A command in backticks is left as it is.
fn with_plain_spaces(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (prose, code) = line.split_at(line.find('`').unwrap_or(line.len()));
        plain.push_str(&prose.replace('\u{a0}', "  "));
        plain.push_str(code);
    }
    plain
}

/// A task with steps is ticked when they all are, and must pass every `verify:` that they have.
fn add_steps(task: &mut Task, steps: &[Task]) {
    task.ticked = steps.iter().all(|step| step.ticked);
    let mut commands = Vec::new();
    commands.extend(task.verify.take());
    for step in steps {
        let words: Vec<&str> = step.description.split_whitespace().collect();
        task.steps.push(words.join(" ").replace("~~", ""));
        task.after.extend(step.after.iter().cloned());
        commands.extend(step.verify.clone());
    }
    task.verify = join_commands(commands);
}

/// One command that passes when all of `commands` do.
fn join_commands(mut commands: Vec<String>) -> Option<String> {
    if commands.len() <= 1 {
        return commands.pop();
    }
    let subshells: Vec<String> = commands
        .iter()
        .map(|command| format!("({command})"))
        .collect();
    Some(subshells.join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, layout: &Layout) -> Vec<Task> {
        parse(Path::new("M.md"), text, layout, OnMalformed::Refuse).unwrap()
    }

    fn descriptions(tasks: &[Task]) -> Vec<&str> {
        tasks.iter().map(|task| task.description.trim()).collect()
    }

    #[test]
    fn only_a_box_with_words_at_the_start_of_an_item_is_a_task() {
        let text = "- [x] one\n  wrapped\n\n  detail\n- [ ]\n- \\[ ] escaped\n- plain [ ] late\n\
                    \n```\n- [ ] code\n```\n\n1. [~] two (verify: `make`)\n";
        let tasks = read(text, &Layout::default());
        assert_eq!(descriptions(&tasks), ["one wrapped", "two"]);
        assert!(tasks[0].ticked && !tasks[1].ticked);
        assert_eq!(tasks[1].verify.as_deref(), Some("make"));
    }

    #[test]
    fn a_section_ends_at_the_next_heading_that_is_no_deeper() {
        let text = "- [ ] a\n## Tonight\n- [ ] b\n### More\n- [ ] c\n## Later\n- [ ] d\n";
        let layout = Layout {
            section: Some("tonight".into()),
            by_heading: false,
        };
        assert_eq!(descriptions(&read(text, &layout)), ["b", "c"]);
    }

    #[test]
    fn a_heading_takes_its_boxes_as_steps_with_all_their_checks() {
        let text = "- [ ] loose\n# Empty\n## Build\nverify: `a`\n\
                    - [x] one\n  verify: `b`\n- [ ] two\n  after: #1\n";
        let layout = Layout {
            section: None,
            by_heading: true,
        };
        let tasks = read(text, &layout);
        assert_eq!(descriptions(&tasks), ["loose", "Build"]);
        assert_eq!(tasks[1].steps, ["one", "two"]);
        assert_eq!(tasks[1].verify.as_deref(), Some("(a) && (b)"));
        assert_eq!(tasks[1].after, ["1".into()]);
        assert!(!tasks[1].ticked);
    }

    #[test]
    fn a_malformed_verify_is_refused_or_skipped() {
        for lines in [
            "verify: make",
            "verify: `a` or `b`",
            "verify: `a`\n  verify: `b`",
        ] {
            let text = format!("- [ ] task\n  {lines}\n");
            let read =
                |on_malformed| parse(Path::new("M.md"), &text, &Layout::default(), on_malformed);
            assert!(read(OnMalformed::Refuse).is_err(), "{lines}");
            assert!(read(OnMalformed::Skip).is_ok(), "{lines}");
        }
    }
}
