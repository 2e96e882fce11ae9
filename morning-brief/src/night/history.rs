//! What happened in a run, in order: all that the page needs of the record beyond its final state.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Money;
use nightkit_core::model::config::Authority;
use nightkit_core::model::ids::{CommitId, TaskId, TreeId, WorkerId};
use nightkit_core::model::run::{EpisodeEnd, Event, Gate, Outcome, Run, TamperedFile, Verdict};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::project::Project;

use super::waits::Waits;

#[derive(Default)]
pub struct RunHistory {
    pub episodes: Vec<EndedEpisode>,
    pub waits: Waits,
    pub waits_by_worker: BTreeMap<WorkerId, Waits>,
    pub gates: Vec<GateResult>,
    /// The ledger each time that it changed.
    pub spend: Vec<SpendSample>,
    /// When each rewrite of the handoff was seen.
    pub handoff_rewrites: Vec<Time>,
    pub incidents: Vec<Incident>,
    /// The last time that the loop or its agent was seen at work.
    pub last_active: Option<Time>,
    /// The source files in which finished work edited tests.
    pub edited_inline_tests: BTreeSet<String>,
    /// How many tasks the run had finished when its mission was replaced, if it was.
    pub finished_under_old_mission: Option<usize>,
    /// The trees that a gate's checks ran on or left.
    pub gated_trees: HashSet<TreeId>,
    /// The `[[agent]]` of the last episode before the gate that finished each task.
    pub finished_by: BTreeMap<TaskId, String>,
    /// The charter's tier at the last gate that had one.
    gated_tier: Option<Authority>,
}

pub struct EndedEpisode {
    pub worker: WorkerId,
    pub from: Time,
    pub to: Time,
    pub ending: EpisodeEnd,
}

impl EndedEpisode {
    pub fn length(&self) -> Duration {
        clock::between(self.from, self.to)
    }
}

/// How well a cost is known. That of a sum is the greatest of its parts'.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    Known,
    Estimated,
    Unknown,
}

impl Certainty {
    pub fn of(ending: &EpisodeEnd) -> Self {
        if ending.spend.priced || ending.never_got_through() {
            Self::Known
        } else if ending.is_estimated() {
            Self::Estimated
        } else {
            Self::Unknown
        }
    }
}

pub struct GateResult {
    pub at: Time,
    pub verdict: Verdict,
}

pub struct SpendSample {
    pub at: Time,
    pub total: Money,
}

/// Something that went wrong or was changed in the night, and needs no decision.
pub struct Incident {
    pub at: Time,
    pub kind: IncidentKind,
}

pub enum IncidentKind {
    TamperingUndone(TamperedFile),
    ChangesAccepted {
        paths: BTreeSet<String>,
    },
    RolledBack {
        kept: String,
        to: CommitId,
        reopened: Vec<TaskId>,
    },
    SetAside {
        task: TaskId,
        kept: String,
    },
    /// An episode was stopped after it had changed files.
    EpisodeStopped {
        number: u64,
        kept: String,
    },
    FolderRestored {
        files: Vec<String>,
    },
    ClockSetBack,
    Alarm(String),
    /// Something befell the branch or its work tree, in a sentence.
    Branch(String),
    /// Finished work went back to its worker, for the reason that this sentence gives.
    SentBack(String),
    /// Finished work was still in the queue when its worker or the run ended.
    NotLanded {
        tasks: Vec<TaskId>,
        kept: String,
    },
    WorkerDied {
        worker: WorkerId,
        detail: String,
    },
}

impl RunHistory {
    /// Takes in an event, given the state before it.
    pub fn apply(&mut self, at: Time, event: &Event, before: &Run) {
        self.sample_spend(before);
        self.waits.apply(at, event);
        let own_waits = self.waits_by_worker.entry(before.worker_id()).or_default();
        own_waits.apply(at, event);
        if let Some(kind) = befell_a_worker(event, before) {
            self.add_incident(at, kind);
        }
        if let Event::Gated(gate) = event
            && !gate.tampered
        {
            self.gated_trees
                .extend(gate.trees.iter().chain(&gate.left).cloned());
        }
        match event {
            Event::Begun { .. }
            | Event::IterationBegan(_)
            | Event::EpisodeBegan(_)
            | Event::EpisodeSpent(_)
            | Event::Waiting(_)
            | Event::Stopped(_) => self.last_active = Some(at),
            Event::MergeGated(merge) => {
                let verdict = match merge.objection {
                    Some(_) => Verdict::Fail,
                    None => merge.gate.verdict,
                };
                self.gates.push(GateResult { at, verdict });
            }
            Event::EpisodeEnded(ending) => self.add_episode(at, ending, before),
            // A gate after the stop is the person's.
            Event::Gated(gate) if before.life.stopped.is_none() => {
                self.add_gate(at, gate);
                self.credit_finished_tasks(gate, before);
            }
            Event::Tampering { findings } => {
                self.add_undone_tampering(at, before.tampering(), findings)
            }
            Event::Sealed(sealed) => {
                self.add_accepted_changes(at, &sealed.accepted, before.tampering())
            }
            Event::RolledBack { kept, to, reopened } => {
                let kind = IncidentKind::RolledBack {
                    kept: kept.clone(),
                    to: to.clone(),
                    reopened: reopened.clone(),
                };
                self.add_incident(at, kind);
            }
            Event::SetAside { task, kept, .. } => {
                let kind = IncidentKind::SetAside {
                    task: task.clone(),
                    kept: kept.name.clone(),
                };
                self.add_incident(at, kind);
            }
            Event::FolderRestored { files } => {
                let files = files.clone();
                self.add_incident(at, IncidentKind::FolderRestored { files });
            }
            Event::HandoffSeen { digest: Some(_) } if before.is_going() => {
                self.handoff_rewrites.push(at)
            }
            Event::BranchMoved { why: Some(why), .. } => {
                self.add_incident(at, IncidentKind::Branch(why.clone()))
            }
            Event::WorkTreeRemade => {
                let text = "The work tree had been deleted, and was made again without any unfinished \
                     work";
                self.add_incident(at, IncidentKind::Branch(text.into()));
            }
            Event::MissionReplaced if before.has_begun() => {
                *self.finished_under_old_mission.get_or_insert(0) += finished_in(before);
            }
            Event::ClockSetBack => self.add_incident(at, IncidentKind::ClockSetBack),
            Event::Alarm { text } => self.add_incident(at, IncidentKind::Alarm(text.clone())),
            _ => {}
        }
    }

    /// The record is over, and folded to `run`.
    pub fn finish(&mut self, run: &Run, now: Time) {
        self.sample_spend(run);
        self.waits.end(now);
        let end = run.life.stopped.as_ref().map_or(now, |stop| stop.at);
        for waits in self.waits_by_worker.values_mut() {
            waits.end(end);
        }
    }

    /// The charter's tier that the work was done under.
    pub fn tier(&self, project: &Project, run: &Run) -> Option<Authority> {
        if self.gated_tier.is_some() {
            return self.gated_tier;
        }
        let sealed = run.protection.sealed.as_ref()?;
        let settings = Settings::of_texts(project, sealed.texts.clone()).ok()?;
        settings.config.charter.tier()
    }

    /// How many episodes ended in each way.
    pub fn outcome_counts(&self) -> BTreeMap<Outcome, u64> {
        outcome_counts(&self.episodes)
    }

    pub fn endings(&self) -> impl Iterator<Item = &EpisodeEnd> {
        self.episodes.iter().map(|episode| &episode.ending)
    }

    /// How many episodes have a cost of this certainty.
    pub fn episodes_whose_cost_is(&self, certainty: Certainty) -> usize {
        let certainties = self.endings().map(Certainty::of);
        certainties.filter(|&other| other == certainty).count()
    }

    /// Whether a model with no price has been counted at the dearest rate.
    pub fn has_an_estimate(&self) -> bool {
        self.episodes_whose_cost_is(Certainty::Estimated) > 0
    }

    fn add_episode(&mut self, at: Time, ending: &EpisodeEnd, before: &Run) {
        let to = ending.last_seen.unwrap_or(at);
        let from = before.episode().map_or(to, |running| running.at);
        if ending.outcome == Outcome::Stopped
            && ending.moved
            && let Some(kept) = &ending.kept
        {
            let kind = IncidentKind::EpisodeStopped {
                number: ending.number,
                kept: kept.clone(),
            };
            self.add_incident(to, kind);
        }
        self.episodes.push(EndedEpisode {
            worker: before.worker_id(),
            from,
            to,
            ending: ending.clone(),
        });
        self.last_active = Some(to);
    }

    fn add_gate(&mut self, at: Time, gate: &Gate) {
        self.last_active = Some(at);
        self.gated_tier = gate.tier.or(self.gated_tier);
        self.gates.push(GateResult {
            at,
            verdict: gate.verdict,
        });
        self.edited_inline_tests
            .extend(gate.edited_inline_tests.iter().cloned());
    }

    /// To verify a task again earns no credit, nor does mending one that later work had broken.
    fn credit_finished_tasks(&mut self, gate: &Gate, before: &Run) {
        let last_episode = before.worker().last_episode.as_ref();
        let agent = last_episode.and_then(|last| last.listed_as.as_ref());
        let tasks = before.tasks.all().iter();
        let finished = tasks.filter(|task| task.state.is_finished());
        let finished_before: HashSet<&TaskId> = finished.map(|task| &task.id).collect();
        for id in gate.finished() {
            if finished_before.contains(id) || before.evidence().last_finished.has_broken(id) {
                continue;
            }
            match agent {
                Some(agent) => self.finished_by.insert(id.clone(), agent.clone()),
                None => self.finished_by.remove(id),
            };
        }
    }

    fn add_undone_tampering(
        &mut self,
        at: Time,
        earlier: &[TamperedFile],
        standing: &[TamperedFile],
    ) {
        let standing_paths: BTreeSet<&String> =
            standing.iter().map(|finding| &finding.path).collect();
        for finding in earlier {
            if !standing_paths.contains(&finding.path) {
                self.add_incident(at, IncidentKind::TamperingUndone(finding.clone()));
            }
        }
    }

    /// A new seal accepts the paths that it names, and whatever counted as tampering until then.
    fn add_accepted_changes(&mut self, at: Time, named: &[String], tampering: &[TamperedFile]) {
        let mut paths: BTreeSet<String> = named.iter().cloned().collect();
        paths.extend(tampering.iter().map(|finding| finding.path.clone()));
        if !paths.is_empty() {
            self.add_incident(at, IncidentKind::ChangesAccepted { paths });
        }
    }

    fn add_incident(&mut self, at: Time, kind: IncidentKind) {
        self.incidents.push(Incident { at, kind });
    }

    fn sample_spend(&mut self, run: &Run) {
        let total = run.spend().usd;
        let previous = self.spend.last().map_or(Money::ZERO, |sample| sample.total);
        if total != previous {
            self.spend.push(SpendSample {
                at: run.last_at,
                total,
            });
        }
    }
}

/// How many of `episodes` ended in each way.
pub fn outcome_counts<'a>(
    episodes: impl IntoIterator<Item = &'a EndedEpisode>,
) -> BTreeMap<Outcome, u64> {
    let mut counts = BTreeMap::new();
    for episode in episodes {
        *counts.entry(episode.ending.outcome).or_default() += 1;
    }
    counts
}

fn befell_a_worker(event: &Event, before: &Run) -> Option<IncidentKind> {
    let tasks = before.worker().unlanded_tasks();
    match event {
        Event::SentBack { why, .. } => {
            let work = match tasks.first() {
                Some(task) => format!("Task {task}"),
                None => "Finished work".to_owned(),
            };
            let text = format!("{work} went back to its agent: {}", why.in_words());
            Some(IncidentKind::SentBack(text))
        }
        Event::LandingGivenUp { kept } => Some(IncidentKind::NotLanded {
            tasks: tasks.to_vec(),
            kept: kept.clone(),
        }),
        Event::WorkerLeft(departure) if departure.reason.is_none() => {
            Some(IncidentKind::WorkerDied {
                worker: before.worker_id(),
                detail: departure.detail.clone(),
            })
        }
        _ => None,
    }
}

/// How many of its present tasks `run` has finished.
pub fn finished_in(run: &Run) -> usize {
    // What the baseline verifies, the person had ticked. Only a run with no loop works there.
    let first_iteration = u64::from(run.ledger.iterations > 0);
    let tasks = run.tasks.all().iter();
    tasks
        .filter(|task| task.state.is_finished() && task.verified_in >= Some(first_iteration))
        .count()
}
