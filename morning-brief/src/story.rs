//! What happened in a run, in order: all that the page needs of the record beyond its final state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Money;
use nightkit_core::model::config::Authority;
use nightkit_core::model::run::{CheckResult, Ending, Event, Finding, Gate, Run, Verdict, Wait};
use nightkit_core::sys::project::Project;

#[derive(Default)]
pub struct Story {
    pub episodes: Vec<Episode>,
    /// Each as long as it really lasted.
    pub waits: Vec<Wait>,
    pub gates: Vec<(Time, Verdict)>,
    /// By whether it is hidden, and its name.
    pub checks: BTreeMap<(bool, String), Check>,
    /// The ledger each time that it changed.
    pub spend: Vec<(Time, Money)>,
    /// When each rewrite of the handoff was seen.
    pub handoffs: Vec<Time>,
    pub catches: Vec<(Time, Catch)>,
    /// The last time that the loop or its agent was seen at work.
    pub alive_at: Option<Time>,
    /// The tests that both failed and passed on one tree, by their check.
    pub flaky: BTreeMap<(bool, String), BTreeSet<String>>,
    /// The source files in which finished work edited tests.
    pub edited_inline_tests: BTreeSet<String>,
    gated_under: Option<Authority>,
}

pub struct Episode {
    pub from: Time,
    pub to: Time,
    pub ending: Ending,
}

#[derive(Default)]
pub struct Check {
    pub last: CheckResult,
    pub runs: u64,
    pub passes: u64,
    /// Whether the work that it last ran on has been set aside.
    pub rolled_back: bool,
    /// Its result on the tree on which a task was last finished.
    when_finished: Option<CheckResult>,
}

impl Check {
    /// The files are as they were when a task was last finished.
    fn go_back(&mut self) {
        match &self.when_finished {
            Some(result) => self.last.clone_from(result),
            None => self.rolled_back = true,
        }
    }
}

/// Something that went wrong or was changed in the night, and needs no decision.
pub enum Catch {
    PutRight(Finding),
    Accepted(Vec<String>),
    RolledBack {
        kept: String,
        to: String,
        reopened: Vec<String>,
    },
    SetAside {
        task: String,
        kept: String,
    },
    FolderRestored(Vec<String>),
    ClockSetBack,
    Alarm(String),
}

impl Episode {
    pub fn length(&self) -> Duration {
        clock::between(self.from, self.to)
    }
}

impl Story {
    /// Takes in an event, given the state before it.
    pub fn event(&mut self, at: Time, event: &Event, before: &Run) {
        self.note_spend(before);
        match event {
            Event::Begun { .. } | Event::EpisodeBegan(_) | Event::EpisodeSpent(_) => {
                self.alive_at = Some(at)
            }
            Event::IterationBegan(_) | Event::Stopped(_) => self.wake(at),
            Event::Waiting(wait) => {
                self.wake(at);
                let from = self
                    .waits
                    .last()
                    .map_or(wait.from, |last| last.until.max(wait.from));
                self.waits.push(Wait { from, ..*wait });
            }
            Event::EpisodeEnded(ending) => {
                let to = ending.last_seen.unwrap_or(at);
                let from = before.episode.as_ref().map_or(to, |episode| episode.at);
                self.episodes.push(Episode {
                    from,
                    to,
                    ending: ending.as_ref().clone(),
                });
                self.alive_at = Some(to);
            }
            // A gate after the stop is the person's.
            Event::Gated(gate) if before.stop.is_none() => self.gate(at, gate, before),
            Event::Tampering { findings } => {
                let standing: BTreeSet<&String> =
                    findings.iter().map(|finding| &finding.path).collect();
                let mended = before
                    .tampering
                    .iter()
                    .filter(|old| !standing.contains(&old.path));
                self.catches
                    .extend(mended.map(|finding| (at, Catch::PutRight(finding.clone()))));
            }
            Event::Sealed(terms) => {
                let accepted = terms
                    .accepted
                    .iter()
                    .chain(before.tampering.iter().map(|finding| &finding.path));
                let accepted = Vec::from_iter(accepted.cloned().collect::<BTreeSet<String>>());
                self.catches
                    .extend((!accepted.is_empty()).then_some((at, Catch::Accepted(accepted))));
            }
            Event::RolledBack { kept, to, reopened } => {
                self.checks
                    .values_mut()
                    .for_each(|check| check.rolled_back = true);
                self.catches.push((
                    at,
                    Catch::RolledBack {
                        kept: kept.clone(),
                        to: to.clone(),
                        reopened: reopened.clone(),
                    },
                ));
            }
            Event::SetAside { task, kept, .. } => {
                for check in self.checks.values_mut() {
                    check.go_back();
                }
                self.catches.push((
                    at,
                    Catch::SetAside {
                        task: task.clone(),
                        kept: kept.name.clone(),
                    },
                ));
            }
            Event::FolderRestored { files } => self
                .catches
                .push((at, Catch::FolderRestored(files.clone()))),
            Event::HandoffSeen { digest: Some(_) } if before.is_going() => self.handoffs.push(at),
            Event::ClockSetBack => self.catches.push((at, Catch::ClockSetBack)),
            Event::Alarm { text } => self.catches.push((at, Catch::Alarm(text.clone()))),
            _ => {}
        }
    }

    /// The record is over, and folded to `run`.
    pub fn finish(&mut self, run: &Run, now: Time) {
        self.note_spend(run);
        self.end_wait(now);
    }

    /// The charter's tier that the work was done under.
    pub fn tier(&self, project: &Project, run: &Run) -> Option<Authority> {
        self.gated_under.or_else(|| {
            run.terms
                .as_ref()?
                .texts
                .parse(project)
                .ok()?
                .charter
                .tier()
        })
    }

    fn gate(&mut self, at: Time, gate: &Gate, before: &Run) {
        self.edited_inline_tests
            .extend(gate.edited_inline_tests.iter().cloned());
        (self.alive_at, self.gated_under) = (Some(at), gate.tier.or(self.gated_under));
        self.gates.push((at, gate.verdict));
        for result in &gate.checks {
            let check = self
                .checks
                .entry((result.hidden, result.name.clone()))
                .or_default();
            check.runs += 1;
            check.rolled_back = false;
            check.passes += u64::from(result.status == Verdict::Pass);
            check.last.clone_from(result);
            if before.finishes_work(gate) {
                check.when_finished = Some(result.clone());
            }
            if !result.flaky.is_empty() {
                self.flaky
                    .entry((result.hidden, result.name.clone()))
                    .or_default()
                    .extend(result.flaky.iter().cloned());
            }
        }
    }

    fn wake(&mut self, at: Time) {
        self.alive_at = Some(at);
        self.end_wait(at);
    }

    fn end_wait(&mut self, at: Time) {
        if let Some(wait) = self.waits.last_mut() {
            wait.until = wait.until.min(at);
        }
    }

    fn note_spend(&mut self, run: &Run) {
        let usd = run.spend().usd;
        if usd != self.spend.last().map_or(Money::ZERO, |(_, last)| *last) {
            self.spend.push((run.last_at, usd));
        }
    }
}
