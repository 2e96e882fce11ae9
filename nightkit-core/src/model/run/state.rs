//! A run's state, and the questions that are asked of several of its parts at once.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::branch::Branch;
use super::checkout::Checkout;
use super::curve::Curve;
use super::episode::Spend;
use super::event::{BegunBy, SealedConfig};
use super::evidence::{Evidence, TipEvidence};
use super::gate::Gate;
use super::ledger::Ledger;
use super::life::Life;
use super::log_cursor::LogCursor;
use super::plan::{Draft, Planning};
use super::protection::Protection;
use super::queue::Queue;
use super::roster::{ListedAgent, Roster};
use super::schedule::Schedule;
use super::steering::Steering;
use super::task_board::TaskBoard;
use super::worker::{RunningEpisode, Worker};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::config::{Limits, on};
use crate::model::ids::{RunId, TaskId, TreeId, WorkId, WorkerId};
use crate::model::tasks::{Task, TaskList, TaskState};

/// All that decisions are made from. Its size does not grow with the night, but for one short
/// digest for each new state of the work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The run's id.
    pub id: RunId,
    /// The time of the newest event.
    pub last_at: Time,
    /// The limits of the guard's last call.
    pub limits: Limits,
    /// Its beginning and its end.
    pub life: Life,
    /// Its clocks.
    pub schedule: Schedule,
    /// What it has used up.
    pub ledger: Ledger,
    /// The agents that `episode` chooses from.
    pub roster: Roster,
    /// How far its log has been read.
    pub log: LogCursor,
    /// What it has sealed.
    pub protection: Protection,
    /// Its tasks.
    pub tasks: TaskBoard,
    /// The plan that it asks of the agent.
    pub planning: Planning,
    /// What its metric has measured.
    pub curve: Curve,
    /// What the person has said to it.
    pub steering: Steering,
    /// The files that are nobody's work.
    pub by_products: ByProducts,
    /// The person's checkout, if it works there.
    pub checkout: Checkout,
    /// Its branch, or the last one that an earlier run left.
    pub branch: Option<Branch>,
    /// The last gate beside the night on its branch.
    pub gate_aside: Option<Box<Gate>>,
    /// What the gates have shown of that branch's tip.
    pub at_tip: TipEvidence,
    /// The finished work that waits to land there.
    pub queue: Queue,
    /// The worker whose gate was the baseline.
    pub(super) baseline_by: Option<WorkerId>,
    pub(super) workers: BTreeMap<WorkerId, Worker>,
    /// The worker that events are applied for, and that questions are answered for.
    pub(super) selected: WorkerId,
}

/// The project's files that the night itself writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ByProducts {
    /// Those that the night's own output goes to.
    pub outputs: Vec<PathBuf>,
    /// Those that the checks wrote at the baseline.
    pub written_by_checks: Vec<PathBuf>,
}

/// The caps that end a running episode as well as the run.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Caps {
    pub deadline: Option<Time>,
    pub dollars: Option<Money>,
    pub tokens: Option<u64>,
    /// How many other episodes are running. Each may make a call at any moment.
    pub other_episodes: u64,
}

impl Caps {
    /// Whether the run's time is up.
    pub fn is_past_deadline(&self, now: Time) -> bool {
        self.deadline.is_some_and(|deadline| now >= deadline)
    }

    /// Why one more model call may not be made after `spend`, if it may not.
    pub fn exhausted_by(&self, spend: Spend) -> Option<String> {
        spend.exhausts(self.dollars, self.tokens, self.other_episodes + 1)
    }
}

impl Run {
    /// The id of the selected worker.
    pub fn worker_id(&self) -> WorkerId {
        self.selected
    }

    /// The selected worker.
    pub fn worker(&self) -> &Worker {
        self.worker_by_id(self.selected)
    }

    /// The worker `id`.
    pub fn worker_by_id(&self, id: WorkerId) -> &Worker {
        static NEW_WORKER: LazyLock<Worker> = LazyLock::new(Worker::default);
        self.workers.get(&id).unwrap_or(&NEW_WORKER)
    }

    pub(super) fn worker_mut(&mut self) -> &mut Worker {
        self.workers.entry(self.selected).or_default()
    }

    /// The selected worker's evidence.
    pub fn evidence(&self) -> &Evidence {
        &self.worker().evidence
    }

    /// The selected worker's episode, while it runs.
    pub fn episode(&self) -> Option<&RunningEpisode> {
        self.worker().episode.as_ref()
    }

    /// The ledger, with what the running episodes have spent so far.
    pub fn spend(&self) -> Spend {
        let mut total = self.ledger.spent;
        for episode in self.episodes() {
            total = total.and(episode.spend);
        }
        total
    }

    /// The same, without the selected worker's running episode.
    pub fn spent_by_others(&self) -> Spend {
        let running = self
            .other_workers()
            .filter_map(|(_, worker)| worker.episode.as_ref());
        running.fold(self.ledger.spent, |total, episode| total.and(episode.spend))
    }

    /// When the run's time is up.
    pub fn deadline(&self) -> Option<Time> {
        self.schedule.deadline(&self.limits)
    }

    /// The caps on its time and its spend.
    pub fn caps(&self) -> Caps {
        let others = self.other_workers();
        let running = others.filter(|(_, worker)| worker.episode.is_some());
        Caps {
            other_episodes: running.count() as u64,
            deadline: self.deadline(),
            dollars: self.limits.dollar_cap(),
            tokens: on(self.limits.max_tokens),
        }
    }

    /// The branch that it works on, unless it works in place.
    pub fn own_branch(&self) -> Option<&Branch> {
        self.branch.as_ref().filter(|branch| !branch.is_inherited)
    }

    /// Whether its work goes on in a work tree, and not at home.
    pub fn is_going_on_a_branch(&self) -> bool {
        self.own_branch().is_some() && !self.has_stopped()
    }

    /// Whether it has begun, stopped since or not.
    pub fn has_begun(&self) -> bool {
        self.life.begun.is_some()
    }

    /// Whether its stop is on record.
    pub fn has_stopped(&self) -> bool {
        self.life.stopped.is_some()
    }

    /// Whether it has begun and not stopped.
    pub fn is_going(&self) -> bool {
        self.has_begun() && !self.has_stopped()
    }

    /// Whether `start` would resume it at `now`: it is going, and nothing has ended it unseen.
    pub fn is_unfinished(&self, now: Time) -> bool {
        let had_no_loop = self.ledger.iterations == 0 && self.life.was_begun_by(BegunBy::Episode);
        self.is_going()
            && self.life.stop_request.is_none()
            && !self.caps().is_past_deadline(now)
            && !had_no_loop
    }

    /// Whether a gate now would be the baseline.
    pub fn is_before_work(&self) -> bool {
        let was_taken_by_another = self.baseline_by.is_some_and(|id| id != self.selected);
        self.life.was_begun_by(BegunBy::Start)
            && !self.has_stopped()
            && self.ledger.is_untouched()
            && !was_taken_by_another
    }

    /// The sealed config, while it binds: until the run stops, and after that for as long as
    /// tampering stands.
    pub fn binding_config(&self) -> Option<&SealedConfig> {
        // What was tampered with in a work tree is never in the next night's.
        let tampering_stands = self.is_tampered_with() && self.own_branch().is_none();
        if self.has_stopped() && !tampering_stands {
            return None;
        }
        self.protection.sealed.as_ref()
    }

    /// Whether nothing closed `gate` but what has failed since the baseline.
    pub fn is_no_worse_than_baseline(&self, gate: &Gate) -> bool {
        if gate.is_closed_by_a_rule() {
            return false;
        }
        self.is_before_work()
            || gate
                .checks
                .iter()
                .all(|check| self.evidence().is_no_worse_than_baseline(check))
    }

    /// Whether the tree of `gate` is one to go back to.
    pub fn is_good(&self, gate: &Gate) -> bool {
        self.is_no_worse_than_baseline(gate) && !gate.lacks_its_gain()
    }

    /// Whether `gate` finishes work, so that the next task's is measured from its tree. Where no
    /// task is left to do, every good tree does.
    pub fn finishes_work(&self, gate: &Gate) -> bool {
        if gate.suite.is_none() || !self.is_good(gate) {
            return false;
        }
        if self.is_before_work() || self.works_without_a_task() {
            return true;
        }
        // To mend a task that this very work broke finishes nothing.
        gate.finished()
            .any(|id| !self.evidence().last_finished.has_broken(id))
    }

    /// Whether the selected worker's work belongs to no task: none is left, or the mission is in
    /// prose and it has none of the added ones in hand.
    pub fn works_without_a_task(&self) -> bool {
        if self.skipped_task_in_hand().is_some() {
            return false;
        }
        let has_claims = self.tasks.in_state(TaskState::Claimed).next().is_some();
        let is_free = self.assigned_task().is_none() && !has_claims;
        !self.tasks.has_unfinished() || (self.tasks.is_open_ended() && is_free)
    }

    /// Whether the selected worker's work has no purpose but a better figure.
    pub fn seeks_a_gain(&self) -> bool {
        let has_no_other_work = self.own_draft().is_none() && self.works_without_a_task();
        self.curve.first.is_some() && self.tasks.is_open_ended() && has_no_other_work
    }

    /// The plan that the selected worker is writing, if it is.
    pub fn own_draft(&self) -> Option<&Draft> {
        let draft = self.planning.draft.as_ref()?;
        (self.is_going() && draft.worker == self.selected).then_some(draft)
    }

    /// The most tries for a task, if the guard gives out one task at a time.
    pub fn max_tries(&self) -> Option<u64> {
        on(self.limits.max_tries)
    }

    /// The task that the worker holds, while it is still to be done and the run goes on.
    pub fn assigned_task(&self) -> Option<&Task> {
        if !self.is_going() {
            return None;
        }
        let task = self.tasks.get(&self.worker().assignment.as_ref()?.task)?;
        task.state.is_to_do().then_some(task)
    }

    /// The id of that task.
    pub fn assigned_id(&self) -> Option<&TaskId> {
        self.assigned_task().map(|task| &task.id)
    }

    /// The task that the worker was given, if the person has skipped it since.
    pub fn skipped_task_in_hand(&self) -> Option<&TaskId> {
        let task = self.tasks.get(&self.worker().assignment.as_ref()?.task)?;
        (self.is_going() && task.state == TaskState::Skipped).then_some(&task.id)
    }

    /// The agent for the selected worker's next episode, unless all rest or are out at `now`.
    pub fn next_agent(&self, now: Time) -> Option<&ListedAgent> {
        let tries_used = self.assigned_task().map_or(0, |task| task.history.tries);
        self.roster.choose(tries_used + 1, now)
    }

    /// The roster, unless it is empty or the worker's loop names its agent itself.
    pub fn roster_in_use(&self) -> Option<&Roster> {
        let is_in_use = !self.roster.agents().is_empty() && !self.worker().names_its_agent;
        is_in_use.then_some(&self.roster)
    }

    /// The task file, from the project's folder.
    pub fn mission(&self) -> Option<&Path> {
        Some(&self.tasks.list.as_ref()?.source)
    }

    /// The files that are no part of the tree, beside the kit's own: the task file, the night's
    /// output, and what was put into its work tree.
    pub fn left_out(&self) -> Vec<PathBuf> {
        let mut paths = self.by_products.outputs.clone();
        paths.extend(self.mission().map(Path::to_owned));
        if let Some(branch) = self.own_branch() {
            paths.extend_from_slice(&branch.supplied);
        }
        paths
    }

    /// The same for the work tree, which may be that of an earlier run.
    pub fn left_out_of_the_work_tree(&self) -> Vec<PathBuf> {
        let mut paths = self.left_out();
        if let Some(branch) = &self.branch
            && branch.is_inherited
        {
            paths.extend_from_slice(&branch.supplied);
        }
        paths
    }

    /// Where the work stands, given the present `tree` if there is git.
    pub fn work_id(&self, tree: Option<&TreeId>) -> WorkId {
        let Some(tree) = tree else {
            let checkpoints = self.log.checkpoints + self.worker().notes.handoffs;
            return WorkId::Checkpoints(format!("{} after {checkpoints} checkpoints", self.id));
        };
        WorkId::Tree(tree.clone())
    }

    /// How many checkpoints the running episode has left. However often it rewrote the handoff,
    /// that is one.
    pub(crate) fn checkpoints_in_episode(&self) -> u64 {
        let Some(episode) = self.episode() else {
            return 0;
        };
        let notes = &self.worker().notes;
        let rewrote_handoff = notes.handoffs > episode.handoffs_before;
        notes.checkpoints - episode.checkpoints_before + u64::from(rewrote_handoff)
    }

    /// The claims that end with the run. A gate by day holds the work to no old test, so it must
    /// not find a claim that the night's gates have not met.
    pub fn unmet_claims(&self) -> Vec<TaskId> {
        // Nor does a later gate see the work tree.
        let would_slip_through = self.evidence().old_tests.bind() || self.own_branch().is_some();
        if !self.is_going() || !would_slip_through {
            return Vec::new();
        }
        let claimed = self.tasks.in_state(TaskState::Claimed);
        let by_the_agent = claimed.filter(|task| task.claimed_from.is_some());
        by_the_agent.map(|task| task.id.clone()).collect()
    }

    /// The tasks, for a new list to take its states from. A claim with no work behind it is not
    /// handed on, or any edit by day would pass for that work.
    pub fn tasks_to_inherit(&self) -> Option<TaskList> {
        let unmet: HashSet<TaskId> = self.unmet_claims().into_iter().collect();
        let without_work: HashSet<&TaskId> = match &self.evidence().last_gate {
            Some(gate) => gate.without_work.iter().collect(),
            None => HashSet::new(),
        };
        let mut list = self.tasks_as_at_home()?;
        for task in list
            .tasks
            .iter_mut()
            .filter(|task| task.state == TaskState::Claimed)
        {
            let has_no_work =
                without_work.contains(&task.id) || self.ended_where_it_was_claimed_from(task);
            if unmet.contains(&task.id) || (task.verify.is_none() && has_no_work) {
                task.state = TaskState::Open;
            }
        }
        Some(list)
    }

    /// The tasks, with the ticks of the person's own file instead of those of the work tree's.
    pub(super) fn tasks_as_at_home(&self) -> Option<TaskList> {
        let mut list = self.tasks.list.clone()?;
        if let Some(branch) = self.own_branch()
            && !self.has_stopped()
        {
            for task in &mut list.tasks {
                task.ticked = branch.ticked_at_home.contains(&task.id);
            }
        }
        Some(list)
    }

    fn ended_where_it_was_claimed_from(&self, task: &Task) -> bool {
        match (&task.claimed_from, self.life.last_tree()) {
            (Some(from), Some(last)) => from.is(last),
            _ => false,
        }
    }

    /// The state as the agent's side may have it: without the texts, which hold the hidden checks
    /// and the channels, and without what grows.
    pub fn for_the_agent(&self) -> Self {
        let mut run = self.clone();
        if let Some(sealed) = &mut run.protection.sealed {
            sealed.texts = Default::default();
        }
        run.steering.messages.clear();
        for worker in run.workers.values_mut() {
            worker.seen_states.clear();
        }
        run
    }
}
