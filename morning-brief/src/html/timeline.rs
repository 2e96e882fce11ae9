//! The night from left to right. Places are percentages, so the drawing stretches and its text does not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use chrono::Local;
use maud::{Markup, html};
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Money;
use nightkit_core::model::run::{Outcome, Verdict};

use crate::brief::Brief;
use crate::page::Tone;

/// Marks closer together than the width divided by this are drawn as one.
const COLUMNS: f64 = 200.0;
/// Up to this many episodes are drawn apart. Of more, those that went wrong are made to stand out.
const FEW: usize = 60;
/// As many times as fit under the drawing on a phone.
const MOST_TICKS: i64 = 6;
/// The distances between ticks, in seconds.
const STEPS: [i64; 14] = [
    1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
];
const DAY: i64 = 86400;

struct Scale {
    from: Time,
    to: Time,
}

impl Scale {
    /// From 0 to 100.
    fn place(&self, at: Time) -> f64 {
        ((at - self.from).as_seconds_f64() / (self.to - self.from).as_seconds_f64()).clamp(0.0, 1.0)
            * 100.0
    }

    fn x(&self, at: Time) -> String {
        format!("{:.2}%", self.place(at))
    }

    fn width(&self, from: Time, to: Time) -> String {
        format!("{:.2}%", (self.place(to) - self.place(from)).max(0.15))
    }

    fn column(&self, at: Time) -> u32 {
        (self.place(at) / 100.0 * COLUMNS) as u32
    }

    /// Round local times, clear of both edges.
    fn ticks(&self) -> Vec<(Time, String)> {
        let least = (self.to - self.from).num_seconds() / MOST_TICKS;
        let step = STEPS
            .into_iter()
            .find(|&step| step > least)
            .unwrap_or((least / DAY + 1) * DAY);
        let format = match step {
            ..60 => "%H:%M:%S",
            60..43200 => "%H:%M",
            43200..DAY => "%a %Hh",
            _ => "%-d %b",
        };
        let offset = i64::from(self.from.with_timezone(&Local).offset().local_minus_utc());
        let first = (self.from.timestamp() + offset).div_euclid(step) * step - offset;
        let times =
            (0..=MOST_TICKS + 1).filter_map(|tick| Time::from_timestamp(first + tick * step, 0));
        let inside = times.filter(|&at| (4.0..96.0).contains(&self.place(at)));
        inside
            .map(|at| (at, at.with_timezone(&Local).format(format).to_string()))
            .collect()
    }
}

/// The timeline, if the night has any length and anything to draw.
pub fn draw(brief: &Brief) -> Option<Markup> {
    let scale = brief
        .window()
        .filter(|(from, to)| from < to)
        .map(|(from, to)| Scale { from, to })?;
    let lanes = [
        episodes(brief, &scale),
        gates(brief, &scale),
        checkpoints(brief, &scale),
        spend(brief, &scale),
    ];
    let lanes = Vec::from_iter(lanes.into_iter().flatten());
    let ticks = scale.ticks();
    (!lanes.is_empty()).then(|| {
        html! {
            figure.timeline {
                @for Lane { name, key, height, shapes } in lanes {
                    p { b { (name) } @for (class, words) in key { " " span class={ "key " (class) } { (words) } } }
                    svg width="100%" height=(height) role="img" aria-label={ (name) " through the night" } {
                        rect.track width="100%" height="100%" rx="4" {}
                        @for (at, _) in &ticks { line.grid x1=(scale.x(*at)) x2=(scale.x(*at)) y2="100%" {} }
                        (shapes)
                    }
                }
                svg width="100%" height="20" aria-hidden="true" {
                    @for (at, time) in &ticks { text x=(scale.x(*at)) y="15" { (time) } }
                }
            }
        }
    })
}

struct Lane {
    name: &'static str,
    /// The class of each colour that is used, and what it stands for.
    key: Vec<(&'static str, String)>,
    height: u32,
    shapes: Markup,
}

fn episodes(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let story = &brief.story;
    let mut outcomes = BTreeMap::<Outcome, u64>::new();
    story
        .episodes
        .iter()
        .for_each(|episode| *outcomes.entry(episode.ending.outcome).or_default() += 1);
    let class = |outcome: Outcome| Tone::from(outcome).class();
    let mut key = Vec::from_iter(
        outcomes
            .iter()
            .map(|(&it, number)| (class(it), format!("{number} {it}"))),
    );
    key.extend(
        brief
            .run
            .episode
            .as_ref()
            .map(|_| ("running", "running".into())),
    );
    key.extend((!story.waits.is_empty()).then(|| ("wait", "waiting".into())));
    // The worst are drawn last, so that in a crowd none is painted over.
    let mut episodes = Vec::from_iter(&story.episodes);
    episodes.sort_by_key(|episode| Tone::from(episode.ending.outcome) as u8);
    let shapes = html! {
        @for wait in &story.waits {
            rect.wait x=(scale.x(wait.from)) width=(scale.width(wait.from, wait.until)) y="13" height="6" {
                title { "Waited " (clock::length(wait.length())) " for " (wait.cause.words()) }
            }
        }
        g class=(if episodes.len() <= FEW { "apart" } else { "crowd" }) {
            @for it in episodes {
                rect class=(class(it.ending.outcome)) x=(scale.x(it.from)) width=(scale.width(it.from, it.to)) height="32" {
                    title { "Episode " (it.ending.number) ": " (it.ending.outcome) ", " (clock::length(it.length())) }
                }
            }
        }
        @if let Some(it) = &brief.run.episode {
            rect.running x=(scale.x(it.at)) width=(scale.width(it.at, scale.to)) height="32" {}
        }
    };
    (!key.is_empty()).then_some(Lane {
        name: "Episodes",
        key,
        height: 32,
        shapes,
    })
}

/// A pass stands in the upper half and anything else in the lower, so that colour is not all that tells them apart.
fn gates(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let gates = &brief.story.gates;
    let marks = BTreeMap::from_iter(
        gates
            .iter()
            .map(|&(at, verdict)| ((verdict, scale.column(at)), at)),
    );
    let class = |verdict: Verdict| Tone::from(verdict).class();
    let verdicts = BTreeSet::from_iter(gates.iter().map(|&(_, verdict)| verdict));
    let number = |verdict: Verdict| gates.iter().filter(|(_, it)| *it == verdict).count();
    let key = verdicts
        .into_iter()
        .map(|it| (class(it), format!("{} {it}", number(it))))
        .collect();
    let shapes = html! {
        @for ((verdict, _), at) in marks {
            circle class=(class(verdict)) cx=(scale.x(at)) cy=(if verdict == Verdict::Pass { 7 } else { 17 }) r="4" {
                title { (verdict) ", " (clock::local(at, brief.now)) }
            }
        }
    };
    (!gates.is_empty()).then_some(Lane {
        name: "Gates",
        key,
        height: 24,
        shapes,
    })
}

fn checkpoints(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let logged = brief
        .tally
        .marks
        .iter()
        .filter_map(|&second| Time::from_timestamp(second, 0));
    let times = logged.chain(brief.story.handoffs.iter().copied());
    let marks = BTreeMap::from_iter(times.map(|at| (scale.column(at), at)));
    let shapes = html! { @for at in marks.values() { line.mark x1=(scale.x(*at)) x2=(scale.x(*at)) y1="3" y2="13" {} } };
    (!marks.is_empty()).then_some(Lane {
        name: "Checkpoints",
        key: Vec::new(),
        height: 16,
        shapes,
    })
}

fn spend(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let (ledger, cap) = (&brief.story.spend, brief.run.limits.dollar_cap());
    let top = ledger
        .iter()
        .map(|&(_, usd)| usd)
        .max()?
        .max(cap.unwrap_or_default());
    let y = |usd: Money| 100.0 - 92.0 * usd.as_dollars() / top.as_dollars();
    let steps = BTreeMap::from_iter(
        ledger
            .iter()
            .map(|&(at, usd)| (scale.column(at), (scale.place(at), y(usd)))),
    );
    let line = steps
        .values()
        .fold(String::from("M0 100"), |mut line, (x, y)| {
            let _ = write!(line, "H{x:.2}V{y:.1}");
            line
        });
    let mut key = vec![("money", brief.spend().usd.to_string())];
    key.extend(cap.map(|cap| ("cap", format!("cap {cap}"))));
    let shapes = html! {
        svg viewBox="0 0 100 100" preserveAspectRatio="none" {
            path.area d={ (line) "H100V100Z" } {}
            path.money d={ (line) "H100" } {}
            @if let Some(cap) = cap { path.cap d=(format!("M0 {:.1}H100", y(cap))) {} }
        }
    };
    Some(Lane {
        name: "Spend",
        key,
        height: 64,
        shapes,
    })
}
