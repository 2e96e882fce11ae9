//! "Changes": the files that changed, and where git and the handoff disagree.

use nightkit_core::base::text::count;
use nightkit_core::model::config::Authority;
use nightkit_core::model::run::WatchedFile;
use nightkit_core::store::renames::FileChange;

use crate::layout::{Block, Row, Tone};
use crate::night::{Brief, Diff};

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Some(diff) = &brief.diff {
        blocks.push(totals(diff, brief.tier));
        let changes = diff.changes.iter().flatten();
        blocks.extend(Block::list("file", 8, changes.map(change_row)));
    } else if let Some(tier) = brief.tier {
        blocks.push(Block::paragraph(format!(
            "The work was done under the charter's {tier} tier."
        )));
    }

    let watched = brief.run.protection.watched.iter().map(watched_row);
    blocks.extend(Block::list("watched file", 8, watched));

    let disagreements = brief
        .disagreements
        .iter()
        .map(|text| Row::new(Tone::Warning, "handoff", text));
    if let Some(list) = Block::list("disagreement", 4, disagreements) {
        blocks.push(Block::paragraph("Git and the handoff disagree:"));
        blocks.push(list);
    }
    blocks
}

fn totals(diff: &Diff, tier: Option<Authority>) -> Block {
    let Some(changes) = &diff.changes else {
        return Block::command("Git can no longer show", &diff.command);
    };
    let under_tier = match tier {
        Some(tier) => format!(", under the charter's {tier} tier"),
        None => String::new(),
    };
    if changes.is_empty() {
        return Block::paragraph(format!("No file changed{under_tier}."));
    }
    let files = count(changes.len(), "file");
    let added: u64 = changes.iter().map(|file| file.change.added).sum();
    let removed: u64 = changes.iter().map(|file| file.change.removed).sum();
    let text = format!("{files} changed, +{added} -{removed}{under_tier}:");
    Block::command(text, &diff.command)
}

fn change_row(file: &FileChange) -> Row {
    let change = &file.change;
    let path = change.path.to_string_lossy();
    let row = match &file.renamed_from {
        Some(old) => Row::new(
            Tone::Plain,
            "renamed",
            format!("{} to {path}", old.display()),
        ),
        None => Row::new(Tone::Plain, change.kind.word(), path),
    };
    row.with_aside(format!("+{} -{}", change.added, change.removed))
}

fn watched_row(file: &WatchedFile) -> Row {
    let lines = format!("+{} -{}", file.added, file.removed);
    let change = match &file.renamed_to {
        Some(name) => format!("renamed to {name}, {lines}"),
        None if file.deleted => "removed".to_owned(),
        None => lines,
    };
    Row::new(Tone::Warning, "watched", &file.path).with_aside(change)
}
