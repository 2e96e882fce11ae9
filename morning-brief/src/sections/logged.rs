//! The two sections that come straight from the log: "Done overnight" and "Notes".

use nightkit_core::base::text::count;

use crate::layout::{Block, Detail};
use crate::night::{Brief, Category};

const CLAIMS_SHOWN: u64 = 12;

pub fn claims(brief: &Brief) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut add_list = |category, noun, introduction: &str| {
        if let Some(list) = Block::log_entries(noun, CLAIMS_SHOWN, brief, category) {
            let total = brief.log_index.count(category);
            blocks.push(Block::paragraph(format!("{introduction} ({total}):")));
            blocks.push(list);
        }
    };
    add_list(
        Category::VerifiedClaim,
        "verified claim",
        "Verified by the gate of their iteration",
    );
    add_list(
        Category::UnverifiedClaim,
        "unverified claim",
        "Unverified claims, which the agent only said",
    );
    blocks
}

pub fn notes(brief: &Brief, detail: Detail) -> Vec<Block> {
    let mut blocks = Vec::new();
    blocks.extend(Block::log_entries("note", 6, brief, Category::Note));
    if detail == Detail::Full {
        blocks.extend(Block::log_entries(
            "gate line",
            0,
            brief,
            Category::GateLine,
        ));
    }
    blocks.extend(Block::log_entries("lesson", 3, brief, Category::Lesson));
    blocks.extend(Block::log_entries(
        "checkpoint",
        2,
        brief,
        Category::Checkpoint,
    ));
    let unreadable = brief.log_index.unreadable_lines;
    if unreadable > 0 {
        let lines = count(unreadable, "unreadable line");
        blocks.push(Block::paragraph(format!("Skipped {lines} of the log.")));
    }
    blocks
}
