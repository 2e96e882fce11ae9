//! Holding the work to the tests as they were: as the last finished task left them, and as the run found them.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::{cli, text};
use nightkit_core::model::config::Check;
use nightkit_core::model::run::{CheckResult, Losses, OldTests, Run, TestVersion, Verdict};
use nightkit_core::store::vault::swap::FileChanges;
use nightkit_core::store::vault::{Store, TestFiles};
use nightkit_core::sys::seal::Scope;

use crate::check::{CheckRun, Excuses};
use crate::losses::{self, CheckLosses, LossCount};
use crate::own_checks::{self, OldFiles};
use crate::plan::Plan;
use crate::swapped::Stage;
use crate::tally::{KnownResults, KnownTests};

/// The key under which the known results list the scripts of `verify:` commands that a review has let go.
const OWN_SCRIPTS: &str = "verify";

/// One version of the tests, read from the store.
struct Version {
    files: Option<TestFiles>,
    known: KnownResults,
}

impl Version {
    fn load(store: &Store, stored: &TestVersion) -> Result<Self> {
        let files = stored
            .files
            .as_ref()
            .map(|digest| TestFiles::load(store, digest))
            .transpose()?;
        Ok(Self {
            files,
            known: load_results(store, stored.results.as_ref())?,
        })
    }

    /// With no test file and no test that passed, there is nothing to hold the work to.
    fn is_empty(&self) -> bool {
        self.files.as_ref().is_none_or(TestFiles::is_empty)
            && self.known.values().all(|it| it.passed.is_empty())
    }
}

pub fn load_results(store: &Store, digest: Option<&String>) -> Result<KnownResults> {
    match digest {
        Some(digest) => store.load_json(digest),
        None => Ok(KnownResults::new()),
    }
}

/// The old tests of one gate.
pub struct OldTestsJudge<'a> {
    run: &'a Run,
    scope: &'a Scope<'a>,
    store: &'a Store,
    at_start: Version,
    last_finished: Version,
    /// The test files that the checks began on.
    judged: Option<TestFiles>,
    /// The test files as the checks left them.
    left: Option<TestFiles>,
    /// For each check, what it has lost of the tests as the run found them.
    lost_from_start: Vec<CheckLosses>,
    /// The scripts of the `verify:` commands that fail with the tests as they were.
    lost_scripts: BTreeSet<String>,
}

impl<'a> OldTestsJudge<'a> {
    /// Looks at the test files, before the checks run.
    pub fn begin(run: &'a Run, scope: &'a Scope<'a>, store: &'a Store) -> Result<Self> {
        let at_start = Version::load(store, &run.old_tests.at_start)?;
        let last_finished = Version::load(store, &run.old_tests.last_finished)?;
        let judged = at_start
            .files
            .as_ref()
            .map(|files| files.again(scope, store))
            .transpose()?;
        Ok(Self {
            run,
            scope,
            store,
            at_start,
            last_finished,
            judged,
            left: None,
            lost_from_start: Vec::new(),
            lost_scripts: BTreeSet::new(),
        })
    }

    /// Looks at them again once the checks have run, and gives the digest of their list.
    pub fn look_again(&mut self) -> Result<Option<String>> {
        let Some(judged) = &self.judged else {
            return Ok(None);
        };
        self.left
            .insert(judged.again(self.scope, self.store)?)
            .save(self.store)
            .map(Some)
    }

    /// The test files that differ from those of the last finished task.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        self.differences(self.judged.as_ref(), &self.last_finished)
    }

    /// The test files that differ from those that the run found.
    pub fn changed_since_the_start(&self) -> Vec<PathBuf> {
        self.differences(self.judged.as_ref(), &self.at_start)
    }

    /// A report that the checks rewrite among the tests is no difference.
    fn differences(&self, files: Option<&TestFiles>, version: &Version) -> Vec<PathBuf> {
        let (Some(files), Some(other)) = (files, &version.files) else {
            return Vec::new();
        };
        files
            .changes_to(other)
            .into_keys()
            .filter(|path| !self.run.written_by_checks.contains(path))
            .collect()
    }

    /// What the work has lost. `as_they_are` are the plan's runs on the files as they stand. This takes one more run
    /// for each version of the tests that differs.
    pub fn losses(
        &mut self,
        stage: &mut Stage,
        plan: &Plan,
        as_they_are: &[CheckRun],
        own_checks: &HashMap<String, CheckResult>,
    ) -> Result<Option<Losses>> {
        let as_last_left = if self.changed_files().is_empty() {
            as_they_are.to_vec()
        } else {
            self.run_version(
                stage,
                plan,
                as_they_are,
                &self.last_finished,
                "as they were",
            )?
        };
        let as_first_found = if self.changed_since_the_start().is_empty() {
            as_they_are.to_vec()
        } else if self
            .differences(self.last_finished.files.as_ref(), &self.at_start)
            .is_empty()
        {
            as_last_left.clone()
        } else {
            self.run_version(
                stage,
                plan,
                as_they_are,
                &self.at_start,
                "as the run found them",
            )?
        };

        let mut count = LossCount::default();
        for (index, planned) in plan.checks.iter().enumerate() {
            let (key, now) = (planned.key(), &as_they_are[index]);
            let known_last = self
                .last_finished
                .known
                .get(&key)
                .cloned()
                .unwrap_or_default();
            let known_first = self.at_start.known.get(&key).cloned().unwrap_or_default();
            let mut from_start = CheckLosses::default();
            if can_lose_tests(now) {
                count.add(
                    &key,
                    &now.result,
                    &losses::of_check(&as_last_left[index], now, &known_last),
                );
                from_start = losses::of_check(&as_first_found[index], now, &known_first);
                count.add(&key, &now.result, &from_start);
                count.compare_counts(now, &known_last);
            }
            self.lost_from_start.push(from_start);
        }
        let old_files = self.old_files(plan, as_they_are);
        let mut shown = FileChanges::new();
        for rerun in own_checks::reruns(self.run, own_checks, &old_files) {
            if rerun.changes != shown {
                cli::say("tests have changed, so `verify:` runs again with them as they were");
                stage.show(&rerun.changes)?;
                shown = rerun.changes;
            }
            let check = Check::of_command(&rerun.command);
            let mut run = plan.quiet_job(&check, Excuses::default()).run_once()?;
            run.result.name = text::without_secrets(&run.result.name);
            if run.result.status != Verdict::Pass {
                let scripts = own_checks::scripts_of(&rerun.command);
                self.lost_scripts
                    .extend(scripts.iter().map(|path| path.display().to_string()));
                let lost = losses::of_check(&run, &run, &KnownTests::default());
                count.add(&rerun.command, &run.result, &lost);
            }
        }
        Ok(count.into_losses())
    }

    /// What the tasks' own checks are held to.
    fn old_files(&self, plan: &Plan, as_they_are: &[CheckRun]) -> OldFiles {
        let mut at_start = self.changed_or_deleted(&self.at_start);
        if let Some(scripts) = self.at_start.known.get(OWN_SCRIPTS) {
            at_start.retain(|path, _| !scripts.let_go.contains(&path.display().to_string()));
        }
        let mut has_no_new_test = true;
        for (planned, now) in plan.checks.iter().zip(as_they_are) {
            has_no_new_test &= match (&now.tally, self.last_finished.known.get(&planned.key())) {
                (Some(now), Some(before)) => now.passed.beyond(&before.passed).next().is_none(),
                // A check that names no tests may run new ones, unless it is a linter beside one that does.
                _ => plan.has_results(),
            };
        }
        OldFiles {
            at_start,
            last_finished: self.changed_or_deleted(&self.last_finished),
            has_no_new_test,
        }
    }

    /// What puts back the files of `version`, and leaves new ones in place.
    fn changed_or_deleted(&self, version: &Version) -> FileChanges {
        let (Some(present), Some(wanted)) = (&self.left, &version.files) else {
            return FileChanges::new();
        };
        let changed_by_the_work =
            BTreeSet::from_iter(self.differences(self.judged.as_ref(), version));
        let mut changes = present.changes_to(wanted);
        changes.retain(|path, file| file.is_some() && changed_by_the_work.contains(path));
        changes
    }

    /// Whether any of the losses is of the tests as the run found them.
    pub fn has_lost_from_the_start(&self) -> bool {
        self.lost_from_start
            .iter()
            .any(|lost| lost.whole.is_some() || !lost.tests.is_empty())
    }

    fn run_version(
        &self,
        stage: &mut Stage,
        plan: &Plan,
        as_they_are: &[CheckRun],
        version: &Version,
        which: &str,
    ) -> Result<Vec<CheckRun>> {
        let (Some(present), Some(wanted)) = (&self.left, &version.files) else {
            return Ok(as_they_are.to_vec());
        };
        if version.is_empty() {
            return Ok(as_they_are.to_vec());
        }
        cli::say(format!(
            "tests have changed, so the checks run again with the tests {which}"
        ));
        run_with(
            stage,
            plan,
            as_they_are,
            present.changes_to(wanted),
            &version.known,
        )
    }

    /// What later gates hold the work to, now that its tree is good and no task has been finished.
    pub fn after_a_good_tree(&self, results: &KnownResults) -> Result<OldTests> {
        Ok(OldTests {
            good_results: self.save(results)?,
            ..self.run.old_tests.clone()
        })
    }

    /// The same, now that work is finished with these `results` and test `files`. If `lets_go`, a reason was given for
    /// its losses.
    pub fn after_finished_work(
        &self,
        plan: &Plan,
        results: &KnownResults,
        files: Option<String>,
        review: Review,
    ) -> Result<OldTests> {
        let last_finished = TestVersion {
            files,
            results: self.save(results)?,
        };
        let at_start = if self.run.is_before_work() {
            last_finished.clone()
        } else if review == Review::None {
            self.run.old_tests.at_start.clone()
        } else if self.lost_from_start.iter().any(|lost| lost.whole.is_some()) {
            // The first tests no longer build, or cannot be told apart, so they can only be let go together.
            last_finished.clone()
        } else {
            let known = self.with_losses_let_go(plan, results);
            TestVersion {
                files: self.run.old_tests.at_start.files.clone(),
                results: self.save(&known)?,
            }
        };
        Ok(OldTests {
            good_results: last_finished.results.clone(),
            at_start,
            last_finished,
        })
    }

    /// The first tests, without those that now fail as they were and those that the work took out.
    fn with_losses_let_go(&self, plan: &Plan, results: &KnownResults) -> KnownResults {
        let mut known = self.at_start.known.clone();
        if !self.lost_scripts.is_empty() {
            let scripts = known.entry(OWN_SCRIPTS.into()).or_default();
            scripts.let_go.extend(self.lost_scripts.iter().cloned());
        }

        for (planned, lost) in plan.checks.iter().zip(&self.lost_from_start) {
            let key = planned.key();
            let Some(now) = results.get(&key) else {
                continue;
            };
            let first = known.entry(key.clone()).or_default();
            first.let_go.extend(lost.tests.keys().cloned());
            if let Some(before) = self.last_finished.known.get(&key) {
                first
                    .let_go
                    .extend(before.passed.beyond(&now.passed).cloned());
            }
        }
        known
    }

    fn save(&self, results: &KnownResults) -> Result<Option<String>> {
        if results.is_empty() {
            Ok(None)
        } else {
            self.store.save_json(results).map(Some)
        }
    }
}

/// Whether finished work lost old tests, with a reason.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Review {
    None,
    LetsTestsGo,
}

/// A check without `results` that has been red from the start says nothing of any one test.
pub fn can_lose_tests(as_they_are: &CheckRun) -> bool {
    as_they_are.result.status == Verdict::Pass || as_they_are.result.excused
}

/// Runs the plan with the old tests that `changes` put in place.
pub fn run_with(
    stage: &mut Stage,
    plan: &Plan,
    as_they_are: &[CheckRun],
    mut changes: FileChanges,
    known: &KnownResults,
) -> Result<Vec<CheckRun>> {
    stage.show(&changes)?;
    let mut runs = Vec::new();
    for (planned, now) in plan.checks.iter().zip(as_they_are) {
        if !can_lose_tests(now) {
            runs.push(now.clone());
            continue;
        }
        let excused = losses::excused_in_old_run(
            now,
            &known.get(&planned.key()).cloned().unwrap_or_default(),
        );
        runs.push(stage.run_with_old_tests(plan, planned, excused, &mut changes)?);
    }
    Ok(runs)
}
