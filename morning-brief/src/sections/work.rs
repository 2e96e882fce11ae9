//! What came of the night: tasks, checks, changes and claims.

use std::collections::HashSet;

use nightkit_core::base::text::{self, count};
use nightkit_core::base::units::Money;
use nightkit_core::model::run::Verdict;
use nightkit_core::model::tasks::{Task, TaskProof, TaskState};
use nightkit_core::sys::git::Change;

use crate::brief::{Brief, Evidence};
use crate::page::{Part, Row, Tone};
use crate::story::Check;
use crate::tally::Pile;

pub fn done(brief: &Brief) -> Vec<Part> {
    let piles = [
        (
            Pile::Verified,
            "verified claim",
            "Verified by the gate of their iteration",
        ),
        (
            Pile::Claimed,
            "unverified claim",
            "Unverified claims, which no gate has borne out",
        ),
    ];
    let parts = piles.into_iter().filter_map(|(pile, noun, lead)| {
        Some([
            Part::say(format!("{lead} ({}):", brief.tally.count(pile))),
            Part::pile(noun, 12, brief, pile)?,
        ])
    });
    parts.flatten().collect()
}

pub fn tasks(brief: &Brief) -> Vec<Part> {
    let Some(list) = &brief.run.tasks else {
        return Vec::new();
    };
    let states = [TaskState::Verified, TaskState::Claimed, TaskState::Open];
    let counts = [
        states
            .map(|state| format!("{} {state}", list.count(state)))
            .to_vec(),
        list.rarer_counts(),
    ]
    .concat()
    .join(", ");
    let repeated = list.repeated_descriptions();
    let mut tasks = Vec::from_iter(&list.tasks);
    // A claim that no check bears out matters most, and what earlier nights verified least.
    tasks.sort_by_key(|task| match task.state {
        TaskState::Claimed | TaskState::Review | TaskState::Parked => 0,
        TaskState::Verified if task.verified_in.is_some() => 1,
        TaskState::Open => 2,
        TaskState::Verified | TaskState::Skipped => 3,
    });
    let proposals = brief
        .run
        .proposals
        .iter()
        .map(|text| Row::new(Tone::Plain, "proposed", text).aside("by the agent"));
    let parts = [
        Some(Part::say(format!(
            "Of {}: {counts}.",
            count(tasks.len(), "task")
        ))),
        Part::list(
            "task",
            15,
            tasks.iter().map(|task| task_row(brief, task, &repeated)),
        ),
        Part::list("proposal", 4, proposals),
    ];
    parts.into_iter().flatten().collect()
}

fn task_row(brief: &Brief, task: &Task, repeated: &HashSet<&str>) -> Row {
    let refuted = || {
        brief
            .run
            .last_gate
            .iter()
            .flat_map(|gate| &gate.refuted)
            .any(|check| check.name == task.id)
    };
    let (tone, aside) = match task.state {
        TaskState::Verified => (Tone::Good, proof_in_words(task.proof())),
        TaskState::Review => (Tone::Doubt, "finished, and yours to accept"),
        TaskState::Parked if task.history.waits_for_an_answer() => {
            (Tone::Doubt, "it needs your answer")
        }
        TaskState::Parked => (Tone::Doubt, "it needs a hint"),
        TaskState::Skipped => (Tone::Plain, ""),
        TaskState::Claimed
            if brief
                .run
                .last_gate
                .iter()
                .any(|gate| gate.baseless.contains(&task.id)) =>
        {
            (Tone::Bad, "no work stands behind it")
        }
        TaskState::Claimed if refuted() => (Tone::Bad, "its own check fails"),
        TaskState::Claimed => (Tone::Doubt, "not verified"),
        TaskState::Open => (Tone::Plain, ""),
    };
    let mut asides = vec![aside.to_owned()];
    let unfinished = |id: &&String| {
        brief
            .run
            .task(id)
            .is_some_and(|earlier| !earlier.state.is_finished())
    };
    let waits_for = Vec::from_iter(task.after.iter().filter(unfinished).take(5).cloned());
    if task.state == TaskState::Open && !waits_for.is_empty() {
        asides.push(format!("it waits for task {}", waits_for.join(", ")));
    }
    if task.history.tries > 0 {
        asides.push(format!("{} failed", text::tries(task.history.tries)));
    }
    asides.extend(
        task.history
            .cost
            .filter(|&cost| cost > Money::ZERO)
            .map(|cost| cost.to_string()),
    );
    asides.retain(|aside| !aside.is_empty());
    let text = match &task.heading {
        Some(heading) if repeated.contains(task.description.as_str()) => {
            format!("{}. {heading}: {}", task.id, task.description)
        }
        _ => format!("{}. {}", task.id, task.description),
    };
    Row::new(tone, task.state.to_string(), text).aside(asides.join("; "))
}

fn proof_in_words(proof: Option<TaskProof>) -> &'static str {
    match proof {
        Some(TaskProof::OwnCheck) => "proved by its own check",
        Some(TaskProof::NewTests) => "proved by its new tests",
        Some(TaskProof::Approved) => "approved by you",
        Some(TaskProof::Suite) | None => "only the general checks speak for it",
    }
}

pub fn checks(brief: &Brief, all: bool) -> Vec<Part> {
    let mut checks = Vec::from_iter(brief.story.checks.values());
    checks.sort_by_key(|check| check.last.status == Verdict::Pass);
    let recorded = Part::list(
        "check",
        8,
        checks.iter().map(|check| check_row(brief, check)),
    );
    let logged = Part::pile("gate line", 4, brief, Pile::GateLines)
        .filter(|_| brief.run.last_gate.is_none() && !all);
    let was_worked_on =
        brief.run.last_gate.is_some() || brief.run.iterations + brief.run.episodes > 0;
    let parts = [
        brief
            .evidence
            .filter(|_| was_worked_on)
            .map(|it| evidence(brief, it)),
        recorded,
        Part::list("warning", 4, warnings(brief)),
        logged
            .as_ref()
            .map(|_| Part::say("As the log has it, which is no evidence:")),
        logged,
    ];
    parts.into_iter().flatten().collect()
}

/// What the checks' verdicts do not show.
fn warnings(brief: &Brief) -> Vec<Row> {
    let mut rows = Vec::new();
    for ((hidden, check), tests) in &brief.story.flaky {
        let what = if *hidden {
            "A hidden check".into()
        } else {
            text::some_of(tests.iter().map(String::as_str), 5, tests.len() as u64)
        };
        let row = Row::new(
            Tone::Doubt,
            "flaky",
            format!("{what} failed and then passed on the same tree"),
        );
        rows.push(if *hidden || tests.contains(check) {
            row
        } else {
            row.aside(format!("in {check}"))
        });
    }
    let edited = &brief.story.edited_inline_tests;
    if !edited.is_empty() {
        let files = text::some_of(edited.iter().map(String::as_str), 5, edited.len() as u64);
        let words = format!(
            "Tests inside source files changed, and could not be run as they were: {files}"
        );
        rows.push(Row::new(Tone::Doubt, "edited", words));
    }
    rows
}

fn evidence(brief: &Brief, evidence: Evidence) -> Part {
    let has_excused_tests = brief.story.checks.values().any(|check| check.last.excused);
    Part::say(match evidence {
        Evidence::Current | Evidence::Untied if has_excused_tests => {
            "Only tests that failed before the work began failed in the last gate."
        }
        Evidence::Current => "The checks passed on the tree as it stands now.",
        Evidence::Untied => {
            "The last gate passed. Without git, nothing ties it to the files as they stand."
        }
        Evidence::TreeChanged => {
            "The tree has changed since the checks last passed, so nothing speaks for it now."
        }
        Evidence::ChecksChanged => {
            "The checks that last passed are not those that are configured now."
        }
        Evidence::Missing => "There is no evidence that the checks pass on the work as it stands.",
    })
}

fn check_row(brief: &Brief, check: &Check) -> Row {
    let last = brief.visible(&check.last);
    let asides = [
        last.hidden.then(|| "hidden".into()),
        check
            .rolled_back
            .then(|| "on work that was then rolled back".into()),
        brief
            .run
            .red
            .contains(&check.last.key())
            .then(|| "red from the start".into()),
        last.excused
            .then(|| "only tests that failed from the start".into()),
        last.counts.map(|it| {
            format!(
                "{} passed, {} failed, {} skipped",
                count(it.passed, "test"),
                it.failed,
                it.skipped
            )
        }),
        Some(format!(
            "passed {} of {}",
            check.passes,
            count(check.runs, "gate")
        )),
        last.scope.map(|scope| format!("scope: {scope}")),
    ];
    Row::new(last.status.into(), last.status.to_string(), last.name)
        .aside(Vec::from_iter(asides.into_iter().flatten()).join("; "))
}

pub fn changes(brief: &Brief) -> Vec<Part> {
    let tier = brief
        .tier
        .map(|tier| format!(", under the charter's {tier} tier"))
        .unwrap_or_default();
    let changes = brief
        .diff
        .as_ref()
        .and_then(|diff| diff.changes.as_deref())
        .unwrap_or_default();
    let lead = match &brief.diff {
        None => brief.tier.map(|_| {
            Part::say(format!(
                "The work was done{}.",
                tier.trim_start_matches(',')
            ))
        }),
        Some(diff) if diff.changes.is_none() => {
            Some(Part::command("Git can no longer show", &diff.command))
        }
        Some(_) if changes.is_empty() => Some(Part::say(format!("No file changed{tier}."))),
        Some(diff) => {
            let (added, removed) = changes
                .iter()
                .fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
            let words = format!(
                "{} changed, +{added} -{removed}{tier}:",
                count(changes.len(), "file")
            );
            Some(Part::command(words, &diff.command))
        }
    };
    let watched = brief.run.watched.iter().map(|file| {
        let how = if file.deleted {
            "removed".into()
        } else {
            format!("+{} -{}", file.added, file.removed)
        };
        Row::new(Tone::Doubt, "watched", &file.path).aside(how)
    });
    let disagreements = brief
        .disagreements
        .iter()
        .map(|text| Row::new(Tone::Doubt, "handoff", text));
    let disagreements = Part::list("disagreement", 4, disagreements);
    let parts = [
        lead,
        Part::list("file", 8, changes.iter().map(change_row)),
        Part::list("watched file", 8, watched),
        disagreements
            .as_ref()
            .map(|_| Part::say("Git and the handoff disagree:")),
        disagreements,
    ];
    parts.into_iter().flatten().collect()
}

fn change_row(change: &Change) -> Row {
    let counts = format!("+{} -{}", change.added, change.removed);
    Row::new(
        Tone::Plain,
        change.kind.word(),
        change.path.to_string_lossy(),
    )
    .aside(counts)
}
