//! "Delivered": the commits on the night's branch, and the command that takes them.

use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;
use nightkit_core::model::ids;
use nightkit_core::model::tasks::{Task, TaskState};
use nightkit_core::store::delivery::{Delivered, Delivery};

use super::tasks;
use crate::layout::{Block, Row, Tone};
use crate::night::Brief;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let Some(delivery) = &brief.delivery else {
        return Vec::new();
    };
    let branch = &delivery.branch;
    if delivery.tip.is_none() {
        let mut text = format!("The branch {branch} has been deleted.");
        let merged = brief.tasks().iter().filter(|task| task.is_merged()).count();
        if merged > 0 {
            text += &format!(" You have merged {}.", count(merged, "task"));
        }
        return vec![Block::paragraph(text)];
    }
    if delivery.items.is_empty() {
        return vec![Block::paragraph(format!("Nothing has landed on {branch}."))];
    }
    let commits = count(delivery.items.len(), "commit");
    let mut blocks = vec![Block::paragraph(format!("{commits} on {branch}:"))];
    blocks.extend(Block::list("commit", 20, delivery.items.iter().map(row)));
    if brief.is_tonight && !brief.run.is_going() {
        blocks.extend(next_step(delivery));
    }
    blocks
}

fn row(item: &Delivered) -> Row {
    let is_settled = item.is_merged || item.state() == TaskState::Verified;
    let tone = if is_settled {
        Tone::Good
    } else {
        Tone::Warning
    };
    let commit = &item.commit;
    let mut asides = vec![
        ids::short(&commit.id).to_owned(),
        proof_in_words(item).into(),
        commit.size_in_words(),
    ];
    asides.extend(item.tasks.first().and_then(tasks::origin).map(String::from));
    if let Some(cost) = item.cost()
        && cost > Money::ZERO
    {
        asides.push(cost.to_string());
    }
    let text = match item.tasks.first() {
        Some(task) => format!("{}. {}", task.id, commit.subject()),
        None => commit.subject().to_owned(),
    };
    Row::new(tone, item.state_in_words(), text).with_aside(asides.join("; "))
}

pub fn proof_in_words(item: &Delivered) -> &'static str {
    if let Some(proof) = item.tasks.first().and_then(Task::proof) {
        return proof.in_words();
    }
    match item.state() {
        TaskState::Review => "it needs a review",
        TaskState::Verified if item.proof().is_some() => "the checks passed on it",
        TaskState::Verified => "no gate has seen it",
        _ => "its task is not finished",
    }
}

fn next_step(delivery: &Delivery) -> Vec<Block> {
    if delivery.unmerged().next().is_none() {
        return Vec::new();
    }
    if delivery
        .unmerged()
        .any(|item| item.state() != TaskState::Verified)
    {
        return vec![Block::command(
            "Keep or drop each, and then merge, with",
            "nightbranch review",
        )];
    }
    vec![
        Block::command("Take it all with", "nightbranch merge"),
        Block::command(
            "Or keep and drop them one by one with",
            "nightbranch review",
        ),
    ]
}
