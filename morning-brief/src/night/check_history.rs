//! How each check fared over all the gates of a run.

use std::collections::{BTreeSet, HashMap};

use nightkit_core::model::ids::CheckKey;
use nightkit_core::model::run::{CheckResult, Gate, Verdict};

#[derive(Default)]
pub struct CheckHistory {
    pub last: CheckResult,
    pub runs: u64,
    pub passes: u64,
    /// Whether the work that it last ran on is no longer in the files.
    pub rolled_back: bool,
    /// The tests that both failed and passed on one tree.
    pub flaky_tests: BTreeSet<String>,
    /// Its result on the tree on which a task was last finished.
    on_finished_work: Option<CheckResult>,
}

#[derive(Default)]
pub struct CheckHistories {
    /// By [`CheckResult::key`], so a hidden check and a visible one of the same name are two.
    by_key: HashMap<CheckKey, CheckHistory>,
}

impl CheckHistories {
    /// The visible checks by name, and then the hidden ones.
    pub fn sorted(&self) -> Vec<&CheckHistory> {
        let mut checks: Vec<&CheckHistory> = self.by_key.values().collect();
        checks.sort_by_key(|&check| (check.last.hidden, &check.last.name));
        checks
    }

    pub fn add_gate(&mut self, gate: &Gate) {
        for result in &gate.checks {
            let check = self.by_key.entry(result.key()).or_default();
            check.last.clone_from(result);
            check.runs += 1;
            if result.status == Verdict::Pass {
                check.passes += 1;
            }
            check.rolled_back = false;
            check.flaky_tests.extend(result.flaky.iter().cloned());
        }
    }

    /// This gate finished a task, so its results hold again whenever later work is set aside.
    pub fn remember_finished_work(&mut self, gate: &Gate) {
        for result in &gate.checks {
            let check = self.by_key.entry(result.key()).or_default();
            check.on_finished_work = Some(result.clone());
        }
    }

    pub fn mark_rolled_back(&mut self) {
        for check in self.by_key.values_mut() {
            check.rolled_back = true;
        }
    }

    /// The files are as they were when a task was last finished.
    pub fn return_to_finished_work(&mut self) {
        for check in self.by_key.values_mut() {
            match &check.on_finished_work {
                Some(result) => check.last.clone_from(result),
                None => check.rolled_back = true,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(status: Verdict) -> CheckResult {
        CheckResult {
            name: "unit".into(),
            status,
            ..CheckResult::default()
        }
    }

    fn gate_of(checks: Vec<CheckResult>) -> Gate {
        Gate {
            checks,
            ..Gate::default()
        }
    }

    #[test]
    fn a_hidden_check_and_a_visible_one_of_the_same_name_are_two() {
        let hidden = CheckResult {
            hidden: true,
            ..unit(Verdict::Pass)
        };
        let mut checks = CheckHistories::default();
        checks.add_gate(&gate_of(vec![hidden, unit(Verdict::Fail)]));
        let sorted = checks.sorted();
        let found: Vec<_> = sorted
            .iter()
            .map(|check| (check.last.hidden, check.last.status))
            .collect();
        assert_eq!(found, [(false, Verdict::Fail), (true, Verdict::Pass)]);
    }

    #[test]
    fn setting_work_aside_brings_back_the_result_on_the_finished_work() {
        let passed = gate_of(vec![unit(Verdict::Pass)]);
        let mut checks = CheckHistories::default();
        checks.add_gate(&passed);
        checks.remember_finished_work(&passed);
        checks.add_gate(&gate_of(vec![unit(Verdict::Fail)]));
        checks.return_to_finished_work();
        let check = checks.sorted()[0];
        assert_eq!(check.last.status, Verdict::Pass);
        assert_eq!((check.passes, check.runs), (1, 2));
    }
}
