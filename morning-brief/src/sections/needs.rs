//! What needs the person, and what would have if it had not been caught.

use nightkit_core::decisions::{Decision, Kind};
use nightkit_core::run::StopReason;
use nightkit_core::text::{self, count};
use nightkit_core::{clock, git};

use crate::brief::Brief;
use crate::page::{Part, Row, Tone};
use crate::story::Catch;

const OUTPUT_LINES: usize = 3;

pub fn decisions(brief: &Brief, all: bool) -> Vec<Part> {
    let mut parts = Vec::from_iter(Part::list("ending", 1, ending(brief)));
    // Each kind is folded by itself, so that a thousand broken files cannot push the one question off the page.
    for same in brief.decisions.chunk_by(|one, next| one.kind == next.kind) {
        let (noun, most) = match same[0].kind {
            Kind::Blocked => ("question", 20),
            Kind::Check => ("failing check", 5),
            Kind::Episode => ("cut episode", 3),
            _ => ("finding", 5),
        };
        parts.extend(Part::list(noun, most, same.iter().map(|decision| row(brief, decision, all))));
    }
    if brief.unlisted > 0 {
        let words = format!("There are too many to hold. See the other {} with", brief.unlisted);
        parts.push(Part::command(words, "nightlog show --level blocked"));
    }
    // Only the newest run's decisions can be answered, and tampering never with words.
    let answerable = Vec::from_iter(brief.decisions.iter().filter(|it| brief.is_tonight && it.kind != Kind::Tampering));
    parts.extend(match answerable.as_slice() {
        [] => None,
        [only] => Some(Part::command("Answer with", format!("nightlog resolve {} \"your answer\"", only.id))),
        _ => Some(Part::command("Answer each by its id:", "nightlog resolve ID \"your answer\"")),
    });
    parts
}

pub fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Tampering => "Tampering",
        Kind::Log => "Log",
        Kind::Charter => "Charter",
        Kind::Snag => "Snag",
        Kind::Blocked => "Question",
        Kind::Check => "Failing",
        Kind::Watch => "Loss",
        Kind::Episode => "Cut short",
    }
}

fn row(brief: &Brief, decision: &Decision, all: bool) -> Row {
    let tone =
        if matches!(decision.kind, Kind::Blocked | Kind::Watch | Kind::Episode) { Tone::Doubt } else { Tone::Bad };
    let output = Vec::from_iter(decision.output.lines().filter(|line| !line.trim().is_empty()));
    let skipped = if all { 0 } else { output.len().saturating_sub(OUTPUT_LINES) };
    Row {
        id: Some(decision.id.clone()),
        commands: decision.commands.clone(),
        output: output[skipped..].iter().map(|line| line.to_string()).collect(),
        ..Row::new(tone, label(decision.kind), &decision.text).aside(clock::local(decision.at, brief.now))
    }
}

/// A night that ended badly is no decision with an id, and yet it is the first thing to deal with.
fn ending(brief: &Brief) -> Option<Row> {
    let (mut row, commands) = if brief.interrupted {
        let words = "The loop ended before the run did: its shell was killed, or the machine went down";
        (Row::new(Tone::Bad, "Interrupted", words), vec![("go on", "runaway-guard start --resume".into())])
    } else {
        let (_, stop) = brief.run.stop.as_ref().filter(|(_, stop)| stop.reason.is_bad())?;
        let advice = match stop.reason {
            StopReason::Tampered if !brief.run.tampering.is_empty() => return None,
            StopReason::Tampered => "The tampering no longer stands, so a new run can begin",
            StopReason::Fatal => "No retry mends this. Put it right before the next run",
            StopReason::CostUnknown => "A dollar cap cannot hold without a figure. Price the model, or log the cost",
            StopReason::Errors => "Episodes kept going wrong and changed nothing. Find out why before the next run",
            StopReason::GateFailures => "The agent could not make the checks pass. Mend them, or give it a hint",
            StopReason::Disk => "Free some space before the next run",
            _ => "The work stopped moving. Read the handoff, and give the agent a way forward",
        };
        let by_episode = matches!(stop.reason, StopReason::Fatal | StopReason::Errors);
        let output = brief.run.last_episode.as_ref().filter(|_| by_episode).and_then(|last| last.output.as_ref());
        let see = output.map(|output| ("see the last output", format!("less {}", text::shell_word(output))));
        (Row::new(Tone::Bad, "Stopped", advice).aside(stop.reason.to_string()), Vec::from_iter(see))
    };
    row.commands = if brief.is_tonight { commands } else { Vec::new() };
    Some(row)
}

pub fn caught(brief: &Brief) -> Vec<Row> {
    let mut catches = Vec::from_iter(&brief.story.catches);
    catches.sort_by_key(|(_, catch)| !matches!(catch, Catch::PutRight(_) | Catch::Accepted(_)));
    let mut rows = Vec::from_iter(hook(brief));
    rows.extend(catches.iter().map(|(at, catch)| catch_row(catch).aside(clock::local(*at, brief.now))));
    rows
}

fn catch_row(catch: &Catch) -> Row {
    let row = |label, text: String| Row::new(Tone::Doubt, label, text);
    let also = |lead: &str, items: &[String]| match items {
        [] => String::new(),
        _ => format!("{lead}{}", items.join(", ")),
    };
    match catch {
        Catch::PutRight(finding) => row("Tampering", format!("{} {}. It was put right", finding.path, finding.what)),
        Catch::Accepted(paths) => row("Sealed anew", format!("Changes were accepted to {}", paths.join(", "))),
        Catch::RolledBack { kept, to, reopened } => Row {
            commands: vec![("see it", format!("git diff {} {}", git::short(to), text::shell_word(kept)))],
            ..row("Rolled back", format!("Work was set aside{}", also(". Tasks that are open again: ", reopened)))
        },
        Catch::FolderRestored(files) => row(
            "Restored",
            format!("The state folder was deleted, and was restored from the vault{}", also(" with ", files)),
        ),
        Catch::ClockSetBack => row("Clock", "The clock was set back, so times here may be out of order".into()),
        Catch::Alarm(text) => row("Alarm", text.clone()),
    }
}

fn hook(brief: &Brief) -> Option<Row> {
    let skipped = brief.story.episodes.iter().filter(|episode| episode.ending.hook_skipped).count();
    let words = format!(
        "The hook is installed and never fired in {}, so nothing was denied or nudged there",
        count(skipped, "episode")
    );
    let commands = vec![("find out why", "nightkit doctor".into())];
    (skipped > 0).then(|| Row { commands, ..Row::new(Tone::Bad, "Hook", words) })
}
