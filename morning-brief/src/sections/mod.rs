//! What the page says under each heading, and in what order.

mod agents;
mod bad_ending;
mod cache;
mod changes;
mod checks;
mod cost;
pub mod decisions;
pub mod delivered;
mod episodes;
pub mod incidents;
mod logged;
pub mod metric;
mod tasks;

use crate::layout::{Block, DECISIONS, DELIVERED, Detail, Section};
use crate::night::Brief;

/// The sections that have anything to say. The four of the bash kit always do.
pub fn all(brief: &Brief, detail: Detail) -> Vec<Section> {
    let mut sections = vec![
        optional(DELIVERED, delivered::blocks(brief)),
        always(DECISIONS, decisions::blocks(brief, detail), "None."),
        optional("The number", metric::blocks(brief)),
        optional("Caught in the night", incidents::blocks(brief)),
        optional("Tasks", tasks::blocks(brief)),
        optional("Checks", checks::blocks(brief, detail)),
        optional("Changes", changes::blocks(brief)),
        always(
            "Done overnight",
            logged::claims(brief),
            if brief.tasks_finished() == 0 {
                "Nothing was logged as done."
            } else {
                "The finished tasks are above. Nothing else was logged as done."
            },
        ),
        optional("Agents", agents::blocks(brief)),
        optional("Episodes", episodes::blocks(brief, detail)),
        always(
            "Cost and usage",
            cost::blocks(brief),
            "No cost was recorded.",
        ),
        always("Notes", logged::notes(brief, detail), "None."),
    ];
    sections.retain(|section| !section.blocks.is_empty());
    sections
}

fn optional(title: &'static str, blocks: Vec<Block>) -> Section {
    Section { title, blocks }
}

fn always(title: &'static str, mut blocks: Vec<Block>, if_empty: &str) -> Section {
    if blocks.is_empty() {
        blocks.push(Block::paragraph(if_empty));
    }
    Section { title, blocks }
}
