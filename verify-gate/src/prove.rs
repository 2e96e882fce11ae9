//! `[gate] prove`: do the tests that the work added or changed fail without the rest of it?

use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::model::run::{Run, Verdict};
use nightkit_core::store::vault::Store;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::seal::{self, Scope};

use crate::check::{CheckRun, Excuses};
use crate::old_tests;
use crate::plan::Plan;
use crate::swapped::{self, Stage};
use crate::tally::KnownTests;

/// Runs the new tests on the code as it was before the work. `tree` is the one that the checks began on.
pub fn new_tests_prove(
    stage: &mut Stage,
    plan: &Plan,
    scope: &Scope,
    store: &Store,
    run: &Run,
    tree: &str,
) -> Result<bool> {
    let Some(repo) = Repo::of(scope.project)? else {
        return Ok(false);
    };
    let before = run
        .assignment
        .as_ref()
        .map_or(&run.last_finished.place, |assignment| &assignment.place);
    let is_the_rest = |path: &PathBuf| {
        !scope.gate.is_test(path) && !seal::is_cache(path) && !run.outputs.contains(path)
    };
    let rest = Vec::from_iter(
        repo.changes(before, tree)?
            .into_iter()
            .map(|change| change.path)
            .filter(is_the_rest),
    );
    if rest.is_empty() {
        return Ok(false);
    }
    cli::say(
        "the checks run with the new tests on the code as it was, to see whether those tests notice",
    );
    stage.show(&swapped::changes_back_to(
        scope.project,
        &repo,
        before,
        &rest,
    )?)?;
    let known = old_tests::load_results(store, run.old_tests.last_finished.results.as_ref())?;
    for planned in plan.checks.iter().filter(|planned| !planned.hidden) {
        let result = plan
            .quiet_job(&planned.check, Excuses::default())
            .run_once()?;
        let was_red = run.last_finished.red.contains(&result.result.key());
        if !was_red
            && fails_anew(
                &result,
                &known.get(&planned.key()).cloned().unwrap_or_default(),
            )
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a run on the old code failed where the tests did not `before`.
fn fails_anew(run: &CheckRun, before: &KnownTests) -> bool {
    match &run.tally {
        Some(tally) if tally.errors.is_empty() => {
            tally.failed.beyond(&before.failed).next().is_some()
        }
        // Tests of something that does not exist yet often cannot even be built or loaded.
        _ => run.said_no && run.result.status != Verdict::Pass,
    }
}
