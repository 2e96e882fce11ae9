//! The page as Markdown, which is read raw in a terminal more often than it is rendered.

use std::io::{self, Write};

use nightkit_core::base::clock;

use crate::layout::{Block, List, Row, Section};
use crate::night::{Brief, Period};
use crate::page::Page;
use crate::wording::safe_line;

pub fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    write_header(page, out)?;
    for section in &page.sections {
        write_section(page, section, out)?;
    }
    write_footer(page.brief, out)
}

fn write_header(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let brief = page.brief;
    let headline = page.assessment.headline();
    let account = escaped(&page.assessment.account);
    writeln!(out, "# Morning brief\n\n**{headline}** {account}\n")?;
    for problem in brief.problems.messages() {
        writeln!(out, "> Trouble: {}\n", escaped(&safe_line(problem)))?;
    }
    let period = brief.period().unwrap_or(Period {
        from: brief.now,
        to: brief.now,
    });
    let from = clock::stamp(period.from);
    let to = clock::stamp(period.to);
    writeln!(out, "Window: {from} to {to}\n\n{}", page.counts_line())?;
    if let Some(note) = page.note_on_the_counts() {
        writeln!(out, "\n{note}")?;
    }
    Ok(())
}

fn write_section(page: &Page, section: &Section, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n## {}", section.title)?;
    let mut follows_list = false;
    for block in &section.blocks {
        let continues_list = follows_list && block.is_list();
        if !continues_list {
            writeln!(out)?;
        }
        match block {
            Block::Paragraph { text, command } => write_paragraph(text, command.as_deref(), out)?,
            Block::List(list) => write_list(page, list, out)?,
        }
        follows_list = block.is_list();
    }
    Ok(())
}

fn write_paragraph(text: &str, command: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{}", escaped(&safe_line(text)))?;
    if let Some(command) = command {
        write!(out, " {}", code_span(&safe_line(command)))?;
    }
    writeln!(out)
}

fn write_list(page: &Page, list: &List, out: &mut dyn Write) -> io::Result<()> {
    page.for_each_row(list, |row| write_row(&row, out))?;
    if let Some(note) = list.folded_note() {
        writeln!(out, "- … {note} (see `--all`)")?;
    }
    Ok(())
}

/// Our label comes first, so that nobody's text begins a line, where it could begin a block.
fn write_row(row: &Row, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "- {}", row.label)?;
    if let Some(id) = &row.decision_id {
        write!(out, " `{id}`")?;
    }
    let label_is_a_time = row.label.ends_with(|last: char| last.is_ascii_digit());
    let separator = if label_is_a_time { " " } else { ":" };
    let words = if row.aside.is_empty() {
        escaped(&row.text)
    } else {
        escaped(&format!("{} ({})", row.text, row.aside))
    };
    writeln!(out, "{separator} {words}")?;

    if !row.output.is_empty() {
        let output = row.output.join("\n  ");
        let fence = fence_for(&output, 3);
        writeln!(out, "  {fence}\n  {output}\n  {fence}")?;
    }
    for suggestion in &row.suggestions {
        let command = code_span(&suggestion.command);
        writeln!(out, "  - {}: {command}", suggestion.purpose)?;
    }
    Ok(())
}

fn write_footer(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let Some(id) = brief.run_id() else {
        return Ok(());
    };
    let run = safe_line(&format!("{id} of {}", brief.project_name));
    write!(out, "\nRun {}.", escaped(&run))?;
    if let Some(previous) = &brief.previous_run_id {
        let command = format!("morning-brief --run {}", safe_line(previous));
        write!(out, " The one before: {}", code_span(&command))?;
    }
    writeln!(out)
}

/// More backticks than `text` has in a row, and `least` at least.
fn fence_for(text: &str, least: usize) -> String {
    let backtick_runs = text.split(|character| character != '`');
    let longest = backtick_runs.map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code_span(text: &str) -> String {
    let fence = fence_for(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Escapes what could become markup inside a line, and no more: `snake_case`, `a < b` and `[1]`
/// stay as they are.
pub fn escaped(text: &str) -> String {
    let may_link = text.contains("](");
    let may_strike_through = text.matches('~').count() > 1;
    let mut safe = String::with_capacity(text.len());
    let mut previous = None;
    for (offset, character) in text.char_indices() {
        let rest = &text[offset + character.len_utf8()..];
        let next = rest.chars().next();
        let is_between =
            |test: fn(char) -> bool| previous.is_some_and(test) && next.is_some_and(test);
        let is_markup = match character {
            '`' => true,
            '\\' => next.is_none_or(|next| next.is_ascii_punctuation()),
            '*' => !is_between(is_space),
            '_' => !is_between(is_space) && !is_between(char::is_alphanumeric),
            '~' => may_strike_through,
            '[' => may_link,
            '<' => next != Some(' '),
            '&' => completes_an_entity(rest),
            _ => false,
        };
        if is_markup {
            safe.push('\\');
        }
        safe.push(character);
        previous = Some(character);
    }
    safe
}

fn is_space(character: char) -> bool {
    character == ' '
}

/// Whether an `&` before this text would begin something like `&amp;` or `&#38;`.
fn completes_an_entity(text: &str) -> bool {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '#';
    text.trim_start_matches(is_in_name).starts_with(';')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_markup_is_escaped() {
        let harmless = "snake_case, a < b, 2 * 3, [1], ~/x & y";
        assert_eq!(escaped(harmless), harmless);
        assert_eq!(escaped("*a* <b> [c](d) &lt;"), r"\*a\* \<b> \[c](d) \&lt;");
    }

    #[test]
    fn a_command_cannot_close_its_code_span() {
        assert_eq!(code_span("echo `date`"), "`` echo `date` ``");
    }
}
