//! "Episodes": how many there were, and how each ended.

use std::cmp::Reverse;

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::model::run::Outcome;

use crate::layout::{Block, Detail, Row};
use crate::night::{Brief, Certainty, EndedEpisode, RunHistory};
use crate::wording::join_with_and;

/// How many episodes a folded page lists. Of more, those that went wrong come first, and the
/// newest.
const SHOWN: u64 = 8;

pub fn blocks(brief: &Brief, detail: Detail) -> Vec<Block> {
    let mut sentences = Vec::new();
    sentences.extend(totals(&brief.history));
    for running in brief.run.episodes() {
        let number = running.start.number;
        let since = clock::local(running.at, brief.now);
        sentences.push(format!("Episode {number} has been running since {since}."));
    }
    sentences.extend(hook_totals(&brief.history));

    let mut episodes: Vec<&EndedEpisode> = brief.history.episodes.iter().collect();
    if detail == Detail::Folded && episodes.len() > SHOWN as usize {
        episodes.sort_by_key(|episode| {
            let went_well = episode.ending.outcome == Outcome::Ok;
            (went_well, Reverse(episode.ending.number))
        });
    }

    let mut blocks = Vec::new();
    if !sentences.is_empty() {
        blocks.push(Block::paragraph(sentences.join(" ")));
    }
    let rows = episodes.iter().map(|episode| row(episode, brief));
    blocks.extend(Block::list("episode", SHOWN, rows));
    blocks
}

fn totals(history: &RunHistory) -> Option<String> {
    if history.episodes.is_empty() {
        return None;
    }
    let episodes = count(history.episodes.len(), "episode");
    let time = clock::length(history.episodes.iter().map(EndedEpisode::length).sum());
    let mut outcomes = Vec::new();
    for (outcome, number) in history.outcome_counts() {
        outcomes.push(format!("{number} {outcome}"));
    }
    Some(format!(
        "{episodes} in {time}: {}.",
        join_with_and(&outcomes)
    ))
}

fn hook_totals(history: &RunHistory) -> Option<String> {
    let mut denials: u64 = 0;
    let mut nudges: u64 = 0;
    for ending in history.endings() {
        denials = denials.saturating_add(ending.hook.denials);
        nudges = nudges.saturating_add(ending.hook.nudges);
    }
    if denials == 0 && nudges == 0 {
        return None;
    }
    Some(format!(
        "The hook denied {} and gave {}.",
        count(denials, "call"),
        count(nudges, "nudge")
    ))
}

fn row(episode: &EndedEpisode, brief: &Brief) -> Row {
    let ending = &episode.ending;
    let mut text = format!("Episode {}", ending.number);
    if brief.run.has_several_workers() {
        text += &format!(", of worker {}", episode.worker);
    }
    if let Some(name) = &ending.listed_as {
        text += &format!(", with {name}");
    }
    if ending.outcome != Outcome::Ok && !ending.detail.is_empty() {
        text += &format!(": {}", ending.detail);
    }
    let began = clock::local(episode.from, brief.now);
    let length = clock::length(episode.length());
    let cost = match Certainty::of(ending) {
        Certainty::Known => ending.spend.usd.to_string(),
        Certainty::Estimated => format!("an estimated {}", ending.spend.usd),
        Certainty::Unknown => "cost unknown".to_owned(),
    };
    let checkpoints = count(ending.checkpoints, "checkpoint");
    let aside = format!("{began}, {length}, {cost}, {checkpoints}");
    Row::new(ending.outcome.into(), ending.outcome.to_string(), text).with_aside(aside)
}
