//! The old tests under `--base`: those of the tree from which the branch forked.

use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::{cli, text};
use nightkit_core::model::config::GateConfig;
use nightkit_core::model::ids::TreeId;
use nightkit_core::model::paths;
use nightkit_core::model::run::Losses;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use crate::check::{CheckRun, Excuses};
use crate::losses::{self, LossCount};
use crate::plan::Plan;
use crate::swapped::{self, Stage};
use crate::tally::{KnownResults, Tally};
use crate::{old_tests, report};

/// The working tree, and the tree from which it forked.
pub struct Branch<'a> {
    pub project: &'a Project,
    pub repo: &'a Repo,
    pub config: &'a GateConfig,
    pub fork: &'a TreeId,
    pub tree: &'a TreeId,
}

impl Branch<'_> {
    /// What the branch has lost of the tests that it began with.
    pub fn losses(&self, plan: &Plan, as_they_are: &[CheckRun]) -> Result<Option<Losses>> {
        if self.config.tests.is_empty() && !plan.has_results() {
            return Ok(None);
        }
        let mut has_swapped = false;
        let losses = Stage::lend(self.project, |stage| {
            let losses = self.run_old_tests(stage, plan, as_they_are);
            has_swapped = stage.has_swapped();
            losses
        });
        if has_swapped {
            // The files are back with new times, and `git merge --abort` would take them for edits.
            // An index that is locked or read-only changes no verdict.
            let _ = self.repo.git("update-index -q --refresh").answer();
        }
        losses
    }

    fn run_old_tests(
        &self,
        stage: &mut Stage,
        plan: &Plan,
        as_they_are: &[CheckRun],
    ) -> Result<Option<Losses>> {
        let changes = self.repo.changes(self.fork, self.tree)?;
        let changed: Vec<PathBuf> = changes.into_iter().map(|change| change.path).collect();
        let mut changed_tests = changed.clone();
        changed_tests.retain(|path| paths::is_test(self.config, path));

        let known = self.results_at_the_fork(stage, plan, &changed)?;
        let mut as_they_were = as_they_are.to_vec();
        if !changed_tests.is_empty() {
            cli::say("tests have changed, so the checks run again with the tests as they were");
            let changes =
                swapped::changes_back_to(self.project, self.repo, self.fork, &changed_tests)?;
            as_they_were = old_tests::run_with(stage, plan, as_they_are, changes, &known)?;
        }

        let mut count = LossCount::default();
        for (index, planned) in plan.checks.iter().enumerate() {
            let now = &as_they_are[index];
            let before = planned.known_in(&known);
            let lost = losses::of_check(&as_they_were[index], now, &before);
            count.add(&planned.key(), &now.result, &lost);
            count.compare_counts(now, &before);
        }
        let Some(mut losses) = count.into_losses() else {
            return Ok(None);
        };
        losses.show = Some(report::diff_command(
            self.project,
            self.fork,
            self.tree,
            &changed_tests,
        ));
        Ok(Some(losses))
    }

    /// There is no baseline on record, so only a run of the old tree tells which tests there were.
    fn results_at_the_fork(
        &self,
        stage: &mut Stage,
        plan: &Plan,
        changed: &[PathBuf],
    ) -> Result<KnownResults> {
        if changed.is_empty() || !plan.has_results() {
            return Ok(KnownResults::new());
        }
        cli::say(
            "the checks run on the tree that the branch began from, to learn which tests it had",
        );
        stage.show(&swapped::changes_back_to(
            self.project,
            self.repo,
            self.fork,
            changed,
        )?)?;

        let mut runs = Vec::new();
        for planned in &plan.checks {
            if planned.check.results.is_none() {
                runs.push(CheckRun::default());
                continue;
            }
            let run = plan
                .quiet_job(&planned.check, Excuses::AllTests)
                .run_once()?;
            if !planned.hidden && !run.tally.as_ref().is_some_and(Tally::is_whole) {
                cli::say(format!(
                    "warning: `{}` does not run there ({}), so a test that has gone is not noticed",
                    text::one_line(&planned.check.name),
                    run.result.why
                ));
            }
            runs.push(run);
        }
        Ok(plan.known_results(&runs))
    }
}
