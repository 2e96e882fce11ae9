//! `[gate] prove`: do the tests that the work added or changed fail without the rest of it?

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::model::paths;
use nightkit_core::model::run::Verdict;
use nightkit_core::store::vault::FileStore;
use nightkit_core::sys::git::Repo;

use crate::before::Before;
use crate::check::{CheckRun, Excuses};
use crate::old_tests;
use crate::swapped::{self, Stage};
use crate::tally::KnownTests;

/// Runs the new tests on the code as it was before the work, and says whether they notice.
pub fn new_tests_prove(stage: &mut Stage, before: &Before, store: &FileStore) -> Result<bool> {
    let Before {
        project,
        run,
        plan,
        config,
        ..
    } = before;
    let evidence = run.evidence();
    let began_on = match &run.worker().assignment {
        Some(assignment) => &assignment.work,
        None => &evidence.last_finished.work,
    };
    let (Some(repo), Some(old_tree), Some(tree)) =
        (Repo::of(project)?, began_on.tree(), before.tree_id())
    else {
        return Ok(false);
    };

    let mut code = Vec::new();
    for change in repo.changes(old_tree, tree)? {
        let path = change.path;
        let is_by_product = paths::is_cache(&path) || run.by_products.outputs.contains(&path);
        if !is_by_product && !paths::is_test(&config.gate, &path) {
            code.push(path);
        }
    }
    if code.is_empty() {
        return Ok(false);
    }

    cli::say(
        "the checks run with the new tests on the code as it was, to see whether those tests \
         notice",
    );
    stage.show(&swapped::changes_back_to(project, &repo, old_tree, &code)?)?;
    let known = old_tests::load_results(store, evidence.old_tests.last_finished.results.as_ref())?;
    for planned in plan.checks.iter().filter(|planned| !planned.hidden) {
        let on_old_code = plan
            .quiet_job(&planned.check, Excuses::default())
            .run_once()?;
        let failed_anyway = evidence
            .last_finished
            .baseline_failures
            .contains(&on_old_code.result.key());
        if !failed_anyway && fails_anew(&on_old_code, &planned.known_in(&known)) {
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
