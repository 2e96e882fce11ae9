//! The page as one HTML file that needs no network and no script. Maud escapes every text that goes
//! into it.

mod curve;
mod figures;
mod lanes;
mod scale;
mod style;
mod timeline;

use std::io::{self, Write};

use chrono::Local;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::layout::DELIVERED;
use crate::layout::{Block, List, Row, Section};
use crate::night::Brief;
use crate::page::Page;
use crate::wording::safe_line;

/// Even markup that got past the escaping could load nothing and run nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// The containers are opened and closed by hand, so that rows can be streamed between them.
pub fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{}<html lang=\"en\">{}", DOCTYPE.0, head(page).0)?;
    write!(out, "<body>{}<main>", banner(page).0)?;

    for section in page
        .sections
        .iter()
        .filter(|section| section.leads_the_page())
    {
        if section.title == DELIVERED {
            write_section(page, section, "more", out)?;
        } else if section.blocks.iter().any(Block::is_list) {
            // With no decision to make, the banner has said so.
            write_section(page, section, "needs", out)?;
        }
    }
    write!(out, "{}<div class=\"columns\">", overview(page.brief).0)?;
    for section in page
        .sections
        .iter()
        .filter(|section| !section.leads_the_page())
    {
        write_section(page, section, "more", out)?;
    }
    writeln!(out, "</div>{}</main></body></html>", footer(page).0)
}

fn head(page: &Page) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title {
                (page.assessment.headline()) " Morning brief, " (safe_line(&page.brief.project_name))
            }
            style { (PreEscaped(style::SHEET)) }
        }
    }
}

fn banner(page: &Page) -> Markup {
    let brief = page.brief;
    let needed_for = page.assessment.needed_for();
    let ended = brief.period().map_or(brief.now, |period| period.to);
    let day = ended.with_timezone(&Local).format("%a %-d %b");
    html! {
        header.needed[!page.assessment.is_good()] {
            div {
                p.dateline { "Morning brief · " (safe_line(&brief.project_name)) " · " (day) }
                h1 {
                    (page.assessment.opening_words())
                    @if let Some(needs) = needed_for { ": " span { (needs) "." } } @else { "." }
                }
                p { (page.assessment.account) }
                @for problem in brief.problems.messages() { p.trouble { (safe_line(problem)) } }
            }
        }
    }
}

/// The night in a few numbers and a drawing.
fn overview(brief: &Brief) -> Markup {
    let figures = figures::all(brief);
    let timeline = timeline::draw(brief);
    html! {
        @if !figures.is_empty() || timeline.is_some() {
            section {
                h2 { "The night" }
                dl.figures {
                    @for figure in figures {
                        div { dt { (figure.name) } dd { (figure.value) " " small { (figure.out_of) } } }
                    }
                }
                @if let Some(curve) = curve::draw(&brief.run.curve) { (curve) }
                @if let Some(timeline) = timeline { (timeline) }
            }
        }
    }
}

fn write_section(
    page: &Page,
    section: &Section,
    class: &'static str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let heading = html! { h2 { (section.title) } };
    write!(out, "\n<section class=\"{class}\">{}", heading.0)?;
    for block in &section.blocks {
        match block {
            Block::Paragraph { text, command } => {
                write!(out, "{}", paragraph(text, command.as_deref()).0)?
            }
            Block::List(list) => write_list(page, list, out)?,
        }
    }
    write!(out, "</section>")
}

fn paragraph(text: &str, command: Option<&str>) -> Markup {
    html! {
        p {
            (safe_line(text))
            @if let Some(command) = command { " " code { (safe_line(command)) } }
        }
    }
}

fn write_list(page: &Page, list: &List, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "<ul>")?;
    page.for_each_row(list, |row| writeln!(out, "{}", list_item(&row).0))?;
    if let Some(note) = list.folded_note() {
        let item = html! { li.folded { (note) "; see " code { "--all" } } };
        write!(out, "{}", item.0)?;
    }
    write!(out, "</ul>")
}

fn list_item(row: &Row) -> Markup {
    html! {
        li class=(style::class_of(row.tone)) {
            span.label { (row.label) }
            div {
                bdi { (row.text) }
                @if !row.aside.is_empty() { " " small { (row.aside) } }
                @if let Some(id) = &row.decision_id { " " code.id { (id) } }
                @if !row.output.is_empty() { pre { (row.output.join("\n")) } }
                @for suggestion in &row.suggestions {
                    p.command { small { (suggestion.purpose) } " " code { (suggestion.command) } }
                }
            }
        }
    }
}

fn footer(page: &Page) -> Markup {
    let brief = page.brief;
    // The file is read later than it is written, and the first line counts its "ago" from here.
    let written_at = brief.now.with_timezone(&Local).format("%Y-%m-%d %H:%M %:z");
    html! {
        footer {
            p { (page.counts_line()) }
            @if let Some(note) = page.note_on_the_counts() { p { (note) } }
            p {
                "Written " (written_at) "."
                @if let Some(id) = brief.run_id() { " Run " (safe_line(id)) "." }
                @if let Some(id) = &brief.previous_run_id {
                    " The one before: " code { "morning-brief --run " (safe_line(id)) }
                }
            }
        }
    }
}
