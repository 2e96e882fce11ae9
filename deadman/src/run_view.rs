//! All that `deadman` reads from the run's record, and writes to it. The rest of the crate knows
//! the run only as [`RunFacts`].

use std::fs;

use nightkit_core::Result;
use nightkit_core::base::clock::Time;
use nightkit_core::base::files;
use nightkit_core::model::config::Channel;
use nightkit_core::model::decisions::{Audience, Decision, DecisionKind, Decisions};
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::log::Level;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::model::run::{Activity, Outcome, Run, Stopped, Wait};
use nightkit_core::model::tasks::Task;
use nightkit_core::store::open;
use nightkit_core::store::vault::{self, Vault};
use nightkit_core::store::view::View;
use nightkit_core::sys::log::Lines;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{config_files, task_files};

use crate::problems::Problems;

/// The run and its channels, as far as they can be read.
#[derive(Default)]
pub struct RunView {
    view: View,
    pub channels: Vec<Channel>,
}

/// What a look needs to know of the run. The default is a run that has not begun.
#[derive(Clone, Default)]
pub struct RunFacts {
    pub id: String,
    pub began: Option<Time>,
    pub stop: Option<Stopped>,
    /// Whether an episode has begun and not ended.
    pub in_episode: bool,
    /// The waits, over or not, that a loop would sit out before its next iteration.
    pub waits: Vec<Wait>,
    /// The wait that the run is in, whether or not a loop would sit it out.
    pub current_wait: Option<Wait>,
    /// When the last wait ended.
    pub woke_at: Option<Time>,
    /// When the last long wait ended.
    pub woke_from_long_wait_at: Option<Time>,
    /// The workers that should be heard from, if there are several.
    pub workers: Vec<WorkerFacts>,
}

/// One of several workers.
#[derive(Clone)]
pub struct WorkerFacts {
    pub id: WorkerId,
    /// When it last took a step, or wrote in the log or its handoff.
    pub heard_at: Time,
    /// As [`RunFacts::waits`], for this worker alone.
    pub waits: Vec<Wait>,
}

impl WorkerFacts {
    pub fn end_of_wait(&self) -> Option<Time> {
        self.waits.iter().map(|wait| wait.until).max()
    }
}

impl RunView {
    pub fn read(project: &Project, problems: &mut Problems) -> Self {
        let view = problems
            .note(View::as_recorded(project))
            .unwrap_or_default();
        // An episode's snapshot has no channels.
        let config = if view.folder.is_some() {
            view.config(project)
        } else {
            config_files::read(project)
        };
        let channels = match problems.note(config) {
            Some(config) => config.notify,
            None => salvage_channels(project, &view.run),
        };
        Self { view, channels }
    }

    pub fn place_of_the_work(&self, project: &Project) -> Project {
        self.view.place_of_the_work(project)
    }

    pub fn facts(&self, project: &Project, now: Time, problems: &mut Problems) -> RunFacts {
        let run = &self.view.run;
        let workers = problems.note(workers_to_hear_from(project, run));
        let workers = workers.unwrap_or_default();
        // The run waits only for as long as all its workers do.
        let waits = match workers.iter().min_by_key(|worker| worker.end_of_wait()) {
            Some(first_to_wake) => first_to_wake.waits.clone(),
            None => waits_to_sit_out(run),
        };
        RunFacts {
            id: run.id.to_string(),
            began: run.life.begun.as_ref().map(|begun| begun.at),
            stop: run.life.stopped.clone(),
            in_episode: run.has_an_episode(),
            waits,
            workers,
            current_wait: run.wait(now),
            woke_at: run.schedule.woke_at,
            woke_from_long_wait_at: run.schedule.woke_from_long_wait_at,
        }
    }

    /// What the mission says of the task that `decision` came up in, if that is known.
    pub fn task_behind(&self, project: &Project, decision: &Decision) -> Option<String> {
        let run = &self.view.run;
        let task = match decision.task() {
            Some(id) => run.tasks.get(id)?,
            None => task_that_asked(project, run, &decision.text)?,
        };
        let excerpt = || {
            let path = self.view.folder.as_ref()?.mission();
            let mission = files::read_text(&path, task_files::SIZE_LIMIT).ok()??;
            task_files::excerpt(run.tasks.list.as_ref()?, &task.id, &mission)
        };
        let words = excerpt().map_or(task.description.clone(), |excerpt| excerpt.task);
        // A page has room for the beginning, and the headings above the task must not fill that.
        let mut summary = format!("Task {}: {}", task.id, task.description);
        if words.lines().count() > 1 {
            summary += &format!("\n\n{words}");
        }
        Some(summary)
    }

    /// The open decisions that are worth a page.
    pub fn open_decisions(&self, project: &Project) -> Result<Vec<Decision>> {
        let mut decisions = Decisions::default();
        let mut run = Run::default();
        let mut copied = 0;
        if let Some(folder) = &self.view.folder {
            run = folder.replay_into(&mut decisions)?;
            copied = fs::metadata(folder.log()).map_or(0, |copy| copy.len());
        }
        // The log is ahead of the vault's copy when its writer cannot reach the vault.
        Lines::visit(&project.log(), copied, |offset, entry| {
            decisions.entry(offset, &entry)
        })?;

        let mut open = decisions.open(&run, Audience::Others);
        if run.is_going() {
            // A failing check is still the agent's work, and no reason to wake anyone.
            open.retain(|decision| decision.kind != DecisionKind::Check);
        }
        Ok(open)
    }
}

fn task_that_asked<'a>(project: &Project, run: &'a Run, question: &str) -> Option<&'a Task> {
    let mut tasks = run.tasks.all().iter();
    if let Some(parked) = tasks.find(|task| task.history.waits_for(question)) {
        return Some(parked);
    }
    // It is still being worked on, by whoever logged the question.
    let mut asker = None;
    let visited = Lines::visit(&project.log(), 0, |_, entry| {
        if entry.level == Level::Blocked && entry.text() == question {
            asker = Some((entry.worker(), entry.at));
        }
    });
    let (worker, asked_at) = visited.ok().and(asker)?;
    let held = run.worker_by_id(worker).assignment.as_ref()?;
    if held.given_at.timestamp() > asked_at.timestamp() {
        return None;
    }
    run.tasks.get(&held.task)
}

/// What is left of the channels in a broken config, else those that the last run began with.
fn salvage_channels(project: &Project, run: &Run) -> Vec<Channel> {
    if let Ok(Some(config)) = files::read_text(&project.root.join(CONFIG), config_files::SIZE_LIMIT)
    {
        let channels = Channel::salvage(&config);
        if !channels.is_empty() {
            return channels;
        }
    }
    match run
        .protection
        .sealed
        .as_ref()
        .and_then(|sealed| sealed.texts.config.as_ref())
    {
        Some(sealed_config) => Channel::salvage(sealed_config),
        None => Vec::new(),
    }
}

fn workers_to_hear_from(project: &Project, run: &Run) -> Result<Vec<WorkerFacts>> {
    let mut workers = Vec::new();
    if !run.has_several_workers() || !run.is_going() {
        return Ok(workers);
    }
    let mut its_view = run.clone();
    for (id, worker) in run.workers() {
        let is_behind_another =
            run.queue.place_of(id).is_some() && !run.queue.ahead_of(id).is_empty();
        if worker.awaits_others || is_behind_another || worker.activity() == Activity::Stopped {
            continue;
        }
        its_view.select_worker(id);
        workers.push(WorkerFacts {
            id,
            heard_at: worker.last_sign_of_life(),
            waits: waits_to_sit_out(&its_view),
        });
    }
    // The record has not heard of the log's newest entries.
    Lines::visit(&project.log(), run.log.read, |_, entry| {
        let author = entry.worker();
        for worker in workers.iter_mut().filter(|worker| worker.id == author) {
            worker.heard_at = worker.heard_at.max(entry.at);
        }
    })?;
    Ok(workers)
}

fn waits_to_sit_out(run: &Run) -> Vec<Wait> {
    let mut waits = Vec::new();
    // A crash earns a back-off too, but until a guard declares it there may be no loop to wait.
    let crashed = run
        .worker()
        .last_episode
        .as_ref()
        .is_some_and(|episode| episode.outcome == Outcome::Crashed);
    if !crashed {
        waits = run.waits();
        waits.retain(|wait| run.objection_to(*wait, wait.from).is_none());
        // A pause explains silence only once the guard sits it out.
        waits.retain(|wait| !wait.cause.is_for_the_person());
    }
    if run.is_going() {
        waits.extend(run.worker().declared_wait);
    }
    waits
}

/// Records the crash of an episode whose supervisor has died, and ends what it left running. It
/// waits for the vault's lock.
pub fn recover_crashed_episode(project: &Project) -> Result<()> {
    let vault = Vault::of(project)?;
    for (id, worker) in View::as_recorded(project)?.run.workers() {
        if worker.episode.is_some() && !vault.has_episode(id)? {
            return open::night(project)?.save();
        }
    }
    Ok(())
}

/// Records the beginning of an incident. It waits for the vault's lock.
pub fn record_alarm(project: &Project, text: String) -> Result<()> {
    vault::record_alarm(&Vault::of(project)?, text)
}
