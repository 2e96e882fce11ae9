//! "Decisions needed": what waits for the person.

use nightkit_core::base::clock;
use nightkit_core::model::decisions::{Decision, DecisionKind};
use nightkit_core::model::run::Subject;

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
        let kind = same_kind[0].kind;
        blocks.extend(list_of_kind(kind, rows));
        // Only the newest run's decisions can be answered.
        if kind == DecisionKind::Blocked && brief.is_tonight {
            blocks.push(how_to_answer(same_kind));
        }
    }
    let unlisted = brief.unlisted_questions;
    if unlisted > 0 {
        let text = format!("There are too many to hold. See the other {unlisted} with");
        blocks.push(Block::command(text, "nightlog show --level blocked"));
    }
    if brief.is_tonight {
        blocks.extend(how_to_close(&brief.decisions));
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
        | DecisionKind::Lost
        | DecisionKind::Log
        | DecisionKind::Charter
        | DecisionKind::ToolError
        | DecisionKind::Agent
        | DecisionKind::Branch
        | DecisionKind::Leftover
        | DecisionKind::Watch => Block::list("finding", 5, rows),
    }
}

fn how_to_answer(questions: &[Decision]) -> Block {
    match questions {
        [only] => {
            let command = format!("nightlog resolve {} \"your answer\"", only.id);
            Block::command("Answer with", command)
        }
        _ => Block::command(
            "Answer each by its id:",
            "nightlog resolve ID \"your answer\"",
        ),
    }
}

/// For what is no question. Tampering and tasks have commands of their own in their rows.
fn how_to_close(decisions: &[Decision]) -> Option<Block> {
    let mut closable = decisions.iter().filter(|decision| {
        !matches!(
            decision.kind,
            DecisionKind::Blocked | DecisionKind::Tampering
        ) && decision.task().is_none()
    });
    let first = closable.next()?;
    let id = if closable.next().is_none() {
        &first.id
    } else {
        "ID"
    };
    Some(Block::command(
        "Once you have dealt with a finding, take it off this page with",
        format!("nightlog resolve {id} \"what you did\""),
    ))
}

pub fn label(decision: &Decision) -> &'static str {
    match decision.kind {
        DecisionKind::Tampering => "Tampering",
        DecisionKind::Lost => "Your work",
        DecisionKind::Leftover => "Not undone",
        DecisionKind::Log => "Log",
        DecisionKind::Charter => "Charter",
        DecisionKind::ToolError => "Error",
        DecisionKind::Agent => "Out",
        DecisionKind::Blocked => "Question",
        DecisionKind::Review => "Review",
        DecisionKind::Parked => "Parked",
        DecisionKind::Branch => "Left behind",
        DecisionKind::Check if is_empty_claim(decision) => "No work",
        DecisionKind::Check => "Failing",
        DecisionKind::Watch => "Loss",
        DecisionKind::Episode => "Cut short",
    }
}

pub fn is_empty_claim(decision: &Decision) -> bool {
    matches!(decision.subject, Subject::ClaimWithoutWork { .. })
}

fn tone(kind: DecisionKind) -> Tone {
    match kind {
        DecisionKind::Blocked
        | DecisionKind::Review
        | DecisionKind::Parked
        | DecisionKind::Branch
        | DecisionKind::Leftover
        | DecisionKind::Agent
        | DecisionKind::Watch
        | DecisionKind::Episode => Tone::Warning,
        DecisionKind::Tampering
        | DecisionKind::Lost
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
    let mut row = Row::new(tone(decision.kind), label(decision), &decision.text).with_aside(aside);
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
