//! How each check stands. The decisions and the brief's list of checks both come from this.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::base::clock::Time;
use crate::base::text;
use crate::model::ids::{CheckKey, WorkerId};
use crate::model::log::Entry;
use crate::model::run::{CheckResult, Gate, Run, Subject, Verdict};

/// The most failing checks that are taken from the log alone.
const LOGGED_LIMIT: usize = 500;

/// One check, over all the gates of a run.
#[derive(Clone, Default)]
pub struct CheckHistory {
    /// Its last result on the work that is in the files.
    pub last: CheckResult,
    /// Since when that result holds.
    pub at: Time,
    /// How many gates ran it.
    pub runs: u64,
    /// In how many of those it passed.
    pub passes: u64,
    /// Whether all the work that it ran on has left the files.
    pub rolled_back: bool,
    /// The tests that both failed and passed on one tree.
    pub flaky_tests: BTreeSet<String>,
}

/// A check that fails as the log has it, and of which the record knows nothing.
pub struct LoggedFailure {
    pub result: CheckResult,
    pub at: Time,
    /// Where in the log it first failed since it last passed.
    pub since: u64,
}

#[derive(Default)]
pub struct Checks {
    /// By [`CheckResult::key`], so a hidden check and a visible one of the same name are two.
    recorded: BTreeMap<CheckKey, CheckHistory>,
    /// The names under which the log tells of the recorded checks.
    recorded_names: HashSet<String>,
    /// The results on the good tree, if a gate has seen it.
    when_good: Vec<CheckResult>,
    /// The results on the tree on which each worker last finished a task.
    when_finished: BTreeMap<WorkerId, Vec<CheckResult>>,
    /// The results on the tip of the night's branch.
    at_tip: Vec<CheckResult>,
    logged_failures: HashMap<String, LoggedFailure>,
}

impl Checks {
    /// Takes in a gate, given the state before it.
    pub fn gate(&mut self, at: Time, gate: &Gate, before: &Run) {
        for result in &gate.checks {
            // With the seal broken a pass is worth nothing, and most often no check ran.
            if !gate.tampered || result.status == Verdict::Fail {
                self.count(at, result);
            }
        }
        if gate.good.is_some() {
            self.when_good.clone_from(&gate.checks);
        }
        if before.finishes_work(gate) {
            self.when_finished
                .insert(before.worker_id(), gate.checks.clone());
            if before.is_before_work() {
                self.at_tip.clone_from(&gate.checks);
            }
        }
    }

    /// Takes in the gate that finished work has passed once it was merged onto the tip.
    pub fn merge_passed(&mut self, at: Time, gate: &Gate, before: &Run) {
        for result in &gate.checks {
            self.count(at, result);
        }
        self.when_finished
            .insert(before.worker_id(), gate.checks.clone());
    }

    pub fn land(&mut self, before: &Run) {
        self.at_tip = self.last_finished_by(before.worker_id());
    }

    fn last_finished_by(&self, worker: WorkerId) -> Vec<CheckResult> {
        self.when_finished.get(&worker).cloned().unwrap_or_default()
    }

    fn count(&mut self, at: Time, result: &CheckResult) {
        let check = self.recorded.entry(result.key()).or_default();
        if check.runs == 0 {
            let logged_name = text::one_line(&result.name).trim().to_owned();
            self.recorded_names.insert(logged_name);
            self.recorded_names.insert(result.masked().name);
        }
        check.runs += 1;
        if result.status == Verdict::Pass {
            check.passes += 1;
        }
        check.flaky_tests.extend(result.flaky.iter().cloned());
        check.hold(at, result);
    }

    /// The check of `result`, if that names a failing test which its last result did not.
    pub fn failing_anew(&self, result: &CheckResult) -> Option<&CheckHistory> {
        let check = self.recorded.get(&result.key())?;
        let failed_before = |name| check.last.failures.iter().any(|old| old.name == name);
        let mut names = result.failures.iter().map(|test| test.name.as_str());
        names.any(|name| !failed_before(name)).then_some(check)
    }

    /// The work that failed is gone. What failed on the good tree fails again.
    pub fn back_to_good(&mut self, at: Time) {
        for check in self.recorded.values_mut() {
            check.rolled_back = true;
            if check.last.status != Verdict::Pass {
                check.last.status = Verdict::Unknown;
                check.last.why = "it last ran on work that was rolled back".into();
            }
        }
        for result in &self.when_good {
            if let Some(check) = self.recorded.get_mut(&result.key()) {
                check.hold(at, result);
            }
        }
    }

    pub fn back_to_last_finished(&mut self, at: Time, before: &Run) {
        if before.has_several_workers() {
            return self.back_to_the_tip(at);
        }
        self.when_good = self.last_finished_by(before.worker_id());
        self.back_to_good(at);
    }

    pub fn back_to_the_tip(&mut self, at: Time) {
        self.when_good.clone_from(&self.at_tip);
        self.back_to_good(at);
    }

    pub fn logged_pass(&mut self, entry: &Entry) {
        if !self.logged_failures.is_empty() {
            self.logged_failures.remove(&*entry.check_name());
        }
    }

    /// A line of the log speaks for a check only where the record does not, as in a log of the bash
    /// kit.
    pub fn logged_failure(&mut self, offset: u64, entry: &Entry) {
        let name = &*entry.check_name();
        if let Some(failure) = self.logged_failures.get_mut(name) {
            failure.at = entry.at;
            return;
        }
        if self.recorded_names.contains(name) || self.logged_failures.len() >= LOGGED_LIMIT {
            return;
        }
        let (_, extra) = entry.parts();
        // What the agent's own gate shows in an episode is no evidence.
        if extra.from.is_some() {
            return;
        }
        let result = CheckResult {
            name: name.into(),
            status: Verdict::Fail,
            why: "as the log has it".into(),
            ..CheckResult::default()
        };
        let failure = LoggedFailure {
            result,
            at: entry.at,
            since: offset,
        };
        self.logged_failures.insert(name.into(), failure);
    }

    pub fn recorded(&self) -> impl Iterator<Item = &CheckHistory> {
        self.recorded.values()
    }

    pub fn logged_failures(&self) -> impl Iterator<Item = &LoggedFailure> {
        self.logged_failures.values()
    }
}

impl CheckHistory {
    /// Whether `subject` is a failure of this check.
    pub fn is_the_subject(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Check { name, hidden, .. }
            if *name == self.last.name && *hidden == self.last.hidden)
    }

    fn hold(&mut self, at: Time, result: &CheckResult) {
        self.last.clone_from(result);
        self.at = at;
        self.rolled_back = false;
    }
}
