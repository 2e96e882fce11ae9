//! What each try of a run has measured.

use serde::{Deserialize, Serialize};

use super::branch::SentBack;
use super::gate::Gate;
use crate::model::config::Better;
use crate::model::ids::WorkerId;
use crate::model::metric::{Best, Measurement, Reading};

/// How many tries are remembered. Past that the oldest that were not kept go.
const TRIES_KEPT: usize = 500;

/// The metric through the night.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Curve {
    /// The first figure, once there is one.
    pub first: Option<Best>,
    /// Which way is a gain.
    pub better: Better,
    /// The figure that completes the run.
    pub target: Option<f64>,
    /// The tries, the oldest first.
    pub tries: Vec<MeasuredTry>,
    /// How many iterations in a row, of any worker, have sought a gain and found none.
    pub without_a_gain: u64,
}

/// One change, and what came of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasuredTry {
    /// Its iteration.
    pub iteration: u64,
    pub(super) worker: WorkerId,
    /// What it measured, if anything.
    pub figure: Option<f64>,
    /// Whether its work was kept.
    pub is_kept: bool,
    /// What work was held to after it, if that changed.
    pub new_best: Option<Best>,
    /// What the agent said of it.
    pub said: Option<String>,
    /// The files that it changed, in words.
    pub changed: String,
    /// What came of it, as part of a sentence.
    pub outcome: String,
    /// The ref that has its work, if that was set aside.
    pub set_aside: Option<String>,
}

impl MeasuredTry {
    /// What it was, in the agent's words if there are any.
    pub fn title(&self) -> String {
        match &self.said {
            Some(said) => said.clone(),
            None if self.changed.is_empty() => "No change".into(),
            None => format!("A change to {}", self.changed),
        }
    }

    pub(super) fn take_outcome(&mut self, gate: &Gate, measurement: &Measurement, is_kept: bool) {
        self.figure = measurement.reading.figure();
        self.is_kept = is_kept;
        self.new_best = measurement.reading.new_best().filter(|_| is_kept).cloned();
        self.outcome = match (gate.objection_in_words(), &measurement.reading) {
            (Some(objection), Reading::NotMeasured) => objection,
            (Some(objection), _) if !is_kept => {
                format!("{}, but {objection}", measurement.in_words())
            }
            _ => measurement.in_words(),
        };
    }
}

impl Curve {
    /// The figure that work is held to now, if there is one.
    pub fn best(&self) -> Option<&Best> {
        let mut newest_first = self.tries.iter().rev();
        let gain = newest_first.find_map(|one| one.new_best.as_ref());
        gain.or(self.first.as_ref())
    }

    /// How many tries were kept as gains.
    pub fn gains(&self) -> usize {
        self.tries
            .iter()
            .filter(|one| one.new_best.is_some())
            .count()
    }

    pub(super) fn add(&mut self, new: MeasuredTry) {
        // A second gate in one iteration has the last word on it.
        self.tries
            .retain(|old| old.iteration != new.iteration || old.is_kept);
        if self.tries.len() >= TRIES_KEPT {
            let oldest = self.tries.iter().position(|old| !old.is_kept);
            self.tries.remove(oldest.unwrap_or(0));
        }
        self.tries.push(new);
    }

    /// Takes out the newest try of `worker`. Put back, it stands where its work joins the branch.
    pub(super) fn take_last_of(&mut self, worker: WorkerId) -> Option<MeasuredTry> {
        let place = self.tries.iter().rposition(|one| one.worker == worker)?;
        Some(self.tries.remove(place))
    }

    pub(super) fn last_of(&mut self, worker: WorkerId) -> Option<&mut MeasuredTry> {
        self.tries.iter_mut().rev().find(|one| one.worker == worker)
    }

    /// The work of the newest try of `worker` has not landed after all.
    pub(super) fn take_back(&mut self, worker: WorkerId, why: Option<&SentBack>) {
        if let Some(last) = self.last_of(worker) {
            last.is_kept = false;
            last.new_best = None;
            last.outcome = why.map_or(
                "the night ended before it landed".into(),
                SentBack::in_words,
            );
        }
    }
}
