//! The page as Markdown, which is read raw in a terminal more often than it is rendered.

use std::io::{self, Write};

use nightkit_core::base::clock;

use crate::page::{Page, Part, Row, shown};

pub fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let brief = page.brief;
    writeln!(
        out,
        "# Morning brief\n\n**{}** {}\n",
        page.verdict.headline(),
        escaped(&page.verdict.account)
    )?;
    for trouble in &brief.troubles {
        writeln!(out, "> Trouble: {}\n", escaped(&shown(trouble)))?;
    }
    let (from, to) = brief.window().unwrap_or((brief.now, brief.now));
    writeln!(
        out,
        "Window: {} to {}\n\n{}",
        clock::stamp(from),
        clock::stamp(to),
        page.counts()
    )?;
    for section in &page.sections {
        writeln!(out, "\n## {}", section.title)?;
        let mut in_list = false;
        for part in &section.parts {
            match part {
                Part::Prose(words, None) => writeln!(out, "\n{}", escaped(&shown(words)))?,
                Part::Prose(words, Some(command)) => writeln!(
                    out,
                    "\n{} {}",
                    escaped(&shown(words)),
                    code(&shown(command))
                )?,
                Part::List(list) => {
                    out.write_all(if in_list { b"" } else { b"\n" })?;
                    page.rows(list, |row| write_row(&row, out))?;
                    list.folded()
                        .map_or(Ok(()), |folded| writeln!(out, "- … {folded} (see `--all`)"))?;
                }
            }
            in_list = matches!(part, Part::List(_));
        }
    }
    if !brief.run.id.is_empty() {
        let previous = brief
            .previous
            .as_ref()
            .map(|id| code(&format!("morning-brief --run {}", shown(id))));
        let previous = previous
            .map(|command| format!(" The one before: {command}"))
            .unwrap_or_default();
        writeln!(
            out,
            "\nRun {}.{previous}",
            escaped(&shown(&format!("{} of {}", brief.run.id, brief.project)))
        )?;
    }
    Ok(())
}

/// Our label comes first, so that nobody's text begins a line, where it could begin a block.
fn write_row(row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let id = row
        .id
        .as_ref()
        .map(|id| format!(" `{id}`"))
        .unwrap_or_default();
    let words = if row.aside.is_empty() {
        escaped(&row.text)
    } else {
        escaped(&format!("{} ({})", row.text, row.aside))
    };
    let colon = if row.label.ends_with(|last: char| last.is_ascii_digit()) {
        " "
    } else {
        ":"
    };
    writeln!(out, "- {}{id}{colon} {words}", row.label)?;
    if !row.output.is_empty() {
        let fence = fence(&row.output.join(" "), 3);
        writeln!(out, "  {fence}\n  {}\n  {fence}", row.output.join("\n  "))?;
    }
    row.commands
        .iter()
        .try_for_each(|(purpose, command)| writeln!(out, "  - {purpose}: {}", code(command)))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, pad) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Escapes what could become markup inside a line, and no more: `snake_case`, `a < b` and `[1]` stay as they are.
fn escaped(text: &str) -> String {
    let may_link = text.contains("](");
    let may_strike = text.matches('~').nth(1).is_some();
    let (mut safe, mut before) = (String::with_capacity(text.len()), None);
    for (at, this) in text.char_indices() {
        let rest = &text[at + this.len_utf8()..];
        let after = rest.chars().next();
        let between = |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
        let is_markup = match this {
            '`' => true,
            '\\' => after.is_none_or(|next| next.is_ascii_punctuation()),
            '*' => !between(|it| it == ' '),
            '_' => !between(|it| it == ' ') && !between(char::is_alphanumeric),
            '~' => may_strike,
            '[' => may_link,
            '<' => after != Some(' '),
            '&' => rest
                .trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '#')
                .starts_with(';'),
            _ => false,
        };
        safe.extend(is_markup.then_some('\\').into_iter().chain([this]));
        before = Some(this);
    }
    safe
}
