//! "Decisions needed": what waits for the person.

use nightkit_core::base::clock;
use nightkit_core::model::decisions::{Decision, DecisionKind};

use super::bad_ending;
use crate::layout::{Block, Detail, Row, Tone};
use crate::night::Brief;

/// How many lines of a check's output a folded page shows.
const OUTPUT_LINES: usize = 3;

pub fn blocks(brief: &Brief, detail: Detail) -> Vec<Block> {
    let mut blocks = Vec::new();
    blocks.extend(Block::list("ending", 1, bad_ending::row(brief)));
    // Each kind is folded by itself, so that a thousand broken files cannot push the one question
    // off the page.
    for same_kind in brief.decisions.chunk_by(|one, next| one.kind == next.kind) {
        let rows = same_kind
            .iter()
            .map(|decision| row(brief, decision, detail));
        blocks.extend(list_of_kind(same_kind[0].kind, rows));
    }
    let unlisted = brief.unlisted_questions;
    if unlisted > 0 {
        let text = format!("There are too many to hold. See the other {unlisted} with");
        blocks.push(Block::command(text, "nightlog show --level blocked"));
    }
    // Only the newest run's decisions can be answered.
    if brief.is_tonight {
        blocks.extend(how_to_answer(&brief.decisions));
    }
    blocks
}

fn list_of_kind(kind: DecisionKind, rows: impl Iterator<Item = Row>) -> Option<Block> {
    match kind {
        DecisionKind::Blocked => Block::list("question", 20, rows),
        DecisionKind::Review => Block::list("review", 10, rows),
        DecisionKind::Parked => Block::list("parked task", 10, rows),
        DecisionKind::Check => Block::list("failing check", 5, rows),
        DecisionKind::Episode => Block::list("cut episode", 3, rows),
        DecisionKind::Tampering
        | DecisionKind::Log
        | DecisionKind::Charter
        | DecisionKind::ToolError
        | DecisionKind::Branch
        | DecisionKind::Watch => Block::list("finding", 5, rows),
    }
}

/// Tampering and tasks are not answered with words: their rows have commands of their own.
fn how_to_answer(decisions: &[Decision]) -> Option<Block> {
    let answerable: Vec<&Decision> = decisions
        .iter()
        .filter(|decision| decision.kind != DecisionKind::Tampering && decision.task().is_none())
        .collect();
    match answerable.as_slice() {
        [] => None,
        [only] => {
            let command = format!("nightlog resolve {} \"your answer\"", only.id);
            Some(Block::command("Answer with", command))
        }
        _ => Some(Block::command(
            "Answer each by its id:",
            "nightlog resolve ID \"your answer\"",
        )),
    }
}

pub fn label(kind: DecisionKind) -> &'static str {
    match kind {
        DecisionKind::Tampering => "Tampering",
        DecisionKind::Log => "Log",
        DecisionKind::Charter => "Charter",
        DecisionKind::ToolError => "Error",
        DecisionKind::Blocked => "Question",
        DecisionKind::Review => "Review",
        DecisionKind::Parked => "Parked",
        DecisionKind::Branch => "Left behind",
        DecisionKind::Check => "Failing",
        DecisionKind::Watch => "Loss",
        DecisionKind::Episode => "Cut short",
    }
}

fn tone(kind: DecisionKind) -> Tone {
    match kind {
        DecisionKind::Blocked
        | DecisionKind::Review
        | DecisionKind::Parked
        | DecisionKind::Branch
        | DecisionKind::Watch
        | DecisionKind::Episode => Tone::Warning,
        DecisionKind::Tampering
        | DecisionKind::Log
        | DecisionKind::Charter
        | DecisionKind::ToolError
        | DecisionKind::Check => Tone::Bad,
    }
}

fn row(brief: &Brief, decision: &Decision, detail: Detail) -> Row {
    let mut aside = clock::local(decision.at, brief.now);
    for task in brief.tasks() {
        if task.history.waits_for(&decision.text) {
            aside += &format!("; task {} is parked until you answer", task.id);
        }
    }
    let mut row =
        Row::new(tone(decision.kind), label(decision.kind), &decision.text).with_aside(aside);
    row.decision_id = Some(decision.id.clone());
    row.output = output_lines(decision, detail);
    for hint in &decision.hints {
        row = row.with_suggestion(hint.purpose, &hint.command);
    }
    row
}

/// A list of tests says most at its beginning, and any other output at its end.
fn output_lines(decision: &Decision, detail: Detail) -> Vec<String> {
    let lines: Vec<&str> = decision
        .output
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let shown = if detail == Detail::Full || lines.len() <= OUTPUT_LINES {
        &lines[..]
    } else if decision.names_tests {
        &lines[..OUTPUT_LINES]
    } else {
        &lines[lines.len() - OUTPUT_LINES..]
    };
    shown.iter().map(|&line| line.to_owned()).collect()
}
