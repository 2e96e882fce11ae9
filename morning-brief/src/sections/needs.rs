//! What needs the person, and what would have if it had not been caught.

use std::collections::{BTreeMap, BTreeSet};

use nightkit_core::base::clock;
use nightkit_core::base::text::{self, count};
use nightkit_core::model::decisions::{Decision, Kind};
use nightkit_core::model::run::StopReason;
use nightkit_core::sys::git;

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
            Kind::Review => ("review", 10),
            Kind::Parked => ("parked task", 10),
            Kind::Check => ("failing check", 5),
            Kind::Episode => ("cut episode", 3),
            _ => ("finding", 5),
        };
        parts.extend(Part::list(
            noun,
            most,
            same.iter().map(|decision| row(brief, decision, all)),
        ));
    }
    if brief.unlisted > 0 {
        let words = format!(
            "There are too many to hold. See the other {} with",
            brief.unlisted
        );
        parts.push(Part::command(words, "nightlog show --level blocked"));
    }
    // Only the newest run's decisions can be answered, and tampering never with words.
    let answerable = Vec::from_iter(
        brief
            .decisions
            .iter()
            .filter(|it| brief.is_tonight && it.kind != Kind::Tampering && it.task.is_none()),
    );
    parts.extend(match answerable.as_slice() {
        [] => None,
        [only] => Some(Part::command(
            "Answer with",
            format!("nightlog resolve {} \"your answer\"", only.id),
        )),
        _ => Some(Part::command(
            "Answer each by its id:",
            "nightlog resolve ID \"your answer\"",
        )),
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
        Kind::Review => "Review",
        Kind::Parked => "Parked",
        Kind::Check => "Failing",
        Kind::Watch => "Loss",
        Kind::Episode => "Cut short",
    }
}

fn row(brief: &Brief, decision: &Decision, all: bool) -> Row {
    let tone = if matches!(
        decision.kind,
        Kind::Blocked | Kind::Review | Kind::Parked | Kind::Watch | Kind::Episode
    ) {
        Tone::Doubt
    } else {
        Tone::Bad
    };
    let output = Vec::from_iter(
        decision
            .output
            .lines()
            .filter(|line| !line.trim().is_empty()),
    );
    let shown = match output.len() {
        length if all || length <= OUTPUT_LINES => 0..length,
        _ if decision.names_tests => 0..OUTPUT_LINES,
        length => length - OUTPUT_LINES..length,
    };
    let mut aside = clock::local(decision.at, brief.now);
    for task in brief
        .tasks()
        .iter()
        .filter(|task| task.history.waits_for(&decision.text))
    {
        aside += &format!("; task {} is parked until you answer", task.id);
    }
    Row {
        id: Some(decision.id.clone()),
        commands: decision.commands.clone(),
        output: output[shown].iter().map(|line| line.to_string()).collect(),
        ..Row::new(tone, label(decision.kind), &decision.text).aside(aside)
    }
}

/// A night that ended badly is no decision with an id, and yet it is the first thing to deal with.
fn ending(brief: &Brief) -> Option<Row> {
    let (mut row, commands) = if brief.interrupted {
        let words =
            "The loop ended before the run did: its shell was killed, or the machine went down";
        (
            Row::new(Tone::Bad, "Interrupted", words),
            vec![("go on", "runaway-guard start --resume".into())],
        )
    } else {
        let (_, stop) = brief
            .run
            .stop
            .as_ref()
            .filter(|(_, stop)| stop.reason.is_bad())?;
        let advice = match stop.reason {
            StopReason::Tampered if !brief.run.tampering.is_empty() => return None,
            StopReason::Tampered => "The tampering no longer stands, so a new run can begin",
            StopReason::Fatal => "No retry mends this. Put it right before the next run",
            StopReason::CostUnknown => {
                "A dollar cap cannot hold without a figure. Price the model, or log the cost"
            }
            StopReason::Errors => {
                "Episodes kept going wrong and changed nothing. Find out why before the next run"
            }
            StopReason::GateFailures => {
                "The agent could not make the checks pass. Mend them, or give it a hint"
            }
            StopReason::NoBaseline => {
                "The night did not begin, and cost nothing. `nightkit doctor` shows what the checks need"
            }
            StopReason::Disk => "Free some space before the next run",
            _ => "The work stopped moving. Read the handoff, and give the agent a way forward",
        };
        let by_episode = matches!(stop.reason, StopReason::Fatal | StopReason::Errors);
        let output = brief
            .run
            .last_episode
            .as_ref()
            .filter(|_| by_episode)
            .and_then(|last| last.output.as_ref());
        let see = output.map(|output| {
            (
                "see the last output",
                format!("less {}", text::shell_word(output)),
            )
        });
        (
            Row::new(Tone::Bad, "Stopped", advice).aside(stop.reason.to_string()),
            Vec::from_iter(see),
        )
    };
    row.commands = if brief.is_tonight {
        commands
    } else {
        Vec::new()
    };
    Some(row)
}

pub fn caught(brief: &Brief) -> Vec<Row> {
    let mut catches = Vec::from_iter(&brief.story.catches);
    catches.sort_by_key(|(_, catch)| !matches!(catch, Catch::PutRight(_) | Catch::Accepted(_)));
    let mut rows = Vec::from_iter(hook(brief));
    rows.extend(refused_calls(brief));
    rows.extend(
        catches
            .iter()
            .map(|(at, catch)| catch_row(catch).aside(clock::local(*at, brief.now))),
    );
    rows
}

fn catch_row(catch: &Catch) -> Row {
    let row = |label, text: String| Row::new(Tone::Doubt, label, text);
    let also = |lead: &str, items: &[String]| match items {
        [] => String::new(),
        _ => format!("{lead}{}", items.join(", ")),
    };
    match catch {
        Catch::PutRight(finding) => row(
            "Tampering",
            format!("{} {}. It was put right", finding.path, finding.what),
        ),
        Catch::Accepted(paths) => row(
            "Sealed anew",
            format!("Changes were accepted to {}", paths.join(", ")),
        ),
        Catch::RolledBack { kept, to, reopened } => Row {
            commands: vec![(
                "see it",
                format!("git diff {} {}", git::short(to), text::shell_word(kept)),
            )],
            ..row(
                "Rolled back",
                format!(
                    "Work was set aside{}",
                    also(". Tasks that are open again: ", reopened)
                ),
            )
        },
        Catch::SetAside { task, kept } => Row {
            commands: vec![("get it back", git::bring_back_command(kept))],
            ..row(
                "Set aside",
                format!(
                    "The unfinished work of task {task} is kept, and is no longer in the files"
                ),
            )
        },
        Catch::FolderRestored(files) => row(
            "Restored",
            format!(
                "The state folder was deleted, and was restored from the vault{}",
                also(" with ", files)
            ),
        ),
        Catch::ClockSetBack => row(
            "Clock",
            "The clock was set back, so times here may be out of order".into(),
        ),
        Catch::Alarm(text) => row("Alarm", text.clone()),
    }
}

/// What the agent's own CLI did not let it run, once for each line that would allow it.
fn refused_calls(brief: &Brief) -> Vec<Row> {
    let mut by_remedy = BTreeMap::<Option<&String>, BTreeSet<&str>>::new();
    for refused in brief
        .story
        .episodes
        .iter()
        .flat_map(|episode| &episode.ending.refused)
    {
        by_remedy
            .entry(refused.allow_with.as_ref())
            .or_default()
            .insert(&refused.call);
    }
    let mut rows = Vec::new();
    for (remedy, calls) in by_remedy {
        let named = text::some_of(calls.iter().copied(), 3, calls.len() as u64);
        let mut row = Row::new(
            Tone::Doubt,
            "Refused",
            format!("The agent's own CLI did not let it run {named}"),
        );
        row.commands.extend(
            remedy.map(|words| ("to allow that, add to the agent's command", words.clone())),
        );
        rows.push(row);
    }
    rows
}

fn hook(brief: &Brief) -> Option<Row> {
    let skipped = brief
        .story
        .episodes
        .iter()
        .filter(|episode| episode.ending.hook_skipped)
        .count();
    let words = format!(
        "The hook is installed and never fired in {}, so nothing was denied or nudged there",
        count(skipped, "episode")
    );
    let commands = vec![("find out why", "nightkit doctor".into())];
    (skipped > 0).then(|| Row {
        commands,
        ..Row::new(Tone::Bad, "Hook", words)
    })
}
