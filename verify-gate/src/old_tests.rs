//! Holding the work to the tests as they were: as the last finished task left them, and as the run
//! found them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::{cli, secrets};
use nightkit_core::model::ids::Digest;
use nightkit_core::model::run::{Gate, Losses, OldTests, Run, TestVersion, Verdict};
use nightkit_core::store::vault::swap::FileChanges;
use nightkit_core::store::vault::{FileStore, TestFiles};
use nightkit_core::sys::seal::Scope;

use crate::check::{CheckRun, Excuses};
use crate::losses::{self, CheckLosses, LossCount};
use crate::own_checks::{self, OldOwnFiles, OwnResults, Rerun};
use crate::plan::Plan;
use crate::swapped::Stage;
use crate::tally::{KnownResults, KnownTests};

/// The key under which the known results list the scripts of `verify:` commands that a review has
/// let go.
const OWN_SCRIPTS: &str = "verify";

/// One version of the tests, read from the store.
struct OldVersion {
    files: Option<TestFiles>,
    known: KnownResults,
}

impl OldVersion {
    fn load(store: &FileStore, stored: &TestVersion) -> Result<Self> {
        let mut files = None;
        if let Some(digest) = &stored.files {
            files = Some(TestFiles::load(store, digest)?);
        }
        Ok(Self {
            files,
            known: load_results(store, stored.results.as_ref())?,
        })
    }

    /// With no test file and no test that passed, there is nothing to hold the work to.
    fn is_empty(&self) -> bool {
        self.files.as_ref().is_none_or(TestFiles::is_empty)
            && self.known.values().all(|tests| tests.passed.is_empty())
    }
}

/// The results on the good tree. What failed there is excused.
pub fn good_results(run: &Run, store: &FileStore) -> Result<KnownResults> {
    load_results(store, run.evidence().old_tests.good_results.as_ref())
}

pub fn load_results(store: &FileStore, digest: Option<&Digest>) -> Result<KnownResults> {
    match digest {
        Some(digest) => store.load_json(digest),
        None => Ok(KnownResults::new()),
    }
}

pub fn save_results(store: &FileStore, results: &KnownResults) -> Result<Option<Digest>> {
    if results.is_empty() {
        Ok(None)
    } else {
        store.save_json(results).map(Some)
    }
}

/// The old tests of one gate.
pub struct OldTestsJudge<'a> {
    run: &'a Run,
    scope: Scope<'a>,
    store: &'a FileStore,
    at_start: OldVersion,
    last_finished: OldVersion,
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
    pub fn begin(run: &'a Run, scope: Scope<'a>, store: &'a FileStore) -> Result<Self> {
        let at_start = OldVersion::load(store, &run.evidence().old_tests.at_start)?;
        let last_finished = OldVersion::load(store, &run.evidence().old_tests.last_finished)?;
        let mut judged = None;
        if let Some(files) = &at_start.files {
            judged = Some(files.again(&scope, store)?);
        }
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
    pub fn look_again(&mut self) -> Result<Option<Digest>> {
        let Some(judged) = &self.judged else {
            return Ok(None);
        };
        let left = judged.again(&self.scope, self.store)?;
        let digest = left.save(self.store)?;
        self.left = Some(left);
        Ok(Some(digest))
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
    fn differences(&self, files: Option<&TestFiles>, version: &OldVersion) -> Vec<PathBuf> {
        let (Some(files), Some(other)) = (files, &version.files) else {
            return Vec::new();
        };
        files
            .changes_to(other)
            .into_keys()
            .filter(|path| !self.run.by_products.written_by_checks.contains(path))
            .collect()
    }

    /// What the work has lost. `as_they_are` are the plan's runs on the files as they stand. This
    /// takes one more run for each version of the tests that differs.
    pub fn losses(
        &mut self,
        stage: &mut Stage,
        plan: &Plan,
        as_they_are: &[CheckRun],
        own_checks: &OwnResults,
    ) -> Result<Option<Losses>> {
        let mut as_last_left = as_they_are.to_vec();
        if !self.changed_files().is_empty() {
            as_last_left = self.run_version(
                stage,
                plan,
                as_they_are,
                &self.last_finished,
                "tests have changed, so the checks run again with the tests as they were",
            )?;
        }
        let as_first_found = if self.changed_since_the_start().is_empty() {
            as_they_are.to_vec()
        } else if self.has_one_old_version() {
            as_last_left.clone()
        } else {
            self.run_version(
                stage,
                plan,
                as_they_are,
                &self.at_start,
                "finished work has changed tests, so the checks also run with the night's first ones",
            )?
        };

        let mut count = LossCount::default();
        for (index, planned) in plan.checks.iter().enumerate() {
            let now = &as_they_are[index];
            if !can_lose_tests(now) {
                self.lost_from_start.push(CheckLosses::default());
                continue;
            }
            let known_last = planned.known_in(&self.last_finished.known);
            let known_first = planned.known_in(&self.at_start.known);
            let from_last = losses::of_check(&as_last_left[index], now, &known_last);
            let from_start = losses::of_check(&as_first_found[index], now, &known_first);
            count.add(&planned.key(), &now.result, &from_last);
            count.add(&planned.key(), &now.result, &from_start);
            count.compare_counts(now, &known_last);
            self.lost_from_start.push(from_start);
        }
        let old_files = self.old_files(plan, as_they_are);
        let reruns = own_checks::reruns(self.run, own_checks, &old_files);
        self.rerun_own_checks(stage, plan, reruns, &mut count)?;
        Ok(count.into_losses())
    }

    /// Whether the last finished task left the test files as the run found them.
    fn has_one_old_version(&self) -> bool {
        self.differences(self.last_finished.files.as_ref(), &self.at_start)
            .is_empty()
    }

    /// Runs `verify:` commands with their old files, and counts those that fail.
    fn rerun_own_checks(
        &mut self,
        stage: &mut Stage,
        plan: &Plan,
        reruns: Vec<Rerun>,
        count: &mut LossCount,
    ) -> Result<()> {
        let mut shown = FileChanges::new();
        for rerun in reruns {
            if rerun.changes != shown {
                cli::say("tests have changed, so `verify:` runs again with them as they were");
                stage.show(&rerun.changes)?;
                shown = rerun.changes;
            }
            let check = own_checks::own_check(stage.project, &rerun.command);
            let mut run = plan.quiet_job(&check, Excuses::default()).run_once()?;
            run.result.name = secrets::mask(&run.result.name);
            if run.result.status != Verdict::Pass {
                let scripts = own_checks::scripts_of(&rerun.command);
                self.lost_scripts
                    .extend(scripts.iter().map(|path| path.display().to_string()));
                let lost = losses::of_check(&run, &run, &KnownTests::default());
                count.add(&rerun.command, &run.result, &lost);
            }
        }
        Ok(())
    }

    /// What the tasks' own checks are held to.
    fn old_files(&self, plan: &Plan, as_they_are: &[CheckRun]) -> OldOwnFiles {
        let mut at_start = self.changed_or_deleted(&self.at_start);
        if let Some(scripts) = self.at_start.known.get(OWN_SCRIPTS) {
            at_start.retain(|path, _| !scripts.let_go.contains(&path.display().to_string()));
        }
        let mut has_no_new_test = true;
        for (planned, now) in plan.checks.iter().zip(as_they_are) {
            has_no_new_test &= match (&now.tally, self.last_finished.known.get(&planned.key())) {
                (Some(now), Some(before)) => now.passed.beyond(&before.passed).next().is_none(),
                // A check that names no tests may run new ones, unless it is a linter beside one
                // that does.
                _ => plan.has_results(),
            };
        }
        OldOwnFiles {
            at_start,
            last_finished: self.changed_or_deleted(&self.last_finished),
            has_no_new_test,
        }
    }

    /// What puts back the files of `version`, and leaves new ones in place.
    fn changed_or_deleted(&self, version: &OldVersion) -> FileChanges {
        let (Some(present), Some(wanted)) = (&self.left, &version.files) else {
            return FileChanges::new();
        };
        let differences = self.differences(self.judged.as_ref(), version);
        let changed_by_the_work: BTreeSet<PathBuf> = differences.into_iter().collect();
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
        version: &OldVersion,
        notice: &str,
    ) -> Result<Vec<CheckRun>> {
        let (Some(present), Some(wanted)) = (&self.left, &version.files) else {
            return Ok(as_they_are.to_vec());
        };
        if version.is_empty() {
            return Ok(as_they_are.to_vec());
        }
        cli::say(notice);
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
            good_results: save_results(self.store, results)?,
            ..self.run.evidence().old_tests.clone()
        })
    }

    /// The same, now that `gate` finishes work with these `results`. Any losses of it have a
    /// reason.
    pub fn after_finished_work(
        &self,
        plan: &Plan,
        results: &KnownResults,
        gate: &Gate,
    ) -> Result<OldTests> {
        let last_finished = TestVersion {
            files: gate.test_files.clone(),
            results: save_results(self.store, results)?,
        };
        let at_start = if self.run.is_before_work() {
            last_finished.clone()
        } else if gate.losses.is_none() {
            self.run.evidence().old_tests.at_start.clone()
        } else if self.lost_from_start.iter().any(|lost| lost.whole.is_some()) {
            // The first tests no longer build, or cannot be told apart, so they can only be let go
            // together.
            last_finished.clone()
        } else {
            let known = self.with_losses_let_go(plan, results);
            TestVersion {
                files: self.run.evidence().old_tests.at_start.files.clone(),
                results: save_results(self.store, &known)?,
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
        let excused = losses::excused_in_old_run(now, &planned.known_in(known));
        runs.push(stage.run_with_old_tests(plan, planned, excused, &mut changes)?);
    }
    Ok(runs)
}
