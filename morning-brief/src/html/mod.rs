//! The page as one HTML file that needs no network and no script. Maud escapes every text that goes into it.

mod timeline;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use nightkit_core::base::clock;
use nightkit_core::base::units::Money;
use nightkit_core::model::run::Verdict;
use nightkit_core::model::tasks::TaskState;

use crate::brief::Brief;
use crate::page::{Page, Part, Row, Section, Tone, shown};
use crate::tally::Pile;

/// Even markup that got past the escaping could load nothing and run nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// The containers are opened and closed by hand, so that rows can be streamed between them.
pub fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let (decisions, rest) = page.sections.split_at(1);
    write!(
        out,
        "{}<html lang=\"en\">{}<body>{}<main>",
        DOCTYPE.0,
        head(page).0,
        banner(page).0
    )?;
    // With none to make, the banner has said so.
    for section in decisions
        .iter()
        .filter(|it| it.parts.iter().any(|part| matches!(part, Part::List(_))))
    {
        write_section(page, section, "needs", out)?;
    }
    write!(out, "{}<div class=\"columns\">", night(page.brief).0)?;
    rest.iter()
        .try_for_each(|section| write_section(page, section, "more", out))?;
    writeln!(out, "</div>{}</main></body></html>", footer(page).0)
}

fn head(page: &Page) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title { (page.verdict.headline()) " Morning brief, " (shown(&page.brief.project)) }
            style { (PreEscaped(include_str!("page.css"))) }
        }
    }
}

fn banner(page: &Page) -> Markup {
    let brief = page.brief;
    let day = brief
        .window()
        .map_or(brief.now, |(_, to)| to)
        .with_timezone(&chrono::Local)
        .format("%a %-d %b");
    html! {
        header.needed[page.verdict.needed] {
            div {
                p.dateline { "Morning brief · " (shown(&brief.project)) " · " (day) }
                h1 { (page.verdict.call) @if page.verdict.needed { ": " span { (page.verdict.needs) "." } } @else { "." } }
                p { (page.verdict.account) }
                @for trouble in &brief.troubles { p.trouble { (shown(trouble)) } }
            }
        }
    }
}

fn night(brief: &Brief) -> Markup {
    let (figures, timeline) = (figures(brief), timeline::draw(brief));
    html! {
        @if !figures.is_empty() || timeline.is_some() {
            section {
                h2 { "The night" }
                dl.figures {
                    @for (name, value, of) in figures { div { dt { (name) } dd { (value) " " small { (of) } } } }
                }
                @if let Some(timeline) = timeline { (timeline) }
            }
        }
    }
}

/// The night in a few numbers: what each is, its value, and what that is out of.
fn figures(brief: &Brief) -> Vec<(&'static str, String, String)> {
    let share = |name, part: u64, all: u64| {
        (all > 0).then(|| (name, part.to_string(), format!("of {all}")))
    };
    let tasks = brief
        .tasks()
        .iter()
        .filter(|task| task.state == TaskState::Verified)
        .count();
    let claims = brief.tally.count(Pile::Verified);
    let passing = brief
        .story
        .checks
        .values()
        .filter(|check| check.last.status == Verdict::Pass)
        .count();
    let (usd, cap) = (brief.spend().usd, brief.run.limits.dollar_cap());
    let of_cap = cap.map(|cap| format!("of {cap}")).unwrap_or_default();
    let figures = [
        share("Tasks verified", tasks as u64, brief.tasks().len() as u64).or_else(|| {
            share(
                "Claims verified",
                claims,
                claims + brief.tally.count(Pile::Claimed),
            )
        }),
        share(
            "Checks passing",
            passing as u64,
            brief.story.checks.len() as u64,
        ),
        (usd > Money::ZERO).then(|| ("Spent", usd.to_string(), of_cap)),
        brief.window().map(|(from, to)| {
            (
                "Length",
                clock::length(clock::between(from, to)),
                String::new(),
            )
        }),
    ];
    figures.into_iter().flatten().collect()
}

fn write_section(
    page: &Page,
    section: &Section,
    class: &'static str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(
        out,
        "\n<section class=\"{class}\">{}",
        html! { h2 { (section.title) } }.0
    )?;
    for part in &section.parts {
        match part {
            Part::Prose(words, command) => {
                let prose = html! { p { (shown(words)) @if let Some(it) = command { " " code { (shown(it)) } } } };
                write!(out, "{}", prose.0)?;
            }
            Part::List(list) => {
                write!(out, "<ul>")?;
                page.rows(list, |it| writeln!(out, "{}", row(&it).0))?;
                let folded = html! { @if let Some(it) = list.folded() { li.folded { (it) "; see " code { "--all" } } } };
                write!(out, "{}</ul>", folded.0)?;
            }
        }
    }
    write!(out, "</section>")
}

fn row(row: &Row) -> Markup {
    html! {
        li class=(row.tone.class()) {
            span.label { (row.label) }
            div {
                bdi { (row.text) }
                @if !row.aside.is_empty() { " " small { (row.aside) } }
                @if let Some(id) = &row.id { " " code.id { (id) } }
                @if !row.output.is_empty() { pre { (row.output.join("\n")) } }
                @for (purpose, command) in &row.commands { p.command { small { (purpose) } " " code { (command) } } }
            }
        }
    }
}

fn footer(page: &Page) -> Markup {
    let brief = page.brief;
    html! {
        footer {
            p { (page.counts()) }
            // The file is read later than it is written, and the verdict counts its "ago" from here.
            p {
                "Written " (brief.now.with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M %:z")) "."
                @if !brief.run.id.is_empty() { " Run " (shown(&brief.run.id)) "." }
                @if let Some(id) = &brief.previous { " The one before: " code { "morning-brief --run " (shown(id)) } }
            }
        }
    }
}

impl Tone {
    fn class(self) -> &'static str {
        ["plain", "good", "doubt", "bad"][self as usize]
    }
}
