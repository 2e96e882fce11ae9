//! One worker's part of `status`: what it does, for how long, and at what cost.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::base::units::Money;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::{Run, Worker};
use nightkit_core::model::tasks::Task;
use serde_json::{Value, json};

const DESCRIPTION_LIMIT: usize = 60;

pub struct WorkerStatus<'a> {
    id: WorkerId,
    worker: &'a Worker,
    held: Option<HeldTask<'a>>,
    /// What its running episode has cost so far.
    running_cost: Money,
}

struct HeldTask<'a> {
    task: &'a Task,
    since: Time,
}

impl<'a> WorkerStatus<'a> {
    /// One for each worker, while the run goes on.
    pub fn all(run: &'a Run) -> Vec<Self> {
        if !run.is_going() {
            return Vec::new();
        }
        let workers = run.workers();
        workers
            .map(|(id, worker)| Self::of(run, id, worker))
            .collect()
    }

    fn of(run: &'a Run, id: WorkerId, worker: &'a Worker) -> Self {
        let assignment = match &worker.unlanded {
            Some(work) => work.assignment.as_ref(),
            None => worker.assignment.as_ref(),
        };
        let held = assignment.and_then(|assignment| {
            Some(HeldTask {
                task: run.tasks.get(&assignment.task)?,
                since: assignment.given_at,
            })
        });
        let episode = worker.episode.as_ref();
        Self {
            id,
            worker,
            held,
            running_cost: episode.map_or(Money::ZERO, |episode| episode.spend.usd),
        }
    }

    fn cost_of(&self, task: &Task) -> Money {
        task.history.cost.unwrap_or_default() + self.running_cost
    }

    fn spent(&self) -> Money {
        self.worker.spent + self.running_cost
    }

    pub fn to_json(&self, now: Time) -> Value {
        let held = self.held.as_ref();
        json!({
            "worker": self.id,
            "state": self.worker.activity(),
            "task": held.map(|held| &held.task.id),
            "task_seconds": held.map(|held| clock::between(held.since, now).as_secs()),
            "task_usd": held.map(|held| self.cost_of(held.task)),
            "spent_usd": self.spent(),
        })
    }

    pub fn line(&self, now: Time) -> String {
        let mut line = format!("worker {} is {}", self.id, self.worker.activity());
        if let Some(HeldTask { task, since }) = &self.held {
            let description = text::clip(&task.description, DESCRIPTION_LIMIT);
            let length = clock::length(clock::between(*since, now));
            let cost = self.cost_of(task);
            line += &format!(
                ", with task {} ({description}) for {length} and {cost}",
                task.id
            );
        }
        if let Some(departure) = &self.worker.left {
            line += &format!(" ({})", departure.detail);
        }
        format!("{line}; it has spent {}", self.spent())
    }
}
