//! "Caught in the night": what went wrong or was changed, and needs no decision.

use std::collections::{BTreeMap, BTreeSet};

use nightkit_core::base::clock;
use nightkit_core::base::text::{self, count};
use nightkit_core::model::{ids, tree};

use crate::layout::{Block, Row, Tone};
use crate::night::{Brief, Incident, IncidentKind, RunHistory};
use crate::wording::first_few;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    Block::list("event", 8, rows(brief)).into_iter().collect()
}

pub fn rows(brief: &Brief) -> Vec<Row> {
    let history = &brief.history;
    let mut rows = Vec::new();
    rows.extend(skipped_hook(history));
    rows.extend(refused_calls(history));

    let about_the_seal = history
        .incidents
        .iter()
        .filter(|incident| is_about_the_seal(incident));
    let others = history
        .incidents
        .iter()
        .filter(|incident| !is_about_the_seal(incident));
    for incident in about_the_seal.chain(others) {
        let time = clock::local(incident.at, brief.now);
        rows.push(incident_row(&incident.kind).with_aside(time));
    }
    rows
}

fn is_about_the_seal(incident: &Incident) -> bool {
    matches!(
        incident.kind,
        IncidentKind::TamperingUndone(_) | IncidentKind::ChangesAccepted { .. }
    )
}

fn incident_row(kind: &IncidentKind) -> Row {
    match kind {
        IncidentKind::TamperingUndone(finding) => {
            let text = format!("{} {}. It was put right", finding.path, finding.what);
            Row::new(Tone::Warning, "Tampering", text)
        }
        IncidentKind::ChangesAccepted { paths } => {
            let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
            let text = format!("Changes were accepted to {}", paths.join(", "));
            Row::new(Tone::Warning, "Accepted", text)
        }
        IncidentKind::RolledBack { kept, to, reopened } => {
            let mut text = "Work was set aside".to_owned();
            if !reopened.is_empty() {
                text += &format!(". Tasks that are open again: {}", reopened.join(", "));
            }
            let command = format!("git diff {} {}", ids::short(to), text::shell_word(kept));
            Row::new(Tone::Warning, "Rolled back", text).with_suggestion("see it", command)
        }
        IncidentKind::SetAside { task, kept } => {
            let text = format!(
                "The unfinished work of task {task} is kept, and is no longer in the files"
            );
            let command = tree::bring_back_command(kept);
            Row::new(Tone::Warning, "Set aside", text)
                .with_suggestion("to finish it yourself", command)
        }
        IncidentKind::EpisodeStopped { number, kept } => {
            let text = format!("Episode {number} was stopped in the middle of its work");
            let command = format!("git show --first-parent {kept}");
            Row::new(Tone::Warning, "Stopped", text).with_suggestion("see that work", command)
        }
        IncidentKind::FolderRestored { files } => {
            let mut text =
                "The state folder was deleted, and was restored from the record".to_owned();
            if !files.is_empty() {
                text += &format!(" with {}", files.join(", "));
            }
            Row::new(Tone::Warning, "Restored", text)
        }
        IncidentKind::ClockSetBack => {
            let text = "The clock was set back, so times here may be out of order";
            Row::new(Tone::Warning, "Clock", text)
        }
        IncidentKind::Branch(text) => Row::new(Tone::Warning, "Branch", text),
        IncidentKind::SentBack(text) => Row::new(Tone::Warning, "Sent back", text),
        IncidentKind::NotLanded { tasks, kept } => {
            let mut text = "Finished work did not reach the branch, and is kept".to_owned();
            if !tasks.is_empty() {
                text += &format!(
                    ". It comes back when task {} is next given",
                    tasks.join(", ")
                );
            }
            let command = format!("git show {}", text::shell_word(kept));
            Row::new(Tone::Warning, "Not landed", text).with_suggestion("see it", command)
        }
        IncidentKind::WorkerDied { worker, detail } => {
            let text = format!("Worker {worker} left its task to the others: {detail}");
            Row::new(Tone::Warning, "Worker", text)
        }
        IncidentKind::Alarm(text) => Row::new(Tone::Warning, "Alarm", text),
    }
}

/// What the agent's own CLI did not let it run, once for each line that would allow it.
fn refused_calls(history: &RunHistory) -> Vec<Row> {
    let mut calls_by_remedy = BTreeMap::<Option<&str>, BTreeSet<String>>::new();
    for refused in history.endings().flat_map(|ending| &ending.refused) {
        let remedy = refused.allow_with.as_deref();
        calls_by_remedy
            .entry(remedy)
            .or_default()
            .insert(refused.call.clone());
    }
    let mut rows = Vec::new();
    for (remedy, calls) in calls_by_remedy {
        let calls = first_few(&calls, 3);
        let text = format!("The agent's own CLI did not let it run {calls}");
        let mut row = Row::new(Tone::Warning, "Refused", text);
        if let Some(remedy) = remedy {
            row = row.with_suggestion("to allow that, add to the agent's command", remedy);
        }
        rows.push(row);
    }
    rows
}

fn skipped_hook(history: &RunHistory) -> Option<Row> {
    let skipped = history
        .endings()
        .filter(|ending| ending.hook_skipped)
        .count();
    if skipped == 0 {
        return None;
    }
    let episodes = count(skipped, "episode");
    let text = format!(
        "The hook is installed and was never called in {episodes}, so it could deny nothing. \
         A setting, a flag or a wrapper of the agent turns hooks off"
    );
    Some(Row::new(Tone::Bad, "Hook", text).with_suggestion("check its settings", "nightkit doctor"))
}
