//! All that is known of one night. Every format is a plain function of this.

use std::io;

use nightkit_core::base::clock::Time;
use nightkit_core::base::units::Money;
use nightkit_core::model::config::Authority;
use nightkit_core::model::decisions::{Audience, CheckHistory, Decision, DecisionKind, Decisions};
use nightkit_core::model::ids::{ProcessId, RunId};
use nightkit_core::model::log::Level;
use nightkit_core::model::run::{CheckResult, Run, Spend, StarterRole, Stopped};
use nightkit_core::model::tasks::Task;
use nightkit_core::store::delivery::Delivery;
use nightkit_core::store::vault::{RunFolder, Vault};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::handoff;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Result};

use super::diff::Diff;
use super::history::{RunHistory, finished_in};
use super::log_index::{LogIndex, Period};
use super::log_snapshot::LogSnapshot;
use super::problems::Problems;
use super::project_state::Evidence;
use super::shares::{self, AgentShare};
use super::source::Source;
use super::verified_spans::{SpanFinder, VerifiedSpans};

#[derive(Default)]
pub struct Brief {
    pub now: Time,
    pub project_name: String,
    pub run: Run,
    pub history: RunHistory,
    pub log: LogSnapshot,
    pub log_index: LogIndex,
    pub verified_spans: VerifiedSpans,
    pub decisions: Vec<Decision>,
    /// The visible checks by name, and then the hidden ones.
    pub checks: Vec<CheckHistory>,
    /// How many questions came after the most that are held as decisions.
    pub unlisted_questions: u64,
    /// Whether the shell that drove the loop is gone, with the run unfinished.
    pub interrupted: bool,
    /// Whether this is the project's newest run, rather than an earlier one or a lone log.
    pub is_tonight: bool,
    pub evidence: Option<Evidence>,
    pub diff: Option<Diff>,
    /// What is on the night's branch, if it has one.
    pub delivery: Option<Delivery>,
    pub tier: Option<Authority>,
    /// Where git and the handoff disagree.
    pub disagreements: Vec<String>,
    pub previous_run_id: Option<RunId>,
    pub problems: Problems,
    pub audience: Audience,
}

impl Brief {
    pub fn read(project: &Project, source: Source, now: Time) -> Result<Self> {
        let Source {
            log,
            folder,
            mut run,
            project_state,
            audience,
            mut problems,
        } = source;
        let current_tree = project_state.as_ref().and_then(|state| state.tree.as_ref());

        let mut decisions = Decisions::default();
        let mut history = RunHistory::default();
        let mut span_finder = SpanFinder::default();
        if let Some(folder) = &folder {
            let replayed = folder.replay(|at, event, before| {
                decisions.event(at, event, before);
                history.apply(at, event, before);
                span_finder.apply(event, before);
            });
            run = problems
                .note(replayed)
                .unwrap_or_else(|| replay_up_to_the_damage(folder));
        }
        history.finish(&run, now);
        let verified_spans = span_finder.finish(&run, current_tree);
        let log_index =
            scan_log(&log, &run, &verified_spans, &mut decisions).context("read", &log.path)?;

        let mut disagreements = Vec::new();
        if let Some(place) = project_state
            .as_ref()
            .and_then(|state| state.place.as_ref())
        {
            let found = handoff::disagreements(place, &run);
            disagreements = problems.note(found).unwrap_or_default();
        }
        let evidence = match &project_state {
            Some(state) if folder.is_some() => {
                Some(state.evidence(run.evidence().suite_pass.as_ref()))
            }
            _ => None,
        };
        Ok(Self {
            now,
            project_name: project.home().name(),
            delivery: problems.note(read_delivery(project, &run)).flatten(),
            decisions: decisions.open(&run, audience),
            checks: decisions.checks(),
            unlisted_questions: decisions.unlisted(),
            // A sandbox hides the loop's shell from the agent.
            interrupted: audience == Audience::Person && has_lost_its_loop(&run),
            is_tonight: project_state.is_some(),
            evidence,
            diff: Diff::read(project, &run, current_tree),
            tier: history.tier(project, &run),
            disagreements,
            previous_run_id: folder.and_then(|folder| previous_run_id(project, &folder)),
            problems,
            run,
            history,
            log,
            log_index,
            verified_spans,
            audience,
        })
    }

    /// `None` if there is only a log.
    pub fn run_id(&self) -> Option<&str> {
        if self.run.id.is_empty() {
            None
        } else {
            Some(&self.run.id)
        }
    }

    pub fn stop(&self) -> Option<&Stopped> {
        self.run.life.stopped.as_ref()
    }

    pub fn stopped_at(&self) -> Option<Time> {
        self.stop().map(|stop| stop.at)
    }

    pub fn spend(&self) -> Spend {
        self.run.spend().and(self.log_index.spend)
    }

    pub fn agent_shares(&self) -> Vec<AgentShare<'_>> {
        shares::all(&self.history, &self.run)
    }

    pub fn dollar_cap(&self) -> Option<Money> {
        self.run.limits.dollar_cap()
    }

    pub fn tasks(&self) -> &[Task] {
        self.run.tasks.all()
    }

    /// How many tasks this run has finished. Others were finished before it, or by the person.
    pub fn tasks_finished(&self) -> usize {
        finished_in(&self.run) + self.history.finished_under_old_mission.unwrap_or(0)
    }

    /// Whether the run is over, and has finished none of the tasks that it had to do.
    pub fn has_finished_no_task(&self) -> bool {
        let is_over = self.run.has_stopped() || (self.run.has_begun() && !self.is_tonight);
        is_over && self.run.tasks.has_unfinished() && self.tasks_finished() == 0
    }

    pub fn open_questions(&self) -> u64 {
        let decisions = self.decisions.iter();
        let listed = decisions.filter(|decision| decision.kind == DecisionKind::Blocked);
        listed.count() as u64 + self.unlisted_questions
    }

    /// A check's result as this brief's reader may see it.
    pub fn visible_result(&self, check: &CheckResult) -> CheckResult {
        match self.audience {
            Audience::Person => check.clone(),
            Audience::Others => check.masked(),
        }
    }

    pub fn last_sign_of_life(&self) -> Option<Time> {
        let last_logged = self.log_index.period.map(|period| period.to);
        self.history.last_active.max(last_logged)
    }

    /// From the first thing that happened to the stop, or to the last sign of life.
    pub fn period(&self) -> Option<Period> {
        let to = self.stopped_at().or(self.last_sign_of_life())?;
        let mut from = to;
        if let Some(begun) = &self.run.life.begun {
            from = from.min(begun.at);
        }
        if let Some(logged) = self.log_index.period {
            from = from.min(logged.from);
        }
        Some(Period { from, to })
    }
}

fn read_delivery(project: &Project, run: &Run) -> Result<Option<Delivery>> {
    let Some(branch) = run.own_branch() else {
        return Ok(None);
    };
    match Repo::of(project.home())? {
        Some(repo) if repo.commit(&branch.base)?.is_some() => {
            Delivery::read(&repo, run, branch).map(Some)
        }
        _ => Ok(None),
    }
}

/// The one pass over the log, which feeds both the index and the decisions.
fn scan_log(
    log: &LogSnapshot,
    run: &Run,
    verified: &VerifiedSpans,
    decisions: &mut Decisions,
) -> io::Result<LogIndex> {
    let record_has_the_costs = !run.id.is_empty();
    let mut index = LogIndex::default();
    let mut lines = log.lines_from(0);
    while let Some(line) = lines.next_line()? {
        let Some(entry) = &line.entry else {
            index.unreadable_lines += 1;
            continue;
        };
        // Lessons would be sorted for the next night, which the page has no use for.
        if entry.level != Level::Lesson {
            decisions.entry(line.offset, entry);
        }
        index.add(line.offset, entry, verified);
        if entry.level == Level::Cost && !record_has_the_costs {
            index.add_cost(entry);
        }
    }
    Ok(index)
}

fn replay_up_to_the_damage(folder: &RunFolder) -> Run {
    let mut run = Run::default();
    // Why it fails has been noted already.
    let _ = folder.replay(|at, event, _| run.apply(at, event));
    run
}

/// Whether the shell that started the run, and then drove its loop, ended before the run did.
fn has_lost_its_loop(run: &Run) -> bool {
    let Some(starter) = run.life.starter else {
        return false;
    };
    let mut shells = run.workers().filter_map(|(_, worker)| worker.shell);
    if run.has_several_workers() && shells.any(ProcessId::is_alive) {
        return false;
    }
    starter.role == StarterRole::Drives && !run.has_stopped() && !starter.shell.is_alive()
}

/// The newest earlier run in which anything happened.
fn previous_run_id(project: &Project, this_run: &RunFolder) -> Option<RunId> {
    let runs = Vault::of(project).ok()?.runs().ok()?;
    let mut newest_first = runs.into_iter().rev();
    let previous =
        newest_first.find(|run| run.number() < this_run.number() && !is_empty_run(run))?;
    Some(previous.id)
}

fn is_empty_run(folder: &RunFolder) -> bool {
    folder
        .state()
        .is_ok_and(|run| run.life.begun.is_none() && run.log.read == 0)
}
