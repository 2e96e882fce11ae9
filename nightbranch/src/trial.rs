//! Trying a commit before it goes on a branch: `verify-gate` runs on it in the night's work tree,
//! away from the person's checkout.

use std::process::Stdio;

use nightkit_core::base::{cli, files};
use nightkit_core::model::ids::CommitId;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::model::run::{CheckResult, Event, Gate, Verdict};
use nightkit_core::store::delivery::Delivered;
use nightkit_core::store::{caller, work_trees};
use nightkit_core::sys::config_files::{self, Settings};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{process, work_tree};
use nightkit_core::{Context, Error, Result};

use crate::morning::Morning;

const GATE: &str = "verify-gate";

/// Judges commits, and excuses what fails on the reference too.
pub struct Trial<'a> {
    morning: &'a Morning,
    reference: &'a CommitId,
    /// The gate on the reference, once it has been needed.
    on_reference: Option<Gate>,
}

impl<'a> Trial<'a> {
    pub fn against(morning: &'a Morning, reference: &'a CommitId) -> Self {
        Self {
            morning,
            reference,
            on_reference: None,
        }
    }

    /// Why the gate is closed on `commit`, which has the work of `items`, if it is.
    pub fn objection(&mut self, commit: &CommitId, items: &[&Delivered]) -> Result<Option<String>> {
        let gate = self.gate_on(commit)?;
        for task in items.iter().flat_map(|item| &item.tasks) {
            if let Some(own) = gate.refuted.iter().find(|own| *own.name == *task.id) {
                return Ok(Some(format!(
                    "the `verify:` of task {} does not pass ({})",
                    task.id, own.why
                )));
            }
        }
        if gate.verdict == Verdict::Pass {
            return Ok(None);
        }
        let before = match &self.on_reference {
            Some(gate) => gate,
            None => {
                cli::say("running the checks without the night's work, to see what fails anyway");
                self.on_reference.insert(self.gate_on(self.reference)?)
            }
        };
        let new_failure = gate.checks.iter().find(|check| !is_no_worse(check, before));
        Ok(new_failure.map(CheckResult::failure_in_words))
    }

    fn gate_on(&self, commit: &CommitId) -> Result<Gate> {
        let work_tree = self.prepare(commit)?;
        let mut gate = process::sibling(GATE);
        gate.args(["--json", "--quiet"])
            .current_dir(&work_tree.root)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit());
        let printed = gate.output().context("run", GATE)?.stdout;

        // A gate that could not run prints no tree, and the record then has only an older one.
        let printed: serde_json::Value = serde_json::from_slice(&printed).unwrap_or_default();
        match self.morning.night()?.run().gate_aside.clone() {
            Some(gate)
                if gate
                    .trees
                    .first()
                    .is_some_and(|tree| printed["tree"] == **tree) =>
            {
                Ok(*gate)
            }
            _ => Err(Error::refused(
                "the gate could not run, so nothing was changed",
            )),
        }
    }

    /// Puts the work tree on `commit`, with the person's config, and sets it up.
    fn prepare(&self, commit: &CommitId) -> Result<Project> {
        let settings = self.settings()?;
        let config = settings.config.branch.unwrap_or_default();
        let mut night = self.morning.night()?;
        let work_tree = if self.morning.run.is_going_on_a_branch() {
            let trial_tree = night.vault.trial_tree(&self.morning.home);
            drop(night);
            work_tree::create_or_switch_to(&trial_tree, commit)?;
            trial_tree
        } else {
            work_trees::switch_to(&mut night, commit)?;
            let work_tree = night.project.clone();
            drop(night);
            work_tree
        };

        work_tree::supply(&work_tree, &config)?;
        work_tree::write_file(
            &work_tree,
            CONFIG.as_ref(),
            settings.texts.config.unwrap_or_default().as_bytes(),
        )?;
        // What `setup` wrote and git does not ignore has just been cleaned away.
        let is_cleaned = self
            .morning
            .branch
            .supplied
            .iter()
            .any(|path| !work_tree.root.join(path).exists());
        if is_cleaned || work_tree::is_setup_due(&work_tree, &config)? {
            let _runner = caller::run_agents_code(&work_tree)?;
            let wrote = work_trees::set_up(&work_tree, &config)?;
            self.morning.night()?.record(Event::SetUp { wrote })?;
        }
        Ok(work_tree)
    }

    /// The config as it stands at home, or the night's if the person has cleaned that away.
    fn settings(&self) -> Result<Settings> {
        let Morning { home, run, .. } = self.morning;
        let present = files::read_text(&home.root.join(CONFIG), config_files::SIZE_LIMIT)?;
        let sealed = run
            .protection
            .sealed
            .as_ref()
            .and_then(|sealed| sealed.texts.config.clone());
        Settings::with_hidden_checks(home, present.or(sealed))
    }
}

/// Whether a check passes, or fails only as it did `before`.
fn is_no_worse(check: &CheckResult, before: &Gate) -> bool {
    if check.status != Verdict::Fail {
        return check.status == Verdict::Pass;
    }
    let Some(old) = before.checks.iter().find(|old| old.key() == check.key()) else {
        return false;
    };
    if old.status != Verdict::Fail {
        return false;
    }
    if !check.has_results {
        return true;
    }
    let (Some(counts), Some(old_counts)) = (check.counts, old.counts) else {
        return false;
    };
    // The record names only the first failing tests, so their number has to speak for the rest.
    let names_them_all = old.failures.len() as u64 >= old_counts.failed;
    let is_old =
        |name: &String| !names_them_all || old.failures.iter().any(|test| test.name == *name);
    let has_run_its_tests = counts.failed > 0 && counts.passed > 0;
    has_run_its_tests
        && counts.failed <= old_counts.failed
        && check.failures.iter().all(|test| is_old(&test.name))
}

#[cfg(test)]
mod tests {
    use nightkit_core::model::run::{FailedTest, TestCounts};

    use super::*;

    fn failing(tests: &[&str]) -> CheckResult {
        let failure = |name: &&str| FailedTest {
            name: name.to_string(),
            ..FailedTest::default()
        };
        CheckResult {
            status: if tests.is_empty() {
                Verdict::Pass
            } else {
                Verdict::Fail
            },
            has_results: true,
            counts: Some(TestCounts {
                passed: 1,
                failed: tests.len() as u64,
                skipped: 0,
            }),
            failures: tests.iter().map(failure).collect(),
            ..CheckResult::default()
        }
    }

    #[test]
    fn only_the_tests_that_fail_without_the_work_are_excused() {
        let with = |now: &[&str], before: &[&str]| {
            is_no_worse(
                &failing(now),
                &Gate {
                    checks: vec![failing(before)],
                    ..Gate::default()
                },
            )
        };
        assert!(with(&[], &["a"]));
        assert!(with(&["a"], &["a", "b"]));
        assert!(!with(&["a"], &[]));
        assert!(!with(&["b"], &["a"]));
        assert!(!with(&["a", "a"], &["a"]));
    }
}
