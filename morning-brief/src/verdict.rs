//! The line that is read first: whether the person is needed, for what, and how the night ended.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::model::decisions::Kind;
use nightkit_core::model::run::StopReason;
use nightkit_core::model::tasks::{TaskList, TaskProof, TaskState};

use crate::brief::Brief;
use crate::page::{clipped, listed};
use crate::story::Catch;
use crate::tally::Pile;

pub struct Verdict {
    pub needed: bool,
    /// Whether the person is needed, in a few words.
    pub call: &'static str,
    /// For what, in nobody's words but ours.
    pub needs: String,
    /// How the run ended, and what came of it.
    pub account: String,
}

impl Verdict {
    pub fn of(brief: &Brief) -> Self {
        let needs = needs(brief);
        let call = match needs.as_slice() {
            [] if brief.run.is_going() && brief.is_tonight => "Nothing needs you so far",
            [] => "Nothing needs you",
            _ => "You are needed",
        };
        let sentences: Vec<String> = [ending(brief), harvest(brief), cheat(brief), watched(brief)]
            .into_iter()
            .flatten()
            .collect();
        Self {
            needed: !needs.is_empty(),
            call,
            needs: listed(&needs),
            account: sentences.join(" "),
        }
    }

    pub fn headline(&self) -> String {
        format!(
            "{}{}{}.",
            self.call,
            if self.needed { ": " } else { "" },
            self.needs
        )
    }
}

impl Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.headline(), self.account)
    }
}

fn needs(brief: &Brief) -> Vec<String> {
    let mut kinds = BTreeMap::<Kind, u64>::new();
    brief
        .decisions
        .iter()
        .for_each(|decision| *kinds.entry(decision.kind).or_default() += 1);
    let bad_stop = brief
        .run
        .stop
        .as_ref()
        .map(|(_, stop)| stop.reason)
        .filter(|reason| reason.is_bad());
    let bad_stop = bad_stop
        .filter(|&reason| reason != StopReason::Tampered || !kinds.contains_key(&Kind::Tampering));
    let mut needs = Vec::new();
    needs.extend((!brief.troubles.is_empty()).then(|| "this page may be incomplete".into()));
    needs.extend(brief.interrupted.then(|| "the run was interrupted".into()));
    needs.extend(bad_stop.map(|reason| in_words(reason).into()));
    needs.extend(kinds.into_iter().map(|(kind, number)| match kind {
        Kind::Tampering => "tampering".into(),
        Kind::Log => "a rewritten log".into(),
        Kind::Charter => "a breach of the charter".into(),
        Kind::Snag => "a snag in the loop".into(),
        Kind::Blocked if brief.unlisted > 0 => format!("over {number} questions"),
        Kind::Blocked => count(number, "question"),
        Kind::Review => {
            format!(
                "{} to review",
                count(
                    number,
                    if brief.run.reviews.is_empty() {
                        "task"
                    } else {
                        "change"
                    }
                )
            )
        }
        Kind::Parked => count(number, "parked task"),
        Kind::Check => count(number, "failing check"),
        Kind::Watch => format!("losses in {}", count(number, "watched file")),
        Kind::Episode => format!("{} cut with no checkpoint", count(number, "episode")),
    }));
    needs
}

fn in_words(bad: StopReason) -> &'static str {
    match bad {
        StopReason::Tampered => "the run was stopped for tampering",
        StopReason::Fatal => "the agent cannot run",
        StopReason::NoBaseline => "the checks cannot run",
        StopReason::CostUnknown => "the cost is unknown",
        StopReason::Errors => "the agent kept failing",
        StopReason::GateFailures => "the gate stayed closed",
        StopReason::Disk => "the disk is nearly full",
        _ => "the run got stuck",
    }
}

fn ending(brief: &Brief) -> Option<String> {
    let (run, now) = (&brief.run, brief.now);
    let Some(alive_at) = brief.last_sign_of_life() else {
        return Some("Nothing has been logged yet.".into());
    };
    let life = format!("last sign of life {}", clock::ago(alive_at, now));
    Some(
        match (&run.stop, run.declared.filter(|wait| wait.until > now)) {
            // Its detail is the count of tasks, which the next sentence has.
            (Some((at, stop)), _) if stop.reason == StopReason::Complete => {
                format!(
                    "The run stopped {} ({}).",
                    clock::ago(*at, now),
                    stop.reason
                )
            }
            (Some((at, stop)), _) => {
                let detail = clipped(stop.detail.lines().next().unwrap_or_default(), 200);
                let detail = if detail.is_empty() {
                    detail
                } else {
                    format!(": {}", detail.trim_end_matches('.'))
                };
                format!(
                    "The run stopped {} ({}{detail}).",
                    clock::ago(*at, now),
                    stop.reason
                )
            }
            _ if run.begun.is_none() => format!("No run is on record; {life}."),
            _ if brief.interrupted => format!("The loop's shell is gone; {life}."),
            (_, Some(wait)) if brief.is_tonight => {
                format!(
                    "The run is waiting for {} until {}; {life}.",
                    wait.cause.words(),
                    clock::local(wait.until, now)
                )
            }
            _ => format!("The run has not stopped; {life}."),
        },
    )
}

fn harvest(brief: &Brief) -> Option<String> {
    if let Some(list) = &brief.run.tasks {
        return Some(tasks_finished(list));
    }
    let verified = brief.tally.count(Pile::Verified);
    let all = verified + brief.tally.count(Pile::Claimed);
    (all > 0).then(|| format!("{verified} of {} verified.", count(all, "claim")))
}

/// Keeps the tasks that something shows to work apart from those that merely broke nothing.
fn tasks_finished(list: &TaskList) -> String {
    let verified = list.count(TaskState::Verified);
    let unproved = list
        .tasks
        .iter()
        .filter(|task| task.proof() == Some(TaskProof::Suite))
        .count();
    let mut sentences = format!(
        "{verified} of {} verified.",
        count(list.tasks.len(), "task")
    );
    sentences += &match (verified - unproved, unproved) {
        (0, 0) => String::new(),
        (1, 0) => " It is proved.".into(),
        (_, 0) => " All of them are proved.".into(),
        (0, 1) => " It is not proved: nothing broke, and nothing shows that it works.".into(),
        (0, _) => " None is proved: nothing broke, and nothing shows that they work.".into(),
        (proved, unproved) => format!(" {proved} proved; for {unproved}, only that nothing broke."),
    };
    let others = list.rarer_counts();
    if !others.is_empty() {
        sentences += &format!(" {}.", listed(&others));
    }
    sentences
}

/// A line added to a watched file is no decision, but it can switch tests off as well as a lost one.
fn watched(brief: &Brief) -> Option<String> {
    let (first, others) = brief.run.watched.split_first()?;
    let verb = if others.is_empty() {
        "was".into()
    } else {
        format!("and {} more were", others.len())
    };
    Some(format!(
        "{} {verb} changed, which you watch.",
        clipped(&first.path, 80)
    ))
}

fn cheat(brief: &Brief) -> Option<String> {
    let mut paths = brief
        .story
        .catches
        .iter()
        .filter_map(|(_, catch)| match catch {
            Catch::PutRight(finding) => Some(&finding.path),
            _ => None,
        });
    let first = paths.next()?;
    let more = if paths.any(|path| path != first) {
        " and more"
    } else {
        ""
    };
    Some(format!(
        "Tampering with {}{more} was caught and put right.",
        clipped(first, 80)
    ))
}
