//! What each lane of the timeline shows.

use std::collections::BTreeMap;

use maud::{Markup, html};
use nightkit_core::base::clock;
use nightkit_core::base::units::Money;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::{Verdict, Wait};

use super::scale::Scale;
use super::style::class_of;
use crate::layout::Tone;
use crate::night::{Brief, EndedEpisode, outcome_counts};

/// Up to this many episodes are drawn apart. Of more, those that went wrong are made to stand out.
const FEW_EPISODES: usize = 60;

pub struct Lane {
    pub name: String,
    pub legend: Vec<LegendItem>,
    pub height: u32,
    pub shapes: Markup,
}

/// A colour that is used, and what it stands for.
pub struct LegendItem {
    pub class: &'static str,
    pub meaning: String,
}

impl LegendItem {
    fn new(class: &'static str, meaning: impl Into<String>) -> Self {
        Self {
            class,
            meaning: meaning.into(),
        }
    }
}

/// The lanes that have anything in them.
pub fn all(brief: &Brief, scale: &Scale) -> Vec<Lane> {
    let mut lanes = Vec::new();
    for (worker, _) in brief.run.workers() {
        lanes.extend(episodes(brief, worker, scale));
    }
    lanes.extend(gates(brief, scale));
    lanes.extend(checkpoints(brief, scale));
    lanes.extend(spend(brief, scale));
    lanes
}

fn episodes(brief: &Brief, worker: WorkerId, scale: &Scale) -> Option<Lane> {
    let history = &brief.history;
    let running = brief.run.worker_by_id(worker).episode.as_ref();
    let running_since = running.map(|running| running.at);
    let waits = history.waits_by_worker.get(&worker);
    let waits = waits.map(|waits| waits.all()).unwrap_or_default();
    let mut episodes: Vec<&EndedEpisode> = history.episodes.iter().collect();
    episodes.retain(|episode| episode.worker == worker);

    let mut legend = Vec::new();
    for (outcome, number) in outcome_counts(episodes.iter().copied()) {
        let class = class_of(outcome.into());
        legend.push(LegendItem::new(class, format!("{number} {outcome}")));
    }
    if running_since.is_some() {
        legend.push(LegendItem::new("running", "running"));
    }
    if !waits.is_empty() {
        legend.push(LegendItem::new("wait", "waiting"));
    }
    let name = if brief.run.has_several_workers() {
        format!("Worker {worker}")
    } else if legend.is_empty() {
        return None;
    } else {
        "Episodes".to_owned()
    };

    // The worst are drawn last, so that in a crowd none is painted over.
    episodes.sort_by_key(|episode| Tone::from(episode.ending.outcome));
    let density = if episodes.len() <= FEW_EPISODES {
        "apart"
    } else {
        "crowd"
    };
    let shapes = html! {
        @for wait in waits { (wait_bar(wait, scale)) }
        g class=(density) {
            @for episode in episodes { (episode_bar(episode, scale)) }
        }
        @if let Some(since) = running_since {
            rect.running x=(scale.x(since)) width=(scale.width(since, scale.to)) height="32" {}
        }
    };
    Some(Lane {
        name,
        legend,
        height: 32,
        shapes,
    })
}

fn wait_bar(wait: &Wait, scale: &Scale) -> Markup {
    let width = scale.width(wait.from, wait.until);
    html! {
        rect.wait x=(scale.x(wait.from)) width=(width) y="13" height="6" {
            title { "Waited " (clock::length(wait.length())) " for " (wait.cause.words()) }
        }
    }
}

fn episode_bar(episode: &EndedEpisode, scale: &Scale) -> Markup {
    let ending = &episode.ending;
    let class = class_of(ending.outcome.into());
    let width = scale.width(episode.from, episode.to);
    let length = clock::length(episode.length());
    html! {
        rect class=(class) x=(scale.x(episode.from)) width=(width) height="32" {
            title { "Episode " (ending.number) ": " (ending.outcome) ", " (length) }
        }
    }
}

/// A pass stands in the upper half and anything else in the lower, so that colour is not all that
/// tells them apart.
fn gates(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let gates = &brief.history.gates;
    if gates.is_empty() {
        return None;
    }
    let mut verdict_counts = BTreeMap::<Verdict, u64>::new();
    let mut last_in_each_column = BTreeMap::new();
    for gate in gates {
        *verdict_counts.entry(gate.verdict).or_default() += 1;
        last_in_each_column.insert((gate.verdict, scale.column(gate.at)), gate);
    }
    let mut legend = Vec::new();
    for (verdict, number) in verdict_counts {
        let class = class_of(verdict.into());
        legend.push(LegendItem::new(class, format!("{number} {verdict}")));
    }
    let shapes = html! {
        @for gate in last_in_each_column.values() {
            @let y = if gate.verdict == Verdict::Pass { 7 } else { 17 };
            circle class=(class_of(gate.verdict.into())) cx=(scale.x(gate.at)) cy=(y) r="4" {
                title { (gate.verdict) ", " (clock::local(gate.at, brief.now)) }
            }
        }
    };
    Some(Lane {
        name: "Gates".into(),
        legend,
        height: 24,
        shapes,
    })
}

fn checkpoints(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let handoff_rewrites = brief.history.handoff_rewrites.iter().copied();
    let mut last_in_each_column = BTreeMap::new();
    for at in brief.log_index.checkpoint_times().chain(handoff_rewrites) {
        last_in_each_column.insert(scale.column(at), at);
    }
    if last_in_each_column.is_empty() {
        return None;
    }
    let shapes = html! {
        @for at in last_in_each_column.into_values() {
            line.mark x1=(scale.x(at)) x2=(scale.x(at)) y1="3" y2="13" {}
        }
    };
    Some(Lane {
        name: "Checkpoints".into(),
        legend: Vec::new(),
        height: 16,
        shapes,
    })
}

fn spend(brief: &Brief, scale: &Scale) -> Option<Lane> {
    let samples = &brief.history.spend;
    let cap = brief.dollar_cap();
    let most_spent = samples.iter().map(|sample| sample.total).max()?;
    let top = most_spent.max(cap.unwrap_or_default());
    let y_of = |usd: Money| 100.0 - 92.0 * usd.as_dollars() / top.as_dollars();

    let mut last_in_each_column = BTreeMap::new();
    for sample in samples {
        last_in_each_column.insert(scale.column(sample.at), sample);
    }
    let mut steps = String::from("M0 100");
    for sample in last_in_each_column.values() {
        steps += &format!("H{:.2}V{:.1}", scale.percent(sample.at), y_of(sample.total));
    }

    let mut legend = vec![LegendItem::new("money", brief.spend().usd.to_string())];
    if let Some(cap) = cap {
        legend.push(LegendItem::new("cap", format!("cap {cap}")));
    }
    let shapes = html! {
        svg viewBox="0 0 100 100" preserveAspectRatio="none" {
            path.area d={ (steps) "H100V100Z" } {}
            path.money d={ (steps) "H100" } {}
            @if let Some(cap) = cap { path.cap d=(format!("M0 {:.1}H100", y_of(cap))) {} }
        }
    };
    Some(Lane {
        name: "Spend".into(),
        legend,
        height: 64,
        shapes,
    })
}
