//! The last result of each check.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::base::clock::Time;
use crate::base::text;
use crate::model::ids::CheckKey;
use crate::model::log::Entry;
use crate::model::run::{CheckResult, Gate, Run, Verdict};

/// The most failing checks that are taken from the log alone.
const LOGGED_LIMIT: usize = 500;

#[derive(Clone)]
pub struct DatedResult {
    pub at: Time,
    pub result: CheckResult,
}

#[derive(Default)]
pub struct LastResults {
    recorded: BTreeMap<CheckKey, DatedResult>,
    /// The names under which the log tells of the recorded checks.
    recorded_names: HashSet<String>,
    /// The results on the good tree, if a gate has seen it.
    when_good: Vec<CheckResult>,
    /// The results on the tree on which a task was last finished.
    when_finished: Vec<CheckResult>,
    /// The checks that fail as the log has it, and of which the record knows nothing.
    logged_failures: HashMap<String, Time>,
}

impl LastResults {
    /// Takes in a gate, given the state before it.
    pub fn gate(&mut self, at: Time, gate: &Gate, before: &Run) {
        self.record(at, &gate.checks);
        if gate.good.is_some() {
            self.when_good.clone_from(&gate.checks);
        }
        if before.finishes_work(gate) {
            self.when_finished.clone_from(&gate.checks);
        }
    }

    fn record(&mut self, at: Time, results: &[CheckResult]) {
        for result in results {
            let dated = DatedResult {
                at,
                result: result.clone(),
            };
            if self.recorded.insert(result.key(), dated).is_none() {
                self.recorded_names
                    .insert(text::one_line(&result.name).trim().to_owned());
                self.recorded_names.insert(result.masked().name);
            }
        }
    }

    /// The work that failed is gone. What failed on the good tree fails again.
    pub fn back_to_good(&mut self, at: Time) {
        for DatedResult { result, .. } in self.recorded.values_mut() {
            if result.status != Verdict::Pass {
                result.status = Verdict::Unknown;
                result.why = "it last ran on work that was rolled back".into();
            }
        }
        self.record(at, &self.when_good.clone());
    }

    pub fn back_to_last_finished(&mut self, at: Time) {
        self.when_good.clone_from(&self.when_finished);
        self.back_to_good(at);
    }

    pub fn logged_pass(&mut self, entry: &Entry) {
        if !self.logged_failures.is_empty() {
            self.logged_failures.remove(&*entry.check_name());
        }
    }

    /// A line of the log speaks for a check only where the record does not, as in a log of the bash
    /// kit.
    pub fn logged_failure(&mut self, entry: &Entry) {
        let name = &*entry.check_name();
        if let Some(at) = self.logged_failures.get_mut(name) {
            *at = entry.at;
            return;
        }
        if self.recorded_names.contains(name) || self.logged_failures.len() >= LOGGED_LIMIT {
            return;
        }
        let (_, extra) = entry.parts();
        // What the agent's own gate shows in an episode is no evidence.
        if extra.from.is_none() {
            self.logged_failures.insert(name.into(), entry.at);
        }
    }

    /// The checks whose last result is no pass.
    pub fn not_passing(&self) -> Vec<DatedResult> {
        let recorded = self.recorded.values();
        let mut all: Vec<DatedResult> = recorded
            .filter(|last| last.result.status != Verdict::Pass)
            .cloned()
            .collect();
        for (name, &at) in &self.logged_failures {
            let result = CheckResult {
                name: name.clone(),
                status: Verdict::Fail,
                why: "as the log has it".into(),
                ..CheckResult::default()
            };
            all.push(DatedResult { at, result });
        }
        all
    }
}
